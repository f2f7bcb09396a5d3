/* Builds a lane function as one LLVM function for each of its regions.
 *
 * A region is `void region(warp, frame, scratch, entry)`. It starts at the block whose position is
 * `entry`, and leaves for another region by a tail call. A value that is alive at any such entry is
 * kept in the frame, at the offset that the interpreter uses too. So to take over a running warp
 * from the interpreter, it is enough to make each loop's header an entry. */
#include "jit/llvm/backend.h"

enum { PARAM_WARP, PARAM_FRAME, PARAM_SCRATCH, PARAM_ENTRY, PARAM_COUNT };

struct regions {
    struct lane_frame frame;
    /* By position. */
    LLVMValueRef *functions; /* of the block's region */
    bool *is_entry;
    uint32_t *entries_so_far;
    bool *is_applied; /* by value: it is an operand of `apply` */
    bool lends_frame;
};

/* ---- The frame ---- */

bool is_in_frame(const struct backend *b, const struct lane_value *value)
{
    const struct regions *r = b->regions;
    return r && (r->is_applied[value->id] || r->entries_so_far[r->frame.slots[value->id].last_bb] >
                                                 r->entries_so_far[value->def->bb->id]);
}

static LLVMValueRef slot_of(struct backend *b, const struct lane_value *value)
{
    return llvm_offset(b, b->frame, b->regions->frame.slots[value->id].offset);
}

static unsigned alignment_of(const struct lane_value *value)
{
    return lane_bytes(value->type) < LANE_ALIGNMENT ? lane_bytes(value->type) : LANE_ALIGNMENT;
}

static LLVMTypeRef type_in_memory(struct backend *b, lane_type type)
{
    if (lane_scalar(type) != LANE_I1)
        return llvm_type(b, type);
    return llvm_type(b, lane_varies(type) ? LANE_I32 : LANE_I8);
}

/* What is cheaper to make again than to keep. */
static bool needs_no_slot(const struct lane_insn *def)
{
    return def->src_count == 0 && lane_is_pure(def) && def->op != LANE_PARAM;
}

LLVMValueRef load_from_frame(struct backend *b, const struct lane_value *value)
{
    if (needs_no_slot(value->def))
        return build_operation(b, value->def);
    LLVMValueRef x =
        llvm_load(b, type_in_memory(b, value->type), slot_of(b, value), alignment_of(value));
    if (value->type == (LANE_I1 | LANE_VARYING))
        return x86_spread_mask(b, x, NULL, JIT_LANES);
    return LLVMBuildTruncOrBitCast(b->llvm, x, llvm_type(b, value->type), "");
}

void store_in_frame(struct backend *b, const struct lane_value *value, LLVMValueRef x)
{
    LLVMTypeRef type = type_in_memory(b, value->type);
    if (!needs_no_slot(value->def) || b->regions->is_applied[value->id])
        llvm_store(
            b, value->type == LANE_I1 ? LLVMBuildZExt(b->llvm, x, type, "") : llvm_cast(b, x, type),
            slot_of(b, value), alignment_of(value));
}

void build_application(struct backend *b, const struct lane_insn *insn)
{
    unsigned count = insn->dst_count + insn->src_count;
    LLVMValueRef *offsets = ARENA_NEW(b->arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++) {
        const struct lane_value *value =
            i < insn->dst_count ? &insn->dst[i] : insn->src[i - insn->dst_count];
        offsets[i] = llvm_number(b, LANE_I32, b->regions->frame.slots[value->id].offset);
    }
    LLVMValueRef items = LLVMConstArray2(llvm_type(b, LANE_I32), offsets, count);
    LLVMValueRef table = LLVMAddGlobal(b->module, LLVMTypeOf(items), "");
    LLVMSetInitializer(table, items);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMTypeRef word = llvm_type(b, LANE_I64);
    LLVMValueRef args[] = {b->structures[LANE_BIT_OF_WARP],
                           LLVMBuildPtrToInt(b->llvm, b->frame, word, ""),
                           LLVMBuildPtrToInt(b->llvm, table, word, "")};
    LLVMValueRef callee = b->functions[insn->imm];
    LLVMBuildCall2(b->llvm, LLVMGlobalGetValueType(callee), callee, args, COUNT_OF(args), "");
}

/* ---- Going from one region to another ---- */

static void call_region(struct backend *b, LLVMValueRef region, LLVMValueRef frame,
                        LLVMValueRef scratch, uint32_t entry, LLVMTailCallKind kind)
{
    LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInsertBlock(b->llvm));
    LLVMValueRef args[] = {LLVMGetParam(caller, PARAM_WARP), frame, scratch,
                           llvm_number(b, LANE_I64, entry)};
    LLVMSetTailCallKind(
        LLVMBuildCall2(b->llvm, LLVMGlobalGetValueType(region), region, args, PARAM_COUNT, ""),
        kind);
    LLVMBuildRetVoid(b->llvm);
}

/* A new block of `function`, which has a region's parameters, that goes on at `to`. */
static LLVMBasicBlockRef new_exit(struct backend *b, LLVMValueRef function,
                                  const struct lane_bb *to)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(b->llvm);
    LLVMBasicBlockRef exit = LLVMAppendBasicBlockInContext(b->context, function, "");
    LLVMPositionBuilderAtEnd(b->llvm, exit);
    call_region(b, b->regions->functions[to->id], LLVMGetParam(function, PARAM_FRAME),
                LLVMGetParam(function, PARAM_SCRATCH), to->id, LLVMTailCallKindMustTail);
    LLVMPositionBuilderAtEnd(b->llvm, current);
    return exit;
}

LLVMBasicBlockRef way_to(struct backend *b, const struct lane_bb *to)
{
    if (!b->regions || b->regions->functions[to->id] == b->function)
        return b->blocks[to->id];
    return new_exit(b, b->function, to);
}

/* ---- Building ---- */

static LLVMValueRef declare_region(struct backend *b, const char *name)
{
    LLVMTypeRef pointer = llvm_pointer_type(b);
    LLVMTypeRef params[] = {pointer, pointer, pointer, llvm_type(b, LANE_I64)};
    return declare_function(b, name, params, PARAM_COUNT);
}

/* Ends the block in hand with a switch on the function's `entry`, to which cases are added. */
static LLVMValueRef begin_dispatch(struct backend *b, LLVMValueRef function)
{
    LLVMBasicBlockRef never = LLVMAppendBasicBlockInContext(b->context, function, "");
    LLVMValueRef dispatch = LLVMBuildSwitch(b->llvm, LLVMGetParam(function, PARAM_ENTRY), never, 0);
    LLVMPositionBuilderAtEnd(b->llvm, never);
    LLVMBuildUnreachable(b->llvm);
    return dispatch;
}

void begin_resuming(struct backend *b)
{
    LLVMValueRef function = declare_region(b, JIT_ENTRY_SYMBOL);
    LLVMPositionBuilderAtEnd(b->llvm, LLVMAppendBasicBlockInContext(b->context, function, ""));
    begin_dispatch(b, function);
}

static void add_resume_points(struct backend *b, uint32_t index)
{
    LLVMValueRef function = LLVMGetNamedFunction(b->module, JIT_ENTRY_SYMBOL);
    LLVMValueRef dispatch = LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function));
    lane_foreach_bb (bb, b->func)
        if (lane_is_resume_point(&b->regions->frame, bb))
            LLVMAddCase(dispatch, llvm_number(b, LANE_I64, JIT_RESUME_POINT(index, bb->id)),
                        new_exit(b, function, bb));
}

static LLVMValueRef add_region(struct backend *b, uint32_t first)
{
    char name[256];
    (void)snprintf(name, sizeof name, JIT_FUNCTION_PREFIX "%.200s.%u", b->func->name, first);
    LLVMValueRef region = declare_region(b, name);
    llvm_attribute(b, region, 1 + PARAM_FRAME, "noalias", 0);
    if (!b->regions->lends_frame)
        llvm_attribute(b, region, 1 + PARAM_FRAME, "nocapture", 0);
    llvm_attribute(b, region, 1 + PARAM_FRAME, "align", LANE_ALIGNMENT);
    llvm_attribute(b, region, 1 + PARAM_FRAME, "dereferenceable", b->regions->frame.bytes);
    llvm_attribute(b, region, 1 + PARAM_SCRATCH, "align", LANE_ALIGNMENT);
    return region;
}

static void find_applied(struct regions *r, const struct lane_func *func)
{
    lane_foreach_bb (bb, func) {
        lane_foreach_insn (insn, bb) {
            if (insn->op != LANE_APPLY)
                continue;
            r->lends_frame = true;
            for (unsigned i = 0; i < insn->dst_count; i++)
                r->is_applied[insn->dst[i].id] = true;
            for (unsigned i = 0; i < insn->src_count; i++)
                r->is_applied[insn->src[i]->id] = true;
        }
    }
}

static void plan(struct backend *b)
{
    const struct lane_func *func = b->func;
    struct regions *r = b->regions = ARENA_NEW(b->arena, struct regions, 1);
    *r = (struct regions){lane_lay_out_frame(func),
                          ARENA_NEW(b->arena, LLVMValueRef, func->bb_count),
                          ARENA_NEW(b->arena, bool, func->bb_count),
                          ARENA_NEW(b->arena, uint32_t, func->bb_count),
                          ARENA_NEW(b->arena, bool, func->value_count),
                          false};
    find_applied(r, func);
    lane_foreach_bb (bb, func) {
        bool starts = bb->id == 0 || bb->starts_region;
        r->functions[bb->id] = starts ? add_region(b, bb->id) : r->functions[bb->id - 1];
        r->is_entry[bb->id] = bb->id == 0 || (b->resumable && lane_is_resume_point(&r->frame, bb));
    }
    lane_foreach_bb (bb, func)
        for (unsigned i = 0; i < lane_succ_count(bb); i++)
            r->is_entry[bb->succ[i]->id] |= r->functions[bb->succ[i]->id] != r->functions[bb->id];
    for (uint32_t id = 1; id < func->bb_count; id++)
        r->entries_so_far[id] = r->entries_so_far[id - 1] + r->is_entry[id];
}

/* What callers call. It owns the frame, and puts the parameters there. */
static void build_caller_of_regions(struct backend *b, uint32_t index)
{
    const struct regions *r = b->regions;
    begin_function(b, b->functions[index]);
    LLVMValueRef frame = llvm_memory(b, r->frame.bytes);
    for (uint32_t i = 0; i < b->func->param_count; i++)
        llvm_store(b, LLVMGetParam(b->function, 1 + i), llvm_offset(b, frame, i * 8L), 8);
    call_region(b, r->functions[0], frame, llvm_memory(b, r->frame.scratch_bytes), 0,
                LLVMTailCallKindNoTail);
}

static void build_region(struct backend *b, uint32_t first, uint32_t end)
{
    const struct regions *r = b->regions;
    begin_function(b, r->functions[first]);
    b->frame = LLVMGetParam(b->function, PARAM_FRAME);
    for (unsigned i = 0; i < LANE_SCRATCH_AREAS; i++)
        b->scratch[i] =
            llvm_offset(b, LLVMGetParam(b->function, PARAM_SCRATCH), r->frame.scratch_offsets[i]);
    LLVMValueRef dispatch = begin_dispatch(b, b->function);
    for (uint32_t id = first; id < end; id++) {
        b->blocks[id] = llvm_block(b);
        if (r->is_entry[id])
            LLVMAddCase(dispatch, llvm_number(b, LANE_I64, id), b->blocks[id]);
    }
    for (uint32_t id = first; id < end; id++)
        build_bb(b, b->func->bbs[id]);
}

void build_in_regions(struct backend *b, uint32_t index)
{
    plan(b);
    build_caller_of_regions(b, index);
    if (b->resumable)
        add_resume_points(b, index);
    for (uint32_t first = 0, end = 1; first < b->func->bb_count; first = end++) {
        while (end < b->func->bb_count && !b->func->bbs[end]->starts_region)
            end++;
        build_region(b, first, end);
    }
}
