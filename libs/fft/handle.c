/* Handles, which are numbers, and their settings. */
#include "libs/fft/plan.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fft_handle **handles; /* number n is at n - 1 */
static int capacity;

struct fft_handle *fft_handle_find(int number)
{
    pthread_mutex_lock(&lock);
    struct fft_handle *handle = number > 0 && number <= capacity ? handles[number - 1] : NULL;
    pthread_mutex_unlock(&lock);
    return handle;
}

static bool grow(void)
{
    int larger = 2 * capacity + 16;
    struct fft_handle **moved = reallocarray(handles, larger, sizeof(struct fft_handle *));
    if (!moved)
        return false;
    memset(moved + capacity, 0, (larger - capacity) * sizeof(struct fft_handle *));
    handles = moved;
    capacity = larger;
    return true;
}

EXPORTED int cufftCreate(int *number)
{
    if (!number)
        return FFT_INVALID_VALUE;
    if (!stand_in_has_device())
        return FFT_INTERNAL_ERROR;
    pthread_mutex_lock(&lock);
    int index = 0;
    while (index < capacity && handles[index])
        index++;
    bool made = (index < capacity || grow()) && (handles[index] = calloc(1, sizeof(**handles)));
    pthread_mutex_unlock(&lock);
    *number = made ? index + 1 : 0;
    return made ? FFT_SUCCESS : FFT_ALLOC_FAILED;
}

EXPORTED int cufftDestroy(int number)
{
    struct fft_handle *handle = fft_handle_find(number);
    if (!handle)
        return FFT_INVALID_PLAN;
    pthread_mutex_lock(&lock);
    handles[number - 1] = NULL;
    pthread_mutex_unlock(&lock);
    hostwarp_private_wait(handle->context);
    fft_plan_release(handle->plan);
    free(handle);
    return FFT_SUCCESS;
}

EXPORTED int cufftSetStream(int number, cudaStream_t stream)
{
    struct fft_handle *handle = fft_handle_find(number);
    if (!handle)
        return FFT_INVALID_PLAN;
    handle->stream = stream;
    return FFT_SUCCESS;
}

/* Our scratch memory is the host's: a plan asks for a work area of 0 bytes, and takes any. */
#define WORK_AREA_SETTING(name)                                          \
    EXPORTED int name(int number)                                        \
    {                                                                    \
        return fft_handle_find(number) ? FFT_SUCCESS : FFT_INVALID_PLAN; \
    }
WORK_AREA_SETTING(cufftSetWorkArea)
WORK_AREA_SETTING(cufftSetAutoAllocation)
WORK_AREA_SETTING(cufftXtSetWorkArea)
WORK_AREA_SETTING(cufftXtSetWorkAreaPolicy)

EXPORTED int cufftGetVersion(int *version)
{
    if (!version)
        return FFT_INVALID_VALUE;
    *version = stand_in_version[VERSION_MAJOR] * 1000 + stand_in_version[VERSION_MINOR] * 100 +
               stand_in_version[VERSION_PATCH];
    return FFT_SUCCESS;
}

EXPORTED int cufftGetProperty(unsigned part, int *value)
{
    if (!value)
        return FFT_INVALID_VALUE;
    return stand_in_get_version_part(part, value) ? FFT_SUCCESS : FFT_INVALID_TYPE;
}
