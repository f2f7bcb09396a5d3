// The sparse solvers of cuSOLVER: whole solves, orderings, the low-level steps and refactoring.
// nvcc: -lcusolver -lcusparse -Wno-deprecated-declarations
#include "corners.cuh"
#include <algorithm>
#include <cusolverRf.h>
#include <cusolverSp.h>
#include <cusolverSp_LOWLEVEL_PREVIEW.h>

using Ints = std::vector<int>;
using Doubles = std::vector<double>;
static cusolverSpHandle_t handle;
static cusparseMatDescr_t general, from_one, symmetric;

struct Csr {
    int m = 0, n, nnz = 0;
    Ints starts = {0}, columns;
    Doubles values;
    cusparseMatDescr_t descriptor = general;

    Csr(int n, const Doubles &rows = {}) : n(n) {
        for (size_t i = 0; i < rows.size(); i++) {
            if (rows[i] != 0) add(i % n, rows[i]);
            if (int(i % n) == n - 1) end_row();
        }
    }
    void add(int column, double value) { columns.push_back(column), values.push_back(value), nnz++; }
    void end_row() { starts.push_back(nnz), m++; }
};
#define HOST_PATTERN(a) a.nnz, a.descriptor, a.starts.data(), a.columns.data()
#define HOST(a) a.nnz, a.descriptor, a.values.data(), a.starts.data(), a.columns.data()
#define DEVICE_PATTERN(a) a.nnz, a.descriptor, to_device(a.starts), to_device(a.columns)
#define DEVICE(a) a.nnz, a.descriptor, to_device(a.values), to_device(a.starts), to_device(a.columns)

static Csr laplacian(int side) {
    Csr a(side * side);
    for (int i = 0; i < a.n; a.end_row(), i++)
        for (int step : {-side, -1, 0, 1, side})
            if (i + step >= 0 && i + step < a.n && (abs(step) != 1 || (i + step) / side == i / side))
                a.add(i + step, step ? -1 : 4);
    return a;
}

enum Method { LU_HOST, QR_HOST, CHOLESKY_HOST, QR, CHOLESKY };
static const char *const METHODS[] = {"lu on the host", "qr on the host", "chol on the host", "qr", "chol"};

static int solve(int method, Csr a, Doubles b, double tolerance, int reorder, Doubles &x, int &singularity) {
    x.assign(a.n, 77), singularity = 77;
    decltype(&cusolverSpDcsrlsvqr) functions[] = {cusolverSpDcsrlsvluHost, cusolverSpDcsrlsvqrHost, cusolverSpDcsrlsvcholHost,
                                                  cusolverSpDcsrlsvqr, cusolverSpDcsrlsvchol};
    if (method < QR) return functions[method](handle, a.m, HOST(a), b.data(), tolerance, reorder, x.data(), &singularity);
    double *result = to_device(x);
    int status = functions[method](handle, a.m, DEVICE(a), to_device(b), tolerance, reorder, result, &singularity);
    x = to_host(result, a.n);
    return status;
}

static void solve_each_way(const char *label, const Csr &a, double tolerance = 1e-12, int reorder = 0) {
    for (int method = 0; method <= CHOLESKY; method++) {
        Doubles x;
        int singularity, status = solve(method, a, {1, 2, 3}, tolerance, reorder, x, singularity);
        printf("%s, %s: status %d, singularity %d", label, METHODS[method], status, status ? 77 : singularity);
        print_values("", singularity == -1 ? x : Doubles());
    }
}

static void whole_solves() {
    Csr a(3, {4, 1, 0, 2, 5, 1, 0, 3, 6});
    solve_each_way("unsymmetric", a);
    solve_each_way("a high tolerance", Csr(3, {9, 0, 0, 0, 0.25, 0, 0, 0, 0.01}), 0.3);
    solve_each_way("dependent rows", Csr(3, {1, 1, 0, 1, 1, 0, 0, 0, 1}));
    solve_each_way("an empty row", Csr(3, {1, 0, 0, 0, 0, 0, 0, 0, 1}));
    solve_each_way("indefinite", Csr(3, {1, 0, 2, 0, 1, 0, 2, 0, 1}));
    solve_each_way("unsymmetric and reordered", a, 0, 1);
    solve_each_way("reorder 4", Csr(3, {4, 1, 0, 1, 5, 1, 0, 1, 6}), 0, 4);
    Csr other = a;
    for (int &index : other.starts) index++;
    for (int &index : other.columns) index++;
    other.descriptor = from_one, solve_each_way("from one", other);
    other = a, other.descriptor = symmetric, solve_each_way("called symmetric", other);
    other = a, other.m = 0, solve_each_way("no rows", other);
    other = a, other.nnz = 0, solve_each_way("no entries", other);

    Csr large = laplacian(50);
    for (int method = 0; method <= CHOLESKY; method++)
        for (int reorder = 0; reorder < 4; reorder++) {
            Doubles x;
            int singularity, status = solve(method, large, Doubles(large.n, 1), 1e-12, reorder, x, singularity);
            printf("2500 rows, %s, reorder %d: %d %d %.6f\n", METHODS[method], reorder, status, singularity, x[1275]);
        }

    Floats hermitian = {4, 0, 1, 1, 1, -1, 5, 0, 0, 1, 0, -1, 6, 0};
    int singularity;
    for (auto function : {cusolverSpCcsrlsvqr, cusolverSpCcsrlsvchol})
        RESULT("complex", Floats(6), function(handle, 3, 7, general, as_complex(floats(hermitian)), to_device(a.starts),
               to_device(a.columns), as_complex(floats({1, 0, 2, 1, 3, 0})), 0, 1, as_complex(out), &singularity));
    for (auto function : {cusolverSpScsrlsvqr, cusolverSpScsrlsvchol})
        RESULT("float", Floats(3), function(handle, 3, 7, general, floats({4, 1, 1, 5, 1, 1, 6}), to_device(a.starts),
               to_device(a.columns), floats({1, 2, 3}), 0, 2, out, &singularity));

    Doubles start = {1, 1, 1}, x(3);
    double value = 0, *device_value = device_zeros<double>(1), *vector = to_device(x);
    STATUS(cusolverSpDcsreigvsiHost(handle, 3, HOST(a), 7, start.data(), 100, 1e-10, &value, x.data()));
    print_values("eigenpair", Doubles{value, fabs(x[0]), fabs(x[1]), fabs(x[2])});
    STATUS(cusolverSpDcsreigvsi(handle, 3, DEVICE(a), 2, to_device(start), 100, 1e-10, device_value, vector));
    print_values("eigenpair", Doubles{to_host(device_value, 1)[0], fabs(to_host(vector, 1)[0])});
}

static void orderings() {
    Csr grid = laplacian(5), a(3, {0, 1, 2, 3, 0, 0, 0, 4, 0});
    Ints order(grid.n), identity(grid.n);
    for (int i = 0; i < grid.n; i++) identity[i] = i;
    auto check = [&] { printf("a permutation: %d\n", std::is_permutation(order.begin(), order.end(), identity.begin())); };
    for (auto function : {cusolverSpXcsrsymrcmHost, cusolverSpXcsrsymamdHost, cusolverSpXcsrsymmdqHost})
        STATUS(function(handle, grid.n, HOST_PATTERN(grid), order.data())), check();
    STATUS(cusolverSpXcsrmetisndHost(handle, grid.n, HOST_PATTERN(grid), NULL, order.data())), check();
    int answer = 77;
    for (Csr *b : {&grid, &a}) {
        CHECK(cusolverSpXcsrissymHost(handle, b->n, b->nnz, general, &b->starts[0], &b->starts[1], b->columns.data(), &answer));
        printf("symmetric: %d\n", answer);
    }
    order.resize(3);
    STATUS(cusolverSpDcsrzfdHost(handle, 3, HOST(a), order.data(), &answer));
    report("rows for a full diagonal", order), printf("of %d\n", answer);
    Ints p = {2, 0, 1}, q = {1, 2, 0}, map = {10, 11, 12, 13};
    size_t size = 0;
    CHECK(cusolverSpXcsrperm_bufferSizeHost(handle, 3, 3, HOST_PATTERN(a), p.data(), q.data(), &size));
    STATUS(cusolverSpXcsrpermHost(handle, 3, 3, HOST_PATTERN(a), p.data(), q.data(), map.data(), Doubles(size).data()));
    report("starts", a.starts), report("columns", a.columns), report("map", map);
}

static void steps() {
    Csr a(3, {4, 1, 0, 1, 5, 2, 0, 2, 6}), tall(2, {1, 2, 0, 3, 4, 5});
    size_t inner = 0, size = 0;
    int position = 77;
    char *buffer = device_zeros<char>(1 << 22);
    double *x = device_zeros<double>(4);
    csrcholInfo_t cholesky;
    CHECK(cusolverSpCreateCsrcholInfo(&cholesky));
    STATUS(cusolverSpDcsrcholBufferInfo(handle, 3, DEVICE(a), cholesky, &inner, &size));
    STATUS(cusolverSpXcsrcholAnalysis(handle, 3, DEVICE_PATTERN(a), cholesky));
    STATUS(cusolverSpDcsrcholBufferInfo(handle, 3, DEVICE(a), cholesky, &inner, &size));
    STATUS(cusolverSpDcsrcholFactor(handle, 3, DEVICE(a), cholesky, buffer));
    for (double tolerance : {0.0, 2.1, 4.5})
        CHECK(cusolverSpDcsrcholZeroPivot(handle, cholesky, tolerance, &position)), printf("zero pivot %d\n", position);
    STATUS(cusolverSpDcsrcholSolve(handle, 3, to_device(Doubles{1, 2, 3}), x, cholesky, buffer)), print_values("x", to_host(x, 3));
    STATUS(cusolverSpDcsrcholDiag(handle, cholesky, x)), print_values("diagonal", to_host(x, 3));
    CHECK(cusolverSpDestroyCsrcholInfo(cholesky));

    for (Csr *b : {&a, &tall}) {
        csrqrInfo_t qr;
        CHECK(cusolverSpCreateCsrqrInfo(&qr));
        CHECK(cusolverSpXcsrqrAnalysis(handle, 3, b->n, DEVICE_PATTERN((*b)), qr));
        CHECK(cusolverSpDcsrqrBufferInfo(handle, 3, b->n, DEVICE((*b)), qr, &inner, &size));
        STATUS(cusolverSpDcsrqrSetup(handle, 3, b->n, DEVICE((*b)), b == &a ? 0.5 : 0, qr));
        STATUS(cusolverSpDcsrqrFactor(handle, 3, b->n, b->nnz, to_device(Doubles{3, 2, 1}), x, qr, buffer));
        print_values("x", to_host(x, b->n));
        CHECK(cusolverSpDcsrqrZeroPivot(handle, qr, 1e-9, &position)), printf("zero pivot %d\n", position);
        STATUS(cusolverSpDcsrqrSolve(handle, 3, b->n, to_device(Doubles{1, 2, 3}), x, qr, buffer)), print_values("x", to_host(x, b->n));
        CHECK(cusolverSpDestroyCsrqrInfo(qr));
    }

    csrqrInfo_t batch;
    CHECK(cusolverSpCreateCsrqrInfo(&batch));
    tall.values.insert(tall.values.end(), {2, 1, 1, 3, 7});
    CHECK(cusolverSpXcsrqrAnalysisBatched(handle, 3, 2, DEVICE_PATTERN(tall), batch));
    CHECK(cusolverSpDcsrqrBufferInfoBatched(handle, 3, 2, DEVICE(tall), 2, batch, &inner, &size));
    STATUS(cusolverSpDcsrqrsvBatched(handle, 3, 2, DEVICE(tall), to_device(Doubles{1, 2, 3, 4, 5, 6}), x, 2, batch, buffer));
    print_values("x", to_host(x, 4));
    CHECK(cusolverSpDestroyCsrqrInfo(batch));
}

static void print_csr(const char *label, int n, int nnz, const int *starts, const int *columns, const double *values) {
    report(label, Ints(starts, starts + n + 1)), report(" columns", Ints(columns, columns + nnz));
    print_values(" values", Doubles(values, values + nnz));
}

static void refactoring() {
    Csr a(3, {1, 2, 0, 4, 1, 3, 0, 5, 6}), l(3), u(3);
    size_t inner = 0, size = 0;
    csrluInfoHost_t lu;
    CHECK(cusolverSpCreateCsrluInfoHost(&lu));
    CHECK(cusolverSpXcsrluAnalysisHost(handle, 3, HOST_PATTERN(a), lu));
    CHECK(cusolverSpDcsrluBufferInfoHost(handle, 3, HOST(a), lu, &inner, &size));
    Doubles buffer(size), b = {1, 2, 3}, x(3);
    CHECK(cusolverSpDcsrluFactorHost(handle, 3, HOST(a), lu, 1, buffer.data()));
    CHECK(cusolverSpDcsrluSolveHost(handle, 3, b.data(), x.data(), lu, buffer.data())), print_values("x", x);
    CHECK(cusolverSpXcsrluNnzHost(handle, &l.nnz, &u.nnz, lu));
    for (Csr *factor : {&l, &u}) factor->starts.resize(4), factor->columns.resize(9), factor->values.resize(9);
    Ints p(3), q(3);
#define ARRAYS(a) a.starts.data(), a.columns.data(), a.values.data()
    CHECK(cusolverSpDcsrluExtractHost(handle, p.data(), q.data(), general, l.values.data(), l.starts.data(), l.columns.data(),
                                      general, u.values.data(), u.starts.data(), u.columns.data(), lu, buffer.data()));
    report("P", p), report("Q", q), print_csr("L", 3, l.nnz, ARRAYS(l)), print_csr("U", 3, u.nnz, ARRAYS(u));
    CHECK(cusolverSpDestroyCsrluInfoHost(lu));

    cusolverRfHandle_t rf;
    cusolverRfMatrixFormat_t format;
    cusolverRfUnitDiagonal_t diagonal;
    cusolverRfFactorization_t factoring;
    cusolverRfTriangularSolve_t solving;
    cusolverRfNumericBoostReport_t boosted;
    CHECK(cusolverRfCreate(&rf));
    CHECK(cusolverRfGetMatrixFormat(rf, &format, &diagonal)), CHECK(cusolverRfGetAlgs(rf, &factoring, &solving));
    printf("defaults: %d %d %d %d\n", format, diagonal, factoring, solving);
    STATUS(cusolverRfSetMatrixFormat(rf, format, (cusolverRfUnitDiagonal_t)7));
    STATUS(cusolverRfSetMatrixFormat(rf, format, CUSOLVERRF_UNIT_DIAGONAL_ASSUMED_L));
    STATUS(cusolverRfSetupHost(3, a.nnz, ARRAYS(a), l.nnz, ARRAYS(l), u.nnz, ARRAYS(u), p.data(), q.data(), rf));
    STATUS(cusolverRfAnalyze(rf));
    int *rows = to_device(p), *columns = to_device(q), nnz, nnz_u, *starts, *indices, *starts_u, *indices_u;
    double *values, *values_u;
    auto refactor = [&](const Doubles &entries) {
        STATUS(cusolverRfResetValues(3, a.nnz, to_device(a.starts), to_device(a.columns), to_device(entries), rows, columns, rf));
        STATUS(cusolverRfRefactor(rf));
        CHECK(cusolverRfGetNumericBoostReport(rf, &boosted)), printf("boosted: %d\n", boosted);
    };
    refactor({2, 1, 5, 1, 2, 4, 7});
    double *result = to_device(b);
    STATUS(cusolverRfSolve(rf, rows, columns, 1, to_device(b), 3, result, 3)), print_values("x", to_host(result, 3));
    STATUS(cusolverRfExtractBundledFactorsHost(rf, &nnz, &starts, &indices, &values)), print_csr("M", 3, nnz, starts, indices, values);
    STATUS(cusolverRfExtractSplitFactorsHost(rf, &nnz, &starts, &indices, &values, &nnz_u, &starts_u, &indices_u, &values_u));
    print_csr("L", 3, nnz, starts, indices, values), print_csr("U", 3, nnz_u, starts_u, indices_u, values_u);
    STATUS(cusolverRfAccessBundledFactorsDevice(rf, &nnz, &starts, &indices, &values)), print_values("M", to_host(values, nnz));
    refactor({2, 1, 0, 1, 2, 4, 7});
    CHECK(cusolverRfSetNumericProperties(rf, 1e-3, 0.5));
    refactor({2, 1, 0, 1, 2, 4, 7});
    CHECK(cusolverRfExtractBundledFactorsHost(rf, &nnz, &starts, &indices, &values)), printf("the pivot: %g\n", values[0]);
    STATUS(cusolverRfSolve(rf, rows, columns, 2, device_zeros<double>(6), 3, device_zeros<double>(6), 3));
    CHECK(cusolverRfDestroy(rf));
}

int main() {
    setvbuf(stdout, NULL, _IONBF, 0);
    CHECK(cusolverSpCreate(&handle));
    for (auto *descriptor : {&general, &from_one, &symmetric}) CHECK(cusparseCreateMatDescr(descriptor));
    CHECK(cusparseSetMatIndexBase(from_one, CUSPARSE_INDEX_BASE_ONE));
    CHECK(cusparseSetMatType(symmetric, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
    whole_solves();
    orderings();
    steps();
    refactoring();
    CHECK(cusolverSpDestroy(handle));
}
