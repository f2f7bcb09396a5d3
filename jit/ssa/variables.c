/* Translates variables: their addresses, and the parameters that pass between functions. */
#include "jit/ssa/translate.h"

enum { WORD = 4, PARAMS_ALIGNMENT = 16, MAX_FRAME = 1 << 20, MAX_WORDS = 4 };

uint32_t variable_word_count(const struct ptx_variable *variable)
{
    return (uint32_t)((variable->size + WORD - 1) / WORD);
}

static bool is_kernel_param(const struct body *body, const struct ptx_variable *variable)
{
    return variable->space == PTX_PARAM && body->ptx->is_kernel &&
           variable->index < body->ptx->param_count;
}

static const struct ptx_operand *address_of_access(const struct ptx_insn *insn)
{
    bool accesses = insn->op == OP_LD || insn->op == OP_ST;
    return accesses ? &insn->operands[insn->result_count] : NULL;
}

/* Marks the param variables that something other than a load, store or call names. */
static bool *find_escaping(const struct body *body)
{
    const struct ptx_function *ptx = body->ptx;
    bool *escapes = ARENA_NEW(body_arena(body), bool, ptx->variable_count);
    for (const struct ptx_insn *insn = ptx->insns; insn < ptx->insns + ptx->insn_count; insn++) {
        for (unsigned i = 0; i < insn->operand_count; i++) {
            const struct ptx_operand *operand = &insn->operands[i];
            if (operand->kind == PTX_OPERAND_ADDRESS && operand != address_of_access(insn))
                operand = operand->items;
            if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_PARAM)
                escapes[operand->variable->index] = true;
        }
    }
    return escapes;
}

static uint64_t align_up(uint64_t bytes, uint32_t alignment)
{
    return (bytes + alignment - 1) / alignment * alignment;
}

void bind_variables(struct body *body, uint32_t frame_start)
{
    struct ssa_func *func = body->at->func;
    const bool *escapes = find_escaping(body);
    uint64_t end = frame_start;
    body->bindings = ARENA_NEW(body_arena(body), struct binding, body->ptx->variable_count);
    for (uint32_t i = 0; i < body->ptx->variable_count; i++) {
        const struct ptx_variable *variable = body->ptx->variables[i];
        struct binding *binding = &body->bindings[i];
        if (variable->size > MAX_FRAME || variable->align > MAX_FRAME || end > MAX_FRAME)
            translate_refuse(body, PTX_UNSUPPORTED, "the function's variables are too large");
        if (is_kernel_param(body, variable))
            continue;
        uint32_t words = variable_word_count(variable);
        if (variable->space == PTX_LOCAL || escapes[i]) {
            uint32_t alignment = variable->align > WORD ? variable->align : WORD;
            if (func->frame_alignment < alignment)
                func->frame_alignment = alignment;
            binding->offset = (uint32_t)align_up(end, alignment);
            /* Parameters are copied by words, but `check` wants an array's exact end. */
            end = binding->offset +
                  (variable->space == PTX_LOCAL ? variable->size : (uint64_t)words * WORD);
            continue;
        }
        binding->words = ARENA_NEW(body_arena(body), struct ssa_register *, words + 1);
        for (uint32_t word = 0; word < words; word++)
            binding->words[word] = ssa_new_register(func, PTX_U32);
    }
    body->frame_end = (uint32_t)end;
    if (func->frame_bytes < body->frame_end)
        func->frame_bytes = body->frame_end;
}

static struct ssa_value *offset_from(struct body *body, enum ssa_kind base, enum ptx_type type,
                                     uint64_t offset)
{
    return ssa_binary(body->at, OP_ADD, ssa_simple(body->at, base, type, 0, NULL),
                      ssa_const(body->at->func, type, offset));
}

struct ssa_value *variable_address(struct body *body, const struct ptx_variable *variable)
{
    const struct ssa_program *program = body->at->func->program;
    if (variable->space == PTX_SHARED) {
        uint32_t address = ptx_shared_address(program->kernel, variable);
        if (program->spec->hooks & JIT_HOOK_USES)
            address += jit_shared_padding(program->kernel, variable);
        return program->spec->clustered ? offset_from(body, SSA_ORIGIN, PTX_U32, address)
                                        : ssa_const(body->at->func, PTX_U32, address);
    }
    if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST)
        return ssa_simple(body->at, SSA_VARIABLE, PTX_U64, variable->index, NULL);
    if (is_kernel_param(body, variable))
        return offset_from(body, SSA_PARAMS, PTX_U64, variable->offset);
    return offset_from(body, SSA_FRAME, PTX_U64, body->bindings[variable->index].offset);
}

struct ssa_value *access_local(struct body *body, enum ptx_type type, struct ssa_value *address,
                               struct ssa_value *stored)
{
    struct ptx_insn *ptx = ssa_new_ptx(body->at->func, stored ? OP_ST : OP_LD, type, MOD_LOCAL);
    struct ssa_insn *insn = ssa_insert(body->at, SSA_PTX, stored ? 2 : 1, stored ? 0 : 1);
    ptx->space = PTX_LOCAL;
    insn->ptx = ptx;
    insn->src[0] = (struct ssa_use){address, PTX_U64};
    if (!stored)
        return ssa_define(body->at->func, insn, 0, type);
    insn->src[1] = (struct ssa_use){stored, type};
    return stored;
}

static struct ssa_value *access_frame(struct body *body, uint32_t offset, struct ssa_value *stored)
{
    return access_local(body, PTX_U32, offset_from(body, SSA_FRAME, PTX_U64, offset), stored);
}

void split_into_words(struct body *body, struct ssa_value *value, struct values *words)
{
    if (ssa_bits(value) <= 32) {
        ARENA_PUSH(body_arena(body), words->items, words->count,
                   ssa_resize(body->at, value, 32, false));
        return;
    }
    for (unsigned bit = 0; bit < ssa_bits(value); bit += 32)
        ARENA_PUSH(body_arena(body), words->items, words->count,
                   ssa_simple(body->at, SSA_PART, PTX_U32, bit, value));
}

struct ssa_value *join_words(struct body *body, enum ptx_type type, struct ssa_value *const *words)
{
    unsigned bits = ptx_type_bits(type);
    return bits <= 32 ? ssa_resize(body->at, words[0], bits, false)
                      : ssa_pack(body->at, words, bits / 32);
}

void variable_read_words(struct body *body, const struct ptx_variable *variable,
                         struct values *words)
{
    if (variable->reg >= 0) {
        split_into_words(body, ssa_read(body->at, body->registers[variable->reg]), words);
        return;
    }
    const struct binding *binding = &body->bindings[variable->index];
    for (uint32_t i = 0; i < variable_word_count(variable); i++) {
        struct ssa_value *word;
        if (is_kernel_param(body, variable))
            word = ssa_simple(body->at, SSA_PARAM, PTX_U32, variable->offset + i * WORD, NULL);
        else if (binding->words)
            word = ssa_read(body->at, binding->words[i]);
        else
            word = access_frame(body, binding->offset + i * WORD, NULL);
        ARENA_PUSH(body_arena(body), words->items, words->count, word);
    }
}

void variable_write_words(struct body *body, const struct ptx_variable *variable,
                          struct ssa_value *const *words)
{
    if (variable->reg >= 0) {
        struct ssa_register *reg = body->registers[variable->reg];
        ssa_write(body->at, reg, join_words(body, reg->type, words));
        return;
    }
    const struct binding *binding = &body->bindings[variable->index];
    for (uint32_t i = 0; i < variable_word_count(variable); i++) {
        if (binding->words)
            ssa_write(body->at, binding->words[i], words[i]);
        else
            access_frame(body, binding->offset + i * WORD, words[i]);
    }
}

static struct ssa_value *read_bytes(struct body *body, struct ssa_register *const *words,
                                    uint32_t offset, enum ptx_type type)
{
    struct ssa_value *parts[MAX_WORDS] = {ssa_read(body->at, words[offset / WORD])};
    unsigned bits = ptx_type_bits(type);
    if (bits < 32)
        return ssa_simple(body->at, SSA_PART, ptx_int_type(bits, false), offset % WORD * 8UL,
                          parts[0]);
    for (unsigned i = 1; i < bits / 32; i++)
        parts[i] = ssa_read(body->at, words[offset / WORD + i]);
    return join_words(body, type, parts);
}

static void write_bytes(struct body *body, struct ssa_register *const *words, uint32_t offset,
                        struct ssa_value *value)
{
    struct ssa_cursor *at = body->at;
    struct values parts = {0};
    split_into_words(body, value, &parts);
    if (ssa_bits(value) < 32) {
        unsigned shift = offset % WORD * 8;
        uint32_t field = ((1U << ssa_bits(value)) - 1) << shift;
        struct ssa_value *kept = ssa_binary(at, OP_AND, ssa_read(at, words[offset / WORD]),
                                            ssa_const(at->func, PTX_U32, ~field));
        struct ssa_value *moved =
            ssa_binary(at, OP_SHL, parts.items[0], ssa_const(at->func, PTX_U32, shift));
        parts.items[0] = ssa_binary(at, OP_OR, kept, moved);
    }
    for (uint32_t i = 0; i < parts.count; i++)
        ssa_write(at, words[offset / WORD + i], parts.items[i]);
}

bool translate_param_access(struct body *body, const struct ptx_insn *insn)
{
    const struct ptx_operand *address = address_of_access(insn);
    if (!address || address->items->kind != PTX_OPERAND_VARIABLE ||
        address->items->variable->space != PTX_PARAM)
        return false;
    const struct ptx_variable *variable = address->items->variable;
    struct ssa_register *const *words = body->bindings[variable->index].words;
    if (!words && !is_kernel_param(body, variable))
        return false;

    const struct ptx_operand *data = &insn->operands[insn->op == OP_LD ? 0 : 1];
    uint32_t count = ptx_item_count(data);
    uint32_t bytes = ptx_type_bits(insn->types[0]) / 8;
    uint64_t start = (uint64_t)address->offset + (uint64_t)address->items->offset;
    uint64_t room = words ? (uint64_t)variable_word_count(variable) * WORD
                          : align_up(body->ptx->param_bytes - variable->offset, PARAMS_ALIGNMENT);
    if (start > room || (uint64_t)count * bytes > room - start ||
        (words && start % (bytes < WORD ? bytes : WORD) != 0) || (!words && insn->op == OP_ST))
        translate_refuse(body, PTX_MALFORMED, "the access does not fit its parameter");

    for (uint32_t i = 0; i < count; i++) {
        const struct ptx_operand *item = &ptx_items(data)[i];
        uint32_t offset = (uint32_t)start + i * bytes;
        if (insn->op == OP_ST)
            write_bytes(body, words, offset, translate_read(body, item));
        else if (words)
            translate_write(body, item, read_bytes(body, words, offset, insn->types[0]));
        else
            translate_write(
                body, item,
                ssa_simple(body->at, SSA_PARAM, insn->types[0], variable->offset + offset, NULL));
    }
    return true;
}
