/* Transforms short lines in groups, one line in each lane of a vector. Lanes never mix, so a NaN in
 * one line stays there. libs/fft/kiss.h says how this file is compiled. */
#include "libs/fft/kiss.h"
#include "libs/fft/line.h"

#include <stdlib.h>
#include <sys/param.h>

/* From two vectors of complex numbers to their parts, and back. */
#if LANES == 8
#define REAL_PARTS 0, 2, 4, 6, 8, 10, 12, 14
#define IMAGINARY_PARTS 1, 3, 5, 7, 9, 11, 13, 15
#define FIRST_NUMBERS 0, 8, 1, 9, 2, 10, 3, 11
#define LAST_NUMBERS 4, 12, 5, 13, 6, 14, 7, 15
#else
#define REAL_PARTS 0, 2, 4, 6
#define IMAGINARY_PARTS 1, 3, 5, 7
#define FIRST_NUMBERS 0, 4, 1, 5
#define LAST_NUMBERS 2, 6, 3, 7
#endif
typedef lanes unaligned_lanes __attribute__((aligned(sizeof(REAL)), may_alias));

#define FOREACH_LANE_DOWNWARDS(lane) \
    _Pragma("GCC unroll 8") for (int lane = LANES - 1; lane >= 0; lane--)

struct group {
    const struct pass *pass;
    const void *kiss;
    int64_t first_line;
    /* Lanes to spare repeat the first line, whose own lane is stored last. */
    REAL *from[LANES], *to[LANES], *half[LANES];
    struct element *values, *spare;
};

static inline struct element product(struct element a, struct element b)
{
    return (struct element){a.real * b.real - a.imaginary * b.imaginary,
                            a.real * b.imaginary + a.imaginary * b.real};
}

static inline struct element scaled(struct element a, double complex factor)
{
    return product(
        a, (struct element){(REAL)creal(factor) - (lanes){0}, (REAL)cimag(factor) - (lanes){0}});
}

static inline struct element conjugate(struct element a)
{
    return (struct element){a.real, 0 - a.imaginary}; /* a plain minus would make -0 of 0 */
}

static inline lanes gather(REAL *const *starts, int64_t offset)
{
    lanes values = {0};
    FOREACH_LANE_DOWNWARDS(lane)
    values[lane] = starts[lane][offset];
    return values;
}

static inline void scatter(REAL *const *starts, int64_t offset, lanes values)
{
    FOREACH_LANE_DOWNWARDS(lane)
    starts[lane][offset] = values[lane];
}

/* Whether the lines are the columns of a dense complex matrix, so that whole vectors can move. */
static bool are_neighbours(REAL *const *starts, const struct lines *lines)
{
    bool adjoin = lines->imaginary == 1;
    for (int lane = 1; adjoin && lane < LANES; lane++)
        adjoin = starts[lane] == starts[0] + 2 * lane;
    return adjoin;
}

static void load(REAL *const *starts, struct lines from, struct element *values, int64_t count)
{
    bool in_vectors = are_neighbours(starts, &from);
    for (int64_t i = 0; i < count; i++) {
        struct element value = {0};
        if (in_vectors) {
            const unaligned_lanes *pair = (const unaligned_lanes *)(starts[0] + i * from.step);
            value.real = __builtin_shufflevector(pair[0], pair[1], REAL_PARTS);
            value.imaginary = __builtin_shufflevector(pair[0], pair[1], IMAGINARY_PARTS);
        } else {
            value.real = gather(starts, i * from.step);
            if (from.imaginary)
                value.imaginary = gather(starts, i * from.step + from.imaginary);
        }
        values[i] = from.conjugated ? conjugate(value) : value;
    }
}

static void store(REAL *const *starts, struct lines to, const struct element *values, int64_t count)
{
    bool in_vectors = are_neighbours(starts, &to);
    for (int64_t i = 0; i < count; i++) {
        struct element value = to.conjugated ? conjugate(values[i]) : values[i];
        if (in_vectors) {
            unaligned_lanes *pair = (unaligned_lanes *)(starts[0] + i * to.step);
            pair[0] = __builtin_shufflevector(value.real, value.imaginary, FIRST_NUMBERS);
            pair[1] = __builtin_shufflevector(value.real, value.imaginary, LAST_NUMBERS);
        } else {
            scatter(starts, i * to.step, value.real);
            if (to.imaginary)
                scatter(starts, i * to.step + to.imaginary, value.imaginary);
        }
    }
}

/* Takes real lines as complex ones of half the length. */
static struct lines in_pairs(struct lines lines)
{
    lines.imaginary = lines.step;
    lines.step *= 2;
    return lines;
}

static void call_kiss(struct group *group)
{
    struct element *input = group->values;
    kiss_transform(group->kiss, input, group->spare);
    group->values = group->spare;
    group->spare = input;
}

static void convolve(struct group *group)
{
    const struct line_plan *plan = group->pass->plan;
    for (int64_t k = 0; k < plan->padded; k++)
        group->values[k] =
            k < plan->core ? scaled(group->values[k], plan->chirp[k]) : (struct element){0};
    call_kiss(group);
    for (int64_t k = 0; k < plan->padded; k++)
        group->values[k] = conjugate(scaled(group->values[k], plan->response[k]));
    call_kiss(group);
    for (int64_t k = 0; k < plan->core; k++)
        group->values[k] = scaled(conjugate(group->values[k]), plan->chirp[k]);
}

static void transform_core(struct group *group)
{
    if (group->pass->plan->padded)
        convolve(group);
    else if (group->kiss)
        call_kiss(group);
}

/* Turns the transform of real numbers in pairs into that of the numbers themselves, with a scale
 * of 1/2. The same sums on the conjugates go the other way. This leaves out both ends. */
static void untangle(const struct line_plan *plan, struct element *values, REAL scale)
{
    for (int64_t k = 1; 2 * k <= plan->core; k++) {
        struct element a = values[k], b = values[plan->core - k];
        struct element even = {(a.real + b.real) * scale, (a.imaginary - b.imaginary) * scale};
        struct element odd = scaled((struct element){a.imaginary + b.imaginary, b.real - a.real},
                                    roots_get(&plan->roots, k) * scale);
        values[k] = (struct element){even.real + odd.real, even.imaginary + odd.imaginary};
        values[plan->core - k] =
            (struct element){even.real - odd.real, odd.imaginary - even.imaginary};
    }
}

static void twist(const struct group *group, int64_t count)
{
    const struct split *split = group->pass->twisted_by;
    for (int64_t k = 0; split && k < count; k++) {
        const struct element *twists = split->twists;
        double complex first = roots_get(&split->roots, group->first_line * k);
        group->values[k] = product(group->values[k], scaled(twists[k], first));
    }
}

static void transform_from_real(struct group *group)
{
    const struct pass *pass = group->pass;
    int64_t core = pass->plan->core, length = pass->plan->length;
    load(group->from, core < length ? in_pairs(pass->from) : pass->from, group->values, core);
    transform_core(group);
    struct element *values = group->values, first = values[0];
    values[0].imaginary = (lanes){0};
    if (core < length) {
        untangle(pass->plan, values, (REAL)0.5);
        values[0].real = first.real + first.imaginary;
        values[core] = (struct element){.real = first.real - first.imaginary};
    }
    twist(group, length / 2 + 1);
    store(group->to, pass->to, values, length / 2 + 1);
}

static void transform_to_real(struct group *group)
{
    const struct pass *pass = group->pass;
    int64_t core = pass->plan->core, length = pass->plan->length;
    struct element *values = group->values;
    load(group->from, pass->from, values, length / 2 + 1);
    if (core < length) {
        untangle(pass->plan, values, 1);
        values[0] = (struct element){values[0].real + values[core].real,
                                     values[core].real - values[0].real};
    } else {
        values[0].imaginary = (lanes){0};
        for (int64_t k = 1; 2 * k < length; k++)
            values[length - k] = conjugate(values[k]);
    }
    transform_core(group);
    store(group->to, core < length ? in_pairs(pass->to) : pass->to, group->values, core);
}

static void transform_complex(struct group *group)
{
    const struct pass *pass = group->pass;
    int64_t length = pass->plan->length;
    int64_t count = pass->from_half.data ? (length + 1) / 2 : length;
    load(group->from, pass->from, group->values, count);
    if (count < length)
        load(group->half, pass->from_half, group->values + count, length - count);
    transform_core(group);
    twist(group, length);
    count = pass->to_half.data ? (length + 1) / 2 : length;
    store(group->to, pass->to, group->values, count);
    if (count < length)
        store(group->half, pass->to_half, group->values + count, length - count);
}

/* Takes the next `count` lines, and moves the indices past them. */
static void take_lines(struct group *group, int64_t *indices, int64_t count)
{
    const struct pass *pass = group->pass;
    const struct lines *half = pass->from_half.data ? &pass->from_half : &pass->to_half;
    for (int lane = 0; lane < LANES; lane++) {
        if (lane >= count) {
            group->half[lane] = group->half[0];
            group->from[lane] = group->from[0];
            group->to[lane] = group->to[0];
            continue;
        }
        group->from[lane] = (REAL *)pass->from.data + lines_offset(&pass->from, indices);
        group->to[lane] = (REAL *)pass->to.data + lines_offset(&pass->to, indices);
        if (half->data)
            group->half[lane] = (REAL *)half->data + lines_offset(half, indices);
        for (int i = OUTER_RANK - 1; i >= 0 && ++indices[i] == pass->counts[i]; i--)
            indices[i] = 0;
    }
}

static bool transform_lines(const struct pass *pass, int64_t first_line, int64_t end)
{
    const struct line_plan *plan = pass->plan;
    int64_t room = (plan->padded ?: plan->core) + 1, indices[OUTER_RANK];
    struct element *memory = aligned_alloc(sizeof(*memory), 2 * room * sizeof(*memory));
    void *own = plan->kiss && !plan->is_shareable ? kiss_copy(plan->kiss) : NULL;
    bool is_ready = memory && (own || !plan->kiss || plan->is_shareable);
    pass_locate(pass, first_line, indices);
    for (int64_t line = first_line; is_ready && line < end; line += LANES) {
        struct group group = {pass, own ?: plan->kiss, line, .values = memory,
                              .spare = memory + room};
        take_lines(&group, indices, end - line);
        if (!plan->is_real)
            transform_complex(&group);
        else if (pass->to.imaginary)
            transform_from_real(&group);
        else
            transform_to_real(&group);
    }
    kiss_destroy(own);
    free(memory);
    return is_ready;
}

const struct group_code IN_VARIANT(group_code, VARIANT) = {kiss_create, kiss_destroy,
                                                           transform_lines};
