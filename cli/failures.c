#include "cli/failures.h"

#include "base/failure.h"
#include "cli/launch.h"
#include "cli/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    const char *folder = getenv("TMPDIR");
    char *path =
        text_format("%s/hostwarp-failures-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
    int descriptor = mkostemp(path, O_CLOEXEC);
    bool complete = false;
    if (descriptor < 0) {
        hw_message("cannot create %s: %s", path, strerror(errno));
        *status = EXIT_CANNOT_EXECUTE;
    } else {
        FILE *log = must_have(fdopen(descriptor, "r"));
        text_set_variable(FAILURE_VARIABLE, path);
        *status = launch_and_wait(command_line);
        unlink(path);
        complete = is_empty_or_print(log);
        (void)fclose(log);
    }
    free(path);
    return complete;
}
