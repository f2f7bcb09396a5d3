/* suld, sust and sured. */
#include "emu/exec/routines/texture/texel.h"
#include "jit/routines.h"
#include "jit/routines/sync.h"

struct request {
    union jit_texture_access access;
    const struct jit_texture *surface;
    const struct jit_lanes *at[3]; /* NULL for an axis that the instruction lacks */
    const struct jit_lanes *values;
    int64_t size;    /* of one access, in bytes */
    int64_t scale;   /* of x */
    int64_t last[3]; /* the highest place on each axis at which an access fits */
};

/* NULL if the access is to be dropped. */
static char *locate(struct jit_warp *warp, jit_site site, const struct request *request,
                    unsigned lane)
{
    int64_t at[3];
    for (unsigned axis = 0; axis < 3; axis++)
        at[axis] = request->at[axis] ? (int32_t)request->at[axis]->lane[lane] : 0;
    at[0] *= request->scale;
    if (at[0] & (request->size - 1))
        hw_fault(warp, 1U << lane, site, JIT_FAULT_MISALIGNED, at[0]);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= request->last[axis])
            continue;
        if (request->access.edge == JIT_EDGE_TRAP)
            hw_fault(warp, 1U << lane, site, JIT_FAULT_SURFACE_BOUNDS, at[axis]);
        if (request->access.edge == JIT_EDGE_ZERO || request->last[axis] < 0)
            return NULL;
        at[axis] = at[axis] < 0 ? 0 : request->last[axis];
    }
    const struct jit_texture_level *level = request->surface->levels;
    return level->base + at[0] + at[1] * level->pitch + at[2] * level->slice_pitch;
}

/* Each size is spelled out, so that it becomes one move. */
static void move(void *to, const void *from, unsigned bytes)
{
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 1)
        memcpy(to, from, 1);
    else if (bytes == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, 8);
}

static void reduce(const struct request *request, char *target, uint64_t value)
{
    static const enum ptx_mod operations[] = {MOD_ADD, MOD_MIN, MOD_MAX, MOD_AND, MOD_OR};
    union jit_texture_access access = request->access;
    bool is_signed =
        access.formatted ? request->surface->kind == JIT_TEXEL_SIGNED : access.is_signed;
    union sync_mode mode = {.operation = operations[access.op - JIT_SURFACE_ADD],
                            .type = ptx_int_type(8 * access.bytes, is_signed),
                            .space = PTX_GLOBAL};
    atomic_reduce_array(mode, (uintptr_t)target, (uintptr_t)&value, 1);
}

static void perform(const struct request *request, unsigned lane, char *place,
                    struct jit_lanes *out)
{
    union jit_texture_access access = request->access;
    if (access.op == JIT_SURFACE_LOAD) {
        for (size_t i = 0; i < access.detail; i++) {
            out[i].lane[lane] = 0;
            if (place)
                move(&out[i].lane[lane], place + i * access.bytes, access.bytes);
        }
    } else if (!place) {
        return;
    } else if (access.op != JIT_SURFACE_STORE) {
        reduce(request, place, request->values->lane[lane]);
    } else if (access.formatted) {
        uint32_t colour[4] = {0};
        for (unsigned i = 0; i < access.detail; i++)
            colour[i] = (uint32_t)request->values[i].lane[lane];
        texel_write(request->surface, colour, place);
    } else {
        for (size_t i = 0; i < access.detail; i++)
            move(place + i * access.bytes, &request->values[i].lane[lane], access.bytes);
    }
}

static void measure(struct request *request)
{
    const struct jit_texture *surface = request->surface;
    union jit_texture_access access = request->access;
    int64_t texel = surface->channels * surface->channel_bytes;
    request->size =
        access.formatted && access.op == JIT_SURFACE_STORE ? texel : access.bytes * access.detail;
    request->scale = access.formatted ? request->size : 1;
    request->last[0] = (surface->levels->size[0] * texel & -request->size) - request->size;
    request->last[1] = surface->levels->size[1] - 1;
    request->last[2] = surface->levels->size[2] - 1;
}

void hw_surface(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                const struct jit_lanes *in, struct jit_lanes *out)
{
    union jit_texture_access access = {mode};
    struct request request = {access, .at[2] = access.layered ? &in[1] : NULL};
    for (unsigned axis = 0; axis < access.axes; axis++)
        request.at[axis] = &in[1 + access.layered + axis];
    request.values = &in[1 + access.layered + access.axes];
    while (active) {
        uint32_t lanes = active;
        request.surface = jit_texture_of(warp, &lanes, site, in);
        measure(&request);
        FOREACH_BIT (lane, lanes)
            perform(&request, lane, locate(warp, site, &request, lane), out);
        active &= ~lanes;
    }
}
