#include "cli/failures.h"

#include "base/failure.h"
#include "cli/launch.h"
#include "cli/scratch.h"
#include "cli/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The processes have printed the details, but a test runner may have swallowed those. */
static bool is_empty_or_print(FILE *log)
{
    enum { MOST_PRINTED = 5 };
    struct words printed = {0};
    char *line = NULL;
    size_t size = 0;
    while (printed.count < MOST_PRINTED && getline(&line, &size, log) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (words_contain(&printed, line))
            continue;
        words_add(&printed, line);
        hw_message("the run is incomplete: %s", line);
    }
    bool is_empty = printed.count == 0;
    words_release(&printed);
    free(line);
    return is_empty;
}

bool failures_watch(char **command_line, int *status)
{
    struct scratch log;
    *status = EXIT_CANNOT_EXECUTE;
    if (!scratch_create(&log, FAILURE_VARIABLE))
        return false;
    *status = launch_and_wait(command_line);
    bool complete = is_empty_or_print(log.file);
    scratch_remove(&log);
    return complete;
}
