/* Most of these results only choose a schedule, or what `check` need not watch, and so may be wrong
 * in corner cases. threads.c lists those that are exact. */
#include "jit/ssa/evaluate.h"

#define INLINE inline __attribute__((always_inline))

/* What is the same for all threads. */
struct rule {
    const struct ptx_insn *ptx;
    bool is_signed;
    unsigned source_bits, result_bits;
    struct {
        const uint64_t *items;
        uint32_t index_mask; /* 0 if all threads have the first */
        uint64_t sign;       /* the bit to extend, if any */
    } sources[SSA_MOST_EVALUATED_SOURCES];
};

static bool has_rule(const struct ssa_insn *insn)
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

bool ssa_can_evaluate(const struct ssa_insn *insn)
{
    if (insn->dst_count != 1 || insn->src_count > SSA_MOST_EVALUATED_SOURCES ||
        ssa_bits(insn->dst[0]) > 64)
        return false;
    if (insn->kind == SSA_PART)
        return ssa_bits(insn->src[0].value) <= 64;
    return insn->kind == SSA_PACK || (insn->kind == SSA_PTX && has_rule(insn));
}

static bool is_less(const struct rule *rule, uint64_t x, uint64_t y)
{
    return rule->is_signed ? (int64_t)x < (int64_t)y : x < y;
}

static bool compare(const struct rule *rule, uint64_t x, uint64_t y)
{
    switch (rule->ptx->mods[0]) {
    case MOD_EQ:
        return x == y;
    case MOD_NE:
        return x != y;
    case MOD_LT:
    case MOD_LO:
        return is_less(rule, x, y);
    case MOD_GT:
    case MOD_HI:
        return is_less(rule, y, x);
    case MOD_LE:
    case MOD_LS:
        return !is_less(rule, y, x);
    default:
        return !is_less(rule, x, y);
    }
}

static uint64_t quotient(const struct rule *rule, uint64_t x, uint64_t y)
{
    if (!rule->is_signed)
        return y ? x / y : 0;
    return y + 1 > 1 ? (uint64_t)((int64_t)x / (int64_t)y) : x * y;
}

static uint64_t shifted_right(const struct rule *rule, uint64_t x, uint64_t count)
{
    if (rule->is_signed)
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

static INLINE uint64_t on_bits(const struct rule *rule, enum ptx_op op, const uint64_t *x)
{
    unsigned width = rule->source_bits;
    switch (op) {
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
        return shifted_right(rule, x[0], x[1]);
    case OP_BFE:
        return ssa_low_bits(shifted_right(rule, x[0], x[1]), x[2]);
    case OP_BFI:
        return x[1] ^ ((shifted_left(x[0], x[2]) ^ x[1]) &
                       shifted_left(ssa_low_bits(UINT64_MAX, x[3]), x[2]));
    case OP_BREV:
        return reversed(x[0], width);
    case OP_POPC:
        return (uint64_t)__builtin_popcountll(x[0]);
    default: /* OP_CLZ */
        return x[0] ? (uint64_t)__builtin_clzll(x[0]) - (64 - width) : width;
    }
}

/* The sources are extended as their types say, and those that it lacks are 0. */
static INLINE uint64_t on_numbers(const struct rule *rule, enum ptx_op op, const uint64_t *x)
{
    switch (op) {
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
        return (uint64_t)((unsigned __int128)x[0] * x[1] >> rule->result_bits);
    case OP_DIV:
        return quotient(rule, x[0], x[1]);
    case OP_REM:
        return x[0] - quotient(rule, x[0], x[1]) * x[1];
    case OP_MIN:
        return is_less(rule, x[0], x[1]) ? x[0] : x[1];
    case OP_MAX:
        return is_less(rule, x[0], x[1]) ? x[1] : x[0];
    case OP_SETP:
        return compare(rule, x[0], x[1]);
    case OP_SELP:
        return x[2] ? x[0] : x[1];
    case OP_CVTA:
        return ptx_has(rule->ptx, MOD_TO) ? x[0] - SSA_SHARED_BASE : x[0] + SSA_SHARED_BASE;
    default:
        return on_bits(rule, op, x);
    }
}

/* nvcc joins the tests of nested guards, and one of them may settle the matter alone. */
static INLINE uint64_t despite_unknown(const struct rule *rule, enum ptx_op op,
                                       const uint64_t *sources)
{
    if (op == OP_AND && (sources[0] == 0 || sources[1] == 0))
        return 0;
    bool is_either = op == OP_OR && rule->result_bits == 1;
    return is_either && (sources[0] == 1 || sources[1] == 1) ? 1 : SSA_UNKNOWN;
}

static INLINE void apply(const struct rule *rule, enum ptx_op op, unsigned source_count,
                         uint64_t *restrict results, uint32_t count)
{
    uint64_t mask = ssa_low_bits(UINT64_MAX, rule->result_bits);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t x[SSA_MOST_EVALUATED_SOURCES] = {0};
        bool is_known = true;
#pragma GCC unroll 4
        for (unsigned k = 0; k < source_count; k++) {
            uint64_t bits = rule->sources[k].items[i & rule->sources[k].index_mask];
            is_known &= bits != SSA_UNKNOWN;
            x[k] = (bits ^ rule->sources[k].sign) - rule->sources[k].sign;
        }
        results[i] = is_known ? on_numbers(rule, op, x) & mask : despite_unknown(rule, op, x);
    }
}

static uint64_t regrouped(const struct ssa_insn *insn, const struct ssa_contents *sources,
                          uint32_t thread)
{
    uint64_t whole = 0;
    for (uint32_t k = 0; k < insn->src_count; k++) {
        uint64_t bits = ssa_contents_at(&sources[k], thread);
        if (bits == SSA_UNKNOWN)
            return bits;
        whole |= bits << k * ssa_bits(insn->src[k].value);
    }
    return ssa_low_bits(whole >> insn->imm, ssa_bits(insn->dst[0]));
}

static struct rule rule_for(const struct ssa_insn *insn, const struct ssa_contents *sources)
{
    static const uint64_t zero;
    struct rule rule = {.ptx = insn->ptx,
                        .is_signed = ptx_type_is_signed(insn->src[0].type),
                        .source_bits = ssa_bits(insn->src[0].value),
                        .result_bits = ssa_bits(insn->dst[0])};
    for (uint32_t k = 0; k < SSA_MOST_EVALUATED_SOURCES; k++)
        rule.sources[k].items = &zero;
    for (uint32_t k = 0; k < insn->src_count; k++) {
        rule.sources[k].items = sources[k].varies ? sources[k].each : &sources[k].all;
        rule.sources[k].index_mask = sources[k].varies ? UINT32_MAX : 0;
        if (ptx_type_is_signed(insn->src[k].type))
            rule.sources[k].sign = UINT64_C(1) << (ssa_bits(insn->src[k].value) - 1);
    }
    return rule;
}

/* This is most of a dry run's time, so the commonest instructions get loops of their own. */
void ssa_evaluate(const struct ssa_insn *insn, const struct ssa_contents *sources,
                  uint64_t *results, uint32_t count)
{
    if (insn->kind != SSA_PTX) {
        for (uint32_t i = 0; i < count; i++)
            results[i] = regrouped(insn, sources, i);
        return;
    }
    struct rule rule = rule_for(insn, sources);
    enum ptx_op op = insn->ptx->op;
    if (op == OP_ADD || op == OP_CVT_INT)
        apply(&rule, OP_ADD, 2, results, count);
    else if (op == OP_MUL_LO || op == OP_MUL_WIDE || op == OP_MAD_LO || op == OP_MAD_WIDE)
        apply(&rule, OP_MAD_LO, 3, results, count);
    else if (op == OP_SHL)
        apply(&rule, OP_SHL, 2, results, count);
    else if (op == OP_SETP)
        apply(&rule, OP_SETP, 2, results, count);
    else
        apply(&rule, op, SSA_MOST_EVALUATED_SOURCES, results, count);
}
