// The factors of cuSOLVER, their pivots and signs, the solvers that use them, and info.
// nvcc: -lcusolver
#include "cusolver_results.cuh"

static void cholesky(int uplo) {
    Text side = uplo ? ", upper" : ", lower";
    for (Text form : {"?", "X"})
        trial(form + "potrf" + side, 3, 3, [&](Trial &t) {
            t.set("A", triangle(t.hermitian(3, 3), 3, uplo)), t.set("B", t.general(3, 2, 2));
            t.step(form + "potrf", {{"uplo", uplo}}), t.show("A", 10);
            t.step(form + "potrs", {{"nrhs", 2}}), t.show("B", 7);
            t.step(form == "?" ? "?potri" : "Xtrtri"), t.show("A", 9);
            t.step(form == "?" ? "?lauum" : "Xtrtri", {{"diag", 1}}), t.show("A", 9);
        });
    trial("a batch" + side, 3, 3, [&](Trial &t) {
        t.set("A", triangle(t.hermitian(3, 3), 3, uplo) + triangle(t.hermitian(3, 4, 2), 3, uplo));
        t.set("B", t.general(3, 2, 2));
        t.step("?potrfBatched", {{"uplo", uplo}}), t.show("info", 3), t.show("A", 18);
        t.step("?potrsBatched"), t.show("info", 2), t.show("B", 7);
    });
    for (double wrong : {-1.0, 0.0, (double)NAN})
        trial("not positive: " + std::to_string(wrong) + side, 3, 3, [&](Trial &t) {
            for (Text name : {"?potrf", "Xpotrf", "?potrfBatched"}) {
                t.set("A", Numbers{4, 0, 2, 0, wrong, 1, 2, 1, 9} + t.hermitian(3, 3));
                t.step(name, {{"uplo", uplo}}), t.show("info", 2), t.note("the pivot", {t.get("A", 5)[4]});
            }
        }, "D");
    for (Text name : {"?potrf", "Xpotrf"})
        trial(name + " failing late" + side, 300, 300, [&](Trial &t) {
            Numbers a = t.hermitian(300, 40);
            a[250 * 301] = -1;
            t.set("A", a), t.step(name, {{"uplo", uplo}}), t.note("the pivot", {t.get("A", 90000)[250 * 301]});
        }, "D");
    trial("a singular triangle" + side, 3, 3, [&](Trial &t) {
        for (Text name : {"?potri", "Xtrtri", "?potrs"}) {
            t.set("A", {4, 1, 2, 1, 0, 1, 2, 1, 9});
            t.step(name, {{"uplo", uplo}});
        }
    }, "D");
}

static void lu(const Text &form) {
    Text pivots = form == "?" ? "ipiv" : "ipiv64";
    for (auto [m, n] : {std::pair{4, 3}, {2, 4}})
        for (bool pivoting : {true, false})
            trial(form + "getrf " + std::to_string(m) + (pivoting ? " rows" : " rows without pivoting"), m, n, [&, m = m, n = n](Trial &t) {
                if (!pivoting) t[pivots] = 0;
                t.set("A", t.general(m, n));
                t.step(form + "getrf"), t.show("A", m * n), t.show(pivots, 4);
            });
    for (bool pivoting : {true, false})
        trial(form + (pivoting ? "getrs" : "getrs without pivots"), 3, 3, [&](Trial &t) {
            if (!pivoting) t[pivots] = 0;
            t.set("A", t.general(3, 3)), t.step(form + "getrf");
            for (int trans : {0, 1, 2})
                t.set("B", t.general(3, 2, 2)), t.step(form + "getrs", {{"trans", trans}, {"nrhs", 2}}), t.show("B", 6);
        });
    trial(form + "getrf, singular", 3, 3, [&](Trial &t) {
        Numbers singular = {1, 2, 4, 2, 4, 8, 1, 0, 3};
        t.set("A", singular), t.step(form + "getrf"), t.show("A", 9), t.show(pivots, 3);
        t.set("B", {1, 1, 1}), t.step(form + "getrs");
        t.set("A", Numbers(9)), t.step(form + "getrf"), t.show("A", 9), t.show(pivots, 3);
        t.set("A", {1, NAN, 4, 2, 4, 8, 1, 0, 3}), t.step(form + "getrf");
        t.set("A", singular), t.step(form + "getrf", {{pivots, 0}}), t.show("A", 9);
    }, "D");
    trial(form + "getrf compares the sums of parts, or the moduli", 2, 1, [&](Trial &t) {
        t.set("A", {5, {3, 3}}), t.step(form + "getrf"), t.show(pivots, 1);
        t.set("A", {-2, 2}), t.step(form + "getrf"), t.show(pivots, 1);
    }, "Z");
}

static void symmetric(int uplo) {
    Text side = uplo ? ", upper" : ", lower";
    for (double diagonal : {1.0, 0.01})
        trial("sytrf, diagonal times " + std::to_string(diagonal) + side, 4, 4, [&](Trial &t) {
            Numbers a = triangle(t.general(4, 4, 3), 4, uplo);
            for (int i = 0; i < 4; i++) a[i * 5] *= diagonal;
            t.set("A", a), t.set("B", t.general(4, 2, 2));
            t.step("?sytrf", {{"uplo", uplo}}), t.show("A", 16), t.show("ipiv", 5);
            t.set("ipiv64", t.get("ipiv", 4));
            t.step("Xsytrs", {{"nrhs", 2}}), t.show("B", 8);
        });
    trial("sytrf without pivots" + side, 3, 3, [&](Trial &t) {
        t.set("A", triangle(t.general(3, 3, 4), 3, uplo)), t.set("B", {1, 2, 3});
        t.step("?sytrf", {{"uplo", uplo}, {"ipiv", 0}}), t.note("A", triangle(t.get("A", 9), 3, uplo));
        t.step("Xsytrs", {{"ipiv64", 0}}), t.show("B", 3);
    });
    trial("sytrf, singular" + side, 3, 3, [&](Trial &t) {
        t.set("A", {1, 0, 0, 0, 0, 0, 0, 0, 2}), t.step("?sytrf", {{"uplo", uplo}}), t.show("ipiv", 3);
        t.set("ipiv64", t.get("ipiv", 3)), t.step("Xsytrs");
    }, "D");
    trial("sytrd" + side, 4, 4, [&](Trial &t) {
        t.set("A", triangle(t.hermitian(4, 0), 4, uplo)), t.set("B", t.general(4, 4, 2));
        t.step("?sytrd", {{"uplo", uplo}}), t.show("A", 16), t.show("D", 5), t.show("E", 4), t.show("Tau", 4);
        t.step("?ormtr", {{"n", 2}}), t.show("B", 8);
        t.step("?ormtr", {{"m", 2}, {"n", 4}, {"ldb", 2}, {"side", 1}, {"trans", 1 + t.is_complex()}}), t.show("B", 8);
        t.step("?orgtr"), t.show("A", 16);
    });
}

static void orthogonal() {
    for (Text form : {"?", "X"}) {
        trial(form + "geqrf", 4, 3, [&](Trial &t) {
            t.set("A", t.general(4, 3)), t.step(form + "geqrf"), t.show("A", 12), t.show("Tau", 4);
            if (form == "X") return t.step("Xlarft", {{"ldb", 3}}), t.show("B", 10);
            t.set("B", t.general(4, 2, 2));
            t.step("?ormqr", {{"n", 2}, {"trans", 1 + t.is_complex()}}), t.show("B", 8);
            t.step("?ormqr", {{"m", 2}, {"n", 4}, {"ldb", 2}, {"side", 1}, {"trans", 0}}), t.show("B", 8);
            t.step("?orgqr", {{"m", 4}}), t.show("A", 16);
        });
        trial(form + "geqrf, wide", 2, 3, [&](Trial &t) {
            t.set("A", t.general(2, 3)), t.step(form + "geqrf"), t.show("A", 6), t.show("Tau", 3);
        });
        trial(form + "geqrf with nothing to eliminate", 3, 3, [&](Trial &t) {
            t.set("A", {2, 0, 0, 1, 0, 0, 1, 1, -3}), t.step(form + "geqrf"), t.show("A", 9), t.show("Tau", 3);
            t.set("A", {0, 3, 4, 1, NAN, 0, 1, 1, -3}), t.step(form + "geqrf"), t.show("A", 3);
        }, "D");
    }
    trial("gebrd", 4, 3, [&](Trial &t) {
        t.set("A", t.general(4, 3)), t.step("?gebrd"), t.show("A", 12);
        t.show("D", 4), t.show("E", 3), t.show("Tau", 4), t.show("Taup", 4);
        Numbers reflectors = t.get("A", 12);
        t.step("?orgbr"), t.show("A", 12);
        t.set("A", reflectors), t.set("Tau", t.get("Taup", 3));
        t.step("?orgbr", {{"side", 1}, {"m", 3}, {"k", 4}}), t.show("A", 12);
    });
    trial("laswp", 4, 2, [&](Trial &t) {
        t.set("ipiv", {3, 4, 4, 4});
        for (int step : {1, -1})
            t.set("A", {1, 2, 3, 4, 5, 6, 7, 8}), t.step("?laswp", {{"k2", 3}, {"incx", step}}), t.show("A", 8);
    }, "D");
}

static void refining() {
    for (Text name : {"??gesv", "??gels", "IRSXgesv", "IRSXgels"}) {
        int m = name.back() == 'v' ? 3 : 4;
        for (bool mixed : {false, true})
            trial(name + (mixed ? " in mixed precision" : ""), m, 3, [&](Trial &t) {
                if (mixed) {
                    t.lower_letter = t.is_complex() ? 'C' : 'S';
                    CHECK(cusolverDnIRSParamsSetSolverLowestPrecision(t.irs, t.is_complex() ? CUSOLVER_C_32F : CUSOLVER_R_32F));
                }
                t.set("A", t.general(m, 3)), t.set("B", t.general(m, 2, 2));
                t.step(name, {{"nrhs", 2}}), t.show("X", 3), t.show("B", 2), t.show("ipiv", 3);
                t.note("converged", {(int)t.iter >= 0});
                t.set("A", Numbers{1, 2, 4} + Numbers(9)), t.step(name), t.note("iter", {(int)t.iter});
            });
    }
}

int main() {
    for (int uplo : {0, 1}) cholesky(uplo), symmetric(uplo);
    lu("?"), lu("X");
    orthogonal();
    refining();
}
