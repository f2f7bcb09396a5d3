/* Copies between a tensor and a box in shared memory, and `tensormap.replace`.
 *
 * The tiled mode, im2col and a gather differ only in how they go from one row of the box to the
 * next. */
#include "jit/routines/tensor.h"

#include "emu/exec/fault.h"
#include "emu/exec/routines/bulk.h"
#include "emu/exec/routines/swizzle.h"
#include "emu/memory/tensor_map.h"
#include "jit/routines.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    SHARED_ALIGNMENT = 128,
    LARGEST_BOX_BYTES = JIT_SHARED_WINDOW / 2,
    NAN_FILL = 0x7ff7,
    GATHERED_ROWS = 4
};

static _Noreturn void refuse(const struct bulk_copy *c, const char *start, const char *rest)
{
    char what[160];
    (void)snprintf(what, sizeof what, "tensor copy %s%s", start, rest);
    fault_raise(c->warp, 1U << c->lane, c->site, EMU_GRID_ILLEGAL_INSTRUCTION, what);
}

static bool loads(const struct bulk_copy *c)
{
    return c->mode.space == PTX_SHARED;
}

/* ---- From row to row ---- */

static void next_in_box(const struct bulk_copy *c, int64_t *at)
{
    for (unsigned axis = tensor_first_outer_axis(&c->map); axis <= c->map.last_axis; axis++) {
        at[axis] += c->map.steps[axis];
        if (at[axis] < c->start[axis] + tensor_box_along(&c->map, axis))
            return;
        at[axis] = c->start[axis];
    }
}

static void next_pixel(const struct tensor_map *map, int64_t *at)
{
    for (unsigned i = 0; i + 1 < map->last_axis; i++) {
        unsigned axis = tensor_first_outer_axis(map) + i;
        at[axis] += map->steps[axis];
        if (at[axis] <= (int64_t)map->last[axis] + map->upper[i])
            return;
        at[axis] = map->lower[i];
    }
    at[map->last_axis] += map->steps[map->last_axis];
}

/* The bytes of a row that lie inside the tensor, and the address that its first byte has or would.
 */
struct row {
    uint64_t address;
    int64_t begin, end;
};

static struct row find_row(const struct bulk_copy *c, const int64_t *at)
{
    const struct tensor_map *map = &c->map;
    int64_t unit = map->interleave ? c->row_bytes : c->element_bytes;
    int64_t first = (at[0] + c->offsets[0]) * unit;
    struct row row = {map->address + first, -first, (map->last[0] + INT64_C(1)) * unit - first};
    for (unsigned axis = 1; axis <= map->last_axis; axis++) {
        uint64_t index = at[axis] + c->offsets[axis];
        row.address += index * map->strides[axis - 1];
        row.end = index <= map->last[axis] ? row.end : INT64_MIN / 2;
    }
    return row;
}

/* ---- Pieces ---- */

/* To the nearest tf32. An H100 flushes nothing here, whatever the type says. */
static uint32_t rounded(uint32_t bits)
{
    enum { DROPPED = 0x1fff, EXPONENT = 0x7f800000 };
    if ((bits & INT32_MAX) > EXPONENT)
        return INT32_MAX & ~DROPPED;
    return (bits + DROPPED / 2 + (bits / (DROPPED + 1) & 1)) & ~(uint32_t)DROPPED;
}

static void load_piece(const struct bulk_copy *c, uint64_t shared, uint64_t global, uint32_t size)
{
    uint32_t words[BULK_PIECE / sizeof(uint32_t)] = {0};
    if (!bulk_is_allowed(c, JIT_LOAD, global, size, c->element_bytes))
        size = 0;
    if (size == BULK_PIECE)
        memcpy(words, (const void *)global, BULK_PIECE);
    else if (size)
        memcpy(words, (const void *)global, size);
    for (uint32_t i = 0; c->map.type >= TENSOR_TF32 && i < size / sizeof *words; i++)
        words[i] = rounded(words[i]);
    for (uint32_t at = size; c->map.fills_with_nan && at < BULK_PIECE; at += sizeof(uint16_t))
        memcpy((char *)words + at, &(uint16_t){NAN_FILL}, sizeof(uint16_t));
    if (bulk_is_allowed(c, JIT_STORE, shared, BULK_PIECE, BULK_PIECE))
        memcpy((void *)shared, words, BULK_PIECE);
}

/* Like a card, it writes all of a piece that starts inside the tensor, and so up to 15 bytes more.
 */
static void store_piece(const struct bulk_copy *c, uint64_t shared, uint64_t global, uint32_t size)
{
    union sync_mode mode = c->mode;
    bool reduces = mode.operation != MOD_NONE;
    if (!size || !bulk_is_allowed(c, JIT_LOAD, shared, size, c->element_bytes) ||
        !bulk_is_allowed(c, reduces ? JIT_ATOMIC : JIT_STORE, global, size, c->element_bytes))
        return;
    if (reduces)
        atomic_reduce_array(mode, global, shared, BULK_PIECE / c->element_bytes);
    else
        memcpy((void *)global, (const void *)shared, BULK_PIECE);
}

/* A row starts at a whole piece of the tensor, so no piece straddles the tensor's start. */
static void move_box(const struct bulk_copy *c, uint64_t shared)
{
    uint64_t window = (uintptr_t)c->warp->block->shared;
    uint32_t width = tensor_swizzle_bytes(&c->map);
    int64_t at[TENSOR_MOST_AXES];
    memcpy(at, c->start, sizeof at);
    for (uint32_t n = 0; n < c->row_count; n++) {
        if (c->mode.gathers)
            at[1] = c->start[1 + n];
        struct row row = find_row(c, at);
        uint32_t place = (uint32_t)(shared - window) + n * c->pitch;
        for (uint32_t done = 0; done < c->row_bytes; done += BULK_PIECE) {
            int64_t size = done < row.begin ? 0 : MAX(0, MIN(row.end - done, BULK_PIECE));
            (loads(c) ? load_piece : store_piece)(c, window + swizzled(place + done, width, 0),
                                                  row.address + done, (uint32_t)size);
        }
        if (c->map.is_im2col)
            next_pixel(&c->map, at);
        else
            next_in_box(c, at);
    }
}

/* ---- The instruction ---- */

static bool can_reduce(enum ptx_mod operation, enum ptx_type type)
{
    bool is_integer =
        ptx_types[type].kind == PTX_KIND_SIGNED || ptx_types[type].kind == PTX_KIND_UNSIGNED;
    if (is_integer && ptx_type_bits(type) < 32)
        return false;
    switch (operation) {
    case MOD_ADD:
        return type != PTX_S64;
    case MOD_MIN:
    case MOD_MAX:
        return !ptx_type_is_float(type);
    case MOD_INC:
    case MOD_DEC:
        return type == PTX_U32;
    default:
        return is_integer && type != PTX_S64;
    }
}

static void check_map(const struct bulk_copy *c)
{
    union sync_mode mode = c->mode;
    const char *fault = tensor_map_fault(&c->map);
    if (fault)
        refuse(c, "whose map's ", fault);
    if (mode.rank != c->map.last_axis + 1U)
        refuse(c, "whose map's ", "rank is not the instruction's");
    if (mode.is_im2col != c->map.is_im2col)
        refuse(c, "whose map's ", "mode, tiled or im2col, is not the instruction's");
    if (mode.gathers && c->map.box[1] != 1)
        refuse(c, "whose map's ", "box is not one row high, as a gather needs");
    if (mode.operation != MOD_NONE && !can_reduce(mode.operation, tensor_element_type(&c->map)))
        refuse(c, "whose map's ", "element type has no such reduction");
}

static void read_place(struct bulk_copy *c, const struct jit_lanes *in)
{
    const struct tensor_map *map = &c->map;
    unsigned last = c->mode.gathers ? GATHERED_ROWS : map->last_axis;
    for (unsigned axis = 0; axis <= last; axis++) {
        c->start[axis] = (int32_t)in[TENSOR_IN_COORDINATES + axis].lane[c->lane];
        if (c->start[axis] < 0 && !loads(c))
            refuse(c, "to ", "a negative coordinate");
    }
    for (unsigned i = 0; map->is_im2col && i + 1 < map->last_axis; i++) {
        unsigned axis = tensor_first_outer_axis(map) + i;
        c->offsets[axis] = (uint16_t)in[TENSOR_IN_OFFSETS + i].lane[c->lane];
        if (c->start[axis] < map->lower[i] ||
            c->start[axis] > (int64_t)map->last[axis] + map->upper[i])
            refuse(c, "whose ", "first pixel is outside its map's corners");
    }
    if (!map->interleave && c->start[0] * c->element_bytes % BULK_PIECE)
        refuse(c, "whose ", "first coordinate is no multiple of 16 bytes");
}

static void plan(struct bulk_copy *c, const struct jit_lanes *in)
{
    uint64_t map = in[TENSOR_IN_MAP].lane[c->lane];
    uint64_t shared = c->place;
    if (map % TENSOR_MAP_ALIGNMENT || shared % SHARED_ALIGNMENT)
        hw_fault(c->warp, 1U << c->lane, c->site, JIT_FAULT_MISALIGNED,
                 map % TENSOR_MAP_ALIGNMENT ? map : shared);
    memcpy(&c->map, (const void *)map, sizeof c->map);
    check_map(c);
    c->mode.type = tensor_element_type(&c->map);
    c->element_bytes = tensor_element_bytes(&c->map);
    c->row_bytes = tensor_row_bytes(&c->map);
    c->pitch = c->map.interleave ? c->row_bytes : MAX(c->row_bytes, tensor_swizzle_bytes(&c->map));
    c->row_count = c->mode.gathers ? GATHERED_ROWS : (uint32_t)tensor_row_count(&c->map);
    if ((uint64_t)c->row_count * c->pitch > LARGEST_BOX_BYTES)
        refuse(c, "whose map's ", "box is larger than shared memory");
    c->size = c->row_count * c->row_bytes;
    read_place(c, in);
}

void hw_tensor_copy(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                    const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)out;
    union sync_mode how = {.bits = mode};
    FOREACH_BIT (lane, bulk_lanes(how, active, in, TENSOR_IN_COUNT)) {
        struct bulk_copy c = {warp,
                              lane,
                              site,
                              how,
                              move_box,
                              .place = in[TENSOR_IN_SHARED].lane[lane],
                              .mbarrier = in[TENSOR_IN_MBARRIER].lane[lane],
                              .ranks = (uint32_t)in[TENSOR_IN_BLOCKS].lane[lane]};
        plan(&c, in);
        bulk_start(&c);
    }
}

/* A value too large for its field becomes one that tensor_map_fault refuses. */
static void replace(struct tensor_map *map, enum ptx_mod field, uint64_t axis, uint64_t value)
{
    uint8_t byte = (uint8_t)MIN(value, UINT8_MAX);
    if (field == MOD_GLOBAL_ADDRESS)
        map->address = value;
    else if (field == MOD_RANK)
        map->last_axis = byte;
    else if (field == MOD_BOX_DIM)
        map->box[axis] = (uint16_t)MIN(value, UINT16_MAX);
    else if (field == MOD_GLOBAL_DIM)
        map->last[axis] = (uint32_t)value - 1;
    else if (field == MOD_GLOBAL_STRIDE && axis < TENSOR_MOST_AXES - 1)
        map->strides[axis] = value;
    else if (field == MOD_ELEMENT_STRIDE)
        map->steps[axis] = byte;
    else if (field == MOD_ELEMTYPE)
        map->type = byte;
    else if (field == MOD_INTERLEAVE_LAYOUT)
        map->interleave = byte;
    else if (field == MOD_SWIZZLE_MODE)
        map->swizzle = byte;
    else if (field == MOD_FILL_MODE)
        map->fills_with_nan = byte;
}

void hw_tensor_map_replace(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                           const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)out;
    union sync_mode how = {.bits = mode};
    FOREACH_BIT (lane, sync_lanes(how, active, in)) {
        if (in[1].lane[lane] >= TENSOR_MOST_AXES)
            fault_raise(warp, 1U << lane, site, EMU_GRID_ILLEGAL_INSTRUCTION,
                        "change to a tensor map's axis beyond the fifth");
        replace((struct tensor_map *)in[0].lane[lane], how.operation, in[1].lane[lane],
                in[2].lane[lane]);
    }
}
