// Runs the instructions that hostwarp computes by a method of its own on a million operands each,
// and compares with the host's arithmetic or with the PTX ISA's error bound. Prints what fails.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <random>

const int COUNT = 1 << 20;
uint64_t *xs, *ys, *zs, *results;
std::mt19937_64 noise;
int checks;

template <class To, class From> __host__ __device__ To as(From bits) {
    To value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class F>
__global__ void apply(F f, const uint64_t *x, const uint64_t *y, const uint64_t *z, uint64_t *out,
                      bool per_block) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = per_block ? f(x[i], y[blockIdx.x * blockDim.x], z[i]) : f(x[i], y[i], z[i]);
}

// Every other run, a block has one y.
template <class F, class Right> void check(const char *name, F f, Right right) {
    for (bool per_block : {false, true}) {
        apply<<<COUNT / 64, 64>>>(f, xs, ys, zs, results, per_block);
        if (cudaDeviceSynchronize()) printf("%s did not run\n", name);
        for (int i = 0; i < COUNT; i++) {
            uint64_t y = ys[per_block ? i / 64 * 64 : i];
            if (right(xs[i], y, zs[i], results[i])) continue;
            printf("%s of %#lx, %#lx, %#lx gave %#lx\n", name, xs[i], y, zs[i], results[i]);
            break;
        }
    }
    checks++;
}

#define DEVICE [] __device__(uint64_t x, uint64_t y, uint64_t z) -> uint64_t
#define HOST [&](uint64_t x, uint64_t y, uint64_t z, uint64_t got)
// In assembly, since nvcc would send small operands to a narrower instruction.
#define INTEGER(opcode, T, kind, wanted)                                       \
    check(                                                                     \
        opcode,                                                                \
        DEVICE {                                                               \
            T d;                                                               \
            asm(opcode " %0, %1, %2;" : "=" kind(d) : kind(T(x)), kind(T(y))); \
            return d;                                                          \
        },                                                                     \
        HOST {                                                                 \
            __int128 a = T(x), b = T(y);                                       \
            return b == 0 || T(got) == T(wanted);                              \
        })

uint64_t any_size() {
    uint64_t size = noise() >> noise() % 64;
    return noise() % 4 ? size : -size;
}

// Many dividends are at or beside a multiple of the divisor.
void integers() {
    for (int i = 0; i < COUNT; i++) {
        ys[i] = i % 128 < 64 || i % 64 == 0 ? any_size() : ys[i - 1];
        xs[i] = i % 2 ? any_size() : ys[i] * (noise() >> noise() % 64) + noise() % 3 - 1;
    }
    INTEGER("div.u64", uint64_t, "l", a / b);
    INTEGER("div.s64", int64_t, "l", a / b);
    INTEGER("rem.u64", uint64_t, "l", a % b);
    INTEGER("div.u32", uint32_t, "r", a / b);
    INTEGER("rem.s32", int32_t, "r", a % b);
    INTEGER("div.s16", int16_t, "h", a / b);
    INTEGER("mul.hi.s64", int64_t, "l", a *b >> 64);
    INTEGER("mul.hi.u32", uint32_t, "r", a *b >> 32);
    INTEGER("mul.hi.s32", int32_t, "r", a *b >> 32);
}

// Rounds x * y + z once. A long double sum that has lost all of z is moved toward it.
template <class T>
bool is_fused(uint16_t x, uint16_t y, uint16_t z, uint16_t got, int bits, int least) {
    long double product = (long double)float(as<T>(x)) * float(as<T>(y)), addend = float(as<T>(z));
    long double sum = product + addend;
    if (std::isnan(sum)) return got == 0x7fff;
    if (std::isfinite(sum) && sum != 0) {
        if (sum == product && addend != 0) sum = nextafterl(sum, addend * INFINITY);
        int unit = std::max(ilogbl(sum), least) - bits;
        sum = ldexpl(rintl(ldexpl(sum, -unit)), unit);
    }
    return got == as<uint16_t>(T(float(sum)));
}

void halves() {
    for (int i = 0; i < COUNT; i++)
        xs[i] = noise(), ys[i] = noise() & (i % 2 ? 0xffff : 0xffe0), zs[i] = noise();
    check(
        "fma.f16", DEVICE { return as<uint16_t>(__hfma(as<half>(x), as<half>(y), as<half>(z))); },
        HOST { return is_fused<half>(x, y, z, got, 10, -14); });
    // The assembler makes one instruction of the two, unless one of them names a rounding.
    check(
        "mul.f16 and sub.f16",
        DEVICE { return as<uint16_t>(as<half>(z) - as<half>(x) * as<half>(y)); },
        HOST { return is_fused<half>(x ^ 0x8000, y, z, got, 10, -14); });
    check(
        "mul.rn.f16 and add.f16",
        DEVICE { return as<uint16_t>(__hmul_rn(as<half>(x), as<half>(y)) + as<half>(z)); },
        HOST {
            half product = float(as<half>(x)) * float(as<half>(y));
            return is_fused<half>(as<uint16_t>(product), 0x3c00, z, got, 10, -14);
        });
    using brain = nv_bfloat16;
    check(
        "fma.bf16",
        DEVICE { return as<uint16_t>(__hfma(as<brain>(x), as<brain>(y), as<brain>(z))); },
        HOST { return is_fused<brain>(x, y, z, got, 7, -126); });
    // nvcc keeps the sum's halves apart from one turn to the next.
    check(
        "a loop of fma.f16x2",
        DEVICE {
            half2 sum = __floats2half2_rn(0, 0);
#pragma unroll 1
            for (int i = 0; i < z % 4; i++)
                sum = __hfma2(as<half2>(x >> 8 * i), __float2half2_rn(1), sum);
            return as<uint32_t>(__halves2half2(__high2half(sum), __low2half(sum)));
        },
        HOST {
            half sums[2] = {0.0f, 0.0f};
            for (int i = 0; i < 2 * (z % 4); i++)
                sums[~i & 1] = float(sums[~i & 1]) + float(as<half>(x >> (i / 2 * 8 + i % 2 * 16)));
            return got == as<uint32_t>(half2(sums[0], sums[1]));
        });
}

// The host's functions for fp8 are written in plain C++.
template <__nv_fp8_interpretation_t format> void fp8() {
    for (int i = 0; i < COUNT; i++)
        xs[i] = (noise() & (i % 2 ? ~0 : 0xfff80000) & 0x8fffffff) + (i % 8 ? 0x36000000 + i % 3 * 0x2000000 : 0x70000000);
    check(
        "cvt to fp8", DEVICE { return __nv_cvt_float_to_fp8(as<float>(x), __NV_SATFINITE, format); },
        HOST {
            float value = as<float>(x);
            return got == (value == value ? __nv_cvt_float_to_fp8(value, __NV_SATFINITE, format) : 0x7f);
        });
    check(
        "cvt from fp8", DEVICE { return as<uint32_t>(__nv_cvt_fp8x2_to_halfraw2(z, format)); },
        HOST { return got == as<uint32_t>(__nv_cvt_fp8x2_to_halfraw2(z, format)); });
}

float flushed(float x) { return std::fabs(x) < 0x1p-126f ? std::copysign(0.0f, x) : x; }

#define FLUSHING(opcode)                                                  \
    __device__ float opcode##_ftz(float x, float y) {                     \
        asm(#opcode ".rn.ftz.f32 %0, %0, %1;" : "+f"(x) : "f"(y));        \
        return x;                                                         \
    }
FLUSHING(add) FLUSHING(sub) FLUSHING(mul)

// The compiler leaves out the flushes that it can prove needless. Here each is just needed.
void flushing() {
    for (int i = 0; i < COUNT; i++)
        xs[i] = noise() & 0x83ff, ys[i] = noise() & 0x80ffffff, zs[i] = noise() & 0x81ffffff;
    check(
        "a half times a small literal",
        DEVICE { return as<uint32_t>(mul_ftz(float(as<half>(x)), 0x1p-103f)); },
        HOST { return got == as<uint32_t>(flushed(float(as<half>(x)) * 0x1p-103f)); });
    check(
        "a half that a loop scales down",
        DEVICE {
            float value = as<half>(x);
#pragma unroll 1
            for (int i = 0; i < z % 16; i++) value = mul_ftz(value, 0x1p-8f);
            return as<uint32_t>(value);
        },
        HOST { return got == as<uint32_t>(flushed(std::ldexp(float(as<half>(x)), -8 * int(z % 16)))); });
    check(
        "a sum of flushed and other values",
        DEVICE {
            float sum = add_ftz(as<float>(y), as<float>(z));
            return as<uint32_t>(sub_ftz(x & 1 ? sum : as<float>(z), add_ftz(sum, sum)));
        },
        HOST {
            float other = flushed(as<float>(z)), sum = flushed(flushed(as<float>(y)) + other);
            return got == as<uint32_t>(flushed((x & 1 ? sum : other) - (sum + sum)));
        });
}

#define APPROXIMATE(opcode, low, high, truth, bound)                         \
    for (int i = 0; i < COUNT; i++)                                          \
        xs[i] = as<uint32_t>(float(low + (high - low) * (i + 0.5) / COUNT)); \
    check(                                                                   \
        opcode,                                                              \
        DEVICE {                                                             \
            uint32_t d;                                                      \
            asm(opcode " %0, %1;" : "=r"(d) : "r"(uint32_t(x)));             \
            return d;                                                        \
        },                                                                   \
        HOST {                                                               \
            double a = as<float>(x), t = truth;                              \
            return std::fabs(as<float>(got) - t) <= bound;                   \
        })

double ulps(double count, double x) {
    return std::ldexp(count, std::max(std::ilogb(x), -126) - 23);
}

void approximations() {
    APPROXIMATE("ex2.approx.f32", -160.0, 127.9, std::exp2(a), ulps(2, t));
    APPROXIMATE("ex2.approx.ftz.f32", -1.0, 1.0, std::exp2(a), ulps(2, t));
    APPROXIMATE("lg2.approx.f32", 0.5, 2.0, std::log2(a), 0x1p-22);
    APPROXIMATE("lg2.approx.ftz.f32", 2.0, 1e4, std::log2(a), t * 0x1p-22);
    APPROXIMATE("sin.approx.f32", -2 * M_PI, 2 * M_PI, std::sin(a), std::exp2(-20.5));
    APPROXIMATE("cos.approx.f32", -2 * M_PI, 2 * M_PI, std::cos(a), std::exp2(-20.5));
    APPROXIMATE("sin.approx.ftz.f32", 0.0, 100 * M_PI, std::sin(a), std::exp2(-14.7));
    APPROXIMATE("rsqrt.approx.f32", 1.0, 4.0, 1 / std::sqrt(a), t * std::exp2(-22.9));
    APPROXIMATE("tanh.approx.f32", 0.0, 10.0, std::tanh(a), t * 0x1p-11);
}

int main() {
    for (uint64_t **array : {&xs, &ys, &zs, &results}) cudaMallocManaged(array, COUNT * 8);
    integers();
    halves();
    fp8<__NV_E4M3>();
    fp8<__NV_E5M2>();
    flushing();
    approximations();
    printf("%d checks\n", checks);
}
