#include "cli/launch.h"

#include "base/debug.h"
#include "base/number.h"
#include "cli/clients.h"
#include "cli/layout.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *check_seed(const char *value)
{
    return number_parse_whole(value, &(uint64_t){0});
}

static const char *check_seconds(const char *value)
{
    return number_parse_seconds(value, &(uint64_t){0});
}

const struct cli_option launch_options[] = {
    {"devices", "N", "the number of cards (default: 1)", .variable = "HOSTWARP_DEVICES",
     .check = check_positive},
    {"threads", "N", "worker threads (default: the CPUs we may use)",
     .variable = "HOSTWARP_THREADS", .check = check_positive},
    {"trace-api", NULL, "print each CUDA call with its arguments and result",
     .variable = "HOSTWARP_TRACE_API"},
    {"schedule-seed", "N", "run lanes, warps, blocks and streams in a repeatable random order",
     .variable = "HOSTWARP_SCHEDULE_SEED", .check = check_seed},
    {"kernel-timeout", "SECONDS", "end a kernel that runs for longer, and say where it is",
     .variable = "HOSTWARP_KERNEL_TIMEOUT", .check = check_seconds},
    {0},
};

bool launch_preload(const char *library)
{
    if (strpbrk(library, ":;")) {
        hw_message("the dynamic loader cannot load %s: its path has a colon or a semicolon",
                   library);
        return false;
    }
    if (!strchr(library, ' ')) {
        text_append_to_variable("LD_PRELOAD", library);
        return true;
    }
    /* A space separates the items of LD_PRELOAD, but not those of LD_LIBRARY_PATH. */
    const char *name = basename(library);
    char *folder = text_format("%.*s", (int)(name - 1 - library), library);
    text_append_to_variable("LD_LIBRARY_PATH", folder);
    text_append_to_variable("LD_PRELOAD", name);
    free(folder);
    return true;
}

static void offer_stand_ins(const char *folder)
{
    text_prepend_to_variable("LD_LIBRARY_PATH", folder);
    char *command = text_format("%s/nvidia-smi", folder);
    /* Without PATH, commands are looked for in default folders, which a new one would hide. */
    if (getenv("PATH") && access(command, X_OK) == 0)
        text_prepend_to_variable("PATH", folder);
    free(command);
}

bool launch_prepare(void)
{
    const struct layout *layout = layout_find();
    if (!layout || !launch_preload(layout->library))
        return false;
    for (size_t i = 0; i < layout->stand_in_folders.count; i++)
        offer_stand_ins(layout->stand_in_folders.items[i]);
    clients_prepare();

    /* AddressSanitizer refuses to start behind any preload, in case that replaces malloc. */
    text_prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

int launch_exec(char **command_line)
{
    const char *program = command_line[0];
    execvp(program, command_line);
    int error = errno;
    if (error == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
        hw_message("cannot run %s: it is not on PATH; did you mean ./%s?", program, program);
    else
        hw_message("cannot run %s: %s", program, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static volatile sig_atomic_t waited_for;

static void forward_signal(int number)
{
    kill(waited_for, number);
}

int launch_and_wait(char **command_line)
{
    enum { KILLED = 128 };
    waited_for = fork();
    if (waited_for == 0)
        _exit(launch_exec(command_line));
    if (waited_for < 0) {
        hw_message("cannot run %s: %s", command_line[0], strerror(errno));
        return EXIT_CANNOT_EXECUTE;
    }
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGQUIT, SIG_IGN);
    (void)signal(SIGTERM, forward_signal);
    int status = 0;
    while (waitpid(waited_for, &status, 0) < 0 && errno == EINTR)
        continue;
    (void)signal(SIGTERM, SIG_DFL);
    (void)signal(SIGINT, SIG_DFL);
    return WIFSIGNALED(status) ? KILLED + WTERMSIG(status) : WEXITSTATUS(status);
}
