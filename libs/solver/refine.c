/* The solvers that refine their result: gesv for square systems and gels for least squares. A card
 * may factor in a lower precision, for speed. We always use the main one. */
#include "libs/solver/rows.h"

#include <float.h>
#include <math.h>

/* What a card leaves in iter and info when it finds no solution. */
enum { STEPS_NO_FACTORS = -3, STEPS_NOT_FINITE = -5, INFO_RANK_DEFICIENT = -30 };

static const struct refinement_settings defaults = {.most_steps = 50};

static enum number_type type_of(int precision)
{
    switch (precision) {
    case 1203:
        return R_64F;
    case 1204:
        return R_32F;
    case 1213:
        return C_64F;
    case 1214:
        return C_32F;
    default:
        return NO_TYPE;
    }
}

/* The expert forms take their type from the settings. */
static int check_settings(struct dense_call *call)
{
    const struct refinement_settings *settings = call->refinement;
    struct refinement_report *report = call->report;
    EXPECT(settings, SOLVER_IRS_PARAMS_NOT_INITIALIZED);
    EXPECT(report, SOLVER_IRS_INFOS_NOT_INITIALIZED);
    EXPECT(type_of(settings->main_precision) != NO_TYPE && settings->lowest_precision,
           SOLVER_IRS_PARAMS_INVALID_PREC);
    EXPECT(settings->method > REFINE_NOT_SET && settings->method <= REFINE_LAST,
           SOLVER_IRS_PARAMS_INVALID_REFINE);
    EXPECT(settings->most_steps >= 0, SOLVER_IRS_PARAMS_INVALID_MAXITER);
    dense_set_type(call, type_of(settings->main_precision));
    free(report->history);
    *report = (struct refinement_report){0, settings->most_steps, report->wants_history, NULL};
    if (report->wants_history &&
        !(report->history = calloc(settings->most_steps + 1L, 2 * sizeof(double))))
        return SOLVER_ALLOC_FAILED;
    return SOLVER_SUCCESS;
}

static int check_sizes(struct dense_call *call)
{
    REQUIRE(call, n, call->n >= 0 && call->n <= call->m);
    REQUIRE_SIZE(call, nrhs);
    REQUIRE_STEP(call, a, call->m);
    REQUIRE_STEP(call, b, call->m);
    REQUIRE_STEP(call, x, call->n);
    return SOLVER_SUCCESS;
}

static int check_system(struct dense_call *call)
{
    int status = call->type == NO_TYPE ? check_settings(call) : SOLVER_SUCCESS;
    if (status != SOLVER_SUCCESS)
        return status;
    if (check_sizes(call) != SOLVER_SUCCESS)
        return SOLVER_IRS_PARAMS_INVALID;
    EXPECT(call->count_result, SOLVER_IRS_PARAMS_INVALID);
    *(int *)call->count_result = 0;
    call->is_empty = call->n == 0 || call->nrhs == 0;
    EXPECT(call->is_empty || call->work_size >= WORKSPACE_SIZE, SOLVER_INVALID_WORKSPACE);
    dense_use(call, SLOT_a, call->m, call->n, WHOLE, NOTHING);
    dense_use(call, SLOT_b, call->m, call->nrhs, WHOLE, NOTHING);
    dense_use(call, SLOT_x, call->n, call->nrhs, NOTHING, WHOLE);
    if (call->pivots.data)
        dense_use(call, SLOT_pivots, call->n, 1, NOTHING, WHOLE);
    call->refinement = call->refinement ?: &defaults;
    call->is_synchronous = true;
    return SOLVER_SUCCESS;
}

static int check_gesv(struct dense_call *call)
{
    call->m = call->n;
    return check_system(call);
}

static int check_gels(struct dense_call *call)
{
    if (call->m >= 0)
        return check_system(call);
    dense_refuse(call, offsetof(struct dense_call, m), "m is negative");
    return SOLVER_IRS_PARAMS_INVALID;
}

/* LU factors if there are pivots, and QR factors otherwise. */
struct factors {
    struct matrix a, tau;
    int *pivots;
};

/* Adds to X the solution for a residual, which it destroys. */
static void correct(const struct dense_call *call, const struct factors *factors,
                    struct matrix residual)
{
    if (factors->pivots) {
        LAPACK(call->scratch, call->type, "getrs", "N", ROWS(residual), COLUMNS(residual),
               STORAGE(factors->a), factors->pivots, STORAGE(residual), LAPACK_INFO);
    } else {
        qr_apply(call->scratch, "L", true, &factors->a, &factors->tau, &residual);
        residual.rows = call->n;
        lapack_solve_triangular(call->scratch, "UNN", &factors->a, &residual);
    }
    for (int64_t j = 0; j < call->nrhs; j++)
        for (int64_t i = 0; i < call->n; i++)
            matrix_set(&call->x, i, j, matrix_get(&call->x, i, j) + matrix_get(&residual, i, j));
}

/* The largest sum of a row's moduli. */
static double norm_of(struct arena *scratch, const struct matrix *matrix)
{
    double *sums = ARENA_NEW(scratch, double, matrix->rows), norm = 0;
    for (int64_t j = 0; j < matrix->columns; j++)
        for (int64_t i = 0; i < matrix->rows; i++)
            sums[i] += cabs(matrix_get(matrix, i, j));
    for (int64_t i = 0; i < matrix->rows; i++)
        norm = fmax(norm, sums[i]);
    return norm;
}

static void report_step(const struct dense_call *call, int step, double residual)
{
    if (!call->report)
        return;
    call->report->steps = step;
    if (call->report->history) {
        number_store(call->s.type, call->report->history, step, step);
        number_store(call->s.type, call->report->history, call->report->most_steps + 1L + step,
                     residual);
    }
}

/* Returns the steps taken, or the negative of their limit if the tolerance is out of reach. */
static int refine(const struct dense_call *call, const struct factors *factors)
{
    const struct refinement_settings *settings = call->refinement;
    double epsilon = call->s.type == R_32F ? FLT_EPSILON : DBL_EPSILON;
    double tolerance = settings->tolerance > 0 ? settings->tolerance : epsilon;
    double scale = sqrt((double)call->n) * norm_of(call->scratch, &call->a), before = INFINITY;
    struct matrix b = scratch_copy(call->scratch, call->type, &call->b);
    struct matrix residual = scratch_copy(call->scratch, call->type, &b);
    matrix_fill(&call->x, WHOLE_MATRIX, 0);
    for (int step = 0;; step++) {
        correct(call, factors, residual);
        if (matrix_finiteness(&call->x, WHOLE_MATRIX) != ALL_FINITE)
            return STEPS_NOT_FINITE;
        matrix_copy(&residual, &b);
        lapack_multiply(call->scratch, -1, "N", &call->a, &call->x, 1, &residual);
        double norm = norm_of(call->scratch, &residual);
        report_step(call, step, norm);
        if (settings->method == REFINE_NONE || norm == 0)
            return step;
        /* The tolerance is loose, and the first step gains a digit for little. */
        if (step >= MIN(settings->most_steps, 1) &&
            norm <= tolerance * scale * norm_of(call->scratch, &call->x))
            return step;
        if (step == settings->most_steps || !(norm < before / 2))
            return -settings->most_steps;
        before = norm;
    }
}

static int run_gesv(const struct dense_call *call)
{
    struct factors factors = {scratch_copy(call->scratch, call->type, &call->a),
                              .pivots = ARENA_NEW(call->scratch, int, call->n)};
    LAPACK(call->scratch, call->type, "getrf", ROWS(factors.a), COLUMNS(factors.a),
           STORAGE(factors.a), factors.pivots, LAPACK_INFO);
    dense_store_pivots(call, factors.pivots);
    /* On a card too, a singular matrix shows only in the number of steps. */
    *(int *)call->count_result = refine(call, &factors);
    return 0;
}

static int run_gels(const struct dense_call *call)
{
    struct factors factors = {.a = scratch_copy(call->scratch, call->type, &call->a)};
    factors.tau = qr_factor(call->scratch, &factors.a);
    int steps = refine(call, &factors);
    bool is_deficient = false;
    for (int64_t i = 0; i < call->n; i++)
        is_deficient |= matrix_get(&factors.a, i, i) == 0;
    *(int *)call->count_result = is_deficient ? STEPS_NO_FACTORS : steps;
    return is_deficient ? INFO_RANK_DEFICIENT : 0;
}

/* clang-format off */
ROUTINE(gesv, check_gesv, run_gesv, WORK_IN_BYTES | EMPTY_KEEPS_INFO)
ROUTINE(gels, check_gels, run_gels, WORK_IN_BYTES | EMPTY_KEEPS_INFO)

#define SETTINGS WORD(refinement), RESULT(report)
#define RESULTS  WORD(work_size), RESULT(count_result), INFO
PARAMETERS(gesv, SIZE(n), SIZE(nrhs), MATRIX(a), VECTOR(pivots), MATRIX(b), MATRIX(x), WORD(unused), RESULTS)
PARAMETERS(gels, SIZE(m), SIZE(n), SIZE(nrhs), MATRIX(a), MATRIX(b), MATRIX(x), WORD(unused), RESULTS)
PARAMETERS(expert_gesv, SETTINGS, SIZE(n), SIZE(nrhs), MATRIX(a), MATRIX(b), MATRIX(x), WORD(unused), RESULTS)
PARAMETERS(expert_gels, SETTINGS, SIZE(m), SIZE(n), SIZE(nrhs), MATRIX(a), MATRIX(b), MATRIX(x), WORD(unused), RESULTS)
PARAMETERS(gesv_query, SETTINGS, SIZE(n), SIZE(nrhs), WORK)
PARAMETERS(gels_query, SETTINGS, SIZE(m), SIZE(n), SIZE(nrhs), WORK)

/* The letters are those of the main precision and of the lowest that is allowed. */
#define FORM(letters, id, type) \
    ENTRY(letters##id, id, id, type) ENTRY(letters##id##_bufferSize, id, id, type, .is_query = true)
#define FORMS(id)                                                                                  \
    FORM(SS, id, R_32F) FORM(SH, id, R_32F) FORM(SB, id, R_32F) FORM(SX, id, R_32F)                \
    FORM(DD, id, R_64F) FORM(DS, id, R_64F) FORM(DH, id, R_64F) FORM(DB, id, R_64F) FORM(DX, id, R_64F) \
    FORM(CC, id, C_32F) FORM(CK, id, C_32F) FORM(CE, id, C_32F) FORM(CY, id, C_32F)                \
    FORM(ZZ, id, C_64F) FORM(ZC, id, C_64F) FORM(ZK, id, C_64F) FORM(ZE, id, C_64F) FORM(ZY, id, C_64F) \
    ENTRY(IRSX##id, id, expert_##id, NO_TYPE)                                                      \
    ENTRY(IRSX##id##_bufferSize, id, id##_query, NO_TYPE, .is_query = true)
FORMS(gesv)
FORMS(gels)
/* clang-format on */
