/* The full singular value decomposition. All forms use LAPACK's divide and conquer. */
#include "libs/solver/rows.h"

#include <string.h>

int svd_decompose(struct arena *scratch, const struct matrix *a, const struct matrix *s,
                  const struct matrix *u, const struct matrix *vt)
{
    int64_t least = MIN(a->rows, a->columns), most = MAX(a->rows, a->columns);
    const struct matrix none = {.step = 1};
    const char *job = !u ? "N" : u->columns == a->rows && vt->rows == a->columns ? "A" : "S";
    u = u ?: &none;
    vt = vt ?: &none;
    if (matrix_finiteness(a, WHOLE_MATRIX) != ALL_FINITE) {
        matrix_fill_with_nan(s, WHOLE_MATRIX);
        matrix_fill_with_nan(u, WHOLE_MATRIX);
        matrix_fill_with_nan(vt, WHOLE_MATRIX);
        /* A card has closed formulas for the smallest, which cannot fail. */
        return least > 2 ? (int)least : 0;
    }
    /* LAPACK cannot be asked for the length of this one. */
    int64_t per_value = *job == 'N' ? 7 : MAX(5 * least + 7, 2 * most + 2 * least + 1);
    struct matrix real_work =
        scratch_matrix(scratch, s->type, number_is_complex(a->type) ? least : 0, per_value);
    return LAPACK(scratch, a->type, "gesdd", job, ROWS(*a), COLUMNS(*a), STORAGE(*a), s->data,
                  STORAGE(*u), STORAGE(*vt), LAPACK_WORK, FOR_COMPLEX(a->type, real_work.data),
                  ARENA_NEW(scratch, int, 8 * least), LAPACK_INFO);
}

/* ---- The form that gives the adjoint of V ---- */

static bool is_among(int64_t letter, const char *letters)
{
    return letter && strchr(letters, (int)letter);
}

static int check_gesvd(struct dense_call *call)
{
    REQUIRE(call, jobu, is_among(call->jobu, "ASON"));
    REQUIRE(call, jobvt, is_among(call->jobvt, call->jobu == 'O' ? "ASN" : "ASON"));
    int status = dense_check_rectangle(call, WHOLE, WHOLE);
    if (status != SOLVER_SUCCESS || call->is_empty)
        return status;
    if ((call->is_empty = call->m < call->n))
        return stand_in_refuse(SOLVER_INVALID_VALUE, call->op.name, "m is less than n");
    dense_use(call, SLOT_s, call->n, 1, NOTHING, WHOLE);
    call->divided_size = call->jobu == 'N' && call->jobvt == 'N' ? 0 : call->n;
    if (is_among(call->jobu, "AS")) {
        REQUIRE_STEP(call, u, call->m);
        dense_use(call, SLOT_u, call->m, call->jobu == 'A' ? call->m : call->n, NOTHING, WHOLE);
    }
    if (is_among(call->jobvt, "AS")) {
        REQUIRE_STEP(call, v, call->n);
        dense_use(call, SLOT_v, call->n, call->n, NOTHING, WHOLE);
    }
    return SOLVER_SUCCESS;
}

static int run_gesvd(const struct dense_call *call)
{
    struct arena *scratch = call->scratch;
    if (call->jobu == 'N' && call->jobvt == 'N')
        return svd_decompose(scratch, &call->a, &call->s, NULL, NULL);
    struct matrix u =
        call->u.rows ? call->u : scratch_matrix(scratch, call->type, call->m, call->n);
    struct matrix vt =
        call->v.rows ? call->v : scratch_matrix(scratch, call->type, call->n, call->n);
    int info = svd_decompose(scratch, &call->a, &call->s, &u, &vt);
    if (call->jobu == 'O' || call->jobvt == 'O')
        matrix_copy(&call->a, call->jobu == 'O' ? &u : &vt);
    return info;
}

/* ---- The forms that give V itself ---- */

static int check_with_v(struct dense_call *call)
{
    int64_t m = call->m, n = call->n, least = MIN(m, n);
    REQUIRE_FLAG(call, jobz);
    if (dense_has(call, JACOBI) && least == 0) {
        call->is_empty = true;
        return SOLVER_SUCCESS;
    }
    int status = dense_check_rectangle(call, WHOLE, WHOLE);
    if (status != SOLVER_SUCCESS)
        return status;
    REQUIRE_STEP(call, u, m);
    REQUIRE_STEP(call, v, n);
    dense_use(call, SLOT_s, least, 1, NOTHING, WHOLE);
    if (call->jobz) {
        call->divided_size = least;
        dense_use(call, SLOT_u, m, call->econ ? least : m, NOTHING, WHOLE);
        dense_use(call, SLOT_v, n, call->econ ? least : n, NOTHING, WHOLE);
    }
    /* A card's polar method may have to disturb A, and says here by how much. Ours never does. */
    if (call->norm_results)
        *call->norm_results = 0;
    return jacobi_check(call);
}

static int check_jacobi_batch(struct dense_call *call)
{
    REQUIRE(call, m, call->m <= JACOBI_LARGEST_BATCHED);
    REQUIRE(call, n, call->n <= JACOBI_LARGEST_BATCHED);
    int status = check_with_v(call);
    if (status != SOLVER_SUCCESS)
        return status;
    REQUIRE(call, work_size, call->work_size >= 1);
    REQUIRE_SIZE(call, batch);
    call->is_empty |= call->batch == 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        call->usage[slot].stride = call->matrices[slot].step * call->matrices[slot].columns;
    return SOLVER_SUCCESS;
}

static int run_with_v(const struct dense_call *call)
{
    struct arena *scratch = call->scratch;
    int64_t m = call->m, n = call->n, least = MIN(m, n);
    int info = 0;
    if (call->jobz || call->is_unsorted) {
        struct matrix u = call->jobz ? call->u : scratch_matrix(scratch, call->type, m, least);
        struct matrix v = call->jobz ? call->v : scratch_matrix(scratch, call->type, n, least);
        struct matrix vt = scratch_matrix(scratch, call->type, v.columns, n);
        info = svd_decompose(scratch, &call->a, &call->s, &u, &vt);
        matrix_copy_adjoint(&v, &vt);
        jacobi_arrange(call, m >= n ? &v : &u, m >= n ? &u : &v);
    } else {
        info = svd_decompose(scratch, &call->a, &call->s, NULL, NULL);
    }
    bool has_failed = info || number_is_nan(matrix_get(&call->s, 0, 0));
    return has_failed && dense_has(call, JACOBI) ? jacobi_failure(call, least) : info;
}

/* clang-format off */
ROUTINE(gesvd, check_gesvd, run_gesvd, NUMBERED_AS_TYPED)
ROUTINE(gesvdp, check_with_v, run_with_v, NUMBERED_AS_TYPED)
ROUTINE(gesvdj, check_with_v, run_with_v, JACOBI | EMPTY_KEEPS_INFO)
ROUTINE(gesvdj_batch, check_jacobi_batch, run_with_v, JACOBI | BATCHED)

#define OPERANDS      SIZE(m), SIZE(n), MATRIX(a), VECTOR(s), MATRIX(u), MATRIX(v), WORK
#define WIDE_OPERANDS SIZE(m), SIZE(n), ANY_MATRIX(a), ANY_VECTOR(s), ANY_MATRIX(u), ANY_MATRIX(v), \
                      COMPUTE_TYPE, BUFFERS
TYPED(gesvd, gesvd, gesvd, LETTER(jobu), LETTER(jobvt), OPERANDS, WORD(unused), INFO)
TYPED_QUERY(gesvd, gesvd, gesvd, SIZE(m), SIZE(n), WORK)
TYPED_PAIR(gesvdj, gesvdj, gesvdj, CHOICE(jobz), CHOICE(econ), OPERANDS, INFO, WORD(jacobi))
TYPED_PAIR(gesvdjBatched, gesvdjBatched, gesvdj_batch, CHOICE(jobz), OPERANDS, INFO, WORD(jacobi), SIZE(batch))
WIDE_PAIR(Xgesvd, gesvd, PARAMS, LETTER(jobu), LETTER(jobvt), WIDE_OPERANDS, INFO)
WIDE_PAIR(Xgesvdp, gesvdp, PARAMS, CHOICE(jobz), CHOICE(econ), WIDE_OPERANDS, INFO, RESULT(norm_results))
/* clang-format on */
