/* The direction numbers of Sobol' sequences. Boost has the first 3667 of Joe and Kuo's dimensions.
 * The other dimensions and cuRAND's scrambled set, which is random, come from NVIDIA's library if
 * the user has it. Without it we scramble in the same way, but with random bits of our own. */
#include "libs/rand/generator.h"
#include "libs/rand/sobol.h"
#include "libs/rand/toolkit.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_SET = 101 }; /* then its scrambled form, and then both in 64 bits */

static void *from_nvidia(const char *function, int set)
{
    int (*get)(void **, int) = (int (*)(void **, int))toolkit_curand_function(function);
    void *table = NULL;
    return get && get(&table, set) == RAND_SUCCESS ? table : NULL;
}

static struct sobol_set nvidias(bool is_64_bit, bool is_scrambled)
{
    struct sobol_set set = {is_64_bit, .is_scrambled = is_scrambled};
    set.vectors =
        from_nvidia(is_64_bit ? "curandGetDirectionVectors64" : "curandGetDirectionVectors32",
                    FIRST_SET + 2 * is_64_bit + is_scrambled);
    if (is_scrambled)
        set.constants = from_nvidia(
            is_64_bit ? "curandGetScrambleConstants64" : "curandGetScrambleConstants32", 0);
    return set;
}

struct sobol_set sobol_choose_set(bool is_64_bit, bool is_scrambled, unsigned dimensions)
{
    static atomic_bool has_warned;
    if (!is_scrambled && dimensions <= sobol_dimension_count())
        return (struct sobol_set){.is_64_bit = is_64_bit};
    struct sobol_set set = nvidias(is_64_bit, is_scrambled);
    if (is_scrambled && !set.vectors && !atomic_exchange(&has_warned, true))
        hw_message(
            "scrambled Sobol' values are valid but differ from a GPU's, which need " SOBOL_CURE);
    return set;
}

static void make_plain(unsigned dimension, uint64_t *directions)
{
    unsigned polynomial = dimension ? sobol_polynomial(dimension) : 0;
    int degree = dimension ? 31 - __builtin_clz(polynomial) : SOBOL_WIDTH;
    for (int i = 0; i < degree; i++)
        directions[i] = (uint64_t)(dimension ? sobol_initial_number(dimension, i) : 1)
                        << (SOBOL_WIDTH - 1 - i);
    for (int i = degree; i < SOBOL_WIDTH; i++) {
        directions[i] = directions[i - degree] >> degree;
        for (int back = 1; back <= degree; back++)
            directions[i] ^= polynomial >> (degree - back) & 1 ? directions[i - back] : 0;
    }
}

/* Philox, with the dimension for its key. */
static uint64_t random_bits(unsigned dimension, unsigned index)
{
    uint32_t draws[MOST_DRAWS];
    engine_philox.draw(&(struct lane){{index, 0, 0, 0, dimension}}, draws, 2);
    return (uint64_t)draws[0] << 32 | draws[1];
}

/* Matousek's linear scrambling: each bit changes a random choice of the bits below it. */
static void scramble(unsigned dimension, uint64_t *directions)
{
    for (unsigned bit = 1; bit < SOBOL_WIDTH; bit++) {
        uint64_t below = random_bits(dimension, bit) >> (SOBOL_WIDTH - bit);
        for (unsigned i = 0; i < SOBOL_WIDTH; i++)
            directions[i] ^= -(directions[i] >> bit & 1) & below;
    }
}

static uint64_t fraction_at(const struct sobol_set *set, const void *table, size_t index)
{
    return set->is_64_bit ? ((const uint64_t *)table)[index]
                          : (uint64_t)((const uint32_t *)table)[index] << 32;
}

static unsigned width_of(const struct sobol_set *set)
{
    return set->is_64_bit ? SOBOL_WIDTH : SOBOL_WIDTH / 2;
}

void sobol_get_directions(const struct sobol_set *set, unsigned dimension, uint64_t *directions)
{
    if (set->vectors) {
        for (unsigned i = 0; i < width_of(set); i++)
            directions[i] = fraction_at(set, set->vectors, dimension * width_of(set) + i);
        return;
    }
    make_plain(dimension, directions);
    if (set->is_scrambled)
        scramble(dimension, directions);
}

uint64_t sobol_first_point(const struct sobol_set *set, unsigned dimension)
{
    if (!set->is_scrambled)
        return 0;
    return set->constants ? fraction_at(set, set->constants, dimension) : random_bits(dimension, 0);
}

/* ---- Tables for the device API ---- */

/* The dimensions that we lack lie in pages that fault, so that none is mistaken for data. */
static void *make_table(const char *function, const struct sobol_set *set, bool of_constants)
{
    unsigned count = of_constants ? 1 : width_of(set);
    size_t page = getpagesize(), row = count * width_of(set) / 8;
    size_t known = sobol_dimension_count() * row, open = (known + page - 1) / page * page;
    char *start =
        mmap(NULL, page + CURAND_DIMENSIONS * row, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, open, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    void *table = start + open - known;
    for (unsigned dimension = 0; dimension < sobol_dimension_count(); dimension++) {
        uint64_t numbers[SOBOL_WIDTH] = {sobol_first_point(set, dimension)};
        if (!of_constants)
            sobol_get_directions(set, dimension, numbers);
        for (unsigned i = 0; i < count; i++) {
            if (set->is_64_bit)
                ((uint64_t *)table)[dimension * count + i] = numbers[i];
            else
                ((uint32_t *)table)[dimension * count + i] = numbers[i] >> 32;
        }
    }
    hw_message("%s gives the first %u of %d dimensions, and reading further faults; the rest "
               "need " SOBOL_CURE,
               function, sobol_dimension_count(), CURAND_DIMENSIONS);
    return table;
}

static int get_table(const char *function, const void **result, bool is_64_bit,
                     unsigned is_scrambled, bool of_constants)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const void *tables[2][2][2];
    if (is_scrambled > 1 || !result)
        return stand_in_refuse(RAND_OUT_OF_RANGE, function, "no such set, or NULL");
    struct sobol_set set = sobol_choose_set(is_64_bit, is_scrambled, CURAND_DIMENSIONS);
    pthread_mutex_lock(&lock);
    const void **table = &tables[is_64_bit][is_scrambled][of_constants];
    if (!*table)
        *table = (of_constants ? set.constants : set.vectors)
                     ?: make_table(function, &set, of_constants);
    *result = *table;
    pthread_mutex_unlock(&lock);
    return *result ? RAND_SUCCESS : RAND_ALLOCATION_FAILED;
}

#define TABLES(bits)                                                                          \
    EXPORTED int curandGetDirectionVectors##bits(const void **table, unsigned set)            \
    {                                                                                         \
        return get_table(__func__, table, (bits) == 64, set - FIRST_SET - 2 * ((bits) == 64), \
                         false);                                                              \
    }                                                                                         \
    EXPORTED int curandGetScrambleConstants##bits(const void **table)                         \
    {                                                                                         \
        return get_table(__func__, table, (bits) == 64, true, true);                          \
    }
TABLES(32)
TABLES(64)
