/* The fused attention and its gradients, for one head of one batch entry. Each is two nodes: the
 * first gives the scores, which a subgraph may modify, and the second does the rest. */
#include "libs/dnn/graph/graph.h"

int64_t sequence_length(const struct frame *frame, enum name lengths, enum name starts,
                        int64_t otherwise)
{
    const struct tensor *list = operand(frame, starts);
    double length = scalar_operand(frame, lengths, (double)otherwise);
    if (!operand(frame, lengths) && list) {
        int64_t entry = MIN(frame->entry, list->size[0] - 2);
        length = tensor_get(list, (entry + 1) * list->stride[0]) -
                 tensor_get(list, entry * list->stride[0]);
    }
    return (int64_t)fmin(fmax(length, 0), 0x1p52);
}

/* What both passes have, under their own names. */
static const struct form {
    enum name q, k, v, o, scale, q_length, kv_length, q_starts, kv_starts, scores, modified, seed,
        offset, dropout;
} forms[] = {
#define FORM(P)                                                                              \
    {P##Q,        P##K,         P##V,      P##O,        P##SCALE, P##Q_LENGTH, P##KV_LENGTH, \
     P##Q_STARTS, P##KV_STARTS, P##SCORES, P##MODIFIED, P##SEED,  P##OFFSET,   P##DROPOUT}
    FORM(ATTEND_),
    FORM(ATTEND_BACK_),
};

struct head {
    const struct frame *frame;
    const struct form *form;
    enum name scores;
    int64_t queries, keys; /* that are in use */
};

static struct head find_head(const struct frame *frame)
{
    const struct form *form = &forms[frame->node->body->kind == KIND_ATTEND_BACK];
    struct head head = {frame, form,
                        frame->node->operation == &scores_operation ? form->scores : form->modified,
                        0, 0};
    const struct tensor *scores = operand(frame, head.scores);
    head.queries = scores->size[2];
    head.keys = scores->size[3];
    if (scores->data) {
        head.queries =
            MIN(sequence_length(frame, form->q_length, form->q_starts, head.queries), head.queries);
        head.keys =
            MIN(sequence_length(frame, form->kv_length, form->kv_starts, head.keys), head.keys);
    }
    return head;
}

static const struct tensor *table_of(const struct frame *frame, enum name name)
{
    if (name != ATTEND_K && name != ATTEND_V)
        return NULL;
    return operand(frame, name == ATTEND_K ? ATTEND_K_TABLE : ATTEND_V_TABLE);
}

/* ---- Checks ---- */

static bool has_shape(const struct tensor *tensor, const struct tensor *scores, int64_t columns)
{
    struct tensor wanted = tensor_narrow(scores, 3, 0, columns);
    return tensor_same_shape(tensor, &wanted);
}

static bool suits_keys(const struct frame *frame, enum name name, const struct tensor *scores)
{
    const struct tensor *keys = operand(frame, name), *table = table_of(frame, name);
    if (keys->rank != 4 || scores->size[1] % keys->size[1])
        return false;
    return table ? table->rank == 4
                 : keys->size[0] == scores->size[0] && keys->size[2] == scores->size[3];
}

static enum dnn_status check_scores(const struct frame *frame)
{
    struct head head = find_head(frame);
    const struct form *form = head.form;
    const struct tensor *scores = operand(frame, head.scores);
    REQUIRE(scores->rank == 4 && suits_keys(frame, form->k, scores) &&
                suits_keys(frame, form->v, scores) &&
                has_shape(operand(frame, form->q), scores, operand(frame, form->k)->size[3]) &&
                (!operand(frame, form->o) ||
                 has_shape(operand(frame, form->o), scores, operand(frame, form->v)->size[3])),
            "the shapes do not suit attention");
    const struct tensor *starts[] = {operand(frame, form->q_starts),
                                     operand(frame, form->kv_starts)};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        REQUIRE(!starts[i] || starts[i]->size[0] > scores->size[0], "a list of starts is short");
    double dropout = body_real(frame->node->body, form->dropout, 0);
    REQUIRE(dropout == 0 || (dropout > 0 && dropout < 1 && operand(frame, form->seed) &&
                             operand(frame, form->offset)),
            "dropout needs a probability below 1, a seed and an offset");
    return DNN_SUCCESS;
}

static enum dnn_status check_attend(const struct frame *frame)
{
    TRY(check_scores(frame));
    const struct tensor *scores = operand(frame, ATTEND_MODIFIED),
                        *mask = operand(frame, ATTEND_MASK);
    REQUIRE(!mask || tensor_same_shape(mask, scores), "the mask has the wrong shape");
    return check_softmax_statistics(frame, scores);
}

static enum dnn_status check_attend_back(const struct frame *frame)
{
    static const enum name pairs[][2] = {{ATTEND_BACK_DQ, ATTEND_BACK_Q},
                                         {ATTEND_BACK_DK, ATTEND_BACK_K},
                                         {ATTEND_BACK_DV, ATTEND_BACK_V},
                                         {ATTEND_BACK_DO, ATTEND_BACK_O},
                                         {ATTEND_BACK_DSINK, ATTEND_BACK_SINK}};
    TRY(check_scores(frame));
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const struct tensor *gradient = operand(frame, pairs[i][0]),
                            *of = operand(frame, pairs[i][1]);
        REQUIRE(!gradient || (of && tensor_same_shape(gradient, of)),
                "a gradient has the wrong shape");
    }
    const struct tensor *scores = operand(frame, ATTEND_BACK_MODIFIED),
                        *stats = operand(frame, ATTEND_BACK_STATS);
    const struct tensor *dbias = operand(frame, ATTEND_BACK_DBIAS),
                        *sink = operand(frame, ATTEND_BACK_SINK);
    REQUIRE(has_shape(stats, scores, 1) && (!dbias || tensor_broadcasts_to(dbias, scores)) &&
                (!sink || tensor_broadcasts_to(sink, stats)),
            "the statistics, the bias or the sink have the wrong shape");
    return DNN_SUCCESS;
}

/* ---- Running ---- */

static struct tensor first_rows(const struct head *head, enum name name, int64_t count)
{
    const struct tensor *tensor = operand(head->frame, name), *table = table_of(head->frame, name);
    if (!table)
        return tensor_narrow(tensor, 2, 0, MIN(count, tensor->size[2]));
    struct tensor rows = {.rank = 4, .size = {1, 1, count, tensor->size[3]}};
    rows = tensor_allocate(&rows, ELEMENT_FLOAT, false);
    if (!gather_pages(head->frame, &rows, count, tensor, table))
        rows.data = NULL;
    return rows;
}

static struct tensor used_part(const struct head *head, const struct tensor *like_scores)
{
    struct tensor rows = tensor_narrow(like_scores, 2, 0, MIN(head->queries, like_scores->size[2]));
    return tensor_narrow(&rows, 3, 0, MIN(head->keys, rows.size[3]));
}

enum { TRANSPOSES_A = 1, TRANSPOSES_B = 2, ADDS = 4 };

static bool multiply(const struct tensor *c, const struct tensor *a, const struct tensor *b,
                     unsigned how)
{
    struct tensor left = tensor_swap_axes(a, 2, how & TRANSPOSES_A ? 3 : 2);
    struct tensor right = tensor_swap_axes(b, 2, how & TRANSPOSES_B ? 3 : 2);
    struct tensor result = tensor_with_rank(c, 2);
    left = tensor_with_rank(&left, 2);
    right = tensor_with_rank(&right, 2);
    return matrix_multiply(&result, &left, &right, how & ADDS);
}

static bool scale(const struct head *head, const struct tensor *tensor)
{
    return tensor_copy(tensor, (struct blend){scalar_operand(head->frame, head->form->scale, 1), 0},
                       tensor);
}

static bool run_scores(const struct frame *frame)
{
    struct head head = find_head(frame);
    const struct tensor *all = operand(frame, head.scores);
    struct tensor scores = used_part(&head, all), q = first_rows(&head, head.form->q, head.queries);
    TEMPORARY k = first_rows(&head, head.form->k, head.keys);
    return (tensor_same_shape(&scores, all) || tensor_fill(all, 0)) &&
           multiply(&scores, &q, &k, TRANSPOSES_B) && scale(&head, &scores);
}

static float dropout_of(const struct head *head)
{
    return (float)body_real(head->frame->node->body, head->form->dropout, 0);
}

/* The same mask as a random operation's, since a backward pass made of those may follow. */
static struct tensor draw_mask(const struct head *head)
{
    static const double one = 1;
    const struct frame *frame = head->frame;
    if (dropout_of(head) == 0)
        return tensor_scalar(&one);
    return random_mask(
        operand(frame, head->scores), random_key_of(frame, head->form->seed, head->form->offset),
        first_index_of_slice(frame, &value_of(frame, head->scores)->tensor), 1 - dropout_of(head));
}

static bool run_attend(const struct frame *frame)
{
    struct head head = find_head(frame);
    struct tensor scores = used_part(&head, operand(frame, head.scores));
    bool done = true;
    /* What lies beyond the lengths is as in a row that is masked altogether. */
    for (enum name name = SOFTMAX_STATS; name <= SOFTMAX_SUM; name++)
        done = done && (!operand(frame, name) ||
                        tensor_fill(operand(frame, name), name == SOFTMAX_SUM ? 0 : -INFINITY));
    TEMPORARY mask = draw_mask(&head);
    done =
        done && tensor_fill(operand(frame, ATTEND_O), 0) &&
        (!operand(frame, ATTEND_MASK) || tensor_copy(operand(frame, ATTEND_MASK), REPLACE, &mask));
    if (!done || !tensor_count(&scores))
        return done;
    struct tensor o = first_rows(&head, ATTEND_O, head.queries);
    TEMPORARY v = first_rows(&head, ATTEND_V, head.keys);
    TEMPORARY weights = tensor_allocate(&scores, ELEMENT_FLOAT, false);
    return run_softmax(frame, body_part(frame->node->body, ATTEND_SOFTMAX), &scores, &weights) &&
           (dropout_of(&head) == 0 ||
            apply_dropout(&weights, &weights, &mask, dropout_of(&head))) &&
           multiply(&o, &weights, &v, 0);
}

FORMULA(weight, softmax_weight(A, B))
FORMULA(product, (A * B))
FORMULA(score_gradient, (A * (B - C)))
FORMULA(sink_gradient, -A *exp(B - C))

static bool run_attend_back(const struct frame *frame)
{
    struct head head = find_head(frame);
    struct tensor scores = used_part(&head, operand(frame, head.scores));
    if (!tensor_fill(operand(frame, ATTEND_BACK_DQ), 0))
        return false;
    if (!tensor_count(&scores))
        return true;
    struct tensor q = first_rows(&head, ATTEND_BACK_Q, head.queries),
                  dq = first_rows(&head, ATTEND_BACK_DQ, head.queries);
    struct tensor o = first_rows(&head, ATTEND_BACK_O, head.queries),
                  d_o = first_rows(&head, ATTEND_BACK_DO, head.queries);
    struct tensor k = first_rows(&head, ATTEND_BACK_K, head.keys),
                  dk = first_rows(&head, ATTEND_BACK_DK, head.keys);
    struct tensor v = first_rows(&head, ATTEND_BACK_V, head.keys),
                  dv = first_rows(&head, ATTEND_BACK_DV, head.keys);
    struct tensor stats = first_rows(&head, ATTEND_BACK_STATS, head.queries);
    const struct tensor *dbias = operand(frame, ATTEND_BACK_DBIAS),
                        *dsink = operand(frame, ATTEND_BACK_DSINK);
    TEMPORARY mask = draw_mask(&head);
    TEMPORARY weights = tensor_allocate(&scores, ELEMENT_FLOAT, false);
    TEMPORARY work = tensor_allocate(&scores, ELEMENT_FLOAT, false);
    /* The weighted mean of a row of the weights' gradient is that row of dO · O. */
    TEMPORARY means = tensor_folded(&stats, FOLD_SUM, OF(product, NULL, &d_o, &o));
    return tensor_map(&weights, REPLACE, OF(weight, NULL, &scores, &stats)) &&
           apply_dropout(&work, &weights, &mask, dropout_of(&head)) &&
           multiply(&dv, &work, &d_o, TRANSPOSES_A | ADDS) &&
           multiply(&work, &d_o, &v, TRANSPOSES_B) &&
           apply_dropout(&work, &work, &mask, dropout_of(&head)) &&
           tensor_map(&work, REPLACE, OF(score_gradient, NULL, &weights, &work, &means)) &&
           (!dbias || reduce_into(REDUCE_ADD, false, &work, dbias)) &&
           (!dsink || tensor_fold(dsink, FOLD_SUM,
                                  OF(sink_gradient, NULL, &means, operand(frame, ATTEND_BACK_SINK),
                                     &stats))) &&
           scale(&head, &work) && multiply(&dq, &work, &k, 0) &&
           multiply(&dk, &work, &q, TRANSPOSES_A | ADDS);
}

const struct operation scores_operation = {check_scores, run_scores, always, NEEDS_SLICES};
const struct operation attend_operation = {check_attend, run_attend, always, NEEDS_SLICES};
const struct operation attend_back_operation = {check_attend_back, run_attend_back, always,
                                                NEEDS_SLICES};
