/* An operation graph, in the form in which it is evaluated: its operations in an order that
 * respects their tensors, each run by itself. A virtual tensor lives from its producer to its last
 * user.
 *
 * Attention's virtual tensors grow with batch × heads × length². So a graph with matrix products
 * over tensors of rank 4 is "sliced" if it can be: evaluated once for each batch entry and head. */
#ifndef HOSTWARP_LIBS_DNN_GRAPH_GRAPH_H
#define HOSTWARP_LIBS_DNN_GRAPH_GRAPH_H

#include "libs/dnn/graph/body.h"
#include "libs/dnn/math/layers.h"

#include <assert.h>

enum { NONE = -1 };

struct value {
    const struct body *body; /* NULL for one of our own */
    int64_t uid;
    char name[32];        /* for messages */
    struct tensor tensor; /* without data */
    bool is_virtual, is_by_value;
    bool is_whole;   /* it is not sliced */
    bool is_summed;  /* the slices fold their shares into doubles, which are stored at the end */
    bool is_updated; /* its producer reads it too */
    enum fold fold;
    int offsets;             /* of a ragged tensor: the value that says where each entry starts */
    int producer, last_user; /* nodes */
};

/* The numbers of one operation's attributes lie close together, so each has a slot of its own. */
enum { SLOT_COUNT = 64, FIRST_PART_SLOT = 16 /* of a concatenation */ };
#define SLOT(name) ((unsigned)(name) % SLOT_COUNT)

struct node {
    const struct operation *operation;
    const struct body *body;
    int values[SLOT_COUNT];
    uint64_t outputs; /* a bit for each slot */
};

struct graph {
    struct value *values;
    struct node *nodes;
    int value_count, node_count;
    const char *lack;     /* why it cannot be run, or NULL */
    int64_t batch, heads; /* 0 unless it is sliced */
    bool has_lengths;     /* so parts of its inputs may never be used */
    bool is_attention;    /* so a row that is masked altogether gives zeros and no NaN */
};

static inline struct value *value_in(const struct graph *graph, const struct node *node, int slot)
{
    return node->values[slot] == NONE ? NULL : &graph->values[node->values[slot]];
}

/* NONE for another kind of operation. */
static inline int64_t pointwise_mode(const struct node *node)
{
    return body_integer(body_part(node->body, POINTWISE_HOW), FUNCTION_MODE, NONE);
}

/* What an operation sees. While it is being checked, the tensors are whole and have no data. */
struct frame {
    const struct lib_op *op;
    const struct graph *graph;
    const struct node *node;
    struct tensor *tensors; /* by value */
    int64_t entry, head;    /* of the slice */
};

struct operation {
    enum dnn_status (*check)(const struct frame *frame);
    bool (*run)(const struct frame *frame);
    /* Whether it can work on one slice at a time. NULL means never. */
    bool (*slices)(const struct frame *frame);
    enum { SLICES_IF_OTHERS_DO, PREFERS_SLICES, NEEDS_SLICES } wish;
};

/* NULL if that kind is no operation. */
const struct operation *operation_of(enum kind kind);
extern const struct operation convolution_operation, pointwise_operation, sums_operation,
    matmul_operation, reduction_operation, resample_operation, concat_operation, pages_operation,
    norm_operation, reshape_operation, random_operation, scores_operation, attend_operation,
    attend_back_operation, band_operation, softmax_operation, view_operation;

/* The caller destroys the graph even if this fails. The bodies must outlive it. */
enum dnn_status graph_build(const union item *operations, int64_t count, struct graph **result);
void graph_destroy(struct graph *graph);
/* Orders the nodes, checks them, and decides about slices. */
enum dnn_status graph_schedule(struct graph *graph);
/* `data` has an address for each value that is not virtual. */
bool graph_evaluate(const struct lib_op *op, const struct graph *graph, void *const *data);

bool tensor_from_body(const struct body *body, struct tensor *tensor);
enum dnn_status convolution_from_body(const struct body *body, struct convolution *convolution);
enum dnn_status pool_from_body(const struct body *body, struct pool *pool);

/* ---- For operations. Those with a name give NULL or `otherwise` if it is not set. ---- */

static inline const struct tensor *operand(const struct frame *frame, enum name name)
{
    int value = frame->node->values[SLOT(name)];
    return value == NONE ? NULL : &frame->tensors[value];
}

/* For one that finalizing has found to be there. */
static inline const struct tensor *needed_operand(const struct frame *frame, enum name name)
{
    assert(frame->tensors && frame->node->values[SLOT(name)] != NONE);
    return &frame->tensors[frame->node->values[SLOT(name)]];
}

static inline const struct value *value_of(const struct frame *frame, enum name name)
{
    return &frame->graph->values[frame->node->values[SLOT(name)]];
}

static inline double scalar_operand(const struct frame *frame, enum name name, double otherwise)
{
    return operand(frame, name) ? tensor_get(operand(frame, name), 0) : otherwise;
}

static inline bool always(const struct frame *frame)
{
    (void)frame;
    return true;
}

/* Where the slice lies along an axis of the whole tensor. Several heads may share one index. */
int64_t slice_index(const struct frame *frame, const struct tensor *whole, int axis);
/* The length of the slice's sequence, from a list of lengths or else one of starts. */
int64_t sequence_length(const struct frame *frame, enum name lengths, enum name starts,
                        int64_t otherwise);
/* The key for random numbers, and the index of the slice's first one in a tensor of that shape. */
uint64_t random_key_of(const struct frame *frame, enum name seed, enum name offset);
uint64_t first_index_of_slice(const struct frame *frame, const struct tensor *whole);
/* Fills the first rows of a slice from the pages that the table lists, and the rest with zeros. */
bool gather_pages(const struct frame *frame, const struct tensor *rows, int64_t count,
                  const struct tensor *container, const struct tensor *table);
/* A softmax along the last axis, which also stores the statistics that the node asks for. They
 * and x may have been cut to their first rows. */
bool run_softmax(const struct frame *frame, const struct body *settings, const struct tensor *x,
                 const struct tensor *y);
enum dnn_status check_softmax_statistics(const struct frame *frame, const struct tensor *x);

#endif
