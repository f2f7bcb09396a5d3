#include "jit/routines/access.h"
#include "base/x86/cpu.h"

#define NEAR(lane) (base + (uint64_t)(scale * ((const int32_t *)indices)[lane]))
#define FAR(lane) (base + ((const uint64_t *)indices)[lane])

/* A loop over all lanes has no branch to mispredict. */
#define FOR_LANES(move, type, count, address)                                     \
    if (lanes == UINT32_MAX) {                                                    \
        _Pragma("GCC unroll 8") for (unsigned lane = 0; lane < JIT_LANES; lane++) \
            move(type, count, address(lane));                                     \
        return;                                                                   \
    }                                                                             \
    for (; lanes; lanes &= lanes - 1) {                                           \
        unsigned lane = (unsigned)__builtin_ctz(lanes);                           \
        move(type, count, address(lane));                                         \
    }

#define GATHER(type, count, address)       \
    for (unsigned i = 0; i < (count); i++) \
    ((type *)dense)[lane * (count) + i] = ((const volatile type *)(address))[i]
#define SCATTER(type, count, address)      \
    for (unsigned i = 0; i < (count); i++) \
    ((volatile type *)(address))[i] = ((const type *)dense)[lane * (count) + i]

#define BODY(move, type, count)                 \
    {                                           \
        if (scale) {                            \
            FOR_LANES (move, type, count, NEAR) \
        } else {                                \
            FOR_LANES (move, type, count, FAR)  \
        }                                       \
    }

#define DEFINE(bytes, type)                                                                       \
    ACCESS_ROUTINE hw_gather_##bytes ACCESS_PARAMETERS BODY(GATHER, type, (bytes) / sizeof(type)) \
        ACCESS_ROUTINE hw_scatter_##bytes ACCESS_PARAMETERS BODY(SCATTER, type,                   \
                                                                 (bytes) / sizeof(type))

#define ADD(type, count, address) *(type *)(address) += ((const type *)dense)[lane]
#define DEFINE_ADD(bytes, type) ACCESS_ROUTINE hw_add_##bytes ACCESS_PARAMETERS BODY(ADD, type, 1)
#define DEFINE_WHOLE(name, move) \
    void hw_##name##_whole_16 ACCESS_PARAMETERS BODY(move, cpu_word128, 1)

/* Gathers and scatters have one signature, and clang takes __builtin_ctz for a call.
 * NOLINTBEGIN(readability-non-const-parameter,clang-diagnostic-excessive-regsave) */
DEFINE(1, uint8_t)
DEFINE(2, uint16_t)
DEFINE(3, uint8_t)
DEFINE(4, uint32_t)
DEFINE(6, uint16_t)
DEFINE(8, uint64_t)
DEFINE(12, uint32_t)
DEFINE(16, uint64_t)
DEFINE(32, uint64_t)
DEFINE_ADD(4, uint32_t)
DEFINE_WHOLE(gather, GATHER)
DEFINE_WHOLE(scatter, SCATTER)
/* NOLINTEND(readability-non-const-parameter,clang-diagnostic-excessive-regsave) */

void hw_each_lane(jit_lane_routine *routine, uint64_t mode, struct jit_lanes *lanes, uint32_t count)
{
    for (unsigned i = 0; i < JIT_LANES; i++)
        lanes[0].lane[i] = routine(lanes[0].lane[i], count > 1 ? lanes[1].lane[i] : 0,
                                   count > 2 ? lanes[2].lane[i] : 0, mode);
}
