/* Makes, keeps and runs oneDNN's convolutions, and the reorders to the layouts that they want. */
#include "libs/dnn/math/onednn_api.h"

#include "base/debug.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* All that a primitive depends on, with no padding between the members. */
struct key {
    dnnl_dims_t before, after, stride, gaps; /* the gaps between taps: the dilation less 1 */
    int64_t result;
    struct shape {
        int64_t rank;
        dnnl_dims_t size, stride;
    } of[ROLE_COUNT];
};

/* ---- What differs between the versions ---- */

#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t layout;
#else
typedef const dnnl_memory_desc_t *layout;
#endif

/* The shape with its strides, or with a layout left to oneDNN. NULL if that fails. */
static layout create_layout(const struct shape *shape, bool is_plain)
{
    int rank = (int)shape->rank;
#if DNNL_VERSION_MAJOR >= 3
    dnnl_memory_desc_t made = NULL;
    if (is_plain)
        dnnl.memory_desc_create_with_strides(&made, rank, shape->size, dnnl_f32, shape->stride);
    else
        dnnl.memory_desc_create_with_tag(&made, rank, shape->size, dnnl_f32, dnnl_format_tag_any);
    return made;
#else
    dnnl_memory_desc_t *made = malloc(sizeof *made);
    if (made && !(is_plain ? dnnl.memory_desc_init_by_strides(made, rank, shape->size, dnnl_f32,
                                                              shape->stride)
                           : dnnl.memory_desc_init_by_tag(made, rank, shape->size, dnnl_f32,
                                                          dnnl_format_tag_any)))
        return made;
    free(made);
    return NULL;
#endif
}

static void destroy_layout(layout made)
{
#if DNNL_VERSION_MAJOR >= 3
    dnnl.memory_desc_destroy((dnnl_memory_desc_t)made);
#else
    free((void *)made);
#endif
}

static dnnl_primitive_desc_t describe(const struct key *key, enum role result, const layout of[],
                                      const_dnnl_primitive_desc_t forward)
{
#define DIRECT dnnl_convolution_direct, of[INPUT], of[FILTER]
#define MOVING of[OUTPUT], key->stride, key->gaps, key->before, key->after
    dnnl_primitive_desc_t made = NULL;
#if DNNL_VERSION_MAJOR >= 3
    if (result == OUTPUT)
        dnnl.convolution_forward_primitive_desc_create(&made, dnnl.engine, dnnl_forward_training,
                                                       DIRECT, NULL, MOVING, dnnl.attributes);
    else if (result == INPUT)
        dnnl.convolution_backward_data_primitive_desc_create(&made, dnnl.engine, DIRECT, MOVING,
                                                             forward, dnnl.attributes);
    else
        dnnl.convolution_backward_weights_primitive_desc_create(&made, dnnl.engine, DIRECT, NULL,
                                                                MOVING, forward, dnnl.attributes);
#else
    dnnl_convolution_desc_t what;
    dnnl_status_t status =
        result == OUTPUT ? dnnl.dilated_convolution_forward_desc_init(&what, dnnl_forward_training,
                                                                      DIRECT, NULL, MOVING)
        : result == INPUT
            ? dnnl.dilated_convolution_backward_data_desc_init(&what, DIRECT, MOVING)
            : dnnl.dilated_convolution_backward_weights_desc_init(&what, DIRECT, NULL, MOVING);
    if (status == dnnl_success)
        dnnl.primitive_desc_create(&made, &what, dnnl.attributes, dnnl.engine, forward);
#endif
    return made;
}

/* ---- Making and keeping ---- */

struct step {
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
};

struct onednn_convolution {
    struct key key;
    struct step main, reorders[ROLE_COUNT]; /* an image that needs no reorder has none */
    layout plain[ROLE_COUNT], chosen[ROLE_COUNT];
    size_t sizes[ROLE_COUNT];
};

/* By role, for the operand itself and for its gradient. */
static const struct {
    dnnl_query_t query;
    int argument;
} names[ROLE_COUNT][2] = {
    {{dnnl_query_src_md, DNNL_ARG_SRC}, {dnnl_query_diff_src_md, DNNL_ARG_DIFF_SRC}},
    {{dnnl_query_weights_md, DNNL_ARG_WEIGHTS},
     {dnnl_query_diff_weights_md, DNNL_ARG_DIFF_WEIGHTS}},
    {{dnnl_query_dst_md, DNNL_ARG_DST}, {dnnl_query_diff_dst_md, DNNL_ARG_DIFF_DST}},
};

static bool is_gradient(const struct key *key, enum role role)
{
    return key->result != OUTPUT && (role == OUTPUT || role == key->result);
}

static void destroy_step(const struct step *step)
{
    dnnl.primitive_destroy(step->primitive);
    dnnl.primitive_desc_destroy(step->description);
}

static void destroy(struct onednn_convolution *made)
{
    destroy_step(&made->main);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        destroy_step(&made->reorders[role]);
        destroy_layout(made->plain[role]);
    }
    free(made);
}

static bool make_main_step(struct onednn_convolution *made)
{
    const struct key *key = &made->key;
    layout any[ROLE_COUNT];
    for (enum role role = 0; role < ROLE_COUNT; role++)
        any[role] = create_layout(&key->of[role], false);
    dnnl_primitive_desc_t forward =
        any[INPUT] && any[FILTER] && any[OUTPUT] ? describe(key, OUTPUT, any, NULL) : NULL;
    made->main.description = forward;
    if (forward && key->result != OUTPUT) {
        made->main.description = describe(key, key->result, any, forward);
        dnnl.primitive_desc_destroy(forward);
    }
    for (enum role role = 0; role < ROLE_COUNT; role++)
        destroy_layout(any[role]);
    return made->main.description &&
           !dnnl.primitive_create(&made->main.primitive, made->main.description);
}

static bool make_reorder(struct onednn_convolution *made, enum role role)
{
    layout plain = made->plain[role] = create_layout(&made->key.of[role], true);
    layout chosen = made->chosen[role] = dnnl.primitive_desc_query_md(
        made->main.description, names[role][is_gradient(&made->key, role)].query, 0);
    if (!plain || !chosen)
        return false;
    made->sizes[role] = roundup(dnnl.memory_desc_get_size(chosen), 64);
    if (role != FILTER && dnnl.memory_desc_equal(plain, chosen))
        return true;
    struct step *step = &made->reorders[role];
    bool is_result = role == made->key.result;
    return !dnnl.reorder_primitive_desc_create(&step->description, is_result ? chosen : plain,
                                               dnnl.engine, is_result ? plain : chosen, dnnl.engine,
                                               dnnl.attributes) &&
           !dnnl.primitive_create(&step->primitive, step->description);
}

static struct key key_of(const struct convolution *shapes)
{
    struct key key = {.result = shapes->result};
    for (int i = 0; i < shapes->window.dimensions; i++) {
        key.before[i] = shapes->window.before[i];
        key.after[i] = shapes->window.after[i];
        key.stride[i] = shapes->window.stride[i];
        key.gaps[i] = shapes->window.dilation[i] - 1;
    }
    int64_t groups = convolution_groups(shapes);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct tensor tensor = shapes->of[role];
        if (role == FILTER && groups > 1) {
            tensor = tensor_with_rank(&tensor, tensor.rank + 1);
            tensor.size[0] = groups;
            tensor.size[1] /= groups;
            tensor.stride[0] = tensor.size[1] * tensor.stride[1];
        }
        key.of[role].rank = tensor.rank;
        memcpy(key.of[role].size, tensor.size, tensor.rank * sizeof(int64_t));
        memcpy(key.of[role].stride, tensor.stride, tensor.rank * sizeof(int64_t));
    }
    return key;
}

/* A hash table without chains or locks: a user takes the entry out, and a newer one evicts it. */
static struct onednn_convolution *_Atomic *slot_of(const struct key *key)
{
    static struct onednn_convolution *_Atomic slots[1024];
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof *key / sizeof(int64_t); i++)
        hash = (hash ^ hash >> 29 ^ ((const int64_t *)key)[i]) * 0x9e3779b97f4a7c15;
    return &slots[(hash >> 40) % COUNT_OF(slots)];
}

struct onednn_convolution *onednn_take_convolution(const struct convolution *shapes)
{
    if (!onednn_enter())
        return NULL;
    struct key key = key_of(shapes);
    struct onednn_convolution *made = atomic_exchange(slot_of(&key), NULL);
    if (!made || memcmp(&made->key, &key, sizeof key) != 0) {
        if (made)
            destroy(made);
        if ((made = calloc(1, sizeof *made)))
            made->key = key;
        if (made && !(make_main_step(made) && make_reorder(made, INPUT) &&
                      make_reorder(made, FILTER) && make_reorder(made, OUTPUT))) {
            destroy(made);
            made = NULL;
        }
    }
    onednn_leave();
    return made;
}

void onednn_give_back(struct onednn_convolution *convolution)
{
    struct onednn_convolution *evicted = atomic_exchange(slot_of(&convolution->key), convolution);
    if (evicted && onednn_enter()) {
        destroy(evicted);
        onednn_leave();
    }
}

/* ---- Running ---- */

struct argument {
    int name;
    layout layout;
    void *data;
};

/* The array has room for one more argument. */
static bool run(const struct step *step, struct argument arguments[], int count)
{
    layout pad = dnnl.primitive_desc_query_md(step->description, dnnl_query_scratchpad_md, 0);
    size_t size = pad ? dnnl.memory_desc_get_size(pad) : 0;
    void *scratch = size ? scratch_take(size) : NULL;
    if (size)
        arguments[count++] = (struct argument){DNNL_ARG_SCRATCHPAD, pad, scratch};
    dnnl_exec_arg_t bound[ROLE_COUNT + 1] = {0};
    dnnl_stream_t stream = NULL;
    bool done = !dnnl.stream_create(&stream, dnnl.engine, dnnl_stream_in_order);
    for (int i = 0; done && i < count; i++) {
        bound[i].arg = arguments[i].name;
        done = arguments[i].data && !dnnl.memory_create(&bound[i].memory, arguments[i].layout,
                                                        dnnl.engine, arguments[i].data);
    }
    done = done && !dnnl.primitive_execute(step->primitive, stream, count, bound) &&
           !dnnl.stream_wait(stream);
    for (int i = 0; i < count; i++)
        dnnl.memory_destroy(bound[i].memory);
    dnnl.stream_destroy(stream);
    scratch_give_back(scratch);
    return done;
}

static bool reorder(const struct onednn_convolution *made, enum role role, void *plain,
                    void *chosen)
{
    bool is_result = role == made->key.result;
    struct argument arguments[3] = {
        {is_result ? DNNL_ARG_TO : DNNL_ARG_FROM, made->plain[role], plain},
        {is_result ? DNNL_ARG_FROM : DNNL_ARG_TO, made->chosen[role], chosen}};
    return run(&made->reorders[role], arguments, 2);
}

size_t onednn_filter_size(const struct onednn_convolution *convolution)
{
    return convolution->sizes[FILTER];
}

bool onednn_move_filter(const struct onednn_convolution *convolution, void *plain, void *chosen)
{
    if (!onednn_enter())
        return false;
    bool done = reorder(convolution, FILTER, plain, chosen);
    onednn_leave();
    return done;
}

bool onednn_convolve(const struct onednn_convolution *convolution, void *input, void *chosen_filter,
                     void *output)
{
    if (!onednn_enter())
        return false;
    void *given[] = {input, chosen_filter, output}, *copies[ROLE_COUNT] = {NULL};
    struct argument arguments[ROLE_COUNT + 1];
    enum role result = convolution->key.result;
    bool done = true;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        bool is_moved = role != FILTER && convolution->reorders[role].primitive;
        if (is_moved)
            copies[role] = scratch_take(convolution->sizes[role]);
        arguments[role] =
            (struct argument){names[role][is_gradient(&convolution->key, role)].argument,
                              convolution->chosen[role], is_moved ? copies[role] : given[role]};
        if (is_moved && role != result)
            done = done && reorder(convolution, role, given[role], copies[role]);
    }
    done = done && run(&convolution->main, arguments, ROLE_COUNT) &&
           (!copies[result] || reorder(convolution, result, given[result], copies[result]));
    for (enum role role = 0; role < ROLE_COUNT; role++)
        scratch_give_back(copies[role]);
    onednn_leave();
    return done;
}
