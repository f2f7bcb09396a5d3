/* The QR factorization, and the ways to form and apply its reflectors. */
#include "libs/solver/rows.h"

static int factor_into(struct arena *scratch, const struct matrix *a, const struct matrix *tau)
{
    return LAPACK(scratch, a->type, "geqrf", ROWS(*a), COLUMNS(*a), STORAGE(*a), tau->data,
                  LAPACK_WORK, LAPACK_INFO);
}

struct matrix qr_factor(struct arena *scratch, const struct matrix *a)
{
    struct matrix tau = scratch_matrix(scratch, a->type, MIN(a->rows, a->columns), 1);
    factor_into(scratch, a, &tau);
    return tau;
}

int qr_form(struct arena *scratch, const struct matrix *a, const struct matrix *tau)
{
    return LAPACK_EITHER(scratch, a->type, "orgqr", "ungqr", ROWS(*a), COLUMNS(*a), ROWS(*tau),
                         STORAGE(*a), tau->data, LAPACK_WORK, LAPACK_INFO);
}

int qr_apply(struct arena *scratch, const char *side, bool is_adjoint, const struct matrix *a,
             const struct matrix *tau, const struct matrix *b)
{
    const char *operation = !is_adjoint ? "N" : number_is_complex(a->type) ? "C" : "T";
    return LAPACK_EITHER(scratch, a->type, "ormqr", "unmqr", side, operation, ROWS(*b), COLUMNS(*b),
                         ROWS(*tau), STORAGE(*a), tau->data, STORAGE(*b), LAPACK_WORK, LAPACK_INFO);
}

int qr_check_product(struct dense_call *call)
{
    REQUIRE_FLAG(call, side);
    REQUIRE_FLAG(call, uplo);
    int64_t adjoint = number_is_complex(call->type) ? OPERATION_C : OPERATION_T;
    REQUIRE(call, trans, call->trans == OPERATION_N || call->trans == adjoint);
    REQUIRE_SIZE(call, m);
    REQUIRE_SIZE(call, n);
    int64_t order = call->side == SIDE_LEFT ? call->m : call->n;
    REQUIRE(call, k, call->k >= 0 && call->k <= order);
    REQUIRE_STEP(call, a, order);
    REQUIRE_STEP(call, b, call->m);
    dense_use(call, SLOT_a, order, call->k, REFLECTORS, NOTHING);
    dense_use(call, SLOT_tau, call->k, 1, WHOLE, NOTHING);
    dense_use(call, SLOT_b, call->m, call->n, WHOLE, WHOLE);
    call->is_empty = call->m == 0 || call->n == 0;
    return SOLVER_SUCCESS;
}

static int check_geqrf(struct dense_call *call)
{
    dense_use(call, SLOT_tau, MIN(call->m, call->n), 1, NOTHING, WHOLE);
    return dense_check_rectangle(call, WHOLE, WHOLE);
}

static int run_geqrf(const struct dense_call *call)
{
    return factor_into(call->scratch, &call->a, &call->tau);
}

static int check_orgqr(struct dense_call *call)
{
    REQUIRE_SIZE(call, m);
    REQUIRE(call, n, call->n >= 0 && call->n <= call->m);
    REQUIRE(call, k, call->k >= 0 && call->k <= call->n);
    dense_use(call, SLOT_tau, call->k, 1, WHOLE, NOTHING);
    return dense_check_rectangle(call, REFLECTORS, WHOLE);
}

static int run_orgqr(const struct dense_call *call)
{
    return qr_form(call->scratch, &call->a, &call->tau);
}

/* LAPACK writes on the reflectors for a moment, and another stream may be reading them. */
static int run_ormqr(const struct dense_call *call)
{
    struct matrix reflectors = scratch_copy(call->scratch, call->type, &call->a);
    return qr_apply(call->scratch, SIDE_LETTER(call), call->trans != OPERATION_N, &reflectors,
                    &call->tau, &call->b);
}

static int check_larft(struct dense_call *call)
{
    REQUIRE_FLAG(call, direct);
    REQUIRE(call, storev, call->storev == 0);
    REQUIRE(call, k, call->m >= 1 && call->k >= 0 && call->k <= call->m);
    REQUIRE_STEP(call, a, call->m);
    REQUIRE_STEP(call, b, call->k);
    dense_use(call, SLOT_a, call->m, call->k, call->direct ? SOME : REFLECTORS, NOTHING);
    dense_use(call, SLOT_tau, call->k, 1, WHOLE, NOTHING);
    dense_use(call, SLOT_b, call->k, call->k, NOTHING, WHOLE);
    call->is_empty = call->k == 0;
    return SOLVER_SUCCESS;
}

static int run_larft(const struct dense_call *call)
{
    matrix_fill(&call->b, WHOLE_MATRIX, 0);
    return LAPACK(call->scratch, call->type, "larft", call->direct ? "B" : "F", "C", ROWS(call->a),
                  COLUMNS(call->a), STORAGE(call->a), call->tau.data, STORAGE(call->b));
}

/* clang-format off */
ROUTINE(geqrf, check_geqrf, run_geqrf, NUMBERED_AS_TYPED)
ROUTINE(orgqr, check_orgqr, run_orgqr)
ROUTINE(ormqr, qr_check_product, run_ormqr)
ROUTINE(larft, check_larft, run_larft)

TYPED_PAIR(geqrf, geqrf, geqrf, SIZE(m), SIZE(n), MATRIX(a), RESULT(tau.data), WORK, INFO)
TYPED_PAIR(orgqr, ungqr, orgqr, SIZE(m), SIZE(n), SIZE(k), MATRIX(a), VECTOR(tau), WORK, INFO)
TYPED_PAIR(ormqr, unmqr, ormqr, CHOICE(side), CHOICE(trans), SIZE(m), SIZE(n), SIZE(k), MATRIX(a),
           VECTOR(tau), MATRIX(b), WORK, INFO)
WIDE_PAIR(Xgeqrf, geqrf, PARAMS, SIZE(m), SIZE(n), ANY_MATRIX(a), ANY_VECTOR(tau), COMPUTE_TYPE,
          BUFFERS, INFO)
WIDE_PAIR(Xlarft, larft, PARAMS, CHOICE(direct), CHOICE(storev), SIZE(m), SIZE(k), ANY_MATRIX(a),
          ANY_VECTOR(tau), ANY_MATRIX(b), COMPUTE_TYPE, BUFFERS)
/* clang-format on */
