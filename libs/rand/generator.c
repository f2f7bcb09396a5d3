/* Generators, their settings, and the calls that generate. */
#include "libs/rand/generator.h"

#include "libs/rand/mtgp32.h"

#include <math.h>
#include <stdlib.h>

static const struct kind {
    const struct engine *engine;
    int type;
    bool is_64_bit, is_scrambled;
} kinds[] = {
    {.type = 100, .engine = &engine_xorwow},
    {.type = 101, .engine = &engine_xorwow},
    {.type = 121, .engine = &engine_mrg32k3a},
    {.type = 141, .engine = &engine_mtgp32},
    {.type = 142, .engine = &engine_mt19937},
    {.type = 161, .engine = &engine_philox},
    {.type = 200},
    {.type = 201},
    {.type = 202, .is_scrambled = true},
    {.type = 203, .is_64_bit = true},
    {.type = 204, .is_64_bit = true, .is_scrambled = true},
};

enum {
    ORDER_BEST = 100,
    ORDER_DEFAULT,
    ORDER_SEEDED,
    ORDER_LEGACY,
    ORDER_DYNAMIC,
    ORDER_QUASI = 201
};

static bool is_twister(const struct engine *engine)
{
    return engine && engine->fill_twister;
}

static int create(const char *name, struct generator **result, int type, bool on_host)
{
    const struct kind *kind = kinds;
    while (kind < kinds + COUNT_OF(kinds) && kind->type != type)
        kind++;
    if (kind == kinds + COUNT_OF(kinds))
        return stand_in_refuse(RAND_TYPE_ERROR, name, "unknown type");
    if (kind->engine == &engine_mtgp32 && !mtgp_parameter_sets())
        return RAND_NOT_SUPPORTED;
    if (!result || (!on_host && !stand_in_has_device()))
        return RAND_INITIALIZATION_FAILED;
    size_t lane_count = kind->engine ? kind->engine->lane_count : 0;
    size_t size =
        is_twister(kind->engine) ? kind->engine->state_size : lane_count * sizeof(struct lane);
    struct lanes *lanes = malloc(sizeof(*lanes) + size + lane_count * sizeof(float));
    if (!lanes || !(*result = malloc(sizeof(**result)))) {
        free(lanes);
        return RAND_ALLOCATION_FAILED;
    }
    lanes->references = 1;
    lanes->spares = (float *)((char *)lanes->items + size);
    **result = (struct generator){kind->engine,           lanes,          on_host, kind->is_64_bit,
                                  .order = ORDER_DEFAULT, .dimensions = 1};
    (*result)->sobol = sobol_choose_set(kind->is_64_bit, kind->is_scrambled, 1);
    (*result)->context = on_host ? NULL : hostwarp_private_context();
    return RAND_SUCCESS;
}

EXPORTED int curandCreateGenerator(struct generator **generator, int type)
{
    return create(__func__, generator, type, false);
}

EXPORTED int curandCreateGeneratorHost(struct generator **generator, int type)
{
    return create(__func__, generator, type, true);
}

static void release_lanes(struct lanes *lanes)
{
    if (--lanes->references == 0)
        free(lanes);
}

EXPORTED int curandDestroyGenerator(struct generator *generator)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    hostwarp_private_wait(generator->context);
    release_lanes(generator->lanes);
    free(generator);
    return RAND_SUCCESS;
}

/* ---- Settings ---- */

EXPORTED int curandSetStream(struct generator *generator, cudaStream_t stream)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    generator->stream = stream;
    return RAND_SUCCESS;
}

EXPORTED int curandSetPseudoRandomGeneratorSeed(struct generator *generator, uint64_t seed)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    if (!generator->engine)
        return stand_in_refuse(RAND_TYPE_ERROR, __func__, "the generator is quasirandom");
    generator->is_seeded &= seed == generator->seed;
    generator->seed = seed;
    return RAND_SUCCESS;
}

EXPORTED int curandSetGeneratorOffset(struct generator *generator, uint64_t offset)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    if (is_twister(generator->engine))
        return stand_in_refuse(RAND_TYPE_ERROR, __func__, "a Mersenne Twister takes no offset");
    generator->is_seeded = false;
    generator->position = generator->restart = offset;
    return RAND_SUCCESS;
}

/* The best and the dynamic order may be any that suits the GPU. Ours is the default one. */
EXPORTED int curandSetGeneratorOrdering(struct generator *generator, int order)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    if (order == ORDER_SEEDED && generator->engine == &engine_xorwow)
        return stand_in_report(RAND_NOT_SUPPORTED, "%s: the seeded order is not supported",
                               __func__);
    bool valid = generator->engine
                     ? order == ORDER_BEST || order == ORDER_DEFAULT || order == ORDER_LEGACY ||
                           (order == ORDER_DYNAMIC && !generator->on_host &&
                            generator->engine != &engine_mt19937)
                     : order == ORDER_QUASI;
    if (!valid)
        return stand_in_refuse(RAND_OUT_OF_RANGE, __func__, "no such order");
    if (generator->engine && generator->engine->modulus)
        generator->engine = order == ORDER_LEGACY ? &engine_mrg32k3a_legacy : &engine_mrg32k3a;
    if (generator->engine == &engine_mtgp32 || generator->engine == &engine_mtgp32_legacy) {
        const struct engine *engine =
            order == ORDER_LEGACY ? &engine_mtgp32_legacy : &engine_mtgp32;
        if (engine != generator->engine) /* its rounds have another length */
            generator->position = 0;
        generator->engine = engine;
    }
    generator->is_seeded &= order == generator->order;
    generator->order = order;
    return RAND_SUCCESS;
}

EXPORTED int curandSetQuasiRandomGeneratorDimensions(struct generator *generator, unsigned count)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    if (generator->engine)
        return stand_in_refuse(RAND_TYPE_ERROR, __func__, "the generator is pseudorandom");
    if (count < 1 || count > CURAND_DIMENSIONS)
        return stand_in_refuse(RAND_OUT_OF_RANGE, __func__, "it takes 1 to 20000");
    struct sobol_set set =
        sobol_choose_set(generator->is_64_bit, generator->sobol.is_scrambled, count);
    if (count > sobol_dimension_count() && !set.vectors)
        return stand_in_report(RAND_NOT_SUPPORTED, "%s: more than %u need " SOBOL_CURE, __func__,
                               sobol_dimension_count());
    generator->sobol = set;
    generator->dimensions = count;
    return RAND_SUCCESS;
}

EXPORTED int curandGetVersion(int *version)
{
    if (!version)
        return RAND_OUT_OF_RANGE;
    *version = stand_in_version[VERSION_MAJOR] * 1000 + stand_in_version[VERSION_MINOR] * 100 +
               stand_in_version[VERSION_PATCH];
    return RAND_SUCCESS;
}

EXPORTED int curandGetProperty(unsigned part, int *value)
{
    return stand_in_get_version_part(part, value) ? RAND_SUCCESS : RAND_OUT_OF_RANGE;
}

/* ---- Generating ---- */

static bool run(const struct lib_op *op)
{
    const struct fill *fill = (const struct fill *)op;
    if (!lib_op_may_access(op, "the output", fill->output, fill->count, fill->is_wide ? 8 : 4,
                           WRITES))
        return false;
    const struct engine *engine = fill->generator.engine;
    bool done =
        !engine ? fill_quasirandom(fill) : (engine->fill_twister ?: fill_pseudorandom)(fill);
    return done && (fill->distribution != POISSON || poisson_from_bits(fill));
}

static void release(struct lib_op *op)
{
    release_lanes(((struct fill *)op)->generator.lanes);
}

static bool dispatch(struct fill *fill)
{
    if (fill->generator.on_host)
        return lib_op_run(&fill->op);
    if (!lib_op_choose_stream(&fill->op, fill->generator.stream))
        return false;
    fill->generator.lanes->references++;
    return lib_op_submit_copy(&fill->op, sizeof(*fill));
}

static uint64_t position_after_seeding(const struct generator *generator)
{
    if (is_twister(generator->engine))
        return generator->engine->finishes_round && !generator->on_host ? generator->position : 0;
    return generator->restart ?: generator->position;
}

static int generate(const char *name, struct generator *generator, struct fill fill)
{
    if (!generator)
        return RAND_NOT_INITIALIZED;
    const struct engine *engine = generator->engine;
    if (fill.distribution == BITS && fill.count && fill.is_wide != generator->is_64_bit)
        return stand_in_refuse(RAND_TYPE_ERROR, name, "the generator's values have another width");
    unsigned group = engine && engine->group ? engine->group : 1;
    if (!generator->is_seeded)
        generator->position = position_after_seeding(generator);
    fill.op = (struct lib_op){
        .name = name, .run = run, .release = release, .on_host = generator->on_host};
    fill.generator = *generator;
    size_t per_place = !engine ? generator->dimensions : engine->group ? 1 : fill_group(&fill);
    if (fill.count % per_place)
        return stand_in_refuse(RAND_LENGTH_NOT_MULTIPLE, name,
                               "odd, or no multiple of the dimensions");
    if (!dispatch(&fill))
        return RAND_LAUNCH_FAILURE;
    generator->is_seeded = true;
    generator->restart += (generator->position % group + fill.count / per_place) / group;
    generator->position += fill.count / per_place;
    return RAND_SUCCESS;
}

#define GENERATE(kind, wide, ...) \
    generate(                     \
        __func__, generator,      \
        (struct fill){            \
            .distribution = kind, .is_wide = wide, .output = output, .count = count, __VA_ARGS__})
#define PLAIN(name, kind, wide)                                                \
    EXPORTED int name(struct generator *generator, void *output, size_t count) \
    {                                                                          \
        return GENERATE(kind, wide);                                           \
    }
#define SCALED(name, kind, type)                                                          \
    EXPORTED int name(struct generator *generator, void *output, size_t count, type mean, \
                      type deviation)                                                     \
    {                                                                                     \
        return GENERATE(kind, sizeof(type) == 8, .mean = mean, .deviation = deviation);   \
    }

PLAIN(curandGenerate, BITS, false)
PLAIN(curandGenerateLongLong, BITS, true)
PLAIN(curandGenerateUniform, UNIFORM, false)
PLAIN(curandGenerateUniformDouble, UNIFORM, true)
SCALED(curandGenerateNormal, NORMAL, float)
SCALED(curandGenerateNormalDouble, NORMAL, double)
SCALED(curandGenerateLogNormal, LOG_NORMAL, float)
SCALED(curandGenerateLogNormalDouble, LOG_NORMAL, double)

EXPORTED int curandGeneratePoisson(struct generator *generator, void *output, size_t count,
                                   double mean)
{
    if (generator && !(mean > 0 && mean <= 400000))
        return stand_in_refuse(RAND_OUT_OF_RANGE, __func__, "lambda is not in (0, 400000]");
    if (generator && poisson_method_for(generator, mean) == POISSON_NORMAL)
        return GENERATE(ROUNDED_NORMAL, false, .mean = mean, .deviation = sqrt(mean));
    return GENERATE(POISSON, false, .mean = mean);
}

EXPORTED int curandGenerateSeeds(struct generator *generator)
{
    if (generator)
        generator->is_seeded = false;
    return generate(__func__, generator, (struct fill){.distribution = BITS});
}
