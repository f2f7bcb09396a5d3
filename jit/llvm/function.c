/* Builds functions, their basic blocks, and the instructions that jump, call or name a value. */
#include "jit/llvm/backend.h"

#include <llvm-c/DebugInfo.h>
#include <stddef.h>
#include <string.h>

/* ---- Values ---- */

static LLVMValueRef constant_of(struct backend *b, const struct lane_value *value)
{
    LLVMValueRef lanes[JIT_LANES];
    LLVMTypeRef type = llvm_type(b, lane_scalar(value->type));
    for (unsigned lane = 0; lane < (lane_varies(value->type) ? JIT_LANES : 1); lane++) {
        uint64_t words[2] = {lane_constant_bits(value, lane)};
        if (lane_scalar(value->type) == LANE_I128)
            memcpy(words, value->bytes + lane * sizeof words, sizeof words);
        lanes[lane] = LLVMConstIntOfArbitraryPrecision(type, COUNT_OF(words), words);
    }
    return lane_varies(value->type) ? LLVMConstVector(lanes, JIT_LANES) : lanes[0];
}

LLVMValueRef value_of(struct backend *b, const struct lane_value *value)
{
    const struct lane_insn *def = value->def;
    if (!def && !b->values[value->id])
        b->values[value->id] = constant_of(b, value);
    if (!def || (def->bb == b->bb && def->op != LANE_APPLY) || !is_in_frame(b, value))
        return b->values[value->id];
    return load_from_frame(b, value);
}

LLVMValueRef value_as(struct backend *b, const struct lane_value *value, lane_type type)
{
    return llvm_cast(b, value_of(b, value), llvm_type(b, type));
}

LLVMValueRef integer_of(struct backend *b, const struct lane_value *value)
{
    return value_as(b, value, lane_width(value->type) | (value->type & LANE_VARYING));
}

LLVMValueRef float_of(struct backend *b, const struct lane_value *value)
{
    lane_type type = lane_bits(value->type) == 32 ? LANE_F32 : LANE_F64;
    return value_as(b, value, type | (value->type & LANE_VARYING));
}

/* Whether the value is still at hand after its last use. One in the frame may have lost its slot.
 */
static bool stays_at_hand(const struct backend *b, const struct lane_value *value)
{
    return !b->regions || !value->def || (value->def->bb == b->bb && value->def->op != LANE_APPLY);
}

/* A constant term becomes the displacement of a machine instruction. */
LLVMValueRef pointer_of(struct backend *b, const struct lane_value *value)
{
    const struct lane_insn *def = value->def;
    if (lane_is_op(value, LANE_WARP))
        return b->structures[LANE_BIT_OF_WARP];
    if (lane_is_op(value, LANE_SCRATCH))
        return b->scratch[def->imm];
    /* LLVM then knows that nothing else points there. */
    if (lane_is_op(value, LANE_ADD) && lane_is_op(def->src[0], LANE_SCRATCH) &&
        stays_at_hand(b, def->src[1]))
        return LLVMBuildGEP2(b->llvm, llvm_type(b, LANE_I8), pointer_of(b, def->src[0]),
                             &(LLVMValueRef){integer_of(b, def->src[1])}, 1, "");
    if (lane_is_op(value, LANE_ADD) && !def->src[1]->def && stays_at_hand(b, def->src[0]))
        return llvm_offset(b, pointer_of(b, def->src[0]),
                           (int64_t)lane_constant_bits(def->src[1], 0));
    return LLVMBuildIntToPtr(b->llvm, integer_of(b, value), llvm_pointer_type(b), "");
}

void define(struct backend *b, const struct lane_value *value, LLVMValueRef x)
{
    b->values[value->id] = llvm_cast(b, x, llvm_type(b, value->type));
    if (is_in_frame(b, value))
        store_in_frame(b, value, b->values[value->id]);
}

/* ---- Jumps ---- */

static void ask_to_unroll(struct backend *b, LLVMValueRef jump)
{
    static const char kind[] = "llvm.loop";
    static const char wish[] = "llvm.loop.unroll.full";
    LLVMMetadataRef name = LLVMMDStringInContext2(b->context, wish, strlen(wish));
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(b->context, NULL, 0),
                               LLVMMDNodeInContext2(b->context, &name, 1)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(b->context, parts, COUNT_OF(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], loop);
    LLVMSetMetadata(jump, LLVMGetMDKindIDInContext(b->context, kind, strlen(kind)),
                    LLVMMetadataAsValue(b->context, loop));
}

static void build_jump(struct backend *b, const struct lane_insn *insn)
{
    LLVMBasicBlockRef to = way_to(b, insn->bb->succ[0]);
    LLVMValueRef jump = LLVMBuildBr(b->llvm, to);
    if (insn->flags & LANE_UNROLL)
        ask_to_unroll(b, jump);
    if (insn->flags & LANE_BOUNDARY)
        llvm_keep_apart(b, to);
}

static void build_branch(struct backend *b, const struct lane_insn *insn)
{
    enum { RARITY = 2000 };
    static const char kind[] = "branch_weights";
    LLVMBasicBlockRef yes = way_to(b, insn->bb->succ[0]);
    LLVMBasicBlockRef no = way_to(b, insn->bb->succ[1]);
    LLVMValueRef branch = LLVMBuildCondBr(b->llvm, value_of(b, insn->src[0]), yes, no);
    if (!(insn->flags & (LANE_RARE | LANE_USUAL)))
        return;
    bool is_rare = insn->flags & LANE_RARE;
    LLVMMetadataRef weights[] = {
        LLVMMDStringInContext2(b->context, kind, strlen(kind)),
        LLVMValueAsMetadata(llvm_number(b, LANE_I32, is_rare ? 1 : RARITY)),
        LLVMValueAsMetadata(llvm_number(b, LANE_I32, is_rare ? RARITY : 1))};
    llvm_metadata(b, branch, "prof", weights, COUNT_OF(weights));
}

/* ---- Other instructions ---- */

static void build_call(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef args[1 + LANE_MOST_ARGUMENTS] = {b->structures[LANE_BIT_OF_WARP]};
    for (unsigned i = 0; i < insn->src_count; i++)
        args[1 + i] = integer_of(b, insn->src[i]);
    if (insn->op == LANE_CALL) {
        LLVMValueRef callee = b->functions[insn->imm];
        LLVMBuildCall2(b->llvm, LLVMGlobalGetValueType(callee), callee, args, 1 + insn->src_count,
                       "");
        return;
    }
    LLVMTypeRef result = insn->dst_count ? llvm_type(b, lane_width(insn->dst->type)) : NULL;
    LLVMValueRef call = llvm_call(b, insn->name, result, args + 1, insn->src_count);
    if (insn->next->op == LANE_UNREACHABLE)
        llvm_attribute(b, call, LLVMAttributeFunctionIndex, "noreturn", 0);
    if (result)
        define(b, insn->dst, call);
}

static void build_variable_access(struct backend *b, const struct lane_insn *insn)
{
    const struct lane_value *variable = insn->op == LANE_VAR ? insn->dst : insn->src[0];
    LLVMValueRef *memory = &b->values[variable->id];
    LLVMTypeRef type = llvm_type(b, variable->type);
    bool in_frame = is_in_frame(b, variable);
    if (insn->op == LANE_VAR)
        *memory = in_frame ? NULL : llvm_variable(b, type);
    else if (insn->op == LANE_GET)
        define(b, insn->dst,
               in_frame ? load_from_frame(b, variable)
                        : LLVMBuildLoad2(b->llvm, type, *memory, ""));
    else if (in_frame)
        store_in_frame(b, variable, value_as(b, insn->src[1], variable->type));
    else
        LLVMBuildStore(b->llvm, value_as(b, insn->src[1], variable->type), *memory);
}

static void build_insn(struct backend *b, const struct lane_insn *insn)
{
    switch (insn->op) {
    case LANE_VAR ... LANE_SET:
        build_variable_access(b, insn);
        break;
    case LANE_SET_FIELD:
    case LANE_LOAD ... LANE_PREFETCH:
        build_access(b, insn);
        break;
    case LANE_CALL:
    case LANE_CALL_C:
        build_call(b, insn);
        break;
    case LANE_APPLY:
        build_application(b, insn);
        break;
    case LANE_SWITCH_WARP:
        x86_switch_warp(b);
        break;
    case LANE_LINE:
        lines_stop(b, insn);
        break;
    case LANE_JUMP:
        build_jump(b, insn);
        break;
    case LANE_BRANCH:
        build_branch(b, insn);
        break;
    case LANE_RETURN:
        LLVMBuildRetVoid(b->llvm);
        break;
    case LANE_UNREACHABLE:
        LLVMBuildUnreachable(b->llvm);
        break;
    default:
        define(b, insn->dst, build_operation(b, insn));
    }
}

void build_bb(struct backend *b, const struct lane_bb *bb)
{
    b->bb = bb;
    LLVMPositionBuilderAtEnd(b->llvm, b->blocks[bb->id]);
    lane_foreach_insn (insn, bb) {
        lines_locate(b, insn);
        build_insn(b, insn);
    }
}

/* ---- Functions ---- */

LLVMValueRef declare_function(struct backend *b, const char *name, LLVMTypeRef *params,
                              unsigned count)
{
    /* A kernel's access to address 0 has to fault like any other. A switch of warps saves only the
     * stack and frame pointers, and a split copies the stack from the stack pointer up. */
    static const char *const attributes[] = {"nounwind", "nofree", "null_pointer_is_valid",
                                             "noredzone"};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(b->context), params, count, false);
    LLVMValueRef function = LLVMAddFunction(b->module, name, type);
    if (strcmp(name, JIT_ENTRY_SYMBOL) != 0)
        LLVMSetLinkage(function, LLVMInternalLinkage);
    llvm_attribute(b, function, 1, "dereferenceable", sizeof(struct jit_warp));
    for (unsigned i = 0; i < COUNT_OF(attributes); i++)
        llvm_attribute(b, function, LLVMAttributeFunctionIndex, attributes[i], 0);
    llvm_text_attribute(b, function, "frame-pointer", "all");
    llvm_text_attribute(b, function, "prefer-vector-width", "512");
    llvm_text_attribute(b, function, "min-legal-vector-width", "512");
    return function;
}

static LLVMValueRef fixed_pointer(struct backend *b, LLVMValueRef base, size_t offset, size_t bytes)
{
    LLVMValueRef pointer = llvm_offset(b, base, (int64_t)offset);
    LLVMValueRef load = llvm_fix(b, llvm_load(b, llvm_pointer_type(b), pointer, sizeof(void *)));
    LLVMMetadataRef size = LLVMValueAsMetadata(llvm_number(b, LANE_I64, bytes));
    if (bytes > 0)
        llvm_metadata(b, load, "dereferenceable", &size, 1);
    return load;
}

void begin_function(struct backend *b, LLVMValueRef function)
{
    b->function = function;
    b->prologue = llvm_block(b);
    b->dense = b->indices = NULL;
    LLVMPositionBuilderAtEnd(b->llvm, b->prologue);
    lines_begin_function(b);
    LLVMValueRef warp = b->structures[LANE_BIT_OF_WARP] = LLVMGetParam(function, 0);
    LLVMValueRef grid = b->structures[LANE_BIT_OF_GRID] =
        fixed_pointer(b, warp, offsetof(struct jit_warp, grid), sizeof(struct jit_grid));
    b->structures[LANE_BIT_OF_BLOCK] =
        fixed_pointer(b, warp, offsetof(struct jit_warp, block), sizeof(struct jit_block));
    b->structures[LANE_BIT_OF_PARAMS] =
        fixed_pointer(b, grid, offsetof(struct jit_grid, params), b->program->param_bytes);
    b->structures[LANE_BIT_OF_LINKS] = fixed_pointer(b, grid, offsetof(struct jit_grid, links),
                                                     b->program->link_count * sizeof(uint32_t));
}

static void build_whole(struct backend *b, uint32_t index)
{
    begin_function(b, b->functions[index]);
    for (unsigned i = 0; i < LANE_SCRATCH_AREAS; i++)
        b->scratch[i] = llvm_memory(b, b->func->scratch_bytes[i]);
    lane_foreach_bb (bb, b->func)
        b->blocks[bb->id] = llvm_block(b);
    LLVMBuildBr(b->llvm, b->blocks[0]);
    lane_foreach_bb (bb, b->func)
        build_bb(b, bb);
}

static bool needs_frame(const struct lane_func *func)
{
    lane_foreach_bb (bb, func)
        lane_foreach_insn (insn, bb)
            if (bb->starts_region || insn->op == LANE_APPLY)
                return true;
    return false;
}

static LLVMValueRef declare_lane_function(struct backend *b, uint32_t index)
{
    const struct lane_func *func = b->program->funcs[index];
    LLVMTypeRef params[1 + LANE_MOST_PARAMS] = {llvm_pointer_type(b)};
    for (uint32_t i = 0; i < func->param_count; i++)
        params[1 + i] = llvm_type(b, lane_width(func->params[i]));
    char name[256];
    (void)snprintf(name, sizeof name, JIT_FUNCTION_PREFIX "%s", func->name);
    return declare_function(b, index == 0 && !b->resumable ? JIT_ENTRY_SYMBOL : name, params,
                            1 + func->param_count);
}

void build_program(struct backend *b)
{
    const struct lane_program *program = b->program;
    b->functions = ARENA_NEW(b->arena, LLVMValueRef, program->func_count);
    for (uint32_t i = 0; i < program->func_count; i++)
        b->functions[i] = declare_lane_function(b, i);
    if (b->resumable)
        begin_resuming(b);
    lines_begin(b);
    for (uint32_t i = 0; i < program->func_count; i++) {
        b->func = program->funcs[i];
        b->values = ARENA_NEW(b->arena, LLVMValueRef, b->func->value_count);
        b->blocks = ARENA_NEW(b->arena, LLVMBasicBlockRef, b->func->bb_count);
        b->regions = NULL;
        (b->resumable || needs_frame(b->func) ? build_in_regions : build_whole)(b, i);
    }
    lines_end(b);
}
