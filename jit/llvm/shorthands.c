/* Shorthands for LLVM's C interface. */
#include "jit/llvm/backend.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

LLVMTypeRef llvm_type(struct backend *b, lane_type type)
{
    LLVMTypeRef scalar = lane_scalar(type) == LANE_F32 ? LLVMFloatTypeInContext(b->context)
                         : lane_scalar(type) == LANE_F64
                             ? LLVMDoubleTypeInContext(b->context)
                             : LLVMIntTypeInContext(b->context, lane_bits(type));
    return lane_varies(type) ? LLVMVectorType(scalar, JIT_LANES) : scalar;
}

LLVMTypeRef llvm_pointer_type(struct backend *b)
{
    return LLVMPointerTypeInContext(b->context, 0);
}

LLVMValueRef llvm_number(struct backend *b, lane_type type, uint64_t bits)
{
    return LLVMConstInt(llvm_type(b, type), bits, false);
}

LLVMValueRef llvm_cast(struct backend *b, LLVMValueRef x, LLVMTypeRef type)
{
    return LLVMBuildBitCast(b->llvm, x, type, "");
}

LLVMBasicBlockRef llvm_block(struct backend *b)
{
    return LLVMAppendBasicBlockInContext(b->context, b->function, "");
}

LLVMValueRef llvm_variable(struct backend *b, LLVMTypeRef type)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(b->llvm);
    LLVMMetadataRef location = LLVMGetCurrentDebugLocation2(b->llvm);
    LLVMPositionBuilder(b->llvm, b->prologue, LLVMGetFirstInstruction(b->prologue));
    LLVMValueRef variable = LLVMBuildAlloca(b->llvm, type, "");
    LLVMSetAlignment(variable, LANE_ALIGNMENT);
    LLVMPositionBuilderAtEnd(b->llvm, current);
    LLVMSetCurrentDebugLocation2(b->llvm, location);
    return variable;
}

LLVMValueRef llvm_memory(struct backend *b, uint64_t bytes)
{
    return llvm_variable(b, LLVMArrayType2(llvm_type(b, LANE_I8), bytes));
}

LLVMValueRef llvm_offset(struct backend *b, LLVMValueRef pointer, int64_t bytes)
{
    if (bytes == 0)
        return pointer;
    LLVMValueRef offset = llvm_number(b, LANE_I64, (uint64_t)bytes);
    return LLVMBuildGEP2(b->llvm, llvm_type(b, LANE_I8), pointer, &offset, 1, "");
}

LLVMValueRef llvm_load(struct backend *b, LLVMTypeRef type, LLVMValueRef pointer, unsigned align)
{
    LLVMValueRef load = LLVMBuildLoad2(b->llvm, type, pointer, "");
    LLVMSetAlignment(load, align);
    return load;
}

LLVMValueRef llvm_store(struct backend *b, LLVMValueRef x, LLVMValueRef pointer, unsigned align)
{
    LLVMValueRef store = LLVMBuildStore(b->llvm, x, pointer);
    LLVMSetAlignment(store, align);
    return store;
}

LLVMValueRef llvm_fix(struct backend *b, LLVMValueRef load)
{
    llvm_metadata(b, load, "invariant.load", NULL, 0);
    return load;
}

/* ---- Vectors ---- */

LLVMValueRef llvm_splat(struct backend *b, LLVMValueRef x, unsigned count)
{
    LLVMValueRef none = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(x), count));
    LLVMValueRef first = LLVMBuildInsertElement(b->llvm, none, x, llvm_number(b, LANE_I64, 0), "");
    return LLVMBuildShuffleVector(b->llvm, first, none,
                                  LLVMConstNull(LLVMVectorType(llvm_type(b, LANE_I32), count)), "");
}

LLVMValueRef llvm_shuffle(struct backend *b, LLVMValueRef x, LLVMValueRef y, const int *indices,
                          unsigned count)
{
    LLVMTypeRef i32 = llvm_type(b, LANE_I32);
    LLVMValueRef *items = ARENA_NEW(b->arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        items[i] = indices[i] < 0 ? LLVMGetPoison(i32) : LLVMConstInt(i32, indices[i], false);
    return LLVMBuildShuffleVector(b->llvm, x, y ? y : LLVMGetPoison(LLVMTypeOf(x)),
                                  LLVMConstVector(items, count), "");
}

static LLVMValueRef consecutive(struct backend *b, LLVMValueRef x, LLVMValueRef y, unsigned first,
                                unsigned count)
{
    int *indices = ARENA_NEW(b->arena, int, count);
    for (unsigned i = 0; i < count; i++)
        indices[i] = (int)(first + i);
    return llvm_shuffle(b, x, y, indices, count);
}

LLVMValueRef llvm_slice(struct backend *b, LLVMValueRef vector, unsigned first, unsigned count)
{
    return consecutive(b, vector, NULL, first, count);
}

LLVMValueRef llvm_concat(struct backend *b, const LLVMValueRef *pieces, unsigned count)
{
    LLVMValueRef joined[JIT_LANES] = {0};
    memcpy((void *)joined, (const void *)pieces, count * sizeof *pieces);
    for (; count > 1; count = (count + 1) / 2) {
        unsigned length = 2 * LLVMGetVectorSize(LLVMTypeOf(joined[0]));
        for (unsigned i = 0; i < count; i += 2)
            joined[i / 2] =
                consecutive(b, joined[i], i + 1 < count ? joined[i + 1] : NULL, 0, length);
    }
    return joined[0];
}

/* ---- Calls ---- */

LLVMValueRef llvm_intrinsic(struct backend *b, const char *name, LLVMTypeRef *overloads,
                            unsigned overload_count, LLVMValueRef *args, unsigned count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (id == 0)
        backend_fail(b, "this LLVM has no %s", name);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(b->module, id, overloads, overload_count);
    return LLVMBuildCall2(b->llvm, LLVMGlobalGetValueType(function), function, args, count, "");
}

LLVMValueRef llvm_simple_intrinsic(struct backend *b, const char *name, LLVMValueRef *args,
                                   unsigned count)
{
    return llvm_intrinsic(b, name, &(LLVMTypeRef){LLVMTypeOf(args[0])}, 1, args, count);
}

static LLVMValueRef declare_routine(struct backend *b, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMGetNamedFunction(b->module, name);
    if (!function) {
        function = LLVMAddFunction(b->module, name, type);
        llvm_attribute(b, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    }
    return function;
}

LLVMValueRef llvm_routine(struct backend *b, const char *name)
{
    LLVMTypeRef word = llvm_type(b, LANE_I64);
    LLVMTypeRef words[] = {word, word, word, word};
    return declare_routine(b, name, LLVMFunctionType(word, words, COUNT_OF(words), false));
}

LLVMValueRef llvm_call(struct backend *b, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                       unsigned count)
{
    LLVMTypeRef types[LANE_MOST_ARGUMENTS];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMTypeRef type =
        LLVMFunctionType(result ? result : LLVMVoidTypeInContext(b->context), types, count, false);
    return LLVMBuildCall2(b->llvm, type, declare_routine(b, name, type), args, count, "");
}

/* ---- Attributes and metadata ---- */

static void add_attribute(LLVMValueRef owner, LLVMAttributeIndex index, LLVMAttributeRef attribute)
{
    (LLVMIsAFunction(owner) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(owner, index,
                                                                                  attribute);
}

/* An attribute that a later LLVM has renamed is left out. Those are only hints. */
void llvm_attribute(struct backend *b, LLVMValueRef owner, LLVMAttributeIndex index,
                    const char *name, uint64_t number)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    if (kind)
        add_attribute(owner, index, LLVMCreateEnumAttribute(b->context, kind, number));
}

void llvm_text_attribute(struct backend *b, LLVMValueRef owner, const char *name, const char *text)
{
    add_attribute(owner, LLVMAttributeFunctionIndex,
                  LLVMCreateStringAttribute(b->context, name, strlen(name), text, strlen(text)));
}

void llvm_metadata(struct backend *b, LLVMValueRef insn, const char *kind, LLVMMetadataRef *items,
                   size_t count)
{
    LLVMSetMetadata(
        insn, LLVMGetMDKindIDInContext(b->context, kind, strlen(kind)),
        LLVMMetadataAsValue(b->context, LLVMMDNodeInContext2(b->context, items, count)));
}

/* LLVM joins no block whose address has been taken. */
void llvm_keep_apart(struct backend *b, LLVMBasicBlockRef block)
{
    LLVMBlockAddress(b->function, block);
}
