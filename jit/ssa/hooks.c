/* Adds the events that `check`, `profile`, `coverage` and `trace` watch. See enum jit_event. */
#include "jit/ssa/translate.h"

static bool has_hook(const struct body *body, enum jit_hook hook)
{
    return body->at->func->program->spec->hooks & hook;
}

static void add_event(struct body *body, enum jit_event event, uint32_t count, struct values inputs)
{
    struct ssa_insn *insn = ssa_insert(body->at, SSA_HOOK, inputs.count, 0);
    insn->imm = JIT_EVENT_MODE(event, count);
    for (uint32_t i = 0; i < inputs.count; i++)
        insn->src[i] = (struct ssa_use){inputs.items[i], inputs.items[i]->type};
}

static void add_operands(struct body *body, enum jit_event event, const struct ptx_insn *insn,
                         unsigned from, unsigned to)
{
    struct values inputs = {0};
    for (const struct ptx_operand *operand = insn->operands + from; operand < insn->operands + to;
         operand++) {
        for (uint32_t i = 0; i < ptx_item_count(operand); i++) {
            struct ssa_value *value = translate_read(body, &ptx_items(operand)[i]);
            ARENA_PUSH(body_arena(body), inputs.items, inputs.count, value);
        }
    }
    add_event(body, event, inputs.count, inputs);
}

static bool transfers_control(const struct ptx_insn *insn)
{
    static const enum ptx_op ops[] = {OP_BRA, OP_BRX, OP_CALL, OP_RET, OP_EXIT, OP_TRAP, OP_BRKPT};
    for (unsigned i = 0; i < COUNT_OF(ops); i++)
        if (insn->op == ops[i])
            return true;
    return false;
}

static bool starts_stretch(const struct body *body, uint32_t index)
{
    return index == 0 || body->labels[index] || transfers_control(&body->ptx->insns[index - 1]);
}

/* Code cannot run for long without passing one of these. */
static bool may_repeat(const struct ssa_program *program, const struct ptx_insn *insn,
                       uint32_t index)
{
    return insn->op == OP_BRX || (insn->op == OP_BRA && insn->operands[0].target <= index) ||
           (insn->op == OP_CALL && program->recursive);
}

/* The jumps where paths join have no .loc of their own, and are no part of the last. */
static bool starts_line(const struct body *body, uint32_t index)
{
    const struct ptx_insn *insn = &body->ptx->insns[index];
    const struct ptx_loc *loc = insn->loc;
    const struct ptx_loc *last = index ? insn[-1].loc : NULL;
    if (!loc || !last || !loc->line)
        return !loc || loc->line;
    if (loc->line != last->line || loc->file != last->file || loc->inlined_at != last->inlined_at)
        return true;
    return body->labels[index] && (loc != last || insn->guard >= 0 || !transfers_control(insn));
}

void hook_arrival(struct body *body, uint32_t index)
{
    const struct ptx_insn *insn = &body->ptx->insns[index];
    const struct ssa_program *program = body->at->func->program;
    if ((program->spec->supports & JIT_SUPPORT_DEBUGGER) && starts_line(body, index))
        ssa_insert(body->at, SSA_LINE, 0, 0);
    if ((program->spec->supports & JIT_SUPPORT_TIMEOUT) && may_repeat(program, insn, index))
        ssa_insert(body->at, SSA_TICK, 0, 0);
    if (!has_hook(body, JIT_HOOK_FLOW) && !has_hook(body, JIT_HOOK_COUNT))
        return;
    if (starts_stretch(body, index)) {
        uint32_t end = index + 1;
        while (end < body->ptx->insn_count && !starts_stretch(body, end))
            end++;
        add_event(body, JIT_EVENT_STRETCH, end - index, (struct values){0});
    }
    if (insn->guard >= 0) {
        struct ptx_operand guard = {
            .kind = PTX_OPERAND_REG, .negated = insn->guard_negated, .reg = (uint32_t)insn->guard};
        struct ssa_value *runs = translate_read(body, &guard);
        add_event(body, JIT_EVENT_GUARD, 1, (struct values){&runs, 1});
    }
}

static bool synchronizes(const struct ptx_insn *insn)
{
    return insn->access == PTX_ACCESS_ATOMIC || insn->access == PTX_ACCESS_FENCE ||
           insn->access == PTX_ACCESS_MBARRIER || insn->order || insn->async || insn->wait;
}

static bool is_syncthreads(const struct ptx_insn *insn)
{
    return (insn->op == OP_BAR_SYNC || insn->op == OP_BARRIER_SYNC) && insn->operand_count == 1 &&
           insn->operands[0].kind == PTX_OPERAND_IMM && insn->operands[0].bits == 0;
}

static void before_sync(struct body *body, const struct ptx_insn *insn)
{
    if (is_syncthreads(insn))
        add_event(body, JIT_EVENT_BEFORE_BARRIER, 0, (struct values){0});
    else if (insn->wait || insn->async)
        add_operands(body, JIT_EVENT_BEFORE_SYNC, insn, insn->result_count, insn->operand_count);
    else if (insn->access == PTX_ACCESS_FENCE || insn->access == PTX_ACCESS_MBARRIER ||
             ptx_releases(insn))
        add_event(body, JIT_EVENT_BEFORE_SYNC, 0, (struct values){0});
}

void hook_before(struct body *body, const struct ptx_insn *insn)
{
    if (has_hook(body, JIT_HOOK_SYNC))
        before_sync(body, insn);
    if (has_hook(body, JIT_HOOK_VALUES) && transfers_control(insn))
        add_event(body, JIT_EVENT_VALUES, 0, (struct values){0});
    if (has_hook(body, JIT_HOOK_COUNT) && insn->op == OP_BRX)
        add_operands(body, JIT_EVENT_CHOICE, insn, 0, 1);
    if (has_hook(body, JIT_HOOK_COUNT) && insn->op == OP_CALL &&
        insn->operands[1].kind == PTX_OPERAND_REG)
        add_operands(body, JIT_EVENT_CHOICE, insn, 1, 2);
}

void hook_after(struct body *body, const struct ptx_insn *insn)
{
    if (has_hook(body, JIT_HOOK_SYNC) && synchronizes(insn))
        add_operands(body, is_syncthreads(insn) ? JIT_EVENT_AFTER_BARRIER : JIT_EVENT_AFTER_SYNC,
                     insn, 0, insn->async ? 0 : insn->result_count);
    if (has_hook(body, JIT_HOOK_VALUES))
        add_operands(body, JIT_EVENT_VALUES, insn, 0, insn->result_count);
}

/* An atomic whose result only its event takes would count as a poll, and get slower code. Needs the
 * counts of uses. */
void ssa_spare_results(struct ssa_func *func)
{
    if (!(func->program->spec->hooks & JIT_HOOK_SYNC))
        return;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            if (insn->kind != SSA_HOOK || insn->imm != JIT_EVENT_MODE(JIT_EVENT_AFTER_SYNC, 1))
                continue;
            struct ssa_value *result = insn->src[0].value;
            const struct ssa_insn *def = result->def;
            if (result->uses == 1 && def && def->kind == SSA_PTX &&
                def->ptx->access == PTX_ACCESS_ATOMIC) {
                result->uses = insn->src_count = 0;
                insn->imm = JIT_EVENT_MODE(JIT_EVENT_AFTER_UPDATE, 0);
            }
        }
    }
}
