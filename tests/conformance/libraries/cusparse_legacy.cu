// cuSPARSE's routines with a letter for the type: sorting, conversions, sums, BSR products and
// solves, incomplete factors and banded solvers, with their conventions.
// nvcc: -lcusparse
#include "cusparse_common.cuh"

using Z = cuDoubleComplex;
// The arrays of a Sparse as the routines take them.
#define ARRAYS(m, type) (type *)m.values, (int *)m.offsets, (int *)m.indices
size_t size;
int bytes, total;

int *room(int n = 200) { return ints(Ints(n, -7)); }
float *float_room() { return floats(Floats(200, -7)); }
Host from_rows(int rows, int columns, const Floats &values) { return tabulate(rows, columns, [&](int i, int j) { return values[i * columns + j]; }); }

void sorting() {
    for (auto sort : {cusparseXcoosortByRow, cusparseXcoosortByColumn}) {
        int *rows = ints({2, 0, 2, 1, 0, 2, 0}), *columns = ints({1, 3, 0, 1, 0, 1, 3}), *order = ints({10, 11, 12, 13, 14, 15, 16});
        CHECK(cusparseXcoosort_bufferSizeExt(h, 3, 4, 7, rows, columns, &size));
        CHECK(sort(h, 3, 4, 7, rows, columns, order, work));
        show_ints("coosort's rows", rows, 7), show_ints("columns", columns, 7), show_ints("order", order, 7);
    }
    for (int base : {0, 1}) {
        int *offsets = (int *)upload_indices({0, 4, 4, 7}, I32, base), *indices = (int *)upload_indices({3, 1, 3, 0, 2, 0, 1}, I32, base), *order = room();
        CHECK(cusparseCreateIdentityPermutation(h, 7, order));
        CHECK(base ? cusparseXcscsort(h, 4, 3, 7, describe(1), offsets, indices, order, work) : cusparseXcsrsort(h, 3, 4, 7, describe(), offsets, indices, order, work));
        show_ints("sorted indices", indices, 7), show_ints("order", order, 8);
        int *rows = room(), *again = room();
        CHECK(cusparseXcsr2coo(h, offsets, 7, 3, rows, cusparseIndexBase_t(base)) || cusparseXcoo2csr(h, rows, 7, 5, again, cusparseIndexBase_t(base)));
        show_ints("csr2coo", rows, 8), show_ints("coo2csr", again, 7);
        STATUS(cusparseXcoo2csr(h, rows, 0, 3, again = room(), cusparseIndexBase_t(base)));
        show_ints("coo2csr of nothing", again, 5);
    }
}

void transposing() {
    for (int variant = 0; variant < 4; variant++) {
        int base = variant % 2, count = variant == 3 ? 0 : 6, *offsets = room(), *indices = room();
        float *values = float_room();
        int *starts = (int *)upload_indices(count ? Ints{0, 3, 3, 6} : Ints(4), I32, base), *columns = (int *)upload_indices({3, 1, 3, 0, 3, 1}, I32, base);
#define ARGUMENTS h, 3, 4, count, floats({1, 2, 3, 4, 5, 6}), starts, columns, values, offsets, indices, F32, cusparseAction_t(variant != 2), cusparseIndexBase_t(base), CUSPARSE_CSR2CSC_ALG1
        CHECK(cusparseCsr2cscEx2_bufferSize(ARGUMENTS, &size) || cusparseCsr2cscEx2(ARGUMENTS, work));
#undef ARGUMENTS
        show_ints("csr2csc's offsets", offsets, 6), show_ints("rows", indices, 7), show("values", values, 7);
    }
    Sparse a(random_matrix(4, 9, F32, 1, 6), {"", BSR, I32, BASE0, BY_ROW, 2, 3}, F32);
    int *offsets = room(), *indices = room();
    float *values = float_room();
    CHECK(cusparseSgebsr2gebsc(h, 2, 3, a.count, ARRAYS(a, float), 2, 3, values, indices, offsets, CUSPARSE_ACTION_NUMERIC, BASE0, work));
    show_ints("gebsr2gebsc", offsets, 5), show_ints("rows", indices, a.count), show("values", values, a.count * 6);
}

void blocks() {
    Sparse a(from_rows(3, 5, {1, 0, 0, 0, 2, 0, 3, 0, 0, 0, 0, 0, 4, 5, 0}), {"", CSR}, F32);
    for (auto direction : {ROWS, COLUMNS}) {
        int *offsets = room(), *indices = room(), *starts = room(), *columns = room(), count;
        float *values = float_room(), *entries = float_room();
        CHECK(cusparseXcsr2bsrNnz(h, direction, 3, 5, describe(), (int *)a.offsets, (int *)a.indices, 2, describe(1), offsets, &count));
        CHECK(cusparseScsr2bsr(h, direction, 3, 5, describe(), ARRAYS(a, float), 2, describe(1), values, offsets, indices));
        show_ints("csr2bsr", offsets, 4), show_ints("columns", indices, count + 1), show("values", values, 4 * count + 1);
        CHECK(cusparseSbsr2csr(h, direction, 2, 3, describe(1), values, offsets, indices, 2, describe(), entries, starts, columns));
        show_ints("bsr2csr", starts, 6), show_ints("columns", columns, 4 * count + 1), show("values", entries, 4 * count + 1);
#define SOURCE h, direction, 2, 3, count, describe(1)
        CHECK(cusparseSgebsr2gebsr_bufferSize(SOURCE, values, offsets, indices, 2, 2, 3, 2, &bytes));
        CHECK(cusparseXgebsr2gebsrNnz(SOURCE, offsets, indices, 2, 2, describe(), starts = room(), 3, 2, &total, work));
        CHECK(cusparseSgebsr2gebsr(SOURCE, values, offsets, indices, 2, 2, describe(), entries, starts, columns, 3, 2, work));
        show_ints("gebsr2gebsr", starts, 4), show_ints("columns", columns, total), show("values", entries, 6 * total);
        CHECK(cusparseScsr2gebsr_bufferSize(h, direction, 3, 5, describe(), ARRAYS(a, float), 2, 3, &bytes));
        CHECK(cusparseXcsr2gebsrNnz(h, direction, 3, 5, describe(), (int *)a.offsets, (int *)a.indices, describe(), offsets, 2, 3, &count, work));
        CHECK(cusparseScsr2gebsr(h, direction, 3, 5, describe(), ARRAYS(a, float), describe(), values, offsets, indices, 2, 3, work));
        CHECK(cusparseSgebsr2csr(h, direction, 2, 2, describe(), values, offsets, indices, 2, 3, describe(1), entries, starts, columns));
        show("csr2gebsr", values, 6 * count), show_ints("gebsr2csr", starts, 5), show_ints("columns", columns, 6 * count), show("values", entries, 6 * count);
    }
}

void counting() {
    for (auto direction : {ROWS, COLUMNS}) {
        int *counts = room();
        CHECK(cusparseSnnz(h, direction, 2, 3, describe(), floats({1, 0, 9, -0.f, NAN, 9, 1e-40, 2, 9}), 3, counts, &total));
        printf("%d in all, ", total), show_ints("nnz", counts, 4);
    }
    for (int base : {0, 1}) {
        int *offsets = (int *)upload_indices({0, 3, 3, 7}, I32, base), *indices = (int *)upload_indices({0, 1, 3, 0, 1, 2, 3}, I32, base);
        // None is negative: a GPU counts such a value by its size, and then fails to copy it.
        float *values = floats({1, 3, 2, 0, 0, 1, 5}), *kept = float_room();
        int *counts = room(), *starts = room(), *columns = room();
        CHECK(cusparseSnnz_compress(h, 3, describe(base), values, offsets, counts, &total, 2 * base));
        CHECK(cusparseScsr2csr_compress(h, 3, 4, describe(base), values, indices, offsets, 7, counts, kept, columns, starts, 2 * base));
        printf("%d in all, ", total), show_ints("nnz_compress", counts, 4), show_ints("offsets", starts, 5), show_ints("columns", columns, 7), show("values", kept, 7);
    }
    int *counts = room();
    CHECK(cusparseCnnz_compress(h, 4, describe(), as_complex(floats({-3, 4, 0, -5, 4, 0, 3, 3})), ints({0, 1, 2, 3, 4}), counts, &total, {4.5, 9}));
    show_ints("complex nnz_compress", counts, 4);
}

void sums() {
    Host a = random_matrix(9, 7, C64, 1, 3), b = random_matrix(9, 7, C64, 2, 3), both = combine(1, a, 9, b);
    printf("geam2:");
    for (int variant = 0; variant < 4; variant++) {
        CHECK(cusparseSetPointerMode(h, cusparsePointerMode_t(variant == 1)));
        int base = variant / 2;
        Scalar alpha({2, 1}, C64), beta(variant == 3 ? 0 : Number(-2, -1), C64);
        Sparse A(a, {"", CSR, I32, cusparseIndexBase_t(base)}, C64), B(b, {"", CSR, I32, cusparseIndexBase_t(base)}, C64);
        Sparse want(combine(alpha.value, a, beta.value, b), {"", CSR, I32, cusparseIndexBase_t(base)}, C64, &both);
        int *offsets = room(), *indices = room(), *count = room();
        Z *values = (Z *)room(1000);
#define ARGUMENTS h, 9, 7, (Z *)alpha.at, describe(base), A.count, ARRAYS(A, Z), (Z *)beta.at, describe(base), B.count, ARRAYS(B, Z), describe(base), values, offsets, indices
        CHECK(cusparseZcsrgeam2_bufferSizeExt(ARGUMENTS, &size));
        CHECK(cusparseXcsrgeam2Nnz(h, 9, 7, describe(base), A.count, (int *)A.offsets, (int *)A.indices, describe(base), B.count, (int *)B.offsets, (int *)B.indices, describe(base), offsets, variant == 1 ? count : &total, work));
        verdict(cusparseZcsrgeam2(ARGUMENTS, work), [&] {
            return (variant == 1 ? to_host(count, 1)[0] : total) == want.count && to_host(offsets, 10) == to_host((int *)want.offsets, 10) &&
                   to_host(indices, want.count) == to_host((int *)want.indices, want.count) && agree(download(values, want.count, C64), want.numbers);
        });
#undef ARGUMENTS
    }
    printf("\n");
}

void block_products(const Form &f, cusparseDirection_t direction) {
    Host a = random_matrix(6, 12, C64, 1, 8), b = random_matrix(12, 4, C64, 2), c = random_matrix(6, 4, C64, 3);
    Sparse A(a, f, C64);
    Scalar alpha({2, 1}, C64), beta({-1, 2}, C64);
    Numbers want = combine(alpha.value, product(a, b), beta.value, c).values;
    Dense X(b, C64), Y(c, C64);
    printf("bsrmv and bsrmm in blocks of %d:", f.height);
    verdict(cusparseZbsrmv(h, direction, N, 6 / f.height, 12 / f.height, A.count, (Z *)alpha.at, describe(f.base), ARRAYS(A, Z), f.height, (Z *)X.values, (Z *)beta.at, (Z *)Y.values),
            [&] { return agree(download(Y.values, 6, C64), Numbers(want.begin(), want.begin() + 6)); });
    for (auto op : {N, T, H}) {
        Dense B(apply(op, b), C64), C(c, C64);
        verdict(cusparseZbsrmm(h, direction, N, op, 6 / f.height, 4, 12 / f.height, A.count, (Z *)alpha.at, describe(f.base), ARRAYS(A, Z), f.height, (Z *)B.values, B.step(), (Z *)beta.at, (Z *)C.values, C.step()),
                [&] { return agree(C.get().values, want); });
    }
    printf("\n");
}

void block_solves(const Form &f, cusparseDirection_t direction) {
    Host a = solvable(6, C64), b = random_matrix(6, 3, C64, 2), x = random_matrix(6, 1, C64, 3);
    Sparse A(a, f, C64);
    Scalar alpha({2, 1}, C64);
    printf("bsrsv2 and bsrsm2 in blocks of %d:", f.height);
    for (int variant = 0; variant < 12; variant++) {
        auto op = cusparseOperation_t(variant % 3), op_x = variant % 2 ? T : N;
        int upper = variant / 3 % 2, unit = variant / 6;
        auto descr = describe(f.base, upper, unit);
        Host used = apply(op, triangle(a, upper, unit));
        Dense F(x, C64), X(x, C64), B(apply(op_x, b), C64), C(apply(op_x, b), C64);
        bsrsv2Info_t one;
        bsrsm2Info_t many;
        CHECK(cusparseCreateBsrsv2Info(&one) || cusparseCreateBsrsm2Info(&many));
#define ONE h, direction, op, 6 / f.height, A.count
#define MANY h, direction, op, op_x, 6 / f.height, 3, A.count
#define MATRIX descr, ARRAYS(A, Z), f.height
        int status = cusparseZbsrsv2_bufferSize(ONE, MATRIX, one, &bytes) ?: cusparseZbsrsv2_analysis(ONE, MATRIX, one, LEVELS, work);
        verdict(status ?: cusparseZbsrsv2_solve(ONE, (Z *)alpha.at, MATRIX, one, (Z *)F.values, (Z *)X.values, LEVELS, work),
                [&] { return agree(product(used, X.get()).values, combine(alpha.value, x, 0, x).values); });
        status = cusparseZbsrsm2_bufferSize(MANY, MATRIX, many, &bytes) ?: cusparseZbsrsm2_analysis(MANY, MATRIX, many, LEVELS, work);
        verdict(status ?: cusparseZbsrsm2_solve(MANY, (Z *)alpha.at, MATRIX, many, (Z *)B.values, B.step(), (Z *)C.values, C.step(), LEVELS, work),
                [&] { return agree(product(used, apply(op_x, C.get())).values, combine(alpha.value, b, 0, b).values); });
        CHECK(cusparseDestroyBsrsv2Info(one) || cusparseDestroyBsrsm2Info(many));
    }
    printf("\n");
}

template <class Ask, class Info> void pivot(Ask ask, Info info) {
    int position = -7, status = ask(h, info, &position);
    printf(" pivot %d (%d),", position, status);
}

// Prints the pivot after the analysis and after the work, and the values if there is no zero pivot.
#define FACTOR(routine, Routine, letter, type, prepare, ...) {                                                      \
        Sparse A(a, f, value_type, &pattern);                                                                       \
        routine##Info_t info;                                                                                       \
        CHECK(cusparseCreate##Routine##Info(&info) || prepare);                                                     \
        CHECK(cusparse##letter##routine##_bufferSize(h, __VA_ARGS__, info, &bytes));                                \
        CHECK(cusparse##letter##routine##_analysis(h, __VA_ARGS__, info, LEVELS, work));                            \
        printf("  " #routine ":"), pivot(cusparseX##routine##_zeroPivot, info);                                     \
        CHECK(cusparse##letter##routine(h, __VA_ARGS__, info, LEVELS, work)), pivot(cusparseX##routine##_zeroPivot, info); \
        show(" values", A.values, cusparseX##routine##_zeroPivot(h, info, &total) ? 0 : A.numbers.size() * sizeof(type) / 4); \
        CHECK(cusparseDestroy##Routine##Info(info));                                                                \
    }
#define PLAIN(type) a.rows, A.count, describe(f.base), ARRAYS(A, type)
#define IN_BLOCKS(type) f.order == BY_ROW ? ROWS : COLUMNS, a.rows / 2, A.count, describe(f.base), ARRAYS(A, type), 2

void factor(const char *label, const Host &a, const Host &pattern, cusparseIndexBase_t base, int boost = 0) {
    printf("%s, base %d\n", label, base);
    Type value_type = F32;
    double tolerance = 0.5;
    float value = 8;
    Form f = {"", CSR, I32, base};
    FACTOR(csrilu02, Csrilu02, S, float, cusparseScsrilu02_numericBoost(h, info, boost, &tolerance, &value), PLAIN(float))
    if (!boost) FACTOR(csric02, Csric02, S, float, 0, PLAIN(float))
    f = {"", BSR, I32, base, base ? BY_COLUMN : BY_ROW};
    FACTOR(bsrilu02, Bsrilu02, S, float, cusparseSbsrilu02_numericBoost(h, info, boost, &tolerance, &value), IN_BLOCKS(float))
    if (boost) return;
    FACTOR(bsric02, Bsric02, S, float, 0, IN_BLOCKS(float))
    for (int kind = 0; kind < 3; kind++) {
        Sparse A(a, f, F32, &pattern);
        bsrsv2Info_t info;
        auto descr = describe(base, kind == 1, kind == 2);
        CHECK(cusparseCreateBsrsv2Info(&info) || cusparseSbsrsv2_bufferSize(h, ROWS, N, a.rows / 2, A.count, descr, ARRAYS(A, float), 2, info, &bytes));
        CHECK(cusparseSbsrsv2_analysis(h, ROWS, N, a.rows / 2, A.count, descr, ARRAYS(A, float), 2, info, LEVELS, work));
        printf("  bsrsv2:"), pivot(cusparseXbsrsv2_zeroPivot, info);
        CHECK(cusparseSbsrsv2_solve(h, ROWS, N, a.rows / 2, A.count, &one, descr, ARRAYS(A, float), 2, info, float_room(), float_room(), LEVELS, work));
        pivot(cusparseXbsrsv2_zeroPivot, info);
    }
    printf("\n");
}

void factors() {
    Host a = from_rows(6, 6, {4, 1, 0, 0, 2, 0, 1, 5, 1, 0, 0, 0, 0, 1, 6, 1, 0, 0, 0, 0, 1, 7, 0, 0, 2, 0, 0, 0, 8, 1, 0, 0, 0, 0, 1, 9});
    auto with = [&](int i, float value) { return tabulate(6, 6, [&](int r, int c) { return r == i && c == i ? value : a(r, c); }); };
    Host gap = tabulate(6, 6, [&](int i, int j) { return i / 2 == 1 && j / 2 == 1 ? 0 : a(i, j); });
    for (auto base : {BASE0, BASE1}) {
        factor("definite", a, a, base);
        factor("a missing diagonal block", gap, gap, base);
        factor("a zero on the diagonal", with(3, 0), a, base);
        factor("a pivot that cancels", with(1, 0.25), a, base);
    }
    factor("a zero before a missing block", combine(1, gap, -1, combine(1, a, -1, with(0, 0))), gap, BASE0);
    factor("a negative pivot", with(5, -3), a, BASE0);
    factor("the lower triangle", triangle(a, false, false), triangle(a, false, false), BASE0);
    factor("a boost", with(1, 0.5), a, BASE0, 1);
    factor("a boost of the last pivot", with(5, 0), a, BASE0, 1);
    a(1, 0) = {1, 2}, a(0, 1) = {1, -2}, a(4, 0) = {0, 1}, a(0, 4) = {0, -1}, a(2, 1) = {1, 1}, a(1, 2) = {1, -1};
    Type value_type = C32;
    const Host &pattern = a;
    Form f = {"", CSR};
    FACTOR(csrilu02, Csrilu02, C, cuComplex, 0, PLAIN(cuComplex))
    FACTOR(csric02, Csric02, C, cuComplex, 0, PLAIN(cuComplex))
    f = {"", BSR};
    FACTOR(bsric02, Bsric02, C, cuComplex, 0, IN_BLOCKS(cuComplex))
}

// Three systems of m equations. With `needs_pivots`, the first element of each diagonal is 0.
void banded(int m, bool needs_pivots) {
    printf("banded solvers on %d equations:", m);
    for (int routine = 0; routine < 7; routine++) {
        if (needs_pivots && routine >= 1 && routine <= 3) continue;
        int reach = routine == 6 ? 2 : 1;
        bool shared = routine < 2, interleaved = routine > 2;
        auto coefficient = [&](int i, int offset, int system) {
            Number value(mix(i * 16 + offset + 2 + (shared ? 0 : 5 * system)) % 3 + 1.0, 1);
            return i + offset < 0 || i + offset >= m || (needs_pivots && !i && !offset) ? 0 : offset ? value : 16.0 + value;
        };
        auto lay_out = [&](const Host &a) { return (Z *)upload(apply(interleaved ? T : N, a).values, C64); };
        Z *d[5];
        for (int k = 0; k < 5; k++) d[k] = lay_out(tabulate(m + !interleaved, 3, [&](int i, int system) { return coefficient(i, k - 2, system); }));
        Host want = random_matrix(m + !interleaved, 3, C64, 4);
        Z *x = lay_out(tabulate(want.rows, 3, [&](int i, int system) {
            Number sum = 0;
            for (int j = std::max(i - reach, 0); j <= std::min(i + reach, m - 1); j++) sum += coefficient(i, j - i, system) * want(j, system);
            return i < m ? sum : want(i, system);
        }));
#define BAND d[1], d[2], d[3]
#define SOLVE(name, ...) (cusparseZ##name##_bufferSizeExt(h, __VA_ARGS__, &size) ?: cusparseZ##name(h, __VA_ARGS__, work))
        verdict(routine == 0 ? SOLVE(gtsv2, m, 3, BAND, x, m + 1) : routine == 1 ? SOLVE(gtsv2_nopivot, m, 3, BAND, x, m + 1)
                : routine == 2 ? SOLVE(gtsv2StridedBatch, m, BAND, x, 3, m + 1) : routine < 6 ? SOLVE(gtsvInterleavedBatch, routine - 3, m, BAND, x, 3)
                               : SOLVE(gpsvInterleavedBatch, 0, m, d[0], BAND, d[4], x, 3),
                [&] { return agree(download(x, want.values.size(), C64), apply(interleaved ? T : N, want).values, 1e-10); });
    }
    printf("\n");
}

void dense_times_sparse() {
    for (auto op : {N, T}) {
        float *y = floats({1, 2, 3});
        CHECK(cusparseSgemvi_bufferSize(h, op, 3, 3, 2, &bytes));
        CHECK(cusparseSgemvi(h, op, 3, 3, &two, floats({1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0}), 4, 2, floats({1, 10}), ints({1, 3}), &two, y, BASE1, work));
        show("gemvi", y, 3);
    }
}

int main() {
    start();
    sorting(), transposing(), blocks(), counting(), sums(), factors(), dense_times_sparse();
    for (int m : {3, 4, 100, 5000}) banded(m, false);
    banded(100, true);
    for (const Form &f : {Form{"", BSR}, Form{"", BSR, I32, BASE1, BY_COLUMN, 3}, Form{"", BSR, I32, BASE0, BY_ROW, 1}})
        for (auto part : {block_products, block_solves}) part(f, f.order == BY_ROW ? ROWS : COLUMNS);
}
