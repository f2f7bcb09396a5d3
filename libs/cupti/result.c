/* CUPTI's version and its errors. */
#include "libs/cupti/cupti.h"

static _Thread_local enum result last_error;

enum result fail(enum result result)
{
    return last_error = result;
}

enum result lack(atomic_bool *reported, const char *what, unsigned number)
{
    if (!atomic_exchange(reported, true))
        hw_message("CUPTI's %s %u is not supported; `hostwarp profile` may have what you need",
                   what, number);
    return fail(CUPTI_NOT_SUPPORTED);
}

EXPORTED enum result cuptiGetLastError(void)
{
    enum result result = last_error;
    last_error = CUPTI_SUCCESS;
    return result;
}

/* Before CUDA 13, the interface's versions were numbered one by one. */
EXPORTED enum result cuptiGetVersion(uint32_t *version)
{
    enum { OF_CUDA_12_9 = 28, OF_CUDA_13_0 = 130001 };
    REQUIRE(version);
    *version = stand_in_version[VERSION_MAJOR] < 13 ? OF_CUDA_12_9 : OF_CUDA_13_0;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiGetResultString(enum result result, const char **text)
{
    static const struct {
        enum result result;
        const char *name;
    } names[] = {
#define RESULT(name, value) {CUPTI_##name, (value) ? "CUPTI_ERROR_" #name : "CUPTI_" #name},
#include "libs/cupti/results.def"
#undef RESULT
    };
    REQUIRE(text);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].result == result) {
            *text = names[i].name;
            return CUPTI_SUCCESS;
        }
    }
    *text = "<unknown>";
    return fail(CUPTI_INVALID_PARAMETER);
}

EXPORTED enum result cuptiGetErrorMessage(enum result result, const char **text)
{
    return cuptiGetResultString(result, text);
}
