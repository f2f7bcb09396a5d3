/* Transforms one long line. Each step is shared among the workers: the two passes of a split, and
 * the sweeps of Bluestein's method. */
#include "libs/fft/line.h"

#include <stdlib.h>
#include <sys/param.h>

/* ---- Splits ---- */

/* Takes a line as `count` lines whose elements alternate. */
static struct lines interleaved(struct lines line, int64_t count)
{
    line.strides[OUTER_RANK - 1] = line.step;
    line.step *= count;
    return line;
}

/* Lines of this length, one after another. */
static struct lines stacked(char *data, int64_t length)
{
    struct lines lines = dense_line(data);
    lines.strides[OUTER_RANK - 1] = 2 * length;
    return lines;
}

/* Element i of a real line's spectrum is the conjugate of element n - i. */
static struct lines second_half(const struct split *split, struct lines spectrum)
{
    int64_t first = split->columns.length * (split->rows.length / 2);
    spectrum.data += first * spectrum.step * number_size(split->rows.precision);
    spectrum.step = -spectrum.step;
    spectrum.conjugated = !spectrum.conjugated;
    return interleaved(spectrum, split->columns.length);
}

static int64_t row_count(const struct split *split)
{
    return split->columns.is_real ? split->columns.length / 2 + 1 : split->columns.length;
}

/* `scratch` has room for the rows. */
static bool transform_split(const struct split *split, struct lines from, struct lines to,
                            char *scratch)
{
    int64_t height = row_count(split), width = split->rows.length;
    struct pass columns = {&split->columns,
                           interleaved(from, width),
                           stacked(scratch, height),
                           {1, 1, width},
                           .twisted_by = split};
    struct pass rows = {&split->rows, interleaved(dense_line(scratch), height),
                        interleaved(to, split->columns.length), .counts = {1, 1, height}};
    if (split->columns.is_real)
        rows.to_half = second_half(split, to);
    return pass_run(&columns) && pass_run(&rows);
}

/* The same steps in the other order. */
static bool transform_split_to_real(const struct split *split, struct lines from, struct lines to,
                                    char *scratch)
{
    int64_t height = row_count(split), width = split->rows.length;
    struct pass rows = {&split->rows,
                        interleaved(from, split->columns.length),
                        stacked(scratch, width),
                        {1, 1, height},
                        split,
                        .from_half = second_half(split, from)};
    struct pass columns = {&split->columns, interleaved(dense_line(scratch), width),
                           interleaved(to, width), .counts = {1, 1, width}};
    return pass_run(&rows) && pass_run(&columns);
}

/* ---- Bluestein's method, as in group.c ---- */

enum { SWEEP_PIECE = 1 << 14 };
enum sweep_kind { MODULATE, FILTER, DEMODULATE };

struct sweep {
    const struct line_plan *plan;
    enum sweep_kind kind;
    struct lines from, to;
    int64_t count;
};

static inline double complex get(enum number_type type, const struct lines *line, int64_t index)
{
    int64_t at = index * line->step;
    double imaginary =
        line->imaginary ? creal(number_load(type, line->data, at + line->imaginary)) : 0;
    return __builtin_complex(creal(number_load(type, line->data, at)),
                             line->conjugated ? -imaginary : imaginary);
}

static inline void set(enum number_type type, const struct lines *line, int64_t index,
                       double complex value)
{
    int64_t at = index * line->step;
    number_store(type, line->data, at, creal(value));
    if (line->imaginary)
        number_store(type, line->data, at + line->imaginary,
                     line->conjugated ? 0 - cimag(value) : cimag(value));
}

static inline double complex swept(enum number_type type, const struct sweep *sweep, int64_t k)
{
    const struct line_plan *plan = sweep->plan;
    if (sweep->kind == FILTER)
        return conj(get(type, &sweep->from, k) * plan->response[k]);
    if (sweep->kind == DEMODULATE)
        return conj(get(type, &sweep->from, k)) * plan->chirp[k];
    if (k >= plan->length)
        return 0;
    if (plan->is_real && sweep->from.imaginary && 2 * k > plan->length)
        return conj(get(type, &sweep->from, plan->length - k)) * plan->chirp[k];
    return get(type, &sweep->from, k) * plan->chirp[k];
}

/* Each precision gets a loop of its own. */
__attribute__((flatten)) static bool sweep_piece(const void *data, size_t piece)
{
    struct sweep sweep = *(const struct sweep *)data;
    int64_t first = (int64_t)piece * SWEEP_PIECE, end = MIN(first + SWEEP_PIECE, sweep.count);
    if (sweep.plan->precision == R_32F) {
        for (int64_t k = first; k < end; k++)
            set(R_32F, &sweep.to, k, swept(R_32F, &sweep, k));
    } else {
        for (int64_t k = first; k < end; k++)
            set(R_64F, &sweep.to, k, swept(R_64F, &sweep, k));
    }
    return true;
}

static bool run_sweep(struct sweep sweep)
{
    return lib_op_share(howmany(sweep.count, SWEEP_PIECE), sweep_piece, &sweep);
}

static bool convolve(const struct line_plan *plan, struct lines from, struct lines to,
                     struct lines padded, char *scratch)
{
    int64_t results = plan->is_real && to.imaginary ? plan->length / 2 + 1 : plan->length;
    return run_sweep((struct sweep){plan, MODULATE, from, padded, plan->padded}) &&
           transform_split(plan->split, padded, padded, scratch) &&
           run_sweep((struct sweep){plan, FILTER, padded, padded, plan->padded}) &&
           transform_split(plan->split, padded, padded, scratch) &&
           run_sweep((struct sweep){plan, DEMODULATE, padded, to, results});
}

/* ---- The whole ---- */

/* The ends of a real line's spectrum are real, but for rounding errors. */
static void make_ends_real(const struct line_plan *plan, const struct lines *spectrum)
{
    int64_t last = plan->length % 2 ? 0 : plan->length / 2;
    number_store(plan->precision, spectrum->data, spectrum->imaginary, 0);
    number_store(plan->precision, spectrum->data, last * spectrum->step + spectrum->imaginary, 0);
}

bool long_line_transform(const struct line_plan *plan, struct lines from, struct lines to)
{
    const struct split *split = plan->split;
    size_t size = roundup(2 * row_count(split) * split->rows.length * number_size(plan->precision),
                          FFT_CACHE_LINE);
    char *scratch = aligned_alloc(FFT_CACHE_LINE, plan->padded ? 2 * size : size);
    if (!scratch)
        return false;
    bool done = plan->padded   ? convolve(plan, from, to, dense_line(scratch + size), scratch)
                : to.imaginary ? transform_split(split, from, to, scratch)
                               : transform_split_to_real(split, from, to, scratch);
    if (plan->is_real && to.imaginary)
        make_ends_real(plan, &to);
    free(scratch);
    return done;
}
