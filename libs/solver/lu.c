/* The LU factorization, with and without pivoting, and its solver. */
#include "libs/solver/rows.h"

/* LAPACK has no such routine. Halving the matrix leaves nearly all the work to products. */
int lu_without_pivots(struct arena *scratch, const struct matrix *a)
{
    int64_t half = MIN(a->rows, a->columns) / 2, rows = a->rows - half, columns = a->columns - half;
    if (half == 0) {
        double complex pivot = matrix_get(a, 0, 0);
        for (int64_t i = 1; pivot != 0 && i < a->rows; i++)
            matrix_set(a, i, 0, matrix_get(a, i, 0) / pivot);
        return pivot == 0;
    }
    struct matrix left = matrix_columns(a, 0, half), below = matrix_block(a, half, 0, rows, half);
    struct matrix right = matrix_block(a, 0, half, half, columns);
    struct matrix rest = matrix_block(a, half, half, rows, columns);
    int first = lu_without_pivots(scratch, &left);
    lapack_solve_triangular(scratch, "LNU", a, &right);
    lapack_multiply(scratch, -1, "N", &below, &right, 1, &rest);
    int second = lu_without_pivots(scratch, &rest);
    return first || !second ? first : second + (int)half;
}

static int check_getrf(struct dense_call *call)
{
    REQUIRE_SIZE(call, m);
    REQUIRE_SIZE(call, n);
    /* A card reports this one through info alone. */
    if (call->a.step < MAX(call->m, 1))
        dense_refuse(call, offsetof(struct dense_call, a.step), "lda is too small");
    dense_use(call, SLOT_a, call->m, call->n, WHOLE, WHOLE);
    if (call->pivots.data)
        dense_use(call, SLOT_pivots, MIN(call->m, call->n), 1, NOTHING, WHOLE);
    call->is_empty = call->m == 0 || call->n == 0 || call->refusal;
    return SOLVER_SUCCESS;
}

static int run_getrf(const struct dense_call *call)
{
    if (!call->pivots.data)
        return lu_without_pivots(call->scratch, &call->a);
    int *pivots = ARENA_NEW(call->scratch, int, call->pivots.rows);
    int info = LAPACK(call->scratch, call->type, "getrf", ROWS(call->a), COLUMNS(call->a),
                      STORAGE(call->a), pivots, LAPACK_INFO);
    dense_store_pivots(call, pivots);
    return info;
}

static int check_getrs(struct dense_call *call)
{
    REQUIRE(call, trans, call->trans >= OPERATION_N && call->trans <= OPERATION_C);
    return dense_check_solve(call, WHOLE);
}

static int run_getrs(const struct dense_call *call)
{
    const int *pivots = dense_load_pivots(call, call->n, call->n, false);
    if (!pivots)
        return 0;
    return LAPACK(call->scratch, call->type, "getrs", TRANS_LETTER(call), ROWS(call->b),
                  COLUMNS(call->b), STORAGE(call->a), pivots, STORAGE(call->b), LAPACK_INFO);
}

/* Rows il to iu are exchanged. */
static int check_laswp(struct dense_call *call)
{
    call->is_empty = call->n <= 0 || call->incx == 0 || call->iu < call->il;
    REQUIRE(call, il, call->is_empty || (call->il >= 1 && call->iu <= call->a.step));
    return SOLVER_SUCCESS;
}

/* The pivots decide which rows there are, so each is named as it comes. */
static int run_laswp(const struct dense_call *call)
{
    struct matrix spare = scratch_matrix(call->scratch, call->type, 1, call->n);
    for (int64_t turn = 0; turn <= call->iu - call->il; turn++) {
        int64_t i = call->incx > 0 ? turn : call->iu - call->il - turn;
        const int *pivot = (const int *)call->pivots.data + call->il - 1 + i * labs(call->incx);
        if (!lib_op_may_access(&call->op, "ipiv", pivot, 1, sizeof *pivot, READS))
            return 0;
        if (*pivot < 1 || *pivot > call->a.step)
            return lib_op_fail_out_of_bounds(&call->op, "pivot %d is not a row of A", *pivot);
        struct matrix one = matrix_block(&call->a, call->il - 1 + i, 0, 1, call->n);
        struct matrix other = matrix_block(&call->a, *pivot - 1, 0, 1, call->n);
        if (!lib_op_may_access_matrix(&call->op, "A", &one, UPDATES) ||
            !lib_op_may_access_matrix(&call->op, "A", &other, UPDATES))
            return 0;
        matrix_copy(&spare, &one);
        matrix_copy(&one, &other);
        matrix_copy(&other, &spare);
    }
    return 0;
}

/* clang-format off */
ROUTINE(getrf, check_getrf, run_getrf, NUMBERED_AS_TYPED)
ROUTINE(getrs, check_getrs, run_getrs, REFUSAL_KEEPS_INFO | EMPTY_KEEPS_INFO)
ROUTINE(laswp, check_laswp, run_laswp)

TYPED(getrf, getrf, getrf, SIZE(m), SIZE(n), MATRIX(a), WORD(unused), VECTOR(pivots), INFO)
TYPED_QUERY(getrf, getrf, getrf, SIZE(m), SIZE(n), MATRIX(a), WORK)
TYPED(getrs, getrs, getrs, CHOICE(trans), SIZE(n), SIZE(nrhs), MATRIX(a), VECTOR(pivots), MATRIX(b), INFO)
TYPED(laswp, laswp, laswp, SIZE(n), MATRIX(a), SIZE(il), SIZE(iu), VECTOR(pivots), SIZE(incx))
/* A card takes any compute type here. */
WIDE_PAIR(Xgetrf, getrf, PARAMS, SIZE(m), SIZE(n), ANY_MATRIX(a), RESULT(pivots.data), CHOICE(unused),
          BUFFERS, INFO)
WIDE(Xgetrs, getrs, PARAMS, CHOICE(trans), SIZE(n), SIZE(nrhs), ANY_MATRIX(a), VECTOR(pivots),
     ANY_MATRIX(b), INFO)
/* clang-format on */
