/* Eigenvalues and eigenvectors. All the Hermitian forms use LAPACK's divide and conquer. */
#include "libs/solver/rows.h"

static void store_count(const struct dense_call *call, int64_t count)
{
    if (call->count_result && call->entry->is_wide)
        *(int64_t *)call->count_result = count;
    else if (call->count_result)
        *(int *)call->count_result = (int)count;
}

static int check_range(struct dense_call *call)
{
    if (call->range == RANGE_VALUES) {
        if (call->entry->is_wide) {
            REQUIRE(call, vl_address, call->vl_address && call->vu_address);
            call->vl = creal(number_load(call->s.type, call->vl_address, 0));
            call->vu = creal(number_load(call->s.type, call->vu_address, 0));
            REQUIRE(call, vu_address, call->n == 0 || call->vl < call->vu);
        }
        REQUIRE(call, vu, call->n == 0 || call->vl < call->vu);
        call->is_synchronous = true;
    }
    if (call->range == RANGE_INDICES) {
        REQUIRE(call, il, call->il >= 1 && call->il <= MAX(call->n, 1));
        REQUIRE(call, iu, call->iu >= MIN(call->n, call->il) && call->iu <= call->n);
    } else {
        call->il = 1;
        call->iu = call->n;
    }
    store_count(call, call->iu - call->il + 1);
    return SOLVER_SUCCESS;
}

static int check_hermitian(struct dense_call *call)
{
    if (dense_has(call, GENERALIZED))
        REQUIRE(call, itype, call->itype >= 1 && call->itype <= 3);
    REQUIRE_FLAG(call, jobz);
    REQUIRE(call, range, call->range >= RANGE_ALL && call->range <= RANGE_VALUES);
    int status = dense_check_triangle(call, TRIANGLE, call->jobz ? WHOLE : TRIANGLE);
    if (status != SOLVER_SUCCESS)
        return status;
    if (dense_has(call, GENERALIZED)) {
        REQUIRE_STEP(call, b, call->n);
        dense_use(call, SLOT_b, call->n, call->n, TRIANGLE, TRIANGLE);
    }
    REQUIRE(call, batch, call->batch >= 1);
    dense_use(call, SLOT_s, call->n, 1, NOTHING, WHOLE);
    call->divided_size = call->jobz ? call->n : 0;
    call->usage[SLOT_a].stride = (int64_t)((uint64_t)call->a.step * call->n);
    call->usage[SLOT_s].stride = call->n;
    return check_range(call) ?: jacobi_check(call);
}

static int check_jacobi_batch(struct dense_call *call)
{
    call->is_empty = call->batch <= 0 || call->n == 0;
    return call->is_empty ? SOLVER_SUCCESS : check_hermitian(call);
}

/* What a card says of a matrix that is not finite. */
static int info_of_failure(const struct dense_call *call, enum finiteness finiteness)
{
    if (dense_has(call, JACOBI))
        return jacobi_failure(call, call->n);
    return finiteness == HAS_NAN && call->n > 1;
}

/* Moves the wanted pairs to the front, and returns how many there are. */
static int64_t select_range(const struct dense_call *call)
{
    int64_t first = call->il - 1, end = call->iu;
    if (call->range == RANGE_VALUES) {
        while (first < end && creal(matrix_get(&call->s, first, 0)) <= call->vl)
            first++;
        while (first < end && creal(matrix_get(&call->s, end - 1, 0)) > call->vu)
            end--;
        store_count(call, end - first);
    }
    if (first > 0) {
        struct matrix values = matrix_block(&call->s, first, 0, end - first, 1);
        struct matrix vectors = matrix_columns(&call->a, first, call->jobz ? end - first : 0);
        matrix_copy(&call->s, &values);
        matrix_copy(&call->a, &vectors);
    }
    return end - first;
}

/* Turns eigenvectors of the standard problem into those of the generalized one. */
static void transform_back(const struct dense_call *call, const struct matrix *vectors)
{
    bool is_lower = call->uplo == UPLO_LOWER;
    if (call->itype != 3) {
        lapack_solve_triangular(call->scratch, is_lower ? "LCN" : "UNN", &call->b, vectors);
        return;
    }
    union number one;
    number_store(call->type, &one, 0, 1);
    LAPACK(call->scratch, call->type, "trmm", "L", UPLO_LETTER(call), is_lower ? "N" : "C", "N",
           ROWS(*vectors), COLUMNS(*vectors), &one, STORAGE(call->b), STORAGE(*vectors));
}

static int run_hermitian(const struct dense_call *call)
{
    struct arena *scratch = call->scratch;
    const char *uplo = UPLO_LETTER(call);
    /* A card's batches keep A if no vectors are wanted. */
    struct matrix a = call->jobz || !dense_has(call, BATCHED)
                          ? call->a
                          : scratch_copy(scratch, call->type, &call->a);
    if (dense_has(call, GENERALIZED)) {
        int info = LAPACK(scratch, a.type, "potrf", uplo, ROWS(a), STORAGE(call->b), LAPACK_INFO);
        if (info) {
            matrix_fill_with_nan(&call->s, WHOLE_MATRIX);
            return dense_has(call, JACOBI) ? info : (int)call->n + info;
        }
        LAPACK_EITHER(scratch, a.type, "sygst", "hegst", BY_ADDRESS(call->itype), uplo, ROWS(a),
                      STORAGE(a), STORAGE(call->b), LAPACK_INFO);
    }
    enum finiteness finiteness = matrix_finiteness(&a, dense_triangle(call));
    if (finiteness != ALL_FINITE) {
        matrix_fill_with_nan(&call->s, WHOLE_MATRIX);
        if (call->jobz)
            matrix_fill_with_nan(&a, WHOLE_MATRIX);
        return info_of_failure(call, finiteness);
    }
    bool has_vectors = call->jobz || call->is_unsorted;
    int info = LAPACK_EITHER(scratch, a.type, "syevd", "heevd", has_vectors ? "V" : "N", uplo,
                             ROWS(a), STORAGE(a), call->s.data, LAPACK_WORK, LAPACK_REAL_WORK,
                             LAPACK_INTEGER_WORK, LAPACK_INFO);
    if (has_vectors && dense_has(call, JACOBI))
        jacobi_arrange(call, &a, NULL);
    a.columns = select_range(call);
    if (call->jobz && dense_has(call, GENERALIZED))
        transform_back(call, &a);
    return info;
}

/* A card refuses with this status, and computes no left eigenvectors. */
static int check_geev(struct dense_call *call)
{
    call->jobz = call->jobz == 1;
    if (call->jobvl == 1)
        return stand_in_refuse(SOLVER_INTERNAL_ERROR, call->op.name, "jobvl asks for vectors");
    if (call->n < 1 || call->a.step < call->n || (call->jobz && call->v.step < call->n))
        return stand_in_refuse(SOLVER_INTERNAL_ERROR, call->op.name, "a size is too small");
    dense_use(call, SLOT_a, call->n, call->n, WHOLE, WHOLE);
    /* A real W holds the real parts and then the imaginary ones. */
    dense_use(call, SLOT_w, call->n, number_is_complex(call->w.type) ? 1 : 2, NOTHING, WHOLE);
    if (call->jobz)
        dense_use(call, SLOT_v, call->n, call->n, NOTHING, WHOLE);
    else
        call->v.step = 1;
    return SOLVER_SUCCESS;
}

static int run_geev(const struct dense_call *call)
{
    if (matrix_finiteness(&call->a, WHOLE_MATRIX) != ALL_FINITE) {
        matrix_fill_with_nan(&call->w, WHOLE_MATRIX);
        matrix_fill_with_nan(&call->v, WHOLE_MATRIX);
        return (int)call->n;
    }
    bool is_joined = call->w.type != call->type;
    struct matrix parts = scratch_matrix(call->scratch, call->s.type, call->n, 2);
    const struct matrix *values = is_joined ? &parts : &call->w;
    int info = LAPACK(call->scratch, call->type, "geev", "N", call->jobz ? "V" : "N", ROWS(call->a),
                      STORAGE(call->a), values->data,
                      number_is_complex(call->type) ? LAPACK_NOTHING : matrix_address(values, 0, 1),
                      NULL, BY_ADDRESS(1), STORAGE(call->v), LAPACK_WORK,
                      FOR_COMPLEX(call->type, parts.data), LAPACK_INFO);
    for (int64_t i = 0; is_joined && i < call->n; i++)
        matrix_set(
            &call->w, i, 0,
            __builtin_complex(creal(matrix_get(&parts, i, 0)), creal(matrix_get(&parts, i, 1))));
    return info;
}

/* clang-format off */
ROUTINE(syevd, check_hermitian, run_hermitian)
ROUTINE(syevd_batch, check_hermitian, run_hermitian, BATCHED)
ROUTINE(syevj, check_hermitian, run_hermitian, JACOBI)
ROUTINE(syevj_batch, check_jacobi_batch, run_hermitian, JACOBI | BATCHED | EMPTY_KEEPS_INFO)
ROUTINE(sygvd, check_hermitian, run_hermitian, GENERALIZED)
ROUTINE(sygvj, check_hermitian, run_hermitian, GENERALIZED | JACOBI)
ROUTINE(geev, check_geev, run_geev)

#define PROBLEM      CHOICE(uplo), SIZE(n), MATRIX(a)
#define VALUES       VECTOR(s), WORK, INFO
#define INDICES      SIZE(il), SIZE(iu), WORD(count_result)
#define BOUNDS       PARAMETER(REAL, vl), PARAMETER(REAL, vu), INDICES
#define WIDE_PROBLEM CHOICE(uplo), SIZE(n), ANY_MATRIX(a)
#define WIDE_VALUES  ANY_VECTOR(s), COMPUTE_TYPE, BUFFERS, INFO
TYPED_PAIR(syevd, heevd, syevd, CHOICE(jobz), PROBLEM, VALUES)
TYPED_PAIR(syevdx, heevdx, syevd, CHOICE(jobz), CHOICE(range), PROBLEM, BOUNDS, VALUES)
TYPED_PAIR(syevj, heevj, syevj, CHOICE(jobz), PROBLEM, VALUES, WORD(jacobi))
TYPED_PAIR(syevjBatched, heevjBatched, syevj_batch, CHOICE(jobz), PROBLEM, VALUES, WORD(jacobi), SIZE(batch))
TYPED_PAIR(sygvd, hegvd, sygvd, CHOICE(itype), CHOICE(jobz), PROBLEM, MATRIX(b), VALUES)
TYPED_PAIR(sygvdx, hegvdx, sygvd, CHOICE(itype), CHOICE(jobz), CHOICE(range), PROBLEM, MATRIX(b), BOUNDS, VALUES)
TYPED_PAIR(sygvj, hegvj, sygvj, CHOICE(itype), CHOICE(jobz), PROBLEM, MATRIX(b), VALUES, WORD(jacobi))
WIDE_PAIR(Xsyevd, syevd, PARAMS, CHOICE(jobz), WIDE_PROBLEM, WIDE_VALUES)
WIDE_PAIR(Xsyevdx, syevd, PARAMS, CHOICE(jobz), CHOICE(range), WIDE_PROBLEM, WORD(vl_address),
          WORD(vu_address), INDICES, WIDE_VALUES)
WIDE_PAIR(XsyevBatched, syevd_batch, PARAMS, CHOICE(jobz), WIDE_PROBLEM, WIDE_VALUES, SIZE(batch))
WIDE_PAIR(Xgeev, geev, PARAMS, CHOICE(jobvl), CHOICE(jobz), SIZE(n), ANY_MATRIX(a), ANY_VECTOR(w),
          ANY_MATRIX(u), ANY_MATRIX(v), COMPUTE_TYPE, BUFFERS, INFO)
/* clang-format on */
