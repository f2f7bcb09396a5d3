/* The reductions to bidiagonal and tridiagonal form, and their orthogonal factors. */
#include "libs/solver/rows.h"

static int check_gebrd(struct dense_call *call)
{
    int status = dense_check_rectangle(call, WHOLE, WHOLE);
    if (status != SOLVER_SUCCESS || call->is_empty)
        return status;
    if ((call->is_empty = call->m < call->n))
        return stand_in_refuse(SOLVER_NOT_SUPPORTED, call->op.name, "m is less than n");
    dense_use(call, SLOT_s, call->n, 1, NOTHING, WHOLE);
    dense_use(call, SLOT_e, call->n - 1, 1, NOTHING, WHOLE);
    dense_use(call, SLOT_tau, call->n, 1, NOTHING, WHOLE);
    dense_use(call, SLOT_taup, call->n, 1, NOTHING, WHOLE);
    return SOLVER_SUCCESS;
}

static int run_gebrd(const struct dense_call *call)
{
    return LAPACK(call->scratch, call->type, "gebrd", ROWS(call->a), COLUMNS(call->a),
                  STORAGE(call->a), call->s.data, call->e.data, call->tau.data, call->taup.data,
                  LAPACK_WORK, LAPACK_INFO);
}

static int check_orgbr(struct dense_call *call)
{
    REQUIRE_FLAG(call, side);
    REQUIRE_SIZE(call, m);
    int64_t length = call->side == SIDE_LEFT ? call->m : call->n;
    int64_t count = call->side == SIDE_LEFT ? call->n : call->m;
    REQUIRE(call, n, call->n >= 0 && count <= length && count >= MIN(length, call->k));
    REQUIRE_SIZE(call, k);
    /* The last of a full set of reflectors may be missing, so only the others are named. */
    bool is_shifted = call->side == SIDE_LEFT ? call->k > length : call->k >= length;
    dense_use(call, SLOT_tau, is_shifted ? length - 1 : call->k, 1, WHOLE, NOTHING);
    return dense_check_rectangle(call, call->k ? SOME : NOTHING, WHOLE);
}

static int run_orgbr(const struct dense_call *call)
{
    return LAPACK_EITHER(call->scratch, call->type, "orgbr", "ungbr", &"QP"[call->side],
                         ROWS(call->a), COLUMNS(call->a), BY_ADDRESS(call->k), STORAGE(call->a),
                         call -> tau.data, LAPACK_WORK, LAPACK_INFO);
}

static int check_sytrd(struct dense_call *call)
{
    dense_use(call, SLOT_s, call->n, 1, NOTHING, WHOLE);
    dense_use(call, SLOT_e, call->n - 1, 1, NOTHING, WHOLE);
    dense_use(call, SLOT_tau, call->n - 1, 1, NOTHING, WHOLE);
    return dense_check_triangle(call, TRIANGLE, TRIANGLE);
}

static int run_sytrd(const struct dense_call *call)
{
    return LAPACK_EITHER(call->scratch, call->type, "sytrd", "hetrd", UPLO_LETTER(call),
                         ROWS(call->a), STORAGE(call->a), call->s.data, call->e.data,
                         call->tau.data, LAPACK_WORK, LAPACK_INFO);
}

static int check_orgtr(struct dense_call *call)
{
    dense_use(call, SLOT_tau, call->n - 1, 1, WHOLE, NOTHING);
    return dense_check_triangle(call, TRIANGLE_WITHOUT_DIAGONAL, WHOLE);
}

static int run_orgtr(const struct dense_call *call)
{
    return LAPACK_EITHER(call->scratch, call->type, "orgtr", "ungtr", UPLO_LETTER(call),
                         ROWS(call->a), STORAGE(call->a), call->tau.data, LAPACK_WORK, LAPACK_INFO);
}

static int check_ormtr(struct dense_call *call)
{
    int status = qr_check_product(call);
    dense_use(call, SLOT_a, call->a.rows, call->a.rows, TRIANGLE_WITHOUT_DIAGONAL, NOTHING);
    dense_use(call, SLOT_tau, call->a.rows - 1, 1, WHOLE, NOTHING);
    return status;
}

/* LAPACK writes on the reflectors for a moment, and another stream may be reading them. */
static int run_ormtr(const struct dense_call *call)
{
    struct matrix reflectors = scratch_copy(call->scratch, call->type, &call->a);
    return LAPACK_EITHER(call->scratch, call->type, "ormtr", "unmtr", SIDE_LETTER(call),
                         UPLO_LETTER(call), TRANS_LETTER(call), ROWS(call->b), COLUMNS(call->b),
                         STORAGE(reflectors), call->tau.data, STORAGE(call->b), LAPACK_WORK,
                         LAPACK_INFO);
}

/* clang-format off */
ROUTINE(gebrd, check_gebrd, run_gebrd)
ROUTINE(orgbr, check_orgbr, run_orgbr)
ROUTINE(sytrd, check_sytrd, run_sytrd)
ROUTINE(orgtr, check_orgtr, run_orgtr)
ROUTINE(ormtr, check_ormtr, run_ormtr)

TYPED(gebrd, gebrd, gebrd, SIZE(m), SIZE(n), MATRIX(a), VECTOR(s), VECTOR(e), VECTOR(tau), VECTOR(taup),
      WORK, INFO)
TYPED_QUERY(gebrd, gebrd, gebrd, SIZE(m), SIZE(n), WORK)
TYPED_PAIR(orgbr, ungbr, orgbr, CHOICE(side), SIZE(m), SIZE(n), SIZE(k), MATRIX(a), VECTOR(tau), WORK, INFO)
TYPED_PAIR(sytrd, hetrd, sytrd, CHOICE(uplo), SIZE(n), MATRIX(a), VECTOR(s), VECTOR(e), VECTOR(tau),
           WORK, INFO)
TYPED_PAIR(orgtr, ungtr, orgtr, CHOICE(uplo), SIZE(n), MATRIX(a), VECTOR(tau), WORK, INFO)
TYPED_PAIR(ormtr, unmtr, ormtr, CHOICE(side), CHOICE(uplo), CHOICE(trans), SIZE(m), SIZE(n), MATRIX(a),
           VECTOR(tau), MATRIX(b), WORK, INFO)
/* clang-format on */
