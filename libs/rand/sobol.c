/* Sobol' sequences in Gray-code order. */
#include "libs/rand/generator.h"

/* All values of one dimension come before those of the next. */
static void fill_range(const struct fill *fill, size_t index, size_t end)
{
    const struct generator *generator = &fill->generator;
    size_t points = fill->count / generator->dimensions;
    uint64_t mask = generator->is_64_bit ? UINT64_MAX : UINT32_MAX;
    while (index < end) {
        unsigned dimension = index / points;
        uint64_t directions[SOBOL_WIDTH], code = 0;
        uint64_t point = sobol_first_point(&generator->sobol, dimension);
        sobol_get_directions(&generator->sobol, dimension, directions);
        for (size_t i = index % points; i < points && index < end; i++) {
            uint64_t position = (generator->position + i) & mask, gray = position ^ position >> 1;
            for (uint64_t changed = gray ^ code; changed; changed &= changed - 1)
                point ^= directions[__builtin_ctzll(changed)];
            code = gray;
            fill_store_fraction(fill, index++, point);
        }
    }
}

bool fill_quasirandom(const struct fill *fill)
{
    return fill_share(fill, fill->count, fill_range);
}
