/* Emits the kernel's entry point, the device functions that were not inlined, and calls to them.
 *
 * Such a function's parameters are the active lanes, lane 0's local memory, and the address of its
 * words: a vector for each 32 bits of the PTX parameters, and afterwards of the results. */
#include "jit/lower/emitter.h"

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
    e->use_counts = NULL;
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            e->size++;
    b->func = made;
    b->site = JIT_SITE(func->ptx->index, 0);
    bld_enter(b, bld_new_bb(b));
    lines_begin_function(e);
}

/* Where the warp is in its grid, and where its local memory is. */
static void read_place(struct emitter *e)
{
    struct builder *b = &e->b;
    e->frame = FIXED_WARP(b, local, PTX_U64);
    e->block_x = BLD_BLOCK(b, id[0], PTX_U32);
    uint32_t last_warp = most_warps(e) - 1;
    e->warp_index = last_warp ? BLD_WARP(b, index, PTX_U32) : bld_imm(b, PTX_U32, 0);
    /* The mask tells LLVM how small a thread's index is, as the bound of a sweep's loop does. */
    if (last_warp && !e->asks_for_sweeps)
        e->warp_index = BLD_IMM(bld_and, b, e->warp_index, UINT32_MAX >> __builtin_clz(last_warp));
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

/* Most tools and the report of a timeout look at each warp's own state at a barrier. In a long
 * kernel, switching stacks costs next to nothing. */
static bool may_run_in_sweeps(const struct emitter *e)
{
    enum { LONGEST = 2 * LONG_FUNCTION };
    const struct ssa_program *program = e->program;
    const struct jit_spec *spec = program->spec;
    for (uint32_t i = 1; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (ssa_traits(insn) & BLOCKS)
                    return false;
    return program->straight ||
           (!program->polls && !program->may_split && !spec->branch_order && !spec->held_outputs &&
            !ssa_order_is_watched(spec) && !spec->supports && e->size <= LONGEST);
}

static struct lane_insn *ask_for_sweeps(struct emitter *e)
{
    struct builder *b = &e->b;
    struct val warps =
        BLD_IMM(bld_div, b, BLD_IMM(bld_add, b, thread_count(e), JIT_LANES - 1), JIT_LANES);
    struct val first = bld_imm(b, PTX_U32, 0);
    if (e->program->divisible) {
        first = BLD_IMM(bld_min, b, FIXED_BLOCK(b, first_warp, PTX_U32), most_warps(e) - 1);
        warps = bld_min(b, warps, FIXED_BLOCK(b, end_warp, PTX_U32));
    }
    struct val local = bld_imm(b, PTX_U64, (uint64_t)e->program->local_stride * JIT_LANES);
    struct lane_insn *mark = bld_insn(b, LANE_WARPS, 0,
                                      BLD_VALUES(first, warps, bld_imm(b, PTX_U32, most_warps(e)),
                                                 param(e, PARAM_BLOCKS, PTX_U32), local));
    mark->flags = emit_wants_blocks_inside(e) ? LANE_BLOCKS_INSIDE : 0;
    return mark;
}

/* LLVM would hoist a little from every part of a long kernel out of the loops over warps and
 * blocks, and take quadratic time to keep all that alive. So those loops call it instead. */
static void emit_as_callee(struct emitter *e)
{
    struct lane_program *lanes = e->b.func->program;
    call(&e->b, lanes->func_count, BLD_VALUES(bld_imm(&e->b, PTX_U32, 1)));
    end_function(e);
    e->asks_for_sweeps = false;
    begin_function(e, e->func, declare_function(lanes, e->func));
    read_place(e);
    emit_flow(e, first_lanes(e));
}

static void emit_kernel(struct emitter *e)
{
    e->asks_for_sweeps = may_run_in_sweeps(e);
    struct lane_insn *mark = e->asks_for_sweeps ? ask_for_sweeps(e) : NULL;
    read_place(e);
    struct val lanes = first_lanes(e);
    if (mark)
        SET_WARP(&e->b, lanes, lanes);
    if (e->program->serial)
        emit_lanes_in_turn(e, lanes);
    else if (e->program->straight && e->size > LONG_FUNCTION && !emits_lines(e))
        emit_as_callee(e);
    else
        emit_flow(e, lanes);
    if (!mark || e->asks_for_sweeps || e->program->straight)
        return;
    struct lane_insn *previous = mark->bb->first;
    while (previous->next != mark)
        previous = previous->next;
    lane_remove(previous, mark);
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
    read_place(e);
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
    lanes->debug = program->spec->debug;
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
