// nvcc: -arch=sm_90
// Which products the assembler fuses with the sums that use them.
//
// a * b is 1 - 2^-46 and d * e is 1 - 2^-44, which both round to 1, and c is -1. So each result
// shows which product, if any, went unrounded into its sum. The predicate p holds, and n is 3.
#include "common.cuh"

// clang-format off
#define PRODUCT "mul.f32 t, a, b;"
#define PRODUCTS "mul.f32 t, a, b; mul.f32 u, d, e;"
#define EFFECT "st.volatile.f32 [spare], a;"
#define PARAMETERS "mul.f32 t, %3, %4;"
#define IN_AN_ARM "@!p bra END;" EFFECT "add.f32 x, t, c; END:"
#define AGAIN "sub.s32 n, n, 1; setp.gt.s32 q, n, 0; @q bra TOP;"
#define CASES(X) \
    X(plain, PRODUCT "add.f32 x, t, c;") \
    X(second_source, PRODUCT "add.f32 x, c, t;") \
    X(two_sums, PRODUCT "add.f32 x, t, c; sub.f32 y, f, t;") \
    X(five_sums, PRODUCT "add.f32 x, t, c; sub.f32 y, f, t; add.f32 u, t, a; add.f32 v, t, b; add.f32 w, t, d; mul.rn.f32 z, u, v; mul.rn.f32 z, z, w;") \
    X(also_stored, PRODUCT "st.f32 [spare], t; add.f32 x, t, c;") \
    X(also_multiplied, PRODUCT "mul.f32 y, t, d; add.f32 x, t, c;") \
    X(also_in_rounded_sum, PRODUCT "add.rn.f32 y, t, c; sub.f32 x, f, t;") \
    X(also_an_addend, PRODUCT "fma.rn.f32 y, d, e, t; add.f32 x, t, c;") \
    X(also_stored_later, PRODUCT "add.f32 x, t, c; @!p bra END;" EFFECT "st.volatile.f32 [spare], t; END:") \
    X(rounded_product, "mul.rn.f32 t, a, b; add.f32 x, t, c;") \
    X(rounded_sum, PRODUCT "add.rn.f32 x, t, c;") \
    X(negated, PRODUCT "neg.f32 u, t; sub.f32 x, u, c;") \
    X(negated_twice, PRODUCT "neg.f32 u, t; neg.f32 v, u; add.f32 x, v, c;") \
    X(negated_and_not, PRODUCT "neg.f32 u, t; add.f32 x, u, f; add.f32 y, t, c;") \
    X(negation_stored, PRODUCT "neg.f32 y, t; add.f32 x, t, c;") \
    X(negated_ftz, "mul.ftz.f32 t, a, b; neg.ftz.f32 u, t; add.ftz.f32 x, u, f;") \
    X(only_negation_ftz, PRODUCT "neg.ftz.f32 u, t; add.f32 x, u, f;") \
    X(absolute, PRODUCT "abs.f32 u, t; add.f32 x, u, c;") \
    X(moved, PRODUCT "mov.b32 i, t; mov.b32 u, i; add.f32 x, u, c;") \
    X(selected, PRODUCT "selp.f32 u, t, d, p; add.f32 x, u, c;") \
    X(saturated_sum, PRODUCT "sub.sat.f32 x, f, t;") \
    X(saturated_product, "mul.sat.f32 t, a, b; add.f32 x, t, c;") \
    X(both_ftz, "mul.ftz.f32 t, a, b; add.ftz.f32 x, t, c;") \
    X(product_ftz, "mul.ftz.f32 t, a, b; add.f32 x, t, c;") \
    X(sum_ftz, PRODUCT "add.ftz.f32 x, t, c;") \
    X(literal_factor, "mul.f32 t, a, 0f3f7ffffe; add.f32 x, t, c;") \
    X(literal_addend, PRODUCT "add.f32 x, t, 0fbf800000;") \
    X(both_literal, "mul.f32 t, a, 0f3f7ffffe; add.f32 x, t, 0fbf800000;") \
    X(guarded_sum, PRODUCT "@p add.f32 x, t, c;") \
    X(guarded_product, "mov.f32 t, d; @p mul.f32 t, a, b; add.f32 x, t, c;") \
    X(both_guarded, "@p mul.f32 t, a, b; @p add.f32 x, t, c;") \
    X(both_guarded_after_a_value, "mov.f32 t, d; @p mul.f32 t, a, b; @p add.f32 x, t, c;") \
    X(past_a_branch, PRODUCT "@!p bra END;" EFFECT "add.f32 x, t, c; END:") \
    X(past_a_join, PRODUCT "@!p bra END;" EFFECT "bar.sync 0; END: add.f32 x, t, c;") \
    X(in_both_arms, PRODUCT "@!p bra ELSE;" EFFECT "add.f32 x, t, c; bra END; ELSE: bar.sync 0; add.f32 y, t, d; END:") \
    X(here_and_in_an_arm, PRODUCT "sub.f32 y, f, t; @!p bra END;" EFFECT "bar.sync 0; add.f32 x, t, c; END:") \
    X(past_a_guarded_store, PRODUCT "@p " EFFECT "add.f32 x, t, c;") \
    X(past_a_guarded_exit, PRODUCT "@!p exit; add.f32 x, t, c;") \
    X(past_a_jump, PRODUCT "bra END; END: add.f32 x, t, c;") \
    X(in_a_short_arm, PRODUCT "@!p bra END; add.f32 x, t, c; END:") \
    X(live_factors_in_an_arm, PRODUCT IN_AN_ARM "mov.f32 y, a; mov.f32 z, b;") \
    X(literal_factor_in_an_arm, "mul.f32 t, a, 0f3f7ffffe;" IN_AN_ARM) \
    X(one_parameter_in_an_arm, "mul.f32 t, a, %4;" IN_AN_ARM) \
    X(parameters_in_an_arm, PARAMETERS IN_AN_ARM) \
    X(parameters_in_both_arms, PARAMETERS "@!p bra ELSE;" EFFECT "add.f32 x, t, c; bra END; ELSE: bar.sync 0; add.f32 y, t, d; END:") \
    X(parameters_past_a_join, PARAMETERS "@!p bra END;" EFFECT "bar.sync 0; END: add.f32 x, t, c;") \
    X(parameters_past_a_loop, PARAMETERS "TOP:" EFFECT AGAIN "add.f32 x, t, c;") \
    X(parameters_into_a_loop, PARAMETERS "TOP: ld.volatile.f32 u, [in + 8]; add.f32 x, t, u; st.volatile.f32 [spare], x;" AGAIN) \
    X(past_a_barrier, PRODUCT "bar.sync 0; add.f32 x, t, c;") \
    X(past_a_loop, PRODUCT "TOP:" EFFECT AGAIN "add.f32 x, t, c;") \
    X(into_a_loop, PRODUCT "TOP: ld.volatile.f32 u, [in + 8]; add.f32 x, t, u; st.volatile.f32 [spare], x;" AGAIN) \
    X(invariant_in_a_loop, PRODUCT "TOP: add.f32 x, t, c; st.volatile.f32 [spare], x;" AGAIN) \
    X(within_a_loop, "TOP: ld.volatile.f32 u, [in]; mul.f32 t, u, b; add.f32 x, t, c; st.volatile.f32 [spare], x;" AGAIN) \
    X(out_of_a_loop, "TOP: ld.volatile.f32 u, [in]; mul.f32 t, u, b;" AGAIN "add.f32 x, t, c;") \
    X(from_the_last_turn, "mov.f32 t, d; TOP: add.f32 x, t, c; st.volatile.f32 [spare], x; ld.volatile.f32 u, [in]; mul.f32 t, u, b;" AGAIN) \
    X(factor_overwritten, PRODUCT "ld.volatile.f32 a, [in + 12]; add.f32 x, t, c; mov.f32 y, a;") \
    X(minus_itself, PRODUCT "sub.f32 x, t, t;") \
    X(plus_its_negation, PRODUCT "neg.f32 u, t; add.f32 x, t, u;") \
    X(minus_itself_and_a_sum, PRODUCT "sub.f32 x, t, t; add.f32 y, t, c;") \
    X(minus_its_twin, PRODUCT "mul.f32 u, a, b; sub.f32 x, t, u;") \
    X(twin_stored, PRODUCT "mul.f32 y, a, b; add.f32 x, t, c;") \
    X(first_minus_second, PRODUCTS "sub.f32 x, t, u;") \
    X(second_minus_first, PRODUCTS "sub.f32 x, u, t;") \
    X(negated_first_plus_second, PRODUCTS "neg.f32 v, t; add.f32 x, v, u;") \
    X(first_plus_negated_second, PRODUCTS "neg.f32 v, u; add.f32 x, t, v;") \
    X(first_is_stored, PRODUCTS "mov.f32 y, t; sub.f32 x, t, u;") \
    X(first_has_two_sums, PRODUCTS "sub.f32 x, t, u; add.f32 y, t, c;") \
    X(first_had_a_sum, PRODUCTS "add.f32 y, t, c; sub.f32 x, t, u;") \
    X(second_has_two_sums, PRODUCTS "sub.f32 x, t, u; add.f32 y, u, c;") \
    X(second_had_a_sum, PRODUCTS "add.f32 y, u, c; sub.f32 x, t, u;") \
    X(both_have_two_sums, PRODUCTS "sub.f32 x, t, u; add.f32 y, t, c; add.f32 z, u, c;") \
    X(both_orders, PRODUCTS "sub.f32 x, t, u; sub.f32 y, u, t;") \
    X(both_have_two_sums_reversed, PRODUCTS "sub.f32 x, u, t; add.f32 y, t, c; add.f32 z, u, c;") \
    X(three_sums_and_two, PRODUCTS "sub.f32 x, t, u; add.f32 y, t, c; sub.f32 v, f, t; add.f32 z, u, c; st.f32 [spare], v;") \
    X(first_from_afar, PRODUCT "@!p bra END;" EFFECT "bar.sync 0; mul.f32 u, d, e; sub.f32 x, t, u; END:") \
    X(second_from_afar, "mul.f32 u, d, e; @!p bra END;" EFFECT "bar.sync 0;" PRODUCT "sub.f32 x, t, u; END:") \
    X(doubles, "{ .reg .f64 g, h; mov.f64 g, 0d3ff0000000400000; cvt.f64.f32 h, f; mul.rn.f64 g, g, h; mul.f64 g, g, 0d3fefffffff800000; neg.f64 g, g; @p add.f64 h, g, h; cvt.rn.f32.f64 x, h; }") \
    X(halves, "{ .reg .f16 g, h, k; fma.rn.f32 u, f, 0f3a800000, f; cvt.rn.f16.f32 g, u; fma.rn.f32 u, f, 0fba800000, f; cvt.rn.f16.f32 h, u; cvt.rn.f16.f32 k, f; mul.f16 g, g, h; neg.f16 h, g; bar.sync 0; add.f16 h, h, k; cvt.f32.f16 x, h; }")

#define KERNEL(name, text) \
    __global__ void name(float *out, const float *in, int n, float a, float b) { \
        asm volatile("{ .reg .f32 a, b, c, d, e, f, t, u, v, w, x, y, z; .reg .b32 n, i;" \
                     ".reg .pred p, q; .reg .b64 in, spare;" \
                     "mov.b64 in, %1; add.u64 spare, %0, 12; mov.b32 n, %2; setp.ne.s32 p, n, 0;" \
                     "ld.v4.f32 {a, b, c, d}, [in]; ld.v2.f32 {e, f}, [in + 16];" \
                     "mov.f32 x, f; mov.f32 y, f; mov.f32 z, f;" text \
                     "st.f32 [%0], x; st.f32 [%0 + 4], y; st.f32 [%0 + 8], z; }" \
                     :: "l"(out), "l"(in), "r"(n), "f"(a), "f"(b) : "memory"); \
    }
// clang-format on
CASES(KERNEL)

int main() {
    float *out = device_zeros<float>(4);
    const float *in =
        to_device<float>({1 + 0x1p-23f, 1 - 0x1p-23f, -1, 1 + 0x1p-22f, 1 - 0x1p-22f, 1});
#define RUN(name, text)                                         \
    {                                                           \
        name<<<1, 1>>>(out, in, 3, 1 + 0x1p-23f, 1 - 0x1p-23f); \
        std::vector<float> r = to_host(out, 3);                 \
        printf("%s: %a %a %a\n", #name, r[0], r[1], r[2]);      \
    }
    CASES(RUN)
}
