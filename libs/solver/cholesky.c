/* Cholesky's factorization, its solver, and the inverses and products of triangles. */
#include "libs/solver/rows.h"

#include <math.h>

static int check_in_place(struct dense_call *call)
{
    return dense_check_triangle(call, TRIANGLE, TRIANGLE);
}

static int check_potrs(struct dense_call *call)
{
    return dense_check_solve(call, TRIANGLE);
}

/* The batched forms take any leading dimension for an empty matrix. */
static void prepare_batch(struct dense_call *call)
{
    if (call->n == 0)
        call->a.step = call->b.step = 1;
    call->usage[SLOT_a].is_list = true;
}

static int check_potrf_batch(struct dense_call *call)
{
    if (call->batch < 1)
        return stand_in_refuse(SOLVER_INVALID_VALUE, call->op.name, "the batch is empty");
    prepare_batch(call);
    return dense_check_triangle(call, TRIANGLE, call->uplo == UPLO_UPPER ? WHOLE : TRIANGLE);
}

static int check_potrs_batch(struct dense_call *call)
{
    prepare_batch(call);
    call->usage[SLOT_b].is_list = true;
    REQUIRE(call, nrhs, call->nrhs == 1);
    REQUIRE(call, batch, call->batch >= 1);
    return check_potrs(call);
}

/* A card goes on after a pivot that is not positive, and programs look for the NaNs that follow. */
static void spoil_from(const struct dense_call *call, int64_t index)
{
    struct matrix rest = matrix_block(&call->a, index, index, call->n - index, call->n - index);
    double pivot = creal(matrix_get(&rest, 0, 0));
    matrix_fill_with_nan(&rest, dense_triangle(call));
    matrix_set(&rest, 0, 0, pivot == 0 ? 0 : NAN);
}

static int run_potrf(const struct dense_call *call)
{
    const struct matrix *a = &call->a;
    int info = LAPACK(call->scratch, call->type, "potrf", UPLO_LETTER(call), ROWS(*a), STORAGE(*a),
                      LAPACK_INFO);
    for (int i = 0; i < call->n; i++) {
        bool is_nan = isnan(creal(matrix_get(a, i, i)));
        if (!is_nan && i + 1 != info)
            continue;
        spoil_from(call, i);
        /* Only one of a card's forms counts a NaN as a failure. */
        if (is_nan)
            info = call->uplo == UPLO_LOWER && !dense_has(call, BATCHED) ? i + 1 : 0;
        break;
    }
    /* A card works on the lower triangle, and leaves the factor there too. */
    if (dense_has(call, BATCHED) && call->uplo == UPLO_UPPER)
        for (int64_t j = 0; j < call->n; j++)
            for (int64_t i = j + 1; i < call->n; i++)
                matrix_set(a, i, j, conj(matrix_get(a, j, i)));
    return info;
}

static int run_potrs(const struct dense_call *call)
{
    return LAPACK(call->scratch, call->type, "potrs", UPLO_LETTER(call), ROWS(call->b),
                  COLUMNS(call->b), STORAGE(call->a), STORAGE(call->b), LAPACK_INFO);
}

/* LAPACK leaves a singular triangle as it is. A card divides by the zero, and here does not tell.
 */
static int run_potri(const struct dense_call *call)
{
    if (LAPACK(call->scratch, call->type, "potri", UPLO_LETTER(call), ROWS(call->a),
               STORAGE(call->a), LAPACK_INFO))
        matrix_fill_with_nan(&call->a, dense_triangle(call));
    return 0;
}

static int run_lauum(const struct dense_call *call)
{
    return LAPACK(call->scratch, call->type, "lauum", UPLO_LETTER(call), ROWS(call->a),
                  STORAGE(call->a), LAPACK_INFO);
}

static int check_trtri(struct dense_call *call)
{
    REQUIRE_FLAG(call, diag);
    return dense_check_triangle(call, call->diag ? TRIANGLE_WITHOUT_DIAGONAL : TRIANGLE, TRIANGLE);
}

static int run_trtri(const struct dense_call *call)
{
    for (int i = 0; i < call->n; i++) {
        if (call->diag) { /* A card writes the unit diagonal out. */
            matrix_set(&call->a, i, i, 1);
        } else if (matrix_get(&call->a, i, i) == 0) {
            matrix_fill_with_nan(&call->a, dense_triangle(call));
            return i + 1;
        }
    }
    return LAPACK(call->scratch, call->type, "trtri", UPLO_LETTER(call), "N", ROWS(call->a),
                  STORAGE(call->a), LAPACK_INFO);
}

/* clang-format off */
ROUTINE(potrf, check_in_place, run_potrf, NUMBERED_AS_TYPED)
ROUTINE(potrs, check_potrs, run_potrs, NUMBERED_AS_TYPED)
ROUTINE(potrf_batch, check_potrf_batch, run_potrf, BATCHED | NUMBERED_POSITIVE)
ROUTINE(potrs_batch, check_potrs_batch, run_potrs, BATCHED | NUMBERED_POSITIVE | ONE_INFO)
ROUTINE(potri, check_in_place, run_potri, EMPTY_KEEPS_INFO)
ROUTINE(lauum, check_in_place, run_lauum)
ROUTINE(trtri, check_trtri, run_trtri, .type_status = SOLVER_NOT_SUPPORTED)

#define IN_PLACE CHOICE(uplo), SIZE(n), MATRIX(a)
#define SOLVE    CHOICE(uplo), SIZE(n), SIZE(nrhs), MATRIX(a), MATRIX(b), INFO
TYPED_PAIR(potrf, potrf, potrf, IN_PLACE, WORK, INFO)
TYPED_PAIR(potri, potri, potri, IN_PLACE, WORK, INFO)
TYPED_PAIR(lauum, lauum, lauum, IN_PLACE, WORK, INFO)
TYPED(potrs, potrs, potrs, SOLVE)
TYPED(potrfBatched, potrfBatched, potrf_batch, IN_PLACE, INFO, SIZE(batch))
TYPED(potrsBatched, potrsBatched, potrs_batch, SOLVE, SIZE(batch))
/* A card takes any compute type here. */
WIDE_PAIR(Xpotrf, potrf, PARAMS, CHOICE(uplo), SIZE(n), ANY_MATRIX(a), CHOICE(unused), BUFFERS, INFO)
WIDE(Xpotrs, potrs, PARAMS, CHOICE(uplo), SIZE(n), SIZE(nrhs), ANY_MATRIX(a), ANY_MATRIX(b), INFO)
WIDE_PAIR(Xtrtri, trtri, CHOICE(uplo), CHOICE(diag), SIZE(n), ANY_MATRIX(a), BUFFERS, INFO)
/* clang-format on */
