/* The operands of a dense call: their shapes, their places in a batch, and their pivots. */
#include "libs/solver/dense.h"

static const char *const names[SLOT_COUNT] = {
    [SLOT_a] = "A",     [SLOT_b] = "B",        [SLOT_x] = "X",
    [SLOT_u] = "U",     [SLOT_v] = "V",        [SLOT_w] = "W",
    [SLOT_tau] = "tau", [SLOT_taup] = "taup",  [SLOT_s] = "the array of real values",
    [SLOT_e] = "E",     [SLOT_pivots] = "ipiv"};

void dense_use(struct dense_call *call, enum slot slot, int64_t rows, int64_t columns,
               enum region reads, enum region writes)
{
    struct matrix *matrix = &call->matrices[slot];
    matrix->rows = rows;
    matrix->columns = columns;
    matrix->step = matrix->step ?: rows;
    call->usage[slot].reads = reads;
    call->usage[slot].writes = writes;
}

int dense_check_rectangle(struct dense_call *call, enum region reads, enum region writes)
{
    REQUIRE_SIZE(call, m);
    REQUIRE_SIZE(call, n);
    REQUIRE_STEP(call, a, call->m);
    dense_use(call, SLOT_a, call->m, call->n, reads, writes);
    call->is_empty = call->m == 0 || call->n == 0;
    return SOLVER_SUCCESS;
}

int dense_check_triangle(struct dense_call *call, enum region reads, enum region writes)
{
    REQUIRE_FLAG(call, uplo);
    REQUIRE_SIZE(call, n);
    REQUIRE_STEP(call, a, call->n);
    dense_use(call, SLOT_a, call->n, call->n, reads, writes);
    call->is_empty = call->n == 0;
    return SOLVER_SUCCESS;
}

int dense_check_solve(struct dense_call *call, enum region factors)
{
    REQUIRE_FLAG(call, uplo);
    REQUIRE_SIZE(call, n);
    REQUIRE_SIZE(call, nrhs);
    REQUIRE_STEP(call, a, call->n);
    REQUIRE_STEP(call, b, call->n);
    dense_use(call, SLOT_a, call->n, call->n, factors, NOTHING);
    dense_use(call, SLOT_b, call->n, call->nrhs, WHOLE, WHOLE);
    if (call->pivots.data)
        dense_use(call, SLOT_pivots, call->n, 1, WHOLE, NOTHING);
    call->is_empty = call->n == 0 || call->nrhs == 0;
    return SOLVER_SUCCESS;
}

static struct matrix member_of(const struct dense_call *call, int slot, int64_t member)
{
    struct matrix matrix = call->matrices[slot];
    const struct usage *usage = &call->usage[slot];
    if (usage->is_list)
        matrix.data = ((char *const *)matrix.data)[member];
    else if (member)
        matrix.data += (uint64_t)member * usage->stride * number_size(matrix.type);
    return matrix;
}

void dense_locate_operands(struct dense_call *call)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        call->matrices[slot] = member_of(call, slot, call->member);
}

static bool name_region(const struct dense_call *call, const char *name, struct matrix matrix,
                        enum region region, enum access access)
{
    switch (region) {
    case NOTHING:
        return true;
    case TRIANGLE:
    case TRIANGLE_WITHOUT_DIAGONAL:
        return lib_op_may_access_part(&call->op, name, &matrix, dense_triangle(call),
                                      region == TRIANGLE, access);
    case REFLECTORS:
        matrix.columns = MIN(matrix.columns, call->k);
        return lib_op_may_access_part(&call->op, name, &matrix, LOWER_TRIANGLE, false, access);
    default:
        return lib_op_may_access_matrix(&call->op, name, &matrix,
                                        region == SOME ? access | IN_PART : access);
    }
}

static bool name_operand(const struct dense_call *call, int slot)
{
    const struct usage *usage = &call->usage[slot];
    if (usage->is_list &&
        !lib_op_may_access(&call->op, "the array of pointers", call->matrices[slot].data,
                           call->batch, sizeof(void *), READS))
        return false;
    bool updates = usage->reads == usage->writes;
    for (int64_t member = 0; member < call->batch; member++) {
        struct matrix matrix = member_of(call, slot, member);
        if (!name_region(call, names[slot], matrix, usage->reads, updates ? UPDATES : READS) ||
            (!updates && !name_region(call, names[slot], matrix, usage->writes, WRITES)))
            return false;
    }
    return true;
}

bool dense_name_operands(const struct dense_call *call)
{
    /* What is read comes first, since an input may share its memory with a result. */
    for (int reads = 1; reads >= 0; reads--)
        for (int slot = 0; slot < SLOT_COUNT; slot++)
            if (call->matrices[slot].rows && (call->usage[slot].reads != NOTHING) == reads &&
                !name_operand(call, slot))
                return false;
    return true;
}

int *dense_load_pivots(const struct dense_call *call, int64_t count, int64_t limit, bool has_pairs)
{
    const void *given = call->pivots.data;
    int *pivots = ARENA_NEW(call->scratch, int, count);
    bool is_in_pair = false;
    for (int64_t i = 0; i < count; i++) {
        int64_t pivot = !given                 ? i + 1
                        : call->entry->is_wide ? ((const int64_t *)given)[i]
                                               : ((const int *)given)[i];
        bool is_valid =
            pivot > 0 ? pivot <= limit && !is_in_pair
                      : has_pairs && pivot && pivot >= -limit && (is_in_pair || i + 1 < count);
        if (!is_valid) {
            lib_op_fail_out_of_bounds(
                &call->op, "ipiv[%lld] is %lld, which no factorization of %lld rows gives",
                (long long)i, (long long)pivot, (long long)limit);
            return NULL;
        }
        is_in_pair = pivot < 0 && !is_in_pair;
        pivots[i] = (int)pivot;
    }
    return pivots;
}

void dense_store_pivots(const struct dense_call *call, const int *pivots)
{
    for (int64_t i = 0; i < call->pivots.rows; i++) {
        if (call->entry->is_wide)
            ((int64_t *)call->pivots.data)[i] = pivots[i];
        else
            ((int *)call->pivots.data)[i] = pivots[i];
    }
}
