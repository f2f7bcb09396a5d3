/* Turns PTX functions into flow graphs of IR instructions.
 *
 * Guards become branches or selections, so no instruction has one. Moves vanish, and what PTX does
 * to an operand in passing (an offset, a negation, a register wider than the type) becomes an
 * instruction. Registers are left for ssa_make_ssa to resolve. A value must be in a register to
 * cross a branch, since either side may turn out to leave a loop. */
#include "jit/ssa/translate.h"

void translate_refuse(const struct body *body, enum ptx_status status, const char *why)
{
    uint32_t index = (uint32_t)body->at->site;
    uint32_t line = index < body->ptx->insn_count ? body->ptx->insns[index].line : body->ptx->line;
    body->at->func->program->error->line = line;
    ssa_fail(body->at->func->program, status, "PTX line %u: %s", line, why);
}

static struct ssa_value *add_offset(struct body *body, struct ssa_value *base, int64_t offset)
{
    if (offset == 0)
        return base;
    struct ssa_func *func = body->at->func;
    return ssa_binary(body->at, OP_ADD, base, ssa_const(func, base->type, (uint64_t)offset));
}

static struct ssa_value *read_sreg(struct body *body, enum ptx_sreg sreg)
{
    struct ssa_cursor *at = body->at;
    const uint32_t *block_dim = at->func->program->spec->block_dim;
    if (sreg >= SREG_NTID_X && sreg <= SREG_NTID_Z && block_dim[sreg - SREG_NTID_X])
        return ssa_const(at->func, PTX_U32, block_dim[sreg - SREG_NTID_X]);
    if (sreg <= SREG_TID_Z && block_dim[sreg - SREG_TID_X] == 1)
        return ssa_const(at->func, PTX_U32, 0);
    if (sreg < SREG_CLOCK || sreg > SREG_GLOBALTIMER_HI)
        return ssa_simple(at, SSA_SREG, ptx_sregs[sreg].type, sreg, NULL);

    struct ssa_value *time = ssa_simple(at, SSA_CLOCK, PTX_U64, sreg >= SREG_GLOBALTIMER, NULL);
    if (ptx_sregs[sreg].type == PTX_U64)
        return time;
    bool high = sreg == SREG_CLOCK_HI || sreg == SREG_GLOBALTIMER_HI;
    return ssa_simple(at, SSA_PART, PTX_U32, high ? 32 : 0, time);
}

static struct ssa_value *read_whole(struct body *body, const struct ptx_operand *operand)
{
    switch (operand->kind) {
    case PTX_OPERAND_REG:
        return ssa_read(body->at, body->registers[operand->reg]);
    case PTX_OPERAND_IMM:
        return ssa_const(body->at->func, operand->type ? operand->type : PTX_U64, operand->bits);
    case PTX_OPERAND_SREG:
        return read_sreg(body, operand->sreg);
    case PTX_OPERAND_VARIABLE:
        return add_offset(body, variable_address(body, operand->variable), operand->offset);
    case PTX_OPERAND_FUNCTION:
        return ssa_simple(body->at, SSA_FUNCTION, PTX_U64, operand->function->index, NULL);
    case PTX_OPERAND_ADDRESS:
        return add_offset(body, read_whole(body, operand->items), operand->offset);
    case PTX_OPERAND_SINK:
        return ssa_undefined(body->at->func, operand->type ? operand->type : PTX_B32);
    default:
        translate_refuse(body, PTX_MALFORMED, "a label or list stands where a value is needed");
    }
}

struct ssa_value *translate_read(struct body *body, const struct ptx_operand *operand)
{
    struct ssa_value *value = read_whole(body, operand);
    if (operand->type && operand->kind != PTX_OPERAND_ADDRESS)
        value = ssa_resize(body->at, value, ptx_type_bits(operand->type), false);
    if (operand->negated && value->type == PTX_PRED)
        value = ssa_binary(body->at, OP_XOR, value, ssa_const(body->at->func, PTX_PRED, 1));
    return value;
}

void translate_write(struct body *body, const struct ptx_operand *operand, struct ssa_value *value)
{
    if (operand->kind == PTX_OPERAND_SINK)
        return;
    if (operand->kind != PTX_OPERAND_REG)
        translate_refuse(body, PTX_MALFORMED, "a result must go to a register");
    struct ssa_register *reg = body->registers[operand->reg];
    ssa_write(
        body->at, reg,
        ssa_resize(body->at, value, ptx_type_bits(reg->type), ptx_type_is_signed(operand->type)));
}

/* The items of operands [from, to), with lists flattened. */
struct flat {
    const struct ptx_operand **items;
    uint32_t count;
};

static struct flat flatten(struct body *body, const struct ptx_insn *insn, unsigned from,
                           unsigned to)
{
    struct flat flat = {0};
    for (const struct ptx_operand *operand = insn->operands + from; operand < insn->operands + to;
         operand++)
        for (uint32_t i = 0; i < ptx_item_count(operand); i++)
            ARENA_PUSH(body_arena(body), flat.items, flat.count, &ptx_items(operand)[i]);
    return flat;
}

/* A load or store may name a variable of any space without saying so. */
static const struct ptx_insn *with_variable_space(struct body *body, const struct ptx_insn *insn,
                                                  struct flat sources)
{
    const struct ptx_operand *first = sources.count ? sources.items[0] : NULL;
    if (insn->space != PTX_GENERIC || !first || first->kind != PTX_OPERAND_ADDRESS ||
        first->items->kind != PTX_OPERAND_VARIABLE || first->items->variable->space != PTX_SHARED)
        return insn;
    struct ptx_insn *copy = ARENA_NEW(body_arena(body), struct ptx_insn, 1);
    *copy = *insn;
    copy->space = PTX_SHARED;
    return copy;
}

static void translate_plain(struct body *body, const struct ptx_insn *insn)
{
    struct flat results = flatten(body, insn, 0, insn->result_count);
    bool accumulates = ptx_ops[insn->op].traits & ACCUMULATES;
    struct flat sources =
        flatten(body, insn, accumulates ? 0 : insn->result_count, insn->operand_count);
    bool carry_in = ptx_ops[insn->op].traits & CARRY_IN;
    bool carry_out = ptx_has(insn, MOD_CC);

    struct ssa_use *uses = ARENA_NEW(body_arena(body), struct ssa_use, sources.count + 1);
    for (uint32_t i = 0; i < sources.count; i++) {
        const struct ptx_operand *source = sources.items[i];
        struct ssa_value *value = translate_read(body, source);
        bool is_address = source->kind == PTX_OPERAND_ADDRESS;
        uses[i].value = value;
        uses[i].type = source->type ? source->type : value->type;
        if (is_address)
            uses[i].type = ptx_int_type(ssa_bits(value), false);
    }
    if (carry_in)
        uses[sources.count] = (struct ssa_use){ssa_read(body->at, body->carry), PTX_PRED};

    struct ssa_insn *made = ssa_insert(body->at, SSA_PTX, 0, results.count + carry_out);
    made->ptx = with_variable_space(body, insn, sources);
    made->src = uses;
    made->src_count = sources.count + carry_in;
    for (uint32_t i = 0; i < results.count; i++) {
        const struct ptx_operand *result = results.items[i];
        enum ptx_type type = result->type;
        if (!type)
            type = result->kind == PTX_OPERAND_REG ? body->registers[result->reg]->type : PTX_B32;
        translate_write(body, result, ssa_define(body->at->func, made, i, type));
    }
    if (carry_out)
        ssa_write(body->at, body->carry, ssa_define(body->at->func, made, results.count, PTX_PRED));
}

static void translate_mov(struct body *body, const struct ptx_insn *insn)
{
    struct flat results = flatten(body, insn, 0, 1);
    struct flat sources = flatten(body, insn, 1, 2);
    struct ssa_value **values = ARENA_NEW(body_arena(body), struct ssa_value *, sources.count);
    for (uint32_t i = 0; i < sources.count; i++)
        values[i] = translate_read(body, sources.items[i]);

    if (results.count == sources.count) {
        for (uint32_t i = 0; i < results.count; i++)
            translate_write(body, results.items[i], values[i]);
    } else if (results.count == 1) {
        translate_write(body, results.items[0], ssa_pack(body->at, values, sources.count));
    } else {
        for (uint32_t i = 0; i < results.count; i++) {
            unsigned bits = ssa_bits(values[0]) / results.count;
            translate_write(body, results.items[i],
                            ssa_simple(body->at, SSA_PART, ptx_int_type(bits, false),
                                       (uint64_t)i * bits, values[0]));
        }
    }
}

static struct ssa_bb *label(struct body *body, uint32_t target)
{
    if (!body->labels[target])
        body->labels[target] = ssa_new_bb(body->at->func);
    return body->labels[target];
}

/* Ends the block in hand, and goes on in one that nothing reaches. A NULL target exits. */
static void leave(struct body *body, struct ssa_bb *target)
{
    if (target)
        ssa_jump(body->at->func, body->at->bb, target);
    body->at->bb = ssa_new_bb(body->at->func);
}

static void fall_into(struct body *body, struct ssa_bb *bb)
{
    ssa_jump(body->at->func, body->at->bb, bb);
    body->at->bb = bb;
}

void translate_fault(struct body *body, enum jit_fault fault, struct ssa_value *address)
{
    struct ssa_insn *insn = ssa_insert(body->at, SSA_FAULT, 1, 0);
    insn->imm = fault;
    insn->src[0] =
        (struct ssa_use){address ? address : ssa_const(body->at->func, PTX_U64, 0), PTX_U64};
    leave(body, NULL);
}

static void translate_brx(struct body *body, const struct ptx_insn *insn)
{
    struct ssa_func *func = body->at->func;
    struct flat targets = flatten(body, insn, 1, 2);
    for (uint32_t i = 0; i < targets.count; i++) {
        /* It is read in each block, since the chain of tests may leave a loop. */
        struct ssa_value *index = translate_read(body, &insn->operands[0]);
        struct ssa_bb *next = ssa_new_bb(func);
        ssa_branch(func, body->at->bb, ssa_equal(body->at, index, ssa_const(func, PTX_U32, i)),
                   label(body, targets.items[i]->target), next);
        body->at->bb = next;
    }
    translate_fault(body, JIT_FAULT_ILLEGAL_INSTRUCTION, NULL);
}

/* Only shared addresses differ from their generic form, and those that code with short pointers has
 * just widened. */
static bool is_plain_move(struct body *body, const struct ptx_insn *insn)
{
    if (insn->op != OP_CVTA || insn->space == PTX_SHARED)
        return insn->op == OP_MOV;
    if (insn->space == PTX_GLOBAL || ptx_has(insn, MOD_TO))
        return true;
    const struct ssa_insn *source = translate_read(body, &insn->operands[1])->def;
    return !ssa_is_op(source, OP_CVT_INT) || ssa_bits(source->src[0].value) != 32;
}

static void translate_unguarded(struct body *body, const struct ptx_insn *insn)
{
    hook_before(body, insn);
    switch (insn->op) {
    case OP_BRA:
        leave(body, label(body, insn->operands[0].target));
        break;
    case OP_BRX:
        translate_brx(body, insn);
        break;
    case OP_RET:
        leave(body, body->done);
        break;
    case OP_EXIT:
        leave(body, NULL);
        break;
    case OP_TRAP:
    case OP_BRKPT:
        translate_fault(body, JIT_FAULT_TRAP, NULL);
        break;
    case OP_ALLOCA:
    case OP_STACKSAVE:
    case OP_STACKRESTORE:
        translate_stack(body, insn);
        break;
    case OP_CALL:
        translate_call(body, insn);
        break;
    default:
        if (is_plain_move(body, insn))
            translate_mov(body, insn);
        else if (insn->op == OP_WGMMA_WAIT && jit_delays_work(body->at->func->program->spec))
            translate_product_wait(body, insn);
        else if (!translate_param_access(body, insn))
            translate_plain(body, insn);
        hook_after(body, insn);
    }
}

/* Cheap integer work, as CUB guards it by the hundred. Tools must see which lanes run it. */
static bool may_run_in_all_lanes(const struct body *body, const struct ptx_insn *insn)
{
    static const enum ptx_op cheap[] = {OP_ADD, OP_SUB, OP_NEG, OP_NOT, OP_AND, OP_OR,
                                        OP_XOR, OP_SHL, OP_SHR, OP_MIN, OP_MAX};
    const struct ssa_program *program = body->at->func->program;
    bool is_cheap = false;
    for (unsigned i = 0; i < COUNT_OF(cheap); i++)
        is_cheap |= insn->op == cheap[i];
    return is_cheap && insn->operands[0].kind == PTX_OPERAND_REG && insn->types[0] != PTX_PRED &&
           !ptx_has(insn, MOD_CC) && !program->spec->hooks &&
           !(program->spec->supports & JIT_SUPPORT_DEBUGGER) &&
           !ssa_switched_off(program, DEBUG_NO_SIMPLIFY);
}

static void translate_as_selection(struct body *body, const struct ptx_insn *insn)
{
    struct ssa_cursor *at = body->at;
    struct ssa_register *result = body->registers[insn->operands[0].reg];
    struct ssa_value *guard = ssa_read(at, body->registers[insn->guard]);
    struct ssa_value *before = ssa_read(at, result);
    translate_unguarded(body, insn);
    struct ssa_value *after = ssa_read(at, result);
    ssa_write(at, result,
              insn->guard_negated ? ssa_select(at, guard, before, after)
                                  : ssa_select(at, guard, after, before));
}

static void translate_insn(struct body *body, const struct ptx_insn *insn)
{
    if (insn->guard < 0) {
        translate_unguarded(body, insn);
        return;
    }
    if (may_run_in_all_lanes(body, insn)) {
        translate_as_selection(body, insn);
        return;
    }
    struct ssa_func *func = body->at->func;
    struct ssa_bb *guarded = ssa_new_bb(func);
    struct ssa_bb *after = ssa_new_bb(func);
    guarded->follows_guard = after->follows_guard = ptx_ops[insn->op].traits & PURE;
    ssa_branch(func, body->at->bb, ssa_read(body->at, body->registers[insn->guard]),
               insn->guard_negated ? after : guarded, insn->guard_negated ? guarded : after);
    body->at->bb = guarded;
    translate_unguarded(body, insn);
    fall_into(body, after);
}

static void make_labels(struct body *body)
{
    const struct ptx_function *ptx = body->ptx;
    body->labels = ARENA_NEW(body_arena(body), struct ssa_bb *, ptx->insn_count + 1);
    for (const struct ptx_insn *insn = ptx->insns; insn < ptx->insns + ptx->insn_count; insn++) {
        if (insn->op != OP_BRA && insn->op != OP_BRX)
            continue;
        struct flat targets = flatten(body, insn, insn->operand_count - 1, insn->operand_count);
        for (uint32_t i = 0; i < targets.count; i++)
            label(body, targets.items[i]->target);
    }
}

struct values translate_body(struct ssa_cursor *at, struct callee *callees,
                             const struct ptx_function *ptx, uint32_t frame_start,
                             struct values arguments)
{
    struct body body = {.at = at, .callees = callees, .ptx = ptx, .done = ssa_new_bb(at->func)};
    jit_site caller = at->site;
    at->site = JIT_SITE(ptx->index, 0);
    body.carry = ssa_new_register(at->func, PTX_PRED);
    body.registers = ARENA_NEW(body_arena(&body), struct ssa_register *, ptx->register_count);
    for (uint32_t i = 0; i < ptx->register_count; i++)
        body.registers[i] = ssa_new_register(at->func, ptx->registers[i].type);
    bind_variables(&body, frame_start);
    make_labels(&body);
    struct ssa_value *stack = stack_enter(&body);

    for (uint32_t i = 0, word = 0; i < ptx->param_count && !ptx->is_kernel; i++) {
        const struct ptx_variable *param = ptx->variables[ptx->result_count + i];
        variable_write_words(&body, param, arguments.items + word);
        word += variable_word_count(param);
    }
    for (uint32_t i = 0; i <= ptx->insn_count; i++) {
        if (body.labels[i])
            fall_into(&body, body.labels[i]);
        if (i == ptx->insn_count)
            break;
        at->site = JIT_SITE(ptx->index, i);
        hook_arrival(&body, i);
        translate_insn(&body, &ptx->insns[i]);
    }
    fall_into(&body, body.done);
    stack_leave(&body, stack);

    struct values results = {0};
    for (uint32_t i = 0; i < ptx->result_count; i++)
        variable_read_words(&body, ptx->variables[i], &results);
    at->site = caller;
    return results;
}

static void translate_func(struct ssa_func *func, struct callee *callees)
{
    const struct ptx_function *ptx = func->ptx;
    struct ssa_cursor at = {.func = func, .bb = ssa_new_bb(func), .site = JIT_SITE(ptx->index, 0)};
    struct values arguments = {0};
    for (uint32_t i = 0; i < ptx->param_count && !ptx->is_kernel; i++) {
        for (uint32_t n = variable_word_count(ptx->variables[ptx->result_count + i]); n > 0; n--) {
            struct ssa_value *word = ssa_simple(&at, SSA_ARGUMENT, PTX_U32, arguments.count, NULL);
            ARENA_PUSH(func->program->arena, arguments.items, arguments.count, word);
        }
    }
    /* The entry block is no loop's header, and stays apart from the body for that reason. */
    struct ssa_bb *start = ssa_new_bb(func);
    ssa_jump(func, at.bb, start);
    at.bb = start;

    struct values results = translate_body(&at, callees, ptx, 0, arguments);
    if (ptx->is_kernel)
        return;
    struct ssa_insn *insn = ssa_insert(&at, SSA_RESULTS, results.count, 0);
    for (uint32_t i = 0; i < results.count; i++)
        insn->src[i] = (struct ssa_use){results.items[i], PTX_U32};
    at.bb->end = SSA_RETURN;
}

void ssa_translate(struct ssa_program *program)
{
    struct callee *callees = plan_calls(program);
    add_func(program, program->kernel->entry);
    for (uint32_t i = 0; i < program->func_count; i++)
        translate_func(program->funcs[i], callees);
    lay_out_frames(program);
}
