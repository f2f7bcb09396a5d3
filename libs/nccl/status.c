#include "libs/nccl/status.h"

#include "base/number.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* As in NCCL, all threads share it. Its last byte is never written, so it always has an end. */
static char last_error[REASON_SIZE + 1];

ncclResult_t status_refuse(ncclResult_t status, const char *function, const char *reason)
{
    snprintf(last_error, REASON_SIZE, "%s: %s", function, reason);
    return (ncclResult_t)stand_in_refuse((int)status, function, reason);
}

ncclResult_t status_report(ncclResult_t status, const char *format, ...)
{
    char text[REASON_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(last_error, REASON_SIZE, "%s", text);
    return stand_in_report(status, "NCCL: %s", text);
}

ncclResult_t status_out_of_memory(void)
{
    return status_report(ncclSystemError, "out of host memory");
}

static bool has_timeout;
static uint64_t timeout;

static void read_timeout(void)
{
    const char *text = getenv(TIMEOUT_VARIABLE);
    if (!text || !*text)
        return;
    const char *expected = number_parse_whole(text, &timeout);
    if (expected)
        hw_message("%s is '%s', but must be %s: using the defaults", TIMEOUT_VARIABLE, text,
                   expected);
    has_timeout = !expected;
}

bool status_has_timeout(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_timeout);
    return has_timeout;
}

bool status_is_overdue(uint64_t seconds, enum patience patience)
{
    return status_has_timeout() ? timeout && seconds > timeout : seconds > patience;
}

NCCL_FUNCTION(const char *, ncclGetErrorString, ncclResult_t status)
{
    static const char *const texts[] = {
        [ncclSuccess] = "no error",
        [ncclUnhandledCudaError] = "unhandled cuda error (run with NCCL_DEBUG=INFO for details)",
        [ncclSystemError] = "unhandled system error (run with NCCL_DEBUG=INFO for details)",
        [ncclInternalError] = "internal error - please report this issue to the NCCL developers",
        [ncclInvalidArgument] = "invalid argument (run with NCCL_DEBUG=WARN for details)",
        [ncclInvalidUsage] = "invalid usage (run with NCCL_DEBUG=WARN for details)",
        [ncclRemoteError] = "remote process exited or there was a network error",
        [ncclInProgress] = "NCCL operation in progress",
        [ncclTimeout] = "timeout",
    };
    return (unsigned)status < COUNT_OF(texts) ? texts[status] : "unknown result code";
}

NCCL_FUNCTION(const char *, ncclGetLastError, const void *comm)
{
    (void)comm;
    return last_error;
}

NCCL_API(ncclGetVersion, int *version)
{
    if (!version)
        return BAD_ARGUMENT("version is NULL");
    *version = stand_in_version[VERSION_MAJOR] * 10000 + stand_in_version[VERSION_MINOR] * 100 +
               stand_in_version[VERSION_PATCH];
    return ncclSuccess;
}
