#include "libs/solver/sparse/call.h"

#include <dlfcn.h>
#include <stdio.h>

/* ---- Running ---- */

void sparse_fail(struct sparse_call *call, int status, const char *reason)
{
    *call->status = stand_in_refuse(status, call->op.name, reason);
    scratch_abandon(call->scratch);
}

void sparse_reject(struct sparse_call *call, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    *call->status = stand_in_report(SOLVER_INVALID_VALUE, "%s: %s", call->op.name, message);
    hostwarp_private_report("out-of-bounds", message);
    scratch_abandon(call->scratch);
}

static void work_with(void *data, struct arena *scratch)
{
    struct sparse_call *call = data;
    call->scratch = scratch;
    call->work(call);
}

static bool run_work(const struct lib_op *op)
{
    struct sparse_call call = *(const struct sparse_call *)op;
    if (!scratch_run(work_with, &call) && *call.status == SOLVER_SUCCESS)
        *call.status = stand_in_report(SOLVER_ALLOC_FAILED, "%s ran out of host memory", op->name);
    return true;
}

int sparse_run(struct sparse_call *call, cudaStream_t stream)
{
    int status = SOLVER_SUCCESS;
    struct sparse_call running = *call;
    running.status = &status;
    running.op.run = run_work;
    bool done = call->op.on_host
                    ? lib_op_run(&running.op)
                    : lib_op_choose_stream(&running.op, stream) && lib_op_run_in_turn(&running.op);
    return done ? status : SOLVER_EXECUTION_FAILED;
}

/* The descriptor belongs to the program's cuSPARSE, which is therefore loaded already. */
static int read_descriptor(const char *name, struct csr *matrix)
{
    enum { GENERAL = 0 };
    void *library = dlopen("libcusparse.so.12", RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        return stand_in_refuse(SOLVER_INVALID_VALUE, name, "the descriptor is not cuSPARSE's");
    int (*get_type)(const void *) = dlsym(library, "cusparseGetMatType");
    int (*get_base)(const void *) = dlsym(library, "cusparseGetMatIndexBase");
    bool is_general = get_type && get_base && get_type(matrix->descriptor) == GENERAL;
    matrix->base = is_general && get_base(matrix->descriptor);
    dlclose(library);
    return is_general ? SOLVER_SUCCESS
                      : stand_in_refuse(SOLVER_MATRIX_TYPE_NOT_SUPPORTED, name,
                                        "the matrix's type is not the general one");
}

int sparse_enter(const struct solver_entry *entry, const struct solver_handle *handle,
                 struct solver_arguments *arguments)
{
    /* Not every function has a descriptor or a number of columns. */
    static const char no_descriptor;
    if (!handle)
        return stand_in_refuse(SOLVER_NOT_INITIALIZED, entry->name, "the handle is NULL");
    const struct csr blank = {.columns = INT64_MIN, .descriptor = &no_descriptor};
    struct sparse_call call = {{.name = entry->name, .on_host = entry->on_host},
                               ((const struct sparse_routine *)entry->routine)->work,
                               entry->type,
                               .a = blank,
                               .lower = blank,
                               .upper = blank,
                               .batch = 1};
    solver_read_arguments(&call, entry, arguments);
    if (call.a.columns == blank.columns)
        call.a.columns = call.a.rows;
    struct csr *matrices[] = {&call.a, &call.lower, &call.upper};
    for (int i = 0; i < 3; i++) {
        if (!matrices[i]->descriptor)
            return stand_in_refuse(SOLVER_INVALID_VALUE, entry->name, "a descriptor is NULL");
        int status = matrices[i]->descriptor == &no_descriptor
                         ? SOLVER_SUCCESS
                         : read_descriptor(entry->name, matrices[i]);
        if (status != SOLVER_SUCCESS)
            return status;
    }
    return sparse_run(&call, handle->stream);
}

const struct cxsparse *sparse_library(struct sparse_call *call)
{
    const struct cxsparse *library = cxsparse_for(sparse_working_type(call));
    if (!library)
        sparse_fail(call, SOLVER_NOT_SUPPORTED, "CXSparse is missing");
    return library;
}

/* ---- Operands ---- */

void sparse_use(struct sparse_call *call, const char *what, const void *address, int64_t count,
                size_t element_size, enum access access)
{
    DEMAND(call, address || count == 0);
    if (count && !lib_op_may_access(&call->op, what, address, count, element_size, access))
        sparse_fail(call, SOLVER_EXECUTION_FAILED, what);
}

struct entries sparse_read(struct sparse_call *call, const struct csr *matrix)
{
    DEMAND(call, matrix->rows > 0 && matrix->columns > 0 && matrix->count >= 0);
    DEMAND(call, matrix->count > 0 || matrix != &call->a);
    sparse_use(call, "the row offsets", matrix->starts, matrix->rows + !matrix->ends, sizeof(int),
               READS);
    sparse_use(call, "the column indices", matrix->indices, matrix->count, sizeof(int), READS);
    if (call->type != NO_TYPE)
        sparse_use(call, "the values", matrix->values, matrix->count, number_size(call->type),
                   READS);
    struct entries list =
        entries_make(call->scratch, (int)matrix->rows, (int)matrix->columns, matrix->count);
    const int *ends = matrix->ends ?: matrix->starts + 1;
    for (int i = 0; i < list.rows; i++) {
        int64_t first = (int64_t)matrix->starts[i] - matrix->base,
                end = (int64_t)ends[i] - matrix->base;
        if (first < 0 || end < first || end > matrix->count ||
            end - first > matrix->count - (int64_t)list.count)
            sparse_reject(call, "row %d runs from offset %d to %d, in a matrix of %d entries", i,
                          matrix->starts[i], ends[i], (int)matrix->count);
        for (int64_t at = first; at < end; at++) {
            int64_t column = (int64_t)matrix->indices[at] - matrix->base;
            if (column < 0 || column >= list.columns)
                sparse_reject(call, "row %d has column index %d, in a matrix of %d columns", i,
                              matrix->indices[at], list.columns);
            entries_add(&list, i, (int)column,
                        call->type == NO_TYPE ? 1 : number_load(call->type, matrix->values, at));
        }
    }
    return list;
}

const int *sparse_read_order(struct sparse_call *call, const char *what, const int *order,
                             int count)
{
    sparse_use(call, what, order, count, sizeof *order, READS);
    int *copy = ARENA_NEW(call->scratch, int, count);
    bool *is_taken = ARENA_NEW(call->scratch, bool, count);
    for (int i = 0; i < count; i++) {
        copy[i] = order[i];
        if (copy[i] < 0 || copy[i] >= count || is_taken[copy[i]])
            sparse_reject(call, "%s[%d] is %d, so it is no permutation of %d", what, i, copy[i],
                          count);
        is_taken[copy[i]] = true;
    }
    return copy;
}

struct matrix sparse_read_vector(struct sparse_call *call, const char *what, const void *vector,
                                 int64_t count)
{
    sparse_use(call, what, vector, count, number_size(call->type), READS);
    struct matrix given = {(char *)vector, call->type, count, 1, count};
    return scratch_copy(call->scratch, sparse_working_type(call), &given);
}

void sparse_write_vector(struct sparse_call *call, void *vector, const struct matrix *values)
{
    sparse_use(call, "the result", vector, values->rows, number_size(call->type), WRITES);
    matrix_copy(&(struct matrix){vector, call->type, values->rows, 1, values->rows}, values);
}

void sparse_write(struct sparse_call *call, const struct csr *matrix, struct entries *list)
{
    entries_transpose(list);
    entries_sort(call->scratch, list);
    int64_t count = (int64_t)list->count;
    sparse_use(call, "the row offsets", matrix->starts, list->columns + 1L, sizeof(int), WRITES);
    sparse_use(call, "the column indices", matrix->indices, count, sizeof(int), WRITES);
    if (call->type != NO_TYPE)
        sparse_use(call, "the values", matrix->values, count, number_size(call->type), WRITES);
    int at = 0;
    for (int64_t row = 0; row <= list->columns; row++) {
        matrix->starts[row] = at + matrix->base;
        for (; at < count && list->items[at].column == row; at++) {
            matrix->indices[at] = list->items[at].row + matrix->base;
            if (call->type != NO_TYPE)
                number_store(call->type, matrix->values, at, list->items[at].value);
        }
    }
}
