/* Sobol' sequences in Gray-code order. */
#include "libs/rand/sobol.h"

#include "libs/rand/generator.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WIDTH = 64 };

static void make_directions(unsigned dimension, uint64_t *directions)
{
    unsigned polynomial = dimension ? sobol_polynomial(dimension) : 0;
    int degree = dimension ? 31 - __builtin_clz(polynomial) : WIDTH;
    for (int i = 0; i < degree; i++)
        directions[i] = (uint64_t)(dimension ? sobol_initial_number(dimension, i) : 1)
                        << (WIDTH - 1 - i);
    for (int i = degree; i < WIDTH; i++) {
        directions[i] = directions[i - degree] >> degree;
        for (int back = 1; back <= degree; back++)
            directions[i] ^= polynomial >> (degree - back) & 1 ? directions[i - back] : 0;
    }
}

/* All values of one dimension come before those of the next. */
bool fill_quasirandom(const struct fill *fill)
{
    const struct generator *generator = &fill->generator;
    size_t points = fill->count / generator->dimensions;
    uint64_t mask = generator->is_64_bit ? UINT64_MAX : UINT32_MAX;
    for (unsigned dimension = 0; dimension < generator->dimensions; dimension++) {
        uint64_t directions[WIDTH], point = 0, code = 0;
        make_directions(dimension, directions);
        for (size_t i = 0; i < points; i++) {
            uint64_t position = (generator->position + i) & mask, gray = position ^ position >> 1;
            for (uint64_t changed = gray ^ code; changed; changed &= changed - 1)
                point ^= directions[__builtin_ctzll(changed)];
            code = gray;
            fill_store_fraction(fill, dimension * points + i, point);
        }
    }
    return poisson_from_bits(fill);
}

/* The dimensions that we lack lie in pages that fault, so that none is mistaken for data. */
static void *make_table(const char *function, unsigned bits)
{
    size_t page = getpagesize(), row = (size_t)bits * bits / 8,
           known = sobol_dimension_count() * row;
    size_t open = (known + page - 1) / page * page;
    char *start =
        mmap(NULL, page + CURAND_DIMENSIONS * row, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, open, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    void *table = start + open - known;
    for (unsigned dimension = 0; dimension < sobol_dimension_count(); dimension++) {
        uint64_t directions[WIDTH];
        make_directions(dimension, directions);
        for (unsigned i = 0; i < bits; i++) {
            if (bits == WIDTH)
                ((uint64_t *)table)[dimension * bits + i] = directions[i];
            else
                ((uint32_t *)table)[dimension * bits + i] = directions[i] >> 32;
        }
    }
    hw_message("%s gives the first %u of %d dimensions; reading further faults", function,
               sobol_dimension_count(), CURAND_DIMENSIONS);
    return table;
}

/* The scrambled set has the number after the plain one. */
static int get_table(const char *function, void **result, unsigned bits, int set, int plain_set)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *tables[2];
    if (set == plain_set + 1)
        return stand_in_report(RAND_NOT_SUPPORTED, "%s: the scrambled set is not supported",
                               function);
    if (set != plain_set || !result)
        return stand_in_refuse(RAND_OUT_OF_RANGE, function, "no such set");
    pthread_mutex_lock(&lock);
    void **table = &tables[bits == WIDTH];
    *result = *table = *table ?: make_table(function, bits);
    pthread_mutex_unlock(&lock);
    return *result ? RAND_SUCCESS : RAND_ALLOCATION_FAILED;
}

EXPORTED int curandGetDirectionVectors32(void **table, int set)
{
    return get_table(__func__, table, 32, set, 101);
}

EXPORTED int curandGetDirectionVectors64(void **table, int set)
{
    return get_table(__func__, table, 64, set, 103);
}
