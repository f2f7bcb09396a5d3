/* The choice between a kernel's two forms, with made-up times. */
#include "jit/cache/trial.h"
#include "tests/unit/unit.h"

enum { BATCH = 64 };
static const uint64_t second = 1000000000;

/* Runs blocks that take `costs[0]` in vectors and `costs[1]` serially, for about so long. Returns
 * the time taken, over that of the quicker form alone. */
static double slowdown(struct trial *trial, const uint64_t costs[2], uint64_t duration,
                       bool has_serial_form)
{
    uint64_t time = 0;
    uint64_t blocks = 0;
    while (time < duration) {
        struct trial_run run = trial_plan(trial, BATCH, has_serial_form);
        ck_assert(run.blocks >= 1 && run.blocks <= BATCH && (has_serial_form || !run.is_serial));
        trial_record(trial, run, costs[run.is_serial] * run.blocks);
        time += costs[run.is_serial] * run.blocks;
        blocks += run.blocks;
    }
    return (double)time / (double)(blocks * costs[costs[1] < costs[0]]);
}

static const uint64_t costs[][2] = {{1000, 400},   {400, 1000},         {1000, 32000},
                                    {32000, 1000}, {1000000, 32000000}, {8000000, 1000000}};

UNIT_TABLE(the_quicker_form_gets_nearly_all_blocks, costs)
{
    struct trial trial = {0};
    ck_assert_double_lt(slowdown(&trial, costs[_i], 10 * second, true), 1.1);
    ck_assert_int_eq(trial.serial_wins, costs[_i][1] < costs[_i][0]);
}

UNIT_TEST(the_choice_follows_the_data)
{
    struct trial trial = {0};
    slowdown(&trial, costs[0], 2 * second, true);
    ck_assert(trial.serial_wins);
    slowdown(&trial, costs[1], 4 * second, true);
    ck_assert(!trial.serial_wins);
}

UNIT_TEST(vectors_run_until_the_serial_form_is_there)
{
    struct trial trial = {0};
    ck_assert_double_eq(slowdown(&trial, costs[0], second / 10, false), 2.5);
}

UNIT_TEST(a_short_kernel_or_one_of_few_blocks_is_not_worth_a_trial)
{
    struct trial brief = {0};
    struct trial few = {0};
    trial_record(&brief, (struct trial_run){.blocks = 1000}, second / 1000);
    trial_record(&few, (struct trial_run){.blocks = 4}, second);
    ck_assert(!trial_is_worthwhile(&brief) && !trial_is_worthwhile(&few));
}
