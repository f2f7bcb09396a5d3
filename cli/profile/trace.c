/* `hostwarp trace`. */
#include "base/debug.h"
#include "cli/cards.h"
#include "cli/launch.h"
#include "cli/profile/steps.h"
#include "cli/profile/wording.h"
#include "cli/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *kernel, *block = "0", *warp = "0", *launch = "1", *limit = "10000";
static const char *output_path, *all_lanes;

/* Reads up to `most` numbers with commas between them. */
static bool parse_indices(const char *text, uint32_t *indices, int most)
{
    for (int i = 0; i < most && *text >= '0' && *text <= '9'; i++) {
        char *end = NULL;
        unsigned long long index = strtoull(text, &end, 10);
        indices[i] = (uint32_t)index;
        if (index > INT32_MAX || *end != ',')
            return index <= INT32_MAX && !*end;
        text = end + 1;
    }
    return false;
}

static const char *check_block(const char *value)
{
    return parse_indices(value, (uint32_t[3]){0}, 3) ? NULL : "a block's index: X, X,Y or X,Y,Z";
}

static const char *check_warp(const char *value)
{
    uint32_t index = 0;
    return parse_indices(value, &index, 1) && index < STEP_LANES ? NULL : "a number from 0 to 31";
}

struct reader {
    struct step_printer printer;
    uint32_t block[3], warp;
    struct words seen; /* the kernels that were launched */
    unsigned matches, warps;
    bool in_warp;
};

static void finish_warp(struct reader *r)
{
    struct step_printer *p = &r->printer;
    if (p->count)
        fprintf(p->out, "%s, %s, %.1f lanes active on average\n",
                say_some((double)p->count, "instruction").text,
                say_some((double)p->splits, "divergent branch").text,
                (double)p->lanes / (double)p->count);
    else if (r->in_warp)
        fputs("The program ended before the warp began; cudaDeviceSynchronize() waits for it.\n",
              p->out);
    free(p->file);
    *p = (struct step_printer){.out = p->out, .all_lanes = p->all_lanes};
}

static void begin_warp(struct reader *r, const struct record *record)
{
    const struct traced_record *traced = &record->as.traced;
    struct phrase name = say_kernel(record->texts[0]);
    struct phrase grid = say_dimensions(traced->grid), threads = say_dimensions(traced->block);
    finish_warp(r);
    r->matches++;
    r->in_warp = traced->has_warp;
    if (!traced->has_warp) {
        hw_message("%s<<<%s, %s>>> has no warp %u in a block %s; both count from 0", name.text,
                   grid.text, threads.text, r->warp, block);
        return;
    }
    fprintf(r->printer.out,
            "%s%s<<<%s, %s>>>, launch %s, block %s, warp %u\n"
            "Lanes, from lane 0 on: # runs the instruction, - skips it by its guard, . is idle\n",
            r->warps++ ? "\nIn another process: " : "", name.text, grid.text, threads.text, launch,
            block, r->warp);
}

static void take_record(const struct record *record, void *context)
{
    struct reader *r = context;
    if (record->kind == RECORD_SEEN && !words_contain(&r->seen, say_kernel(record->texts[0]).text))
        words_add(&r->seen, say_kernel(record->texts[0]).text);
    else if (record->kind == RECORD_TRACED)
        begin_warp(r, record);
    else if (record->kind == RECORD_STEP)
        step_print(&r->printer, record);
    else if (record->kind == RECORD_CUT_OFF)
        fprintf(r->printer.out, "The warp goes on, but --limit is %s.\n", limit);
}

static void explain_no_match(const struct words *seen)
{
    enum { MOST_LISTED = 20 };
    if (strcmp(launch, "1") == 0)
        hw_message("no kernel called %s was launched", kernel);
    else
        hw_message("no process launched a kernel called %s %s times", kernel, launch);
    for (size_t i = 0; i < seen->count && i < MOST_LISTED; i++)
        fprintf(stderr, "%s%s", i ? ", " : "hostwarp: these were launched: ", seen->items[i]);
    if (seen->count)
        fputs(seen->count > MOST_LISTED ? ", ...\n" : "\n", stderr);
}

static bool output_fails(void)
{
    hw_message("cannot write %s: %s", output_path ? output_path : "the trace", strerror(errno));
    return true;
}

static int trace(char **command_line)
{
    if (!kernel || !*kernel) {
        hw_message("trace needs --kernel NAME; `hostwarp inspect PROGRAM` lists the kernels");
        return EXIT_USAGE;
    }
    static struct reader r;
    r.printer = (struct step_printer){output_path ? fopen(output_path, "we") : stderr,
                                      .all_lanes = all_lanes != NULL};
    if (!r.printer.out && output_fails())
        return EXIT_USAGE;
    parse_indices(block, r.block, 3);
    parse_indices(warp, &r.warp, 1);
    char *wanted = text_format("%u %u %u %u %s %s %s", r.block[0], r.block[1], r.block[2], r.warp,
                               launch, limit, kernel);
    struct recording recording;
    bool ran =
        launch_prepare() && recording_make(&recording, "HOSTWARP_TRACE_WARP", wanted, command_line);
    free(wanted);
    if (!ran)
        return EXIT_CANNOT_EXECUTE;
    (void)setvbuf(r.printer.out, NULL, _IOLBF, BUFSIZ);
    recording_read(&recording, take_record, &r);
    recording_release(&recording);
    finish_warp(&r);
    if (!r.matches)
        explain_no_match(&r.seen);
    bool failed = (fflush(r.printer.out) != 0 || ferror(r.printer.out)) && output_fails();
    failed |= !recording.complete;
    return recording.status == 0 && (failed || !r.warps) ? EXIT_FAILURE : recording.status;
}

static const struct cli_option trace_options[] = {
    {"kernel", "NAME", "the kernel, as the source or the symbol table names it", .result = &kernel},
    {"block", "X[,Y[,Z]]", "the block (default: 0)", .result = &block, .check = check_block},
    {"warp", "N", "the warp in that block (default: 0)", .result = &warp, .check = check_warp},
    {"launch", "N", "which launch of the kernel (default: 1, the first)", .result = &launch,
     .check = check_positive},
    {"limit", "N", "the most instructions to show (default: 10000)", .result = &limit,
     .check = check_positive},
    {"all-lanes", NULL, "list every lane's value, also if they follow a rule",
     .result = &all_lanes},
    {"output", "FILE", "write the trace there, not to standard error", .result = &output_path},
    {0},
};

const struct command trace_command = {
    .name = "trace",
    .operands = "PROGRAM [ARGUMENT...]",
    .operand_kind = OPERANDS_COMMAND,
    .summary = "run a program and show each instruction of one warp",
    .description =
        "Runs a CUDA program as `run` does, and then lists each PTX instruction that one\n"
        "warp of --kernel ran, with its active lanes and their results. Build with\n"
        "-lineinfo for source lines. The exit status is the program's own, or 1 if that\n"
        "is 0 and there was no such warp, or a kernel has faulted or could not run.\n",
    .options = {trace_options, card_options, launch_options},
    .main = trace,
};
