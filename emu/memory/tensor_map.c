/* The rules for a tensor map, which the driver's calls apply and each copy applies again. */
#include "emu/memory/tensor_map.h"

#include <stddef.h>
#include <sys/param.h>

enum { LARGEST_BOX = 256, MOST_PIXELS = 1024, LONGEST_STEP = 8, STRIDE_BITS = 40 };
enum { LARGEST_BOX_BYTES = 228 << 10 };
enum { INTERLEAVE_32 = 2, SWIZZLE_32 = 1, SWIZZLE_128 = 3 };

enum ptx_type tensor_element_type(const struct tensor_map *map)
{
    static const uint8_t types[TENSOR_TYPE_COUNT] = {PTX_U8,   PTX_U16, PTX_U32, PTX_S32, PTX_U64,
                                                     PTX_S64,  PTX_F16, PTX_F32, PTX_F32, PTX_F64,
                                                     PTX_BF16, PTX_F32, PTX_F32};
    return types[map->type];
}

uint64_t tensor_row_count(const struct tensor_map *map)
{
    if (map->is_im2col)
        return map->box[1];
    uint64_t count = 1;
    for (unsigned axis = tensor_first_outer_axis(map); axis <= map->last_axis; axis++)
        count *= howmany(tensor_box_along(map, axis), map->steps[axis]);
    return count;
}

static const char *fault_in_format(const struct tensor_map *map)
{
    if (map->type >= TENSOR_TYPE_COUNT)
        return "element type is none that this card has";
    if (map->last_axis >= TENSOR_MOST_AXES)
        return "rank is not from 1 to 5";
    if (map->interleave > INTERLEAVE_32)
        return "interleave is not none, 16 or 32 bytes";
    if (map->swizzle > SWIZZLE_128)
        return "swizzle is not none, 32, 64 or 128 bytes";
    if ((map->interleave || map->is_im2col) && map->last_axis < 2)
        return "rank is below 3, which interleaving and im2col need";
    if (map->fills_with_nan > 1 || (map->fills_with_nan && map->type < TENSOR_F16))
        return "fill is not zeros, or NaN for floats";
    return NULL;
}

static const char *fault_in_tensor(const struct tensor_map *map)
{
    uint64_t alignment = map->interleave == INTERLEAVE_32 ? 32 : 16;
    if (map->address % alignment)
        return "global address is no multiple of 16, or of an interleave of 32";
    for (unsigned axis = 0; axis < map->last_axis; axis++) {
        if (map->strides[axis] % alignment)
            return "global strides are not all multiples of 16, or of an interleave of 32";
        if (map->strides[axis] >> STRIDE_BITS)
            return "global strides are not all below 2^40";
    }
    for (unsigned axis = 0; axis <= map->last_axis; axis++)
        if (map->steps[axis] < 1 || map->steps[axis] > LONGEST_STEP)
            return "element strides are not all from 1 to 8";
    return NULL;
}

static const char *fault_in_corners(const struct tensor_map *map)
{
    int limit = 1 << (16 / (map->last_axis - 1) - 1);
    for (unsigned i = 0; i + 1 < map->last_axis; i++) {
        if (map->lower[i] < -limit || map->lower[i] >= limit || map->upper[i] < -limit ||
            map->upper[i] >= limit)
            return "corners are too far out for its rank";
        if ((int64_t)map->last[i + tensor_first_outer_axis(map)] + map->upper[i] < map->lower[i])
            return "corners leave no pixel between them";
    }
    return map->box[1] < 1 || map->box[1] > MOST_PIXELS ? "pixels are not from 1 to 1024" : NULL;
}

static const char *fault_in_box(const struct tensor_map *map)
{
    for (unsigned axis = 0; axis <= (map->is_im2col ? 0U : map->last_axis); axis++)
        if (map->box[axis] < 1 || map->box[axis] > LARGEST_BOX)
            return "box dimensions are not all from 1 to 256";
    uint32_t row_bytes = map->box[0] * tensor_element_bytes(map);
    if (row_bytes % 16)
        return "first box dimension is no multiple of 16 bytes";
    if (!map->interleave && map->swizzle && row_bytes > tensor_swizzle_bytes(map))
        return "first box dimension is wider than its swizzle";
    if (tensor_row_count(map) * tensor_row_bytes(map) > LARGEST_BOX_BYTES)
        return "box is larger than shared memory";
    return map->is_im2col ? fault_in_corners(map) : NULL;
}

const char *tensor_map_fault(const struct tensor_map *map)
{
    const char *fault = fault_in_format(map);
    fault = fault ? fault : fault_in_tensor(map);
    return fault ? fault : fault_in_box(map);
}
