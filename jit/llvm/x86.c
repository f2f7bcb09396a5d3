/* All of the back end that names x86: the target machine, the instructions that LLVM's portable
 * operations do not reach, and inline assembly. */
#include "base/x86/float.h"
#include "jit/llvm/backend.h"

#include <llvm-c/Target.h>
#include <stddef.h>
#include <string.h>

enum {
    MOST_PIECES = 8,
    /* How many fused multiply-adds fit into AVX2's 16 registers together. */
    FMAS_AT_ONCE = 4,
    /* AVX-512's controls of rounding. The roundings have the numbers of enum lane_rounding. */
    CURRENT_ROUNDING = 4,
    SUPPRESS_EXCEPTIONS = 8,
};

LLVMTargetMachineRef x86_open(const struct jit_target *target, struct ptx_error *error)
{
    static const char triple[] = "x86_64-unknown-linux-gnu";
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMTargetRef x86;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(triple, &x86, &message)) {
        ptx_error_set(error, PTX_UNSUPPORTED, "LLVM cannot compile for x86-64: %s", message);
        LLVMDisposeMessage(message);
        return NULL;
    }
    char *host = LLVMGetHostCPUName();
    char *features = LLVMGetHostCPUFeatures();
    const char *level = target->level == JIT_AVX512 ? "x86-64-v4" : "x86-64-v3";
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        x86, triple, target->is_native ? host : level, target->is_native ? features : "",
        LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(host);
    LLVMDisposeMessage(features);
    return machine;
}

/* ---- Inline assembly ---- */

static LLVMValueRef assemble(struct backend *b, const char *code, const char *constraints,
                             bool has_effects, LLVMTypeRef result, LLVMValueRef *args,
                             unsigned count)
{
    LLVMTypeRef types[3 * FMAS_AT_ONCE];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMTypeRef type =
        LLVMFunctionType(result ? result : LLVMVoidTypeInContext(b->context), types, count, false);
    LLVMValueRef assembly =
        LLVMGetInlineAsm(type, code, strlen(code), constraints, strlen(constraints), has_effects,
                         false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(b->llvm, type, assembly, args, count, "");
    static const char *const of_pure_code[] = {"memory", "nounwind", "willreturn"};
    for (unsigned i = 0; !has_effects && i < COUNT_OF(of_pure_code); i++)
        llvm_attribute(b, call, LLVMAttributeFunctionIndex, of_pure_code[i], 0); /* memory(none) */
    return call;
}

/* The same value, in a register of that class, but so that LLVM cannot see where it comes from. */
static LLVMValueRef hide(struct backend *b, LLVMValueRef x, char register_class)
{
    const char constraints[] = {'=', register_class, ',', '0', 0};
    return assemble(b, "", constraints, false, LLVMTypeOf(x), &x, 1);
}

/* A convergent call is never moved. */
static LLVMValueRef pin(struct backend *b, LLVMValueRef x)
{
    x = hide(b, x, 'r');
    llvm_attribute(b, x, LLVMAttributeFunctionIndex, "convergent", 0);
    return x;
}

/* LLVM 19 can move a constant base into an index of 64 bits and out again without end. */
LLVMValueRef x86_gather_base(struct backend *b, LLVMValueRef base, LLVMValueRef index)
{
    bool is_wide = LLVMGetIntTypeWidth(LLVMGetElementType(LLVMTypeOf(index))) == 64;
    return is_wide ? hide(b, base, 'r') : base;
}

#define CLOBBER_4(a, b, c, d) ",~{" #a "},~{" #b "},~{" #c "},~{" #d "}"
/* The warp comes back in rdi, so to LLVM that register is kept. */
#define SWITCH_CONSTRAINTS                                                      \
    "{rdi}" CLOBBER_4(rax, rbx, rcx, rdx) CLOBBER_4(rsi, r8, r9, r10)           \
        CLOBBER_4(r11, r12, r13, r14) CLOBBER_4(r15, memory, flags, dirflag)    \
            CLOBBER_4(xmm0, xmm1, xmm2, xmm3) CLOBBER_4(xmm4, xmm5, xmm6, xmm7) \
                CLOBBER_4(xmm8, xmm9, xmm10, xmm11) CLOBBER_4(xmm12, xmm13, xmm14, xmm15)
#define AVX512_CLOBBERS                   \
    CLOBBER_4(xmm16, xmm17, xmm18, xmm19) \
    CLOBBER_4(xmm20, xmm21, xmm22, xmm23) \
    CLOBBER_4(xmm24, xmm25, xmm26, xmm27) \
    CLOBBER_4(xmm28, xmm29, xmm30, xmm31) CLOBBER_4(k0, k1, k2, k3) CLOBBER_4(k4, k5, k6, k7)

/* The counterpart of context_switch in base/x86/context.h. */
void x86_switch_warp(struct backend *b)
{
    _Static_assert(offsetof(struct jit_warp, next) == 24, "the assembly knows the layout");
    static const char code[] = "movq %rdi, %rsi\n"
                               "movq 24(%rsi), %rdi\n"
                               "leaq 1f(%rip), %rax\n"
                               "movq %rax, (%rsi)\n"
                               "movq %rsp, 8(%rsi)\n"
                               "movq %rbp, 16(%rsi)\n"
                               "movq 8(%rdi), %rsp\n"
                               "movq 16(%rdi), %rbp\n"
                               "cmpq %rax, (%rdi)\n"
                               "jne 2f\n"
                               ".subsection 1\n"
                               "2: jmpq *(%rdi)\n"
                               ".previous\n"
                               "1:";
    assemble(b, code,
             b->target->level == JIT_AVX512 ? SWITCH_CONSTRAINTS AVX512_CLOBBERS
                                            : SWITCH_CONSTRAINTS,
             true, NULL, &b->structures[LANE_BIT_OF_WARP], 1);
}

/* x86 keeps every other order. Any locked instruction is several times faster than mfence. */
void x86_order_stores_and_loads(struct backend *b)
{
    assemble(b, "lock orl $$0, -64(%rsp)", "~{memory},~{flags}", true, NULL, NULL, 0);
}

void x86_nop(struct backend *b)
{
    assemble(b, "nop", "~{memory}", true, NULL, NULL, 0);
}

/* ---- Masks ---- */

/* LLVM's own conversion takes a hundred instructions where there are no mask registers. */
LLVMValueRef x86_spread_mask(struct backend *b, LLVMValueRef mask, const int *lanes, unsigned count)
{
    int *from = ARENA_NEW(b->arena, int, count);
    LLVMValueRef *bits = ARENA_NEW(b->arena, LLVMValueRef, count);
    bool has_gaps = false;
    for (unsigned i = 0; i < count; i++) {
        from[i] = !lanes ? (int)i : lanes[i] < 0 ? JIT_LANES : lanes[i];
        bits[i] = llvm_number(b, LANE_I32, (uint32_t)(UINT64_C(1) << from[i]));
        has_gaps |= from[i] == JIT_LANES;
    }
    if (b->target->level == JIT_AVX512 && !LLVMIsConstant(mask)) {
        /* Where LLVM 19 can see a negation behind a select's mask, it may rewrite the two forever.
         */
        LLVMTypeRef type = llvm_type(b, LANE_I1 | LANE_VARYING);
        return llvm_shuffle(b, hide(b, llvm_cast(b, mask, type), 'k'), LLVMConstNull(type), from,
                            count);
    }
    LLVMValueRef own = LLVMConstVector(bits, count);
    LLVMValueRef set = LLVMBuildAnd(b->llvm, llvm_splat(b, mask, count), own, "");
    return has_gaps ? LLVMBuildICmp(b->llvm, LLVMIntNE, set, LLVMConstNull(LLVMTypeOf(own)), "")
                    : LLVMBuildICmp(b->llvm, LLVMIntEQ, set, own, "");
}

/* ---- Instructions that take one register at a time. A scalar goes through the same. ---- */

/* A value as the registers that hold it. */
struct pieces {
    LLVMValueRef piece[MOST_PIECES];
    unsigned count;
};

static struct pieces cut(struct backend *b, LLVMValueRef x, unsigned lanes)
{
    if (LLVMGetTypeKind(LLVMTypeOf(x)) != LLVMVectorTypeKind)
        return (struct pieces){{llvm_splat(b, x, lanes)}, 1};
    struct pieces pieces = {.count = JIT_LANES / lanes};
    for (unsigned i = 0; i < pieces.count; i++)
        pieces.piece[i] = llvm_slice(b, x, i * lanes, lanes);
    return pieces;
}

static LLVMValueRef join(struct backend *b, const struct pieces *pieces)
{
    if (pieces->count > 1)
        return llvm_concat(b, pieces->piece, pieces->count);
    return LLVMBuildExtractElement(b->llvm, pieces->piece[0], llvm_number(b, LANE_I32, 0), "");
}

struct piecewise {
    const char *intrinsic;
    unsigned lanes;           /* in each of its vectors */
    LLVMValueRef vectors[3];  /* its first arguments, as many as are set */
    LLVMValueRef controls[2]; /* its last arguments, likewise */
};

static LLVMValueRef call_piecewise(struct backend *b, struct piecewise call)
{
    struct pieces in[COUNT_OF(call.vectors)] = {0};
    unsigned count = 0;
    for (; count < COUNT_OF(in) && call.vectors[count]; count++)
        in[count] = cut(b, call.vectors[count], call.lanes);
    struct pieces out = {.count = in[0].count};
    for (unsigned piece = 0; piece < out.count; piece++) {
        LLVMValueRef args[COUNT_OF(call.vectors) + COUNT_OF(call.controls)];
        for (unsigned i = 0; i < count; i++)
            args[i] = in[i].piece[piece];
        args[count] = call.controls[0];
        args[count + 1] = call.controls[1];
        out.piece[piece] = llvm_intrinsic(b, call.intrinsic, NULL, 0, args,
                                          count + !!call.controls[0] + !!call.controls[1]);
    }
    return join(b, &out);
}

/* Replaces 1 or FMAS_AT_ONCE pieces of z, from `first` on, by x * y + z. The changes of rounding
 * mode are in the same statement, or LLVM could move other arithmetic in between. Operand i is a
 * result, which starts out as z; the xs and the ys follow the zs. */
static void fma_under_mxcsr(struct backend *b, struct pieces *xyz, unsigned first, unsigned count,
                            char precision, int64_t rounding)
{
    char code[512];
    int length =
        snprintf(code, sizeof code,
                 ".pushsection .rodata\n.balign 4\n1: .long %u, %u\n.popsection\n"
                 "vldmxcsr 1b(%%rip)\n",
                 FLOAT_CONTROL_ROUNDING(rounding), FLOAT_CONTROL_ROUNDING(LANE_TO_NEAREST));
    for (unsigned i = 0; i < count; i++)
        length += snprintf(code + length, sizeof code - length, "vfmadd231p%c $%u, $%u, $%u\n",
                           precision, 3 * count + i, 2 * count + i, i);
    (void)snprintf(code + length, sizeof code - length, "vldmxcsr 1b+4(%%rip)");

    LLVMValueRef args[3 * FMAS_AT_ONCE];
    LLVMTypeRef types[FMAS_AT_ONCE];
    for (unsigned i = 0; i < 3 * count; i++) {
        args[i] = xyz[(i / count + 2) % 3].piece[first + i % count];
        types[i % count] = LLVMTypeOf(args[i]);
    }
    LLVMValueRef sums = assemble(
        b, code, count == 1 ? "=&x,0,x,x" : "=&x,=&x,=&x,=&x,0,1,2,3,x,x,x,x,x,x,x,x", false,
        count == 1 ? types[0] : LLVMStructTypeInContext(b->context, types, count, false), args,
        3 * count);
    for (unsigned i = 0; i < count; i++)
        xyz[2].piece[first + i] = count == 1 ? sums : LLVMBuildExtractValue(b->llvm, sums, i, "");
}

static LLVMValueRef directed_fma(struct backend *b, const struct lane_insn *insn)
{
    bool single = lane_bits(insn->dst->type) == 32;
    LLVMValueRef xyz[3];
    for (unsigned i = 0; i < 3; i++)
        xyz[i] = float_of(b, insn->src[i]);
    if (b->target->level == JIT_AVX512)
        return call_piecewise(
            b, (struct piecewise){single ? "llvm.x86.avx512.vfmadd.ps.512"
                                         : "llvm.x86.avx512.vfmadd.pd.512",
                                  single ? 16 : 8,
                                  {xyz[0], xyz[1], xyz[2]},
                                  {llvm_number(b, LANE_I32, insn->imm | SUPPRESS_EXCEPTIONS)}});
    struct pieces pieces[3];
    for (unsigned i = 0; i < 3; i++)
        pieces[i] = cut(b, xyz[i], single ? 8 : 4);
    for (unsigned first = 0; first < pieces[2].count; first += FMAS_AT_ONCE)
        fma_under_mxcsr(b, pieces, first, pieces[2].count > 1 ? FMAS_AT_ONCE : 1,
                        single ? 's' : 'd', insn->imm);
    return join(b, &pieces[2]);
}

static LLVMValueRef fenced(struct backend *b, LLVMValueRef x)
{
    return llvm_simple_intrinsic(b, "llvm.arithmetic.fence", &x, 1);
}

static LLVMTypeRef half_type(struct backend *b, lane_type like)
{
    LLVMTypeRef half = LLVMHalfTypeInContext(b->context);
    return lane_varies(like) ? LLVMVectorType(half, JIT_LANES) : half;
}

/* Without the fence LLVM narrows what follows to half, and then does it lane by lane. */
static LLVMValueRef from_half(struct backend *b, const struct lane_insn *insn)
{
    lane_type type = LANE_F32 | (insn->dst->type & LANE_VARYING);
    LLVMValueRef x = llvm_cast(b, value_of(b, insn->src[0]), half_type(b, type));
    return fenced(b, LLVMBuildFPExt(b->llvm, x, llvm_type(b, type), ""));
}

/* The fence keeps an earlier conversion from merging with this into one that x86 lacks. */
static LLVMValueRef to_half(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef x = float_of(b, insn->src[0]);
    if (insn->imm == LANE_TO_NEAREST)
        return LLVMBuildFPTrunc(b->llvm, fenced(b, x), half_type(b, insn->dst->type), "");
    return call_piecewise(
        b, (struct piecewise){
               "llvm.x86.vcvtps2ph.256", 8, {x}, {llvm_number(b, LANE_I32, insn->imm)}});
}

/* Multiplies the even and the odd lanes where they are. LLVM would move each to a wider lane. */
static LLVMValueRef multiply_high(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef word = llvm_splat(b, llvm_number(b, LANE_I64, 32), JIT_LANES / 2);
    LLVMOpcode shift = insn->op == LANE_SMULHI ? LLVMAShr : LLVMLShr;
    LLVMValueRef factors[2][2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef both = llvm_cast(b, value_of(b, insn->src[i]), LLVMTypeOf(word));
        factors[0][i] =
            LLVMBuildBinOp(b->llvm, shift, LLVMBuildShl(b->llvm, both, word, ""), word, "");
        factors[1][i] = LLVMBuildBinOp(b->llvm, shift, both, word, "");
    }
    LLVMValueRef products[2];
    for (unsigned i = 0; i < 2; i++)
        products[i] = llvm_cast(b, LLVMBuildMul(b->llvm, factors[i][0], factors[i][1], ""),
                                llvm_type(b, LANE_I32 | LANE_VARYING));
    int highs[JIT_LANES];
    for (int lane = 0; lane < JIT_LANES; lane++)
        highs[lane] = lane % 2 * JIT_LANES + (lane | 1);
    return llvm_shuffle(b, products[0], products[1], highs, JIT_LANES);
}

/* ---- Bytes. A piece of 8 or 16 words is seen as halves or bytes for one instruction. ---- */

static LLVMValueRef words(struct backend *b, uint32_t bits)
{
    return llvm_splat(b, llvm_number(b, LANE_I32, bits), JIT_LANES);
}

static LLVMValueRef as_items(struct backend *b, LLVMValueRef x, lane_type item)
{
    return llvm_cast(b, x, LLVMVectorType(llvm_type(b, item), 4 * JIT_LANES / lane_bytes(item)));
}

/* Calls AVX2's or AVX-512's form of an instruction on two vectors of items, and returns words. */
static LLVMValueRef call_on_items(struct backend *b, const char *avx2, const char *avx512,
                                  LLVMValueRef x, LLVMValueRef y)
{
    bool is_wide = b->target->level == JIT_AVX512;
    unsigned count = is_wide ? 2 : 4;
    unsigned length = LLVMGetVectorSize(LLVMTypeOf(x)) / count;
    LLVMValueRef pieces[MOST_PIECES];
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef args[] = {llvm_slice(b, x, i * length, length),
                               llvm_slice(b, y, i * length, length)};
        pieces[i] = llvm_intrinsic(b, is_wide ? avx512 : avx2, NULL, 0, args, 2);
    }
    return as_items(b, llvm_concat(b, pieces, count), LANE_I32);
}

/* The even bytes and the odd ones are each extended to halves. With VNNI, LLVM fuses the sums. */
static LLVMValueRef dot_bytes(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef eight = as_items(b, words(b, 0x80008), LANE_I16);
    LLVMValueRef halves[2][2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMOpcode shift = insn->imm >> i & 1 ? LLVMAShr : LLVMLShr;
        LLVMValueRef x = as_items(b, integer_of(b, insn->src[i]), LANE_I16);
        halves[0][i] =
            LLVMBuildBinOp(b->llvm, shift, LLVMBuildShl(b->llvm, x, eight, ""), eight, "");
        halves[1][i] = LLVMBuildBinOp(b->llvm, shift, x, eight, "");
    }
    LLVMValueRef sums[2];
    for (unsigned i = 0; i < 2; i++)
        sums[i] = call_on_items(b, "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx512.pmaddw.d.512",
                                halves[i][0], halves[i][1]);
    return LLVMBuildAdd(b->llvm, sums[0], sums[1], "");
}

/* x | x << shift, but only the bits of `mask`. */
static LLVMValueRef spread_bits(struct backend *b, LLVMValueRef x, unsigned shift, uint32_t mask)
{
    x = LLVMBuildOr(b->llvm, x, LLVMBuildShl(b->llvm, x, words(b, shift), ""), "");
    return LLVMBuildAnd(b->llvm, x, words(b, mask), "");
}

static LLVMValueRef bytes_with_bit(struct backend *b, LLVMValueRef x, unsigned bit)
{
    x = as_items(b, LLVMBuildShl(b->llvm, x, words(b, 7 - bit), ""), LANE_I8);
    return LLVMBuildICmp(b->llvm, LLVMIntSLT, x, LLVMConstNull(LLVMTypeOf(x)), "");
}

/* Each digit gets a byte of its own. The processor's shuffle chooses among four lanes' bytes. */
static LLVMValueRef pick_bytes(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef digits = LLVMBuildAnd(b->llvm, integer_of(b, insn->src[2]), words(b, 0xffff), "");
    digits = spread_bits(b, spread_bits(b, digits, 8, 0x00ff00ff), 4, 0x0f0f0f0f);
    LLVMValueRef starts[JIT_LANES];
    for (uint64_t lane = 0; lane < JIT_LANES; lane++)
        starts[lane] = llvm_number(b, LANE_I32, lane % 4 * 0x04040404);
    LLVMValueRef places = LLVMBuildOr(b->llvm, LLVMConstVector(starts, JIT_LANES),
                                      LLVMBuildAnd(b->llvm, digits, words(b, 0x03030303), ""), "");
    LLVMValueRef chosen[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef x = as_items(b, integer_of(b, insn->src[i]), LANE_I8);
        x = call_on_items(b, "llvm.x86.avx2.pshuf.b", "llvm.x86.avx512.pshuf.b.512", x,
                          as_items(b, places, LANE_I8));
        chosen[i] = as_items(b, x, LANE_I8);
    }
    LLVMValueRef x =
        LLVMBuildSelect(b->llvm, bytes_with_bit(b, digits, 2), chosen[1], chosen[0], "");
    LLVMValueRef signs = LLVMBuildAShr(b->llvm, x, as_items(b, words(b, 0x07070707), LANE_I8), "");
    return LLVMBuildSelect(b->llvm, bytes_with_bit(b, digits, 3), signs, x, "");
}

/* ---- The rest ---- */

static LLVMValueRef permute_avx512(struct backend *b, LLVMValueRef x, LLVMValueRef sources)
{
    LLVMValueRef halves[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef args[] = {llvm_slice(b, x, 0, 16), llvm_slice(b, sources, 16 * i, 16),
                               llvm_slice(b, x, 16, 16)};
        halves[i] = llvm_intrinsic(b, "llvm.x86.avx512.vpermi2var.d.512", NULL, 0, args, 3);
    }
    return llvm_concat(b, halves, 2);
}

/* AVX2 permutes 8 lanes, so every lane takes from each quarter of x in turn, and keeps one. */
static LLVMValueRef permute_avx2(struct backend *b, LLVMValueRef x, LLVMValueRef sources)
{
    LLVMValueRef result = NULL;
    for (unsigned first = 0; first < JIT_LANES; first += 8) {
        LLVMValueRef parts[4];
        for (unsigned i = 0; i < 4; i++) {
            LLVMValueRef args[] = {llvm_slice(b, x, first, 8), llvm_slice(b, sources, 8 * i, 8)};
            parts[i] = llvm_intrinsic(b, "llvm.x86.avx2.permd", NULL, 0, args, 2);
        }
        LLVMValueRef taken = llvm_concat(b, parts, 4);
        LLVMValueRef bound = llvm_splat(b, llvm_number(b, LANE_I32, first), JIT_LANES);
        LLVMValueRef is_there = LLVMBuildICmp(b->llvm, LLVMIntSGE, sources, bound, "");
        result = result ? LLVMBuildSelect(b->llvm, is_there, taken, result, "") : taken;
    }
    return result;
}

static LLVMValueRef avx512_operation(struct backend *b, const struct lane_insn *insn)
{
    LLVMValueRef all = llvm_number(b, LANE_I16, UINT16_MAX);
    LLVMValueRef x = float_of(b, insn->src[0]);
    if (insn->op == LANE_RSQRT_ESTIMATE)
        return call_piecewise(
            b, (struct piecewise){"llvm.x86.avx512.rsqrt14.ps.512", 16, {x, x}, {all}});
    return call_piecewise(b, (struct piecewise){"llvm.x86.avx512.mask.scalef.ps.512",
                                                16,
                                                {x, float_of(b, insn->src[1]), x},
                                                {all, llvm_number(b, LANE_I32, CURRENT_ROUNDING)}});
}

LLVMValueRef x86_operation(struct backend *b, const struct lane_insn *insn)
{
    enum jit_level level = b->target->level;
    switch (insn->op) {
    case LANE_UMULHI:
    case LANE_SMULHI:
        return multiply_high(b, insn);
    case LANE_PIN:
        return pin(b, integer_of(b, insn->src[0]));
    case LANE_FMA_DIRECTED:
        return level >= JIT_AVX2 ? directed_fma(b, insn) : NULL;
    case LANE_FROM_HALF:
        return level >= JIT_AVX2 ? from_half(b, insn) : NULL;
    case LANE_TO_HALF:
        return level >= JIT_AVX2 ? to_half(b, insn) : NULL;
    case LANE_DOT_BYTES:
        return level >= JIT_AVX2 ? dot_bytes(b, insn) : NULL;
    case LANE_PICK_BYTES:
        return level >= JIT_AVX2 ? pick_bytes(b, insn) : NULL;
    case LANE_SCALE:
    case LANE_RSQRT_ESTIMATE:
        return level == JIT_AVX512 ? avx512_operation(b, insn) : NULL;
    case LANE_PERMUTE:
        if (level == JIT_BASELINE)
            return NULL;
        return (level == JIT_AVX512 ? permute_avx512 : permute_avx2)(b, integer_of(b, insn->src[0]),
                                                                     integer_of(b, insn->src[1]));
    default:
        return NULL;
    }
}

/* LLVM expands its portable gather into branches on processors that it thinks slow at them. */
LLVMValueRef x86_gather(struct backend *b, const struct lane_insn *insn)
{
    enum { LENGTH = 8 };
    lane_type type = insn->dst->type;
    int64_t scale = insn->imm;
    if (b->target->level != JIT_AVX2 || lane_bits(type) != 32 ||
        (scale != 1 && scale != 2 && scale != 4 && scale != 8))
        return NULL;
    const char *name =
        lane_is_float(type) ? "llvm.x86.avx2.gather.d.ps.256" : "llvm.x86.avx2.gather.d.d.256";
    LLVMValueRef active = x86_spread_mask(b, integer_of(b, insn->src[0]), NULL, JIT_LANES);
    LLVMValueRef masks =
        llvm_cast(b, LLVMBuildSExt(b->llvm, active, llvm_type(b, LANE_I32 | LANE_VARYING), ""),
                  llvm_type(b, type));
    LLVMValueRef base = pointer_of(b, insn->src[1]);
    LLVMValueRef index = integer_of(b, insn->src[2]);
    LLVMValueRef pieces[JIT_LANES / LENGTH];
    for (unsigned i = 0; i < COUNT_OF(pieces); i++) {
        LLVMValueRef args[] = {
            LLVMConstNull(LLVMVectorType(llvm_type(b, lane_scalar(type)), LENGTH)), base,
            llvm_slice(b, index, i * LENGTH, LENGTH), llvm_slice(b, masks, i * LENGTH, LENGTH),
            llvm_number(b, LANE_I8, scale)};
        pieces[i] = llvm_intrinsic(b, name, NULL, 0, args, COUNT_OF(args));
    }
    return llvm_concat(b, pieces, COUNT_OF(pieces));
}
