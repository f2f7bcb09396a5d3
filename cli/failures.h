/* The command's side of base/failure.h. */
#ifndef HOSTWARP_CLI_FAILURES_H
#define HOSTWARP_CLI_FAILURES_H

#include <stdbool.h>

/* Runs the program as launch_and_wait does, and sets `*status`. Returns false, after a message, if
 * a kernel of any of its processes has faulted or has not run. */
bool failures_watch(char **command_line, int *status);

#endif
