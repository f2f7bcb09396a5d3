/* Four 64-bit lanes at a time, for the checks that run on every access. */
#ifndef HOSTWARP_EMU_TOOLS_CHECK_LANES_H
#define HOSTWARP_EMU_TOOLS_CHECK_LANES_H

#include "base/x86/attributes.h"
#include "jit/abi.h"

enum { QUAD = 4 };
typedef int64_t quad __attribute__((vector_size(QUAD * sizeof(int64_t)), aligned(8), may_alias));
typedef uint64_t unsigned_quad __attribute__((vector_size(sizeof(quad))));

#define QUAD_AT(pointer) (*(quad *)(pointer))
#define QUAD_UNION(x) ((x)[0] | (x)[1] | (x)[2] | (x)[3])
/* The bits of lanes `first` and up for which a comparison has held. */
#define QUAD_BITS(holds, first) ((holds) & ((quad){1, 2, 4, 8} << (first)))

/* How the addresses of an access lie. Each field is a set of lanes, active or not. */
struct layout {
    uint32_t follows; /* starts where the lane before it ends */
    uint32_t repeats; /* has the address of the lane before it */
    uint32_t misaligned;
};

static inline struct layout layout_of(const uint64_t *addresses, unsigned bytes)
{
    quad follows = {0};
    quad repeats = {0};
    quad aligned = {0};
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < JIT_LANES; lane += QUAD) {
        quad own = QUAD_AT(addresses + lane);
        quad before = QUAD_AT(addresses + (lane ? lane - QUAD : 0));
        quad step = own - __builtin_shufflevector(before, own, 3, 4, 5, 6);
        follows |= QUAD_BITS(step == bytes, lane);
        repeats |= QUAD_BITS(step == 0, lane);
        aligned |= QUAD_BITS((own & (bytes - 1)) == 0, lane);
    }
    return (struct layout){QUAD_UNION(follows) & ~1U, QUAD_UNION(repeats) & ~1U,
                           ~QUAD_UNION(aligned)};
}

/* The lanes whose whole access lies in a stretch, whether active or not. */
static inline uint32_t lanes_within(const uint64_t *addresses, unsigned bytes, uint64_t base,
                                    uint64_t size)
{
    quad inside = {0};
    int64_t before = (int64_t)base - 1;
    int64_t after = (int64_t)(base + size - bytes + 1);
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < JIT_LANES; lane += QUAD) {
        quad own = QUAD_AT(addresses + lane);
        inside |= QUAD_BITS((own > before) & (own < after), lane);
    }
    return (uint32_t)QUAD_UNION(inside);
}

/* Lanes that continue one another. */
struct span {
    uint32_t first, count;
};

/* Takes the lowest of `lanes` out of them, with those after it that are `joined` to it. */
static inline struct span take_span(uint32_t *lanes, uint32_t joined)
{
    uint32_t first = (uint32_t)__builtin_ctz(*lanes);
    uint32_t count = 1 + (uint32_t)__builtin_ctzll(~((uint64_t)(*lanes & joined) >> first >> 1));
    *lanes &= (uint32_t)(UINT64_MAX << (first + count));
    return (struct span){first, count};
}

static inline uint32_t span_lanes(struct span span)
{
    return (uint32_t)((UINT64_C(1) << span.count) - 1) << span.first;
}

#endif
