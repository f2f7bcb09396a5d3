/* The operations that only move elements. */
#include "libs/dnn/graph/graph.h"

/* Whether the reshape is a view that swaps the last two of four axes, as attention has them. */
static bool swaps_last_axes(const struct frame *frame)
{
    const struct tensor *x = &value_of(frame, RESHAPE_X)->tensor,
                        *y = &value_of(frame, RESHAPE_Y)->tensor;
    if (x->rank != 4 || body_integer(frame->node->body, RESHAPE_IS_LOGICAL, 0))
        return false;
    struct tensor swapped = tensor_swap_axes(x, 2, 3);
    bool swaps = tensor_same_shape(&swapped, y);
    for (int i = 2; swaps && i < 4; i++)
        swaps = y->size[i] == 1 || y->stride[i] == swapped.stride[i];
    for (int i = 0; swaps && i < 2; i++)
        swaps = y->size[i] == 1 || y->stride[i] == x->stride[i];
    return swaps;
}

static enum dnn_status check_reshape(const struct frame *frame)
{
    const struct tensor *x = operand(frame, RESHAPE_X), *y = operand(frame, RESHAPE_Y);
    REQUIRE(tensor_count(x) == tensor_count(y), "the numbers of elements differ");
    return DNN_SUCCESS;
}

static bool run_reshape(const struct frame *frame)
{
    const struct tensor *x = operand(frame, RESHAPE_X), *y = operand(frame, RESHAPE_Y);
    if (swaps_last_axes(frame)) {
        struct tensor swapped = tensor_swap_axes(x, 2, 3);
        return tensor_copy(y, REPLACE, &swapped);
    }
    /* The elements keep their order in memory, or in a logical reshape that of their indices. */
    struct tensor from = value_of(frame, RESHAPE_X)->tensor,
                  to = value_of(frame, RESHAPE_Y)->tensor;
    if (body_integer(frame->node->body, RESHAPE_IS_LOGICAL, 0)) {
        tensor_pack(&from, false);
        tensor_pack(&to, false);
    }
    TEMPORARY written = tensor_like(&from, x->type);
    TEMPORARY read = tensor_like(&to, x->type);
    read.data = written.data;
    return tensor_copy(&written, REPLACE, x) && tensor_copy(y, REPLACE, &read);
}

const struct operation reshape_operation = {
    .check = check_reshape, .run = run_reshape, .slices = swaps_last_axes};

static bool view_transposed(const struct frame *frame, struct tensor *view)
{
    const struct tensor *x = operand(frame, TRANSPOSE_X);
    int64_t axes[MAX_RANK];
    unsigned seen = 0;
    *view = *x;
    if (!body_integers(frame->node->body, TRANSPOSE_AXES, x->rank, 0, x->rank - 1, axes))
        return false;
    for (int i = 0; i < x->rank; i++) {
        view->size[i] = x->size[axes[i]];
        view->stride[i] = x->stride[axes[i]];
        seen |= 1U << axes[i];
    }
    return __builtin_popcount(seen) == x->rank &&
           tensor_same_shape(view, operand(frame, TRANSPOSE_Y));
}

static bool view_sliced(const struct frame *frame, struct tensor *view)
{
    const struct body *body = frame->node->body;
    *view = *operand(frame, SLICE_X);
    int64_t starts[MAX_RANK], ends[MAX_RANK], steps[MAX_RANK] = {0};
    bool fits = body_integers(body, SLICE_STARTS, view->rank, 0, INT64_MAX, starts) &&
                body_integers(body, SLICE_ENDS, view->rank, 1, INT64_MAX, ends) &&
                (!body_find(body, SLICE_STEPS) ||
                 body_integers(body, SLICE_STEPS, view->rank, 1, INT32_MAX, steps));
    for (int i = 0; fits && i < view->rank; i++) {
        int64_t step = steps[i] ?: 1;
        if (!(fits = starts[i] < ends[i] && ends[i] <= view->size[i]))
            break;
        *view = tensor_narrow(view, i, starts[i], howmany(ends[i] - starts[i], step));
        view->stride[i] *= view->size[i] > 1 ? step : 1;
    }
    return fits && tensor_same_shape(view, operand(frame, SLICE_Y));
}

static bool find_view(const struct frame *frame, struct tensor *view)
{
    return (frame->node->body->kind == KIND_SLICE ? view_sliced : view_transposed)(frame, view);
}

static enum dnn_status check_view(const struct frame *frame)
{
    struct tensor view;
    REQUIRE(find_view(frame, &view), "the axes or the bounds do not give the output's shape");
    return DNN_SUCCESS;
}

static bool run_view(const struct frame *frame)
{
    struct tensor view;
    enum name output = frame->node->body->kind == KIND_SLICE ? SLICE_Y : TRANSPOSE_Y;
    return find_view(frame, &view) && tensor_copy(operand(frame, output), REPLACE, &view);
}

const struct operation view_operation = {.check = check_view, .run = run_view};

/* Goes through the parts, and copies each to its place if there are data. */
static bool place_parts(const struct frame *frame)
{
    const struct tensor *y = operand(frame, CONCAT_Y);
    int64_t axis = body_integer(frame->node->body, CONCAT_AXIS, 0), at = 0;
    bool fits = axis >= 0 && axis < y->rank;
    for (int slot = FIRST_PART_SLOT; fits && slot < SLOT_COUNT && operand(frame, slot); slot++) {
        const struct tensor *part = operand(frame, slot);
        struct tensor place = tensor_narrow(y, (int)axis, at, part->size[axis]);
        at += part->size[axis];
        fits = tensor_same_shape(&place, part) && (!y->data || tensor_copy(&place, REPLACE, part));
    }
    return fits && at == y->size[axis];
}

static enum dnn_status check_concat(const struct frame *frame)
{
    LACKING_UNLESS(!body_find(frame->node->body, CONCAT_IN_PLACE),
                   "concatenation in place is not supported");
    REQUIRE(place_parts(frame), "the parts do not make up the output");
    return DNN_SUCCESS;
}

const struct operation concat_operation = {.check = check_concat, .run = place_parts};

bool gather_pages(const struct frame *frame, const struct tensor *rows, int64_t count,
                  const struct tensor *container, const struct tensor *table)
{
    int64_t per_page = container->size[2];
    count = MIN(count, rows->size[2]);
    bool done = tensor_fill(rows, 0);
    for (int64_t i = 0; done && i * per_page < count && i < table->size[2]; i++) {
        double number = tensor_get(table, i * table->stride[2]);
        if (!(number >= 0 && number < (double)container->size[0]))
            return lib_op_fail_out_of_bounds(frame->op, "the page table lists page %g of %ld",
                                             number, container->size[0]);
        struct tensor page = tensor_narrow(container, 0, (int64_t)number, 1);
        page = tensor_narrow(&page, 1, frame->head * container->size[1] / frame->graph->heads, 1);
        struct tensor place =
            tensor_narrow(rows, 2, i * per_page, MIN(per_page, count - i * per_page));
        done = tensor_copy(&place, REPLACE, &page);
    }
    return done;
}

/* Keys are wanted transposed, which only their strides may show. */
static struct tensor rows_of_pages(const struct frame *frame)
{
    const struct tensor *y = &value_of(frame, PAGES_Y)->tensor;
    bool is_transposed =
        y->size[3] != operand(frame, PAGES_CONTAINER)->size[3] || y->stride[3] > y->stride[2];
    return tensor_swap_axes(operand(frame, PAGES_Y), 2, is_transposed ? 3 : 2);
}

static enum dnn_status check_pages(const struct frame *frame)
{
    const struct tensor *container = operand(frame, PAGES_CONTAINER);
    struct tensor rows = rows_of_pages(frame);
    REQUIRE(container->rank == 4 && rows.rank == 4 && operand(frame, PAGES_TABLE)->rank == 4 &&
                rows.size[1] == container->size[1] && rows.size[3] == container->size[3],
            "the shapes do not match");
    return DNN_SUCCESS;
}

static bool run_pages(const struct frame *frame)
{
    struct tensor rows = rows_of_pages(frame);
    return gather_pages(frame, &rows, sequence_length(frame, PAGES_LENGTH, PAGES_LENGTH, 0),
                        operand(frame, PAGES_CONTAINER), operand(frame, PAGES_TABLE));
}

const struct operation pages_operation = {check_pages, run_pages, always, NEEDS_SLICES};
