/* Emits one instruction. One with a regular result runs as scalar code, once for each base. */
#include "jit/lower/emitter.h"

enum { GPU_NAN = 0x7fffffff };

static lowering *const lowerings[OP_COUNT] = {
#define OP(id, spelling, types, modifiers, operands, sm, traits, lower) [OP_##id] = (lower),
#include "ptx/ops.def"
#undef OP
};

/* The rows that name this are the compiler's own business, and never get here. */
void lower_nothing(struct builder *b, const struct operands *o)
{
    ssa_fail(b->emitter->func->program, PTX_UNSUPPORTED, "PTX line %u: this %s is not supported",
             o->insn->line, ptx_ops[o->insn->op].spelling);
}

static struct val pack(struct builder *b, enum ptx_type type, const struct val *parts,
                       uint32_t count)
{
    struct val whole = bld_convert(b, type, parts[0]);
    for (uint32_t i = 1; i < count; i++) {
        struct val part = bld_convert(b, type, parts[i]);
        whole =
            bld_or(b, whole, BLD_IMM(bld_shl, b, part, (uint64_t)i * ptx_type_bits(parts[i].type)));
    }
    return whole;
}

static struct val part(struct builder *b, enum ptx_type type, struct val whole, uint64_t first_bit)
{
    whole = bld_as(b, ptx_int_type(ptx_type_bits(whole.type), false), whole);
    return bld_convert(b, type, BLD_IMM(bld_shr, b, whole, first_bit));
}

static struct val fix_nan(struct builder *b, struct val x)
{
    x = bld_as(b, PTX_F32, x);
    return bld_select(b, bld_cmp(b, MOD_NAN, x, x), bld_imm(b, PTX_U32, GPU_NAN), x);
}

/* The result of one of the IR's own pure instructions in `lane`. */
static struct val implied(struct emitter *e, const struct ssa_insn *insn, const struct val *src,
                          struct val lane)
{
    struct builder *b = &e->b;
    enum ptx_type type = insn->dst[0]->type;
    switch (insn->kind) {
    case SSA_PACK:
        return pack(b, type, src, insn->src_count);
    case SSA_PART:
        return part(b, type, src[0], insn->imm);
    case SSA_FIX_NAN:
        return fix_nan(b, src[0]);
    case SSA_SREG:
        return emit_sreg(e, (enum ptx_sreg)insn->imm, lane);
    case SSA_PARAM:
        return bld_field(b, LANE_OF_PARAMS | LANE_FIXED, insn->imm, type);
    case SSA_PARAMS:
        return FIXED_GRID(b, params, PTX_U64);
    case SSA_VARIABLE:
        return emit_variable_address(e, insn->imm);
    case SSA_FUNCTION:
        return emit_function_address(e, insn->imm);
    case SSA_ORIGIN:
        return FIXED_BLOCK(b, origin, PTX_U32);
    case SSA_STACK:
        lane = bld_convert(b, PTX_U64, BLD_IMM(bld_add, b, lane, 1));
        return bld_add(b, BLD_IMM(bld_sub, b, FIXED_WARP(b, local, PTX_U64), 16),
                       BLD_IMM(bld_mul, b, lane, e->program->local_stride));
    default: /* SSA_FRAME */
        if (e->program->interleaved)
            return e->frame;
        return bld_add(
            b, e->frame,
            BLD_IMM(bld_mul, b, bld_convert(b, PTX_U64, lane), e->program->local_stride));
    }
}

static struct val *apply(struct emitter *e, const struct ssa_insn *insn, const struct val *src,
                         struct val lane)
{
    struct val *dst = ARENA_NEW(e->b.arena, struct val, insn->dst_count + 1);
    if (insn->kind != SSA_PTX) {
        dst[0] = implied(e, insn, src, lane);
        return dst;
    }
    struct operands operands = {insn->ptx, src, dst, insn->src_count, insn->dst_count, false};
    for (uint32_t i = 0; i < insn->dst_count; i++) {
        dst[i].type = insn->dst[i]->type;
        operands.results_used |= insn->dst[i]->uses > 0;
    }
    if (src == e->sources)
        emit_lowering(e, lowerings[insn->ptx->op], &operands);
    else
        lowerings[insn->ptx->op](&e->b, &operands);
    for (uint32_t i = 0; i < insn->dst_count; i++)
        if (!dst[i].ref)
            lower_nothing(&e->b, &operands);
    return dst;
}

static struct val *sources_of(struct emitter *e, const struct ssa_insn *insn)
{
    struct val *src = ARENA_NEW(e->b.arena, struct val, insn->src_count + 1);
    for (uint32_t i = 0; i < insn->src_count; i++)
        src[i] = value_use(e, &insn->src[i]);
    return src;
}

struct val emit_in_all_lanes(struct emitter *e, const struct ssa_insn *insn)
{
    return apply(e, insn, sources_of(e, insn), bld_lane_ids(&e->b))[0];
}

struct val emit_on_scalars(struct emitter *e, const struct ssa_insn *insn, const struct val *src)
{
    return apply(e, insn, src, bld_imm(&e->b, PTX_U32, 0))[0];
}

static void set_results(struct emitter *e, const struct ssa_insn *insn, unsigned part,
                        const struct val *dst)
{
    for (uint32_t i = 0; i < insn->dst_count; i++)
        value_set(e, insn->dst[i], part, dst[i]);
}

static void emit_on_bases(struct emitter *e, const struct ssa_insn *insn)
{
    const struct ssa_value *result = insn->dst[0];
    struct val *src = ARENA_NEW(e->b.arena, struct val, insn->src_count + 1);
    for (unsigned base = 0; base < ssa_base_count(result->shape); base++) {
        unsigned lane = base * result->shape.run;
        for (uint32_t i = 0; i < insn->src_count; i++)
            src[i] = bld_as(&e->b, insn->src[i].type, value_in_lane(e, insn->src[i].value, lane));
        set_results(e, insn, base,
                    apply(e, insn, src,
                          e->program->serial ? e->serial_lane : bld_imm(&e->b, PTX_U32, lane)));
    }
    if (result->shape.guard == result)
        value_test_guard(e, result);
}

static void emit_computation(struct emitter *e, const struct ssa_insn *insn)
{
    if (ssa_is_pure(insn) && insn->dst[0]->shape.kind == SSA_REGULAR) {
        emit_on_bases(e, insn);
        return;
    }
    if (emit_as_mask(e, insn))
        return;
    e->sources = sources_of(e, insn);
    set_results(e, insn, 0, apply(e, insn, e->sources, bld_lane_ids(&e->b)));
    e->sources = NULL;
}

static void emit_routine(struct emitter *e, const struct ssa_insn *insn, const char *routine)
{
    struct val *dst = ARENA_NEW(e->b.arena, struct val, insn->dst_count);
    for (uint32_t i = 0; i < insn->dst_count; i++)
        dst[i].type = insn->dst[i]->type;
    bld_call_warp(&e->b, routine, insn->imm, sources_of(e, insn), insn->src_count, dst,
                  insn->dst_count);
    set_results(e, insn, 0, dst);
}

void emit_insn(struct emitter *e, const struct ssa_insn *insn)
{
    e->insn = insn;
    e->b.site = insn->site;
    lines_resume(e);
    if (emit_in_batch(e, insn))
        return;
    switch (insn->kind) {
    case SSA_CLOCK:
        emit_routine(e, insn, "hw_clock");
        break;
    case SSA_HOOK:
        if (e->b.spec->hooks & JIT_HOOK_COUNT)
            emit_count_event(e, insn);
        else if (!emit_barrier_event(e, insn))
            emit_routine(e, insn, "hw_hook_event");
        break;
    case SSA_SERVICE:
        emit_routine(e, insn, insn->routine);
        break;
    case SSA_ARGUMENT:
        value_set(e, insn->dst[0], 0, emit_argument(e, insn->imm));
        break;
    case SSA_RESULTS:
        emit_results(e, insn);
        break;
    case SSA_CALL:
        emit_call(e, insn);
        break;
    case SSA_POLL:
        emit_poll(e);
        break;
    case SSA_LINE:
        emit_line(e, insn);
        break;
    case SSA_TICK:
        emit_tick(e);
        break;
    case SSA_FAULT:
        bld_fault_if(&e->b, bld_imm(&e->b, PTX_PRED, 1), (enum jit_fault)insn->imm,
                     value_use(e, insn->src));
        break;
    default:
        if (ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_LDU))
            emit_load(e, insn);
        else if (ssa_is_op(insn, OP_ST))
            emit_store(e, insn);
        else
            emit_computation(e, insn);
    }
}
