/* What a kernel can do to the graph that runs it. */
#include "jit/routines.h"
#include "jit/routines/sync.h"

/* A conditional handle is the address of its value. */
void hw_set_conditional(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                        const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)mode, (void)out;
    FOREACH_BIT (lane, active) {
        uint64_t handle = in[0].lane[lane];
        if (!handle || handle % sizeof(uint32_t))
            hw_fault(warp, 1U << lane, site, JIT_FAULT_ILLEGAL_ADDRESS, handle);
        __atomic_store_n((uint32_t *)handle, (uint32_t)in[1].lane[lane], __ATOMIC_RELAXED);
    }
}
