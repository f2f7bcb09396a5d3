/* Emits the kernel's entry point, the device functions that were not inlined, and calls to them.
 *
 * Such a function's parameters are the active lanes, lane 0's local memory, and the address of its
 * words: a vector for each 32 bits of the PTX parameters, and afterwards of the results. */
#include "jit/lower/emitter.h"

#include <stdlib.h>

enum { WORD_BYTES = JIT_LANES * sizeof(uint32_t), MOST_THREADS = 1024 };
enum { PARAM_MASK, PARAM_FRAME, PARAM_WORDS, PARAM_BLOCKS = 0 };

static struct lane_func *declare_function(struct lane_program *lanes, const struct ssa_func *func)
{
    struct lane_func *made = lane_new_func(lanes, func->ptx->name);
    made->params[made->param_count++] = LANE_I32;
    while (!func->ptx->is_kernel && made->param_count <= PARAM_WORDS)
        made->params[made->param_count++] = LANE_I64;
    return made;
}

static struct val param(struct emitter *e, unsigned index, enum ptx_type type)
{
    return bld_make(&e->b, LANE_PARAM, type, false, index, NULL, 0);
}

static struct val thread_count(struct emitter *e)
{
    struct val count = emit_block_size(e, 0);
    for (unsigned axis = 1; axis < 3; axis++)
        count = bld_mul(&e->b, count, emit_block_size(e, axis));
    return count;
}

/* How many warps a block has, or at most if the code is for any size. */
static uint32_t most_warps(struct emitter *e)
{
    uint32_t threads = jit_block_threads(e->b.spec);
    return ((threads ? threads : MOST_THREADS) + JIT_LANES - 1) / JIT_LANES;
}

static void begin_function(struct emitter *e, const struct ssa_func *func, struct lane_func *made)
{
    struct builder *b = &e->b;
    e->func = func;
    e->size = e->block_length = 0;
    e->lane_ids.ref = NULL;
    e->forms = NULL;
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            e->size++;
    b->func = made;
    b->site = JIT_SITE(func->ptx->index, 0);
    bld_enter(b, bld_new_bb(b));
    lines_begin_function(e);
    e->frame = FIXED_WARP(b, local, PTX_U64);
    e->block_x = BLD_BLOCK(b, id[0], PTX_U32);
    /* The mask tells LLVM how small a thread's index is. */
    uint32_t last_warp = most_warps(e) - 1;
    uint32_t index_bits = last_warp ? UINT32_MAX >> __builtin_clz(last_warp) : 0;
    e->warp_index = BLD_IMM(bld_and, b, BLD_WARP(b, index, PTX_U32), index_bits);
}

static void end_function(struct emitter *e)
{
    bld_insn(&e->b, LANE_RETURN, 0, NULL, 0);
}

/* ---- The kernel ---- */

struct counter {
    struct lane_bb *top;
    struct val variable, value;
};

static struct counter begin_counting(struct builder *b, struct val first)
{
    struct counter counter = {bld_new_bb(b), bld_variable(b, PTX_U32, false), first};
    bld_set(b, counter.variable, first);
    bld_jump(b, counter.top, 0);
    bld_enter(b, counter.top);
    counter.value = bld_get(b, counter.variable);
    return counter;
}

static void end_counting(struct builder *b, struct counter counter, struct val end)
{
    struct lane_bb *after = bld_new_bb(b);
    struct val next = BLD_IMM(bld_add, b, counter.value, 1);
    bld_set(b, counter.variable, next);
    bld_branch(b, bld_cmp(b, MOD_NE, next, end), counter.top, after, 0);
    bld_enter(b, after);
}

static struct val first_lanes(struct emitter *e)
{
    struct builder *b = &e->b;
    struct val threads = thread_count(e);
    struct val all = bld_imm(b, PTX_U32, UINT32_MAX);
    struct val some = bld_not(b, bld_shl(b, all, BLD_IMM(bld_rem, b, threads, JIT_LANES)));
    if (lane_equals(some.ref, 0) || most_warps(e) == 1)
        return lane_equals(some.ref, 0) ? all : some;
    struct val full_warps = BLD_IMM(bld_div, b, threads, JIT_LANES);
    return bld_select(b, bld_cmp(b, MOD_EQ, e->warp_index, full_warps), some, all);
}

static struct counter begin_blocks(struct emitter *e)
{
    struct counter blocks = begin_counting(&e->b, e->block_x);
    e->block_x = blocks.value;
    SET_BLOCK(&e->b, id[0], e->block_x);
    return blocks;
}

static struct counter begin_warps(struct emitter *e)
{
    struct val first = bld_imm(&e->b, PTX_U32, 0);
    if (e->program->divisible)
        first = BLD_IMM(bld_min, &e->b, FIXED_BLOCK(&e->b, first_warp, PTX_U32), most_warps(e) - 1);
    struct counter warps = begin_counting(&e->b, first);
    e->warp_index = warps.value;
    SET_WARP(&e->b, index, e->warp_index);
    return warps;
}

/* In a kernel that maps a 2D or 3D array, one warp of each block in turn walks along a few rows,
 * which the processor can prefetch. Loops and columns gain more from a block's reuse of its tile,
 * and shared memory needs a block's warps to run together. */
static bool walks_rows(const struct emitter *e)
{
    enum { NEAR = 32 };
    const uint32_t *size = e->b.spec->block_dim;
    if (size[1] * size[2] <= 1 || e->func->loop_count > 0 || e->program->func_count > 1 ||
        e->b.spec->hooks || ssa_switched_off(e->program, DEBUG_NO_TUNING))
        return false;
    ssa_foreach_bb (bb, e->func) {
        ssa_foreach_insn (insn, bb) {
            bool accesses = ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST);
            if (insn->kind == SSA_SERVICE ||
                (insn->kind == SSA_PTX && insn->ptx->space == PTX_SHARED))
                return false;
            if (!accesses || insn->ptx->space == PTX_LOCAL)
                continue;
            struct ssa_shape address = insn->src[0].value->shape;
            if (address.kind == SSA_REGULAR ? llabs(address.stride) > NEAR : !address.guessed)
                return false;
        }
    }
    return true;
}

static void emit_lanes_in_turn(struct emitter *e, struct val lanes)
{
    struct builder *b = &e->b;
    struct val count = BLD_OP(b, LANE_POPC, lanes);
    struct counter lane = begin_counting(b, bld_imm(b, PTX_U32, 0));
    e->serial_lane = lane.value;
    emit_flow(e, bld_shl(b, bld_imm(b, PTX_U32, 1), lane.value));
    end_counting(b, lane, count);
}

static void call(struct builder *b, uint32_t function, const struct val *args, unsigned count)
{
    bld_insn(b, LANE_CALL, 0, args, count)->imm = function;
}

/* `body` is 0, or the function that runs one warp. */
static void emit_straight_kernel(struct emitter *e, uint32_t body)
{
    struct builder *b = &e->b;
    struct val last_block = bld_add(b, e->block_x, param(e, PARAM_BLOCKS, PTX_U32));
    struct val last_warp =
        BLD_IMM(bld_div, b, BLD_IMM(bld_add, b, thread_count(e), JIT_LANES - 1), JIT_LANES);
    if (e->program->divisible)
        last_warp = bld_min(b, last_warp, FIXED_BLOCK(b, end_warp, PTX_U32));
    bool by_rows = walks_rows(e);
    struct counter outer = by_rows ? begin_warps(e) : begin_blocks(e);
    struct counter inner = by_rows ? begin_blocks(e) : begin_warps(e);
    struct val lanes = first_lanes(e);
    SET_WARP(b, lanes, lanes);
    if (body) {
        call(b, body, BLD_VALUES(bld_imm(b, PTX_U32, 1)));
    } else if (e->program->serial) {
        emit_lanes_in_turn(e, lanes);
    } else {
        offer_turns(e, most_warps(e));
        emit_flow(e, lanes);
        e->loop_with_turns = NULL;
    }
    end_counting(b, inner, by_rows ? last_block : last_warp);
    end_counting(b, outer, by_rows ? last_warp : last_block);
}

/* LLVM would hoist a little from every part of a long kernel out of the loops over warps and
 * blocks, and take quadratic time to keep all that alive. So those loops call it instead. */
static void emit_long_straight_kernel(struct emitter *e)
{
    struct lane_program *lanes = e->b.func->program;
    emit_straight_kernel(e, lanes->func_count);
    end_function(e);
    begin_function(e, e->func, declare_function(lanes, e->func));
    emit_flow(e, first_lanes(e));
}

static void emit_kernel(struct emitter *e)
{
    if (!e->program->straight)
        emit_flow(e, first_lanes(e));
    else if (e->size > LONG_FUNCTION && !e->program->serial && !emits_lines(e))
        emit_long_straight_kernel(e);
    else
        emit_straight_kernel(e, 0);
}

/* ---- Device functions ---- */

static struct val read_word(struct emitter *e, struct val words, uint64_t index)
{
    return bld_read_lanes(&e->b, words, index * WORD_BYTES, PTX_U32);
}

static void write_words(struct emitter *e, struct val words, const struct ssa_insn *insn)
{
    for (size_t i = 0; i < insn->src_count; i++)
        bld_write(&e->b, words, i * WORD_BYTES, bld_splat(&e->b, value_use(e, &insn->src[i])));
}

struct val emit_argument(struct emitter *e, uint64_t index)
{
    return read_word(e, e->words, index);
}

void emit_results(struct emitter *e, const struct ssa_insn *insn)
{
    write_words(e, e->words, insn);
}

void emit_call(struct emitter *e, const struct ssa_insn *insn)
{
    struct builder *b = &e->b;
    size_t count = insn->src_count > insn->dst_count ? insn->src_count : insn->dst_count;
    struct val words = bld_scratch(b, SCRATCH_IN, count * WORD_BYTES);
    write_words(e, words, insn);
    call(b, insn->callee->index,
         BLD_VALUES(b->active, BLD_IMM(bld_add, b, e->frame, insn->imm), words));
    emit_split_test(e);
    for (uint32_t i = 0; i < insn->dst_count; i++)
        value_set(e, insn->dst[i], 0, read_word(e, words, i));
}

static void check_for_overflow(struct emitter *e)
{
    struct builder *b = &e->b;
    struct val top = bld_make(b, LANE_STACK_TOP, PTX_U64, false, 0, NULL, 0);
    struct val used = BLD_IMM(bld_add, b, bld_sub(b, e->frame, FIXED_WARP(b, local, PTX_U64)),
                              e->func->frame_bytes);
    struct val too_deep = bld_cmp(b, MOD_LT, top, FIXED_WARP(b, stack_floor, PTX_U64));
    bld_fault_if(b, bld_or(b, too_deep, bld_cmp_imm(b, MOD_GT, used, e->program->frame_room)),
                 JIT_FAULT_STACK_OVERFLOW, bld_imm(b, PTX_U64, 0));
}

static void emit_device_function(struct emitter *e)
{
    e->b.active = param(e, PARAM_MASK, PTX_U32);
    e->frame = param(e, PARAM_FRAME, PTX_U64);
    e->words = param(e, PARAM_WORDS, PTX_U64);
    if (e->program->recursive)
        check_for_overflow(e);
    emit_flow(e, e->b.active);
}

void lower_program(const struct ssa_program *program, const struct jit_target *target,
                   const struct jit_links *links, struct lane_program *lanes)
{
    struct emitter *e = ARENA_NEW(program->arena, struct emitter, 1);
    e->b = (struct builder){.arena = program->arena,
                            .kernel = program->kernel,
                            .spec = program->spec,
                            .target = target,
                            .emitter = e};
    e->program = program;
    lanes->param_bytes = program->kernel->entry->param_bytes;
    lanes->link_count = links->count;
    emit_find_links(e, links);
    for (uint32_t i = 0; i < program->func_count; i++)
        declare_function(lanes, program->funcs[i]);
    for (uint32_t i = 0; i < program->func_count; i++) {
        begin_function(e, program->funcs[i], lanes->funcs[i]);
        (i == 0 ? emit_kernel : emit_device_function)(e);
        end_function(e);
    }
}
