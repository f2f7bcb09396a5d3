/* Holds an instruction's operands to a row of ops.def, and gives them that row's types. */
#include "ptx/body.h"

#include <stdio.h>

/* An operand's items, or the operand itself. They are still the parser's to change. */
static struct ptx_operand *items_of(const struct ptx_operand *operand, uint32_t *count)
{
    *count = ptx_item_count(operand);
    return (struct ptx_operand *)ptx_items(operand);
}

static enum ptx_type own_type(const struct ptx_operand *item)
{
    if (item->kind == PTX_OPERAND_SINK)
        return PTX_B32;
    if (item->kind != PTX_OPERAND_IMM || ptx_type_is_float(item->type))
        return item->type;
    return item->bits <= UINT32_MAX || item->bits >= (uint64_t)INT32_MIN ? PTX_B32 : PTX_B64;
}

void ptx_give_type(struct body *body, struct ptx_operand *operand, enum ptx_type type)
{
    uint32_t count;
    struct ptx_operand *items = items_of(operand, &count);
    for (uint32_t i = 0; i < count; i++) {
        struct ptx_operand *item = &items[i];
        enum ptx_type given = type ? type : own_type(item);
        if (item->kind == PTX_OPERAND_IMM) {
            struct constant value = {item->type, item->bits};
            item->bits = ptx_constant_as(body->p, body->start, value, given);
        }
        item->type = given;
    }
    operand->type = count ? items[0].type : type;
}

static bool is_video(const struct form *form)
{
    return form->spelling[0] == 'v' && strncmp(form->spelling, "vote", 4) != 0;
}

/* This and the next functions return what is wrong with an operand, or NULL. */
static const char *item_misfit(const struct form *form, const struct ptx_operand *item,
                               enum ptx_type type, bool is_result)
{
    bool is_sink = item->kind == PTX_OPERAND_SINK;
    if (is_result ? (item->kind != PTX_OPERAND_REG && !is_sink) || item->negated : is_sink)
        return is_result ? "must be a register" : "cannot be '_'";
    if ((item->selector || (item->negated && item->type != PTX_PRED)) && !is_video(form))
        return "can have a sign or a selector only in a video instruction";
    if (!type || is_sink || item->kind == PTX_OPERAND_IMM)
        return NULL;
    if ((type == PTX_PRED) != (item->type == PTX_PRED))
        return type == PTX_PRED ? "must be a predicate" : "cannot be a predicate";
    return NULL;
}

static const char *shape_misfit(const struct form *form, const struct row *row,
                                const struct slot *slot, enum syntax syntax, uint32_t count)
{
    bool pure = ptx_ops[row->op].traits & PURE;
    if (syntax == SYNTAX_PAIR && pure && slot->kind == SLOT_TYPED && slot->type != PTX_PRED &&
        !strstr(ptx_ops[row->op].modifiers, "and"))
        return "cannot be a pair";
    if (row->takes_vectors && slot->suffix == 0)
        return count == form->vector ? NULL : "has the wrong number of items";
    return pure && slot->kind == SLOT_TYPED && count > 1 ? "cannot be a vector" : NULL;
}

static const char *value_misfit(const struct form *form, const struct row *row,
                                const struct slot *slot, const struct written *written, unsigned i)
{
    enum syntax syntax = written->syntax[i];
    bool is_result = i < row->result_count;
    if (syntax > SYNTAX_PAIR)
        return "cannot be in brackets";
    if (syntax == SYNTAX_PAIR && !is_result)
        return "cannot be a pair";
    uint32_t count;
    const struct ptx_operand *items = items_of(&written->operands[i], &count);
    uint32_t values = count - (syntax == SYNTAX_PAIR);
    const char *why = shape_misfit(form, row, slot, syntax, values);
    for (uint32_t n = 0; n < count && !why; n++)
        why = item_misfit(form, &items[n], n < values ? slot->type : PTX_PRED, is_result);
    return why;
}

static const char *misfit(const struct form *form, const struct row *row, const struct slot *slot,
                          const struct written *written, unsigned i)
{
    enum syntax syntax = written->syntax[i];
    const struct ptx_operand *operand = &written->operands[i];
    if (slot->kind == SLOT_LABEL)
        return written->tokens[i].kind == TOKEN_NAME ? NULL : "must be a label";
    if (operand->kind == PTX_OPERAND_LABEL)
        return "is not declared";
    switch (slot->kind) {
    case SLOT_ADDRESS:
        return syntax == SYNTAX_ADDRESS || operand->kind == PTX_OPERAND_VARIABLE ||
                       (syntax == SYNTAX_PLAIN && written->arrays[i])
                   ? NULL
                   : "must be an address in brackets";
    case SLOT_COORDS:
        return syntax == SYNTAX_COORDS || (syntax == SYNTAX_ADDRESS && operand->offset == 0)
                   ? NULL
                   : "must be a handle and coordinates in brackets";
    case SLOT_IMM:
        return operand->kind == PTX_OPERAND_IMM ? NULL : "must be a literal";
    default:
        return value_misfit(form, row, slot, written, i);
    }
}

/* Pairs each operand with a slot, and returns how many fit. Optional slots are filled from the left
 * with what fits them. */
static unsigned fit_row(const struct form *form, const struct row *row,
                        const struct written *written, const struct slot **slots, const char **why)
{
    unsigned spare = written->count - row->required_count;
    unsigned skips = row->slot_count - written->count;
    unsigned i = 0;
    for (const struct slot *slot = row->slots; i < written->count; slot++) {
        *why = misfit(form, row, slot, written, i);
        if (slot->optional && skips > 0 && (spare == 0 || *why)) {
            skips--;
            continue;
        }
        if (*why)
            break;
        spare -= slot->optional;
        slots[i++] = slot;
    }
    return i;
}

/* NULL if every row takes fewer operands, as when a later PTX adds one. */
static const struct row *choose_row(struct body *body, const struct form *form,
                                    const struct written *written, const struct slot **slots)
{
    const char *why = NULL;
    unsigned fitted = 0;
    bool too_few = false;
    for (const struct row *row = form->rows; row < form->rows + form->row_count; row++) {
        too_few |= written->count < row->required_count;
        if (written->count < row->required_count || written->count > row->slot_count)
            continue;
        fitted = fit_row(form, row, written, slots, &why);
        if (fitted == written->count)
            return row;
    }
    if (why && written->operands[fitted].kind == PTX_OPERAND_LABEL)
        ptx_refuse_undeclared(body, written->tokens[fitted]);
    if (why)
        MALFORMED(body->p, written->tokens[fitted], "operand %u of %s %s", fitted + 1,
                  form->spelling, why);
    if (too_few)
        MALFORMED(body->p, body->start, "%s needs more operands", form->spelling);
    return NULL;
}

static void resolve_label(struct body *body, const struct row *row, struct token name,
                          struct ptx_operand *operand)
{
    if (row->op != OP_BRX) {
        *operand = (struct ptx_operand){0};
        scope_use_label(body, name, operand);
        return;
    }
    const struct binding *list = scope_find_label(body, name.span);
    if (!list || list->kind != BIND_BRANCH_TARGETS)
        MALFORMED(body->p, name, "'%.*s' is no .branchtargets list", SPAN_ARGS(name.span));
    *operand = (struct ptx_operand){
        .kind = PTX_OPERAND_LIST, .count = list->count, .items = list->targets};
}

/* `array[2]` is an address without brackets around it. */
static void wrap_in_address(struct body *body, struct ptx_operand *operand)
{
    struct ptx_operand *base = ARENA_NEW(body->p->arena, struct ptx_operand, 1);
    *base = *operand;
    base->offset = 0;
    operand->kind = PTX_OPERAND_ADDRESS;
    operand->count = 1;
    operand->items = base;
}

static void apply_slot(struct body *body, const struct slot *slot, enum syntax syntax,
                       struct ptx_operand *operand)
{
    if (slot->kind == SLOT_ADDRESS) {
        if (syntax != SYNTAX_ADDRESS)
            wrap_in_address(body, operand);
        return;
    }
    if (slot->kind == SLOT_COORDS)
        operand->kind = PTX_OPERAND_LIST;
    uint32_t count;
    struct ptx_operand *items = items_of(operand, &count);
    ptx_give_type(body, operand, slot->kind == SLOT_IMM ? PTX_U64 : slot->type);
    if (syntax == SYNTAX_PAIR)
        items[count - 1].type = PTX_PRED;
}

static void check_mov_operand(struct body *body, const struct form *form, struct written *written,
                              unsigned i)
{
    struct ptx_operand *operand = &written->operands[i];
    enum ptx_type type = form->insn.types[0];
    if (operand->kind == PTX_OPERAND_LABEL)
        ptx_refuse_undeclared(body, written->tokens[i]);
    uint32_t count;
    struct ptx_operand *items = items_of(operand, &count);
    bool packs = form->vector == 1 && count > 1;
    const char *why = written->syntax[i] > SYNTAX_VECTOR ? "must be a value or a vector" : NULL;
    if (packs ? (count != 2 && count != 4) || ptx_type_bits(type) < 8 * count ||
                    (i == 1 && written->operands[0].kind == PTX_OPERAND_LIST)
              : count != form->vector)
        why = "has the wrong number of items";
    for (uint32_t n = 0; n < count && !why; n++)
        why = item_misfit(form, &items[n], type, i == 0);
    if (why)
        MALFORMED(body->p, written->tokens[i], "operand %u of %s %s", i + 1, form->spelling, why);
    if (body->p->module->state->vets)
        ptx_vet_value(body, form, written, i, type);
    if (packs && ptx_types[type].kind != PTX_KIND_BITS)
        ptx_object(body->p, body->start, "only a mov of untyped bits can pack or unpack");
    if (packs)
        type = PTX_B8 + (ptx_int_type(ptx_type_bits(type) / count, false) - PTX_U8);
    if (count == 1)
        *operand = items[0];
    ptx_give_type(body, operand, type);
}

static void check_mov(struct body *body, const struct form *form, struct written *written)
{
    if (written->count != 2)
        MALFORMED(body->p, body->start, "%s takes 2 operands", form->spelling);
    check_mov_operand(body, form, written, 0);
    check_mov_operand(body, form, written, 1);
}

static void add_operand_gap(struct body *body, const struct form *form, unsigned count)
{
    size_t size = strlen(form->spelling) + sizeof " with 4294967295 operands";
    char *what = arena_alloc(body->p->arena, size, 1);
    (void)snprintf(what, size, "%s with %u operands", form->spelling, count);
    ptx_add_gap(body->p, body->function, body->start, what);
}

/* An address that we have put in a register no longer tells its variable's state space. */
static void settle_space(const struct body *body, const struct written *written, unsigned i,
                         struct ptx_insn *insn)
{
    const struct ptx_function *function = body->function;
    const struct ptx_operand *address = &written->operands[i];
    if (written->arrays[i] && written->arrays[i]->space == PTX_SHARED && !insn->space)
        insn->space = PTX_SHARED;
    if (insn->space != PTX_PARAM || function->param_count == 0 ||
        written->syntax[i] != SYNTAX_ADDRESS)
        return;
    const struct ptx_variable *last =
        function->variables[function->result_count + function->param_count - 1];
    if (last->unsized && address->items->kind == PTX_OPERAND_REG &&
        address->items->reg == (uint32_t)last->reg)
        insn->space = PTX_LOCAL;
}

void ptx_check_operands(struct body *body, const struct form *form, struct written *written,
                        struct ptx_insn *insn)
{
    struct parser *p = body->p;
    const struct slot *slots[MAX_OPERANDS] = {0};
    const struct row *row = form->rows;
    if (row->op == OP_MOV)
        check_mov(body, form, written);
    else if (row->op == OP_CALL)
        ptx_check_call(body, written);
    else
        row = choose_row(body, form, written, slots);
    if (!row) {
        add_operand_gap(body, form, written->count);
        return;
    }
    if (p->module->units[p->unit].target < ptx_ops[row->op].first_sm)
        ptx_object(p, body->start, "%s needs at least .target sm_%u", form->spelling,
                   ptx_ops[row->op].first_sm);
    if (p->module->state->vets)
        ptx_vet_count(body, form, written->count);

    struct ptx_operand *operands = ARENA_NEW(p->arena, struct ptx_operand, written->count);
    for (unsigned i = 0; i < written->count; i++) {
        operands[i] = written->operands[i];
        if (slots[i] && p->module->state->vets)
            ptx_vet_operand(body, form, row, slots[i], written, i);
        if (slots[i] && slots[i]->kind == SLOT_ADDRESS)
            settle_space(body, written, i, insn);
        if (slots[i] && slots[i]->kind == SLOT_LABEL)
            resolve_label(body, row, written->tokens[i], &operands[i]);
        else if (slots[i])
            apply_slot(body, slots[i], written->syntax[i], &operands[i]);
    }
    insn->op = row->op;
    ptx_decode(insn);
    insn->operands = operands;
    insn->operand_count = (uint8_t)written->count;
    insn->result_count = row->free_form ? 1 : (uint8_t)row->result_count;
    ptx_check_operand_counts(body, form, insn);
}
