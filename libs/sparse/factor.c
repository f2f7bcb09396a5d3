/* Incomplete LU and Cholesky factors with no fill, in place. The factors of a BSR matrix are those
 * of its elements, zeros included. Past a bad pivot the work goes on, as on a GPU. */
#include "libs/sparse/pivot.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

struct factoring {
    const struct sparse_call *call;
    struct pattern pattern; /* sorted */
    double complex *values; /* of each entry */
    double complex *pivots; /* of each row that is done */
    int64_t bad_row;
};

/* The first entry from `first` on whose column is at least that. It gallops, so that a short row
 * meets a long one in time that depends little on the long one. */
static int64_t seek(const struct entry *entries, int64_t first, int64_t end, int64_t column)
{
    while (first < end && entries[first].column < column) {
        int64_t leap = 1;
        while (first + 2 * leap < end && entries[first + 2 * leap].column < column)
            leap *= 2;
        first += leap;
    }
    return first;
}

struct stretch {
    int64_t next, end;
};

/* Moves both to the next column that they share, if there is one. */
static bool meet(const struct entry *entries, struct stretch *a, struct stretch *b)
{
    while (a->next < a->end && b->next < b->end) {
        if (entries[a->next].column == entries[b->next].column)
            return true;
        if (entries[a->next].column < entries[b->next].column)
            a->next = seek(entries, a->next, a->end, entries[b->next].column);
        else
            b->next = seek(entries, b->next, b->end, entries[a->next].column);
    }
    return false;
}

/* Rounds as the stored factor will, so that later rows use what the program gets. */
static double complex settle(const struct factoring *f, int64_t k, double complex value)
{
    return f->values[k] = number_round(f->call->a.type, value);
}

static void set_pivot(struct factoring *f, int64_t row, double complex pivot, bool is_bad)
{
    f->pivots[row] = pivot;
    if (is_bad)
        f->bad_row = MIN(f->bad_row, row);
}

/* The call's option says whether a pivot of at most alpha is to become beta. */
static void lu_row(struct factoring *f, int64_t i)
{
    const struct entry *entries = f->pattern.entries;
    const int64_t *starts = f->pattern.starts;
    int64_t k = starts[i], end = starts[i + 1];
    for (; k < end && entries[k].column < i; k++) {
        int64_t j = entries[k].column;
        double complex factor = settle(f, k, over(f->values[k], f->pivots[j]));
        struct stretch own = {k + 1, end}, other = {starts[j], starts[j + 1]};
        for (; meet(entries, &own, &other); own.next++, other.next++)
            f->values[own.next] -= times(factor, f->values[other.next]);
    }
    if (k == end || entries[k].column != i) {
        set_pivot(f, i, 1, true);
        return;
    }
    const struct sparse_call *call = f->call;
    bool is_boosted = call->option && cabs(settle(f, k, f->values[k])) <= creal(call->alpha.value);
    double complex pivot = settle(f, k, is_boosted ? call->beta.value : f->values[k]);
    set_pivot(f, i, pivot, pivot == 0);
}

/* The pattern is the lower triangle. */
static void cholesky_row(struct factoring *f, int64_t i)
{
    const struct entry *entries = f->pattern.entries;
    const int64_t *starts = f->pattern.starts;
    for (int64_t k = starts[i]; k < starts[i + 1]; k++) {
        int64_t j = entries[k].column;
        double complex rest = f->values[k];
        struct stretch own = {starts[i], k}, other = {starts[j], starts[j + 1]};
        for (; meet(entries, &own, &other); own.next++, other.next++)
            rest -= times(f->values[own.next], conj(f->values[other.next]));
        if (j == i) {
            set_pivot(f, i, settle(f, k, sqrt(creal(rest))), creal(rest) <= 0);
            return;
        }
        settle(f, k, over(rest, f->pivots[j]));
    }
    set_pivot(f, i, 1, true);
}

static bool factor(const struct sparse_call *call, bool is_cholesky)
{
    const struct sparse *a = &call->a;
    struct factoring f = {call, .bad_row = NO_PIVOT};
    struct pattern *pattern = &f.pattern;
    bool done =
        sparse_may_access_values(&call->op, a, EXISTS) && pattern_list(&call->op, a, pattern);
    int64_t count = 0;
    for (int64_t k = 0; done && k < pattern->count; k++) {
        if (!is_cholesky || pattern->entries[k].column <= pattern->entries[k].row)
            pattern->entries[count++] = pattern->entries[k];
    }
    pattern->count = count;
    done = done && pattern_sort(pattern) &&
           pattern_may_access_values(&call->op, pattern, a, UPDATES) &&
           (f.values = sparse_allocate(count, sizeof *f.values)) &&
           (f.pivots = sparse_allocate(a->rows, sizeof *f.pivots));
    if (done) {
        for (int64_t k = 0; k < count; k++)
            f.values[k] = sparse_value(a, pattern->entries[k].place);
        for (int64_t i = 0; i < a->rows; i++)
            (is_cholesky ? cholesky_row : lu_row)(&f, i);
        for (int64_t k = 0; k < count; k++)
            number_store(a->type, a->values, pattern->entries[k].place, f.values[k]);
        pivot_record(call, f.bad_row);
    }
    pattern_free(pattern);
    free(f.values);
    free(f.pivots);
    return done;
}

static bool run_lu(struct sparse_call *call)
{
    return factor(call, false);
}

static bool run_cholesky(struct sparse_call *call)
{
    return factor(call, true);
}

static int submit(struct legacy *in, bool (*run)(struct sparse_call *call))
{
    const char *name = in->name;
    const struct plan *plan = in->call.plan;
    REQUIRE(plan->stage == ANALYSED);
    in->call.a = legacy_matrix(in, &in->a, in->m, in->m);
    if ((in->call.option = plan->boosts)) {
        in->call.alpha = plan->tolerance;
        in->call.beta = plan->boost;
    }
    return legacy_submit(in, run);
}

static int lu(struct legacy *in)
{
    return submit(in, run_lu);
}

static int cholesky(struct legacy *in)
{
    return submit(in, run_cholesky);
}

static int boost(struct legacy *in)
{
    const char *name = in->name;
    struct plan *plan = in->call.plan;
    REQUIRE(!in->algorithm || (in->alpha && in->beta));
    if ((plan->boosts = in->algorithm)) {
        plan->tolerance = sparse_scalar(in->handle, in->alpha, R_64F);
        plan->boost = sparse_scalar(in->handle, in->beta, in->type);
    }
    return SPARSE_SUCCESS;
}

/* clang-format off */
#define FACTOR(name, Name, function, ...)                                \
    WITH_PIVOTS(name, Name)                                              \
    TYPED(name##_bufferSize, pivot_answer_size, __VA_ARGS__, INFO, SIZE) \
    TYPED(name##_analysis, pivot_analyse, __VA_ARGS__, INFO, POLICY, BUFFER) \
    TYPED(name, function, __VA_ARGS__, INFO, POLICY, BUFFER)
#define BOOST INFO, ARGUMENT(algorithm, ANY_INTEGER), ARGUMENT(alpha, ANY_POINTER), ARGUMENT(beta, ANY_POINTER)

FACTOR(csrilu02, Csrilu02, lu, SQUARE, ENTRIES, MATRIX(a))
FACTOR(csric02, Csric02, cholesky, SQUARE, ENTRIES, MATRIX(a))
FACTOR(bsrilu02, Bsrilu02, lu, DIRECTION, SQUARE, ENTRIES, MATRIX(a), BLOCK(a))
FACTOR(bsric02, Bsric02, cholesky, DIRECTION, SQUARE, ENTRIES, MATRIX(a), BLOCK(a))
TYPED(csrilu02_numericBoost, boost, BOOST)
TYPED(bsrilu02_numericBoost, boost, BOOST)
/* clang-format on */
