#include "libs/sparse/pivot.h"

#include <sys/param.h>

bool pivot_find_missing(const struct lib_op *op, const struct sparse *a, int64_t *row)
{
    struct sparse blocks = sparse_of_blocks(a);
    struct pattern pattern;
    bool done = pattern_list(op, &blocks, &pattern);
    int64_t wanted = 0; /* The lines come in order. */
    for (int64_t k = 0; done && k < pattern.count; k++)
        wanted += pattern.entries[k].row == wanted && pattern.entries[k].column == wanted;
    if (wanted < blocks.rows)
        *row = MIN(*row, wanted * a->block_height);
    pattern_free(&pattern);
    return done;
}

void pivot_record(const struct sparse_call *call, int64_t row)
{
    call->plan->pivot = row == NO_PIVOT ? row : row / call->a.block_height + call->a.descr.base;
}

int pivot_answer_size(struct legacy *in)
{
    in->call.plan->stage = SIZED;
    return legacy_answer_int(in);
}

static bool run_analysis(struct sparse_call *call)
{
    int64_t row = NO_PIVOT;
    if (!pivot_find_missing(&call->op, &call->a, &row))
        return false;
    pivot_record(call, call->option && call->a.descr.diagonal == MATRIX_UNIT ? NO_PIVOT : row);
    return true;
}

int pivot_analyse(struct legacy *in)
{
    in->call.a = legacy_matrix(in, &in->a, in->m, in->m);
    in->call.plan->stage = ANALYSED;
    return legacy_submit(in, run_analysis);
}

static bool run_ask(struct sparse_call *call)
{
    int64_t pivot = *(int64_t *)call->arrays[0] = call->plan->pivot;
    return sparse_give_result(call, R_32I, pivot == NO_PIVOT ? -1 : (double)pivot);
}

/* The status depends on the answer, so this waits in either pointer mode. */
int pivot_ask(struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(in->call.plan->stage != FRESH);
    int64_t pivot = NO_PIVOT;
    struct sparse_call call = in->call;
    call.run = run_ask;
    call.arrays[0] = &pivot;
    TRY(sparse_wait_for(in->handle, name, &call));
    return pivot == NO_PIVOT ? SPARSE_SUCCESS : SPARSE_ZERO_PIVOT;
}
