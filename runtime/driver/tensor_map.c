/* The calls that make tensor maps. A number too large for its field becomes one that
 * tensor_map_fault refuses. */
#include "emu/memory/tensor_map.h"
#include "runtime/driver/api.h"

#include <string.h>
#include <sys/param.h>

/* What both kinds of map are made of. */
struct request {
    CUtensorMapDataType type;
    uint32_t rank;
    void *address;
    const uint64_t *sizes, *strides;
    const uint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
};

static uint8_t as_byte(uint32_t number)
{
    return (uint8_t)MIN(number, UINT8_MAX);
}

static uint16_t as_box(uint32_t number)
{
    return (uint16_t)MIN(number, UINT16_MAX);
}

/* The driver counts the float types in another order than PTX does. */
static uint8_t type_of(CUtensorMapDataType type)
{
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
        return TENSOR_F64;
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
        return TENSOR_BF16;
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ:
        return TENSOR_F32_FTZ;
    default:
        return as_byte(type);
    }
}

static int major_version(const struct call *call)
{
    return call->context->device->card.attributes[cudaDevAttrComputeCapabilityMajor];
}

/* Cards after Hopper have three more types, and three more swizzles. */
static enum status check_for_gaps(const struct call *call, const struct request *r)
{
    enum { MORE = 3 };
    if (major_version(call) > 9 && ((uint32_t)r->type - TENSOR_TYPE_COUNT < MORE ||
                                    (uint32_t)r->swizzle - CU_TENSOR_MAP_SWIZZLE_128B - 1 < MORE))
        return report(ST_NOT_SUPPORTED, "tensor maps of packed 4- or 6-bit numbers, and swizzles "
                                        "with atoms, are not supported; map the tensor as bytes");
    return ST_OK;
}

static enum status check_place(const struct call *call, const CUtensorMap *place)
{
    if (major_version(call) < 9)
        return refuse(ST_NOT_SUPPORTED, "tensor maps need compute capability 9.0");
    if (!place || (uintptr_t)place % TENSOR_MAP_ALIGNMENT)
        return refuse(ST_INVALID_VALUE, "a tensor map must be aligned to 64 bytes");
    return ST_OK;
}

static enum status begin(const struct call *call, const CUtensorMap *place, const struct request *r,
                         struct tensor_map *map)
{
    TRY(check_place(call, place));
    TRY(check_for_gaps(call, r));
    if (r->rank < 1 || r->rank > TENSOR_MOST_AXES)
        return refuse(ST_INVALID_VALUE, "the tensor map's rank is not from 1 to 5");
    if (!r->sizes || !r->strides || !r->steps)
        return refuse(ST_INVALID_VALUE, "an array of dimensions or strides is NULL");
    if (r->promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B)
        return refuse(ST_INVALID_VALUE, "there is no L2 promotion %u", r->promotion);
    *map = (struct tensor_map){.address = (uintptr_t)r->address,
                               .last_axis = (uint8_t)(r->rank - 1),
                               .type = type_of(r->type),
                               .interleave = as_byte(r->interleave),
                               .swizzle = as_byte(r->swizzle),
                               .fills_with_nan = as_byte(r->fill)};
    for (uint32_t axis = 0; axis < r->rank; axis++) {
        if (r->sizes[axis] - 1 > UINT32_MAX)
            return refuse(ST_INVALID_VALUE,
                          "the tensor map's global dimensions are not all from 1 to 2^32");
        map->last[axis] = (uint32_t)(r->sizes[axis] - 1);
        map->steps[axis] = as_byte(r->steps[axis]);
    }
    memcpy(map->strides, r->strides, map->last_axis * sizeof *r->strides);
    return ST_OK;
}

static enum status finish(const struct tensor_map *map, CUtensorMap *place)
{
    const char *fault = tensor_map_fault(map);
    if (fault)
        return refuse(ST_INVALID_VALUE, "the tensor map's %s", fault);
    memset(place, 0, sizeof *place);
    memcpy(place, map, sizeof *map);
    return ST_OK;
}

enum status
impl_cuTensorMapEncodeTiled(struct call *call, CUtensorMap *place, CUtensorMapDataType type,
                            uint32_t rank, void *address, const uint64_t *sizes,
                            const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                            CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                            CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    struct tensor_map map = {0};
    TRY(begin(call, place,
              &(struct request){type, rank, address, sizes, strides, steps, interleave, swizzle,
                                promotion, fill},
              &map));
    if (!box)
        return refuse(ST_INVALID_VALUE, "the box's dimensions are NULL");
    for (uint32_t axis = 0; axis < rank; axis++)
        map.box[axis] = as_box(box[axis]);
    return finish(&map, place);
}

enum status impl_cuTensorMapEncodeIm2col(
    struct call *call, CUtensorMap *place, CUtensorMapDataType type, uint32_t rank, void *address,
    const uint64_t *sizes, const uint64_t *strides, const int *lower, const int *upper,
    uint32_t channels, uint32_t pixels, const uint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    struct tensor_map map = {0};
    TRY(begin(call, place,
              &(struct request){type, rank, address, sizes, strides, steps, interleave, swizzle,
                                promotion, fill},
              &map));
    if (!lower || !upper)
        return refuse(ST_INVALID_VALUE, "a corner of the box is NULL");
    for (uint32_t i = 0; i + 2 < rank; i++) {
        if (lower[i] != (int16_t)lower[i] || upper[i] != (int16_t)upper[i])
            return refuse(ST_INVALID_VALUE, "the tensor map's corners are too far out");
        map.lower[i] = (int16_t)lower[i];
        map.upper[i] = (int16_t)upper[i];
    }
    map.box[0] = as_box(channels);
    map.box[1] = as_box(pixels);
    map.is_im2col = true;
    return finish(&map, place);
}

enum status impl_cuTensorMapReplaceAddress(struct call *call, CUtensorMap *place, void *address)
{
    struct tensor_map map;
    TRY(check_place(call, place));
    if (!address)
        return refuse(ST_INVALID_VALUE, "the tensor's new address is NULL");
    memcpy(&map, place, sizeof map);
    map.address = (uintptr_t)address;
    return finish(&map, place);
}
