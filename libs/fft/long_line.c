/* Transforms one long line. Each step is shared among the workers: the two passes of a split, and
 * the sweeps of Bluestein's method and of real transforms, which are as those of group.c. */
#include "libs/fft/line.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SWEEP_PIECE = 1 << 14 };

struct sweep {
    const struct line_plan *plan;
    struct lines from, to;
    int64_t count;
};

static inline double complex get(const struct sweep *sweep, int64_t index)
{
    const struct lines *from = &sweep->from;
    int64_t at = index * from->step, other = at + from->imaginary;
    const float *floats = (const float *)from->data;
    const double *doubles = (const double *)from->data;
    bool is_single = sweep->plan->precision == R_32F;
    double imaginary = !from->imaginary ? 0 : is_single ? floats[other] : doubles[other];
    return __builtin_complex(is_single ? floats[at] : doubles[at],
                             from->conjugated ? -imaginary : imaginary);
}

static inline void set(const struct sweep *sweep, int64_t index, double complex value)
{
    const struct lines *to = &sweep->to;
    int64_t at = index * to->step;
    double imaginary = to->conjugated ? 0 - cimag(value) : cimag(value);
    /* Where there is no imaginary part, the real one replaces it. */
    if (sweep->plan->precision == R_32F) {
        ((float *)to->data)[at + to->imaginary] = (float)imaginary;
        ((float *)to->data)[at] = (float)creal(value);
    } else {
        ((double *)to->data)[at + to->imaginary] = imaginary;
        ((double *)to->data)[at] = creal(value);
    }
}

/* Defines a function that runs the statement for each k below a count. */
#define SWEEP(name, ...)                                                               \
    __attribute__((flatten)) static bool name##_piece(const void *data, size_t piece)  \
    {                                                                                  \
        const struct sweep copy = *(const struct sweep *)data, *sweep = &copy;         \
        int64_t first = (int64_t)piece * SWEEP_PIECE;                                  \
        for (int64_t k = first; k < MIN(first + SWEEP_PIECE, sweep->count); k++)       \
            __VA_ARGS__;                                                               \
        return true;                                                                   \
    }                                                                                  \
    static bool name(const struct line_plan *plan, struct lines from, struct lines to, \
                     int64_t count)                                                    \
    {                                                                                  \
        struct sweep sweep = {plan, from, to, count};                                  \
        return lib_op_share(howmany(count, SWEEP_PIECE), name##_piece, &sweep);        \
    }

/* ---- Complex lines ---- */

/* `scratch` has room for the line. */
static bool transform_split(const struct split *split, struct lines from, struct lines to,
                            char *scratch)
{
    int64_t height = split->columns.length, width = split->rows.length;
    struct pass columns = {&split->columns, from, dense_line(scratch), {1, 1, width}, split};
    columns.from.strides[2] = from.step;
    columns.from.step *= width;
    columns.to.strides[2] = 2 * height;
    struct pass rows = {&split->rows, dense_line(scratch), to, .counts = {1, 1, height}};
    rows.from.strides[2] = 2;
    rows.from.step *= height;
    rows.to.strides[2] = to.step;
    rows.to.step *= height;
    return pass_run(&columns) && pass_run(&rows);
}

SWEEP(modulate, set(sweep, k, k < sweep->plan->core ? get(sweep, k) * sweep->plan->chirp[k] : 0))
SWEEP(filter, set(sweep, k, conj(get(sweep, k) * sweep->plan->response[k])))
SWEEP(demodulate, set(sweep, k, conj(get(sweep, k)) * sweep->plan->chirp[k]))

static size_t bytes_for(const struct line_plan *plan, int64_t count)
{
    return 2 * count * number_size(plan->precision);
}

static bool transform_core(const struct line_plan *plan, struct lines from, struct lines to,
                           char *scratch)
{
    if (!plan->padded)
        return transform_split(plan->split, from, to, scratch);
    struct lines padded = dense_line(scratch + bytes_for(plan, plan->padded));
    return modulate(plan, from, padded, plan->padded) &&
           transform_split(plan->split, padded, padded, scratch) &&
           filter(plan, padded, padded, plan->padded) &&
           transform_split(plan->split, padded, padded, scratch) &&
           demodulate(plan, padded, to, plan->core);
}

/* ---- Real lines ---- */

static inline void untangle(const struct sweep *sweep, int64_t k, double scale)
{
    int64_t mirror = sweep->plan->core - k;
    double complex a = get(sweep, k), b = get(sweep, mirror), even = (a + conj(b)) * scale;
    double complex odd = __builtin_complex(cimag(a) + cimag(b), creal(b) - creal(a)) *
                         roots_get(&sweep->plan->roots, k) * scale;
    set(sweep, k, even + odd);
    set(sweep, mirror, conj(even - odd));
}

static inline void split_ends(const struct sweep *sweep)
{
    double complex first = get(sweep, 0);
    set(sweep, 0, creal(first) + cimag(first));
    set(sweep, sweep->plan->core, creal(first) - cimag(first));
}

static inline void join_ends(const struct sweep *sweep)
{
    double first = creal(get(sweep, 0)), last = creal(get(sweep, sweep->plan->core));
    set(sweep, 0, __builtin_complex(first + last, last - first));
}

static inline void mirror(const struct sweep *sweep, int64_t k)
{
    set(sweep, k, get(sweep, k));
    set(sweep, sweep->plan->length - k, conj(get(sweep, k)));
}

SWEEP(from_pairs, k ? untangle(sweep, k, 0.5) : split_ends(sweep))
SWEEP(to_pairs, k ? untangle(sweep, k, 1) : join_ends(sweep))
SWEEP(take_half, set(sweep, k, k ? get(sweep, k) : creal(get(sweep, 0))))
SWEEP(make_whole, k ? mirror(sweep, k) : set(sweep, 0, creal(get(sweep, 0))))

/* `whole` has room for the core. */
static bool transform_real(const struct line_plan *plan, struct lines from, struct lines to,
                           struct lines whole, char *scratch)
{
    int64_t half = plan->core / 2 + 1;
    bool is_odd = plan->core == plan->length;
    if (to.imaginary && is_odd)
        return transform_core(plan, from, whole, scratch) && take_half(plan, whole, to, half);
    if (to.imaginary)
        return transform_core(plan, in_pairs(from), to, scratch) && from_pairs(plan, to, to, half);
    if (is_odd)
        return make_whole(plan, from, whole, half) && transform_core(plan, whole, to, scratch);
    return to_pairs(plan, from, whole, half) && transform_core(plan, whole, in_pairs(to), scratch);
}

bool long_line_transform(const struct line_plan *plan, struct lines from, struct lines to)
{
    enum { CACHE_LINE = 64 };
    size_t size = bytes_for(plan, plan->padded ? 2 * plan->padded : plan->core);
    size_t more = plan->is_real ? bytes_for(plan, plan->core) : 0;
    char *scratch = aligned_alloc(CACHE_LINE, roundup(size + more, CACHE_LINE));
    bool done = scratch &&
                (plan->is_real ? transform_real(plan, from, to, dense_line(scratch + size), scratch)
                               : transform_core(plan, from, to, scratch));
    free(scratch);
    return done;
}
