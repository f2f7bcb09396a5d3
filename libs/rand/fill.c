/* From an engine's draws to values of a distribution. */
#include "libs/rand/generator.h"

#include <math.h>
#include <sys/param.h>

struct ranges {
    const struct fill *fill;
    void (*run)(const struct fill *fill, size_t first, size_t end);
    size_t count, length;
};

static bool run_range(const void *data, size_t index)
{
    const struct ranges *ranges = data;
    size_t first = index * ranges->length;
    ranges->run(ranges->fill, first, MIN(first + ranges->length, ranges->count));
    return true;
}

bool fill_share(const struct fill *fill, size_t count,
                void (*run)(const struct fill *fill, size_t first, size_t end))
{
    enum { PIECES_A_WORKER = 2 }; /* ranges of lanes fight for the cache lines at their ends */
    size_t pieces =
        MIN(fill->count / FILL_PIECE, PIECES_A_WORKER * hostwarp_private_worker_count());
    struct ranges ranges = {fill, run, count, MAX(howmany(count, MAX(pieces, 1)), 1)};
    return lib_op_share(howmany(count, ranges.length), run_range, &ranges);
}

static bool is_normal(const struct fill *fill)
{
    return fill->distribution == NORMAL || fill->distribution == LOG_NORMAL ||
           fill->distribution == ROUNDED_NORMAL;
}

unsigned fill_group(const struct fill *fill)
{
    const struct engine *engine = fill->generator.engine;
    bool in_pairs =
        is_normal(fill) && fill->distribution != ROUNDED_NORMAL && !engine->fill_twister;
    return engine->group ?: 1U + in_pairs;
}

void fill_store(const struct fill *fill, size_t index, double value)
{
    if (is_normal(fill))
        value = value * fill->deviation + fill->mean;
    if (fill->distribution == LOG_NORMAL)
        value = exp(value);
    if (fill->distribution == ROUNDED_NORMAL && fill->generator.engine == &engine_mt19937)
        value = (float)value;
    if (fill->distribution == ROUNDED_NORMAL)
        ((uint32_t *)fill->output)[index] = (uint32_t)(value + 0.5);
    else if (fill->is_wide)
        ((double *)fill->output)[index] = value;
    else
        ((float *)fill->output)[index] = (float)value;
}

/* The standard normal's quantile for p up to 1/2: Halley's method, from the first guess of
 * Abramowitz and Stegun, 26.2.22. */
static double lower_quantile(double p)
{
    double t = sqrt(-2 * log(p));
    double x = (2.30753 + 0.27061 * t) / (1 + (0.99229 + 0.04481 * t) * t) - t;
    for (int i = 0; i < 3; i++) {
        double step = (erfc(-x * M_SQRT1_2) / 2 - p) * sqrt(2 * M_PI) * exp(x * x / 2);
        x -= step / (1 + x * step / 2);
    }
    return x;
}

void fill_store_fraction(const struct fill *fill, size_t index, uint64_t point)
{
    bool is_long = fill->generator.is_64_bit && fill->is_wide;
    if (fill->distribution == BITS && is_long) {
        ((uint64_t *)fill->output)[index] = point;
    } else if (fill->distribution == BITS || fill->distribution == POISSON) {
        ((uint32_t *)fill->output)[index] = point >> 32;
    } else if (fill->distribution == UNIFORM && fill->generator.engine == &engine_mt19937) {
        fill_store(fill, index, ((double)(point >> 32) + 0.5) * 0x1p-32);
    } else if (fill->distribution == UNIFORM) {
        fill_store(fill, index,
                   is_long         ? unit_double(point >> 11)
                   : fill->is_wide ? (double)((point >> 32) + 1) * 0x1p-32
                                   : unit_float(point >> 32));
    } else {
        int spare = is_long ? 11 : 32;
        bool upper = point >> spare > (uint64_t)1 << (63 - spare);
        double x =
            lower_quantile(ldexp((double)((upper ? ~point : point) >> spare) + 0.5, spare - 64));
        fill_store(fill, index, upper ? -x : x);
    }
}

static double uniform(const struct fill *fill, const uint32_t *draws, unsigned index)
{
    uint32_t modulus = fill->generator.engine->modulus;
    if (modulus) {
        double value = draws[index] * (1.0 / modulus);
        return fill->is_wide ? value : (float)value;
    }
    if (fill->is_wide)
        return unit_double(draws[2 * index] ^ (uint64_t)draws[2 * index + 1] << 21);
    return unit_float(draws[index]);
}

/* Box and Muller's method, in which two uniform values give two normal ones. */
static void make_normal(const struct fill *fill, double *pair)
{
    if (fill->is_wide) {
        double radius = sqrt(-2 * log(pair[0])), angle = 2 * M_PI * pair[1];
        pair[0] = radius * sin(angle);
        pair[1] = radius * cos(angle);
    } else {
        float radius = sqrtf(-2 * logf((float)pair[0])), angle = (float)(2 * M_PI) * (float)pair[1];
        pair[0] = radius * sinf(angle);
        pair[1] = radius * cosf(angle);
    }
}

/* Stores the values from `first` to `end` of a lane's turn, the first of them at `index`. */
static void take_turn(const struct fill *fill, struct lane *lane, unsigned first, unsigned end,
                      size_t index)
{
    const struct engine *engine = fill->generator.engine;
    unsigned group = fill_group(fill);
    uint32_t draws[MOST_DRAWS];
    engine->draw(lane, draws, fill->is_wide && !engine->modulus ? 2 * group : group);
    if (fill->distribution == BITS || fill->distribution == POISSON) {
        /* cuRAND stretches 1..m over 32 bits by this factor. */
        for (unsigned i = first; i < end; i++)
            ((uint32_t *)fill->output)[index++] =
                engine->modulus ? (uint32_t)(draws[i] * 1.000000048662) : draws[i];
        return;
    }
    double values[MOST_DRAWS / 2] = {0};
    for (unsigned i = 0; i < group; i++)
        values[i] = uniform(fill, draws, i);
    for (unsigned i = 0; is_normal(fill) && i < group; i += 2)
        make_normal(fill, values + i);
    for (unsigned i = first; i < end; i++)
        fill_store(fill, index++, values[i]);
}

/* The lane gives one value of a normal pair, and keeps the other for its next such turn. */
static void take_half_turn(const struct fill *fill, unsigned lane, size_t index)
{
    const struct generator *generator = &fill->generator;
    float *spare = &generator->lanes->spares[lane];
    double pair[2] = {*spare, NAN};
    if (isnan(*spare)) {
        uint32_t draws[MOST_DRAWS] = {0};
        generator->engine->draw(&generator->lanes->items[lane], draws, 2);
        pair[0] = uniform(fill, draws, 0);
        pair[1] = uniform(fill, draws, 1);
        make_normal(fill, pair);
    }
    *spare = (float)pair[1];
    fill_store(fill, index, pair[0]);
}

static void seed_lanes(const struct generator *generator)
{
    const struct engine *engine = generator->engine;
    unsigned group = engine->group ?: 1;
    uint64_t turns = generator->position / group;
    engine->seed(generator->lanes->items, generator->seed, turns / engine->lane_count);
    for (unsigned i = 0; i < engine->lane_count; i++)
        generator->lanes->spares[i] = NAN;
    uint32_t skipped[MOST_DRAWS];
    for (unsigned i = 0; i < turns % engine->lane_count; i++)
        engine->draw(&generator->lanes->items[i], skipped, group);
}

/* Takes all turns of some lanes, which are counted from the one whose turn is first. */
static void take_turns(const struct fill *fill, size_t first_lane, size_t end_lane)
{
    const struct generator *generator = &fill->generator;
    const struct engine *engine = generator->engine;
    unsigned group = fill_group(fill), places = engine->group ?: 1, lanes = engine->lane_count;
    unsigned start = generator->position / places % lanes, used = generator->position % places;
    size_t total = used + fill->count, turns = howmany(total, group);
    for (size_t round = 0; round < turns; round += lanes) {
        for (size_t i = first_lane; i < MIN(end_lane, turns - round); i++) {
            unsigned lane = start + i < lanes ? start + i : start + i - lanes;
            size_t at = (round + i) * group;
            unsigned first = at ? 0 : used, end = MIN(group, total - at);
            struct lane *state = &generator->lanes->items[lane], copy;
            if (end < group) { /* the next call takes this turn again */
                copy = *state;
                state = &copy;
            }
            if (fill->distribution == ROUNDED_NORMAL && group == 1)
                take_half_turn(fill, lane, at);
            else
                take_turn(fill, state, first, end, at + first - used);
        }
    }
}

bool fill_pseudorandom(const struct fill *fill)
{
    if (!fill->generator.is_seeded)
        seed_lanes(&fill->generator);
    return fill_share(fill, MIN(fill->generator.engine->lane_count, fill->count), take_turns);
}
