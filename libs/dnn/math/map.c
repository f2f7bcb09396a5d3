#include "libs/dnn/math/map.h"

#include <assert.h>
#include <string.h>

static _Thread_local bool is_in_piece;

struct nested {
    bool (*piece)(const void *data, size_t index);
    const void *data;
};

static bool run_marked(const void *data, size_t index)
{
    const struct nested *nested = data;
    is_in_piece = true;
    bool done = nested->piece(nested->data, index);
    is_in_piece = false;
    return done;
}

bool dnn_share(int64_t count, bool (*piece)(const void *data, size_t index), const void *data)
{
    if (count > 1 && !is_in_piece)
        return lib_op_share(count, run_marked, &(struct nested){piece, data});
    bool done = true;
    for (int64_t i = 0; done && i < count; i++)
        done = piece(data, i);
    return done;
}

/* A loop nest over the operands, of which the first is the output. Steps are in elements. */
struct walk {
    const struct expression *expression;
    struct blend blend;
    bool folds;
    enum fold fold;
    int operands, depth;
    int64_t size[MAX_RANK];
    struct cursor {
        char *data;
        enum element_type type;
        int64_t width, step[MAX_RANK];
    } of[1 + MOST_INPUTS];
    /* Each piece takes a part of one loop. If that loop is folded, it has totals of its own. */
    int split;
    int64_t pieces, totals_per_piece;
};

static int64_t step_along(const struct tensor *tensor, int axis)
{
    return axis < tensor->rank && tensor->size[axis] > 1 ? tensor->stride[axis] : 0;
}

/* Orders the loops as the leader lies in memory, and merges those that can be one. */
static bool plan_loops(struct walk *walk, const struct tensor *out, const struct tensor *leader)
{
    const struct tensor *tensors[1 + MOST_INPUTS] = {out};
    memcpy(tensors + 1, walk->expression->inputs, sizeof walk->expression->inputs);
    for (; walk->operands <= MOST_INPUTS && tensors[walk->operands]; walk->operands++) {
        const struct tensor *tensor = tensors[walk->operands];
        if (!tensor->data)
            return false;
        walk->of[walk->operands] =
            (struct cursor){tensor->data, tensor->type, (int64_t)element_size(tensor->type), {0}};
    }
    int order[MAX_RANK];
    tensor_order_axes(leader, order);
    walk->size[0] = 1;
    for (int i = 0; i < leader->rank; i++) {
        int64_t size = leader->size[order[i]];
        if (size == 1)
            continue;
        bool merges = walk->depth > 0;
        for (int j = 0; merges && j < walk->operands; j++)
            merges = walk->of[j].step[walk->depth - 1] == size * step_along(tensors[j], order[i]);
        int loop = merges ? walk->depth - 1 : walk->depth++;
        walk->size[loop] = merges ? walk->size[loop] * size : size;
        for (int j = 0; j < walk->operands; j++)
            walk->of[j].step[loop] = step_along(tensors[j], order[i]);
    }
    walk->depth = MAX(walk->depth, 1);
    return true;
}

static void plan_pieces(struct walk *walk, int64_t count, int64_t totals)
{
    enum { LEAST_PER_PIECE = 16384, MOST_PIECES = 64 };
    int64_t wanted = MIN(count / LEAST_PER_PIECE, MOST_PIECES);
    bool affords_totals = walk->folds && totals * wanted * 16 <= count;
    walk->pieces = 1;
    for (int i = 0; i < walk->depth && walk->pieces * 2 <= wanted; i++) {
        int64_t most = i == walk->depth - 1 ? walk->size[i] / ROW_LENGTH : walk->size[i];
        if ((walk->of[0].step[i] || affords_totals) && most > walk->pieces) {
            walk->split = i;
            walk->pieces = MIN(most, wanted);
        }
    }
    if (walk->pieces > 1 && !walk->of[0].step[walk->split])
        walk->totals_per_piece = totals;
}

static inline double fold_pair(enum fold fold, double total, double value)
{
    switch (fold) {
    case FOLD_SUM:
        return total + value;
    case FOLD_PRODUCT:
        return total * value;
    case FOLD_MIN:
        return value < total ? value : total;
    case FOLD_MAX:
        return value > total ? value : total;
    case FOLD_MIN_OR_NAN:
        return value < total || isnan(value) ? value : total;
    default:
        return value > total || isnan(value) ? value : total;
    }
}

static inline void fold_rows(enum fold fold, double *restrict totals, int64_t step,
                             const double *restrict values, int count)
{
    for (int i = 0; i < count; i++)
        totals[i * step] = fold_pair(fold, totals[i * step], values[i]);
}

CPU_UNFUSED_WIDTHS static void fold_row(enum fold fold, double *totals, int64_t step,
                                        double *values, int count)
{
    /* A row that goes into one total is halved until it is one value, which vectorizes. */
    for (int half = 0; !step && count > 1; count -= half) {
        half = count / 2;
        if (fold == FOLD_SUM)
            fold_rows(FOLD_SUM, values, 1, values + count - half, half);
        else
            fold_rows(fold, values, 1, values + count - half, half);
    }
    if (fold == FOLD_SUM && step == 1)
        fold_rows(FOLD_SUM, totals, 1, values, count);
    else
        fold_rows(fold, totals, step, values, count);
}

FORMULA(blended, k[0] * A + k[1] * B)
FORMULA(scaled, k[0] * A)
FORMULA(constant, k[0])

static void run_row(const struct walk *walk, char *const at[], int count)
{
    int last = walk->depth - 1;
    const struct cursor *out = walk->of, *first = walk->of + 1;
    formula *formula = walk->expression->formula;
    bool replaces = walk->blend.alpha == 1 && walk->blend.beta == 0;
    if (replaces && !formula && out->type == first->type && out->step[last] == 1 &&
        first->step[last] == 1) {
        memmove(at[0], at[1], count * out->width);
        return;
    }
    _Alignas(64) double in[MOST_INPUTS][ROW_LENGTH], rows[3][ROW_LENGTH];
    assert(at[0] && (formula || walk->operands == 2));
    for (int j = 1; j < walk->operands; j++) {
        int64_t step = walk->of[j].step[last];
        double *row = formula ? in[j - 1] : rows[0];
        elements_load(walk->of[j].type, at[j], step, step ? count : 1, row);
        if (!step)
            constant(row + 1, NULL, row, count - 1);
    }
    if (formula)
        formula(rows[0], in, walk->expression->constants, count);
    if (walk->folds) {
        fold_row(walk->fold, (double *)at[0], out->step[last], rows[0], count);
        return;
    }
    if (walk->blend.beta != 0)
        elements_load(out->type, at[0], out->step[last], count, rows[1]);
    const double factors[] = {walk->blend.alpha, walk->blend.beta};
    if (!replaces)
        (walk->blend.beta != 0 ? blended : scaled)(rows[2], rows, factors, count);
    elements_store(out->type, at[0], out->step[last], count, rows[replaces ? 0 : 2]);
}

static void run_loop(const struct walk *walk, int64_t piece, int loop, char *const start[])
{
    int64_t size = walk->size[loop], first = 0, end = size;
    if (loop == walk->split) {
        first = size * piece / walk->pieces;
        end = size * (piece + 1) / walk->pieces;
    }
    bool is_last = loop == walk->depth - 1;
    for (int64_t i = first; i < end; i += is_last ? ROW_LENGTH : 1) {
        char *at[1 + MOST_INPUTS] = {NULL};
        for (int j = 0; j < walk->operands; j++)
            at[j] = start[j] + i * walk->of[j].step[loop] * walk->of[j].width;
        if (is_last)
            run_row(walk, at, (int)MIN(end - i, ROW_LENGTH));
        else
            run_loop(walk, piece, loop + 1, at);
    }
}

static bool run_piece(const void *data, size_t piece)
{
    const struct walk *walk = data;
    char *start[1 + MOST_INPUTS];
    for (int j = 0; j <= MOST_INPUTS; j++)
        start[j] = walk->of[j].data;
    start[0] += piece * walk->totals_per_piece * sizeof(double);
    run_loop(walk, (int64_t)piece, 0, start);
    return true;
}

bool tensor_map(const struct tensor *out, struct blend blend, const struct expression *expression)
{
    struct walk walk = {.expression = expression, .blend = blend};
    if (!plan_loops(&walk, out, out))
        return false;
    plan_pieces(&walk, tensor_count(out), 0);
    return !tensor_count(out) || dnn_share(walk.pieces, run_piece, &walk);
}

bool tensor_copy(const struct tensor *out, struct blend blend, const struct tensor *in)
{
    return tensor_map(out, blend, OF(NULL, NULL, in));
}

bool tensor_fill(const struct tensor *out, double value)
{
    return tensor_map(out, REPLACE, OF(constant, &value, NULL));
}

struct tensor tensor_mapped(const struct expression *expression)
{
    struct tensor result = tensor_like(expression->inputs[0], ELEMENT_DOUBLE);
    if (!tensor_map(&result, REPLACE, expression))
        result.data = NULL;
    return result;
}

struct tensor tensor_totals(const struct tensor *shape, enum fold fold)
{
    static const double starts[] = {0, 1, INFINITY, -INFINITY, INFINITY, -INFINITY};
    struct tensor totals = tensor_like(shape, ELEMENT_DOUBLE);
    if (!tensor_fill(&totals, starts[fold]))
        totals.data = NULL;
    return totals;
}

bool tensor_fold(const struct tensor *totals, enum fold fold, const struct expression *expression)
{
    struct walk walk = {.expression = expression, .folds = true, .fold = fold};
    if (!plan_loops(&walk, totals, expression->inputs[0]))
        return false;
    plan_pieces(&walk, tensor_count(expression->inputs[0]), tensor_span(totals));
    if (!walk.totals_per_piece)
        return dnn_share(walk.pieces, run_piece, &walk);

    struct tensor shape = tensor_matrix(ELEMENT_DOUBLE, NULL, walk.pieces, walk.totals_per_piece);
    TEMPORARY parts = tensor_totals(&shape, fold);
    walk.of[0].data = parts.data;
    bool done = parts.data && dnn_share(walk.pieces, run_piece, &walk);
    for (int64_t i = 0; done && i < walk.pieces; i++) {
        struct tensor part = *totals;
        part.data = tensor_narrow(&parts, 0, i, 1).data;
        done = tensor_fold(totals, fold, OF(NULL, NULL, &part));
    }
    return done;
}

struct tensor tensor_folded(const struct tensor *shape, enum fold fold,
                            const struct expression *expression)
{
    struct tensor totals = tensor_totals(shape, fold);
    if (!tensor_fold(&totals, fold, expression))
        totals.data = NULL;
    return totals;
}
