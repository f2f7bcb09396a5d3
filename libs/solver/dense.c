/* Takes a dense call from its arguments to its stream, and shares a batch among the workers. */
#include "libs/solver/dense.h"

#include <limits.h>

int dense_refuse(struct dense_call *call, size_t offset, const char *reason)
{
    int number = 0;
    for (const struct parameter *parameter = call->entry->parameters; parameter->kind;
         parameter++) {
        number += !(parameter->is_extra && dense_has(call, NUMBERED_AS_TYPED));
        if (parameter->offset == offset)
            call->refusal = dense_has(call, NUMBERED_POSITIVE) ? number : -number;
    }
    return stand_in_refuse(SOLVER_INVALID_VALUE, call->op.name, reason);
}

void dense_set_type(struct dense_call *call, enum number_type type)
{
    call->type = type;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        call->matrices[slot].type = type;
    call->s.type = call->e.type = type == NO_TYPE ? type : number_real_type(type);
    call->pivots.type = call->entry->is_wide ? R_64F : R_32F;
}

/* All types must follow from that of A, but the eigenvalues of a real matrix may be complex. */
static bool take_declared_types(struct dense_call *call)
{
    int64_t type = call->usage[SLOT_a].declared_type;
    if (type != R_32F && type != R_64F && type != C_32F && type != C_64F)
        return false;
    dense_set_type(call, (enum number_type)type);
    if (call->usage[SLOT_w].declared_type == (call->s.type == R_32F ? C_32F : C_64F))
        call->w.type = (enum number_type)call->usage[SLOT_w].declared_type;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        int64_t declared = call->usage[slot].declared_type;
        if (declared != NO_TYPE && declared != call->matrices[slot].type)
            return false;
    }
    return call->compute_type == NO_TYPE || call->compute_type == type;
}

static int answer_query(const struct dense_call *call)
{
    if (!call->work_size_result)
        return stand_in_refuse(SOLVER_INVALID_VALUE, call->op.name, "the result is NULL");
    if (call->entry->is_wide || dense_has(call, WORK_IN_BYTES))
        *(size_t *)call->work_size_result = WORKSPACE_SIZE;
    else
        *(int *)call->work_size_result = WORKSPACE_SIZE;
    if (call->host_size_result)
        *call->host_size_result = 0;
    return SOLVER_SUCCESS;
}

/* ---- The work ---- */

static void compute(void *data, struct arena *scratch)
{
    struct dense_call *member = data;
    member->scratch = scratch;
    int info = ((const struct dense_routine *)member->entry->routine)->run(member);
    if (member->info && (member->member == 0 || !dense_has(member, ONE_INFO)))
        member->info[member->member] = info;
}

static bool run_member(const void *data, int64_t index)
{
    struct dense_call member = *(const struct dense_call *)data;
    member.member = index;
    dense_locate_operands(&member);
    return scratch_run(compute, &member);
}

static bool name_info(const struct dense_call *call, int64_t count)
{
    return !call->info ||
           lib_op_may_access(&call->op, "info", call->info, count, sizeof *call->info, WRITES);
}

static bool run_batch(const struct lib_op *op)
{
    enum { LARGEST_SMALL = 128 * 128 };
    const struct dense_call *call = (const struct dense_call *)op;
    if (!name_info(call, dense_has(call, ONE_INFO) ? 1 : call->batch) || !dense_name_operands(call))
        return false;
    size_t elements = 0, largest = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        size_t size = call->matrices[slot].rows * call->matrices[slot].columns;
        elements += size;
        largest = MAX(largest, size);
    }
    return largest <= LARGEST_SMALL
               ? openblas_run_small_batch(call->batch, elements, run_member, call)
               : openblas_run_batch(call->batch, elements, run_member, call);
}

/* For a call that is refused or has nothing to compute. */
static bool store_info(const struct lib_op *op)
{
    const struct dense_call *call = (const struct dense_call *)op;
    int64_t count = call->refusal || dense_has(call, ONE_INFO) ? 1 : MAX(call->batch, 1);
    if (!name_info(call, count))
        return false;
    for (int64_t i = 0; i < count; i++)
        call->info[i] = call->refusal;
    return true;
}

/* LAPACK counts in ints. With vectors, its divide and conquer takes 4 n^2 elements of workspace. */
enum { MOST_VECTORS = 23000 };

static bool is_too_large(const struct dense_call *call)
{
    if (call->divided_size > MOST_VECTORS)
        return true;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct matrix *matrix = &call->matrices[slot];
        if (matrix->rows && MAX(MAX(matrix->rows, matrix->columns), matrix->step) > INT_MAX)
            return true;
    }
    return false;
}

static int submit(struct dense_call *call, cudaStream_t stream)
{
    bool done = lib_op_choose_stream(&call->op, stream) &&
                (call->is_synchronous ? lib_op_run_in_turn(&call->op)
                                      : lib_op_submit_copy(&call->op, sizeof *call));
    return done ? SOLVER_SUCCESS : SOLVER_EXECUTION_FAILED;
}

int dense_enter(const struct solver_entry *entry, const struct solver_handle *handle,
                struct solver_arguments *arguments)
{
    const struct dense_routine *routine = entry->routine;
    if (!handle)
        return stand_in_refuse(SOLVER_NOT_INITIALIZED, entry->name, "the handle is NULL");
    struct dense_call call = {{.name = entry->name, .run = run_batch},
                              entry,
                              .batch = 1,
                              .range = RANGE_ALL,
                              .compute_type = NO_TYPE};
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        call.usage[slot].declared_type = NO_TYPE;
    solver_read_arguments(&call, entry, arguments);
    if (!entry->is_wide)
        dense_set_type(&call, entry->type);
    else if (!take_declared_types(&call))
        return stand_in_refuse(routine->type_status ?: SOLVER_INVALID_VALUE, entry->name,
                               "the data types do not go together");
    if (entry->is_query)
        return answer_query(&call);
    if (!entry->is_wide && !dense_has(&call, WORK_IN_BYTES))
        call.work_size = (int)call.work_size;

    int status = routine->check(&call);
    if (status == SOLVER_SUCCESS && !call.is_empty) {
        if (is_too_large(&call))
            return stand_in_report(SOLVER_NOT_SUPPORTED,
                                   "%s: sizes above 2^31 - 1, or more than %d eigenvectors or "
                                   "singular vectors, are not supported",
                                   entry->name, MOST_VECTORS);
        return lapack_is_present() ? submit(&call, handle->stream) : SOLVER_NOT_SUPPORTED;
    }
    bool writes_info = call.refusal ? !dense_has(&call, REFUSAL_KEEPS_INFO)
                                    : call.is_empty && !dense_has(&call, EMPTY_KEEPS_INFO);
    if (!writes_info || !call.info)
        return status;
    call.op.run = store_info;
    call.is_synchronous = false;
    int submitted = submit(&call, handle->stream);
    return status ?: submitted;
}
