// The backward errors of cuSOLVER on matrices of 200 to 1200 rows, in units of the rounding error.
// nvcc: -lcusolver
#include "cusolver_problem.cuh"

// The product of a column-major matrix, or of its adjoint, with a vector.
static Numbers times(const Numbers &a, size_t rows, const Numbers &x, bool is_adjoint = false) {
    Numbers y(is_adjoint ? a.size() / rows : rows);
    for (size_t i = 0; i < a.size(); i++) {
        if (is_adjoint) y[i / rows] += conj(a[i]) * x[i % rows];
        else y[i % rows] += a[i] * x[i / rows];
    }
    return y;
}

static Numbers scaled(Numbers x, const Numbers &factors) {
    for (size_t i = 0; i < x.size(); i++) x[i] *= factors[i];
    return x;
}

static double length(const Numbers &x) {
    double sum = 0;
    for (Number part : x) sum += norm(part);
    return sqrt(sum);
}

static void judge(Problem &p, const Text &label, Numbers got, const Numbers &wanted, double scale, int limit) {
    for (size_t i = 0; i < got.size(); i++) got[i] -= wanted[i];
    double error = length(got) / scale / (p.is_double() ? 0x1p-53 : 0x1p-24);
    printf("%c %s: info %d, %s %d\n", p.letter, label.c_str(), p.info(), error < limit ? "within" : "NOT within", limit);
}

static void judge_basis(Problem &p, const Text &label, const Numbers &q, size_t rows, int limit) {
    Numbers x = p.general(q.size() / rows, 1, 9);
    judge(p, label + " is orthonormal", times(q, rows, times(q, rows, x), true), x, length(x), limit);
}

static void systems(char letter, int n) {
    for (Text factor : {"?getrf", "Xgetrf", "no pivots", "?potrf", "?sytrf", "??gesv"}) {
        Problem p(letter, n, n, 1);
        Numbers a = factor == "?potrf" || factor == "no pivots" ? p.hermitian(n, 2 * sqrt(n)) : p.general(n, n);
        if (factor == "?sytrf")
            for (int i = 0; i < n * n; i++) a[i] = a[std::min(i, i / n + i % n * n)];
        Numbers b = p.general(n, 1, 2);
        p.set("A", a), p.set("B", b);
        if (factor == "no pivots") p["ipiv"] = 0;
        p.lower_letter = p.is_complex() ? 'C' : 'S';
        Text name = factor == "no pivots" ? "?getrf" : factor;
        CHECK(p.call(name));
        if (name == "?sytrf") p.set("ipiv64", p.get("ipiv", n)), CHECK(p.call("Xsytrs"));
        else if (name != "??gesv") CHECK(p.call(name.replace(5, 1, "s")));
        Numbers x = p.get(name == "??gesv" ? "X" : "B", n);
        judge(p, factor, times(a, n, x), b, length(a) * length(x), name == "??gesv" ? 1 : 15);
    }
}

static void least_squares(char letter, int m, int n) {
    Problem p(letter, m, n, 1);
    Numbers a = p.general(m, n), x = p.general(n, 1, 2), b = times(a, m, x);
    p.set("A", a), CHECK(p.call("?geqrf"));
    Numbers factors = p.get("A", m * n), r(n * n);
    for (int j = 0; j < n; j++) std::copy_n(&factors[j * m], j + 1, &r[j * n]);
    CHECK(p.call("?orgqr"));
    judge(p, "geqrf", times(p.get("A", m * n), m, times(r, n, x)), b, length(b), 50);
    judge_basis(p, "orgqr", p.get("A", m * n), m, 50);
    p.set("A", a), p.set("B", b), CHECK(p.call("??gels"));
    judge(p, "gels", p.get("X", n), x, length(x), 100);
}

static void spectra(char letter, int n) {
    for (Text name : {"?syevd", "?syevj", "Xsyevdx", "Xgeev"}) {
        Problem p(letter, n, n, 1);
        Numbers a = name == "Xgeev" ? p.general(n, n) : p.hermitian(n, 0), x = p.general(n, 1, 2);
        if (name == "Xgeev" && !p.is_complex()) continue;
        p.set("A", a), CHECK(p.call(name));
        Numbers v = p.get(name == "Xgeev" ? "V" : "A", n * n), wanted = times(a, n, times(v, n, x));
        int limit = name == "?syevj" ? 10000 : name == "Xgeev" ? 200 : 60; // A card's Jacobi forms lose digits.
        judge(p, name, times(v, n, scaled(x, p.get(name == "Xgeev" ? "W" : "S", n))), wanted, length(wanted), limit);
        if (name != "Xgeev") judge_basis(p, name, v, n, limit);
    }
    for (Text name : {"?gesvd", "?gesvdj", "Xgesvdp", "?gesvdaStridedBatched"}) {
        int m = n * 3 / 2, limit = name == "?gesvdj" ? 10000 : name.size() > 9 && letter == 'S' ? 2 : 100;
        Problem p(letter, m, n, 1);
        Numbers a = p.general(m, n), x = p.general(n, 1, 2), wanted = times(a, m, x);
        p.set("A", a), CHECK(p.call(name, {{"econ", 1}}));
        Numbers u = p.get("U", m * n), rotated = times(p.get("V", n * n), n, x, name != "?gesvd");
        judge(p, name, times(u, m, scaled(rotated, p.get("S", n))), wanted, length(wanted), limit);
        judge_basis(p, name, u, m, limit);
    }
}

int main() {
    for (char letter : {'S', 'Z'}) {
        systems(letter, letter == 'S' ? 1000 : 400);
        least_squares(letter, letter == 'S' ? 1200 : 600, 400);
        spectra(letter, letter == 'S' ? 500 : 200);
    }
}
