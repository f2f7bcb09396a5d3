/* `hostwarp profile`. */
#include "cli/profile/profile.h"

#include "cli/cards.h"
#include "cli/launch.h"
#include "cli/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_EVENTS_IN_PAGE = 30000 };

struct output {
    const char *path;
    FILE *file;
};

static struct output json, html, timeline;
static const char *baseline_path, *tolerance, *chosen_kernel, *only_own;

static const char *check_percent(const char *value)
{
    char *end = NULL;
    double percent = strtod(value, &end);
    return end > value && !end[*end == '%'] && percent >= 0 && percent < 1e9
               ? NULL
               : "a percentage, such as 2 or 0.5";
}

/* Before the run, so that a bad path does not cost one. What the file has stays until the end. */
static bool open_output(struct output *output)
{
    if (!output->path)
        return true;
    int descriptor = open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0)
        hw_message("cannot write %s: %s", output->path, strerror(errno));
    else
        output->file = must_have(fdopen(descriptor, "w"));
    return descriptor >= 0;
}

static bool close_output(struct output *output)
{
    if (!output->file)
        return true;
    struct stat file;
    bool written = fflush(output->file) == 0 && !ferror(output->file);
    if (written && fstat(fileno(output->file), &file) == 0 && S_ISREG(file.st_mode))
        written = ftruncate(fileno(output->file), ftell(output->file)) == 0;
    if (!(written &= fclose(output->file) == 0))
        hw_message("cannot write %s: %s", output->path, strerror(errno));
    return written;
}

static void offer_nvtx(void)
{
    const char *hook = layout_find()->build_hook;
    char *library = text_format("%.*slibhostwarp-nvtx.so", (int)(basename(hook) - hook), hook);
    if (access(library, R_OK) == 0)
        text_set_variable("NVTX_INJECTION64_PATH", library);
    else
        hw_message("NVTX ranges are left out: cannot read %s: %s", library, strerror(errno));
    free(library);
}

/* Returns whether all is well. */
static bool report_on(const struct recording *recording, const cJSON *baseline, char **command_line)
{
    struct profile profile = {.card = card_chosen()};
    profile_gather(&profile, recording);
    profile_ask_ptxas(&profile, recording->folder);
    cJSON *report = profile_as_json(&profile, command_line, recording->status);
    summary_print(report, chosen_kernel, stderr);
    if (json.file) {
        char *text = must_have(cJSON_Print(report));
        fprintf(json.file, "%s\n", text);
        free(text);
    }
    if (html.file || timeline.file) {
        cJSON *events =
            timeline_make(recording, timeline.file, html.file ? MOST_EVENTS_IN_PAGE : 0);
        if (html.file)
            page_write(&profile, report, events, html.file);
        cJSON_Delete(events);
    }
    bool holds = !baseline ||
                 baseline_holds(baseline, report, tolerance ? strtod(tolerance, NULL) / 100 : 0);
    cJSON_Delete(report);
    arena_release(&profile.arena);
    return holds;
}

static int profile(char **command_line)
{
    static cJSON *baseline;
    if (tolerance && !baseline_path) {
        hw_message("--tolerance needs --baseline");
        return EXIT_USAGE;
    }
    if ((baseline_path && !(baseline = baseline_read(baseline_path))) || !open_output(&json) ||
        !open_output(&html) || !open_output(&timeline))
        return EXIT_USAGE;
    if (!launch_prepare())
        return EXIT_CANNOT_EXECUTE;
    bool is_timed = html.file || timeline.file;
    if (is_timed)
        offer_nvtx();
    struct recording recording;
    static const char *const modes[2][2] = {{"counts", "own"}, {"timeline", "timeline,own"}};
    if (!recording_make(&recording, "HOSTWARP_PROFILE", modes[is_timed][only_own != NULL],
                        command_line))
        return EXIT_CANNOT_EXECUTE;
    bool good = report_on(&recording, baseline, command_line) && recording.complete;
    recording_release(&recording);
    good &= close_output(&json);
    good &= close_output(&html);
    good &= close_output(&timeline);
    return recording.status == 0 && !good ? EXIT_FAILURE : recording.status;
}

static const struct cli_option profile_options[] = {
    {"kernel", "TEXT", "print in full the kernels that have this in their names",
     .result = &chosen_kernel},
    {"own", NULL, "leave out the kernels of PyTorch, CuPy and other frameworks",
     .result = &only_own},
    {"json", "FILE", "write all counts, by kernel, launch and line", .result = &json.path},
    {"html", "FILE", "write a page with source, roofline and timeline", .result = &html.path},
    {"timeline", "FILE", "write calls, copies, kernels and NVTX ranges for Perfetto",
     .result = &timeline.path},
    {"baseline", "FILE", "fail if counts are worse than in this earlier --json",
     .result = &baseline_path},
    {"tolerance", "PERCENT", "how much worse they may be (default: 0)", .result = &tolerance,
     .check = check_percent},
    {0},
};

const struct command profile_command = {
    .name = "profile",
    .operands = "PROGRAM [ARGUMENT...]",
    .operand_kind = OPERANDS_COMMAND,
    .summary = "run a program and show how its kernels would use a GPU",
    .description =
        "Runs a CUDA program and its children as `run` does, and counts what each kernel\n"
        "asks of the card: memory requests and how they coalesce, bank conflicts,\n"
        "divergence, arithmetic and occupancy. Build with -lineinfo for source lines. The\n"
        "exit status is the program's own, or 1 if that is 0 and the baseline is missed,\n"
        "or a kernel has faulted or could not run.\n",
    .options = {profile_options, card_options, launch_options},
    .main = profile,
};
