// What sm_120 adds. No such card has recorded these, so the expected values follow the text of the ISA, and
// for conversions the host's forms of them in the toolkit's headers.
#include "expect.cuh"
#include <cfenv>
#include <cmath>
#include <cstring>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>
#include <random>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

static std::mt19937 engine(1);

template <class T> T *managed(size_t count) {
    T *p;
    cudaMallocManaged(&p, count * sizeof(T));
    return p;
}

template <class To, class From> __host__ __device__ To bits_as(From x) {
    To y;
    memcpy(&y, &x, sizeof y);
    return y;
}

u32 card_bits(float x) { return x != x ? 0x7fffffff : bits_as<u32>(x); }
float flushed(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.f, x) : x; }

// ---- One instruction in each thread ----

const int COUNT = 4096;

template <class F> __global__ void apply(F f, const float *x, u64 *results) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = f(x[i], x[COUNT + i], x[2 * COUNT + i]);
}

// Special values, multiples of 1/32 for the ties of small formats, and any bits.
float any_float() {
    const float special[] = {0, INFINITY, NAN, 1e-40f, 0x1p-127f, 0x1.1p-127f, 0x1p127f, 0x1.8p127f, 1, 6, 28};
    u32 r = engine();
    float x = r % 4 == 0 ? special[engine() % 11] : r % 4 == 1 ? bits_as<float>(u32(engine())) : engine() % 1024 / 32.f;
    return r & 4 ? -x : x;
}

template <class F, class G> void compare(const char *name, F on_device, G on_host) {
    static float *x = managed<float>(3 * COUNT);
    static u64 *results = managed<u64>(COUNT);
    for (int i = 0; i < 3 * COUNT; i++) x[i] = any_float();
    apply<<<COUNT / 128, 128>>>(on_device, x, results);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < COUNT; i++) {
        u64 expected = on_host(x[i], x[COUNT + i], x[2 * COUNT + i]);
        if (results[i] == expected) continue;
        printf("%s of %a %a %a is %lx, not %lx\n", name, x[i], x[COUNT + i], x[2 * COUNT + i], results[i], expected);
        return;
    }
}

#define SOURCES (float a, float b, float c)
// The text has a, b and c as registers, and leaves its result in d, which has `bits`.
#define CASE(bits, text, expected)                                                                         \
    compare(text, [] __device__ SOURCES {                                                                  \
        u64 result;                                                                                        \
        asm("{.reg .f32 a, b, c; .reg .b64 ab, bc, ca; .reg .b16 h, i; .reg .b8 n; .reg .b" #bits " d;"    \
            "mov.f32 a, %1; mov.f32 b, %2; mov.f32 c, %3; mov.b32 {i, h}, b; mov.b32 {i, _}, a;"           \
            "cvt.u8.u16 n, i; mov.b64 ab, {a, b}; mov.b64 bc, {b, c}; mov.b64 ca, {c, a};" text ";"        \
            "cvt.u64.u" #bits " %0, d;}" : "=l"(result) : "f"(a), "f"(b), "f"(c));                         \
        return result;                                                                                     \
    }, [] SOURCES -> u64 { return expected; })

u64 pair(float low, float high) { return card_bits(low) | u64(card_bits(high)) << 32; }

float fma_toward(int mode, volatile float x, volatile float y, volatile float z) {
    fesetround(mode);
    volatile float result = std::fma(x, y, z);
    fesetround(FE_TONEAREST);
    return result;
}

float lesser(float x, float y) { return x != x ? y : y != y ? x : x == y ? (std::signbit(x) ? x : y) : x < y ? x : y; }
float greater(float x, float y) { return -lesser(-x, -y); }
u16 low_bits(float x) { return bits_as<u32>(x); }
u16 high_bits(float x) { return bits_as<u32>(x) >> 16; }
float as_f16(u16 x) { return __half2float(bits_as<__half>(x)); }
float as_bf16(u16 x) { return bits_as<float>(u32(x) << 16); }

void arithmetic() {
    CASE(64, "add.f32x2 d, ab, bc", pair(a + b, b + c));
    CASE(64, "sub.rn.ftz.f32x2 d, ab, bc", pair(flushed(flushed(a) - flushed(b)), flushed(flushed(b) - flushed(c))));
    CASE(64, "mul.rn.f32x2 d, ab, bc", pair(a * b, b * c));
    CASE(64, "fma.rn.f32x2 d, ab, bc, ca", pair(std::fma(a, b, c), std::fma(b, c, a)));
    CASE(64, "fma.rp.f32x2 d, ab, bc, ca", pair(fma_toward(FE_UPWARD, a, b, c), fma_toward(FE_UPWARD, b, c, a)));
    CASE(32, "add.f32.f16 d, i, c", card_bits(as_f16(low_bits(a)) + c));
    CASE(32, "sub.rz.f32.bf16 d, h, c", card_bits(fma_toward(FE_TOWARDZERO, c, -1, as_bf16(high_bits(b)))));
    CASE(32, "fma.rn.f32.bf16 d, h, i, c", card_bits(std::fma(as_bf16(high_bits(b)), as_bf16(low_bits(a)), c)));
    CASE(32, "min.f32 d, a, b, c", card_bits(lesser(lesser(a, b), c)));
    CASE(32, "max.ftz.f32 d, a, b, c", card_bits(greater(greater(flushed(a), flushed(b)), flushed(c))));
    CASE(32, "max.abs.f32 d, a, b, c", card_bits(greater(greater(fabsf(a), fabsf(b)), fabsf(c))));
    CASE(32, "min.NaN.f32 d, a, b, c", card_bits(a != a || b != b || c != c ? NAN : lesser(lesser(a, b), c)));
}

float relu(float x) { return x <= 0 ? 0 : x; }
u32 fp4(float x) { return __nv_cvt_float_to_fp4(x, __NV_E2M1, cudaRoundNearest); }
u32 fp6(float x, __nv_fp6_interpretation_t kind) { return __nv_cvt_float_to_fp6(x, kind, cudaRoundNearest); }
u32 scale(float x, __nv_saturation_t limit, cudaRoundMode mode) { return __nv_cvt_float_to_e8m0(x, limit, mode); }
u32 halves(__half2_raw x) { return x.x | u32(x.y) << 16; }
u32 relu_halves(u32 x) { return (x & 0x8000 ? 0 : x & 0xffff) | (x >> 31 ? 0 : x & 0xffff0000); }

void conversions() {
    CASE(8, "cvt.rn.satfinite.e2m1x2.f32 d, a, b", fp4(a) << 4 | fp4(b));
    CASE(8, "cvt.rn.satfinite.relu.e2m1x2.f32 d, a, b", fp4(relu(a)) << 4 | fp4(relu(b)));
    CASE(16, "cvt.rn.satfinite.e2m3x2.f32 d, a, b", fp6(a, __NV_E2M3) << 8 | fp6(b, __NV_E2M3));
    CASE(16, "cvt.rn.satfinite.relu.e3m2x2.f32 d, a, b", fp6(relu(a), __NV_E3M2) << 8 | fp6(relu(b), __NV_E3M2));
    CASE(32, "cvt.rn.f16x2.e2m1x2 d, n", halves(__nv_cvt_fp4x2_to_halfraw2(low_bits(a), __NV_E2M1)));
    CASE(32, "cvt.rn.relu.f16x2.e2m1x2 d, n", relu_halves(halves(__nv_cvt_fp4x2_to_halfraw2(low_bits(a), __NV_E2M1))));
    CASE(32, "and.b16 i, i, 0x3f3f; cvt.rn.f16x2.e2m3x2 d, i",
         halves(__nv_cvt_fp6x2_to_halfraw2(low_bits(a) & 0x3f3f, __NV_E2M3)));
    CASE(32, "and.b16 i, i, 0x3f3f; cvt.rn.f16x2.e3m2x2 d, i",
         halves(__nv_cvt_fp6x2_to_halfraw2(low_bits(a) & 0x3f3f, __NV_E3M2)));
    CASE(16, "cvt.rz.ue8m0x2.f32 d, a, b", scale(a, __NV_NOSAT, cudaRoundZero) << 8 | scale(b, __NV_NOSAT, cudaRoundZero));
    CASE(16, "cvt.rp.satfinite.ue8m0x2.f32 d, a, b",
         scale(a, __NV_SATFINITE, cudaRoundPosInf) << 8 | scale(b, __NV_SATFINITE, cudaRoundPosInf));
    CASE(16, ".reg .b32 w; mov.b32 w, b; cvt.rp.ue8m0x2.bf16x2 d, w",
         scale(as_bf16(high_bits(b)), __NV_NOSAT, cudaRoundPosInf) << 8 | scale(as_bf16(low_bits(b)), __NV_NOSAT, cudaRoundPosInf));
    CASE(32, "cvt.rn.bf16x2.ue8m0x2 d, h", bits_as<u32>(__nv_cvt_e8m0x2_to_bf162raw(high_bits(b))));
}

// ---- Accesses of 256 bits ----

__global__ void rotate_words(const u32 *from, u32 *to) {
    asm volatile("{.reg .b32 w<8>; .reg .b64 l<4>;"
                 "ld.global.nc.L2::evict_first.v8.b32 {w0, w1, w2, w3, w4, w5, w6, w7}, [%0];"
                 "st.global.v8.b32 [%1], {w1, w2, w3, w4, w5, w6, w7, w0};"
                 "ld.global.v4.b64 {l0, l1, l2, l3}, [%1];"
                 "st.global.v4.b64 [%1], {l1, l2, l3, l0};}" ::"l"(from + 8 * threadIdx.x), "l"(to + 8 * threadIdx.x) : "memory");
}

void accesses() {
    u32 *from = managed<u32>(8 * 41), *to = managed<u32>(8 * 40);
    for (int i = 0; i < 8 * 40; i++) from[i] = i;
    rotate_words<<<1, 40>>>(from, to);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < 8 * 40; i++) EXPECT(to[i], i / 8 * 8 + (i + 3) % 8);
}

// ---- Products ----

struct Lane {
    u32 a[4], b[4], metadata, scales[2];
    float sums[4];
};

enum Type { E4M3, E5M2, E3M2, E2M3, E2M1, PACKED_E2M1, UE8M0, UE4M3 };

double value_of(Type type, u32 bits) {
    if (type == UE8M0) return std::ldexp(1, int(bits) - 127);
    if (type == E2M1 || type == PACKED_E2M1) return __half2float(__nv_cvt_fp4_to_halfraw(bits >> (type == E2M1 ? 2 : 0) & 15, __NV_E2M1));
    if (type == E3M2 || type == E2M3) return __half2float(__nv_cvt_fp6_to_halfraw(bits, type == E3M2 ? __NV_E3M2 : __NV_E2M3));
    return __half2float(__nv_cvt_fp8_to_halfraw(bits, type == E5M2 ? __NV_E5M2 : __NV_E4M3));
}

// Finite numbers, with zeros for padding, and scales near 1.
u32 any_word(Type type) {
    const u32 masks[] = {0xbfbfbfbf, 0xbfbfbfbf, 0x3f3f3f3f, 0x3f3f3f3f, 0x3c3c3c3c, ~0u, 0x03030303, 0x0f0f0f0f};
    return (engine() & masks[type]) + (type == UE8M0 ? 0x7e7e7e7e : type == UE4M3 ? 0x30303030 : 0);
}

struct Form {
    Type a, b, scale;
    int k, scale_count, byte_a, thread_a, byte_b, thread_b;
    bool sparse;
};

// Number k of a line, which the four lanes of a quad share, in registers that are `step` apart.
double number(const Lane *quad, u32 (Lane::*registers)[4], int first, int step, Type type, int k) {
    int bits = type == PACKED_E2M1 ? 4 : 8, word = k * bits / 32;
    return value_of(type, (quad[word % 4].*registers)[first + word / 4 * step] >> k * bits % 32 & ((1 << bits) - 1));
}

// Each digit of the metadata places two stored bytes among four. A lane has the digits of half a row.
double a_at(const Lane *lanes, const Form &f, int row, int k) {
    const Lane *quad = lanes + row % 8 * 4;
    if (!f.sparse) return number(quad, &Lane::a, row / 8, 2, f.a, k);
    int per_byte = f.a == PACKED_E2M1 ? 2 : 1, byte = k / per_byte, group = byte / 4;
    u32 digit = quad[group / 8 * 2 + row / 8].metadata >> group % 8 * 4;
    for (int i = 0; i < 2; i++)
        if ((digit >> 2 * i & 3) == byte % 4) return number(quad, &Lane::a, row / 8, 2, f.a, (2 * group + i) * per_byte + k % per_byte);
    return 0;
}

template <class F> __global__ void multiply(F f, Lane *lanes) { f(lanes[threadIdx.x]); }

template <class F> void check_product(const char *name, Form f, F on_device) {
    static Lane *results = managed<Lane>(32);
    Lane lanes[32];
    for (Lane &lane : lanes) {
        for (int i = 0; i < 4; i++) lane.a[i] = any_word(f.a), lane.b[i] = any_word(f.b), lane.sums[i] = engine() % 64;
        for (int i = 0; i < 8; i++) lane.metadata = lane.metadata << 4 | "\x4\x8\x9\xc\xd\xe"[engine() % 6];
        lane.scales[0] = any_word(f.scale), lane.scales[1] = any_word(f.scale);
    }
    memcpy(results, lanes, sizeof lanes);
    multiply<<<1, 32>>>(on_device, results);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < 128; i++) {
        int lane = i / 4, row = lane / 4 + i % 4 / 2 * 8, column = lane % 4 * 2 + i % 2;
        double sum = lanes[lane].sums[i % 4], size = sum;
        for (int k = 0; k < f.k; k++) {
            double term = a_at(lanes, f, row, k) * number(lanes + 4 * column, &Lane::b, 0, 1, f.b, k);
            int block = k * f.scale_count / f.k;
            if (f.scale_count)
                term *= value_of(f.scale, lanes[row % 8 * 4 + 2 * f.thread_a + row / 8].scales[0] >> 8 * (f.byte_a + block) & 255) *
                        value_of(f.scale, lanes[4 * column + f.thread_b].scales[1] >> 8 * (f.byte_b + block) & 255);
            sum += term, size += std::fabs(term);
        }
        if (std::fabs(results[lane].sums[i % 4] - sum) <= size * 1e-6) continue;
        printf("%s: %g in row %d and column %d, not %g\n", name, results[lane].sums[i % 4], row, column, sum);
        return;
    }
}

#define DENSE " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}"
#define SPARSE " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0"
#define SP ".sp::ordered_metadata"
#define PRODUCT(sp, text, ...)                                                                                \
    check_product(text, __VA_ARGS__, [] __device__(Lane & l) {                                                \
        asm("mma" sp ".sync.aligned." text ";"                                                                \
            : "+f"(l.sums[0]), "+f"(l.sums[1]), "+f"(l.sums[2]), "+f"(l.sums[3])                              \
            : "r"(l.a[0]), "r"(l.a[1]), "r"(l.a[2]), "r"(l.a[3]), "r"(l.b[0]), "r"(l.b[1]), "r"(l.b[2]),      \
              "r"(l.b[3]), "r"(l.metadata), "r"(l.scales[0]), "r"(l.scales[1]), "h"(u16(1)));                 \
    })

void products() {
    PRODUCT("", "m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e5m2.f32" DENSE, {E2M1, E5M2, UE8M0, 32});
    PRODUCT("", "m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m3.f32" DENSE, {E3M2, E2M3, UE8M0, 32});
    PRODUCT("", "m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e4m3.e2m1.f32.ue8m0" DENSE ", %13, {3, %15}, %14, {%15, 2}",
            {E4M3, E2M1, UE8M0, 32, 1, 3, 1, 1, 2});
    PRODUCT("", "m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0" DENSE ", %13, {2, 0}, %14, {0, 3}",
            {PACKED_E2M1, PACKED_E2M1, UE8M0, 64, 2, 2, 0, 0, 3});
    PRODUCT("", "m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3" DENSE ", %13, {0, 1}, %14, {0, 1}",
            {PACKED_E2M1, PACKED_E2M1, UE4M3, 64, 4, 0, 1, 0, 1});
    PRODUCT(SP, "m16n8k64.row.col.kind::f8f6f4.f32.e2m3.e4m3.f32" SPARSE, {E2M3, E4M3, UE8M0, 64, 0, 0, 0, 0, 0, true});
    PRODUCT(SP, "m16n8k128.row.col.kind::mxf4nvf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0" SPARSE ", %13, {0, 1}, %14, {2, 0}",
            {PACKED_E2M1, PACKED_E2M1, UE8M0, 128, 2, 0, 1, 2, 0, true});
}

// ---- Four rows of a tensor ----

const int ROWS = 10, COLUMNS = 12, BOX = 8, FIRST_COLUMN = 8;

__global__ void gather(const __grid_constant__ CUtensorMap map, int4 rows, u32 *out) {
    __shared__ alignas(128) u32 box[4 * BOX];
    __shared__ u64 full;
    asm volatile("mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%1], %8;"
                 "cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes"
                 " [%0], [%2, {%3, %4, %5, %6, %7}], [%1];"
                 "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%1], 0; @!p bra again; }" ::"r"(
                     u32(__cvta_generic_to_shared(box))),
                 "r"(u32(__cvta_generic_to_shared(&full))), "l"(&map), "r"(FIRST_COLUMN), "r"(rows.x), "r"(rows.y),
                 "r"(rows.z), "r"(rows.w), "n"(sizeof box)
                 : "memory");
    for (int i = 0; i < 4 * BOX; i++) out[i] = box[i];
}

// Its elements are 1, 2, 3 and so on.
CUtensorMap counting_tensor(u32 rank, u32 box_rows) {
    u32 *numbers = managed<u32>(ROWS * COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++) numbers[i] = i + 1;
    decltype(cuTensorMapEncodeTiled) *encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault);
    u64 sizes[] = {COLUMNS, ROWS}, strides[] = {COLUMNS * sizeof(u32)};
    u32 box[] = {BOX, box_rows}, steps[] = {1, 1};
    CUtensorMap map;
    EXPECT(encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, rank, numbers, sizes, strides, box, steps, {}, {}, {}, {}), CUDA_SUCCESS);
    return map;
}

void gathers() {
    const int rows[] = {7, ROWS, 0, 7};
    u32 *out = managed<u32>(4 * BOX);
    gather<<<1, 1>>>(counting_tensor(2, 1), {rows[0], rows[1], rows[2], rows[3]}, out);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < 4 * BOX; i++) {
        int row = rows[i / BOX], column = FIRST_COLUMN + i % BOX;
        EXPECT(out[i], (row < ROWS && column < COLUMNS ? row * COLUMNS + column + 1 : 0));
    }
}

void expect_refusal(const CUtensorMap &map) {
    gather<<<1, 1>>>(map, {}, managed<u32>(4 * BOX));
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalInstruction);
}

void tall_box() { expect_refusal(counting_tensor(2, 2)); }
void other_rank() { expect_refusal(counting_tensor(1, 1)); }
void blank_map() { expect_refusal({}); }

int main(int argc, char **argv) {
    PART(arithmetic);
    PART(conversions);
    PART(accesses);
    PART(products);
    PART(gathers);
    PART(tall_box);
    PART(other_rank);
    PART(blank_map);
}
