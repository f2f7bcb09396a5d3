/* What the 128 opaque bytes of a CUtensorMap hold here. All zeros are a tiled map, since kernels
 * fill in such a one field by field. */
#ifndef HOSTWARP_EMU_MEMORY_TENSOR_MAP_H
#define HOSTWARP_EMU_MEMORY_TENSOR_MAP_H

#include "ptx/ops.h"

enum { TENSOR_MOST_AXES = 5, TENSOR_MOST_SPATIAL_AXES = 3, TENSOR_MAP_ALIGNMENT = 64 };

/* These have the numbers that `tensormap.replace` takes. */
enum tensor_type {
    TENSOR_U8,
    TENSOR_U16,
    TENSOR_U32,
    TENSOR_S32,
    TENSOR_U64,
    TENSOR_S64,
    TENSOR_F16,
    TENSOR_F32,
    TENSOR_F32_FTZ,
    TENSOR_F64,
    TENSOR_BF16,
    TENSOR_TF32,
    TENSOR_TF32_FTZ,
    TENSOR_TYPE_COUNT
};

struct tensor_map {
    uint64_t address;
    uint64_t unused; /* CUTLASS and Triton clear a bit here, to work around a fault of a driver */
    uint64_t strides[TENSOR_MOST_AXES - 1]; /* in bytes, from the second axis on */
    uint32_t last[TENSOR_MOST_AXES];        /* each size less one */
    uint16_t box[TENSOR_MOST_AXES];         /* with im2col: the channels, and then the pixels */
    int16_t lower[TENSOR_MOST_SPATIAL_AXES], upper[TENSOR_MOST_SPATIAL_AXES]; /* with im2col */
    uint8_t steps[TENSOR_MOST_AXES];
    uint8_t last_axis;
    uint8_t type;       /* enum tensor_type */
    uint8_t interleave; /* none, 16 bytes or 32 */
    uint8_t swizzle;    /* none, 32 bytes, 64 or 128 */
    uint8_t fills_with_nan, is_im2col;
};
_Static_assert(sizeof(struct tensor_map) <= 128, "it has to fit a CUtensorMap");

/* The type in which a reduction works. */
enum ptx_type tensor_element_type(const struct tensor_map *map);
uint64_t tensor_row_count(const struct tensor_map *map);
/* Names the first field that is out of range and says why, or returns NULL. */
const char *tensor_map_fault(const struct tensor_map *map);

static inline uint32_t tensor_element_bytes(const struct tensor_map *map)
{
    return ptx_type_bits(tensor_element_type(map)) / 8;
}

/* A box is a series of *rows*, each of which lies together in the tensor. With interleaving, each
 * step along the first axis is a row of its own. */
static inline unsigned tensor_first_outer_axis(const struct tensor_map *map)
{
    return !map->interleave;
}

static inline uint32_t tensor_row_bytes(const struct tensor_map *map)
{
    return map->interleave ? 8U << map->interleave : map->box[0] * tensor_element_bytes(map);
}

/* Of an interleaved tensor, a box has just one slice of the channels. */
static inline uint32_t tensor_box_along(const struct tensor_map *map, unsigned axis)
{
    return map->interleave && axis + 1 == map->last_axis ? 1 : map->box[axis];
}

static inline uint32_t tensor_swizzle_bytes(const struct tensor_map *map)
{
    return 16U << map->swizzle;
}

#endif
