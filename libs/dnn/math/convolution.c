/* Cuts a convolution into equal parts, each of which oneDNN computes on one worker.
 *
 * A part is a chunk of the batch and a slice of the channels. Its images are reordered to oneDNN's
 * layout and back while they are in the cache, and each slice of the filter is reordered once. The
 * cuts depend on the shapes only, and so do the results. */
#include "libs/dnn/math/convolution.h"

#include "libs/dnn/math/onednn.h"

const char *convolution_mismatch(const struct convolution *convolution)
{
    const struct tensor *x = &convolution->of[INPUT], *w = &convolution->of[FILTER],
                        *y = &convolution->of[OUTPUT];
    if (x->rank != convolution->window.dimensions + 2 || w->rank != x->rank || y->rank != x->rank)
        return "the tensors' ranks do not suit the convolution";
    if (x->size[0] != y->size[0])
        return "the batch sizes differ";
    if (x->size[1] % w->size[1] || y->size[1] != w->size[0] ||
        w->size[0] % convolution_groups(convolution))
        return "the numbers of channels do not match";
    for (int i = 2; i < x->rank; i++) {
        if (w->size[i] > INT32_MAX ||
            y->size[i] != window_places(&convolution->window, i - 2, x->size[i], w->size[i]))
            return "the output's size does not follow from the input's";
    }
    return NULL;
}

struct parts {
    const struct convolution *whole;
    int64_t chunks, slices;
    /* For the filter's gradient, each lane adds up its share of the chunks in a sum of its own. */
    int64_t lanes;
    struct onednn_convolution *primitive;
    char *filters; /* in oneDNN's layout: one for each lane of each slice */
    size_t filter_size;
};

static void choose_cuts(struct parts *parts)
{
    enum {
        LEAST_WORK = 4 << 20,
        LEAST_PIXELS = 768,
        ENOUGH_PARTS = 16,
        MOST_SUMMED = 4 << 20,
        MOST_TERMS = 8192
    };
    const struct convolution *whole = parts->whole;
    const struct tensor *y = &whole->of[OUTPUT];
    int64_t batch = y->size[0], pixels = tensor_count(y) / batch / y->size[1];
    int64_t weights = tensor_count(&whole->of[FILTER]);
    double work = (double)pixels * (double)weights;
    /* A chunk must repay the cost of a call, and that of reading the filter. */
    int64_t wanted = MAX((int64_t)(LEAST_WORK / work), LEAST_PIXELS / pixels);
    /* The filter's gradient is a sum over a chunk's pixels, which loses digits as it grows. */
    if (whole->result == FILTER)
        wanted = MIN(wanted, MOST_TERMS / pixels);
    int64_t images = MAX(MIN(wanted, batch), 1);
    while (batch % images)
        images--;
    parts->chunks = batch / images;
    parts->lanes = 1;
    if (whole->result == FILTER)
        parts->lanes = MAX(MIN(MIN(parts->chunks, 64), MOST_SUMMED / weights), 1);

    int64_t groups = convolution_groups(whole);
    int64_t channels = groups > 1 ? groups : whole->of[FILTER].size[whole->result == INPUT];
    int64_t others = whole->result == FILTER ? parts->lanes : parts->chunks;
    for (parts->slices = 1; others * parts->slices < ENOUGH_PARTS; parts->slices *= 2) {
        int64_t count = others * parts->slices, least = count == 1 ? 32 : 64;
        if (channels % (parts->slices * 32) || channels < parts->slices * 2 * least ||
            work * (double)batch < 4.0 * LEAST_WORK * (double)count)
            break;
    }
}

static void keep_part(struct tensor *tensor, int axis, int64_t index, int64_t count)
{
    int64_t size = tensor->size[axis] / count;
    *tensor = tensor_narrow(tensor, axis, index * size, size);
}

static struct convolution part_of(const struct parts *parts, int64_t chunk, int64_t slice)
{
    struct convolution part = *parts->whole;
    bool is_grouped = convolution_groups(&part) > 1;
    bool cuts_inputs = !is_grouped && part.result == INPUT;
    keep_part(&part.of[INPUT], 0, chunk, parts->chunks);
    keep_part(&part.of[OUTPUT], 0, chunk, parts->chunks);
    keep_part(&part.of[FILTER], cuts_inputs, slice, parts->slices);
    if (is_grouped || cuts_inputs)
        keep_part(&part.of[INPUT], 1, slice, parts->slices);
    if (!cuts_inputs)
        keep_part(&part.of[OUTPUT], 1, slice, parts->slices);
    return part;
}

static char *filter_of(const struct parts *parts, int64_t slice, int64_t lane)
{
    return parts->filters + (slice * parts->lanes + lane) * parts->filter_size;
}

CPU_UNFUSED_WIDTHS static void add_floats(void *restrict sums, const void *restrict terms,
                                          size_t size)
{
    for (size_t i = 0; i < size / sizeof(float); i++)
        ((float *)sums)[i] += ((const float *)terms)[i];
}

static bool move_filter(const void *data, size_t index)
{
    const struct parts *parts = data;
    int64_t slice = (int64_t)index;
    for (int64_t lane = 1; lane < parts->lanes; lane++)
        add_floats(filter_of(parts, slice, 0), filter_of(parts, slice, lane), parts->filter_size);
    return onednn_move_filter(parts->primitive, part_of(parts, 0, slice).of[FILTER].data,
                              filter_of(parts, slice, 0));
}

static bool run_part(const struct parts *parts, int64_t chunk, int64_t slice, void *filter)
{
    struct convolution part = part_of(parts, chunk, slice);
    return onednn_convolve(parts->primitive, part.of[INPUT].data, filter, part.of[OUTPUT].data);
}

static bool run_chunk(const void *data, size_t index)
{
    const struct parts *parts = data;
    int64_t slice = (int64_t)index / parts->chunks;
    return run_part(parts, (int64_t)index % parts->chunks, slice, filter_of(parts, slice, 0));
}

static bool run_lane(const void *data, size_t index)
{
    const struct parts *parts = data;
    int64_t slice = (int64_t)index / parts->lanes, lane = (int64_t)index % parts->lanes;
    char *sum = filter_of(parts, slice, lane), *term = scratch_take(parts->filter_size);
    bool done = term && run_part(parts, lane, slice, sum);
    for (int64_t chunk = lane + parts->lanes; done && chunk < parts->chunks;
         chunk += parts->lanes) {
        if ((done = run_part(parts, chunk, slice, term)))
            add_floats(sum, term, parts->filter_size);
    }
    scratch_give_back(term);
    return done;
}

static bool run_parts(struct parts *parts)
{
    parts->filter_size = onednn_filter_size(parts->primitive);
    parts->filters = scratch_take(parts->slices * parts->lanes * parts->filter_size);
    bool done = parts->filters;
    if (parts->whole->result == FILTER)
        done = done && dnn_share(parts->slices * parts->lanes, run_lane, parts) &&
               dnn_share(parts->slices, move_filter, parts);
    else
        done = done && dnn_share(parts->slices, move_filter, parts) &&
               dnn_share(parts->slices * parts->chunks, run_chunk, parts);
    scratch_give_back(parts->filters);
    return done;
}

static bool convolve_as(const struct convolution *given, struct blend blend,
                        enum element_type type);

static bool convolve_floats(const struct convolution *convolution)
{
    struct parts parts = {.whole = convolution};
    choose_cuts(&parts);
    struct convolution first = part_of(&parts, 0, 0);
    if (!(parts.primitive = onednn_take_convolution(&first)))
        return !onednn_is_closed() && convolve_as(convolution, REPLACE, ELEMENT_DOUBLE);
    bool done = run_parts(&parts);
    onednn_give_back(parts.primitive);
    return done;
}

/* Works on packed tensors of the type, which are the caller's own where they can be. */
static bool convolve_as(const struct convolution *given, struct blend blend, enum element_type type)
{
    struct convolution packed = *given;
    packed.flips = false;
    struct tensor *filter = &packed.of[FILTER];
    for (int i = 2; given->flips && i < filter->rank; i++)
        *filter = tensor_flip(filter, i);
    struct tensor result = packed.of[given->result];
    bool done = true;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct tensor *tensor = &packed.of[role];
        bool channels_last =
            type == ELEMENT_FLOAT && tensor->stride[1] == 1 && !tensor_is_packed(tensor, false);
        bool is_usable = tensor->type == type && tensor_is_packed(tensor, channels_last);
        if (role == given->result && (!is_usable || blend.alpha != 1 || blend.beta != 0))
            *tensor = tensor_allocate(tensor, type, channels_last);
        else
            *tensor = tensor_packed_as(tensor, type, channels_last);
        done = done && tensor->data;
    }
    done = done && (type == ELEMENT_FLOAT ? convolve_floats(&packed) : convolve_directly(&packed));
    if (done && packed.of[given->result].owned)
        done = tensor_copy(&result, blend, &packed.of[given->result]);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        tensor_release(&packed.of[role]);
    return done;
}

struct bands {
    const struct convolution *whole;
    struct blend blend;
    int64_t count;
};

static bool convolve_band(const void *data, size_t index)
{
    const struct bands *bands = data;
    struct convolution band = *bands->whole;
    struct tensor *x = &band.of[INPUT], *y = &band.of[OUTPUT];
    struct window *window = &band.window;
    int64_t first = y->size[2] * (int64_t)index / bands->count,
            end = y->size[2] * ((int64_t)index + 1) / bands->count;
    int64_t top = first * window->stride[0] - window->before[0];
    int64_t bottom = (end - 1) * window->stride[0] - window->before[0] +
                     (band.of[FILTER].size[2] - 1) * window->dilation[0] + 1;
    window->before[0] = MAX(-top, 0);
    window->after[0] = MAX(bottom - x->size[2], 0);
    *x = tensor_narrow(x, 2, MAX(top, 0), MIN(bottom, x->size[2]) - MAX(top, 0));
    *y = tensor_narrow(y, 2, first, end - first);
    return convolve_as(&band, bands->blend, ELEMENT_FLOAT);
}

/* A few large images have too few parts, so going forward they are first cut into bands of rows. */
static int64_t count_bands(const struct convolution *convolution)
{
    enum { MOST_BANDS = 16, LEAST_PIXELS = 1536, LEAST_WORK = 16 << 20 };
    const struct tensor *y = &convolution->of[OUTPUT], *w = &convolution->of[FILTER];
    int64_t pixels = tensor_count(y) / y->size[0] / y->size[1];
    /* With more padding than this, a band could lie outside the image. */
    int64_t reach = (w->size[2] - 1) * convolution->window.dilation[0];
    if (convolution->result != OUTPUT || y->size[0] > 2 ||
        MAX(convolution->window.before[0], convolution->window.after[0]) > reach)
        return 1;
    int64_t count = MIN(MIN(pixels / LEAST_PIXELS, y->size[2] / (2 * reach + 1)), MOST_BANDS);
    return (int64_t)fmin((double)count, (double)pixels * (double)tensor_count(w) / LEAST_WORK);
}

bool convolve(const struct convolution *convolution, struct blend blend)
{
    const struct tensor *factor = &convolution->of[convolution->result == INPUT ? OUTPUT : INPUT];
    enum element_type type = element_working_type(factor->type);
    struct bands bands = {convolution, blend, type == ELEMENT_FLOAT ? count_bands(convolution) : 1};
    return bands.count > 2 ? dnn_share(bands.count, convolve_band, &bands)
                           : convolve_as(convolution, blend, type);
}
