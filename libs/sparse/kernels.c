#include "libs/sparse/kernels.h"

#include "base/x86/attributes.h"

#include <sys/param.h>

#define INLINE __attribute__((always_inline)) static inline

/* A running total takes about this many terms before it joins a more precise one. */
enum { RUN = 64 };

/* What the loops need of a product. A caller that sets members to constants gets its own loops. */
struct walk {
    struct indices major, minor;
    uint64_t base, count, length; /* the last two bound the offsets and the indices */
    int64_t height, width, down, across;
    const void *values, *b;
    int64_t b_step;
    void *c;
    int64_t c_down, c_across;
    bool is_vector; /* one contiguous column, and no blocks */
};

INLINE struct walk walk_of(const struct sparse *a, const struct dense *b, const struct dense *c)
{
    return (struct walk){
        .major = a->major,
        .minor = a->minor,
        .base = a->descr.base,
        .count = a->count,
        .length = sparse_line_length(a),
        .height = a->block_height,
        .width = a->block_width,
        .down = sparse_place_in_block(a, 1, 0),
        .across = sparse_place_in_block(a, 0, 1),
        .values = a->values,
        .b = b->data,
        .b_step = b->step,
        .c = c->data,
        .c_down = dense_place(c, 1, 0),
        .c_across = dense_place(c, 0, 1),
    };
}

INLINE struct walk without_blocks(struct walk walk)
{
    walk.height = walk.width = 1;
    return walk;
}

INLINE struct walk for_vector(struct walk walk, bool wide)
{
    walk.b_step = 1;
    walk.major.wide = walk.minor.wide = wide;
    walk.is_vector = true;
    return without_blocks(walk);
}

/* False if the line's offsets are wild. */
INLINE bool find_line(const struct walk *walk, int64_t line, int64_t *first, int64_t *end)
{
    uint64_t from = index_get(walk->major, line) - walk->base;
    uint64_t to = index_get(walk->major, line + 1) - walk->base;
    *first = (int64_t)from;
    *end = (int64_t)to;
    return from <= to && to <= walk->count;
}

#define VALUE float
#define TOTAL double
#define TYPED(name) name##_float
#include "libs/sparse/kernels.inc"

#define VALUE double
#define TOTAL double
#define TYPED(name) name##_double
#include "libs/sparse/kernels.inc"

#define VALUE float complex
#define TOTAL double complex
#define TYPED(name) name##_float_complex
#include "libs/sparse/kernels.inc"

#define VALUE double complex
#define TOTAL double complex
#define TYPED(name) name##_double_complex
#include "libs/sparse/kernels.inc"

const struct kernels *sparse_kernels(enum number_type working_type)
{
    static const struct kernels *const kernels[] = {
        [R_32F] = &kernels_float,
        [R_64F] = &kernels_double,
        [C_32F] = &kernels_float_complex,
        [C_64F] = &kernels_double_complex,
    };
    return kernels[working_type];
}
