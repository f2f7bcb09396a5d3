#include "jit/cache/trial.h"

enum {
    /* Before the first trial. A serial block takes at most 32 times as long as a vector one. */
    LEAST_TIME = 4000000,
    LEAST_BLOCKS = 32,
    SAMPLE_TIME = 40000,
    SAMPLES = 32,
    /* A trial that has cost this part of the kernel's time so far ends early. */
    COSTLY_PART = 4,
    /* A pause is as long as the time so far, up to a limit, and this many times its trial. */
    LONGEST_PAUSE = 1000000000,
    PAUSE_PER_TRIAL = 32,
};

bool trial_is_worthwhile(const struct trial *trial)
{
    return trial->all.time >= LEAST_TIME && trial->all.blocks >= LEAST_BLOCKS;
}

struct trial_run trial_plan(struct trial *trial, uint32_t blocks, bool has_serial_form)
{
    if (!has_serial_form || !trial_is_worthwhile(trial) || trial->all.time < trial->due)
        return (struct trial_run){.blocks = blocks, .is_serial = trial->serial_wins};
    uint64_t enough = SAMPLE_TIME / (trial->all.time / trial->all.blocks + 1) + 1;
    /* The order ABBA BAAB ... favours neither where the blocks' work rises, falls or alternates. */
    return (struct trial_run){.blocks = enough < blocks ? (uint32_t)enough : blocks,
                              .is_serial = __builtin_parity(trial->begun++),
                              .is_sample = true};
}

static double time_per_block(struct trial_sum sum)
{
    return (double)sum.time / (double)sum.blocks;
}

/* Earlier trials still count, each half as much as the next. */
static void end_trial(struct trial *trial)
{
    trial->serial_wins = time_per_block(trial->forms[1]) < time_per_block(trial->forms[0]);
    for (struct trial_sum *form = trial->forms; form < trial->forms + 2; form++)
        if (form->blocks > 1) {
            uint64_t half = form->blocks / 2;
            *form = (struct trial_sum){form->time / form->blocks * half, half};
        }
    uint64_t pause = trial->all.time < LONGEST_PAUSE ? trial->all.time : LONGEST_PAUSE;
    trial->due = trial->all.time + pause + PAUSE_PER_TRIAL * trial->spent;
    trial->spent = trial->begun = trial->ended = 0;
}

static void add(struct trial_sum *sum, struct trial_run run, uint64_t time)
{
    sum->time += time;
    sum->blocks += run.blocks;
}

void trial_record(struct trial *trial, struct trial_run run, uint64_t time)
{
    bool is_on = run.is_sample && trial->all.time >= trial->due;
    add(&trial->all, run, time);
    if (!is_on)
        return;
    add(&trial->forms[run.is_serial], run, time);
    trial->spent += time;
    trial->ended++;
    bool is_costly = trial->ended % 2 == 0 && trial->spent > trial->all.time / COSTLY_PART;
    if ((trial->ended >= SAMPLES || is_costly) && trial->forms[0].blocks && trial->forms[1].blocks)
        end_trial(trial);
}
