/* Holds an instruction's operands to what ptxas accepts: the rules of the ISA's "Type Information
 * for Instructions and Operands", state spaces, and the ranges of literals. */
#include "base/debug.h"
#include "ptx/body.h"

enum { BARRIER_COUNT = 16, WARP_SIZE = 32, EVENT_COUNT = 16, MATRIX_COUNT = 4 };

static bool is_integer(enum ptx_type type)
{
    return ptx_types[type].kind == PTX_KIND_SIGNED || ptx_types[type].kind == PTX_KIND_UNSIGNED;
}

static bool is_real(enum ptx_type type)
{
    return ptx_type_is_float(type) || type == PTX_F16 || type == PTX_F16X2 || type == PTX_BF16 ||
           type == PTX_BF16X2;
}

static bool is_named(const struct form *form, const char *name)
{
    return strcmp(ptx_ops[form->rows->op].spelling, name) == 0;
}

static bool takes_wider_registers(const struct form *form)
{
    return is_named(form, "ld") || is_named(form, "ldu") || is_named(form, "st") ||
           is_named(form, "cvt") || is_named(form, "suld") || is_named(form, "sust") ||
           is_named(form, "sured");
}

static bool register_suits(const struct form *form, enum ptx_type own, enum ptx_type wanted)
{
    if (ptx_type_bits(own) < ptx_type_bits(wanted) ||
        (ptx_type_bits(own) > ptx_type_bits(wanted) && !takes_wider_registers(form)))
        return false;
    if (own == wanted || ptx_types[own].kind == PTX_KIND_BITS ||
        ptx_types[wanted].kind == PTX_KIND_BITS)
        return true;
    /* ptxas takes an f16x2 register for any word. */
    if (own == PTX_F16X2 && !is_real(wanted))
        return true;
    return is_integer(own) && !is_real(wanted);
}

static bool literal_suits(enum ptx_type own, enum ptx_type wanted)
{
    if (ptx_type_is_float(wanted))
        return ptx_type_is_float(own);
    if (!ptx_type_is_float(own))
        return !is_real(wanted);
    return ptx_types[wanted].kind == PTX_KIND_BITS && ptx_type_bits(own) == ptx_type_bits(wanted);
}

/* This and the next functions return what is wrong with an operand, or NULL. */
static const char *item_fault(const struct form *form, const struct ptx_operand *item,
                              enum ptx_type type)
{
    switch (item->kind) {
    case PTX_OPERAND_REG:
        return register_suits(form, item->type, type) ? NULL : "is a register of the wrong type";
    case PTX_OPERAND_IMM:
        return literal_suits(item->type, type) ? NULL : "is a literal of the wrong type";
    case PTX_OPERAND_SREG:
        return is_named(form, "mov") || is_named(form, "cvt")
                   ? NULL
                   : "is a special register, which only mov and cvt can read";
    case PTX_OPERAND_VARIABLE:
    case PTX_OPERAND_FUNCTION:
        return is_named(form, "mov") || is_named(form, "cvta") || is_named(form, "mapa") ||
                       is_named(form, "getctarank")
                   ? NULL
                   : "is an address, which must be moved to a register first";
    default:
        return NULL;
    }
}

static const char *address_fault(const struct body *body, const struct form *form,
                                 const struct ptx_operand *address)
{
    const struct ptx_operand *base =
        address->kind == PTX_OPERAND_ADDRESS ? address->items : address;
    enum ptx_space space = form->insn.space;
    /* A copy has two state spaces. */
    if (is_named(form, "cp") || form->rows->op == OP_TENSORMAP_COPY)
        return NULL;
    if (base->kind == PTX_OPERAND_IMM && space != PTX_LOCAL)
        return "is a literal address, which only local memory has";
    if (base->kind != PTX_OPERAND_VARIABLE)
        return NULL;
    const struct ptx_function *function = body->function;
    const struct ptx_variable *variable = base->variable;
    if (space != PTX_GENERIC && space != variable->space)
        return "is in another state space";
    bool is_input = variable->space == PTX_PARAM && variable->index >= function->result_count &&
                    variable->index < function->result_count + function->param_count;
    return is_input && is_named(form, "st") ? "is a parameter, which is read-only" : NULL;
}

static const char *range_fault(const struct form *form, enum ptx_op op, unsigned index,
                               uint64_t value)
{
    if ((ptx_ops[op].traits & BLOCKS) && index == (ptx_ops[op].traits & UNIFORM_OUT ? 1 : 0))
        return value < BARRIER_COUNT ? NULL : "must be a barrier from 0 to 15";
    if (ptx_ops[op].traits & BLOCKS) {
        bool may_be_zero = !ptx_has(&form->insn, MOD_ARRIVE);
        return value % WARP_SIZE == 0 && (value || may_be_zero) ? NULL : "must count whole warps";
    }
    if ((op == OP_CP_ASYNC_PLAIN || op == OP_CP_ASYNC_HINTED) && index == 2)
        return value == 16 || (ptx_has(&form->insn, MOD_CA) && (value == 4 || value == 8))
                   ? NULL
                   : "is no size that this copy can have";
    if (op == OP_PMEVENT && !ptx_has(&form->insn, MOD_MASK))
        return value < EVENT_COUNT ? NULL : "must be an event from 0 to 15";
    return NULL;
}

static bool is_mixed(const struct ptx_operand *vector)
{
    for (uint32_t i = 1; i < vector->count; i++)
        if (vector->items[i].type != vector->items[0].type)
            return true;
    return false;
}

static enum ptx_type untyped(enum ptx_type type)
{
    return PTX_B8 + (ptx_int_type(ptx_type_bits(type), false) - PTX_U8);
}

/* A vector of integers passes for floats, and one of mixed types for untyped bits. */
static bool item_suits(const struct form *form, const struct ptx_operand *vector, enum ptx_type own,
                       enum ptx_type wanted)
{
    if (is_mixed(vector) ||
        (is_integer(own) && wanted != PTX_F16X2 && ptx_type_bits(own) == ptx_type_bits(wanted)))
        own = untyped(own);
    return register_suits(form, own, wanted);
}

static const char *vector_fault(const struct form *form, const struct ptx_operand *vector,
                                enum ptx_type type)
{
    for (const struct ptx_operand *item = vector->items; item < vector->items + vector->count;
         item++)
        if (item->kind == PTX_OPERAND_REG && item->type != PTX_PRED &&
            !item_suits(form, vector, item->type, type))
            return "has a register of the wrong type";
    return NULL;
}

static const char *coordinates_fault(const struct form *form, const struct ptx_operand *operand)
{
    const struct ptx_operand *handle = operand->items;
    if (handle->kind == PTX_OPERAND_REG &&
        (ptx_type_bits(handle->type) != 64 || is_real(handle->type)))
        return "needs a handle of 64 bits";
    const struct ptx_operand *last = &operand->items[operand->count - 1];
    if (last == handle || last->kind != PTX_OPERAND_REG)
        return NULL;
    /* A sampler or a layer may come before the coordinates, which have one type. */
    bool are_floats = last->type == PTX_F32 && handle[1].type == PTX_F32;
    if (ptx_type_bits(last->type) != 32 || (are_floats && form->insn.types[1] != PTX_F32))
        return "has a coordinate of the wrong type";
    return NULL;
}

/* The type of the numbers in a matrix, which is operand `index`. */
static enum ptx_type element_type(const struct form *form, unsigned index)
{
    if (!form->insn.types[1])
        return form->insn.types[0];
    if (form->insn.types[2])
        return form->insn.types[index];
    return index == 0 ? form->insn.types[0] : index == 3 ? form->insn.types[1] : PTX_F16;
}

static bool fragment_suits(enum ptx_type own, enum ptx_type element)
{
    if (ptx_type_bits(own) != (element == PTX_F64 ? 64 : 32))
        return false;
    if (ptx_types[own].kind == PTX_KIND_BITS)
        return true;
    switch (element) {
    case PTX_F32:
        return own == PTX_F32;
    case PTX_F16:
    case PTX_TF32:
        return own == PTX_F16X2;
    case PTX_S32:
        return is_integer(own);
    default:
        return element != PTX_BF16;
    }
}

static const char *fragment_fault(const struct form *form, const struct ptx_operand *fragment,
                                  unsigned index)
{
    for (const struct ptx_operand *item = fragment->items; item < fragment->items + fragment->count;
         item++)
        if (item->kind == PTX_OPERAND_REG &&
            !fragment_suits(is_mixed(fragment) && item->type != PTX_PRED ? untyped(item->type)
                                                                         : item->type,
                            element_type(form, index)))
            return "has a register of the wrong type";
    return NULL;
}

static const char *result_fault(const struct form *form, enum ptx_op op,
                                const struct written *written)
{
    if ((op == OP_LOP3_TEST || op == OP_ELECT) && written->syntax[0] != SYNTAX_PAIR)
        return "must be a pair with a predicate";
    if (op == OP_MBARRIER_ARRIVE && ptx_has(&form->insn, MOD_SHARED_CLUSTER) &&
        written->operands[0].kind != PTX_OPERAND_SINK)
        return "must be '_'";
    return NULL;
}

/* Some rows give the types in which their lowerings work, and not those of the ISA. PTX_NO_TYPE
 * stands for several. */
static enum ptx_type specified_type(const struct form *form, const struct slot *slot,
                                    unsigned index)
{
    if (is_named(form, "shfl") || is_named(form, "fns"))
        return PTX_B32;
    bool samples = is_named(form, "tex") || is_named(form, "tld4");
    if ((samples && index > 0 && slot->type != PTX_F32) || is_named(form, "isspacep") ||
        form->rows->op == OP_CVT_PACK_INTO)
        return PTX_NO_TYPE;
    return slot->kind == SLOT_TYPED ? slot->type : PTX_NO_TYPE;
}

static void report(struct body *body, const struct form *form, unsigned index, const char *why)
{
    if (why)
        ptx_object(body->p, body->start, "operand %u of %s %s", index + 1, form->spelling, why);
}

void ptx_vet_value(struct body *body, const struct form *form, const struct written *written,
                   unsigned index, enum ptx_type type)
{
    const struct ptx_operand *operand = &written->operands[index];
    /* A vector has rules of its own, and an element's register is one that we have made. */
    if (operand->kind != PTX_OPERAND_LIST && !written->arrays[index] && type != PTX_PRED)
        report(body, form, index, item_fault(form, operand, type));
}

void ptx_vet_operand(struct body *body, const struct form *form, const struct row *row,
                     const struct slot *slot, const struct written *written, unsigned index)
{
    const struct ptx_operand *operand = &written->operands[index];
    enum ptx_type type = specified_type(form, slot, index);
    bool is_matrix = (is_named(form, "mma") || is_named(form, "wmma")) && index < MATRIX_COUNT;
    if (index == 0)
        report(body, form, index, result_fault(form, row->op, written));
    if (slot->kind == SLOT_ADDRESS)
        report(body, form, index, address_fault(body, form, operand));
    else if (slot->kind == SLOT_COORDS)
        report(body, form, index, coordinates_fault(form, operand));
    else if (operand->kind == PTX_OPERAND_LIST && is_matrix)
        report(body, form, index, fragment_fault(form, operand, index));
    else if (operand->kind == PTX_OPERAND_LIST && type && type != PTX_PRED)
        report(body, form, index, vector_fault(form, operand, type));
    else if (slot->kind == SLOT_TYPED && operand->kind == PTX_OPERAND_SINK &&
             (ptx_ops[row->op].traits & PURE) && slot->type != PTX_PRED && row->op != OP_LOP3)
        report(body, form, index, "cannot be '_'");
    else if (type)
        ptx_vet_value(body, form, written, index, type);
    if (operand->kind == PTX_OPERAND_IMM && slot->type != PTX_PRED)
        report(body, form, index, range_fault(form, row->op, index, operand->bits));
}
