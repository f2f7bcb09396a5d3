/* `hostwarp coverage`. */
#include "emu/tools/coverage.h"

#include "base/debug.h"
#include "cli/cards.h"
#include "cli/coverage/tally.h"
#include "cli/failures.h"
#include "cli/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *output_path = "coverage.info";

/* Returns whether every kernel has run to its end, and all that they have counted is in the tally.
 */
static bool run_program(char **command_line, struct tally *tally, int *status)
{
    const char *parent = getenv("TMPDIR");
    char *folder =
        text_format("%s/hostwarp-coverage-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    bool collected = false;
    if (mkdtemp(folder)) {
        text_set_variable(COVERAGE_VARIABLE, folder);
        bool complete = failures_watch(command_line, status);
        collected = tally_collect(tally, folder) && complete;
        rmdir(folder);
    } else {
        hw_message("cannot create %s: %s", folder, strerror(errno));
    }
    free(folder);
    return collected;
}

static void summarize(const struct tally *tally, const struct totals *totals)
{
    size_t blind = tally->kernels_without_lines;
    if (blind)
        hw_message("%zu kernel%s no source lines, and cannot be shown: build with -G or -lineinfo",
                   blind, blind == 1 ? " has" : "s have");
    hw_message("device code ran %zu of %zu lines, %zu of %zu branches and %zu of %zu functions: %s",
               totals->hit[MARK_LINE], totals->found[MARK_LINE], totals->hit[MARK_BRANCH],
               totals->found[MARK_BRANCH], totals->hit[MARK_FUNCTION], totals->found[MARK_FUNCTION],
               output_path);
}

static int coverage(char **command_line)
{
    static struct tally tally;
    /* Before the run, so that a bad path does not cost one. */
    FILE *out = fopen(output_path, "we");
    if (!out) {
        hw_message("cannot write %s: %s", output_path, strerror(errno));
        return EXIT_USAGE;
    }
    int status = EXIT_CANNOT_EXECUTE;
    bool good = launch_prepare() && run_program(command_line, &tally, &status);
    tally_merge(&tally);
    struct totals totals = tally_write_lcov(&tally, out);
    bool written = !ferror(out);
    if (fclose(out) != 0 || !written) {
        hw_message("cannot write %s: %s", output_path, strerror(errno));
        good = false;
    } else if (status != EXIT_CANNOT_EXECUTE && status != EXIT_NOT_FOUND) {
        summarize(&tally, &totals);
    }
    return status == 0 && !good ? EXIT_FAILURE : status;
}

static const struct cli_option coverage_options[] = {
    {"output", "FILE", "the lcov file to write (default: coverage.info)", .result = &output_path},
    {0},
};

const struct command coverage_command = {
    .name = "coverage",
    .operands = "PROGRAM [ARGUMENT...]",
    .operand_kind = OPERANDS_COMMAND,
    .summary = "run a program and write the coverage of its device code",
    .description =
        "Runs a CUDA program and its children as `run` does, and writes how many threads\n"
        "ran each line and branch of device code, in lcov's format. Build with -G, or\n"
        "with -lineinfo for optimized code. `genhtml` shows the file. The exit status is\n"
        "the program's own, or 1 if that is 0 and a kernel has faulted or could not run.\n",
    .options = {coverage_options, card_options, launch_options},
    .main = coverage,
};
