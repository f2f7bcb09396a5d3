/* The forward transform of many lines of one length, on all workers and in O(n log n) for any n.
 *
 * Short lines go through KISS FFT in groups, one line in each lane of a vector (group.c). A long
 * line is taken as a matrix, whose columns and rows are short lines (long_line.c). Which of the two
 * it is depends only on the plan, so the results are the same with any number of workers. */
#ifndef HOSTWARP_LIBS_FFT_LINE_H
#define HOSTWARP_LIBS_FFT_LINE_H

#include "libs/common/lib_op.h"
#include "libs/fft/roots.h"

struct line_plan {
    enum number_type precision; /* R_32F or R_64F */
    bool is_real;               /* one side is, and the other holds length / 2 + 1 elements */
    int64_t length;
    /* That of the complex transform inside. The real numbers of a short line go in pairs if there
     * is an even number of them, and the roots of the length then untangle the result. */
    int64_t core;
    struct roots roots;

    /* Bluestein's convolution, if the core has large prime factors. Otherwise 0 and NULL. */
    int64_t padded;
    double complex *chirp, *response;

    /* One of these two transforms the padded length, or else the core. Neither does if it is 1. */
    void *kiss;
    struct split *split;
    const struct group_code *code;
    bool is_shareable; /* threads may use `kiss` at once */
};

/* The "four-step" method. The line is a matrix in row order: its columns are transformed, element
 * (k, j) is multiplied by root j k, and the rows are transformed. The result is in column order.
 * The columns of a real line are real, and so leave only half the rows. */
struct split {
    struct line_plan columns, rows;
    struct roots roots;
    void *twists; /* for each k, a vector of the roots j k of the first few j */
};

/* `count` says how many lines a pass will have. False if memory ran out; release it even then. */
bool line_plan_make(struct line_plan *plan, enum number_type precision, bool is_real,
                    int64_t length, int64_t count);
void line_plan_release(struct line_plan *plan);

enum { OUTER_RANK = 3, FFT_CACHE_LINE = 64 };

/* Lines in memory. Distances are in real numbers of the plan's precision. */
struct lines {
    char *data;
    int64_t step;      /* along a line */
    int64_t imaginary; /* from an element's real part, or 0 if it has no other */
    bool conjugated;   /* as it is read or written, which makes the transform the inverse one */
    int64_t strides[OUTER_RANK];
};

/* A line's output may lie on its own input, but not on another's. */
struct pass {
    const struct line_plan *plan;
    struct lines from, to;
    int64_t counts[OUTER_RANK]; /* the last varies fastest */
    /* Only in the passes of a split. The results of the first are multiplied by its roots. */
    const struct split *twisted_by;
    /* The spectrum of a real line has no second half, so there each row of it goes on backwards. */
    struct lines from_half, to_half; /* unless their data are NULL */
};

/* These are false if memory ran out. */
bool pass_run(const struct pass *pass);
bool long_line_transform(const struct line_plan *plan, struct lines from, struct lines to);

/* The work on short lines, in one precision and for one set of instructions. */
struct group_code {
    void *(*create)(size_t length);
    void (*destroy)(void *kiss);
    bool (*transform)(const struct pass *pass, int64_t first_line, int64_t end);
};

static inline int64_t lanes_in(enum number_type precision)
{
    return FFT_VECTOR_SIZE / (precision == R_32F ? 4 : 8);
}

/* One line of complex numbers, with no gaps. */
static inline struct lines dense_line(void *data)
{
    return (struct lines){.data = data, .step = 2, .imaginary = 1};
}

/* The indices of a line, from its number. */
static inline void pass_locate(const struct pass *pass, int64_t line, int64_t *indices)
{
    for (int i = OUTER_RANK - 1; i >= 0; line /= pass->counts[i--])
        indices[i] = line % pass->counts[i];
}

static inline int64_t lines_offset(const struct lines *lines, const int64_t *indices)
{
    return indices[0] * lines->strides[0] + indices[1] * lines->strides[1] +
           indices[2] * lines->strides[2];
}

#endif
