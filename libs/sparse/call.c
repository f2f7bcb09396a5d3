#include "libs/sparse/call.h"

#include <stdlib.h>
#include <string.h>

void kept_free(struct kept *kept)
{
    pattern_free(&kept->pattern);
    sparse_free(&kept->matrix);
    free(kept->numbers);
    kept->numbers = NULL;
}

bool plan_keep(struct plan *plan, struct kept *kept, bool succeeded)
{
    struct kept unwanted = *kept;
    if (succeeded) {
        pthread_rwlock_wrlock(&plan->lock);
        unwanted = plan->kept;
        plan->kept = *kept;
        pthread_rwlock_unlock(&plan->lock);
    }
    kept_free(&unwanted);
    return succeeded;
}

int plan_create(const char *name, struct plan **plan)
{
    REQUIRE(plan);
    DEMAND(*plan = malloc(sizeof(**plan)), SPARSE_ALLOC_FAILED);
    **plan = (struct plan){.references = 1, .lock = PTHREAD_RWLOCK_INITIALIZER, .pivot = NO_PIVOT};
    return SPARSE_SUCCESS;
}

void plan_release(struct plan *plan)
{
    if (!plan || --plan->references)
        return;
    pthread_rwlock_destroy(&plan->lock);
    kept_free(&plan->kept);
    free(plan);
}

struct scalar sparse_scalar(const struct sparse_handle *handle, const void *source,
                            enum number_type type)
{
    if (handle->scalars_on_device)
        return (struct scalar){source, type, 0};
    union number aligned;
    memcpy(&aligned, source, number_size(type));
    return (struct scalar){NULL, type, number_load(type, &aligned, 0)};
}

static bool may_access_number(const struct lib_op *op, const char *what, const void *address,
                              enum number_type type, enum access access)
{
    return lib_op_may_access_matrix(op, what, &(struct matrix){(char *)address, type, 1, 1, 1},
                                    access);
}

static bool load_scalar(const struct lib_op *op, const char *what, struct scalar *scalar)
{
    if (!scalar->source)
        return true;
    if (!may_access_number(op, what, scalar->source, scalar->type, READS))
        return false;
    scalar->value = number_load(scalar->type, scalar->source, 0);
    return true;
}

static bool run_call(const struct lib_op *op)
{
    struct sparse_call call = *(const struct sparse_call *)op;
    return load_scalar(op, "alpha", &call.alpha) && load_scalar(op, "beta", &call.beta) &&
           call.run(&call);
}

static void release_call(struct lib_op *op)
{
    plan_release(((struct sparse_call *)op)->plan);
}

static bool prepare(const struct sparse_handle *handle, const char *name, struct sparse_call *call)
{
    call->op = (struct lib_op){.name = name, .run = run_call, .release = release_call};
    call->result_on_host = !handle->scalars_on_device;
    return lib_op_choose_stream(&call->op, handle->stream);
}

int sparse_wait_for(const struct sparse_handle *handle, const char *name, struct sparse_call *call)
{
    return prepare(handle, name, call) && lib_op_run_in_turn(&call->op) ? SPARSE_SUCCESS
                                                                        : SPARSE_EXECUTION_FAILED;
}

int sparse_submit(const struct sparse_handle *handle, const char *name, struct sparse_call *call)
{
    if (call->result && !handle->scalars_on_device)
        return sparse_wait_for(handle, name, call);
    if (!prepare(handle, name, call))
        return SPARSE_EXECUTION_FAILED;
    if (call->plan)
        call->plan->references++;
    return lib_op_submit_copy(&call->op, sizeof *call) ? SPARSE_SUCCESS : SPARSE_EXECUTION_FAILED;
}

bool sparse_give_result(const struct sparse_call *call, enum number_type type, double complex value)
{
    struct lib_op op = call->op;
    op.on_host = call->result_on_host;
    if (!may_access_number(&op, "the result", call->result, type, WRITES))
        return false;
    number_store(type, call->result, 0, value);
    return true;
}

void sparse_update(const struct sparse_call *call, enum number_type type, void *array,
                   int64_t place, double complex sum)
{
    double complex value = times(call->alpha.value, sum);
    if (call->beta.value != 0)
        value += times(call->beta.value, number_load(type, array, place));
    number_store(type, array, place, value);
}

int sparse_answer_size(const char *name, int status, size_t *size)
{
    if (status)
        return status;
    REQUIRE(size);
    *size = TOKEN_BUFFER_SIZE;
    return SPARSE_SUCCESS;
}
