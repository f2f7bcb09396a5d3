#include "base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A program that ignores errors may repeat a failing launch for ever. */
enum { MOST_LINES = 8, LONGEST_REASON = 600 };

static char path[PATH_MAX];

/* The program may clear its environment later. */
__attribute__((constructor)) static void find_log(void)
{
    const char *value = getenv(FAILURE_VARIABLE);
    (void)snprintf(path, sizeof path, "%s", value ? value : "");
}

void failure_log(const char *format, ...)
{
    static atomic_uint lines;
    if (!*path || lines >= MOST_LINES)
        return;
    lines++;
    int saved = errno;
    char reason[LONGEST_REASON];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    reason[strcspn(reason, "\n")] = '\0';
    int log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0 || dprintf(log, "%s: %s\n", program_invocation_short_name, reason) < 0)
        hw_message("cannot record a failure in %s: %s", path, strerror(errno));
    if (log >= 0)
        close(log);
    errno = saved;
}
