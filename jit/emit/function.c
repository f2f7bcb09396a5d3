/* Emits the kernel's entry point, the device functions that were not inlined, and calls to them.
 *
 * Such a function is `void f(warp, mask, frame, words)`. `frame` is lane 0's local memory, and
 * `words` holds a vector for each 32 bits of the parameters, and afterwards of the results. */
#include "jit/emit/emitter.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = JIT_LANES * sizeof(uint32_t), WORD_ALIGNMENT = 64 };
enum { ARG_WARP, ARG_MASK, ARG_FRAME, ARG_WORDS, ARG_COUNT = 1 };

static void add_attribute(struct emitter *e, LLVMValueRef function, const char *name,
                          const char *value)
{
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, llvm_attribute(e, name, value));
}

static LLVMValueRef declare_function(struct emitter *e, const struct ir_func *func, bool is_entry)
{
    static const char readable[] = "dereferenceable";
    struct builder *b = &e->b;
    bool is_kernel = func->ptx->is_kernel;
    LLVMTypeRef types[] = {llvm_pointer_type(e), bld_llvm_type(b, PTX_U32, false),
                           bld_llvm_type(b, PTX_U64, false), llvm_pointer_type(e)};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(b->context), types,
                                        is_kernel ? 2 : COUNT_OF(types), false);
    char name[256];
    (void)snprintf(name, sizeof name, JIT_FUNCTION_PREFIX "%s", func->ptx->name);
    LLVMValueRef function = LLVMAddFunction(b->module, is_entry ? JIT_ENTRY_SYMBOL : name, type);
    if (!is_entry)
        LLVMSetLinkage(function, LLVMInternalLinkage);
    unsigned kind = LLVMGetEnumAttributeKindForName(readable, strlen(readable));
    LLVMAddAttributeAtIndex(function, 1 + ARG_WARP,
                            LLVMCreateEnumAttribute(b->context, kind, sizeof(struct jit_warp)));
    add_attribute(e, function, "nounwind", NULL);
    add_attribute(e, function, "nofree", NULL);
    /* A kernel's access to address 0 has to fault like any other. */
    add_attribute(e, function, "null_pointer_is_valid", NULL);
    /* A switch of warps saves only rsp and rbp, and a split copies the stack from rsp up. */
    add_attribute(e, function, "noredzone", NULL);
    add_attribute(e, function, "frame-pointer", "all");
    add_attribute(e, function, "prefer-vector-width", "512");
    add_attribute(e, function, "min-legal-vector-width", "512");
    return function;
}

static uint32_t thread_count(const struct emitter *e)
{
    const uint32_t *size = e->b.spec->block_dim;
    return size[0] * size[1] * size[2];
}

static void begin_function(struct emitter *e, const struct ir_func *func, LLVMValueRef function)
{
    e->func = func;
    e->function = function;
    e->prologue = llvm_block(e);
    memset(e->scratch, 0, sizeof e->scratch);
    e->size = e->block_length = 0;
    ir_foreach_bb (bb, e->func)
        ir_foreach_insn (insn, bb)
            e->size++;
    llvm_go_on_in(e, e->prologue);
    lines_begin_function(e);
    e->b.warp = LLVMGetParam(e->function, ARG_WARP);
    e->b.site = JIT_SITE(e->func->ptx->index, 0);
    e->grid =
        llvm_fixed_pointer(e, e->b.warp, offsetof(struct jit_warp, grid), sizeof(struct jit_grid));
    e->block = llvm_fixed_pointer(e, e->b.warp, offsetof(struct jit_warp, block),
                                  sizeof(struct jit_block));
    e->params = llvm_fixed_pointer(e, e->grid, offsetof(struct jit_grid, params),
                                   e->b.kernel->entry->param_bytes);
    e->frame = FIXED_WARP(e, local, PTX_U64);
    e->block_x = BLD_BLOCK(&e->b, id[0], PTX_U32);
    /* The mask tells LLVM how small a thread's index is. */
    uint32_t last_warp = (thread_count(e) - 1) / JIT_LANES;
    uint32_t index_bits = last_warp ? UINT32_MAX >> __builtin_clz(last_warp) : 0;
    e->warp_index = BLD_IMM(bld_and, &e->b, BLD_WARP(&e->b, index, PTX_U32), index_bits);
}

/* ---- The kernel ---- */

struct counter {
    LLVMBasicBlockRef top;
    struct val value;
};

static struct counter begin_counting(struct emitter *e, struct val first)
{
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->b.llvm);
    struct counter counter = {llvm_block(e), first};
    LLVMBuildBr(e->b.llvm, counter.top);
    llvm_go_on_in(e, counter.top);
    counter.value.ref = LLVMBuildPhi(e->b.llvm, LLVMTypeOf(first.ref), "");
    LLVMAddIncoming(counter.value.ref, &first.ref, &from, 1);
    return counter;
}

static void end_counting(struct emitter *e, struct counter counter, struct val end)
{
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->b.llvm);
    LLVMBasicBlockRef after = llvm_block(e);
    struct val next = BLD_IMM(bld_add, &e->b, counter.value, 1);
    LLVMAddIncoming(counter.value.ref, &next.ref, &from, 1);
    llvm_branch(e, bld_cmp(&e->b, MOD_NE, next, end), counter.top, after, ODDS_UNKNOWN);
    llvm_go_on_in(e, after);
}

static struct val first_lanes(struct emitter *e)
{
    struct builder *b = &e->b;
    uint32_t threads = thread_count(e);
    struct val all = bld_imm(b, PTX_U32, UINT32_MAX);
    struct val some = bld_imm(b, PTX_U32, (1U << threads % JIT_LANES) - 1);
    if (threads % JIT_LANES == 0 || threads < JIT_LANES)
        return threads < JIT_LANES ? some : all;
    return bld_select(b, bld_cmp_imm(b, MOD_EQ, e->warp_index, threads / JIT_LANES), some, all);
}

static struct counter begin_blocks(struct emitter *e)
{
    struct counter blocks = begin_counting(e, e->block_x);
    e->block_x = blocks.value;
    llvm_store(e, e->block_x.ref, llvm_offset(e, e->block, offsetof(struct jit_block, id)), 4);
    return blocks;
}

static struct counter begin_warps(struct emitter *e)
{
    struct counter warps = begin_counting(e, bld_imm(&e->b, PTX_U32, 0));
    e->warp_index = warps.value;
    SET_WARP(e, index, e->warp_index);
    return warps;
}

/* In a kernel that maps a 2D or 3D array, one warp of each block in turn walks along a few rows,
 * which the processor can prefetch. Loops and columns gain more from a block's reuse of its tile,
 * and shared memory needs a block's warps to run together. */
static bool walks_rows(const struct emitter *e)
{
    enum { NEAR = 32 };
    if (e->b.spec->block_dim[0] == thread_count(e) || e->func->loop_count > 0 ||
        e->program->func_count > 1 || e->b.spec->hooks ||
        ir_switched_off(e->program, DEBUG_NO_TUNING))
        return false;
    ir_foreach_bb (bb, e->func) {
        ir_foreach_insn (insn, bb) {
            bool accesses = ir_is_op(insn, OP_LD) || ir_is_op(insn, OP_ST);
            if (insn->kind == IR_SERVICE ||
                (insn->kind == IR_PTX && insn->ptx->space == PTX_SHARED))
                return false;
            if (!accesses || insn->ptx->space == PTX_LOCAL)
                continue;
            struct ir_shape address = insn->src[0].value->shape;
            if (address.kind == IR_REGULAR ? llabs(address.stride) > NEAR : !address.guessed)
                return false;
        }
    }
    return true;
}

static void emit_lanes_in_turn(struct emitter *e, struct val lanes)
{
    struct builder *b = &e->b;
    struct val count = bld_intrinsic(b, "llvm.ctpop", &lanes, 1);
    struct counter lane = begin_counting(e, bld_imm(b, PTX_U32, 0));
    e->serial_lane = lane.value;
    emit_flow(e, bld_shl(b, bld_imm(b, PTX_U32, 1), lane.value));
    end_counting(e, lane, count);
}

static void call_body(struct emitter *e, LLVMValueRef body)
{
    LLVMValueRef args[] = {e->b.warp, bld_imm(&e->b, PTX_U32, 1).ref};
    LLVMBuildCall2(e->b.llvm, LLVMGlobalGetValueType(body), body, args, COUNT_OF(args), "");
}

/* `body` is NULL, or the function that runs one warp. */
static void emit_straight_kernel(struct emitter *e, LLVMValueRef body)
{
    struct builder *b = &e->b;
    struct val count = {LLVMGetParam(e->function, ARG_COUNT), PTX_U32};
    struct val last_block = bld_add(b, e->block_x, count);
    unsigned warps = (thread_count(e) + JIT_LANES - 1) / JIT_LANES;
    struct val last_warp = bld_imm(b, PTX_U32, warps);
    bool by_rows = walks_rows(e);
    struct counter outer = by_rows ? begin_warps(e) : begin_blocks(e);
    relay_begin_rounds(e, warps);
    struct counter inner = by_rows ? begin_blocks(e) : begin_warps(e);
    struct val lanes = first_lanes(e);
    SET_WARP(e, lanes, lanes);
    relay_begin_warp(e);
    if (body)
        call_body(e, body);
    else
        (e->program->serial ? emit_lanes_in_turn : emit_flow)(e, lanes);
    relay_end_warp(e, warps);
    end_counting(e, inner, by_rows ? last_block : last_warp);
    relay_end_rounds(e);
    end_counting(e, outer, by_rows ? last_warp : last_block);
}

/* LLVM would hoist a little from every part of a long kernel out of the loops over warps and
 * blocks, and take quadratic time to keep all that alive. So those loops call it instead. */
static void emit_long_straight_kernel(struct emitter *e)
{
    LLVMValueRef body = declare_function(e, e->func, false);
    emit_straight_kernel(e, body);
    LLVMBuildRetVoid(e->b.llvm);
    begin_function(e, e->func, body);
    emit_flow(e, first_lanes(e));
}

static void emit_kernel(struct emitter *e)
{
    if (!e->program->straight)
        emit_flow(e, first_lanes(e));
    else if (e->size > LONG_FUNCTION && !e->program->serial && !e->lines)
        emit_long_straight_kernel(e);
    else
        emit_straight_kernel(e, NULL);
}

/* ---- Device functions ---- */

static LLVMValueRef word_at(struct emitter *e, LLVMValueRef words, uint64_t index)
{
    return llvm_offset(e, words, (int64_t)(index * WORD_BYTES));
}

static struct val read_word(struct emitter *e, LLVMValueRef words, uint64_t index)
{
    LLVMTypeRef type = bld_llvm_type(&e->b, PTX_U32, true);
    return (struct val){llvm_load(e, type, word_at(e, words, index), WORD_ALIGNMENT), PTX_U32};
}

static void write_words(struct emitter *e, LLVMValueRef words, const struct ir_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++)
        llvm_store(e, bld_splat(&e->b, value_use(e, &insn->src[i])).ref, word_at(e, words, i),
                   WORD_ALIGNMENT);
}

struct val emit_argument(struct emitter *e, uint64_t index)
{
    return read_word(e, e->words, index);
}

void emit_results(struct emitter *e, const struct ir_insn *insn)
{
    write_words(e, e->words, insn);
}

void emit_call(struct emitter *e, const struct ir_insn *insn)
{
    uint32_t index = 0;
    while (e->program->funcs[index] != insn->callee)
        index++;
    LLVMValueRef callee = e->functions[index];
    uint32_t count = insn->src_count > insn->dst_count ? insn->src_count : insn->dst_count;
    LLVMValueRef words = llvm_scratch(e, SCRATCH_IN, count * WORD_BYTES);
    write_words(e, words, insn);
    LLVMValueRef args[] = {e->b.warp, e->b.active.ref,
                           BLD_IMM(bld_add, &e->b, e->frame, insn->imm).ref, words};
    LLVMBuildCall2(e->b.llvm, LLVMGlobalGetValueType(callee), callee, args, COUNT_OF(args), "");
    emit_split_test(e);
    for (uint32_t i = 0; i < insn->dst_count; i++)
        value_set(e, insn->dst[i], 0, read_word(e, words, i));
}

static void check_for_overflow(struct emitter *e)
{
    struct builder *b = &e->b;
    LLVMTypeRef pointer = llvm_pointer_type(e);
    LLVMValueRef stack = llvm_intrinsic(e, "llvm.stacksave", &pointer, 1, NULL, 0);
    struct val top = {LLVMBuildPtrToInt(b->llvm, stack, bld_llvm_type(b, PTX_U64, false), ""),
                      PTX_U64};
    struct val used = BLD_IMM(bld_add, b, bld_sub(b, e->frame, FIXED_WARP(e, local, PTX_U64)),
                              e->func->frame_bytes);
    struct val overflows = bld_or(b, bld_cmp(b, MOD_LT, top, FIXED_WARP(e, stack_floor, PTX_U64)),
                                  bld_cmp_imm(b, MOD_GT, used, e->program->frame_room));
    bld_fault_if(b, overflows, JIT_FAULT_STACK_OVERFLOW, bld_imm(b, PTX_U64, 0));
}

static void emit_device_function(struct emitter *e)
{
    e->b.active = (struct val){LLVMGetParam(e->function, ARG_MASK), PTX_U32};
    e->frame.ref = LLVMGetParam(e->function, ARG_FRAME);
    e->words = LLVMGetParam(e->function, ARG_WORDS);
    if (e->program->recursive)
        check_for_overflow(e);
    emit_flow(e, e->b.active);
}

uint64_t emit_program(const struct ir_program *program, const struct jit_target *target,
                      LLVMModuleRef module, LLVMBuilderRef llvm)
{
    struct emitter *e = ARENA_NEW(program->arena, struct emitter, 1);
    e->b = (struct builder){
        .context = LLVMGetModuleContext(module),
        .module = module,
        .llvm = llvm,
        .arena = program->arena,
        .kernel = program->kernel,
        .spec = program->spec,
        .cpu = {target->avx2, target->avx512, target->fma, target->f16c},
        .emitter = e,
    };
    e->program = program;
    e->target = target;
    lines_begin(e);
    e->functions = ARENA_NEW(program->arena, LLVMValueRef, program->func_count);
    for (uint32_t i = 0; i < program->func_count; i++)
        e->functions[i] = declare_function(e, program->funcs[i], i == 0);
    for (uint32_t i = 0; i < program->func_count; i++) {
        begin_function(e, program->funcs[i], e->functions[i]);
        (i == 0 ? emit_kernel : emit_device_function)(e);
        LLVMBuildRetVoid(llvm);
    }
    lines_end(e);
    return e->stack_bytes;
}
