// Gives cuSPARSE malformed matrices, and operands of which only a part has values.
#include "cusparse_common.cuh"
#include <functional>
#include <map>

size_t size;
int bytes, total;
const int n = 8;

float *spare() { return floats(Floats(4096, 1)); }
int *room() { return ints(Ints(4096)); }
// The arrays of a Sparse as the legacy routines take them.
#define PATTERN (int *)a.offsets, (int *)a.indices
#define MATRIX describe(f.base), (float *)a.values, PATTERN
#define BLOCKS n / 2, a.count
#define SQUARE Dense(solvable(n, F32), F32)

template <class Info> Info created(cusparseStatus_t (*create)(Info *)) {
    Info info;
    CHECK(create(&info));
    return info;
}

using Call = std::function<int(Sparse &, const Form &)>;
#define CALL(...) [](Sparse &a, const Form &f) -> int { __VA_ARGS__; }
enum { LEGACY = 1, NO_INDICES = 2 };

Call spmv(cusparseOperation_t op) {
    return [=](Sparse &a, const Form &) { return cusparseSpMV(h, op, &one, a.descr, SQUARE.vector, &one, SQUARE.vector, F32, {}, work); };
}
Call spmm(cusparseOperation_t op) {
    return [=](Sparse &a, const Form &) { return cusparseSpMM(h, op, N, &one, a.descr, SQUARE.descr, &one, SQUARE.descr, F32, {}, work); };
}
Call spgemm(bool is_left) {
    return [=](Sparse &a, const Form &f) {
        Sparse b(solvable(n, F32), f, F32), c(Host{n, n}, f, F32);
        return cusparseSpGEMM_compute(h, N, N, &one, is_left ? a.descr : b.descr, is_left ? b.descr : a.descr, &zero, c.descr, F32, {}, created(cusparseSpGEMM_createDescr), &size, work);
    };
}
// The analysis sees the matrix while it is still whole.
#define AFTER_ANALYSIS(Info, analysis, ...) CALL(auto info = created(cusparseCreate##Info); { Sparse a(solvable(n, F32), f, F32); CHECK(analysis); } return __VA_ARGS__)
#define FACTOR(name, Info, ...) AFTER_ANALYSIS(Info, cusparseS##name##_analysis(h, __VA_ARGS__, info, LEVELS, work), cusparseS##name(h, __VA_ARGS__, info, LEVELS, work))
// The first row of a matrix as a vector.
#define ON_VECTOR(...) CALL(cusparseSpVecDescr_t v; CHECK(cusparseCreateSpVec(&v, n, n, a.indices, a.values, f.index, f.base, F32)); return __VA_ARGS__)

const struct Routine {
    const char *name;
    std::vector<cusparseFormat_t> formats;
    int traits;
    Call call;
} routines[] = {
    {"SpMV", {COO, CSR, CSC, BSR, SLICED}, 0, spmv(N)},
    {"SpMV transposed", {COO, CSR, CSC, SLICED}, 0, spmv(T)},
    {"SpMM", {COO, CSR, CSC, BSR, BLOCKED}, 0, spmm(N)},
    {"SpMM transposed", {COO, CSR, CSC}, 0, spmm(T)},
    {"SDDMM", {CSR, BSR}, 0, CALL(return cusparseSDDMM(h, N, N, &one, SQUARE.descr, SQUARE.descr, &one, a.descr, F32, {}, work))},
    {"SpSV", {COO, CSR, SLICED}, 0, CALL(return cusparseSpSV_analysis(h, N, &one, a.descr, nullptr, nullptr, F32, {}, created(cusparseSpSV_createDescr), work))},
    {"SpSM", {COO, CSR}, 0, CALL(return cusparseSpSM_analysis(h, T, N, &one, a.descr, SQUARE.descr, nullptr, F32, {}, created(cusparseSpSM_createDescr), work))},
    {"SpGEMM's left", {CSR}, 0, spgemm(true)},
    {"SpGEMM's right", {CSR}, 0, spgemm(false)},
    {"SpGEMMreuse", {CSR}, LEGACY, CALL(return cusparseSpGEMMreuse_nnz(h, N, N, a.descr, a.descr, Sparse(Host{n, n}, f, F32).descr, {}, created(cusparseSpGEMM_createDescr), &size, work, &size, work, &size, work))},
    {"SparseToDense", {COO, CSR, CSC}, 0, CALL(return cusparseSparseToDense(h, a.descr, SQUARE.descr, {}, work))},
    {"DenseToSparse", {BLOCKED}, 0, CALL(return cusparseDenseToSparse_convert(h, SQUARE.descr, a.descr, {}, work))},
    {"Gather", {{}}, 0, ON_VECTOR(cusparseGather(h, SQUARE.vector, v))},
    {"Scatter", {{}}, 0, ON_VECTOR(cusparseScatter(h, v, SQUARE.vector))},
    {"Axpby", {{}}, 0, ON_VECTOR(cusparseAxpby(h, &one, v, &one, SQUARE.vector))},
    {"Rot", {{}}, 0, ON_VECTOR(cusparseRot(h, &one, &one, v, SQUARE.vector))},
    {"SpVV", {{}}, 0, ON_VECTOR(cusparseSpVV(h, N, v, SQUARE.vector, &total, F32, work))},
    {"gemvi", {{}}, LEGACY, CALL(return cusparseSgemvi(h, N, n, n, &one, spare(), n, n, spare(), (int *)a.indices, &one, spare(), f.base, work))},
    {"coo2csr", {COO}, LEGACY | NO_INDICES, CALL(return cusparseXcoo2csr(h, (int *)a.offsets, a.count, n, room(), f.base))},
    {"csr2coo", {CSR}, LEGACY | NO_INDICES, CALL(return cusparseXcsr2coo(h, (int *)a.offsets, a.count, n, room(), f.base))},
    {"coosortByRow", {COO}, LEGACY, CALL(return cusparseXcoosortByRow(h, n, n, a.count, PATTERN, room(), work))},
    {"coosortByColumn", {COO}, LEGACY, CALL(return cusparseXcoosortByColumn(h, n, n, a.count, PATTERN, room(), work))},
    {"csrsort", {CSR}, LEGACY, CALL(return cusparseXcsrsort(h, n, n, a.count, describe(f.base), PATTERN, room(), work))},
    {"cscsort", {CSC}, LEGACY, CALL(return cusparseXcscsort(h, n, n, a.count, describe(f.base), PATTERN, room(), work))},
    {"csr2csc", {CSR}, LEGACY, CALL(return cusparseCsr2cscEx2(h, n, n, a.count, a.values, PATTERN, spare(), room(), room(), F32, CUSPARSE_ACTION_NUMERIC, f.base, CUSPARSE_CSR2CSC_ALG1, work))},
    {"gebsr2gebsc", {BSR}, LEGACY, CALL(return cusparseSgebsr2gebsc(h, n / 2, BLOCKS, (float *)a.values, PATTERN, 2, 2, spare(), room(), room(), CUSPARSE_ACTION_NUMERIC, f.base, work))},
    {"nnz_compress", {CSR}, LEGACY | NO_INDICES, CALL(return cusparseSnnz_compress(h, n, describe(f.base), (float *)a.values, (int *)a.offsets, room(), &total, 0))},
    {"csr2csr_compress", {CSR}, LEGACY, CALL(return cusparseScsr2csr_compress(h, n, n, describe(f.base), (float *)a.values, (int *)a.indices, (int *)a.offsets, a.count, room(), spare(), room(), room(), 0))},
    {"csr2bsrNnz", {CSR}, LEGACY, CALL(return cusparseXcsr2bsrNnz(h, ROWS, n, n, describe(f.base), PATTERN, 3, describe(), room(), &total))},
    {"csr2gebsr", {CSR}, LEGACY, CALL(return cusparseScsr2gebsr(h, ROWS, n, n, MATRIX, describe(), spare(), room(), room(), 3, 2, work))},
    {"bsr2csr", {BSR}, LEGACY, CALL(return cusparseSbsr2csr(h, ROWS, n / 2, n / 2, MATRIX, 2, describe(), spare(), room(), room()))},
    {"geam2Nnz", {CSR}, LEGACY, CALL(return cusparseXcsrgeam2Nnz(h, n, n, describe(f.base), a.count, PATTERN, describe(), 0, room(), room(), describe(), room(), &total, work))},
    {"geam2", {CSR}, LEGACY, CALL(return cusparseScsrgeam2(h, n, n, &one, describe(), 0, spare(), room(), room(), &one, describe(f.base), a.count, (float *)a.values, PATTERN, describe(), spare(), room(), room(), work))},
    {"bsrmv", {BSR}, LEGACY, CALL(return cusparseSbsrmv(h, ROWS, N, n / 2, BLOCKS, &one, MATRIX, 2, spare(), &one, spare()))},
    {"bsrmm", {BSR}, LEGACY, CALL(return cusparseSbsrmm(h, ROWS, N, N, n / 2, 5, BLOCKS, &one, MATRIX, 2, spare(), n, &one, spare(), n))},
    {"an analysis", {CSR}, LEGACY, CALL(return cusparseScsrilu02_analysis(h, n, a.count, MATRIX, created(cusparseCreateCsrilu02Info), LEVELS, work))},
    {"csrilu02", {CSR}, LEGACY, FACTOR(csrilu02, Csrilu02Info, n, a.count, MATRIX)},
    {"csric02", {CSR}, LEGACY, FACTOR(csric02, Csric02Info, n, a.count, MATRIX)},
    {"bsrilu02", {BSR}, LEGACY, FACTOR(bsrilu02, Bsrilu02Info, ROWS, BLOCKS, MATRIX, 2)},
    {"bsric02", {BSR}, LEGACY, FACTOR(bsric02, Bsric02Info, ROWS, BLOCKS, MATRIX, 2)},
    {"bsrsv2", {BSR}, LEGACY, AFTER_ANALYSIS(Bsrsv2Info, cusparseSbsrsv2_analysis(h, ROWS, N, BLOCKS, MATRIX, 2, info, LEVELS, work), cusparseSbsrsv2_solve(h, ROWS, N, BLOCKS, &one, MATRIX, 2, info, spare(), spare(), LEVELS, work))},
    {"bsrsm2", {BSR}, LEGACY, AFTER_ANALYSIS(Bsrsm2Info, cusparseSbsrsm2_analysis(h, ROWS, T, N, n / 2, 3, a.count, MATRIX, 2, info, LEVELS, work), cusparseSbsrsm2_solve(h, ROWS, T, N, n / 2, 3, a.count, &one, MATRIX, 2, info, spare(), n, spare(), n, LEVELS, work))},
};

void poke(void *array, const Form &f, int k, int64_t value) {
    int width = f.index == I64 ? 8 : 4;
    CHECK(cudaMemcpy((char *)array + k * width, &value, width, cudaMemcpyHostToDevice));
}

// Makes one index or offset wild. -1 is padding in the ELL formats, and the sorts allow either base.
void corrupt(Sparse &a, const Form &f, bool is_vector, int traits, uint32_t seed) {
    auto pick = [&](int count) { return (seed = mix(seed)) % count; };
    bool wide = f.index == I64, is_major = !is_vector && f.format != BLOCKED && (traits & NO_INDICES || pick(2));
    bool is_offset = is_major && f.format != COO;
    int k = pick(is_offset ? a.starts.size() : is_vector ? n : a.minors.size());
    const int64_t wild[] = {-2, -1000, 1000, 1 << 30, wide ? INT64_MAX : INT32_MAX, wide ? INT64_MIN : INT32_MIN, wide ? 1L << 32 : -3,
                            !is_offset ? n / f.height + 1 : k ? a.starts[k - 1] - 1 + f.base : a.starts[1] + 1 + f.base};
    poke(is_major ? a.offsets : a.indices, f, k, wild[pick(8)]);
}

// The first round leaves the matrix whole, and must succeed. Every other must fault.
void malformed(uint32_t seed, int rounds) {
    int count = 0;
    for (const Routine &routine : routines) {
        for (auto format : routine.formats) {
            for (int round = 0; round <= rounds; round++, seed++) {
                CHECK(cusparseCreate(&h));
                work = spare();
                Form f = {"", format ? format : CSR, routine.traits & LEGACY || mix(seed) & 1 ? I32 : I64, mix(seed) & 2 ? BASE1 : BASE0};
                Sparse a(solvable(n, F32), f, F32);
                if (round) corrupt(a, f, !format, routine.traits, seed);
                int status = routine.call(a, f), error = cudaDeviceSynchronize();
                if (round ? error != cudaErrorIllegalAddress : status || error)
                    printf("%s in format %d with seed %u: status %d, error %d\n", routine.name, format, seed, status, error);
                count += round > 0;
                CHECK(cusparseDestroy(h) || cudaDeviceReset());
            }
        }
    }
    printf("%d faults\n", count);
}

// An array in which only the listed elements have values.
float *in_part(int count, const std::map<int, float> &values) {
    float *array;
    CHECK(cudaMalloc(&array, count * sizeof(float)));
    for (auto [k, value] : values) CHECK(cudaMemcpy(array + k, &value, sizeof value, cudaMemcpyHostToDevice));
    return array;
}

// Each routine finds values in just the elements that it uses, but for the one named `lacking`.
void partial(const std::string &lacking) {
    start();
    auto given = [&](const char *name, int count, std::map<int, float> values) {
        if (lacking == name) values.erase(values.begin());
        return in_part(count, values);
    };
    auto vector = [](int count, float *values) {
        cusparseDnVecDescr_t x;
        CHECK(cusparseCreateDnVec(&x, count, values, F32));
        return x;
    };
    cusparseSpMatDescr_t a;
    cusparseSpVecDescr_t v;
    float *y = in_part(2, {});
    CHECK(cusparseCreateCsr(&a, 2, 4, 3, ints({0, 1, 2}), ints({3, 1, 99}), given("values", 3, {{0, 2}, {1, 3}}), I32, I32, BASE0, F32));
    CHECK(cusparseSpMV(h, N, &one, a, vector(4, given("factor", 4, {{1, 10}, {3, 100}})), &zero, vector(2, y), F32, {}, work));
    show("SpMV", y, 2);

    CHECK(cusparseCreateSpVec(&v, 4, 2, ints({0, 2}), y = in_part(2, {}), I32, BASE0, F32));
    CHECK(cusparseGather(h, vector(4, given("gathered", 4, {{0, 5}, {2, 6}})), v));
    float *scattered = in_part(4, {});
    CHECK(cusparseScatter(h, v, vector(4, scattered)));
    CHECK(cusparseCreateSpVec(&v, 4, 2, ints({2, lacking == "scattered"}), y, I32, BASE0, F32) || cusparseGather(h, vector(4, scattered), v));
    show("Gather", y, 2);

    auto plan = created(cusparseSpSV_createDescr);
    CHECK(cusparseCreateCsr(&a, 2, 2, 4, ints({0, 2, 4}), ints({0, 1, 0, 1}), given("triangle", 4, {{0, 2}, {2, 1}, {3, 4}}), I32, I32, BASE0, F32));
    CHECK(cusparseSpSV_analysis(h, N, &one, a, nullptr, nullptr, F32, {}, plan, work));
    CHECK(cusparseSpSV_solve(h, N, &one, a, vector(2, floats({2, 9})), vector(2, y = in_part(2, {})), F32, {}, plan));
    show("SpSV", y, 2);

    CHECK(cusparseSgtsv2(h, 3, 1, given("diagonal", 3, {{1, 1}, {2, 1}}), floats({2, 2, 2}), in_part(3, {{0, 1}, {1, 1}}), y = floats({3, 4, 3}), 3, work));
    show("gtsv2", y, 3);
    CHECK(cudaDeviceReset());
}

// As the manual has it. A GPU reads the first member's offsets for all.
void batch_of_offsets() {
    start();
    cusparseSpMatDescr_t a;
    cusparseDnMatDescr_t b, c;
    float *y = floats(Floats(4));
    CHECK(cusparseCreateCsr(&a, 2, 2, 2, ints({0, 2, 2, 0, 0, 2}), ints({0, 1, 0, 1}), floats({1, 2, 3, 4}), I32, I32, BASE0, F32));
    CHECK(cusparseCreateDnMat(&b, 2, 1, 2, floats({1, 10}), F32, BY_COLUMN) || cusparseCreateDnMat(&c, 2, 1, 2, y, F32, BY_COLUMN));
    CHECK(cusparseCsrSetStridedBatch(a, 2, 3, 2) || cusparseDnMatSetStridedBatch(b, 2, 0) || cusparseDnMatSetStridedBatch(c, 2, 2));
    CHECK(cusparseSpMM(h, N, N, &one, a, b, &zero, c, F32, {}, work));
    show("SpMM", y, 4);
}

// A matrix that is cut into pieces for the workers, with one fault far into it.
void large(const std::string &fault) {
    start();
    const int m = 300000;
    Ints offsets(m + 1), columns(m);
    for (int i = 0; i < m; i++) offsets[i + 1] = i + 1, columns[i] = i;
    if (fault == "index") columns[200000] = m;
    if (fault == "offset") offsets[m / 2] = 5;
    cusparseSpMatDescr_t a;
    Dense x(Host{m, 1}, F32), y(Host{m, 1}, F32);
    CHECK(cusparseCreateCsr(&a, m, m, fault == "count" ? 2 * m : m, ints(offsets), ints(columns), floats(Floats(m)), I32, I32, BASE0, F32));
    int status = fault == "unsorted" ? cusparseXcoo2csr(h, ints({1, 0}), 2, 2, room(), BASE0) : cusparseSpMV(h, N, &one, a, x.vector, &zero, y.vector, F32, {}, work);
    printf("status %d, error %d\n", status, cudaDeviceSynchronize());
    cudaDeviceReset();
}

// A full column times a full row has 4e10 entries.
void outer_product() {
    start();
    const int m = 200000;
    Ints counting(m + 1);
    for (int i = 0; i <= m; i++) counting[i] = i;
    cusparseSpMatDescr_t a, b, c;
    CHECK(cusparseCreateCsr(&a, m, 1, m, ints(counting), ints(Ints(m)), floats(Floats(m)), I32, I32, BASE0, F32));
    CHECK(cusparseCreateCsr(&b, 1, m, m, ints({0, m}), ints(counting), floats(Floats(m)), I32, I32, BASE0, F32));
    CHECK(cusparseCreateCsr(&c, m, m, 0, nullptr, nullptr, nullptr, I32, I32, BASE0, F32));
    int status = cusparseSpGEMM_compute(h, N, N, &one, a, b, &zero, c, F32, {}, created(cusparseSpGEMM_createDescr), &size, work);
    printf("status %d, error %d\n", status, cudaDeviceSynchronize());
}

int main(int, char **words) {
    std::string mode = words[1];
    if (mode == "malformed") malformed(atoi(words[2]), atoi(words[3]));
    else if (mode == "partial") partial(words[2]);
    else if (mode == "large") large(words[2]);
    else if (mode == "outer") outer_product();
    else batch_of_offsets();
}
