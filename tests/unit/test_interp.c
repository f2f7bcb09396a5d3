/* The interpreter's operations at their edges, on scalars and on vectors, for each set of
 * instructions that this processor has. The values are those of C and of IEEE 754. */
#include "tests/unit/lane_text.h"

/* The type of the result, the instruction, and the result's bits. A type in square brackets is
 * tried both as a scalar and as a vector. */
static const struct {
    const char *type, *insn, *bits;
} edges[] = {
    {"[i8]", "add [i8](255), [i8](2)", "1"},
    {"[i16]", "mul [i16](65535), [i16](65535)", "1"},
    {"[i128]", "add [i128](0xffffffffffffffff), [i128](1)", "0x10000000000000000"},
    {"<i32>", "umulhi <i32>(0xffffffff), <i32>(0xffffffff)", "0xfffffffe"},
    {"<i32>", "smulhi <i32>(0xffffffff), <i32>(1)", "0xffffffff"},
    {"[i32]", "udiv [i32](0xffffffff), [i32](2)", "0x7fffffff"},
    {"[i32]", "sdiv [i32](0xfffffff9), [i32](2)", "0xfffffffd"},
    {"[i32]", "srem [i32](0xfffffff9), [i32](2)", "0xffffffff"},
    {"[i32]", "sdiv [i32](0x80000000), [i32](0xffffffff)", "0x80000000"},
    {"[i64]", "srem [i64](0x8000000000000000), [i64](0xffffffffffffffff)", "0"},
    {"[i16]", "shl [i16](3), [i16](15)", "0x8000"},
    {"[i8]", "ashr [i8](0x80), [i8](7)", "0xff"},
    {"[i64]", "ashr [i64](0x8000000000000000), [i64](62)", "0xfffffffffffffffe"},
    {"[i64]", "lshr [i64](0x8000000000000000), [i64](63)", "1"},
    {"[i32]", "fshl [i32](1), [i32](0x80000000), [i32](33)", "3"},
    {"[i32]", "fshl [i32](1), [i32](2), [i32](32)", "1"},
    {"[i32]", "fshr [i32](1), [i32](2), [i32](0)", "2"},
    {"[i64]", "umin [i64](0x8000000000000000), [i64](1)", "1"},
    {"[i64]", "smax [i64](0x8000000000000000), [i64](1)", "1"},
    {"[i32]", "add_sat [i32](0x7fffffff), [i32](1)", "0x7fffffff"},
    {"[i32]", "sub_sat [i32](0x80000000), [i32](1)", "0x80000000"},
    {"[i16]", "abs [i16](0x8000)", "0x8000"},
    {"[i64]", "popc [i64](0xffffffffffffffff)", "64"},
    {"[i32]", "clz [i32](0)", "32"},
    {"[i16]", "clz [i16](1)", "15"},
    {"[i64]", "ctz [i64](0)", "64"},
    {"[i32]", "brev [i32](6)", "0x60000000"},
    {"<i32>", "bytes <i32>(0x33221100), <i32>(0x77665544) #0x7041", "0x77004411"},
    {"<i32>", "pick_bytes <i32>(0x33221180), <i32>(0x77665544), <i32>(0xffff78c1)", "0x77ff0011"},
    {"<i32>", "dot_bytes <i32>(0x80808080), <i32>(0x80808080) #3", "0x10000"},
    {"<i32>", "dot_bytes <i32>(0xffffffff), <i32>(0x80808080) #2", "0xfffe0200"},
    {"[i1]", "ult [i32](1), [i32](0x80000000)", "1"},
    {"[i1]", "slt [i32](1), [i32](0x80000000)", "0"},
    {"[i1]", "ule [i8](255), [i8](255)", "1"},
    {"[i1]", "eq [i64](0x100000000), [i64](0)", "0"},
    {"[i1]", "xor [i1](1), [i1](1)", "0"},

    {"[f32]", "fadd [i32](0x4b800000), [i32](0x3f800000)", "0x4b800000"}, /* a tie */
    {"[f32]", "fsub [i32](0x80000000), [i32](0)", "0x80000000"},
    {"[f32]", "fmul [i32](0x800000), [i32](0x3f000000)", "0x400000"}, /* subnormal */
    {"[f32]", "fdiv [i32](0x3f800000), [i32](0x80000000)", "0xff800000"},
    /* (1 + 2^-23)^2 - (1 + 2^-22) is 2^-46 only if it is rounded once. */
    {"[f32]", "fma [i32](0x3f800001), [i32](0x3f800001), [i32](0xbf800002)", "0x28800000"},
    {"[f32]", "sqrt [i32](0x80000000)", "0x80000000"},
    {"[f64]", "sqrt [i64](0x4000000000000000)", "0x3ff6a09e667f3bcd"},
    {"[f32]", "fneg [i32](0x7f800001)", "0xff800001"},
    {"[f32]", "copysign [i32](0x3f800000), [i32](0xffc00000)", "0xbf800000"},
    {"[f32]", "nearest [i32](0x40200000)", "0x40000000"},
    {"[f32]", "floor [i32](0x80000001)", "0xbf800000"},
    {"[f32]", "ceil [i32](0xbf000000)", "0x80000000"},
    {"[f32]", "chop [i32](0xbfc00000)", "0xbf800000"},
    {"[i1]", "feq [i32](0), [i32](0x80000000)", "1"},
    {"[i1]", "fne [i32](0x7fc00000), [i32](0)", "0"},
    {"[i1]", "fle [i32](0x7fc00000), [i32](0x7fc00000)", "0"},
    {"[i1]", "fnan [i32](0), [i32](0x7f800001)", "1"},

    {"[i8]", "trunc [i64](0x1ff)", "0xff"},
    {"[i64]", "zext [i8](0x80)", "0x80"},
    {"[i32]", "sext [i8](0x80)", "0xffffff80"},
    {"[f32]", "u2f [i32](0xffffffff)", "0x4f800000"},
    {"[f32]", "u2f [i64](0x8000008000000001)", "0x5f000001"}, /* a double would hide the last bit */
    {"[f64]", "s2f [i32](0x80000000)", "0xc1e0000000000000"},
    {"[i32]", "f2u [i32](0x4f7fffff)", "0xffffff00"},
    {"[i64]", "f2u [i64](0x43e0000000000001)", "0x8000000000000800"},
    {"[i32]", "f2s [i32](0xbfc00000)", "0xffffffff"},
    {"[f32]", "f2f [i64](0x7fefffffffffffff)", "0x7f800000"},

    {"<i16>", "select <i1>(0), <i16>(1), <i16>(2)", "2"},
    {"[i64]", "pick i1(1), [i64](1), [i64](2)", "1"},
    {"i32", "ballot <i1>(1)", "0xffffffff"},
    {"<i8>", "spread i8(200)", "200"},
};

static struct lane_insn *first_insn(const char *type, const char *insn, const char *bits,
                                    bool varies)
{
    char text[500];
    char *out = text;
    snprintf(text, sizeof text,
             FUNCTION "b0:\n  %%0:%s = %s\n  %%1:%s = or %s(%s), %%0\n  return\n", type, insn, type,
             type, bits);
    for (const char *in = text; *in; in++)
        if (*in != '[' && *in != ']')
            *out++ = *in;
        else if (varies)
            *out++ = *in == '[' ? '<' : '>';
    *out = 0;
    return assert_valid(parse_lanes(text))->funcs[0]->bbs[0]->first;
}

UNIT_TABLE(an_operation_is_right_at_its_edge, edges)
{
    struct jit_target target = native_target();
    for (int level = target.level; level >= JIT_BASELINE; level--) {
        target.level = (uint8_t)level;
        for (int varies = 0; varies < 2; varies++) {
            const struct lane_insn *insn =
                first_insn(edges[_i].type, edges[_i].insn, edges[_i].bits, varies);
            uint8_t result[LANE_MOST_BYTES];
            ck_assert_msg(interp_evaluate(insn, &target, result), "no step for %s", edges[_i].insn);
            ck_assert_msg(!memcmp(result, insn->next->src[0]->bytes, lane_bytes(insn->dst->type)),
                          "%s is wrong at level %d", edges[_i].insn, level);
        }
    }
}

UNIT_TEST(idle_lanes_touch_no_memory)
{
    /* The lanes are 2^40 bytes apart, so all but the first would fault. */
    uint32_t word = 5;
    interpret(assert_valid(parse_lanes(START "  %1:<i32> = load_runs i32(1), %0 #0x10000000000\n"
                                             "  %2:<i32> = udiv %1, %1\n"
                                             "  store_runs i32(1), %0, %2 #0x10000000000\n"
                                             "  return\n")),
              &word);
    ck_assert_uint_eq(word, 1);
}

UNIT_TEST(of_lanes_that_store_to_one_address_the_highest_wins)
{
    uint32_t words[JIT_LANES];
    for (uint32_t lane = 0; lane < JIT_LANES; lane++)
        words[lane] = 100 + lane;
    interpret(assert_valid(parse_lanes(START "  %1:<i32> = load_runs i32(0xffffffff), %0 #4\n"
                                             "  scatter i32(0x70f0), %0, <i32>(0), %1 #4\n"
                                             "  return\n")),
              words);
    ck_assert_uint_eq(words[0], 114);
}
