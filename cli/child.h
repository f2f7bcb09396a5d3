#ifndef HOSTWARP_CLI_CHILD_H
#define HOSTWARP_CLI_CHILD_H

#include "cli/text.h"

/* Runs a command from PATH, adds the lines of its output, and drops its errors. `environment` may
 * be NULL for our own. Returns whether it has started and ended with status 0. */
bool child_read_lines(char *const *arguments, char *const *environment, struct words *lines);

#endif
