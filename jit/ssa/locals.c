/* Interleaves the lanes' local memory word by word, as a GPU does, so that lanes which use one
 * index share a vector access. A local address is then a constant plus an offset, and so this needs
 * every pointer into the frame to end up only as the address of ld.local or st.local. */
#include "jit/ssa/ssa.h"

enum { WORD = 4, WORD_BITS = 32, WARP_WORD_BYTES = WORD * JIT_LANES };

/* What stands for the frame's address. Its low half is zero, which leaves the offset there. No real
 * pointer equals it, and one that steps below it still compares as less, signed or not. */
static const uint64_t frame_address = UINT64_C(1) << 62;

static bool is_local_access(const struct ssa_insn *insn)
{
    return (ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST)) && insn->ptx->space == PTX_LOCAL;
}

static bool passes_pointers(const struct ssa_insn *insn)
{
    return insn->kind == SSA_PHI || ssa_is_op(insn, OP_ADD) || ssa_is_op(insn, OP_OR) ||
           ssa_is_op(insn, OP_SELP) || ssa_is_op(insn, OP_SUB);
}

static bool becomes_pointer(const struct ssa_insn *insn, const bool *is_pointer)
{
    bool points = insn->kind == SSA_FRAME;
    for (uint32_t i = 0; i < insn->src_count && passes_pointers(insn); i++)
        points |= is_pointer[insn->src[i].value->id];
    return points && !is_pointer[insn->dst[0]->id];
}

static const bool *find_pointers(const struct ssa_func *func)
{
    bool *is_pointer = ARENA_NEW(func->program->arena, bool, func->value_count);
    for (bool changed = true; changed;) {
        changed = false;
        ssa_foreach_bb (bb, func)
            ssa_foreach_insn (insn, bb)
                if (becomes_pointer(insn, is_pointer))
                    changed = is_pointer[insn->dst[0]->id] = true;
    }
    return is_pointer;
}

static bool keeps_pointers_in(const struct ssa_insn *insn, const bool *is_pointer)
{
    if (passes_pointers(insn))
        return true;
    if (is_local_access(insn) &&
        (!is_pointer[insn->src[0].value->id] || ptx_type_bits(insn->ptx->types[0]) > 64 ||
         ptx_has(insn->ptx, MOD_L2_CACHE_HINT)))
        return false;
    /* Pointers may be compared with each other, but with nothing else. */
    if (ssa_is_op(insn, OP_SETP))
        return is_pointer[insn->src[0].value->id] == is_pointer[insn->src[1].value->id];
    for (uint32_t i = is_local_access(insn); i < insn->src_count; i++)
        if (is_pointer[insn->src[i].value->id])
            return false;
    return true;
}

static struct ssa_value *with_constant(struct ssa_cursor *at, enum ptx_op op, struct ssa_value *x,
                                       uint64_t bits)
{
    return ssa_binary(at, op, x, ssa_const(at->func, x->type, bits));
}

/* Where the first word of an access now lies. If it was misaligned, it still is. */
static struct ssa_value *place_of(struct ssa_cursor *at, struct ssa_value *offset, unsigned bytes)
{
    offset = ssa_resize(at, offset, WORD_BITS, false);
    struct ssa_value *warp_word =
        with_constant(at, OP_MUL_LO, with_constant(at, OP_AND, offset, -(uint64_t)WORD), JIT_LANES);
    struct ssa_value *lane = ssa_simple(at, SSA_SREG, PTX_U32, SREG_LANEID, NULL);
    struct ssa_value *rest = with_constant(at, OP_AND, offset, (bytes > WORD ? bytes : WORD) - 1);
    if (bytes > WORD)
        rest = with_constant(at, OP_MIN, rest, 1);
    struct ssa_value *index = ssa_binary(at, OP_ADD, ssa_binary(at, OP_ADD, warp_word, rest),
                                         with_constant(at, OP_MUL_LO, lane, WORD));
    return ssa_binary(at, OP_ADD, ssa_simple(at, SSA_FRAME, PTX_U64, 0, NULL),
                      ssa_resize(at, index, 64, true));
}

/* An access to at most a word: `count` values of `type`, which a load sets. */
static void access_word(struct ssa_cursor *at, enum ptx_op op, struct ssa_value *address,
                        enum ptx_type type, struct ssa_value **values, uint32_t count)
{
    struct ptx_insn *ptx = ssa_new_ptx(at->func, op, type, MOD_LOCAL);
    struct ssa_insn *insn =
        ssa_insert(at, SSA_PTX, op == OP_ST ? 1 + count : 1, op == OP_ST ? 0 : count);
    ptx->space = PTX_LOCAL;
    ptx->line = at->before->ptx->line;
    insn->ptx = ptx;
    insn->src[0] = (struct ssa_use){address, PTX_U64};
    for (uint32_t i = 0; i < count; i++) {
        if (op == OP_ST)
            insn->src[1 + i] = (struct ssa_use){values[i], type};
        else
            values[i] = ssa_define(at->func, insn, i, type);
    }
}

static void access_halves(struct ssa_cursor *at, enum ptx_op op, struct ssa_value *address,
                          struct ssa_value **value)
{
    struct ssa_value *halves[2];
    for (unsigned i = 0; i < 2; i++) {
        if (op == OP_ST)
            halves[i] = ssa_simple(at, SSA_PART, PTX_U32, (uint64_t)i * WORD_BITS, *value);
        access_word(at, op, with_constant(at, OP_ADD, address, (uint64_t)i * WARP_WORD_BYTES),
                    PTX_U32, &halves[i], 1);
    }
    if (op == OP_LD)
        *value = ssa_pack(at, halves, 2);
}

static void interleave_access(struct ssa_func *func, struct ssa_insn *insn)
{
    struct ssa_cursor at = {.func = func, .bb = insn->bb, .before = insn, .site = insn->site};
    enum ptx_op op = insn->ptx->op;
    enum ptx_type type = insn->ptx->types[0];
    unsigned size = ptx_type_bits(type) / 8;
    uint32_t count = op == OP_ST ? insn->src_count - 1 : insn->dst_count;
    struct ssa_value **values = ARENA_NEW(func->program->arena, struct ssa_value *, count);
    for (uint32_t i = 0; i < count && op == OP_ST; i++)
        values[i] = insn->src[1 + i].value;

    struct ssa_value *first = place_of(&at, insn->src[0].value, size * count);
    uint32_t together = size >= WORD ? 1 : size * count > WORD ? WORD / size : count;
    for (uint32_t i = 0; i < count; i += together) {
        struct ssa_value *address =
            with_constant(&at, OP_ADD, first, (uint64_t)i * size * JIT_LANES);
        if (size > WORD)
            access_halves(&at, op, address, values + i);
        else
            access_word(&at, op, address, type, values + i, together);
    }
    for (uint32_t i = 0; i < insn->dst_count; i++)
        insn->dst[i]->same = values[i];
    ssa_remove(insn);
}

void ssa_interleave_locals(struct ssa_func *func)
{
    struct ssa_program *program = func->program;
    if (program->func_count > 1 || func->frame_bytes == 0 || program->spec->hooks ||
        ssa_wants_serial(program) || ssa_switched_off(program, DEBUG_NO_TUNING))
        return;
    const bool *is_pointer = find_pointers(func);
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (!keeps_pointers_in(insn, is_pointer))
                return;

    program->interleaved = true;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            if (insn->kind == SSA_FRAME) {
                insn->dst[0]->same = ssa_const(func, PTX_U64, frame_address);
                ssa_remove(insn);
            } else if (is_local_access(insn)) {
                interleave_access(func, insn);
            }
        }
    }
    ssa_apply_replacements(func);
    ssa_simplify(func);
}
