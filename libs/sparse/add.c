/* geam2: C = alpha A + beta B, with an entry wherever either has one. The first step has no type,
 * and gives only the offsets and their total. */
#include "libs/sparse/legacy.h"

#include <stdlib.h>
#include <sys/param.h>

struct term {
    const struct sparse *matrix;
    double complex factor;
    struct pattern pattern;
    int64_t next;
};

static int64_t next_column(const struct term *term, int64_t row)
{
    return term->next < term->pattern.starts[row + 1] ? term->pattern.entries[term->next].column
                                                      : INT64_MAX;
}

/* Passes the entries at that place, and returns what they add. */
static double complex take(struct term *term, int64_t row, int64_t column)
{
    double complex sum = 0;
    for (; next_column(term, row) == column; term->next++) {
        if (term->matrix->type != NO_TYPE)
            sum += times(term->factor,
                         sparse_value(term->matrix, term->pattern.entries[term->next].place));
    }
    return sum;
}

static bool list_term(const struct lib_op *op, struct term *term)
{
    return pattern_list(op, term->matrix, &term->pattern) && pattern_sort(&term->pattern) &&
           (term->matrix->type == NO_TYPE ||
            pattern_may_access_values(op, &term->pattern, term->matrix, READS));
}

static bool merge(struct term *a, struct term *b, struct kept *sum)
{
    enum number_type type = a->matrix->type;
    int64_t most = a->pattern.count + b->pattern.count;
    struct pattern *pattern = &sum->pattern;
    if (!pattern_create(pattern, a->pattern.rows, a->pattern.columns, most) ||
        (type != NO_TYPE && !(sum->numbers = sparse_allocate(most, number_size(type)))))
        return false;
    for (int64_t row = 0; row < pattern->rows; row++) {
        for (int64_t column = 0;
             (column = MIN(next_column(a, row), next_column(b, row))) != INT64_MAX;) {
            double complex value = take(a, row, column) + take(b, row, column);
            if (sum->numbers)
                number_store(type, sum->numbers, pattern->count, value);
            pattern_add(pattern, row, column, pattern->count);
        }
    }
    return pattern_group(pattern);
}

static bool run(struct sparse_call *call)
{
    const struct lib_op *op = &call->op;
    struct term a = {&call->a, .factor = call->alpha.value},
                b = {&call->b, .factor = call->beta.value};
    struct kept sum = {0};
    bool done = list_term(op, &a) && list_term(op, &b) && merge(&a, &b, &sum) &&
                pattern_write_offsets(op, &sum.pattern, &call->c) &&
                legacy_give_total(call, &sum.pattern) &&
                (!sum.numbers || (pattern_write_indices(op, &sum.pattern, &call->c) &&
                                  pattern_write_values(op, &sum.pattern, &call->c, sum.numbers)));
    pattern_free(&a.pattern);
    pattern_free(&b.pattern);
    kept_free(&sum);
    return done;
}

static int geam(struct legacy *in)
{
    if (!in->m)
        in->a.count = in->b.count = 0;
    in->call.a = legacy_matrix(in, &in->a, in->m, in->n);
    in->call.b = legacy_matrix(in, &in->b, in->m, in->n);
    in->call.c = legacy_matrix(in, &in->c, in->m, in->n);
    return legacy_submit(in, run);
}

/* clang-format off */
#define TERM(m) DESCR(m), NNZ(m), ARRAYS(m)
TYPED(csrgeam2_bufferSizeExt, legacy_answer_size, M, N, ARGUMENT(alpha, ANY_POINTER), TERM(a),
      ARGUMENT(beta, ANY_POINTER), TERM(b), MATRIX(c), SIZE)
UNTYPED(Xcsrgeam2Nnz, geam, M, N, DESCR(a), NNZ(a), PATTERN(a), DESCR(b), NNZ(b), PATTERN(b), DESCR(c),
        OFFSETS(c), RESULT)
TYPED(csrgeam2, geam, M, N, ALPHA, TERM(a), BETA, TERM(b), MATRIX(c))
/* clang-format on */
