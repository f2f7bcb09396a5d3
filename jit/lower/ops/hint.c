/* Instructions that only tune a GPU's caches or scheduling, and change no result. */
#include "jit/lower/builder.h"

void lower_hint(struct builder *b, const struct operands *o)
{
    (void)b, (void)o;
}

/* A policy is opaque, and the accesses that take one have no use for it. */
void lower_createpolicy(struct builder *b, const struct operands *o)
{
    o->dst[0] = bld_imm(b, PTX_B64, 0);
}
