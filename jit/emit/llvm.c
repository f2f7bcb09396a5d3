/* Shorthands for LLVM's C interface. */
#include "jit/emit/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { SCRATCH_ALIGNMENT = 64, RARITY = 2000 };
static const char invariant[] = "invariant.load";

LLVMBasicBlockRef llvm_block(struct emitter *e)
{
    return LLVMAppendBasicBlockInContext(e->b.context, e->function, "");
}

void llvm_go_on_in(struct emitter *e, LLVMBasicBlockRef block)
{
    LLVMPositionBuilderAtEnd(e->b.llvm, block);
}

/* LLVM joins no block whose address has been taken. */
void llvm_break_block(struct emitter *e)
{
    LLVMBasicBlockRef next = llvm_block(e);
    LLVMBlockAddress(e->function, next);
    LLVMBuildBr(e->b.llvm, next);
    llvm_go_on_in(e, next);
    e->block_length = e->chain_length = 0;
}

/* Parts of LLVM's back end take quadratic time in a block's length. And to save registers, it would
 * run a long calculation for one part of the warp after another, each waiting on its own
 * results. */
void llvm_limit_block(struct emitter *e, const struct ir_insn *next)
{
    enum { LONGEST_BLOCK = 64, LONGEST_CHAIN = 20 };
    if (!next->prev || !ir_is_pure(next))
        e->chain_length = 0;
    else if (next->dst[0]->shape.kind == IR_VARYING)
        e->chain_length++;
    if ((e->size > LONG_FUNCTION && ++e->block_length >= LONGEST_BLOCK) ||
        e->chain_length > LONGEST_CHAIN)
        llvm_break_block(e);
}

static void set_metadata(struct emitter *e, LLVMValueRef insn, const char *kind,
                         LLVMMetadataRef *items, size_t count)
{
    LLVMContextRef context = e->b.context;
    LLVMSetMetadata(insn, LLVMGetMDKindIDInContext(context, kind, strlen(kind)),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, items, count)));
}

static LLVMMetadataRef number(struct emitter *e, enum ptx_type type, uint64_t bits)
{
    return LLVMValueAsMetadata(bld_imm(&e->b, type, bits).ref);
}

void llvm_branch(struct emitter *e, struct val pred, LLVMBasicBlockRef yes, LLVMBasicBlockRef no,
                 enum odds odds)
{
    static const char kind[] = "branch_weights";
    LLVMValueRef branch = LLVMBuildCondBr(e->b.llvm, pred.ref, yes, no);
    if (odds == ODDS_UNKNOWN)
        return;
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->b.context, kind, strlen(kind)),
                                 number(e, PTX_U32, odds == ODDS_RARE ? 1 : RARITY),
                                 number(e, PTX_U32, odds == ODDS_RARE ? RARITY : 1)};
    set_metadata(e, branch, "prof", weights, COUNT_OF(weights));
}

LLVMValueRef llvm_opaque(struct emitter *e, LLVMValueRef x, char register_class, bool stays)
{
    const char constraints[] = {'=', register_class, ',', '0'};
    LLVMTypeRef type = LLVMTypeOf(x);
    type = LLVMFunctionType(type, &type, 1, false);
    LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, constraints, sizeof constraints, false,
                                            false, LLVMInlineAsmDialectATT, false);
    x = LLVMBuildCall2(e->b.llvm, type, nothing, &x, 1, "");
    /* "memory" without a value means none, and a convergent call is never moved. */
    const char *const attributes[] = {"memory", "nounwind", "willreturn", "convergent"};
    for (unsigned i = 0; i < COUNT_OF(attributes) - !stays; i++)
        LLVMAddCallSiteAttribute(x, LLVMAttributeFunctionIndex,
                                 llvm_attribute(e, attributes[i], NULL));
    return x;
}

LLVMValueRef llvm_variable(struct emitter *e, LLVMTypeRef type)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->b.llvm);
    LLVMMetadataRef location = LLVMGetCurrentDebugLocation2(e->b.llvm);
    LLVMPositionBuilder(e->b.llvm, e->prologue, LLVMGetFirstInstruction(e->prologue));
    LLVMValueRef variable = LLVMBuildAlloca(e->b.llvm, type, "");
    LLVMSetAlignment(variable, SCRATCH_ALIGNMENT);
    llvm_go_on_in(e, current);
    LLVMSetCurrentDebugLocation2(e->b.llvm, location);
    return variable;
}

LLVMValueRef llvm_read(struct emitter *e, LLVMValueRef variable)
{
    return LLVMBuildLoad2(e->b.llvm, LLVMGetAllocatedType(variable), variable, "");
}

LLVMValueRef llvm_scratch(struct emitter *e, enum scratch_use use, uint32_t bytes)
{
    struct scratch *scratch = &e->scratch[use];
    if (!scratch->memory)
        scratch->memory = llvm_variable(e, LLVMInt8TypeInContext(e->b.context));
    if (bytes > scratch->bytes) {
        e->stack_bytes += bytes - scratch->bytes;
        scratch->bytes = bytes;
        LLVMSetOperand(scratch->memory, 0, bld_imm(&e->b, PTX_U32, bytes).ref);
    }
    return scratch->memory;
}

LLVMTypeRef llvm_pointer_type(struct emitter *e)
{
    return LLVMPointerTypeInContext(e->b.context, 0);
}

LLVMValueRef llvm_pointer(struct emitter *e, struct val address)
{
    LLVMTypeRef type = llvm_pointer_type(e);
    if (bld_is_varying(address))
        type = LLVMVectorType(type, JIT_LANES);
    return LLVMBuildIntToPtr(e->b.llvm, address.ref, type, "");
}

LLVMValueRef llvm_offset(struct emitter *e, LLVMValueRef pointer, int64_t bytes)
{
    if (bytes == 0)
        return pointer;
    LLVMValueRef offset = bld_imm(&e->b, PTX_S64, (uint64_t)bytes).ref;
    return LLVMBuildGEP2(e->b.llvm, LLVMInt8TypeInContext(e->b.context), pointer, &offset, 1, "");
}

LLVMValueRef llvm_load(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer, unsigned align)
{
    LLVMValueRef load = LLVMBuildLoad2(e->b.llvm, type, pointer, "");
    LLVMSetAlignment(load, align);
    return load;
}

LLVMValueRef llvm_store(struct emitter *e, LLVMValueRef value, LLVMValueRef pointer, unsigned align)
{
    LLVMValueRef store = LLVMBuildStore(e->b.llvm, value, pointer);
    LLVMSetAlignment(store, align);
    return store;
}

struct val llvm_fixed_field(struct emitter *e, LLVMValueRef base, size_t offset, enum ptx_type type)
{
    struct val field = bld_field(&e->b, base, offset, type);
    set_metadata(e, field.ref, invariant, NULL, 0);
    return field;
}

bool llvm_is_fixed_field(struct emitter *e, LLVMValueRef insn)
{
    return LLVMGetMetadata(insn,
                           LLVMGetMDKindIDInContext(e->b.context, invariant, strlen(invariant)));
}

LLVMValueRef llvm_fixed_pointer(struct emitter *e, LLVMValueRef base, size_t offset, size_t bytes)
{
    LLVMValueRef load =
        llvm_load(e, llvm_pointer_type(e), llvm_offset(e, base, (int64_t)offset), 8);
    LLVMMetadataRef size = number(e, PTX_U64, bytes);
    set_metadata(e, load, invariant, NULL, 0);
    if (bytes > 0)
        set_metadata(e, load, "dereferenceable", &size, 1);
    return load;
}

LLVMValueRef llvm_shuffle(struct emitter *e, LLVMValueRef x, LLVMValueRef y, const int *indices,
                          unsigned count)
{
    LLVMTypeRef i32 = LLVMInt32TypeInContext(e->b.context);
    LLVMValueRef *items = ARENA_NEW(e->b.arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        items[i] = indices[i] < 0 ? LLVMGetPoison(i32) : LLVMConstInt(i32, indices[i], false);
    return LLVMBuildShuffleVector(e->b.llvm, x, y ? y : LLVMGetPoison(LLVMTypeOf(x)),
                                  LLVMConstVector(items, count), "");
}

LLVMValueRef llvm_intrinsic(struct emitter *e, const char *name, LLVMTypeRef *overloads,
                            unsigned overload_count, LLVMValueRef *args, unsigned count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (id == 0)
        ir_fail(e->func->program, PTX_UNSUPPORTED, "this LLVM has no %s", name);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(e->b.module, id, overloads, overload_count);
    return LLVMBuildCall2(e->b.llvm, LLVMGlobalGetValueType(function), function, args, count, "");
}

LLVMAttributeRef llvm_attribute(struct emitter *e, const char *name, const char *value)
{
    if (value)
        return LLVMCreateStringAttribute(e->b.context, name, strlen(name), value, strlen(value));
    return LLVMCreateEnumAttribute(e->b.context,
                                   LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
}

void llvm_unroll(struct emitter *e, LLVMValueRef jump)
{
    static const char kind[] = "llvm.loop";
    static const char wish[] = "llvm.loop.unroll.full";
    LLVMContextRef context = e->b.context;
    LLVMMetadataRef name = LLVMMDStringInContext2(context, wish, strlen(wish));
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(context, NULL, 0),
                               LLVMMDNodeInContext2(context, &name, 1)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(context, parts, COUNT_OF(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], loop);
    LLVMSetMetadata(jump, LLVMGetMDKindIDInContext(context, kind, strlen(kind)),
                    LLVMMetadataAsValue(context, loop));
}
