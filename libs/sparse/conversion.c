/* The legacy conversions between COO, CSR and CSC, from the call's A to its C. */
#include "libs/sparse/legacy.h"

/* ---- Rows to offsets, and back ---- */

static bool run_coo2csr(struct sparse_call *call)
{
    struct pattern pattern;
    bool done = pattern_list(&call->op, &call->a, &pattern);
    /* A GPU gives useless offsets and no fault, and some programs never look at them. */
    for (int64_t k = 1; done && k < pattern.count; k++) {
        if (pattern.entries[k].row < pattern.entries[k - 1].row) {
            const char *complaint = "the row indices are not sorted, so the offsets fit no matrix";
            static atomic_bool reported;
            if (!atomic_exchange(&reported, true))
                hw_message("%s: %s; call cusparseXcoosortByRow first", call->op.name, complaint);
            hostwarp_private_report("out-of-bounds", complaint);
            break;
        }
    }
    done = done && pattern_group(&pattern) && pattern_write_offsets(&call->op, &pattern, &call->c);
    pattern_free(&pattern);
    return done;
}

static bool run_csr2coo(struct sparse_call *call)
{
    struct pattern pattern = {0};
    int *rows = call->c.major.data;
    bool done =
        lib_op_may_access(&call->op, "the row array", rows, call->a.count, sizeof *rows, EXISTS) &&
        pattern_list(&call->op, &call->a, &pattern) &&
        lib_op_may_access(&call->op, "the row array", rows + pattern.entries[0].place,
                          pattern.count, sizeof *rows, WRITES);
    for (int64_t k = 0; done && k < pattern.count; k++)
        rows[pattern.entries[k].place] = (int)pattern.entries[k].row + call->a.descr.base;
    pattern_free(&pattern);
    return done;
}

static void describe_rows(struct legacy *in, enum format format)
{
    in->call.a = legacy_matrix(in, &in->a, in->m, 1);
    in->call.a.format = format;
    in->call.a.lacks_minor = true;
    in->call.c = legacy_matrix(in, &in->c, in->m, 1);
}

static int coo2csr(struct legacy *in)
{
    describe_rows(in, COO);
    return in->m || in->c.offsets ? legacy_submit(in, run_coo2csr) : SPARSE_SUCCESS;
}

static int csr2coo(struct legacy *in)
{
    describe_rows(in, CSR);
    return in->m && in->a.count ? legacy_submit(in, run_csr2coo) : SPARSE_SUCCESS;
}

UNTYPED(Xcoo2csr, coo2csr, OFFSETS(a), NNZ(a), M, OFFSETS(c), BASE)
UNTYPED(Xcsr2coo, csr2coo, OFFSETS(a), NNZ(a), M, OFFSETS(c), BASE)

/* ---- Transposing. Blocks move whole. ---- */

static bool run_transpose(struct sparse_call *call)
{
    const struct lib_op *op = &call->op;
    const struct sparse *a = &call->a;
    struct sparse blocks = sparse_of_blocks(a), transposed = sparse_apply(OP_T, &blocks);
    struct pattern pattern;
    bool done = pattern_list(op, &transposed, &pattern) && pattern_group(&pattern) &&
                pattern_write_offsets(op, &pattern, &call->c) &&
                pattern_write_indices(op, &pattern, &call->c);
    if (done && call->option)
        done = (a->format == CSR ? pattern_may_access_values(op, &pattern, a, READS)
                                 : sparse_may_access_values(op, a, READS)) &&
               pattern_write_values(op, &pattern, &call->c, a->values);
    pattern_free(&pattern);
    return done;
}

static int transpose(struct legacy *in)
{
    in->c.height = in->a.height;
    in->c.width = in->a.width;
    in->call.a = legacy_matrix(in, &in->a, in->m, in->n);
    in->call.c = legacy_matrix(in, &in->c, in->n, in->m);
    return in->c.offsets || in->a.count ? legacy_submit(in, run_transpose) : SPARSE_SUCCESS;
}

static int check_csr2csc(const struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(number_size(in->type) && in->algorithm == 1);
    REQUIRE(!in->a.count || (in->a.offsets && in->a.indices && in->c.offsets && in->c.indices));
    REQUIRE(!in->a.count || !in->call.option || (in->a.values && in->c.values));
    return SPARSE_SUCCESS;
}

static int csr2csc_size(struct legacy *in)
{
    return check_csr2csc(in) ?: legacy_answer_size(in);
}

static int csr2csc(struct legacy *in)
{
    return check_csr2csc(in) ?: transpose(in);
}

/* clang-format off */
#define CSR2CSC M, N, NNZ(a), ARRAYS(a), ARRAYS(c), ARGUMENT(type, ANY_INTEGER), ACTION, BASE, ALGORITHM
UNTYPED(Csr2cscEx2_bufferSize, csr2csc_size, CSR2CSC, SIZE)
UNTYPED(Csr2cscEx2, csr2csc, CSR2CSC, BUFFER)
TYPED(gebsr2gebsc_bufferSize, legacy_answer_int, M, N, NNZ(a), ARRAYS(a), BLOCKS(a), SIZE)
TYPED(gebsr2gebsc, transpose, M, N, NNZ(a), ARRAYS(a), BLOCKS(a), VALUES(c), INDICES(c), OFFSETS(c),
      ACTION, BASE)
/* clang-format on */

/* ---- Dropping the values whose size is at most alpha ---- */

static bool run_compress(struct sparse_call *call)
{
    const struct lib_op *op = &call->op;
    struct sparse *a = &call->a;
    struct pattern pattern = {0};
    bool done = sparse_settle_count(op, a) && sparse_may_access_values(op, a, EXISTS) &&
                pattern_list(op, a, &pattern) && pattern_may_access_values(op, &pattern, a, READS);
    int64_t count = 0;
    for (int64_t k = 0; done && k < pattern.count; k++) {
        if (cabs(sparse_value(a, pattern.entries[k].place)) > creal(call->alpha.value))
            pattern.entries[count++] = pattern.entries[k];
    }
    pattern.count = count;
    done = done && pattern_group(&pattern) &&
           (a->lacks_minor ? legacy_give_counts(call, &pattern)
                           : pattern_write_offsets(op, &pattern, &call->c) &&
                                 pattern_write_indices(op, &pattern, &call->c) &&
                                 pattern_write_values(op, &pattern, &call->c, a->values));
    pattern_free(&pattern);
    return done;
}

static int compress(struct legacy *in, bool only_counts, double tolerance)
{
    const char *name = in->name;
    DEMAND(in->handle, SPARSE_NOT_INITIALIZED);
    REQUIRE(in->m >= 0 && in->n >= 0 && in->a.descr && tolerance >= 0);
    REQUIRE(only_counts || in->a.count >= 0);
    in->a.height = in->c.height = 1;
    in->c.count = -1;
    in->c.descr = in->a.descr;
    in->call.a = legacy_matrix(in, &in->a, in->m, in->n);
    in->call.c = legacy_matrix(in, &in->c, in->m, in->n);
    in->call.a.lacks_minor = only_counts;
    in->call.a.count = in->m ? in->call.a.count : 0;
    in->call.alpha.value = tolerance;
    return legacy_submit(in, run_compress);
}

/* The tolerance comes by value, so these are no rows. C passes a complex number as CUDA does. */
#define COMPRESS(letter, type, value)                                                           \
    EXPORTED int cusparse##letter##nnz_compress(                                                \
        const struct sparse_handle *handle, int m, const struct mat_descr *descr, void *values, \
        void *offsets, void *counts, void *total, value tolerance)                              \
    {                                                                                           \
        struct legacy in = {__func__,                                                           \
                            handle,                                                             \
                            type,                                                               \
                            .m = m,                                                             \
                            .n = 1,                                                             \
                            .a = {descr, values, offsets, .count = -1},                         \
                            .call = {.arrays = {counts}, .result = total}};                     \
        return compress(&in, true, creal(tolerance));                                           \
    }                                                                                           \
    EXPORTED int cusparse##letter##csr2csr_compress(                                            \
        const struct sparse_handle *handle, int m, int n, const struct mat_descr *descr,        \
        void *values, void *indices, void *offsets, int count, const void *counts,              \
        void *new_values, void *new_indices, void *new_offsets, value tolerance)                \
    {                                                                                           \
        (void)counts;                                                                           \
        struct legacy in = {__func__,                                                           \
                            handle,                                                             \
                            type,                                                               \
                            .m = m,                                                             \
                            .n = n,                                                             \
                            .a = {descr, values, offsets, indices, .count = count},             \
                            .c = {NULL, new_values, new_offsets, .indices = new_indices}};      \
        return compress(&in, false, creal(tolerance));                                          \
    }

COMPRESS(S, R_32F, float)
COMPRESS(D, R_64F, double)
COMPRESS(C, C_32F, float complex)
COMPRESS(Z, C_64F, double complex)
