/* The factorization of a symmetric matrix that need not be definite, and what uses it. */
#include "libs/solver/rows.h"

static int check_sytrf(struct dense_call *call)
{
    int status = dense_check_triangle(call, TRIANGLE, TRIANGLE);
    if (status != SOLVER_SUCCESS)
        return status;
    REQUIRE(call, work_size, call->work_size >= 1);
    if (call->pivots.data)
        dense_use(call, SLOT_pivots, call->n, 1, NOTHING, WHOLE);
    return SOLVER_SUCCESS;
}

/* A copy of A in which both triangles hold the one that `uplo` names. */
static struct matrix mirrored(const struct dense_call *call)
{
    struct matrix full = scratch_matrix(call->scratch, call->type, call->n, call->n);
    for (int64_t j = 0; j < call->n; j++) {
        struct row_range rows = matrix_part_rows(&full, dense_triangle(call), j);
        for (int64_t i = rows.first; i < rows.end; i++) {
            matrix_set(&full, i, j, matrix_get(&call->a, i, j));
            matrix_set(&full, j, i, matrix_get(&call->a, i, j));
        }
    }
    return full;
}

/* The lower half of a symmetric matrix's LU factors holds L and D. Without pivots, a card's upper
 * form is the transpose of that, where LAPACK's would start from the last row. */
static int factor_without_pivots(const struct dense_call *call)
{
    struct matrix full = mirrored(call);
    int info = lu_without_pivots(call->scratch, &full);
    for (int64_t j = 0; j < call->n; j++) {
        struct row_range rows = matrix_part_rows(&full, dense_triangle(call), j);
        for (int64_t i = rows.first; i < rows.end; i++)
            matrix_set(&call->a, i, j, matrix_get(&full, MAX(i, j), MIN(i, j)));
    }
    return info;
}

static int run_sytrf(const struct dense_call *call)
{
    int *pivots = ARENA_NEW(call->scratch, int, call->n), info = 0;
    /* LAPACK's search for a pivot can leave the matrix if it meets a NaN. */
    if (call->pivots.data && matrix_finiteness(&call->a, dense_triangle(call)) == ALL_FINITE) {
        info = LAPACK(call->scratch, call->type, "sytrf", UPLO_LETTER(call), ROWS(call->a),
                      STORAGE(call->a), pivots, LAPACK_WORK, LAPACK_INFO);
    } else {
        info = factor_without_pivots(call);
        for (int i = 0; i < call->n; i++)
            pivots[i] = i + 1;
    }
    dense_store_pivots(call, pivots);
    return info;
}

static int check_sytrs(struct dense_call *call)
{
    return dense_check_solve(call, TRIANGLE);
}

static int run_sytrs(const struct dense_call *call)
{
    const int *pivots = dense_load_pivots(call, call->n, call->n, true);
    if (!pivots)
        return 0;
    bool is_turned = !call->pivots.data && call->uplo == UPLO_UPPER;
    struct matrix a = is_turned ? mirrored(call) : call->a;
    return LAPACK(call->scratch, call->type, "sytrs", is_turned ? "L" : UPLO_LETTER(call),
                  ROWS(call->b), COLUMNS(call->b), STORAGE(a), pivots, STORAGE(call->b),
                  LAPACK_INFO);
}

static int check_sytri(struct dense_call *call)
{
    REQUIRE(call, pivots.data, call->pivots.data || call->n == 0);
    dense_use(call, SLOT_pivots, call->n, 1, WHOLE, NOTHING);
    return dense_check_triangle(call, TRIANGLE, TRIANGLE);
}

static int run_sytri(const struct dense_call *call)
{
    const int *pivots = dense_load_pivots(call, call->n, call->n, true);
    if (!pivots)
        return 0;
    struct matrix work = scratch_matrix(call->scratch, call->type, call->n, 2);
    return LAPACK(call->scratch, call->type, "sytri", UPLO_LETTER(call), ROWS(call->a),
                  STORAGE(call->a), pivots, work.data, LAPACK_INFO);
}

/* clang-format off */
ROUTINE(sytrf, check_sytrf, run_sytrf, EMPTY_KEEPS_INFO)
ROUTINE(sytrs, check_sytrs, run_sytrs, .type_status = SOLVER_MATRIX_TYPE_NOT_SUPPORTED)
ROUTINE(sytri, check_sytri, run_sytri)

TYPED(sytrf, sytrf, sytrf, CHOICE(uplo), SIZE(n), MATRIX(a), VECTOR(pivots), WORK, INFO)
TYPED_QUERY(sytrf, sytrf, sytrf, SIZE(n), MATRIX(a), WORK)
TYPED_PAIR(sytri, sytri, sytri, CHOICE(uplo), SIZE(n), MATRIX(a), VECTOR(pivots), WORK, INFO)
WIDE_PAIR(Xsytrs, sytrs, CHOICE(uplo), SIZE(n), SIZE(nrhs), ANY_MATRIX(a), VECTOR(pivots),
          ANY_MATRIX(b), BUFFERS, INFO)
/* clang-format on */
