// Tensor maps and the copies that use them: ranks, edges, strides, swizzles, interleaving, im2col, stores,
// reductions, multicast, maps that a kernel makes, and what the driver or the card refuses. A copy prints
// a hash of what it wrote, and a load also whether it brought as many bytes as its box has.
// With a file's name as its argument, it also writes all that memory there.
// nvcc: -gencode arch=compute_90a,code=[sm_90a,compute_90a] -lcuda
#include "common.cuh"
#include <cuda.h>
#include <functional>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int BOX_BYTES = 8 << 10, TENSOR_BYTES = 32 << 10;
enum Operation { LOAD, STORE, ADD, MIN, MAX, INC, DEC, AND, OR, XOR };
enum Type { U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16, F32_FTZ, TF32, TF32_FTZ };
const int bytes_of[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

struct Copy {
    int operation = LOAD, type = U16, rank = 2;
    uint64_t sizes[5] = {40, 6, 4, 3, 2}, strides[4] = {96, 768, 3840, 15360};
    uint32_t box[5] = {16, 3, 2, 2, 2}, steps[5] = {1, 1, 1, 1, 1};
    int at[5] = {8, 1, 1, 0, 0};
    int interleave = 0, swizzle = 0, promotion = 0, fill = 0;
    bool im2col = false;
    int lower[3] = {}, upper[3] = {};
    uint16_t offsets[3] = {};
    int address = 0, place = 0; // offsets in the tensor's memory and in shared memory
    int named_rank = 0;         // of the instruction, if it is another
    uint32_t bytes = 0;         // that a load is expected to bring
};

// ---- Kernels ----

__device__ uint32_t shared_address(const void *p) { return (uint32_t)__cvta_generic_to_shared(p); }

// It gives up, since a wrong count of bytes never completes the phase.
__device__ bool completes(uint32_t barrier) {
    uint32_t done = 0;
    for (int i = 0; i < 200 && !done; i++) {
        __nanosleep(1000);
        asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done) : "r"(barrier) : "memory");
    }
    return done;
}

#define AT_1 "{%3}"
#define AT_2 "{%3,%4}"
#define AT_3 "{%3,%4,%5}"
#define AT_4 "{%3,%4,%5,%6}"
#define AT_5 "{%3,%4,%5,%6,%7}"
#define RUN(text) asm volatile(text :: "r"(box), "l"(map), "r"(barrier), "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), \
    "r"(c.at[3]), "r"(c.at[4]), "h"(c.offsets[0]), "h"(c.offsets[1]), "h"(c.offsets[2]) : "memory")
#define INTO ".shared::cluster.global"
#define SIGNALS ".mbarrier::complete_tx::bytes [%0], [%1, "
#define TILED(n) \
    if (rank == n && !c.im2col && c.operation == LOAD) { \
        RUN("cp.async.bulk.prefetch.tensor." #n "d.L2.global.tile [%1, " AT_##n "];"); \
        RUN("cp.async.bulk.tensor." #n "d" INTO ".tile" SIGNALS AT_##n "], [%2];"); \
    } \
    if (rank == n && !c.im2col && c.operation == STORE) RUN("cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group [%1, " AT_##n "], [%0];");
#define IM2COL(n, offsets) \
    if (rank == n && c.im2col && c.operation == LOAD) RUN("cp.async.bulk.tensor." #n "d" INTO ".im2col" SIGNALS AT_##n "], [%2], " offsets ";"); \
    if (rank == n && c.im2col && c.operation == STORE) RUN("cp.async.bulk.tensor." #n "d.global.shared::cta.im2col_no_offs.bulk_group [%1, " AT_##n "], [%0];");
#define REDUCE(OP, op) \
    if (c.operation == OP) RUN("cp.reduce.async.bulk.tensor.2d.global.shared::cta." #op ".tile.bulk_group [%1, " AT_2 "], [%0];");

__device__ void expect(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(barrier), "r"(bytes) : "memory");
}

__device__ void copy_by(const CUtensorMap *map, const Copy &c, uint32_t *image, int *is_complete) {
    __shared__ alignas(1024) uint32_t memory[BOX_BYTES / 4];
    __shared__ uint64_t mbarrier;
    uint32_t box = shared_address(memory) + c.place, barrier = shared_address(&mbarrier);
    for (int i = threadIdx.x; i < BOX_BYTES / 4; i += blockDim.x) memory[i] = image[i];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
        int rank = c.named_rank ? c.named_rank : c.rank;
        expect(barrier, c.bytes);
        TILED(1) TILED(2) TILED(3) TILED(4) TILED(5)
        IM2COL(3, "{%8}") IM2COL(4, "{%8,%9}") IM2COL(5, "{%8,%9,%10}")
        REDUCE(ADD, add) REDUCE(MIN, min) REDUCE(MAX, max) REDUCE(INC, inc) REDUCE(DEC, dec)
        REDUCE(AND, and) REDUCE(OR, or) REDUCE(XOR, xor)
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
        *is_complete = completes(barrier);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < BOX_BYTES / 4; i += blockDim.x) image[i] = memory[i];
}

__global__ void copy(const __grid_constant__ CUtensorMap map, Copy c, uint32_t *image, int *is_complete) {
    copy_by(&map, c, image, is_complete);
}

#define REPLACE(field, type, value, ...) \
    asm volatile("tensormap.replace.tile." #field ".shared::cta.b1024." #type " [%0], " value ";" \
                 :: "r"(shared_address(&draft)), ##__VA_ARGS__ : "memory")

// It fills in a map of zeros, as Triton does.
template <int TYPE>
__global__ void copy_by_own_map(CUtensorMap *map, char *tensor, Copy c, uint32_t *image, int *is_complete) {
    __shared__ CUtensorMap draft;
    ((uint32_t *)&draft)[threadIdx.x] = 0;
    __syncwarp();
    if (threadIdx.x == 0) {
        REPLACE(global_address, b64, "%1", "l"(tensor));
        REPLACE(rank, b32, "1");
        REPLACE(box_dim, b32, "0, %1", "r"(c.box[0]));
        REPLACE(box_dim, b32, "1, %1", "r"(c.box[1]));
        REPLACE(global_dim, b32, "0, %1", "r"((uint32_t)c.sizes[0]));
        REPLACE(global_dim, b32, "1, %1", "r"((uint32_t)c.sizes[1]));
        REPLACE(global_stride, b64, "0, %1", "l"(c.strides[0]));
        REPLACE(element_stride, b32, "0, 1");
        REPLACE(element_stride, b32, "1, %1", "r"(c.steps[1]));
        REPLACE(elemtype, b32, "%1", "n"(TYPE));
        REPLACE(interleave_layout, b32, "0");
        REPLACE(swizzle_mode, b32, "2");
        REPLACE(fill_mode, b32, "%1", "n"(int(TYPE >= 6)));
    }
    __syncwarp();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
                 "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" :: "l"(map), "r"(shared_address(&draft)) : "memory");
    copy_by(map, c, image, is_complete);
}

// Block 1 loads for blocks 0, 1 and 3.
__global__ void __cluster_dims__(4) multicast(const __grid_constant__ CUtensorMap tensor_map, Copy c, uint32_t *image) {
    __shared__ alignas(128) uint32_t memory[32];
    __shared__ uint64_t mbarrier;
    const CUtensorMap *map = &tensor_map;
    uint32_t box = shared_address(memory), barrier = shared_address(&mbarrier);
    for (uint32_t &word : memory) word = 0;
    expect(barrier, c.bytes);
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    if (blockIdx.x == 1) RUN("cp.async.bulk.tensor.2d" INTO ".multicast::cluster" SIGNALS AT_2 "], [%2], %8;");
    memory[31] = completes(barrier);
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    for (int i = 0; i < 32; i++) image[blockIdx.x * 32 + i] = memory[i];
}

// ---- Running one ----

FILE *raw;
char *tensor;
uint32_t *image;
int *is_complete;

CUresult encode(CUtensorMap *map, const Copy &c) {
    auto type = (CUtensorMapDataType)c.type;
    auto interleave = (CUtensorMapInterleave)c.interleave;
    auto swizzle = (CUtensorMapSwizzle)c.swizzle;
    auto promotion = (CUtensorMapL2promotion)c.promotion;
    auto fill = (CUtensorMapFloatOOBfill)c.fill;
    if (c.im2col)
        return cuTensorMapEncodeIm2col(map, type, c.rank, tensor + c.address, c.sizes, c.strides, c.lower, c.upper,
                                       c.box[0], c.box[1], c.steps, interleave, swizzle, promotion, fill);
    return cuTensorMapEncodeTiled(map, type, c.rank, tensor + c.address, c.sizes, c.strides, c.box, c.steps,
                                  interleave, swizzle, promotion, fill);
}

uint32_t promised_bytes(const Copy &c) {
    uint32_t bytes = c.interleave ? 8 << c.interleave : bytes_of[c.type] * c.box[0];
    if (c.im2col) return bytes * c.box[1];
    for (int axis = !c.interleave; axis < c.rank; axis++)
        if (!c.interleave || axis != c.rank - 2) bytes *= (c.box[axis] + c.steps[axis] - 1) / c.steps[axis];
    return bytes;
}

// Each half word tells its place, unless the values matter.
void fill(void *device, int bytes, uint16_t first, bool at_random) {
    static const uint32_t odd[] = {0x3f801000, 0x3f803000, 0x3f801001, 0x00001fff, 0x807ff000, 0x7f800001,
                                   0xffc12345, 0x7f7fffff, 0x80000000, 0x7f800000, 0x00000005, 0x00400000};
    std::vector<uint32_t> words(bytes / 4);
    for (uint32_t i = 0; i < words.size(); i++) {
        uint32_t bits = mix(i + first);
        words[i] = !at_random ? uint16_t(first + 2 * i) | (first + 2 * i + 1) << 16 : bits % 2 ? odd[bits / 2 % 12] : mix(bits);
    }
    CHECK(cudaMemcpy(device, words.data(), bytes, cudaMemcpyHostToDevice));
}

using Launch = std::function<void(const CUtensorMap &, const Copy &)>;

// Returns false if the context is lost.
bool run(const std::string &name, Copy c, const Launch &launch) {
    CUtensorMap map;
    CUresult encoded = encode(&map, c);
    printf("%s: ", name.c_str());
    if (encoded || !launch) return printf("encoding gives %d\n", encoded), true;
    bool at_random = c.operation > STORE || c.type >= F32_FTZ;
    fill(tensor, TENSOR_BYTES, 0, at_random);
    fill(image, BOX_BYTES, 0x8000, at_random);
    c.bytes = c.operation == LOAD ? promised_bytes(c) : 0;
    CHECK(cudaMemset(is_complete, 0, sizeof *is_complete));
    launch(map, c);
    if (cudaError_t error = cudaDeviceSynchronize()) return puts(cudaGetErrorName(error)), false;
    std::vector<uint32_t> words = c.operation == LOAD ? to_host(image, BOX_BYTES / 4) : to_host((uint32_t *)tensor, TENSOR_BYTES / 4);
    uint32_t hash = 0;
    for (uint32_t word : words) hash = mix(hash ^ word);
    printf("%08x%s\n", hash, to_host(is_complete, 1)[0] ? "" : ", not complete");
    if (raw) fprintf(raw, "%s\n%zu\n", name.c_str(), 4 * words.size()), fwrite(words.data(), 4, words.size(), raw);
    return true;
}

// ---- The cases ----

struct Case { std::string name; Copy copy; Launch launch; };
std::vector<Case> cases;
const Launch plain = [](const CUtensorMap &map, const Copy &c) { copy<<<1, 32>>>(map, c, image, is_complete); };

// Each starts from `base`, and is named by what it changes.
#define CASE(launch, ...) do { Copy c = base; __VA_ARGS__; cases.push_back({prefix + #__VA_ARGS__, c, launch}); } while (0)
#define COPY(...) CASE(plain, __VA_ARGS__)
#define ENCODE(...) CASE(nullptr, __VA_ARGS__)

void add_tiled(Copy base, std::string prefix) {
    COPY(c.rank = 1); COPY(c.rank = 2); COPY(c.rank = 3); COPY(c.rank = 4); COPY(c.rank = 5);
    COPY(c.sizes[0] = 37, c.at[0] = 24, c.at[1] = 4);
    COPY(c.type = U8, c.sizes[0] = 37, c.at[0] = 32);
    COPY(c.rank = 5, c.at[2] = 3, c.at[4] = 1);
    COPY(c.rank = 3, c.box[1] = 5, c.steps[1] = 2, c.box[2] = 3, c.steps[2] = 3);
    COPY(c.steps[0] = 2);
    COPY(c.swizzle = 1, c.box[1] = 12);
    COPY(c.swizzle = 2, c.box[0] = 32, c.box[1] = 12);
    COPY(c.swizzle = 3, c.box[0] = 64, c.rank = 3, c.box[1] = 6, c.place = 384);
    COPY(c.swizzle = 3, c.box[1] = 12);
    COPY(c.swizzle = 2, c.box[0] = 24, c.box[1] = 12);
    COPY(c.type = TF32, c.at[0] = 0); COPY(c.type = TF32_FTZ, c.at[0] = 0); COPY(c.type = F32_FTZ, c.at[0] = 0);
    base.rank = 3, base.sizes[0] = 5, base.at[0] = 1, base.box[0] = 8, base.strides[0] = 192, base.strides[1] = 1536;
    COPY(c.interleave = 1); COPY(c.interleave = 2, c.swizzle = 1); COPY(c.interleave = 1, c.rank = 4);
    COPY(c.interleave = 1, c.swizzle = 3); COPY(c.interleave = 1, c.steps[0] = 2);
    COPY(c.interleave = 1, c.box[0] = 3); COPY(c.interleave = 1, c.type = U32, c.box[0] = 4, c.steps[1] = 2);
}

void add_im2col(Copy base, std::string prefix) {
    base.im2col = true, base.rank = 4, base.box[1] = 40;
    COPY(c.rank = 3); COPY(c.rank = 4); COPY(c.rank = 5, c.box[1] = 100);
    COPY(c.lower[0] = 1, c.upper[1] = -1); COPY(c.upper[0] = -2, c.steps[1] = 2, c.steps[2] = 2);
    COPY(c.steps[3] = 2); COPY(c.swizzle = 2, c.box[0] = 32, c.at[0] = 16);
    if (base.operation != LOAD) return;
    COPY(c.lower[0] = -1, c.lower[1] = -2, c.upper[0] = -1, c.upper[1] = 1, c.at[1] = -1, c.offsets[0] = 2, c.offsets[1] = 1);
    COPY(c.rank = 5, c.box[1] = 100, c.lower[2] = -1, c.offsets[2] = 1, c.type = F16, c.fill = 1);
    COPY(c.interleave = 1, c.sizes[0] = 5, c.at[0] = 1, c.box[0] = 8, c.box[1] = 24);
    COPY(c.upper[0] = -3, c.at[1] = 4);
    ENCODE(c.rank = 2); ENCODE(c.box[1] = 0); ENCODE(c.box[1] = 1024); ENCODE(c.box[1] = 1025); ENCODE(c.box[0] = 0);
    ENCODE(c.box[0] = 12); ENCODE(c.lower[0] = -128); ENCODE(c.lower[0] = -129); ENCODE(c.upper[1] = 128);
    ENCODE(c.rank = 5, c.upper[2] = 15); ENCODE(c.rank = 5, c.upper[2] = 16); ENCODE(c.rank = 3, c.lower[0] = -32768);
    ENCODE(c.lower[0] = 5); ENCODE(c.lower[0] = 6); ENCODE(c.lower[1] = 4); ENCODE(c.lower[0] = 7);
}

void add_reductions(Copy base, std::string prefix) {
    for (int type : {U32, S32, U64, F16, F32, F64, BF16, F32_FTZ, TF32}) {
        base.type = type, base.box[0] = 48 / bytes_of[type], base.sizes[0] = 80 / bytes_of[type] - 1, base.at[0] = 32 / bytes_of[type];
        prefix = "type " + std::to_string(type) + ", ";
        COPY(c.operation = ADD);
        if (type <= F16 || type == BF16) { COPY(c.operation = MIN); COPY(c.operation = MAX); }
        if (type == U32) { COPY(c.operation = INC); COPY(c.operation = DEC); }
        if (type <= U64) { COPY(c.operation = AND); COPY(c.operation = OR); COPY(c.operation = XOR); }
    }
    base.box[0] = 16, base.at[0] = 0, prefix = "";
    COPY(c.operation = MIN, c.type = F32); COPY(c.operation = ADD, c.type = U16);
    COPY(c.operation = MAX, c.type = S64, c.sizes[0] = 8); COPY(c.operation = ADD, c.type = S64, c.sizes[0] = 8);
    COPY(c.operation = AND, c.type = S64, c.sizes[0] = 8);
}

template <int TYPE> void add_own_map(int type) {
    Copy c;
    c.type = type, c.box[0] = 64 / bytes_of[type], c.sizes[0] = 48 / bytes_of[type], c.at[0] = 0, c.box[1] = 8, c.steps[1] = 2;
    cases.push_back({"own map of type " + std::to_string(TYPE), c, [](const CUtensorMap &, const Copy &c) {
        copy_by_own_map<TYPE><<<1, 32>>>(device_zeros<CUtensorMap>(1), tensor, c, image, is_complete);
    }});
}

void add_the_rest(Copy base, std::string prefix) {
    Launch moved = [](CUtensorMap map, const Copy &c) {
        printf("%d %d ", cuTensorMapReplaceAddress(&map, tensor + 8), cuTensorMapReplaceAddress(&map, nullptr));
        CHECK(cuTensorMapReplaceAddress(&map, tensor + 160));
        plain(map, c);
    };
    Launch to_several = [](const CUtensorMap &map, const Copy &c) {
        multicast<<<4, 1>>>(map, c, image);
        CHECK(cudaMemcpy(is_complete, image + 31, sizeof(int), cudaMemcpyDeviceToDevice));
    };
    CASE(moved, c.address = 16);
    CASE(to_several, c.offsets[0] = 0b1011);
    COPY(c.at[0] = -8, c.at[1] = -1); COPY(c.at[1] = 1000);
    base.fill = 1, base.sizes[0] = 9, prefix = "NaN, ";
    COPY(c.type = F16); COPY(c.type = BF16); COPY(c.type = F32); COPY(c.type = F64); COPY(c.type = TF32);
    base = Copy(), prefix = "";
    COPY(c.at[0] = 3); COPY(c.place = 16); COPY(c.named_rank = 3); COPY(c.operation = STORE, c.at[1] = -1);
    ENCODE(c.rank = 0); ENCODE(c.rank = 6); ENCODE(c.type = 13); ENCODE(c.type = 99); ENCODE(c.address = 8);
    ENCODE(c.sizes[1] = 0); ENCODE(c.sizes[1] = 1ull << 32); ENCODE(c.sizes[1] = (1ull << 32) + 1);
    ENCODE(c.strides[0] = 0); ENCODE(c.strides[0] = 16); ENCODE(c.strides[0] = 88); ENCODE(c.strides[0] = 1ull << 40);
    ENCODE(c.box[1] = 0); ENCODE(c.box[1] = 256); ENCODE(c.box[1] = 257); ENCODE(c.box[0] = 12);
    ENCODE(c.type = U32, c.box[0] = 256, c.box[1] = 227); ENCODE(c.type = U32, c.box[0] = 256, c.box[1] = 228);
    ENCODE(c.type = U32, c.box[0] = 256, c.box[1] = 229); ENCODE(c.type = U64, c.box[0] = 256, c.box[1] = 256);
    ENCODE(c.steps[0] = 0); ENCODE(c.steps[1] = 0); ENCODE(c.steps[1] = 8); ENCODE(c.steps[1] = 9);
    ENCODE(c.interleave = 1); ENCODE(c.rank = 3, c.interleave = 3); ENCODE(c.rank = 3, c.interleave = 2);
    ENCODE(c.rank = 3, c.interleave = 2, c.swizzle = 1, c.address = 16);
    ENCODE(c.rank = 3, c.interleave = 2, c.swizzle = 1, c.strides[0] = 80);
    ENCODE(c.swizzle = 1, c.box[0] = 24); ENCODE(c.swizzle = 4); ENCODE(c.swizzle = 9);
    ENCODE(c.promotion = 3); ENCODE(c.promotion = 4); ENCODE(c.fill = 1); ENCODE(c.type = F32, c.fill = 2);
}

// A fault spoils the process, so a new one takes the cases after it.
int main(int argc, char **argv) {
    Copy store;
    store.operation = STORE;
    add_tiled({}, "load, "), add_tiled(store, "store, ");
    add_im2col({}, "im2col load, "), add_im2col(store, "im2col store, ");
    add_reductions({}, "");
    add_own_map<0>(U8), add_own_map<3>(S32), add_own_map<5>(S64), add_own_map<6>(F16), add_own_map<7>(F32);
    add_own_map<8>(F32_FTZ), add_own_map<9>(F64), add_own_map<10>(BF16), add_own_map<11>(TF32), add_own_map<12>(TF32_FTZ);
    add_the_rest({}, "");
    raw = argc > 1 ? fopen(argv[1], "wb") : nullptr;
    auto next = (size_t *)mmap(nullptr, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int status = 0; *next < cases.size(); wait(&status)) {
        if (status) return 1;
        if (fork()) continue;
        tensor = device_zeros<char>(TENSOR_BYTES), image = device_zeros<uint32_t>(BOX_BYTES / 4), is_complete = device_zeros<int>(1);
        for (bool goes_on = true; goes_on && *next < cases.size();) {
            const Case &c = cases[(*next)++];
            goes_on = run(c.name, c.copy, c.launch);
        }
        exit(0);
    }
}
