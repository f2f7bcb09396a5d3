/* The k largest singular values and their vectors. */
#include "libs/solver/rows.h"

#include <ctype.h>
#include <math.h>

struct thin_svd {
    struct matrix u, s, v;
    int info;
};

/* Decomposes A, which it destroys, and keeps the k largest values. */
static struct thin_svd decompose(struct arena *scratch, const struct matrix *a, int64_t k)
{
    int64_t least = MIN(a->rows, a->columns);
    struct thin_svd svd = {scratch_matrix(scratch, a->type, a->rows, least),
                           scratch_matrix(scratch, number_real_type(a->type), least, 1),
                           .v = scratch_matrix(scratch, a->type, a->columns, k)};
    struct matrix vt = scratch_matrix(scratch, a->type, least, a->columns);
    svd.info = svd_decompose(scratch, a, &svd.s, &svd.u, &vt);
    matrix_copy_adjoint(&svd.v, &vt);
    svd.u.columns = svd.s.rows = k;
    return svd;
}

static void use_results(struct dense_call *call, bool wants_u, bool wants_v)
{
    dense_use(call, SLOT_s, call->k, 1, NOTHING, WHOLE);
    dense_use(call, SLOT_u, wants_u ? call->m : 0, call->k, NOTHING, WHOLE);
    dense_use(call, SLOT_v, wants_v ? call->n : 0, call->k, NOTHING, WHOLE);
    call->is_empty = call->k == 0 || call->batch == 0;
}

static void store_results(const struct dense_call *call, const struct thin_svd *svd)
{
    matrix_copy(&call->s, &svd->s);
    if (call->u.rows)
        matrix_copy(&call->u, &svd->u);
    if (call->v.rows)
        matrix_copy(&call->v, &svd->v);
}

/* ---- A batch of tall matrices ---- */

static int check_gesvda(struct dense_call *call)
{
    REQUIRE_FLAG(call, jobz);
    REQUIRE(call, k, call->k >= 0 && call->k <= call->n && call->n >= 1);
    REQUIRE(call, m, call->m >= call->n);
    REQUIRE_STEP(call, a, call->m);
    REQUIRE_STEP(call, u, call->m);
    REQUIRE_STEP(call, v, call->n);
    REQUIRE(call, work_size, call->work_size >= 1);
    REQUIRE_SIZE(call, batch);
    dense_use(call, SLOT_a, call->m, call->n, WHOLE, NOTHING);
    use_results(call, call->jobz, call->jobz);
    call->divided_size = call->n;
    call->is_synchronous = call->norm_results;
    return SOLVER_SUCCESS;
}

/* The Frobenius norm of A V - U S. */
static double residual_of(const struct dense_call *call, const struct thin_svd *svd)
{
    struct matrix a = scratch_copy(call->scratch, svd->u.type, &call->a);
    struct matrix product = scratch_matrix(call->scratch, a.type, call->m, call->k);
    lapack_multiply(call->scratch, 1, "N", &a, &svd->v, 0, &product);
    double norm = 0;
    for (int64_t j = 0; j < call->k; j++)
        for (int64_t i = 0; i < call->m; i++)
            norm = hypot(norm, cabs(matrix_get(&product, i, j) -
                                    matrix_get(&svd->u, i, j) * matrix_get(&svd->s, j, 0)));
    return norm;
}

/* A card computes this in double precision too, and never reports a failure. */
static int run_gesvda(const struct dense_call *call)
{
    struct matrix a =
        scratch_copy(call->scratch, number_is_complex(call->type) ? C_64F : R_64F, &call->a);
    struct thin_svd svd = decompose(call->scratch, &a, call->k);
    store_results(call, &svd);
    if (call->norm_results)
        call->norm_results[call->member] = residual_of(call, &svd);
    return 0;
}

/* ---- The randomized method of Halko, Martinsson and Tropp ---- */

static int check_gesvdr(struct dense_call *call)
{
    int jobu = toupper((int)call->jobu), jobv = toupper((int)call->jobvt);
    REQUIRE(call, params, call->params);
    REQUIRE(call, jobvt, jobv == 'S' || jobv == 'N');
    REQUIRE(call, jobu, jobu == 'S' || jobu == 'N');
    REQUIRE_SIZE(call, k);
    REQUIRE(call, p, call->p >= 0 && (__int128)call->k + call->p <= MIN(call->m, call->n));
    REQUIRE_SIZE(call, niters);
    REQUIRE(call, a.step, call->a.step >= call->m);
    REQUIRE(call, u.step, call->u.step >= call->m || jobu == 'N');
    REQUIRE(call, v.step, call->v.step >= call->n);
    dense_use(call, SLOT_a, call->m, call->n, WHOLE, NOTHING);
    use_results(call, jobu == 'S', jobv == 'S');
    call->divided_size = call->k + call->p;
    return SOLVER_SUCCESS;
}

/* Makes `to` an orthonormal basis for the columns of op(A) `from`. */
static void project(const struct dense_call *call, const char *operation, const struct matrix *from,
                    const struct matrix *to)
{
    lapack_multiply(call->scratch, 1, operation, &call->a, from, 0, to);
    struct matrix tau = qr_factor(call->scratch, to);
    qr_form(call->scratch, to, &tau);
}

static int run_gesvdr(const struct dense_call *call)
{
    enum { NORMAL_DISTRIBUTION = 3 };
    struct arena *scratch = call->scratch;
    struct matrix left = scratch_matrix(scratch, call->type, call->m, call->k + call->p);
    struct matrix right = scratch_matrix(scratch, call->type, call->n, left.columns);
    int seed[] = {0, 0, 0, 1};
    for (int64_t j = 0; j < right.columns; j++)
        LAPACK(scratch, call->type, "larnv", BY_ADDRESS(NORMAL_DISTRIBUTION), seed, ROWS(right),
               matrix_address(&right, 0, j));
    project(call, "N", &right, &left);
    for (int64_t i = 0; i < call->niters; i++) {
        project(call, "C", &left, &right);
        project(call, "N", &right, &left);
    }
    struct matrix small = scratch_matrix(scratch, call->type, left.columns, call->n);
    lapack_multiply(scratch, 1, "C", &left, &call->a, 0, &small);
    struct thin_svd svd = decompose(scratch, &small, call->k);
    struct matrix u = scratch_matrix(scratch, call->type, call->m, call->k);
    lapack_multiply(scratch, 1, "N", &left, &svd.u, 0, &u);
    svd.u = u;
    store_results(call, &svd);
    return svd.info;
}

/* clang-format off */
ROUTINE(gesvda, check_gesvda, run_gesvda, BATCHED)
ROUTINE(gesvdr, check_gesvdr, run_gesvdr)

TYPED_PAIR(gesvdaStridedBatched, gesvdaStridedBatched, gesvda, CHOICE(jobz), SIZE(k), SIZE(m), SIZE(n),
           MATRIX(a), STRIDE(a), VECTOR(s), STRIDE(s), MATRIX(u), STRIDE(u), MATRIX(v), STRIDE(v),
           WORK, INFO, RESULT(norm_results), SIZE(batch))
WIDE_PAIR(Xgesvdr, gesvdr, PARAMS, LETTER(jobu), LETTER(jobvt), SIZE(m), SIZE(n), SIZE(k), SIZE(p),
          SIZE(niters), ANY_MATRIX(a), ANY_VECTOR(s), ANY_MATRIX(u), ANY_MATRIX(v), COMPUTE_TYPE,
          BUFFERS, INFO)
/* clang-format on */
