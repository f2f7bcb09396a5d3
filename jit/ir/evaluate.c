/* Only rehearsals use these results, to choose a schedule. No value of a kernel comes from here. */
#include "jit/ir/evaluate.h"

static bool has_rule(const struct ir_insn *insn)
{
    static const enum ptx_op ops[] = {
        OP_ADD, OP_SUB, OP_NEG, OP_ABS,  OP_MUL_LO, OP_MUL_WIDE, OP_MUL_HI, OP_MAD_LO, OP_MAD_WIDE,
        OP_DIV, OP_REM, OP_MIN, OP_MAX,  OP_AND,    OP_OR,       OP_XOR,    OP_NOT,    OP_SHL,
        OP_SHR, OP_BFE, OP_BFI, OP_BREV, OP_POPC,   OP_SELP,     OP_CLZ,    OP_CVT_INT};
    enum ptx_op op = insn->ptx->op;
    for (unsigned i = 0; i < COUNT_OF(ops); i++)
        if (op == ops[i])
            return true;
    return (op == OP_SETP && insn->src_count == 2) ||
           (op == OP_CVTA && insn->ptx->space == PTX_SHARED) ||
           ((op == OP_MUL24 || op == OP_MAD24) && ptx_has(insn->ptx, MOD_LO));
}

bool ir_can_evaluate(const struct ir_insn *insn)
{
    if (insn->dst_count != 1 || insn->src_count > IR_MOST_EVALUATED_SOURCES ||
        ir_bits(insn->dst[0]) > 64)
        return false;
    if (insn->kind == IR_PART)
        return ir_bits(insn->src[0].value) <= 64;
    return insn->kind == IR_PACK || (insn->kind == IR_PTX && has_rule(insn));
}

static bool is_less(const struct ir_insn *insn, uint64_t x, uint64_t y)
{
    return ptx_type_is_signed(insn->src[0].type) ? (int64_t)x < (int64_t)y : x < y;
}

static bool compare(const struct ir_insn *insn, uint64_t x, uint64_t y)
{
    switch (insn->ptx->mods[0]) {
    case MOD_EQ:
        return x == y;
    case MOD_NE:
        return x != y;
    case MOD_LT:
    case MOD_LO:
        return is_less(insn, x, y);
    case MOD_GT:
    case MOD_HI:
        return is_less(insn, y, x);
    case MOD_LE:
    case MOD_LS:
        return !is_less(insn, y, x);
    default:
        return !is_less(insn, x, y);
    }
}

static uint64_t quotient(const struct ir_insn *insn, uint64_t x, uint64_t y)
{
    if (!ptx_type_is_signed(insn->src[0].type))
        return y ? x / y : 0;
    return y + 1 > 1 ? (uint64_t)((int64_t)x / (int64_t)y) : x * y;
}

static uint64_t shifted_right(const struct ir_insn *insn, uint64_t x, uint64_t count)
{
    if (ptx_type_is_signed(insn->src[0].type))
        return (uint64_t)((int64_t)x >> (count < 64 ? count : 63));
    return count < 64 ? x >> count : 0;
}

static uint64_t shifted_left(uint64_t x, uint64_t count)
{
    return count < 64 ? x << count : 0;
}

static uint64_t reversed(uint64_t x, unsigned width)
{
    uint64_t result = 0;
    for (unsigned i = 0; i < width; i++)
        result = result << 1 | (x >> i & 1);
    return result;
}

static uint64_t on_bits(const struct ir_insn *insn, const uint64_t *x)
{
    unsigned width = ir_bits(insn->src[0].value);
    switch (insn->ptx->op) {
    case OP_AND:
        return x[0] & x[1];
    case OP_OR:
        return x[0] | x[1];
    case OP_XOR:
        return x[0] ^ x[1];
    case OP_NOT:
        return ~x[0];
    case OP_SHL:
        return shifted_left(x[0], x[1]);
    case OP_SHR:
        return shifted_right(insn, x[0], x[1]);
    case OP_BFE:
        return ir_low_bits(shifted_right(insn, x[0], x[1]), x[2]);
    case OP_BFI:
        return x[1] ^ ((shifted_left(x[0], x[2]) ^ x[1]) &
                       shifted_left(ir_low_bits(UINT64_MAX, x[3]), x[2]));
    case OP_BREV:
        return reversed(x[0], width);
    case OP_POPC:
        return (uint64_t)__builtin_popcountll(x[0]);
    default: /* OP_CLZ */
        return x[0] ? (uint64_t)__builtin_clzll(x[0]) - (64 - width) : width;
    }
}

/* The sources are extended as their types say, and those that it lacks are 0. */
static uint64_t on_numbers(const struct ir_insn *insn, const uint64_t *x)
{
    switch (insn->ptx->op) {
    case OP_ADD:
    case OP_CVT_INT:
        return x[0] + x[1];
    case OP_SUB:
        return x[0] - x[1];
    case OP_NEG:
        return -x[0];
    case OP_ABS:
        return (int64_t)x[0] < 0 ? -x[0] : x[0];
    case OP_MUL_LO:
    case OP_MUL_WIDE:
    case OP_MUL24:
    case OP_MAD_LO:
    case OP_MAD_WIDE:
    case OP_MAD24:
        return x[0] * x[1] + x[2];
    case OP_MUL_HI:
        return (uint64_t)((unsigned __int128)x[0] * x[1] >> ir_bits(insn->dst[0]));
    case OP_DIV:
        return quotient(insn, x[0], x[1]);
    case OP_REM:
        return x[0] - quotient(insn, x[0], x[1]) * x[1];
    case OP_MIN:
        return is_less(insn, x[0], x[1]) ? x[0] : x[1];
    case OP_MAX:
        return is_less(insn, x[0], x[1]) ? x[1] : x[0];
    case OP_SETP:
        return compare(insn, x[0], x[1]);
    case OP_SELP:
        return x[2] ? x[0] : x[1];
    case OP_CVTA:
        return ptx_has(insn->ptx, MOD_TO) ? x[0] - IR_SHARED_BASE : x[0] + IR_SHARED_BASE;
    default:
        return on_bits(insn, x);
    }
}

/* nvcc joins the tests of nested guards, and one of them may settle the matter alone. */
static uint64_t despite_unknown(const struct ir_insn *insn, const uint64_t *sources)
{
    if (ir_is_op(insn, OP_AND) && (sources[0] == 0 || sources[1] == 0))
        return 0;
    bool is_either = ir_is_op(insn, OP_OR) && insn->dst[0]->type == PTX_PRED;
    return is_either && (sources[0] == 1 || sources[1] == 1) ? 1 : IR_UNKNOWN;
}

uint64_t ir_evaluate(const struct ir_insn *insn, const uint64_t *sources)
{
    uint64_t x[IR_MOST_EVALUATED_SOURCES] = {0};
    uint64_t result = 0;
    for (uint32_t i = 0; i < insn->src_count; i++) {
        if (sources[i] == IR_UNKNOWN)
            return despite_unknown(insn, sources);
        unsigned width = ir_bits(insn->src[i].value);
        x[i] = ptx_type_is_signed(insn->src[i].type) ? (uint64_t)ir_sign_extend(sources[i], width)
                                                     : sources[i];
        if (insn->kind == IR_PACK)
            result |= sources[i] << i * width;
    }
    if (insn->kind != IR_PACK)
        result = insn->kind == IR_PART ? x[0] >> insn->imm : on_numbers(insn, x);
    return ir_low_bits(result, ir_bits(insn->dst[0]));
}
