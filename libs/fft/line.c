/* Chooses the method for a length, and shares out a pass. */
#include "libs/fft/line.h"

#include "base/x86/cpu.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

extern const struct group_code group_code_float_sse2, group_code_float_avx2;
extern const struct group_code group_code_double_sse2, group_code_double_avx2;

enum {
    LONGEST_ALWAYS_SHORT = 1024, /* up to here, idle lanes and workers cost little */
    LONGEST_SHORT = 1 << 15,     /* above this, a group overflows the caches */
    MANY_LINES = 64,
    SHORTEST_COLUMN = 8, /* of a split: fewer rows would leave lanes idle */
    /* KISS FFT takes p steps an element for a prime factor p above 5. Bluestein's method takes as
     * long as this many. */
    BLUESTEIN_STEPS = 24,
    PIECE_LENGTH = 4096, /* in vectors */
};

/* The sum of the prime factors above 5, or some large number if that sum is large. */
static int64_t slow_steps(int64_t length)
{
    int64_t sum = 0;
    for (int factor = 2; factor <= BLUESTEIN_STEPS; factor++) {
        for (; length % factor == 0; length /= factor)
            sum += factor > 5 ? factor : 0;
    }
    return length == 1 ? sum : length;
}

static int64_t next_fast_length(int64_t least)
{
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives < 2 * least; fives *= 5) {
        for (int64_t odd = fives; odd < 2 * least; odd *= 3) {
            int64_t length = 4 * odd;
            while (length < least)
                length *= 2;
            best = MIN(best, length);
        }
    }
    return best;
}

/* The divisor next below the square root. */
static int64_t column_length(int64_t length)
{
    int64_t divisor = (int64_t)sqrt((double)length);
    while (length % divisor)
        divisor--;
    return divisor;
}

static bool can_split(int64_t length)
{
    int64_t column = column_length(length);
    return column >= SHORTEST_COLUMN && length / column <= MAX(LONGEST_SHORT, 8 * column);
}

/* The identity jk = (j^2 + k^2 - (k - j)^2) / 2 makes the transform a convolution with a chirp,
 * and a convolution may be padded to a length that we choose. */
static bool make_convolution(struct line_plan *plan)
{
    int64_t length = plan->core, padded = plan->padded = next_fast_length(2 * length - 1);
    double complex *chirp = plan->chirp = calloc(length, sizeof(*chirp));
    double complex *filter = plan->response = calloc(padded, sizeof(*filter));
    struct roots roots = {0};
    struct line_plan exact = {0};
    bool made = chirp && filter && roots_make(&roots, 2 * length) &&
                line_plan_make(&exact, R_64F, false, padded, 1);
    for (int64_t k = 0, square = 0; made && k < length; k++) {
        chirp[k] = roots_get(&roots, square);
        filter[k] = filter[k ? padded - k : 0] = conj(chirp[k]) / (double)padded;
        square = (square + 2 * k + 1) % (2 * length);
    }
    made = made && pass_run(&(struct pass){&exact, dense_line(filter), dense_line(filter),
                                           .counts = {1, 1, 1}});
    line_plan_release(&exact);
    roots_release(&roots);
    return made;
}

static bool make(struct line_plan *plan, enum number_type precision, bool is_real, int64_t length,
                 int64_t longest_short);

static bool make_split(struct split *split, enum number_type precision, bool is_real,
                       int64_t length)
{
    int64_t column = column_length(length), row = length / column, lanes = lanes_in(precision);
    if (!make(&split->columns, precision, is_real, column, INT64_MAX) ||
        !make(&split->rows, precision, false, row, INT64_MAX) ||
        !roots_make(&split->roots, length) ||
        !(split->twists = aligned_alloc(FFT_VECTOR_SIZE, row * 2 * FFT_VECTOR_SIZE)))
        return false;
    for (int64_t k = 0; k < row; k++) {
        for (int64_t j = 0; j < lanes; j++) {
            double complex root = roots_get(&split->roots, j * k);
            number_store(precision, split->twists, 2 * k * lanes + j, creal(root));
            number_store(precision, split->twists, (2 * k + 1) * lanes + j, cimag(root));
        }
    }
    return true;
}

/* Neither variant fuses a product with a sum, so both give the same bits. */
static const struct group_code *code_for(enum number_type precision)
{
    if (cpu_has_avx2())
        return precision == R_32F ? &group_code_float_avx2 : &group_code_double_avx2;
    return precision == R_32F ? &group_code_float_sse2 : &group_code_double_sse2;
}

static bool make(struct line_plan *plan, enum number_type precision, bool is_real, int64_t length,
                 int64_t longest_short)
{
    int64_t core = is_real && length % 2 == 0 ? length / 2 : length;
    bool is_long = core > longest_short;
    if (is_long)
        core = length;
    *plan = (struct line_plan){precision, is_real, length, core, .code = code_for(precision)};
    if (core != length && !roots_make(&plan->roots, length))
        return false;
    if ((is_long ? !can_split(core) : slow_steps(core) > BLUESTEIN_STEPS) &&
        !make_convolution(plan))
        return false;
    int64_t inner = plan->padded ?: core;
    if (is_long)
        return (plan->split = calloc(1, sizeof(*plan->split))) &&
               make_split(plan->split, precision, is_real && !plan->padded, inner);
    plan->is_shareable = slow_steps(inner) == 0;
    return inner == 1 || (plan->kiss = plan->code->create(inner));
}

bool line_plan_make(struct line_plan *plan, enum number_type precision, bool is_real,
                    int64_t length, int64_t count)
{
    return make(plan, precision, is_real, length,
                count < MANY_LINES ? LONGEST_ALWAYS_SHORT : LONGEST_SHORT);
}

void line_plan_release(struct line_plan *plan)
{
    if (plan->kiss)
        plan->code->destroy(plan->kiss);
    if (plan->split) {
        line_plan_release(&plan->split->columns);
        line_plan_release(&plan->split->rows);
        roots_release(&plan->split->roots);
        free(plan->split->twists);
        free(plan->split);
    }
    roots_release(&plan->roots);
    free(plan->chirp);
    free(plan->response);
}

/* ---- Passes ---- */

static int64_t line_count(const struct pass *pass)
{
    return pass->counts[0] * pass->counts[1] * pass->counts[2];
}

static int64_t lines_in_piece(const struct line_plan *plan)
{
    return lanes_in(plan->precision) * howmany(PIECE_LENGTH, plan->padded ?: plan->core);
}

static bool run_short_lines(const void *data, size_t piece)
{
    const struct pass *pass = data;
    int64_t count = lines_in_piece(pass->plan), first = (int64_t)piece * count;
    return pass->plan->code->transform(pass, first, MIN(first + count, line_count(pass)));
}

static bool run_long_line(const void *data, size_t line)
{
    const struct pass *pass = data;
    struct lines from = pass->from, to = pass->to;
    int64_t indices[OUTER_RANK], size = (int64_t)number_size(pass->plan->precision);
    pass_locate(pass, (int64_t)line, indices);
    from.data += lines_offset(&from, indices) * size;
    to.data += lines_offset(&to, indices) * size;
    return long_line_transform(pass->plan, from, to);
}

bool pass_run(const struct pass *pass)
{
    enum { TOO_LONG_FOR_ONE_WORKER = 1 << 20 }; /* each worker would need scratch memory for it */
    const struct line_plan *plan = pass->plan;
    size_t count = line_count(pass);
    if (!plan->split)
        return lib_op_share(howmany(count, lines_in_piece(plan)), run_short_lines, pass);
    if (count >= hostwarp_private_worker_count() && plan->core < TOO_LONG_FOR_ONE_WORKER)
        return lib_op_share(count, run_long_line, pass);
    bool done = true;
    for (size_t line = 0; done && line < count; line++)
        done = run_long_line(pass, line);
    return done;
}
