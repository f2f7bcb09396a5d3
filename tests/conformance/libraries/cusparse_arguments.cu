// The statuses of cuSPARSE for bad arguments. Each line spoils one argument of a good call at a
// time: "3:N=3" says that a NULL in place of argument 3 gave status 3, and a
// letter stands for another pointer. Left out is what NVIDIA's library crashes on or lets through.
// nvcc: -lcusparse
#include "cusparse_common.cuh"
#include <functional>

// Every argument here is an integer or a pointer, which x86-64 passes alike.
struct Word {
    intptr_t value;
    std::vector<intptr_t> spoilt;
    template <class V> Word(V value, std::vector<intptr_t> spoilt = {}) : value((intptr_t)value), spoilt(spoilt) {}
};
using Words = std::vector<Word>;
template <class V> Word needed(V pointer) { return {pointer, {0}}; }
template <class V> Word choice(V value) { return {value, {9}}; }
Word extent(int value) { return {value, {-1, 0}}; }

int call(void *function, const Words &words) {
    intptr_t w[20] = {};
    for (size_t i = 0; i < words.size(); i++) w[i] = words[i].value;
    return quietly([&] { return ((int (*)(...))function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19]); });
}

// The good call comes last, so that the next routine finds what it leaves.
void spoil(const char *name, void *function, std::vector<Words> parts) {
    Words words;
    for (const Words &part : parts) words.insert(words.end(), part.begin(), part.end());
    printf("%s:", name);
    for (size_t i = 0; i < words.size(); i++) {
        for (size_t k = 0; k < words[i].spoilt.size(); k++) {
            Words changed = words;
            intptr_t value = changed[i].value = words[i].spoilt[k];
            std::string text = value > 1 << 20 ? std::string(1, 'a' + k) : !value && words[i].value > 1 << 20 ? "N" : std::to_string(value);
            printf(" %zu:%s=%d", i + 1, text.c_str(), call(function, changed));
        }
    }
    printf(" good=%d\n", call(function, words));
}
#define SPOIL(name, ...) spoil(#name, (void *)cusparse##name, {__VA_ARGS__})

int64_t out[16];
int *offsets, *indices;
float *values;
float *fresh() { return floats(Floats(64, 1)); }
template <class... V> std::vector<intptr_t> others(V... v) { return {(intptr_t)v...}; }

void descriptors() {
    Word result = needed(out), index = {I32, {0, 1, I64, 9}}, base = choice(BASE0), type = {F32, {99, CUDA_R_8U, CUDA_R_32I}}, order = {BY_ROW, {0, 9}};
    Word only_index = {I32, {0, I64, 9}};
    Words arrays = {needed(offsets), needed(indices), needed(values)}, shape = {result, {4, {-1, 0, 1}}, {4, {-1, 0, 1}}, {6, {-1, 0, 17}}};
    SPOIL(CreateCsr, shape, arrays, {index, index, base, type});
    SPOIL(CreateCsc, shape, arrays, {index, index, base, type});
    SPOIL(CreateCoo, shape, arrays, {only_index, base, type});
    SPOIL(CreateBsr, shape, {extent(2), {2, {-1, 0, 3}}}, arrays, {index, index, base, type, order});
    SPOIL(CreateSlicedEll, shape, {{8, {-1, 0, 5}}, {2, {-1}}}, arrays, {index, index, base, type});
    SPOIL(CreateBlockedEll, {result, {4, {-1, 0, 3}}, {4, {-1, 0, 3}}, extent(2), {2, {-1, 0, 3, 6}}, arrays[1], arrays[2], only_index, base, type});
    SPOIL(CreateCsr, {out, 4, 4, 0}, arrays, {I32, I32, BASE0, F32});
    SPOIL(CreateCsr, {out, {4, {1L << 32}}, {4, {1L << 32}}, 6, {offsets, others((char *)offsets + 1)}, indices, {values, others((char *)values + 1)}, I32, I32, BASE0, F32});
    SPOIL(CreateSpVec, {result, extent(4), {2, {-1, 0, 5}}, arrays[1], arrays[2], only_index, base, type});
    SPOIL(CreateDnVec, {result, extent(4), arrays[2], type});
    SPOIL(CreateDnMat, {result, extent(4), extent(3), {4, {-1, 0, 2, 3}}, arrays[2], type, order});
    SPOIL(CreateDnMat, {out, 0, 0, {1, {0}}, arrays[2], F32, BY_COLUMN});
    Sparse a(solvable(4, F32), {"", CSR}, F32), b(solvable(4, F32), {"", COO}, F32), c(solvable(4, F32), {"", BSR}, F32);
    Dense x(solvable(4, F32), F32);
    Word A = {a.descr, others(0, b.descr, c.descr)}, B = {b.descr, others(0, a.descr)};
    SPOIL(CsrGet, {A, result, result, result, result, result, result, result, result, result, result});
    SPOIL(CooGet, {B, out, out, out, out, out, out, out, out, out});
    SPOIL(CsrSetPointers, {A}, arrays);
    SPOIL(CooSetPointers, {B}, arrays);
    SPOIL(CscSetPointers, {a.descr}, {offsets, indices, values});
    SPOIL(SpMatSetValues, {A, arrays[2]});
    SPOIL(SpMatGetSize, {A, result, result, result});
    SPOIL(SpMatGetFormat, {A, result});
    SPOIL(CsrSetStridedBatch, {A, extent(2), {5, {-1, 0, 1}}, {16, {-1, 0, 1}}});
    SPOIL(CooSetStridedBatch, {B, extent(2), {16, {-1, 0, 1}}});
    SPOIL(BsrSetStridedBatch, {{c.descr, others(0, a.descr)}, extent(2), {5, {-1, 0, 1}}, {16, {-1, 0, 1}}, {64, {-1, 0, 1}}});
    SPOIL(DnMatSetStridedBatch, {needed(x.descr), extent(2), {24, {-1, 0, 1}}});
    SPOIL(DnMatSetValues, {needed(x.descr), arrays[2]});
    SPOIL(DnVecSetValues, {needed(x.vector), arrays[2]});
    int upper = 1;
    SPOIL(SpMatSetAttribute, {A, choice(0), needed(&upper), {4, {0, 8}}});
    SPOIL(SpMatGetAttribute, {A, choice(1), result, {4, {0, 8}}});
    CHECK(cusparseSpMatGetSize(c.descr, out, out + 1, out + 2));
    printf("BSR has the size %d, %d, %d\n", int(out[0]), int(out[1]), int(out[2]));
    for (void *destroy : {(void *)cusparseDestroySpMat, (void *)cusparseDestroyDnMat, (void *)cusparseDestroyDnVec, (void *)cusparseDestroySpVec, (void *)cusparseSpSV_destroyDescr,
                          (void *)cusparseSpGEMM_destroyDescr, (void *)cusparseDestroyCsrilu02Info, (void *)cusparseDestroyMatDescr, (void *)cusparseDestroy})
        printf("destroying NULL: %d\n", call(destroy, {0}));
    SPOIL(SetPointerMode, {needed(h), choice(0)});
    SPOIL(SetMatType, {needed(describe()), choice(0)});
    SPOIL(SpSV_createDescr, {result});
    SPOIL(CreateCsrilu02Info, {result});
}

void generic() {
    Sparse a(solvable(4, F32), {"", CSR}, F32), wide(random_matrix(4, 6, F32, 1), {"", CSR}, F32), big(solvable(4, F32), {"", CSR, I64}, F32);
    Sparse c(Host{4, 4}, {"", CSR}, F32), d(solvable(4, F32), {"", CSR}, F32);
    Dense x(solvable(4, F32), F32), y(solvable(4, F32), F32), tall(Host{6, 4}, F32), flat(Host{3, 4}, F32);
    Word handle = needed(h), op = choice(N), scalar = needed(&one), type = {F32, {99}}, algorithm = {0, {99}}, A = {a.descr, others(0, wide.descr)}, size = needed(out);
    Word X = {x.vector, others(0, tall.vector, flat.vector)}, Y = {y.vector, X.spoilt}, B = {x.descr, others(0, tall.descr)}, C = {y.descr, B.spoilt};
    SPOIL(SpMV_bufferSize, {handle, op, scalar, A, X, scalar, Y, type, algorithm, size});
    SPOIL(SpMV, {handle, op, scalar, A, X, scalar, Y, type, algorithm, work});
    SPOIL(SpMM_bufferSize, {handle, op, op, scalar, A, B, scalar, C, type, algorithm, size});
    SPOIL(SpMM, {handle, op, op, scalar, A, B, scalar, C, type, algorithm, work});
    SPOIL(SDDMM, {handle, op, op, scalar, B, C, scalar, {d.descr, A.spoilt}, type, algorithm, work});
    SPOIL(SparseToDense, {handle, A, C, algorithm, work});
    SPOIL(DenseToSparse_analysis, {handle, B, {c.descr, A.spoilt}, algorithm, work});
    cusparseSpVecDescr_t v;
    CHECK(cusparseCreateSpVec(&v, 4, 2, ints({0, 2}), fresh(), I32, BASE0, F32));
    SPOIL(Gather, {handle, X, needed(v)});
    SPOIL(Scatter, {handle, needed(v), Y});
    SPOIL(Axpby, {handle, scalar, needed(v), scalar, Y});
    SPOIL(SpVV, {handle, {N, {T, 9}}, needed(v), Y, size, type, work});
    cusparseSpSVDescr_t sv, unused;
    cusparseSpSMDescr_t sm, idle;
    cusparseSpGEMMDescr_t plan;
    CHECK(cusparseSpSV_createDescr(&sv) || cusparseSpSV_createDescr(&unused) || cusparseSpSM_createDescr(&sm) || cusparseSpSM_createDescr(&idle));
    CHECK(cusparseSpGEMM_createDescr(&plan));
    SPOIL(SpSV_bufferSize, {handle, op, scalar, A, X, Y, type, algorithm, needed(sv), size});
    SPOIL(SpSV_analysis, {h, N, scalar, a.descr, needed(x.vector), needed(y.vector), F32, 0, needed(sv), work});
    SPOIL(SpSV_solve, {handle, N, scalar, a.descr, X, Y, F32, 0, {sv, others(0, unused)}});
    SPOIL(SpSV_updateMatrix, {handle, needed(sv), needed(a.values), choice(0)});
    SPOIL(SpSM_bufferSize, {handle, op, op, scalar, A, B, C, type, algorithm, needed(sm), size});
    SPOIL(SpSM_analysis, {h, N, N, scalar, a.descr, needed(x.descr), needed(y.descr), F32, 0, needed(sm), work});
    SPOIL(SpSM_solve, {handle, N, N, scalar, a.descr, B, C, F32, 0, {sm, others(0, idle)}});
    SPOIL(SpGEMM_workEstimation, {handle, op, op, scalar, {a.descr, others(0, wide.descr, big.descr)}, A, needed(&zero), {c.descr, A.spoilt}, type, algorithm, needed(plan), size, 0});
}

void legacy() {
    auto plain = describe();
    Word handle = needed(h), descr = {plain, others(0, describe(0, 0, 0, 1), describe(0, 0, 0, 3))}, four = extent(4), six = extent(6), size = needed(out), base = choice(0);
    Word scalar = needed(&one), direction = choice(ROWS), op = {N, {T, 9}}, block = {2, {-1, 0}}, policy = choice(LEVELS);
    // A good call has results of its own, so that a refused one cannot spoil the next.
    auto room = [] { return ints(Ints(64)); };
    auto matrix = [&](Word first) { return Words{first, fresh(), offsets, indices}; };
    Word kind = {plain, {descr.spoilt[1], descr.spoilt[2]}}, four_or_less = {4, {-1}}, six_or_less = {6, {-1}};
    SPOIL(Xcoo2csr, {handle, room(), six, four_or_less, room(), base});
    SPOIL(Xcsr2coo, {handle, offsets, six, four, room(), base});
    SPOIL(CreateIdentityPermutation, {handle, four, room()});
    SPOIL(Xcoosort_bufferSizeExt, {handle, four, four, six, needed(room()), needed(room()), size});
    SPOIL(XcoosortByRow, {handle, four, four, six, room(), room(), room(), needed(work)});
    SPOIL(Xcsrsort, {handle, four, four, six, kind, offsets, indices, room(), needed(work)});
    SPOIL(Csr2cscEx2_bufferSize, {h, four, four, six, needed(values), needed(offsets), needed(indices), needed(fresh()), needed(room()), needed(room()), {F32, {99, F16, CUDA_R_8I, CUDA_R_32I}}, choice(1), base, {1, {0, 2}}, size});
    SPOIL(Csr2cscEx2, {h, four_or_less, four_or_less, six_or_less, needed(values), needed(offsets), indices, needed(fresh()), needed(room()), room(), {F32, {99}}, choice(1), base, {1, {0, 2}}, needed(work)});
    SPOIL(Snnz, {handle, direction, four, four, kind, values, {4, {3}}, room(), size});
    int *sums = room();
    SPOIL(Xcsrgeam2Nnz, {handle, four, four_or_less, descr, six_or_less, offsets, indices, descr, six_or_less, offsets, indices, descr, sums, size, work});
    SPOIL(Scsrgeam2, {handle, four, four_or_less, scalar, descr, six_or_less, values, offsets, indices, scalar, descr, six_or_less, values, offsets, indices, descr, fresh(), sums, room(), work});
    SPOIL(Xcsr2bsrNnz, {handle, direction, four, four, descr, offsets, indices, block, descr, room(), size});
    SPOIL(Sbsr2csr, {handle, direction, four, four}, matrix(descr), {block, descr, fresh(), room(), room()});
    SPOIL(Sbsrmv, {handle, direction, op, four, four, 6, scalar}, matrix(descr), {block, fresh(), scalar, fresh()});
    SPOIL(Sbsrmm, {handle, direction, op, N, four, extent(2), four, 6, scalar}, matrix(descr), {block, fresh(), 8, scalar, fresh(), 8});
    csrilu02Info_t lu, unused;
    csric02Info_t ic;
    bsrilu02Info_t blu;
    bsrsv2Info_t sv;
    bsrsm2Info_t sm;
    CHECK(cusparseCreateCsrilu02Info(&lu) || cusparseCreateCsrilu02Info(&unused) || cusparseCreateCsric02Info(&ic) || cusparseCreateBsrilu02Info(&blu));
    CHECK(cusparseCreateBsrsv2Info(&sv) || cusparseCreateBsrsm2Info(&sm));
    SPOIL(Scsrilu02_bufferSize, {handle, four, six}, matrix(kind), {lu, out});
    SPOIL(Scsrilu02_analysis, {handle, four, six_or_less}, matrix(kind), {lu, policy, needed(work)});
    SPOIL(Scsrilu02, {handle, four, six_or_less}, matrix(kind), {lu, policy, needed(work)});
    SPOIL(Xcsrilu02_zeroPivot, {handle, {lu, others(0, unused)}, out});
    SPOIL(Scsric02_bufferSize, {handle, four, six}, matrix(kind), {ic, out});
    SPOIL(Sbsrilu02_bufferSize, {handle, ROWS, four, six}, matrix(kind), {2, blu, out});
    SPOIL(Sbsrsv2_bufferSize, {handle, ROWS, N, four, six}, matrix(kind), {block, sv, out});
    SPOIL(Sbsrsv2_analysis, {handle, direction, N, four, six_or_less}, matrix(kind), {block, sv, policy, needed(work)});
    SPOIL(Sbsrsv2_solve, {handle, direction, choice(N), four, six_or_less, &one}, matrix(kind), {block, sv, fresh(), fresh(), policy, needed(work)});
    SPOIL(Sbsrsm2_bufferSize, {handle, ROWS, N, N, four, 2, six}, matrix(kind), {block, sm, out});
    SPOIL(Sbsrsm2_analysis, {h, ROWS, N, N, 4, 2, 6}, matrix(plain), {2, sm, LEVELS, work});
    SPOIL(Sbsrsm2_solve, {h, ROWS, N, N, 4, extent(2), 6, &one}, matrix(plain), {2, sm, fresh(), 8, fresh(), 8, LEVELS, work});
    Word equations = {4, {-1, 0, 1, 2}}, step = {4, {3}};
    SPOIL(Sgtsv2, {handle, equations, extent(2), values, values, values, fresh(), step, work});
    SPOIL(Sgtsv2_nopivot, {h, equations, extent(2), values, values, values, fresh(), step, work});
    SPOIL(Sgtsv2StridedBatch, {h, equations, values, values, values, fresh(), extent(2), step, work});
    SPOIL(SgtsvInterleavedBatch, {h, {0, {-1, 3}}, equations, fresh(), fresh(), fresh(), fresh(), extent(2), work});
    SPOIL(SgpsvInterleavedBatch, {h, {0, {-1, 1}}, equations, fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), extent(2), work});
}

int main() {
    start();
    offsets = ints({0, 1, 3, 4, 6}), indices = ints({0, 0, 1, 2, 1, 3}), values = fresh();
    descriptors(), generic(), legacy();
}
