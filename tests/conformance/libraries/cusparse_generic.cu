// cuSPARSE's generic interface against dense arithmetic on the host: each format, operation, order,
// algorithm and type. A number in place of "ok" is the status with which a call is refused.
// nvcc: -lcusparse
#include "cusparse_common.cuh"

using Op = cusparseOperation_t;
const Form csr = {"CSR", CSR};
const Form forms[] = {{"COO", COO}, {"COO, 64 bits, base 1", COO, I64, BASE1}, csr, {"CSR, 64 bits, base 1", CSR, I64, BASE1},
                      {"CSC", CSC}, {"CSC, 64 bits, base 1", CSC, I64, BASE1}, {"BSR", BSR}, {"BSR, base 1", BSR, I32, BASE1},
                      {"BSR, 64 bits", BSR, I64}, {"BSR by columns", BSR, I32, BASE0, BY_COLUMN},
                      {"sliced ELL", SLICED}, {"sliced ELL, 64 bits, base 1", SLICED, I64, BASE1}, {"blocked ELL", BLOCKED}};

// One call's choices. The types are those of the two inputs, the result and the computation.
struct Trial {
    Form form;
    Type a = C64, b = a, c = b, compute = c;
    Op op_a = N, op_b = N;
    cusparseOrder_t order_b = BY_COLUMN, order_c = BY_COLUMN;
    int algorithm = 0;
};

// Makes the calls in turn until one fails.
#define THEN(...) status = status ? status : (int)(__VA_ARGS__)
size_t size;

void spmv(const Trial &t) {
    Host a = random_matrix(8, 12, t.a, 1, 4), op_a = apply(t.op_a, a), x = random_matrix(op_a.columns, 1, t.b, 2), y = random_matrix(op_a.rows, 1, t.c, 3);
    Sparse A(a, t.form, t.a);
    Dense X(x, t.b), Y(y, t.c);
    Scalar alpha({2, 1}, t.compute), beta({-1, 2}, t.compute);
    int status = A.status;
#define ARGUMENTS h, t.op_a, alpha.at, A.descr, X.vector, beta.at, Y.vector, t.compute, cusparseSpMVAlg_t(t.algorithm)
    THEN(cusparseSpMV_bufferSize(ARGUMENTS, &size));
    THEN(cusparseSpMV(ARGUMENTS, work));
#undef ARGUMENTS
    verdict(status, [&] { return agree(Y.get().values, combine(alpha.value, product(op_a, x), beta.value, y).values); });
}

void spmm(const Trial &t) {
    Host a = random_matrix(8, 12, t.a, 1, 4), op_a = apply(t.op_a, a), b = random_matrix(op_a.columns, 6, t.b, 2), c = random_matrix(op_a.rows, 6, t.c, 3);
    Sparse A(a, t.form, t.a);
    Dense B(apply(t.op_b, b), t.b, t.order_b), C(c, t.c, t.order_c);
    Scalar alpha({2, 1}, t.compute), beta({-1, 2}, t.compute);
    int status = A.status;
#define ARGUMENTS h, t.op_a, t.op_b, alpha.at, A.descr, B.descr, beta.at, C.descr, t.compute, cusparseSpMMAlg_t(t.algorithm)
    THEN(cusparseSpMM_bufferSize(ARGUMENTS, &size));
    THEN(cusparseSpMM_preprocess(ARGUMENTS, work));
    THEN(cusparseSpMM(ARGUMENTS, work));
#undef ARGUMENTS
    verdict(status, [&] { return agree(C.get().values, combine(alpha.value, product(op_a, b), beta.value, c).values); });
}

void sddmm(const Trial &t) {
    // A GPU accepts a conjugate transpose here, and gives a wrong result.
    if (t.a == C64 && (t.op_a == H || t.op_b == H)) return (void)printf(" -");
    Host a = random_matrix(8, 6, t.a, 1), b = random_matrix(6, 12, t.b, 2), c = random_matrix(8, 12, t.c, 3, 4);
    Dense A(apply(t.op_a, a), t.a, t.order_c), B(apply(t.op_b, b), t.b, t.order_b);
    Sparse C(c, t.form, t.c);
    Scalar alpha({2, 1}, t.compute), beta({-1, 2}, t.compute);
    int status = C.status;
#define ARGUMENTS h, t.op_a, t.op_b, alpha.at, A.descr, B.descr, beta.at, C.descr, t.compute, cusparseSDDMMAlg_t(t.algorithm)
    THEN(cusparseSDDMM_bufferSize(ARGUMENTS, &size));
    THEN(cusparseSDDMM_preprocess(ARGUMENTS, work));
    THEN(cusparseSDDMM(ARGUMENTS, work));
#undef ARGUMENTS
    verdict(status, [&] {
        Sparse want(combine(alpha.value, product(a, b), beta.value, c), t.form, t.c, &c);
        return agree(download(C.values, want.numbers.size(), t.c), want.numbers);
    });
}

// Each triangle of a full matrix, with and without a unit diagonal.
void solve(const Trial &t, bool is_vector) {
    Host a = solvable(8, t.a), b = random_matrix(8, is_vector ? 1 : 3, t.b, 2);
    Sparse A(a, t.form, t.a);
    Dense B(apply(t.op_b, b), t.b, t.order_b), C(b, t.c, t.order_c);
    Scalar alpha({2, 1}, t.compute);
    int status = A.status;
    bool right = true;
    for (int kind = 0; kind < 4 && !status; kind++) {
        int upper = kind % 2, unit = kind / 2;
        cusparseSpSVDescr_t one;
        cusparseSpSMDescr_t many;
        CHECK(cusparseSpSV_createDescr(&one) || cusparseSpSM_createDescr(&many));
        THEN(cusparseSpMatSetAttribute(A.descr, CUSPARSE_SPMAT_FILL_MODE, &upper, sizeof upper));
        THEN(cusparseSpMatSetAttribute(A.descr, CUSPARSE_SPMAT_DIAG_TYPE, &unit, sizeof unit));
#define ONE h, t.op_a, alpha.at, A.descr, B.vector, C.vector, t.compute, cusparseSpSVAlg_t(t.algorithm), one
#define MANY h, t.op_a, t.op_b, alpha.at, A.descr, B.descr, C.descr, t.compute, cusparseSpSMAlg_t(t.algorithm), many
        THEN(is_vector ? cusparseSpSV_bufferSize(ONE, &size) : cusparseSpSM_bufferSize(MANY, &size));
        THEN(is_vector ? cusparseSpSV_analysis(ONE, work) : cusparseSpSM_analysis(MANY, work));
        THEN(is_vector ? cusparseSpSV_solve(ONE) : cusparseSpSM_solve(MANY));
        right &= status || agree(product(apply(t.op_a, triangle(a, upper, unit)), C.get()).values, combine(alpha.value, b, 0, b).values);
        CHECK(cusparseSpSV_destroyDescr(one) || cusparseSpSM_destroyDescr(many));
    }
    verdict(status, [&] { return right; });
}
void spsv(const Trial &t) { solve(t, true); }
void spsm(const Trial &t) { solve(t, false); }

bool same(const Sparse &got, const Sparse &want, const Form &f, Type type) {
    auto matches = [&](void *a, void *b, size_t n) { return download_indices(a, n, f.index) == download_indices(b, n, f.index); };
    int64_t rows, columns, count;
    CHECK(cusparseSpMatGetSize(got.descr, &rows, &columns, &count));
    return (f.format == BLOCKED || (count == want.count && matches(got.offsets, want.offsets, f.format == COO ? count : want.starts.size()))) &&
           matches(got.indices, want.indices, want.minors.size()) && agree(download(got.values, want.numbers.size(), type), want.numbers);
}

// Gives a matrix with no entries the room for a result.
int make_room(Sparse &m, const Form &f) {
    m.indices = device_zeros<int64_t>(200), m.values = device_zeros<double>(400);
    if (f.format == COO) return cusparseCooSetPointers(m.descr, m.offsets = device_zeros<int64_t>(200), m.indices, m.values);
    return (f.format == CSC ? cusparseCscSetPointers : cusparseCsrSetPointers)(m.descr, m.offsets, m.indices, m.values);
}

void sparse_product(const Trial &t, bool reuse) {
    Host a = random_matrix(8, 12, t.a, 1, 4), b = random_matrix(12, 8, t.b, 2, 4);
    auto sizes = [](const Host &m) { return tabulate(m.rows, m.columns, [&](int i, int j) { return abs(m(i, j)); }); };
    Sparse A(apply(t.op_a, a), t.form, t.a), B(apply(t.op_b, b), t.form, t.b), C(Host{8, 8}, t.form, t.c);
    Scalar alpha({2, 1}, t.compute), beta(0, t.compute);
    cusparseSpGEMMDescr_t plan;
    CHECK(cusparseSpGEMM_createDescr(&plan));
    size_t bytes[5] = {};
    char *room[5] = {};
    auto give = [&](int k) { room[k] = (char *)work + (k << 21); };
    int status = A.status ? A.status : C.status;
#define ARGUMENTS h, t.op_a, t.op_b, alpha.at, A.descr, B.descr, beta.at, C.descr, t.compute, cusparseSpGEMMAlg_t(t.algorithm), plan
#define PATTERNS h, t.op_a, t.op_b, A.descr, B.descr, C.descr, cusparseSpGEMMAlg_t(t.algorithm), plan
    for (int pass = 0; pass < 2; pass++, give(0))
        THEN(reuse ? cusparseSpGEMMreuse_workEstimation(PATTERNS, bytes, room[0]) : cusparseSpGEMM_workEstimation(ARGUMENTS, bytes, room[0]));
    for (int pass = 0; pass < 2 && !reuse && t.algorithm > 3; pass++, give(2), give(1))
        THEN(cusparseSpGEMM_estimateMemory(ARGUMENTS, 0.5, bytes + 2, room[2], bytes + 1));
    for (int pass = room[1] != nullptr; pass < 2; pass++, give(1), give(2), give(3))
        THEN(reuse ? cusparseSpGEMMreuse_nnz(PATTERNS, bytes + 1, room[1], bytes + 2, room[2], bytes + 3, room[3]) : cusparseSpGEMM_compute(ARGUMENTS, bytes + 1, room[1]));
    THEN(make_room(C, t.form));
    for (int pass = 0; pass < 2 && reuse; pass++, give(4)) THEN(cusparseSpGEMMreuse_copy(PATTERNS, bytes + 4, room[4]));
    THEN(reuse ? cusparseSpGEMMreuse_compute(ARGUMENTS) : cusparseSpGEMM_copy(ARGUMENTS));
#undef ARGUMENTS
    Host c = product(a, b), pattern = product(sizes(a), sizes(b));
    verdict(status, [&] { return same(C, Sparse(combine(alpha.value, c, 0, c), t.form, t.c, &pattern), t.form, t.c); });
    CHECK(cusparseSpGEMM_destroyDescr(plan));
}
void spgemm(const Trial &t) { sparse_product(t, false); }
void spgemm_reuse(const Trial &t) { sparse_product(t, true); }

void to_dense(const Trial &t) {
    Host a = random_matrix(8, 12, t.a, 1, 4);
    Sparse A(a, t.form, t.a);
    Dense B(random_matrix(8, 12, t.b, 2), t.b, t.order_b);
    int status = A.status;
    THEN(cusparseSparseToDense_bufferSize(h, A.descr, B.descr, cusparseSparseToDenseAlg_t(t.algorithm), &size));
    THEN(cusparseSparseToDense(h, A.descr, B.descr, cusparseSparseToDenseAlg_t(t.algorithm), work));
    verdict(status, [&] { return agree(B.get().values, a.values); });
}

void to_sparse(const Trial &t) {
    Host a = random_matrix(8, 12, t.a, 1, 4);
    Dense A(a, t.a, t.order_b);
    Sparse B(Host{8, 12}, t.form, t.b, t.form.format == BLOCKED || t.form.format == SLICED ? &a : nullptr);
    int status = B.status;
#define ARGUMENTS h, A.descr, B.descr, cusparseDenseToSparseAlg_t(t.algorithm)
    THEN(cusparseDenseToSparse_bufferSize(ARGUMENTS, &size));
    THEN(cusparseDenseToSparse_analysis(ARGUMENTS, work));
    THEN(t.form.format == BLOCKED ? 0 : make_room(B, t.form));
    THEN(cusparseDenseToSparse_convert(ARGUMENTS, work));
#undef ARGUMENTS
    verdict(status, [&] { return same(B, Sparse(a, t.form, t.b), t.form, t.b); });
}

// Gather, scatter, axpby, rot and the dot products.
void vectors(const Trial &t) {
    Host x = random_matrix(12, 1, t.a, 1, 2), y = random_matrix(12, 1, t.b, 2);
    Scalar alpha({2, 1}, t.compute), beta({-1, 2}, t.compute), cosine(2, t.compute), sine(3, t.compute);
    for (int routine = 0; routine < 6; routine++) {
        Sparse X(x, {"", CSC, t.form.index, t.form.base}, t.a);
        Dense Y(y, t.b);
        cusparseSpVecDescr_t v;
        Number result[2];
        int status = cusparseCreateSpVec(&v, 12, X.count, X.indices, X.values, t.form.index, t.form.base, t.a);
        Op op = routine == 5 ? H : N;
        THEN(routine == 0 ? cusparseGather(h, Y.vector, v) : routine == 1 ? cusparseScatter(h, v, Y.vector)
             : routine == 2 ? cusparseAxpby(h, alpha.at, v, beta.at, Y.vector) : routine == 3 ? cusparseRot(h, cosine.at, sine.at, v, Y.vector)
                            : cusparseSpVV_bufferSize(h, op, v, Y.vector, result, t.compute, &size));
        THEN(routine < 4 ? 0 : cusparseSpVV(h, op, v, Y.vector, result, t.compute, work));
        verdict(status, [&] {
            if (routine >= 4) return agree(download(to_device(Numbers{result[0]}), 1, t.compute), product(apply(op == H ? H : T, x), y).values);
            Host new_x = routine == 0 ? y : routine == 3 ? combine(2, x, 3, y) : x;
            Host new_y = routine == 2 ? combine(alpha.value, x, beta.value, y) : tabulate(12, 1, [&](int i, int) {
                return routine == 0 || x(i, 0) == 0.0 ? y(i, 0) : routine == 1 ? x(i, 0) : 2.0 * y(i, 0) - 3.0 * x(i, 0);
            });
            return agree(Y.get().values, new_y.values) && agree(download(X.values, X.count, t.a), Sparse(new_x, {"", CSC}, t.a, &x).numbers);
        });
    }
}

const struct Routine {
    const char *name;
    void (*run)(const Trial &);
    int operations, orders, algorithms;
} routines[] = {{"SpMV", spmv, 1, 0, 8}, {"SpMM", spmm, 2, 2, 16}, {"SDDMM", sddmm, 2, 2, 2}, {"SpSV", spsv, 1, 0, 2}, {"SpSM", spsm, 2, 2, 2},
                {"SpGEMM", spgemm, 2, 0, 7}, {"SpGEMMreuse", spgemm_reuse, 2, 0, 7}, {"SparseToDense", to_dense, 0, 1, 2}, {"DenseToSparse", to_sparse, 0, 1, 2}};

void vary_layout(const Routine &routine, const Form &form, Type type) {
    printf("%s, %s, type %d:", routine.name, form.name, type);
    for (int orders = 0; orders < 1 << routine.orders; orders++, printf(" |")) {
        for (int ops = 0; ops < pow(3, routine.operations); ops++) {
            Trial t{form, type};
            t.op_a = Op(ops % 3), t.op_b = Op(ops / 3), t.order_b = orders % 2 ? BY_ROW : BY_COLUMN, t.order_c = orders / 2 ? BY_ROW : BY_COLUMN;
            if (orders == 0 || ops == 0 || ops == 3 || form.format == CSR) routine.run(t);
        }
    }
    printf(" algorithms");
    for (int algorithm = 1; algorithm < routine.algorithms && type == F32; algorithm++) {
        Trial t{form, type};
        t.algorithm = algorithm;
        routine.run(t);
    }
    printf("\n");
}

void vary_types(const char *name, void (*run)(const Trial &), const Form &form) {
    const Type BF = CUDA_R_16BF, I8 = CUDA_R_8I, INT = CUDA_R_32I, C16 = CUDA_C_16F, CBF = CUDA_C_16BF;
    const Type mixes[][4] = {{F32, F32, F32, F32}, {F64, F64, F64, F64}, {C32, C32, C32, C32}, {C64, C64, C64, C64}, {F16, F16, F16, F32}, {BF, BF, BF, F32},
                             {F16, F16, F32, F32}, {BF, BF, F32, F32}, {F16, F16, F16, F16}, {BF, BF, BF, BF}, {C16, C16, C16, C32}, {CBF, CBF, CBF, C32},
                             {C16, C16, C16, C16}, {CBF, CBF, CBF, CBF}, {C16, C16, C32, C32}, {I8, I8, INT, INT}, {I8, I8, F32, F32}, {I8, I8, I8, INT}, {I8, I8, I8, I8},
                             {INT, INT, INT, INT}, {F32, C32, C32, C32}, {F64, C64, C64, C64}, {F32, F64, F64, F64}, {C32, C64, C64, C64}, {F16, F32, F32, F32},
                             {F32, F32, F32, F64}, {F32, F32, F64, F64}, {F64, F64, F64, F32}};
    printf("%s, %s, types:", name, form.name);
    for (auto &mix : mixes) {
        // Axpby and rot take no type for their scalars, so only the type that they imply is safe.
        if (run == vectors && mix[3] != (mix[0] == F64 || mix[0] == C64 ? mix[0] : real_type(mix[0]) != mix[0] ? C32 : mix[0] == I8 || mix[0] == INT ? mix[3] : F32)) continue;
        run({form, mix[0], mix[1], mix[2], mix[3]});
        if (run == vectors) printf(" |");
    }
    printf("\n");
}

int main() {
    start();
    for (const Routine &routine : routines) {
        for (const Form &form : forms) {
            for (Type type : {F32, C64}) vary_layout(routine, form, type);
            if (!strpbrk(form.name, ",y")) vary_types(routine.name, routine.run, form);
        }
        CHECK(cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_DEVICE));
        vary_layout(routine, {"scalars on the device", CSR}, C64);
        CHECK(cusparseSetPointerMode(h, CUSPARSE_POINTER_MODE_HOST));
    }
    for (const Form &form : {forms[2], forms[3]}) vary_types("vectors", vectors, form);
}
