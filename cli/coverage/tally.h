/* The counts of `hostwarp coverage`, by place in the source. */
#ifndef HOSTWARP_CLI_COVERAGE_TALLY_H
#define HOSTWARP_CLI_COVERAGE_TALLY_H

#include "cli/text.h"

#include <stdint.h>
#include <stdio.h>

/* In the order of lcov's records. */
enum mark_kind { MARK_FUNCTION, MARK_BRANCH, MARK_LINE, MARK_KIND_COUNT };

struct mark {
    const char *file; /* one of tally.files */
    enum mark_kind kind;
    uint32_t line;
    uint32_t column, ordinal; /* of a branch: which of that line's it is */
    char *function;           /* of a function: its symbol */
    uint64_t copy;            /* tells apart the instances and inlined copies of the source */
    uint64_t arrived, taken;  /* threads */
};

/* Zero-initialize it. */
struct tally {
    struct mark *marks;
    size_t count, capacity;
    struct words files;
    size_t kernels_without_lines;
};

/* collect.c: adds the modules in a folder that emu/tools/coverage.h describes, and removes its
 * files. Returns false if one could not be read, after a message. */
bool tally_collect(struct tally *tally, const char *folder);

/* merge.c: leaves one mark for each function, branch and line, in the order of lcov's records. */
void tally_merge(struct tally *tally);

/* lcov.c */
struct totals {
    size_t found[MARK_KIND_COUNT], hit[MARK_KIND_COUNT];
};
struct totals tally_write_lcov(const struct tally *tally, FILE *out);

#endif
