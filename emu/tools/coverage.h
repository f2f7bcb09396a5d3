/* Counts what device code runs, for `hostwarp coverage`.
 *
 * In the folder that HOSTWARP_COVERAGE_DIR names, each module that any process has registered has
 * two files, named by a hash of its PTX. HASH.ptx holds its units, each ended by a zero.
 * HASH.counts is mapped by every process that has the module, so their counts add up and survive a
 * crash. It has, for each function in turn, COVERAGE_SHARDS rows of coverage_row_length() counters.
 */
#ifndef HOSTWARP_EMU_TOOLS_COVERAGE_H
#define HOSTWARP_EMU_TOOLS_COVERAGE_H

#include "ptx/module.h"

#define COVERAGE_VARIABLE "HOSTWARP_COVERAGE_DIR"

/* Processors take different rows, so that they do not fight over cache lines. */
enum { COVERAGE_SHARDS = 8 };

/* Of one instruction, in threads. */
struct coverage_counter {
    uint64_t arrived; /* only at the first of a stretch, and it holds for `stretch` instructions */
    uint64_t guard_held;
    uint64_t stretch;
};

/* A bound on the function's instructions, for which its body need not be parsed. */
size_t coverage_row_length(const struct ptx_function *function);

/* Becomes the observer if the environment asks for it. */
void coverage_start(void);

#endif
