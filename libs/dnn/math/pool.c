/* Pooling and its gradient. A piece is one channel of one image, as packed doubles. */
#include "libs/dnn/math/layers.h"

bool pool_fits(const struct pool *pool, const struct tensor *x, const struct tensor *y)
{
    bool fits = x->rank == pool->window.dimensions + 2 && y->rank == x->rank &&
                x->size[0] == y->size[0] && x->size[1] == y->size[1];
    for (int i = 2; fits && i < x->rank; i++)
        fits = y->size[i] == window_places(&pool->window, i - 2, x->size[i], pool->taps[i - 2]);
    return fits;
}

struct pooling {
    const struct pool *pool;
    const struct tensor *x, *y, *choices, *dx; /* going backward, y is dy */
    struct blend blend;
};

/* One window as it is scanned. */
struct scan {
    const struct pool *pool;
    const struct tensor *image;
    int64_t start[MOST_SPATIAL];
    const double *x;
    double *dx, gradient; /* with dx, the gradient goes to the chosen tap, or to all if it is -1 */
    double value, count;
    int64_t choice;
};

/* The offset is -1 in the padding. */
static void visit(struct scan *scan, int64_t tap, int64_t offset)
{
    if (scan->dx) {
        if (offset >= 0 && (scan->choice < 0 || scan->choice == tap))
            scan->dx[offset] += scan->gradient;
        return;
    }
    double value = offset >= 0 && scan->x ? scan->x[offset] : 0;
    scan->count += offset >= 0;
    if (scan->pool->kind != POOL_MAX) {
        scan->value += value;
    } else if (value > scan->value || (isnan(value) ? scan->pool->spreads_nan : scan->choice < 0)) {
        scan->value = value;
        scan->choice = tap;
    }
}

static void scan_axis(struct scan *scan, int axis, int64_t tap, int64_t offset)
{
    const struct pool *pool = scan->pool;
    int64_t size = scan->image->size[2 + axis], start = scan->start[axis], taps = pool->taps[axis];
    bool skips = pool->padding == PAD_NOTHING;
    for (int64_t i = skips ? MAX(-start, 0) : 0; i < (skips ? MIN(taps, size - start) : taps);
         i++) {
        int64_t at = pool->padding == PAD_EDGE ? MIN(MAX(start + i, 0), size - 1) : start + i;
        int64_t inner = offset < 0 || at < 0 || at >= size ? -1 : offset * size + at;
        if (axis + 1 < MIN(pool->window.dimensions, MOST_SPATIAL))
            scan_axis(scan, axis + 1, tap * taps + i, inner);
        else
            visit(scan, tap * taps + i, inner);
    }
}

static struct tensor plane_of(const struct tensor *tensor, size_t index)
{
    struct tensor image = tensor_narrow(tensor, 0, (int64_t)index / tensor->size[1], 1);
    return tensor_narrow(&image, 1, (int64_t)index % tensor->size[1], 1);
}

static struct tensor load_plane(const struct tensor *tensor, size_t index, bool is_read)
{
    if (!tensor)
        return (struct tensor){0};
    struct tensor plane = plane_of(tensor, index);
    return is_read ? tensor_packed_as(&plane, ELEMENT_DOUBLE, false)
                   : tensor_allocate(&plane, ELEMENT_DOUBLE, false);
}

static bool store_plane(const struct tensor *tensor, size_t index, struct blend blend,
                        const struct tensor *values)
{
    struct tensor plane = plane_of(tensor, index);
    return tensor_copy(&plane, blend, values);
}

static bool pool_plane(const void *data, size_t index)
{
    const struct pooling *work = data;
    const struct pool *pool = work->pool;
    TEMPORARY x = load_plane(work->x, index, true);
    TEMPORARY y = load_plane(work->y, index, work->dx);
    TEMPORARY choices = load_plane(work->choices, index, work->dx);
    TEMPORARY dx = load_plane(work->dx, index, false);
    if (!y.data || (work->x && !x.data) || (work->choices && !choices.data) ||
        (work->dx && !tensor_fill(&dx, 0)))
        return false;
    double *values = (double *)y.data, *chosen = (double *)choices.data;
    for (int64_t i = 0, count = tensor_count(&y); i < count; i++) {
        struct scan scan = {pool, work->x ?: work->dx, .x = (const double *)x.data,
                            .value = pool->kind == POOL_MAX ? -INFINITY : 0, .choice = -1};
        double all = 1;
        for (int axis = 0; axis < pool->window.dimensions; axis++) {
            int64_t place = i / y.stride[2 + axis] % y.size[2 + axis];
            scan.start[axis] = place * pool->window.stride[axis] - pool->window.before[axis];
            /* A window that hangs over the padding's end counts only up to there. */
            int64_t room = scan.image->size[2 + axis] + pool->window.after[axis] - scan.start[axis];
            all *= (double)MAX(MIN(pool->taps[axis], room), 1);
        }
        scan_axis(&scan, 0, 0, 0);
        double divisor = pool->kind == POOL_MAX ? 1 : pool->kind == POOL_AVERAGE ? scan.count : all;
        if (dx.data) {
            scan.dx = (double *)dx.data;
            scan.gradient = values[i] / divisor;
            if (pool->kind == POOL_MAX)
                scan.choice = MAX(chosen ? (int64_t)chosen[i] : scan.choice, 0);
            scan_axis(&scan, 0, 0, 0);
        } else {
            values[i] = scan.value / MAX(divisor, 1);
            if (chosen)
                chosen[i] = (double)scan.choice;
        }
    }
    if (work->dx)
        return store_plane(work->dx, index, work->blend, &dx);
    return store_plane(work->y, index, work->blend, &y) &&
           (!work->choices || store_plane(work->choices, index, REPLACE, &choices));
}

bool pool_forward(const struct pool *pool, const struct tensor *x, const struct tensor *y,
                  const struct tensor *choices, struct blend blend)
{
    return dnn_share(y->size[0] * y->size[1], pool_plane,
                     &(struct pooling){pool, x, y, choices, NULL, blend});
}

bool pool_backward(const struct pool *pool, const struct tensor *x, const struct tensor *choices,
                   const struct tensor *dy, const struct tensor *dx, struct blend blend)
{
    return dnn_share(dy->size[0] * dy->size[1], pool_plane,
                     &(struct pooling){pool, x, dy, choices, dx, blend});
}
