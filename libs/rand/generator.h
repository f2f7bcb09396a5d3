/* cuRAND's generators, and one call that fills an array from one. */
#ifndef HOSTWARP_LIBS_RAND_GENERATOR_H
#define HOSTWARP_LIBS_RAND_GENERATOR_H

#include "libs/common/lib_op.h"
#include "libs/common/stand_in.h"
#include "libs/rand/engine.h"
#include "libs/rand/sobol.h"

enum rand_status {
    RAND_SUCCESS = 0,
    RAND_NOT_INITIALIZED = 101,
    RAND_ALLOCATION_FAILED = 102,
    RAND_TYPE_ERROR = 103,
    RAND_OUT_OF_RANGE = 104,
    RAND_LENGTH_NOT_MULTIPLE = 105,
    RAND_LAUNCH_FAILURE = 201,
    RAND_INITIALIZATION_FAILED = 203,
    /* CURAND_STATUS_ARCH_MISMATCH, "the GPU does not support the requested feature". cuRAND has no
     * nearer code. */
    RAND_NOT_SUPPORTED = 204,
};

/* They change in stream order, as a GPU's do. Queued work holds a reference. */
struct lanes {
    _Atomic unsigned references;
    float *spares;       /* each lane's unused normal value, or NaN; they lie behind the items */
    struct lane items[]; /* or a twister's state */
};

struct generator {
    const struct engine *engine; /* NULL for Sobol' */
    struct lanes *lanes;
    bool on_host, is_64_bit, is_seeded;
    cudaStream_t stream;
    uint64_t seed;
    uint64_t position; /* of the next value */
    /* The offset, plus the turns taken since. cuRAND starts a new seed or order at this position,
     * although a turn of Philox gives four values. */
    uint64_t restart;
    int order;
    unsigned dimensions;
    struct sobol_set sobol;
    struct emu_context *context; /* in which it was made; NULL on the host */
};

/* ROUNDED_NORMAL gives integers, and stands in for POISSON when the mean is large. */
enum distribution { BITS, UNIFORM, NORMAL, LOG_NORMAL, POISSON, ROUNDED_NORMAL };

enum { FILL_PIECE = 1 << 14 }; /* the fewest values that are worth a worker */

struct fill {
    struct lib_op op;
    struct generator generator; /* as it was before the call */
    enum distribution distribution;
    bool is_wide; /* the values have 64 bits */
    double mean, deviation;
    void *output;
    size_t count;
};

/* The values that one turn of a lane gives. */
unsigned fill_group(const struct fill *fill);
bool fill_pseudorandom(const struct fill *fill);
bool fill_quasirandom(const struct fill *fill);

/* Calls `run` for ranges that make up 0 to `count`, on as many workers as the fill can keep busy.
 */
bool fill_share(const struct fill *fill, size_t count,
                void (*run)(const struct fill *fill, size_t first, size_t end));

/* Stores a uniform or a standard normal value as the distribution and the width ask. */
void fill_store(const struct fill *fill, size_t index, double value);
/* Makes one value of any distribution from `point`, a fraction of 64 bits. */
void fill_store_fraction(const struct fill *fill, size_t index, uint64_t point);

enum poisson_method { POISSON_HISTOGRAM, POISSON_INVERSION, POISSON_NORMAL };
enum poisson_method poisson_method_for(const struct generator *generator, double mean);
/* For POISSON, replaces the 32 random bits in each place by a value. False if memory ran out. */
bool poisson_from_bits(const struct fill *fill);

/* A float in (0, 1], rounded as a GPU rounds it. */
static inline float unit_float(uint32_t bits)
{
    return (float)bits * 0x1p-32F + 0x1p-33F;
}

static inline double unit_double(uint64_t bits_53)
{
    return (double)bits_53 * 0x1p-53 + 0x1p-54;
}

#endif
