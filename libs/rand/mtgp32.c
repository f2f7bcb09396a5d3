/* Each lane has its own parameters, and gives 256 values in a turn. As in cuRAND, all lanes take
 * their turns together, in a round, and keep the values until they are asked for. */
#include "libs/rand/mtgp32.h"

#include "libs/rand/generator.h"

#include <string.h>
#include <sys/param.h>

static void seed(struct mtgp_lane *lane, const struct mtgp_parameters *set, uint32_t seed)
{
    uint32_t hidden = set->recursion[4] ^ set->recursion[8] << 16, folded = hidden + (hidden >> 16);
    uint32_t *words = lane->words;
    memset(words, (uint8_t)(folded + (folded >> 8)), sizeof lane->words);
    words[0] = seed;
    words[1] = hidden;
    for (uint32_t i = 1; i < MTGP_WORDS; i++)
        words[i] ^= 1812433253 * (words[i - 1] ^ words[i - 1] >> 30) + i;
    lane->oldest = 0;
}

static uint32_t *word(struct mtgp_lane *lane, uint32_t age)
{
    uint32_t at = lane->oldest + age;
    return &lane->words[at < MTGP_WORDS ? at : at - MTGP_WORDS];
}

static uint32_t draw(struct mtgp_lane *lane, const struct mtgp_parameters *set)
{
    uint32_t x = (*word(lane, 0) & set->mask) ^ *word(lane, 1), helper = *word(lane, set->pick - 1);
    x ^= x << set->left_shift ^ *word(lane, set->pick) >> set->right_shift;
    *word(lane, 0) = x ^= set->recursion[x % 16];
    lane->oldest = (uint32_t)(word(lane, 1) - lane->words);
    helper ^= helper >> 16;
    return x ^ set->tempering[(helper ^ helper >> 8) % 16];
}

static void fill_from_lanes(const struct fill *fill, size_t first_lane, size_t end_lane)
{
    const struct generator *generator = &fill->generator;
    const struct mtgp_parameters *sets = mtgp_parameter_sets();
    struct mtgp_lane *lanes = (struct mtgp_lane *)generator->lanes->items;
    uint64_t start = generator->position, end = start + fill->count;
    unsigned round = generator->engine->lane_count * MTGP_TURN;
    for (size_t lane = first_lane; !generator->is_seeded && lane < end_lane; lane++)
        seed(&lanes[lane], &sets[lane],
             (uint32_t)(generator->seed ^ generator->seed >> 32) + lane + 1);
    for (uint64_t base = start - start % round; base < end; base += round) {
        for (size_t lane = first_lane; base >= start && lane < end_lane; lane++) {
            for (unsigned i = 0; i < MTGP_TURN; i++)
                lanes[lane].drawn[i] = draw(&lanes[lane], &sets[lane]);
        }
        uint64_t last = MIN(base + end_lane * MTGP_TURN, end);
        for (uint64_t at = MAX(base + first_lane * MTGP_TURN, start); at < last; at++) {
            uint64_t bits = lanes[(at - base) / MTGP_TURN].drawn[at % MTGP_TURN];
            fill_store_fraction(fill, at - start, bits << 32);
        }
    }
}

static bool fill_mtgp32(const struct fill *fill)
{
    return fill_share(fill, fill->generator.engine->lane_count, fill_from_lanes);
}

/* Both have room for all lanes, since a generator may change its order. */
#define WITH_LANES(count) \
    {count, fill_mtgp32, MTGP_SETS * sizeof(struct mtgp_lane), .finishes_round = true}
const struct engine engine_mtgp32 = WITH_LANES(192), engine_mtgp32_legacy = WITH_LANES(64);
