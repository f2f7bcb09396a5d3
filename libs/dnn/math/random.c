/* Dropout. A mask depends on its key and on each element's place only, so the backward pass can
 * draw it again. */
#include "libs/dnn/math/layers.h"

struct tensor random_mask(const struct tensor *shape, uint64_t key, uint64_t first,
                          float probability)
{
    struct tensor mask = tensor_allocate(shape, ELEMENT_FLOAT, false);
    int64_t count = mask.data ? tensor_count(&mask) : 0;
    for (int64_t i = 0; i < count; i++)
        ((float *)mask.data)[i] = (float)(random_fraction(key, first + i) < probability);
    return mask;
}

FORMULA(kept, B != 0 ? A * k[0] : 0)

bool apply_dropout(const struct tensor *y, const struct tensor *x, const struct tensor *mask,
                   float dropped)
{
    double scale = 1 / (1 - (double)dropped);
    return tensor_map(y, REPLACE, OF(kept, &scale, x, mask));
}
