/* Tells `hostwarp check`, `profile`, `trace` or `coverage` that its results cannot be trusted,
 * because a kernel has faulted or has not run. The program may ignore the error, or be a child
 * whose status nobody reads, so each process appends a line to the file that FAILURE_VARIABLE
 * names. A plain run has no such file. */
#ifndef HOSTWARP_BASE_FAILURE_H
#define HOSTWARP_BASE_FAILURE_H

#include "base/debug.h"

#define FAILURE_VARIABLE "HOSTWARP_FAILURE_LOG"

void failure_log(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Also prints the line at once, in any run. It evaluates its arguments twice. */
#define failure_report(...) (hw_message(__VA_ARGS__), failure_log(__VA_ARGS__))

#endif
