/* Chooses between a kernel's vector form and its serial one by timing both on its own blocks.
 *
 * Now and then the two take turns for a few short runs, and the quicker one gets the blocks until
 * the next such trial. Trials grow rarer, and take a small share of the kernel's time. */
#ifndef HOSTWARP_JIT_CACHE_TRIAL_H
#define HOSTWARP_JIT_CACHE_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

/* It starts as zeros, and its user locks it. Times are in nanoseconds. */
struct trial {
    struct trial_sum {
        uint64_t time, blocks;
    } all, forms[2];       /* of every run, and of the vector and the serial form's samples */
    uint64_t due;          /* `all.time` from which the next trial is */
    uint64_t spent;        /* on this trial */
    uint32_t begun, ended; /* its samples */
    bool serial_wins;
};

/* Consecutive blocks, for one call of the code. */
struct trial_run {
    uint32_t blocks;
    bool is_serial, is_sample;
};

/* Whether the kernel has run long enough to be worth a second compilation. */
bool trial_is_worthwhile(const struct trial *trial);
/* It gives the run at least one block, and at most `blocks`. */
struct trial_run trial_plan(struct trial *trial, uint32_t blocks, bool has_serial_form);
void trial_record(struct trial *trial, struct trial_run run, uint64_t time);

#endif
