// Uses and misuses of cuSOLVER that a GPU cannot be asked about. The argument chooses one.
#include "cusolver_problem.cuh"
#include <cusolverRf.h>
#include <cusolverSp.h>

using Ints = std::vector<int>;
using Doubles = std::vector<double>;

static void print(const Doubles &values) {
    for (double value : values) printf("%.6g ", value + 0.0);
    printf("\n");
}

// Nothing may hang, crash or print, whatever the matrix holds.
static void hostile_values() {
    int calls = 0;
    for (const Routine &routine : ROUTINES)
        for (char letter : {'S', 'Z'})
            for (int n : {1, 7, 70})
                for (double wrong : {(double)NAN, (double)INFINITY, letter == 'S' ? 3e38 : 1e308, 0.0}) {
                    Problem p(letter, n, n);
                    p.hides_output = false;
                    Numbers a = p.general(n, 2 * n, ++calls), pivots;
                    for (size_t i = 0; i < a.size(); i++)
                        if (mix(i + calls) % (std::isfinite(wrong) ? 1 : n) == 0) a[i] *= wrong;
                    for (int i = 1; i <= n; i++) pivots.push_back(i);
                    p.set("A", a), p.set("B", p.hermitian(n, n)), p.set("ipiv", pivots), p.set("ipiv64", pivots);
                    if (n > 32 && routine.name == "?gesvdjBatched") continue;
                    CHECK(p.call(routine.name));
                    CHECK(p.info() < 0 && routine.name.find("gels") == Text::npos);
                    for (Number pivot : p.get("ipiv", n) + p.get("ipiv64", n)) CHECK(abs(pivot) < 1 || abs(pivot) > n);
                }
    printf("%d\n", calls > 1000);
}

static void wild_pivots(const Text &name, const Numbers &pivots) {
    Problem p('D', 3, 3);
    p.set("A", p.hermitian(3, 3)), p.set("ipiv", pivots), p.set("ipiv64", pivots);
    int status = p.call(name);
    printf("%d %d\n", status, cudaDeviceSynchronize());
    exit(0);
}

static void symmetric_inverse() {
    Problem p('D', 2, 2);
    p.set("A", {0, 2, 2, 1});
    CHECK(p.call("?sytrf")), CHECK(p.call("?sytri"));
    Numbers inverse = p.get("A", 4);
    print({inverse[0].real(), inverse[1].real(), inverse[3].real()});
}

static void refinement_history() {
    Problem p('D', 50, 50);
    p.set("A", p.general(50, 50)), p.set("B", p.general(50, 1, 2));
    CHECK(cusolverDnIRSInfosRequestResidual(p.infos)), CHECK(cusolverDnIRSParamsSetMaxIters(p.irs, 7));
    CHECK(p.call("IRSXgesv"));
    int steps, most;
    double *history;
    CHECK(cusolverDnIRSInfosGetNiters(p.infos, &steps)), CHECK(cusolverDnIRSInfosGetMaxIters(p.infos, &most));
    CHECK(cusolverDnIRSInfosGetResidualHistory(p.infos, (void **)&history));
    double residual = history[most + 1 + steps];
    printf("%d %d %d ", most, steps == (int)p.iter && history[steps] == steps, residual > 0 && residual < 1e-12);
    CHECK(cusolverDnIRSParamsSetTol(p.irs, 1e-30)), CHECK(p.call("IRSXgesv"));
    printf("%d %d\n", (int)p.iter, p.call("IRSXgesv", {{"lda", 1}}));
}

// Member i is diag(i, -i).
static void large_batch() {
    enum { COUNT = 1001 };
    Problem p('S', 2, 2, COUNT);
    Numbers a;
    for (int i = 0; i < COUNT; i++) a.insert(a.end(), {1.0 * i, 0, 0, -1.0 * i});
    p.set("A", a), CHECK(p.call("?syevjBatched"));
    Numbers values = p.get("S", 2 * COUNT), infos = p.get("info", COUNT);
    int right = 0;
    for (int i = 0; i < COUNT; i++) right += values[2 * i] == -1.0 * i && values[2 * i + 1] == 1.0 * i && infos[i] == 0.0;
    printf("%d\n", right);
}

static int cholesky(double *a, int n, int *info) {
    return cusolverDnDpotrf(dense_handle(), CUBLAS_FILL_MODE_LOWER, n, a, n, NULL, 0, info);
}

static void graph() {
    cudaStream_t stream;
    double *a = to_device(Doubles{256});
    int *info = to_device(Ints{77});
    CHECK(cudaStreamCreate(&stream)), CHECK(cusolverDnSetStream(dense_handle(), stream));
    cudaGraphExec_t roots = captured(stream, [&] { CHECK(cholesky(a, 1, info)); });
    for (int i = 0; i < 3; i++) printf("%g ", to_host(a, 1)[0]), CHECK(cudaGraphLaunch(roots, stream));
    printf("%d\n", to_host(info, 1)[0]);
}

// For `check`. Only the lower triangle has values.
static void checked(const Text &fault) {
    double *a, lower[] = {4, 2, 5};
    int *info;
    CHECK(cudaMalloc(&a, 4 * sizeof *a)), CHECK(cudaMalloc(&info, sizeof *info));
    CHECK(cudaMemcpy(a, lower, 2 * sizeof *a, cudaMemcpyHostToDevice));
    if (fault != "uninitialized") CHECK(cudaMemcpy(a + 3, lower + 2, sizeof *a, cudaMemcpyHostToDevice));
    cholesky(a, fault == "overrun" ? 3 : 2, info);
    if (fault == "race") {
        cudaStream_t other;
        CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking)), CHECK(cudaMemsetAsync(a, 0, 8, other));
    }
    cudaDeviceSynchronize(), cudaFree(a), cudaFree(info), cusolverDnDestroy(dense_handle());
}

static int solve_sparse(decltype(&cusolverSpDcsrlsvqr) solver, const Ints &starts, const Ints &columns, const Doubles &values,
                        double *middle) {
    cusolverSpHandle_t handle;
    cusparseMatDescr_t descriptor;
    CHECK(cusolverSpCreate(&handle)), CHECK(cusparseCreateMatDescr(&descriptor));
    int n = starts.size() - 1, singularity = 0;
    double *x = device_zeros<double>(n);
    int status = solver(handle, n, columns.size(), descriptor, to_device(values), to_device(starts), to_device(columns),
                        to_device(Doubles(n, 1)), 0, 1, x, &singularity);
    *middle = to_host(x, n)[n / 2];
    return status;
}

static void malformed() {
    double x;
    for (auto [starts, columns] : {std::pair<Ints, Ints>{{0, 1, 2}, {0, 2}}, {{0, 1, 2}, {-1, 1}}, {{0, 2, 1}, {0, 1}},
                                   {{0, 1, 1 << 30}, {0, 1}}, {{INT32_MIN, 1, 2}, {0, 1}}, {{0, 1, 2}, {0, 1}}})
        printf("%d ", solve_sparse(cusolverSpDcsrlsvqr, starts, columns, {1, 1}, &x));
    printf("\n");
}

// Away from the ends, each row says that 4x - x - x = 1. Dense factors would take 320 GB.
static void long_chain() {
    enum { N = 200000 };
    Ints starts = {0}, columns;
    Doubles values, middles(2);
    for (int i = 0; i < N; i++) {
        for (int j = std::max(i - 1, 0); j <= std::min(i + 1, N - 1); j++) columns.push_back(j), values.push_back(i == j ? 4 : -1);
        starts.push_back(columns.size());
    }
    CHECK(solve_sparse(cusolverSpDcsrlsvqr, starts, columns, values, &middles[0]));
    CHECK(solve_sparse(cusolverSpDcsrlsvchol, starts, columns, values, &middles[1]));
    print(middles);
}

// By columns, A = [2 4; 1 5] = [2 0; 1 3] [1 2; 0 1]. Refactored, it is [4 4; 2 7].
static void refactor_by_columns() {
    Ints starts = {0, 2, 4}, rows = {0, 1, 0, 1}, l_starts = {0, 2, 3}, l_rows = {0, 1, 1}, u_starts = {0, 1, 3},
         u_rows = {0, 0, 1}, order = {0, 1};
    int *p = to_device(order), l_count, u_count, *pointers[4];
    double *x = to_device(Doubles{10, 11}), *l, *u;
    cusolverRfHandle_t rf;
    CHECK(cusolverRfCreate(&rf));
    CHECK(cusolverRfSetMatrixFormat(rf, CUSOLVERRF_MATRIX_FORMAT_CSC, CUSOLVERRF_UNIT_DIAGONAL_STORED_U));
    CHECK(cusolverRfSetupDevice(2, 4, to_device(starts), to_device(rows), to_device(Doubles{2, 1, 4, 5}), 3, to_device(l_starts),
                                to_device(l_rows), to_device(Doubles{2, 1, 3}), 3, to_device(u_starts), to_device(u_rows),
                                to_device(Doubles{1, 2, 1}), p, p, rf));
    CHECK(cusolverRfAnalyze(rf)), CHECK(cusolverRfSolve(rf, p, p, 1, device_zeros<double>(2), 2, x, 2));
    print(to_host(x, 2));
    CHECK(cusolverRfResetValues(2, 4, to_device(starts), to_device(rows), to_device(Doubles{4, 2, 4, 7}), p, p, rf));
    CHECK(cusolverRfRefactor(rf));
    CHECK(cusolverRfExtractSplitFactorsHost(rf, &l_count, pointers, pointers + 1, &l, &u_count, pointers + 2, pointers + 3, &u));
    print(Doubles(l, l + l_count)), print(Doubles(u, u + u_count));
    printf("%d\n", cusolverRfSolve(rf, to_device(Ints{0, 5}), p, 1, x, 2, x, 2));
}

int main(int, char **argv) {
    Text use = argv[1];
    if (use == "hostile_values") hostile_values();
    if (use == "wild_getrs") wild_pivots("?getrs", {1, 1 << 30, 3});
    if (use == "wild_laswp") wild_pivots("?laswp", {1, -5, 3});
    if (use == "lone_sytrs") wild_pivots("Xsytrs", {1, 2, -3});
    if (use == "symmetric_inverse") symmetric_inverse();
    if (use == "refinement_history") refinement_history();
    if (use == "large_batch") large_batch();
    if (use == "graph") graph();
    if (use == "checked") checked(argv[2]);
    if (use == "malformed") malformed();
    if (use == "long_chain") long_chain();
    if (use == "refactor_by_columns") refactor_by_columns();
    if (use == "too_large") printf("%d\n", Problem('S', 2, 2).call("?syevd", {{"n", 40000}, {"lda", 40000}}));
    if (use == "gap") printf("%d %d\n", cusolverRfBatchAnalyze(NULL), cusolverRfBatchAnalyze(NULL));
}
