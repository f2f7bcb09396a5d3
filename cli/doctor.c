/* `hostwarp doctor`. */
#include "cli/cache.h"
#include "cli/cards.h"
#include "cli/launch.h"
#include "cli/layout.h"
#include "cli/trial.h"
#include "emu/device/machine.h"
#include "jit/target.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A NOTE costs speed or convenience. With a FAULT no kernel runs. */
enum verdict { GOOD, NOTE, FAULT };

__attribute__((format(printf, 3, 4))) static enum verdict
say(enum verdict verdict, const char *subject, const char *format, ...)
{
    static const char *const words[] = {[GOOD] = "ok", [NOTE] = "note", [FAULT] = "FAULT"};
    printf("%-6s %-10s ", words[verdict], subject);
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout); /* the library's own messages go between these lines */
    return verdict;
}

static void check_processor(void)
{
    bool is_slow = false;
    const char *vectors = jit_describe_processor(&is_slow);
    say(is_slow ? NOTE : GOOD, "processor", "%s", vectors);
}

static void check_machine(void)
{
    struct emu_machine machine = emu_machine_measure("");
    const char *chosen = getenv("HOSTWARP_THREADS");
    if (chosen && *chosen)
        say(GOOD, "workers", "%s, as asked", chosen);
    else
        say(GOOD, "workers", "%u", machine.cpus);
    say(GOOD, "memory", "%.1f GiB", (double)machine.memory / (1 << 30));
}

/* The folder is made at first use, so the nearest one that exists decides. */
static bool can_write_below(const char *folder)
{
    char *path = text_format("%s%s", *folder == '/' ? "" : "./", folder);
    for (char *slash; access(path, F_OK) != 0 && errno == ENOENT && (slash = strrchr(path, '/'));)
        slash[slash == path && slash[1]] = '\0';
    bool writable = access(path, W_OK | X_OK) == 0;
    int error = errno;
    free(path);
    errno = error;
    return writable;
}

static void check_cache(void)
{
    struct jit_cache_usage usage;
    bool readable = jit_cache_measure(&usage);
    if (!*usage.folder)
        say(NOTE, "cache", CACHE_NOWHERE);
    else if (!readable || !can_write_below(usage.folder))
        say(NOTE, "cache", "cannot use %s: %s; kernels are compiled on every run", usage.folder,
            cache_failure(errno));
    else
        say(GOOD, "cache", "%s", usage.folder);
}

static void check_nvcc(void)
{
    struct words folders = {0};
    words_add_split(&folders, getenv("PATH") ?: "", ":");
    bool found = false;
    for (size_t i = 0; i < folders.count && !found; i++) {
        char *path = text_format("%s/nvcc", folders.items[i]);
        if ((found = access(path, X_OK) == 0))
            say(GOOD, "nvcc", "%s", path);
        free(path);
    }
    if (!found)
        say(NOTE, "nvcc", "not on PATH; it is needed to build programs, but not to run them");
    words_release(&folders);
}

static enum verdict check_kernels(void)
{
    if (!layout_find() || !launch_prepare())
        return say(FAULT, "libraries", "they cannot be loaded, so no kernel was tried");
    say(GOOD, "libraries", "%s", layout_find()->library);
    char *failure = trial_run();
    enum verdict verdict =
        failure ? say(FAULT, "kernels", "%s", failure)
                : say(GOOD, "kernels", "compiled and ran one on the emulated %s", card_chosen().id);
    free(failure);
    return verdict;
}

static int doctor(char **operands)
{
    (void)operands;
    check_processor();
    check_machine();
    check_cache();
    check_nvcc();
    return check_kernels() == FAULT ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .operand_kind = OPERANDS_NONE,
    .summary = "check the installation, and say what is missing",
    .description = "Checks the machine, the cache, nvcc and hostwarp's libraries, then compiles\n"
                   "and runs a kernel. The exit status is 1 if kernels cannot run.\n",
    .options = {card_options, launch_options},
    .main = doctor,
};
