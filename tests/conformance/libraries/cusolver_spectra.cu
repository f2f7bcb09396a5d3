// Eigenvalues and singular values in cuSOLVER: their order, the shapes of the vectors, and info.
// nvcc: -lcusolver
#include "cusolver_results.cuh"

static void hermitian() {
    for (Text name : {"?syevd", "Xsyevd", "?syevj", "?syevjBatched", "XsyevBatched", "?syevdx", "Xsyevdx"}) {
        trial(name, 3, 3, [&](Trial &t) {
            for (int uplo : {0, 1}) {
                t.set("A", triangle(t.hermitian(3, 0), 3, uplo) + triangle(t.hermitian(3, 1, 2), 3, uplo));
                t.step(name, {{"uplo", uplo}, {"jobz", 1 - uplo}}), t.show("info", 3), t.show("S", 7);
                if (!uplo) t.show_moduli("A", 18);
                if (!uplo && name[5] == 'j' && !t.is_complex()) t.show("A", 18);
            }
        });
    }
    for (Text name : {"?syevdx", "Xsyevdx", "?sygvdx"})
        for (int range : {CUSOLVER_EIG_RANGE_I, CUSOLVER_EIG_RANGE_V})
            trial(name + " in range " + std::to_string(range), 4, 4, [&](Trial &t) {
                t.set("A", t.hermitian(4, 0)), t.set("B", t.hermitian(4, 3, 2));
                t.bounds[0] = 0, t.bounds[1] = 9;
                t.step(name, {{"range", range}, {"il", 2}, {"iu", 3}}), t.note("found", {t.found});
                t.show("S", t.found), t.show_moduli("A", 4 * t.found);
            });
    for (Text name : {"?sygvd", "?sygvj", "?sygvdx"})
        trial(name, 3, 3, [&](Trial &t) {
            for (int itype : {1, 2, 3}) {
                t.set("A", triangle(t.hermitian(3, 0), 3, itype == 2)), t.set("B", triangle(t.hermitian(3, 3, 2), 3, itype == 2));
                t.step(name, {{"itype", itype}, {"uplo", itype == 2}}), t.show("S", 4), t.show_moduli("A", 9), t.show("B", 9);
            }
            t.set("A", t.hermitian(3, 0)), t.set("B", {1, 0, 0, 0, -1, 0, 0, 0, 1}), t.step(name);
        });
    for (Text name : {"?syevj", "?syevjBatched"})
        trial(name + " unsorted", 3, 3, [&](Trial &t) {
            CHECK(cusolverDnXsyevjSetSortEig(t.syevj, 0));
            t.set("A", {3, 0.1, 0, 0.1, 1, 0, 0, 0, 2, 1, 0, 0, 0, 7, 0.2, 0, 0.2, -2}), t.step(name), t.show("S", 6);
            double residual = 1;
            int sweeps = -1;
            t.note("queries", {(int)cusolverDnXsyevjGetResidual(dense_handle(), t.syevj, &residual),
                               (int)cusolverDnXsyevjGetSweeps(dense_handle(), t.syevj, &sweeps), residual < 1e-5, sweeps >= 0});
        }, "D");
}

// The real matrix below has two pairs of eigenvalues, and each vector takes two columns.
static Numbers moduli_of_pairs(const Numbers &v) {
    Numbers moduli;
    for (int i : {0, 1, 2, 3, 8, 9, 10, 11}) moduli.push_back(hypot(v[i].real(), v[i + 4].real()));
    return moduli;
}

static void general() {
    for (bool is_split : {false, true})
        trial(is_split ? "Xgeev with real and imaginary parts apart" : "Xgeev", 4, 4, [&](Trial &t) {
            if (is_split) t["typeW"] = t["type"];
            t.set("A", t.general(4, 4)), t.step("Xgeev"), t.show("W", is_split ? 9 : 5), t.show("U", 1);
            if (t.is_complex()) t.show_moduli("V", 16);
            else t.note("|V|", moduli_of_pairs(t.get("V", 16)));
            t.set("A", t.general(4, 4)), t.step("Xgeev", {{"jobz", 0}}), t.show("W", 4);
        }, is_split ? "D" : "DZ");
}

static void singular() {
    for (Text name : {"?gesvd", "Xgesvd"})
        for (Text jobs : {"AA", "SS", "NN", "OS", "AO", "NA", "SN"})
            trial(name + " " + jobs, 3, 2, [&](Trial &t) {
                t.set("A", t.general(3, 2)), t.step(name, {{"jobu", jobs[0]}, {"jobvt", jobs[1]}});
                t.show("S", 3), t.show_moduli("U", 10), t.show_moduli("V", 5);
                if (jobs[0] == 'O') t.show_moduli("A", 6);
                if (jobs[1] == 'O') t.show_moduli("A", 2);
            }, jobs == "AA" ? "DZ" : "D");
    for (Text name : {"?gesvdj", "Xgesvdp", "?gesvdjBatched"})
        for (int m : {3, 2})
            for (int econ : {0, 1})
                trial(name + " of " + std::to_string(m) + " rows, econ " + std::to_string(econ), m, 5 - m, [&](Trial &t) {
                    t.set("A", t.general(6, 2)), t.step(name, {{"econ", econ}});
                    t.show("S", 5), t.show_moduli("U", 10), t.show_moduli("V", 10);
                }, econ ? "D" : "Z");
    for (Text name : {"?gesvdj", "Xgesvdp", "?gesvdjBatched", "?gesvdaStridedBatched"})
        trial(name + " without vectors", 3, 2, [&](Trial &t) {
            t.set("A", t.general(6, 2)), t.step(name, {{"jobz", 0}}), t.show("S", 5);
        }, "D");
    for (int rank : {3, 2})
        trial("gesvda of rank " + std::to_string(rank), 4, 3, [&](Trial &t) {
            t.set("A", t.general(8, 3)), t.step("?gesvdaStridedBatched", {{"rank", rank}}), t.show("info", 3);
            t.show("S", 7), t.show_moduli("U", 13), t.show_moduli("V", 10), t.show("A", 2);
            t.note("residuals", {t.norms[0], t.norms[1]});
        });
    trial("Xgesvdr", 6, 5, [&](Trial &t) {
        t.set("A", t.general(6, 5)), t.step("Xgesvdr", {{"k", 2}, {"p", 3}});
        t.show("S", 2), t.show_moduli("U", 12), t.show_moduli("V", 10);
    });
    for (Text name : {"?gesvdj", "?gesvdjBatched"})
        trial(name + " unsorted", 3, 3, [&](Trial &t) {
            CHECK(cusolverDnXgesvdjSetSortEig(t.gesvdj, 0));
            t.set("A", {2, 0.1, 0, 0.1, 1, 0, 0, 0, 3, 1, 0, 0, 0, 7, 0.2, 0, 0.2, -2}), t.step(name), t.show("S", 6);
            double residual = 1;
            int sweeps = -1;
            t.note("queries", {(int)cusolverDnXgesvdjGetResidual(dense_handle(), t.gesvdj, &residual),
                               (int)cusolverDnXgesvdjGetSweeps(dense_handle(), t.gesvdj, &sweeps), residual < 1e-5, sweeps >= 0});
        }, "D");
    for (Text name : {"?gesvdjBatched", "?syevjBatched"})
        trial(name + " above 32 rows", 33, 33, [&](Trial &t) {
            t.set("A", t.hermitian(33, 0) + t.hermitian(33, 1)), t.step(name), t.show("S", 2);
        }, "D");
}

static void not_finite() {
    for (Text name : words("?syevd Xsyevd XsyevBatched ?syevdx ?syevj ?syevjBatched ?gesvd Xgesvd ?gesvdj ?gesvdjBatched"))
        for (double wrong : {NAN, INFINITY})
            for (int n : {1, 2, 3, 8, 40})
                trial(name + " of " + std::to_string(n) + " rows with " + std::to_string(wrong), n, n, [&](Trial &t) {
                    Numbers a = t.hermitian(n, 0);
                    a[0] = wrong;
                    t.set("A", a + t.hermitian(n, 0));
                    int status = t.call(name), info = t.info();
                    // In a large matrix, how many values fail to converge varies from run to run.
                    t.note("status and info", {status, n == 40 ? info > 0 : info});
                }, "D");
}

int main() {
    hermitian();
    general();
    singular();
    not_finite();
}
