/* The inputs of the routines for tensor copies and tensor maps. */
#ifndef HOSTWARP_JIT_ROUTINES_TENSOR_H
#define HOSTWARP_JIT_ROUTINES_TENSOR_H

/* Of hw_tensor_copy. Those that an instruction lacks are 0. */
enum {
    TENSOR_IN_SHARED,
    TENSOR_IN_MAP,
    TENSOR_IN_MBARRIER,
    TENSOR_IN_BLOCKS, /* of a multicast */
    TENSOR_IN_COORDINATES,
    TENSOR_IN_OFFSETS = TENSOR_IN_COORDINATES + 5, /* of im2col */
    TENSOR_IN_COUNT = TENSOR_IN_OFFSETS + 3,
};

/* hw_tensor_map_replace takes the map's address, an axis and the new value. Its mode's operation is
 * the modifier that names the field. */

#endif
