/* What the files of `hostwarp profile` share. The records of a run are gathered into kernels, those
 * become one JSON report, and the summary, the page and the baseline are made from that. */
#ifndef HOSTWARP_CLI_PROFILE_PROFILE_H
#define HOSTWARP_CLI_PROFILE_PROFILE_H

#include "base/arena.h"
#include "base/debug.h"
#include "cli/json.h"
#include "cli/profile/recording.h"
#include "cli/profile/wording.h"
#include "cli/text.h"
#include "emu/device/occupancy.h"

#include <stdio.h>

enum { PROFILE_FORMAT_VERSION = 1, SECTOR_BYTES = 32, WARP_LANES = 32 };

struct line {
    const char *file, *ptx; /* one of them is "" */
    struct line_record sum;
};

/* The launches of a kernel that are alike to occupancy. */
struct shape {
    uint32_t block[3], dynamic_shared;
    uint32_t largest_grid[3];
    uint64_t warp_instructions;
};

/* All kernels of one name, in all processes. */
struct kernel {
    const char *name, *symbol;
    struct kernel_record facts;
    const char *ptx;             /* its module's text, if ptxas is to be asked */
    uint32_t registers, spilled; /* 0 if not known; the bytes that a thread spills */
    const char *registers_from;  /* "cubin", "ptxas" or NULL */
    struct counts counts;
    uint64_t launch_count, failures;
    double loaded_per_allocated; /* the most of any launch */
    bool waits;
    struct line *lines; /* by file and number */
    struct shape *shapes;
    struct launch_record *launches; /* the first MOST_LISTED_LAUNCHES */
    size_t line_count, shape_count, listed_count;
};
enum { MOST_LISTED_LAUNCHES = 1000 };

struct profile {
    struct arena arena;
    struct emu_card card;
    struct kernel **kernels; /* those that were launched, the most instructions and sectors first */
    size_t kernel_count;
    int64_t unfinished; /* launches that were running when their process ended */
};

static inline double volume(const uint32_t dim[3])
{
    return (double)dim[0] * dim[1] * dim[2];
}

/* ---- gather.c ---- */

void profile_gather(struct profile *profile, const struct recording *recording);
/* The one that has run the most instructions. */
const struct shape *kernel_main_shape(const struct kernel *kernel);

/* ---- registers.c ---- */

/* Asks ptxas, if there is one, about the kernels that have no cubin. It works in `folder`. */
void profile_ask_ptxas(struct profile *profile, const char *folder);

/* ---- limits.c ---- */

struct emu_occupancy kernel_occupancy(const struct emu_card *card, const struct kernel *kernel,
                                      double threads, uint32_t dynamic_shared);
cJSON *occupancy_as_json(const struct emu_card *card, const struct kernel *kernel);
cJSON *card_as_json(const struct emu_card *card);
double counts_global_bytes(const struct counts *counts);
double counts_flops(const struct counts *counts);
cJSON *roofline_as_json(const struct emu_card *card, const struct counts *counts);

/* ---- advice.c ---- */

/* The weightiest first. */
cJSON *advice_as_json(const struct emu_card *card, const struct kernel *kernel);

/* ---- report.c ---- */

cJSON *profile_as_json(const struct profile *profile, char **command_line, int status);
cJSON *dimensions_as_json(const uint32_t dim[3]);
/* Applies make_printable to every string in the tree. */
void make_tree_printable(cJSON *tree);

/* ---- summary.c ---- */

/* `chosen` is a part of the names of the kernels to show in full, or NULL. */
void summary_print(const cJSON *report, const char *chosen, FILE *out);

/* ---- baseline.c ---- */

/* NULL after a message. */
/* Unless the user has named a card, the run is to have the baseline's. */
cJSON *baseline_read(const char *path);
/* Says what has become worse by more than the fraction `tolerance`, and returns false if any has.
 */
bool baseline_holds(const cJSON *baseline, const cJSON *report, double tolerance);

/* ---- timeline.c ---- */

/* Writes Chrome's trace format to `out`, unless that is NULL. Returns the first `most` events. */
cJSON *timeline_make(const struct recording *recording, FILE *out, int most);

/* ---- page.c ---- */

void page_write(const struct profile *profile, cJSON *report, cJSON *timeline, FILE *out);

#endif
