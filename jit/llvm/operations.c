/* The operations that only compute a result. Most are one instruction or intrinsic of LLVM's. */
#include "jit/llvm/backend.h"

static const struct {
    LLVMOpcode binary, cast;
    LLVMIntPredicate integer_test;
    LLVMRealPredicate float_test;
    const char *intrinsic;
    bool takes_flag; /* the intrinsic asks whether some source gives poison, which none may */
    const char *reduction;
} plain[LANE_OP_COUNT] = {
    [LANE_ADD] = {.binary = LLVMAdd, .reduction = "llvm.vector.reduce.add"},
    [LANE_SUB] = {.binary = LLVMSub},
    [LANE_MUL] = {.binary = LLVMMul},
    [LANE_UDIV] = {.binary = LLVMUDiv},
    [LANE_SDIV] = {.binary = LLVMSDiv},
    [LANE_UREM] = {.binary = LLVMURem},
    [LANE_SREM] = {.binary = LLVMSRem},
    [LANE_AND] = {.binary = LLVMAnd, .reduction = "llvm.vector.reduce.and"},
    [LANE_OR] = {.binary = LLVMOr, .reduction = "llvm.vector.reduce.or"},
    [LANE_XOR] = {.binary = LLVMXor, .reduction = "llvm.vector.reduce.xor"},
    [LANE_SHL] = {.binary = LLVMShl},
    [LANE_LSHR] = {.binary = LLVMLShr},
    [LANE_ASHR] = {.binary = LLVMAShr},
    [LANE_FSHL] = {.intrinsic = "llvm.fshl"},
    [LANE_FSHR] = {.intrinsic = "llvm.fshr"},
    [LANE_UMIN] = {.intrinsic = "llvm.umin", .reduction = "llvm.vector.reduce.umin"},
    [LANE_UMAX] = {.intrinsic = "llvm.umax", .reduction = "llvm.vector.reduce.umax"},
    [LANE_SMIN] = {.intrinsic = "llvm.smin", .reduction = "llvm.vector.reduce.smin"},
    [LANE_SMAX] = {.intrinsic = "llvm.smax", .reduction = "llvm.vector.reduce.smax"},
    [LANE_ADD_SAT] = {.intrinsic = "llvm.sadd.sat"},
    [LANE_SUB_SAT] = {.intrinsic = "llvm.ssub.sat"},
    [LANE_ABS] = {.intrinsic = "llvm.abs", .takes_flag = true},
    [LANE_POPC] = {.intrinsic = "llvm.ctpop"},
    [LANE_CLZ] = {.intrinsic = "llvm.ctlz", .takes_flag = true},
    [LANE_CTZ] = {.intrinsic = "llvm.cttz", .takes_flag = true},
    [LANE_BREV] = {.intrinsic = "llvm.bitreverse"},
    [LANE_EQ] = {.integer_test = LLVMIntEQ},
    [LANE_NE] = {.integer_test = LLVMIntNE},
    [LANE_ULT] = {.integer_test = LLVMIntULT},
    [LANE_ULE] = {.integer_test = LLVMIntULE},
    [LANE_SLT] = {.integer_test = LLVMIntSLT},
    [LANE_SLE] = {.integer_test = LLVMIntSLE},
    [LANE_FADD] = {.binary = LLVMFAdd},
    [LANE_FSUB] = {.binary = LLVMFSub},
    [LANE_FMUL] = {.binary = LLVMFMul},
    [LANE_FDIV] = {.binary = LLVMFDiv},
    [LANE_FMA] = {.intrinsic = "llvm.fma"},
    [LANE_SQRT] = {.intrinsic = "llvm.sqrt"},
    [LANE_FABS] = {.intrinsic = "llvm.fabs"},
    [LANE_COPYSIGN] = {.intrinsic = "llvm.copysign"},
    [LANE_NEAREST] = {.intrinsic = "llvm.rint"},
    [LANE_FLOOR] = {.intrinsic = "llvm.floor"},
    [LANE_CEIL] = {.intrinsic = "llvm.ceil"},
    [LANE_CHOP] = {.intrinsic = "llvm.trunc"},
    [LANE_FEQ] = {.float_test = LLVMRealOEQ},
    [LANE_FNE] = {.float_test = LLVMRealONE},
    [LANE_FLT] = {.float_test = LLVMRealOLT},
    [LANE_FLE] = {.float_test = LLVMRealOLE},
    [LANE_FNAN] = {.float_test = LLVMRealUNO},
    [LANE_TRUNC] = {.cast = LLVMTrunc},
    [LANE_ZEXT] = {.cast = LLVMZExt},
    [LANE_SEXT] = {.cast = LLVMSExt},
    [LANE_U2F] = {.cast = LLVMUIToFP},
    [LANE_S2F] = {.cast = LLVMSIToFP},
    [LANE_F2U] = {.cast = LLVMFPToUI},
    [LANE_F2S] = {.cast = LLVMFPToSI},
    [LANE_OPAQUE] = {.intrinsic = "llvm.arithmetic.fence"},
};

static LLVMValueRef source(struct backend *b, const struct lane_insn *insn, unsigned index)
{
    return (lane_ops[insn->op].traits & LANE_IS_FLOATS ? float_of : integer_of)(b,
                                                                                insn->src[index]);
}

/* Returns NULL for an operation that the table lacks. */
static LLVMValueRef build_plain(struct backend *b, const struct lane_insn *insn)
{
    const __typeof__(plain[0]) *row = &plain[insn->op];
    LLVMValueRef args[4] = {0};
    if (!row->binary && !row->cast && !row->integer_test && !row->float_test && !row->intrinsic)
        return NULL;
    for (unsigned i = 0; i < insn->src_count; i++)
        args[i] = source(b, insn, i);
    if (row->binary)
        return LLVMBuildBinOp(b->llvm, row->binary, args[0], args[1], "");
    if (row->integer_test)
        return LLVMBuildICmp(b->llvm, row->integer_test, args[0], args[1], "");
    if (row->float_test)
        return LLVMBuildFCmp(b->llvm, row->float_test, args[0], args[1], "");
    args[insn->src_count] = llvm_number(b, LANE_I1, 0);
    if (row->intrinsic)
        return llvm_simple_intrinsic(b, row->intrinsic, args, insn->src_count + row->takes_flag);
    LLVMValueRef x = LLVMBuildCast(b->llvm, row->cast, args[0], llvm_type(b, insn->dst->type), "");
    return insn->op == LANE_F2U || insn->op == LANE_F2S ? LLVMBuildFreeze(b->llvm, x, "") : x;
}

/* ---- Across lanes ---- */

static LLVMValueRef build_spread(struct backend *b, const struct lane_insn *insn)
{
    enum { MOST_SPLATS = 4 };
    lane_type type = lane_scalar(insn->dst->type);
    unsigned count = insn->src_count;
    if (count <= MOST_SPLATS) {
        LLVMValueRef runs[MOST_SPLATS];
        for (unsigned i = 0; i < count; i++)
            runs[i] = llvm_splat(b, value_as(b, insn->src[i], type), JIT_LANES / count);
        return llvm_concat(b, runs, count);
    }
    LLVMValueRef firsts = LLVMGetPoison(LLVMVectorType(llvm_type(b, type), count));
    int from[JIT_LANES];
    for (unsigned i = 0; i < count; i++)
        firsts = LLVMBuildInsertElement(b->llvm, firsts, value_as(b, insn->src[i], type),
                                        llvm_number(b, LANE_I32, i), "");
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        from[lane] = (int)(lane * count / JIT_LANES);
    return llvm_shuffle(b, firsts, NULL, from, JIT_LANES);
}

static LLVMValueRef in_pieces(struct backend *b, const struct lane_value *value, unsigned bytes)
{
    LLVMValueRef x = value_of(b, value);
    if (8 * bytes == lane_bits(value->type))
        return x;
    LLVMTypeRef piece = LLVMIntTypeInContext(b->context, 8 * bytes);
    return llvm_cast(b, x, LLVMVectorType(piece, lane_bytes(value->type) / bytes));
}

static LLVMValueRef build_shuffle(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef sources[JIT_LANES] = {0};
    int from[LANE_MOST_BYTES];
    for (unsigned i = 0; i < insn->src_count; i++) {
        sources[i] = in_pieces(b, insn->src[i], (unsigned)insn->imm);
        sources[i] = llvm_cast(b, sources[i], LLVMTypeOf(sources[0]));
    }
    for (unsigned i = 0; i < lane_table_length(insn); i++)
        from[i] = insn->table[i];
    if (insn->src_count > 2)
        sources[0] = llvm_concat(b, sources, insn->src_count);
    return llvm_shuffle(b, sources[0], insn->src_count == 2 ? sources[1] : NULL, from,
                        lane_table_length(insn));
}

static LLVMValueRef build_bytes(struct backend *b, const struct lane_insn *insn)
{
    enum { BYTES = 4 * JIT_LANES };
    int from[BYTES];
    for (int i = 0; i < BYTES; i++) {
        int digit = (int)(insn->imm >> (4 * (i % 4)) & 7);
        from[i] = digit / 4 * BYTES + i / 4 * 4 + digit % 4;
    }
    return llvm_shuffle(b, in_pieces(b, insn->src[0], 1), in_pieces(b, insn->src[1], 1), from,
                        BYTES);
}

static LLVMValueRef permute_lane_by_lane(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef x = integer_of(b, insn->src[0]);
    LLVMValueRef sources = integer_of(b, insn->src[1]);
    LLVMValueRef result = x;
    for (unsigned i = 0; i < JIT_LANES; i++) {
        LLVMValueRef lane = llvm_number(b, LANE_I32, i);
        LLVMValueRef from = LLVMBuildExtractElement(b->llvm, sources, lane, "");
        result = LLVMBuildInsertElement(b->llvm, result,
                                        LLVMBuildExtractElement(b->llvm, x, from, ""), lane, "");
    }
    return result;
}

/* ---- The warp's state ---- */

static LLVMValueRef build_field(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef pointer = llvm_offset(b, b->structures[__builtin_ctz(insn->flags)], insn->imm);
    LLVMValueRef load = llvm_load(b, llvm_type(b, insn->dst->type), pointer, 1);
    return insn->flags & LANE_FIXED ? llvm_fix(b, load) : load;
}

static LLVMValueRef build_address(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef pointer =
        insn->op == LANE_ROUTINE ? llvm_routine(b, insn->name)
        : insn->op == LANE_STACK_TOP
            ? llvm_intrinsic(b, "llvm.stacksave", &(LLVMTypeRef){llvm_pointer_type(b)}, 1, NULL, 0)
            : pointer_of(b, insn->dst);
    return LLVMBuildPtrToInt(b->llvm, pointer, llvm_type(b, LANE_I64), "");
}

LLVMValueRef build_operation(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef x = build_plain(b, insn);
    if (x || (x = x86_operation(b, insn)))
        return x;
    lane_type type = insn->dst->type;
    switch (insn->op) {
    case LANE_BYTES:
        return build_bytes(b, insn);
    case LANE_FNEG:
        return LLVMBuildFNeg(b->llvm, source(b, insn, 0), "");
    case LANE_F2F:
        return LLVMBuildFPCast(b->llvm, source(b, insn, 0), llvm_type(b, type), "");
    case LANE_SELECT:
    case LANE_PICK:
        return LLVMBuildSelect(b->llvm, source(b, insn, 0), value_as(b, insn->src[1], type),
                               value_as(b, insn->src[2], type), "");
    case LANE_SPREAD:
        return build_spread(b, insn);
    case LANE_EXTRACT:
        return LLVMBuildExtractElement(b->llvm, value_of(b, insn->src[0]), source(b, insn, 1), "");
    case LANE_BALLOT:
        return llvm_cast(b, source(b, insn, 0), llvm_type(b, LANE_I32));
    case LANE_UNBALLOT:
        return x86_spread_mask(b, source(b, insn, 0), NULL, JIT_LANES);
    case LANE_PERMUTE:
        return permute_lane_by_lane(b, insn);
    case LANE_SHUFFLE:
        return build_shuffle(b, insn);
    case LANE_REDUCE:
        return llvm_simple_intrinsic(b, plain[insn->imm].reduction,
                                     &(LLVMValueRef){source(b, insn, 0)}, 1);
    case LANE_FIELD:
        return build_field(b, insn);
    case LANE_PARAM:
        return b->regions
                   ? llvm_load(b, llvm_type(b, type), llvm_offset(b, b->frame, 8 * insn->imm), 8)
                   : LLVMGetParam(b->function, 1 + (unsigned)insn->imm);
    case LANE_WARP:
    case LANE_SCRATCH:
    case LANE_ROUTINE:
    case LANE_STACK_TOP:
        return build_address(b, insn);
    default:
        backend_fail(b, "this processor has no instruction for %s", lane_ops[insn->op].name);
    }
}
