/* Each lane has its own parameters, and gives 256 values in a turn. As in cuRAND, all lanes take
 * their turns together, in a round, and keep the values until they are asked for. */
#include "libs/rand/mtgp32.h"

#include "libs/rand/generator.h"

#include <assert.h>
#include <string.h>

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

static void draw_round(struct mtgp_lane *lanes, unsigned count, const struct mtgp_parameters *sets)
{
    for (unsigned lane = 0; lane < count; lane++) {
        for (unsigned i = 0; i < MTGP_TURN; i++)
            lanes[lane].drawn[i] = draw(&lanes[lane], &sets[lane]);
    }
}

bool fill_mtgp32(const struct fill *fill)
{
    const struct generator *generator = &fill->generator;
    const struct mtgp_parameters *sets = mtgp_parameter_sets();
    struct mtgp_lane *lanes = (struct mtgp_lane *)generator->lanes->items;
    unsigned lane_count = generator->engine->lane_count;
    assert(lane_count > 0 && lane_count <= MTGP_SETS);
    for (unsigned i = 0; !generator->is_seeded && i < lane_count; i++)
        seed(&lanes[i], &sets[i], (uint32_t)(generator->seed ^ generator->seed >> 32) + i + 1);
    unsigned round = lane_count * MTGP_TURN, place = generator->position % round;
    for (size_t index = 0; index < fill->count; index++) {
        if (place == 0)
            draw_round(lanes, lane_count, sets);
        uint64_t bits = lanes[place / MTGP_TURN].drawn[place % MTGP_TURN];
        fill_store_fraction(fill, index, bits << 32);
        place = place + 1 < round ? place + 1 : 0;
    }
    return poisson_from_bits(fill);
}

const struct engine engine_mtgp32 = {.lane_count = 192, .is_twister = true};
const struct engine engine_mtgp32_legacy = {.lane_count = 64, .is_twister = true};
