/* Integer instructions that are too rare or too long for inline code. */
#include "jit/routines.h"

/* fns: the place of the |c|-th set bit of `a`, looking from bit `b` up or down as c's sign says. */
uint64_t hw_find_nth_set(uint64_t a, uint64_t b, uint64_t c, uint64_t mode)
{
    (void)mode;
    int64_t offset = (int32_t)c;
    if (!offset)
        return b < 32 && (a >> b & 1) ? b : UINT32_MAX;
    int step = offset > 0 ? 1 : -1;
    for (uint64_t place = b; place < 32; place += step) {
        if (a >> place & 1)
            offset -= step;
        if (!offset)
            return place;
    }
    return UINT32_MAX;
}
