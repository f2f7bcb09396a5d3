// cuSPARSE on batches, zeros and NaNs, empty matrices, changed values, graphs and long rows.
// nvcc: -lcusparse
#include "cusparse_common.cuh"

const auto MV = CUSPARSE_SPMV_ALG_DEFAULT;
const auto MM = CUSPARSE_SPMM_ALG_DEFAULT;
size_t size;

cusparseSpMatDescr_t csr(int m, int n, const Ints &offsets, const Ints &columns, float *values, int count = -1) {
    cusparseSpMatDescr_t a;
    CHECK(cusparseCreateCsr(&a, m, n, count < 0 ? columns.size() : count, ints(offsets), ints(columns), values, I32, I32, BASE0, F32));
    return a;
}
cusparseDnVecDescr_t vector(int n, void *values, Type type = F32) {
    cusparseDnVecDescr_t x;
    CHECK(cusparseCreateDnVec(&x, n, values, type));
    return x;
}
cusparseDnMatDescr_t dense(int m, int n, float *values, int batch = 1) {
    cusparseDnMatDescr_t x;
    CHECK(cusparseCreateDnMat(&x, m, n, std::max(m, 1), values, F32, BY_COLUMN));
    if (batch > 1) CHECK(cusparseDnMatSetStridedBatch(x, batch, m * n));
    return x;
}
cusparseSpMatDescr_t lower(float *values) { return csr(2, 2, {0, 1, 3}, {0, 0, 1}, values); }

void special_values() {
    auto a = lower(floats({1, 2, 3})), nothing = csr(2, 2, {0, 0, 0}, {}, nullptr), thin = csr(2, 0, {0, 0, 0}, {}, nullptr);
    float *x = floats({1, 10, 100, 1000}), *nans = floats(Floats(4, NAN));
    for (auto op : {N, T}) {
        RESULT("SpMV, beta 0 on NaN", Floats(2, NAN), cusparseSpMV(h, op, &one, a, vector(2, x), &zero, vector(2, out), F32, MV, work));
        RESULT("SpMV, alpha 0 on NaN", Floats(2, 5), cusparseSpMV(h, op, &zero, a, vector(2, nans), &two, vector(2, out), F32, MV, work));
        RESULT("SpMM, beta 0 on NaN", Floats(4, NAN), cusparseSpMM(h, op, N, &one, a, dense(2, 2, x), &zero, dense(2, 2, out), F32, MM, work));
        RESULT("SpMM, alpha 0 on NaN", Floats(4, 5), cusparseSpMM(h, op, N, &zero, a, dense(2, 2, nans), &two, dense(2, 2, out), F32, MM, work));
        RESULT("SpMV, no entries", Floats(2, 5), cusparseSpMV(h, op, &one, nothing, vector(2, x), &two, vector(2, out), F32, MV, work));
        RESULT("SpMM, no entries", Floats(4, 5), cusparseSpMM(h, op, N, &one, nothing, dense(2, 2, x), &two, dense(2, 2, out), F32, MM, work));
    }
    RESULT("SpMV, no columns", Floats(2, 5), cusparseSpMV(h, N, &one, thin, vector(0, x), &two, vector(2, out), F32, MV, work));
    RESULT("SpMM, no columns", Floats(4, 5), cusparseSpMM(h, N, N, &one, thin, dense(0, 2, x), &two, dense(2, 2, out), F32, MM, work));
    RESULT("SpMV, an infinity", Floats(2, 5), cusparseSpMV(h, N, &two, a, vector(2, floats({1, INFINITY})), &one, vector(2, out), F32, MV, work));
    auto untidy = csr(2, 2, {0, 3, 4}, {1, 0, 1, 0}, floats({1, 2, 3, 4}));
    RESULT("SpMV, unsorted and repeated", Floats(2, 5), cusparseSpMV(h, N, &one, untidy, vector(2, x), &zero, vector(2, out), F32, MV, work));
    RESULT("SpMV, spare entries", Floats(2, 5), cusparseSpMV(h, N, &one, csr(2, 2, {0, 1, 2}, {0, 1, 1}, floats({1, 2, 0})), vector(2, x), &zero, vector(2, out), F32, MV, work));
    RESULT("SparseToDense, no entries", Floats(4, 5), cusparseSparseToDense(h, nothing, dense(2, 2, out), {}, work));
    RESULT("SparseToDense, repeated", Floats(4, 5), cusparseSparseToDense(h, csr(2, 2, {0, 2, 2}, {1, 1}, floats({3, 3})), dense(2, 2, out), {}, work));
    RESULT("SDDMM, beta 0 on NaN", Floats(3, NAN), cusparseSDDMM(h, N, N, &one, dense(2, 2, x), dense(2, 2, x), &zero, lower(out), F32, {}, work));
    RESULT("SDDMM, alpha 0 on NaN", Floats(3, 5), cusparseSDDMM(h, N, N, &zero, dense(2, 2, nans), dense(2, 2, x), &two, lower(out), F32, {}, work));
    RESULT("SDDMM, no terms", Floats(3, 5), cusparseSDDMM(h, N, N, &one, dense(2, 0, x), dense(0, 2, x), &two, lower(out), F32, {}, work));
    RESULT("bsrmv, beta 0 on NaN", Floats(2, NAN), cusparseSbsrmv(h, ROWS, N, 1, 1, 1, &one, describe(), x, ints({0, 1}), ints({0}), 2, x, &zero, out));
    RESULT("bsrmv, no entries", Floats(2, 5), cusparseSbsrmv(h, ROWS, N, 1, 1, 0, &one, describe(), x, ints({0, 0}), ints({0}), 2, x, &two, out));
    RESULT("bsrmm, no entries", Floats(2, 5), cusparseSbsrmm(h, ROWS, N, N, 1, 1, 1, 0, &one, describe(), x, ints({0, 0}), ints({0}), 2, x, 2, &two, out, 2));
    RESULT("geam2, beta 0 on NaN", Floats(2, 5), cusparseScsrgeam2(h, 1, 2, &two, describe(), 1, x, ints({0, 1}), ints({0}), &zero, describe(), 2, nans, ints({0, 2}), ints({0, 1}), describe(), out, ints({0, 2}), ints({0, 0}), work));
    cusparseSpVecDescr_t v, empty;
    CHECK(cusparseCreateSpVec(&v, 2, 1, ints({1}), x, I32, BASE0, F32) || cusparseCreateSpVec(&empty, 2, 0, nullptr, nullptr, I32, BASE0, F32));
    RESULT("Axpby, beta 0 on NaN", Floats(2, NAN), cusparseAxpby(h, &two, v, &zero, vector(2, out)));
    RESULT("Axpby, no entries", Floats(2, 5), cusparseAxpby(h, &two, empty, &two, vector(2, out)));
    auto b = csr(2, 2, {7, 7, 7}, {}, nullptr);
    int64_t m, n, count;
    void *offsets, *columns, *values;
    cusparseIndexType_t index;
    cusparseIndexBase_t base;
    Type type;
    CHECK(cusparseDenseToSparse_analysis(h, dense(2, 2, floats({-0.f, NAN, 1e-40, 0})), b, {}, work));
    CHECK(cusparseCsrGet(b, &m, &n, &count, &offsets, &columns, &values, &index, &index, &base, &type));
    printf("%d entries, ", int(count)), show_ints("offsets after the analysis", offsets, 3);
}

// The members have equal offsets, because a GPU reads those of the first whatever their stride.
void batches() {
    float *x = floats({1, 10, 100, 1000, 2, 20, 200, 2000});
    for (int variant = 0; variant < 8; variant++) {
        int of_a = 1 + variant % 2, of_b = 1 + variant / 2 % 2, of_c = 1 + variant / 4;
        printf("batches of %d, %d and %d\n", of_a, of_b, of_c);
        auto a = csr(2, 2, {0, 1, 3, 0, 1, 3}, {0, 0, 1, 0, 1, 1}, floats({1, 2, 3, 4, 5, 6}), 3);
        CHECK(cusparseCsrSetStridedBatch(a, of_a, 3, 3));
        RESULT("  CSR", Floats(8, 5), cusparseSpMM(h, N, N, &one, a, dense(2, 2, x, of_b), &one, dense(2, 2, out, of_c), F32, MM, work));
        CHECK(cusparseCsrSetStridedBatch(a, of_a, 0, 3));
        RESULT("  shared offsets", Floats(8, 5), cusparseSpMM(h, T, N, &one, a, dense(2, 2, x, of_b), &one, dense(2, 2, out, of_c), F32, MM, work));
        CHECK(cusparseCreateCoo(&a, 2, 2, 2, ints({0, 1, 0, 0}), ints({1, 1, 0, 1}), floats({1, 2, 3, 4}), I32, BASE0, F32) || cusparseCooSetStridedBatch(a, of_a, 2));
        RESULT("  COO", Floats(8, 5), cusparseSpMM(h, N, N, &one, a, dense(2, 2, x, of_b), &one, dense(2, 2, out, of_c), F32, MM, work));
        RESULT("  SDDMM", Floats(6, 5), cusparseCsrSetStridedBatch(a = csr(2, 2, {0, 1, 3, 0, 1, 3}, {0, 0, 1, 0, 1, 1}, out, 3), of_c, 3, 3)
               ?: cusparseSDDMM(h, N, N, &one, dense(2, 2, floats({1, 2, 3, 4, 5, 6, 7, 8}), of_a), dense(2, 2, x, of_b), &one, a, F32, {}, work));
    }
}

// Which values does a solve use: those of the analysis, or those that are there now?
void changed_values() {
    for (int variant = 0; variant < 6; variant++) {
        auto op = variant % 2 ? T : N;
        bool is_vector = variant < 4;
        float *values = floats({1, 2, 4}), *x = floats({8, 32}), *y = floats({0, 0});
        auto a = variant / 2 == 1 ? csr(2, 2, {0, 1, 3}, {0, 1, 0}, values) : lower(values);
        cusparseSpSVDescr_t sv;
        cusparseSpSMDescr_t sm;
        CHECK(cusparseSpSV_createDescr(&sv) || cusparseSpSM_createDescr(&sm));
#define ONE h, op, &one, a, vector(2, x), vector(2, y), F32, {}, sv
#define MANY h, op, N, &one, a, dense(2, 1, x), dense(2, 1, y), F32, {}, sm
        auto solve = [&](const char *label) { CHECK(is_vector ? cusparseSpSV_solve(ONE) : cusparseSpSM_solve(MANY)), show(label, y, 2); };
        CHECK(is_vector ? cusparseSpSV_bufferSize(ONE, &size) ?: cusparseSpSV_analysis(ONE, work) : cusparseSpSM_bufferSize(MANY, &size) ?: cusparseSpSM_analysis(MANY, work));
        solve("solved");
        CHECK(cudaMemcpy(values, floats({2, 4, 8}), 12, cudaMemcpyDeviceToDevice)), solve("  overwritten");
        CHECK(cusparseSpMatSetValues(a, floats({4, 8, 16}))), solve("  other values");
        for (int part : {0, 1}) {
            float *given = floats({-1, -2, -4});
            CHECK(is_vector ? cusparseSpSV_updateMatrix(h, sv, given, cusparseSpSVUpdate_t(part)) : cusparseSpSM_updateMatrix(h, sm, given, cusparseSpSMUpdate_t(part)));
            solve("  updated");
        }
        y = x, solve("  in place");
    }
    for (auto a : {lower(floats({1, 2, 0})), csr(2, 2, {0, 1, 2}, {0, 0}, floats({1, 2})), csr(2, 2, {0, 0, 0}, {}, nullptr)}) {
        auto op = N;
        float *x = floats({8, 32}), *y = floats({0, 0});
        cusparseSpSVDescr_t sv;
        CHECK(cusparseSpSV_createDescr(&sv));
        printf("status %d, ", cusparseSpSV_bufferSize(ONE, &size) ?: cusparseSpSV_analysis(ONE, work) ?: cusparseSpSV_solve(ONE)), show("singular", y, 2);
    }
}

void sparse_products() {
    float *values = floats({1, 2, 3}), *result = floats({10, 20, 30});
    auto a = lower(values), c = lower(result);
    cusparseSpGEMMDescr_t plan;
    CHECK(cusparseSpGEMM_createDescr(&plan));
    int64_t count = -1;
    const float three = 3, five = 5;
#define ARGUMENTS(alpha, beta) h, N, N, &alpha, a, a, &beta, c, F32, CUSPARSE_SPGEMM_DEFAULT, plan
    for (void *buffer : {(void *)nullptr, work}) STATUS(cusparseSpGEMM_workEstimation(ARGUMENTS(one, one), &size, buffer));
    STATUS(cusparseSpGEMM_getNumProducts(plan, &count));
    printf("%d products\n", int(count));
    for (char *buffer : {(char *)nullptr, (char *)work + (1 << 20)}) STATUS(cusparseSpGEMM_compute(ARGUMENTS(two, three), &size, buffer));
    show("after compute", result, 3);
    CHECK(cudaMemset(values, 0, 12));
    STATUS(cusparseSpGEMM_copy(ARGUMENTS(five, two)));
    show("after copy", result, 3);
}

void graphs() {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream) || cusparseSetStream(h, stream));
    float *x = floats({1, 10}), *y = floats({0, 0}), *z = floats({0, 0}), alpha = 2;
    auto a = lower(floats({1, 2, 4}));
    cusparseSpSVDescr_t sv;
    CHECK(cusparseSpSV_createDescr(&sv));
#define SOLVE h, N, &one, a, vector(2, y), vector(2, z), F32, {}, sv
    CHECK(cusparseSpSV_bufferSize(SOLVE, &size) || cusparseSpSV_analysis(SOLVE, (char *)work + (1 << 20)));
    auto graph = captured(stream, [&] { CHECK(cusparseSpMV(h, N, &alpha, a, vector(2, x), &one, vector(2, y), F32, MV, work) || cusparseSpSV_solve(SOLVE)); });
    alpha = 100;
    for (int turn = 0; turn < 2; turn++) CHECK(cudaGraphLaunch(graph, stream)), show("a graph's product", y, 2), show("and solution", z, 2);
    CHECK(cusparseSetStream(h, nullptr));
}

// Two rows of two million equal terms, on which a running total in single precision is 2% off.
// Each tolerance is little more than an H200's error.
void long_rows() {
    const int n = 2000000;
    Ints columns(2 * n);
    for (int k = 0; k < 2 * n; k++) columns[k] = k % n;
    float *tenths = floats(Floats(2 * n, 0.1f)), *ones = floats(Floats(2 * n, 1)), *y = floats(Floats(4, 0)), dot = 0;
    void *buffer = device_zeros<char>(64 << 20);
    auto a = csr(2, n, {0, n, 2 * n}, columns, tenths);
    auto judge = [&](const char *name, double tolerance, int status) {
        printf("%s on long rows:", name), verdict(status, [&] { return agree(download(y, 1, F32), {n * double(0.1f)}, tolerance); }), printf("\n");
        CHECK(cudaMemset(y, 0, 16));
    };
    judge("SpMV", 1e-4, cusparseSpMV(h, N, &one, a, vector(n, ones), &zero, vector(2, y), F32, MV, buffer));
    judge("SpMM", 1e-3, cusparseSpMM(h, N, N, &one, a, dense(n, 2, ones), &zero, dense(2, 2, y), F32, MM, buffer));
    judge("SDDMM", 3e-3, cusparseSDDMM(h, N, N, &one, dense(2, n, tenths), dense(n, 2, ones), &zero, lower(y), F32, {}, buffer));
    cusparseSpVecDescr_t v;
    CHECK(cusparseCreateSpVec(&v, n, n, ints(columns), tenths, I32, BASE0, F32));
    judge("SpVV", 1e-6, cusparseSpVV(h, N, v, vector(n, ones), &dot, F32, buffer) ?: (int)cudaMemcpy(y, &dot, 4, cudaMemcpyHostToDevice));
}

// Enough rows, of uneven lengths, for the work to be cut into pieces.
void large() {
    Host a = tabulate(600, 700, [](int i, int j) { return i % 97 && mix(i * 701 + j) % (i % 5 + 2) ? 0.0 : mix(i + j) % 5 - 2.0; });
    for (auto format : {COO, CSR, CSC, BSR}) {
        Sparse A(a, {"", format}, F32);
        printf("large products in format %d:", format);
        for (auto op : {N, T}) {
            if (format == BSR && op == T) continue;
            Host op_a = apply(op, a), x = random_matrix(op_a.columns, 1, F32, 1), b = random_matrix(op_a.columns, 70, F32, 2);
            Dense X(x, F32), Y(Host{op_a.rows, 1}, F32), B(b, F32), C(Host{op_a.rows, 70}, F32);
            verdict(cusparseSpMV(h, op, &one, A.descr, X.vector, &zero, Y.vector, F32, MV, work), [&] { return agree(Y.get().values, product(op_a, x).values); });
            verdict(cusparseSpMM(h, op, N, &one, A.descr, B.descr, &zero, C.descr, F32, MM, work), [&] {
                return agree(product(C.get(), random_matrix(70, 1, F32, 3)).values, product(op_a, product(b, random_matrix(70, 1, F32, 3))).values);
            });
        }
        printf("\n");
    }
}

int main() {
    start();
    special_values(), batches(), changed_values(), sparse_products(), graphs(), long_rows(), large();
}
