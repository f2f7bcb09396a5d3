/* Handles and their settings, and what the library says of itself. */
#include "libs/solver/handle.h"

#include "libs/common/openblas.h"

EXPORTED int cusolverDnCreate(struct solver_handle **handle)
{
    EXPECT(handle, SOLVER_INVALID_VALUE);
    if (!stand_in_has_device())
        return SOLVER_NOT_INITIALIZED;
    if (!(*handle = malloc(sizeof(**handle))))
        return SOLVER_ALLOC_FAILED;
    **handle =
        (struct solver_handle){hostwarp_private_context(), .deterministic_mode = 1, .math_mode = 1};
    openblas_watch_exit();
    return SOLVER_SUCCESS;
}

EXPORTED int cusolverDnDestroy(struct solver_handle *handle)
{
    EXPECT(handle, SOLVER_NOT_INITIALIZED);
    hostwarp_private_wait(handle->context);
    free(handle);
    return SOLVER_SUCCESS;
}

EXPORTED int cusolverSpCreate(struct solver_handle **handle)
{
    return cusolverDnCreate(handle);
}

EXPORTED int cusolverSpDestroy(struct solver_handle *handle)
{
    return cusolverDnDestroy(handle);
}

#define SETTING(family, name, type, member, is_valid)                               \
    EXPORTED int family##Set##name(struct solver_handle *handle, type value)        \
    {                                                                               \
        EXPECT(handle, SOLVER_NOT_INITIALIZED);                                     \
        EXPECT(is_valid, SOLVER_INVALID_VALUE);                                     \
        handle->member = value;                                                     \
        return SOLVER_SUCCESS;                                                      \
    }                                                                               \
    EXPORTED int family##Get##name(const struct solver_handle *handle, type *value) \
    {                                                                               \
        EXPECT(handle, SOLVER_NOT_INITIALIZED);                                     \
        EXPECT(value, SOLVER_INVALID_VALUE);                                        \
        *value = handle->member;                                                    \
        return SOLVER_SUCCESS;                                                      \
    }

SETTING(cusolverDn, Stream, cudaStream_t, stream, true)
SETTING(cusolverSp, Stream, cudaStream_t, stream, true)
/* These three permit shortcuts, of which we take none. */
SETTING(cusolverDn, DeterministicMode, int, deterministic_mode, value == 1 || value == 2)
SETTING(cusolverDn, MathMode, int, math_mode, value == 1 || value == 2)
SETTING(cusolverDn, EmulationStrategy, int, emulation_strategy, (unsigned)value <= 2)

EXPORTED int cusolverGetProperty(unsigned part, int *value)
{
    return stand_in_get_version_part(part, value) ? SOLVER_SUCCESS : SOLVER_INVALID_VALUE;
}

EXPORTED int cusolverGetVersion(int *version)
{
    EXPECT(version, SOLVER_INVALID_VALUE);
    *version = stand_in_version[VERSION_MAJOR] * 1000 + stand_in_version[VERSION_MINOR] * 100 +
               stand_in_version[VERSION_PATCH];
    return SOLVER_SUCCESS;
}
