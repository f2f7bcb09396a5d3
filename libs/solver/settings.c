/* The objects that hold the settings of dense routines, and their reports. */
#include "libs/solver/handle.h"

#define DESTROYER(name)             \
    EXPORTED int name(void *object) \
    {                               \
        free(object);               \
        return SOLVER_SUCCESS;      \
    }

/* ---- The 64-bit interface ---- */

CREATOR(cusolverDnCreateParams, char, 0)
DESTROYER(cusolverDnDestroyParams)

/* The algorithms differ only in their speed and workspace on a GPU. */
EXPORTED int cusolverDnSetAdvOptions(const void *params, unsigned function, unsigned algorithm)
{
    EXPECT(params && function <= 2 && algorithm <= 2, SOLVER_INVALID_VALUE);
    return SOLVER_SUCCESS;
}

/* ---- The Jacobi forms ---- */

static int check_report(const struct solver_handle *handle, const struct jacobi_settings *settings,
                        const void *result)
{
    EXPECT(handle, SOLVER_NOT_INITIALIZED);
    EXPECT(settings && result, SOLVER_INVALID_VALUE);
    EXPECT(!settings->was_batched, SOLVER_NOT_SUPPORTED);
    return SOLVER_SUCCESS;
}

/* LAPACK diagonalizes fully and without sweeps. That meets any tolerance and any limit on sweeps,
 * and leaves nothing off the diagonal to report. */
#define JACOBI_LIMIT(name)                                    \
    EXPORTED int name(const struct jacobi_settings *settings) \
    {                                                         \
        EXPECT(settings, SOLVER_INVALID_VALUE);               \
        return SOLVER_SUCCESS;                                \
    }
#define JACOBI_REPORT(name, type)                                                                 \
    EXPORTED int name(const struct solver_handle *handle, const struct jacobi_settings *settings, \
                      type *result)                                                               \
    {                                                                                             \
        int status = check_report(handle, settings, result);                                      \
        if (status == SOLVER_SUCCESS)                                                             \
            *result = 0;                                                                          \
        return status;                                                                            \
    }
#define JACOBI(Name, name)                                                                   \
    CREATOR(cusolverDnCreate##Name##Info, struct jacobi_settings, .is_sorted = true)         \
    DESTROYER(cusolverDnDestroy##Name##Info)                                                 \
    JACOBI_LIMIT(cusolverDnX##name##SetTolerance)                                            \
    JACOBI_LIMIT(cusolverDnX##name##SetMaxSweeps)                                            \
    JACOBI_REPORT(cusolverDnX##name##GetResidual, double)                                    \
    JACOBI_REPORT(cusolverDnX##name##GetSweeps, int)                                         \
    EXPORTED int cusolverDnX##name##SetSortEig(struct jacobi_settings *settings, int sorted) \
    {                                                                                        \
        EXPECT(settings, SOLVER_INVALID_VALUE);                                              \
        settings->is_sorted = sorted;                                                        \
        return SOLVER_SUCCESS;                                                               \
    }

JACOBI(Syevj, syevj)
JACOBI(Gesvdj, gesvdj)

/* ---- The solvers that refine ---- */

CREATOR(cusolverDnIRSParamsCreate, struct refinement_settings, REFINE_NOT_SET, .most_steps = 50)
DESTROYER(cusolverDnIRSParamsDestroy)

#define IRS_SETTER(name, effect, ...)                                                           \
    EXPORTED int cusolverDnIRSParams##name(struct refinement_settings *settings, ##__VA_ARGS__) \
    {                                                                                           \
        EXPECT(settings, SOLVER_IRS_PARAMS_NOT_INITIALIZED);                                    \
        effect;                                                                                 \
        return SOLVER_SUCCESS;                                                                  \
    }

IRS_SETTER(SetRefinementSolver, settings->method = method, int method)
IRS_SETTER(SetSolverMainPrecision, settings->main_precision = precision, int precision)
IRS_SETTER(SetSolverLowestPrecision, settings->lowest_precision = precision, int precision)
IRS_SETTER(SetSolverPrecisions, settings->main_precision = high;
           settings->lowest_precision = low, int high, int low)
IRS_SETTER(SetTol, settings->tolerance = tolerance, double tolerance)
IRS_SETTER(SetMaxIters, settings->most_steps = steps, int steps)
IRS_SETTER(GetMaxIters, EXPECT(steps, SOLVER_INVALID_VALUE);
           *steps = settings->most_steps, int *steps)
/* The factors have the main precision, so there is no inner solver and nothing to fall back on. */
IRS_SETTER(SetTolInner, )
IRS_SETTER(SetMaxItersInner, )
IRS_SETTER(EnableFallback, )
IRS_SETTER(DisableFallback, )

CREATOR(cusolverDnIRSInfosCreate, struct refinement_report, 0)

EXPORTED int cusolverDnIRSInfosDestroy(struct refinement_report *report)
{
    EXPECT(report, SOLVER_IRS_INFOS_NOT_INITIALIZED);
    free(report->history);
    free(report);
    return SOLVER_SUCCESS;
}

EXPORTED int cusolverDnIRSInfosRequestResidual(struct refinement_report *report)
{
    EXPECT(report, SOLVER_IRS_INFOS_NOT_INITIALIZED);
    report->wants_history = true;
    return SOLVER_SUCCESS;
}

#define IRS_GETTER(name, type, member, is_there)                                             \
    EXPORTED int cusolverDnIRSInfosGet##name(struct refinement_report *report, type *result) \
    {                                                                                        \
        EXPECT(report, SOLVER_IRS_INFOS_NOT_INITIALIZED);                                    \
        EXPECT(result && (is_there), SOLVER_INVALID_VALUE);                                  \
        *result = report->member;                                                            \
        return SOLVER_SUCCESS;                                                               \
    }

IRS_GETTER(Niters, int, steps, true)
IRS_GETTER(OuterNiters, int, steps, true)
IRS_GETTER(MaxIters, int, most_steps, true)
IRS_GETTER(ResidualHistory, void *, history, report->wants_history)
