/* Matsumoto and Nishimura's Mersenne Twister. The lanes lie 2^2048 steps apart in its one sequence,
 * as cuRAND's do, though its manual says 2^1000. Each in turn gives eight words of its state, until
 * all are used; then the round is over and all states are twisted. */
#include "base/x86/attributes.h"
#include "libs/rand/generator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { WORDS = 624, MIDDLE = 397, DEGREE = 19937 };
enum { LANE_BITS = 13, LANES = 1 << LANE_BITS, TURN = 8, ROUND = LANES * WORDS };
enum { LANE_DISTANCE_BITS = 2048 };
#define TWIST 0x9908b0dfU

struct state {
    /* A jump takes as long as 30000 values, so lanes are seeded only once a call reaches them. */
    size_t seeded;
    uint32_t lanes[LANES][WORDS];
};

static uint32_t successor(uint32_t oldest, uint32_t second, uint32_t middle)
{
    uint32_t joined = (oldest & 0x80000000) | (second & 0x7fffffff);
    return middle ^ joined >> 1 ^ (-(joined & 1) & TWIST);
}

/* Continues the sequence whose first words are a state. */
static void extend(uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[WORDS + i] = successor(words[i], words[i + 1], words[i + MIDDLE]);
}

static void twist(uint32_t *lane)
{
    uint32_t words[2 * WORDS];
    memcpy(words, lane, WORDS * sizeof(*lane));
    extend(words, WORDS);
    memcpy(lane, words + WORDS, WORDS * sizeof(*lane));
}

/* ---- Jumps ---- */

/* The sequence is linear over GF(2). So if t^J leaves the remainder g(t) by its characteristic
 * polynomial, the state after J steps is the sum of those after k steps, for each term t^k of g. */
struct terms {
    size_t count;
    uint16_t powers[DEGREE + 1];
};

struct polynomial {
    uint64_t bits[2 * DEGREE / 64 + 2];
};

static void add_at(struct polynomial *sum, uint64_t bits, size_t power)
{
    sum->bits[power / 64] ^= bits << power % 64;
    sum->bits[power / 64 + 1] ^= bits >> 1 >> (63 - power % 64);
}

static void list_terms(const struct polynomial *polynomial, struct terms *terms)
{
    terms->count = 0;
    for (unsigned word = 0; word <= DEGREE / 64; word++) {
        for (uint64_t rest = polynomial->bits[word]; rest; rest &= rest - 1)
            terms->powers[terms->count++] = 64 * word + __builtin_ctzll(rest);
    }
}

/* By Horner's rule, from the formula in the appendix of the authors' paper. */
static void find_characteristic(struct terms *terms)
{
    struct polynomial polynomial = {{1}};
    for (unsigned bit = 0; bit < 32; bit++) {
        list_terms(&polynomial, terms);
        polynomial = (struct polynomial){{TWIST >> bit & 1}};
        for (size_t i = 0; i < terms->count; i++) {
            add_at(&polynomial, 1, terms->powers[i] + WORDS - (bit < 31));
            add_at(&polynomial, 1, terms->powers[i] + MIDDLE - (bit < 31));
        }
    }
    list_terms(&polynomial, terms);
}

/* The modulus has no other term within 64 of its highest, so 64 bits can be cancelled at once. */
static void square(const struct terms *given, const struct terms *modulus, struct terms *result)
{
    struct polynomial whole = {0};
    for (size_t i = 0; i < given->count; i++)
        add_at(&whole, 1, 2 * given->powers[i]);
    for (int word = DEGREE / 64; word >= 0; word--) {
        const uint64_t *top = &whole.bits[DEGREE / 64 + word];
        uint64_t excess = top[0] >> DEGREE % 64 | top[1] << (64 - DEGREE % 64);
        for (size_t i = 0; excess && i < modulus->count; i++)
            add_at(&whole, excess, 64 * word + modulus->powers[i]);
    }
    list_terms(&whole, result);
}

static struct terms jumps[LANE_BITS]; /* over 1, 2, 4, ... lanes */

static void compute_jumps(void)
{
    static struct terms modulus;
    find_characteristic(&modulus);
    jumps[0].count = jumps[0].powers[0] = 1;
    for (int i = 0; i < LANE_DISTANCE_BITS; i++)
        square(&jumps[0], &modulus, &jumps[0]);
    for (int i = 1; i < LANE_BITS; i++)
        square(&jumps[i - 1], &modulus, &jumps[i]);
}

CPU_VECTORIZED_256 static void add_states(const struct terms *terms, const uint32_t *sequence,
                                          uint32_t *sum)
{
    typedef uint32_t vector __attribute__((vector_size(32), aligned(4), may_alias));
    enum { REGISTERS = 13, BLOCK = REGISTERS * sizeof(vector) / sizeof(*sum) };
    _Static_assert(WORDS % BLOCK == 0, "a state is whole blocks");
    for (unsigned first = 0; first < WORDS; first += BLOCK) {
        vector block[REGISTERS] = {0};
        for (size_t i = 0; i < terms->count; i++) {
            const vector *state = (const vector *)(sequence + terms->powers[i] + first);
#pragma GCC unroll 13
            for (unsigned j = 0; j < REGISTERS; j++)
                block[j] ^= state[j];
        }
#pragma GCC unroll 13
        for (unsigned j = 0; j < REGISTERS; j++)
            ((vector *)(sum + first))[j] = block[j];
    }
}

/* Seeds the lane that lies as far ahead of this one as there are seeded lanes. */
static bool seed_partner(const void *data, size_t lane)
{
    struct state *state = (struct state *)data;
    uint32_t *sequence = malloc((WORDS + DEGREE) * sizeof(*sequence));
    if (!sequence)
        return false;
    memcpy(sequence, state->lanes[lane], sizeof state->lanes[lane]);
    extend(sequence, DEGREE);
    add_states(&jumps[__builtin_ctzll(state->seeded)], sequence,
               state->lanes[state->seeded + lane]);
    free(sequence);
    return true;
}

static bool seed_lanes_up_to(struct state *state, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    for (; state->seeded < MIN(count, LANES); state->seeded *= 2) {
        pthread_once(&once, compute_jumps);
        if (!lib_op_share(state->seeded, seed_partner, state))
            return false;
    }
    return true;
}

static void seed_first_lane(struct state *state, uint32_t seed)
{
    uint32_t *words = state->lanes[0];
    words[0] = seed;
    for (uint32_t i = 1; i < WORDS; i++)
        words[i] = 1812433253 * (words[i - 1] ^ words[i - 1] >> 30) + i;
    twist(words);
    state->seeded = 1;
}

/* ---- Values ---- */

/* cuRAND's order. The first turn has these words, and the others are dealt out seven at a time. */
static unsigned word_at(unsigned turn, unsigned place)
{
    static const uint16_t first_turn[TURN] = {0, 113, 170, 283, 340, 397, 510, 567};
    if (!turn)
        return first_turn[place];
    unsigned word = (turn - 1) / 7 * 7 * TURN + place * 7 + (turn - 1) % 7;
    for (unsigned i = 0; i < TURN; i++)
        word += word >= first_turn[i];
    return word;
}

static uint32_t tempered(uint32_t word)
{
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680;
    word ^= word << 15 & 0xefc60000;
    return word ^ word >> 18;
}

static struct state *state_of(const struct fill *fill)
{
    return (struct state *)fill->generator.lanes->items;
}

static void fill_from_lanes(const struct fill *fill, size_t first_lane, size_t end_lane)
{
    enum { ALL_TURNS = LANES * TURN };
    struct state *state = state_of(fill);
    uint64_t start = fill->generator.position, end = start + fill->count;
    for (uint64_t base = start - start % ALL_TURNS; base < end; base += ALL_TURNS) {
        bool starts_round = base && base >= start && base % ROUND == 0;
        for (size_t lane = first_lane; starts_round && lane < end_lane; lane++)
            twist(state->lanes[lane]);
        unsigned words[TURN];
        for (unsigned place = 0; place < TURN; place++)
            words[place] = word_at(base % ROUND / ALL_TURNS, place);
        uint64_t last = MIN(base + end_lane * TURN, end);
        for (uint64_t at = MAX(base + first_lane * TURN, start); at < last; at++) {
            uint64_t bits = tempered(state->lanes[(at - base) / TURN][words[at % TURN]]);
            fill_store_fraction(fill, at - start, bits << 32);
        }
    }
}

static bool fill_mt19937(const struct fill *fill)
{
    const struct generator *generator = &fill->generator;
    if (!generator->is_seeded)
        seed_first_lane(state_of(fill), (uint32_t)generator->seed);
    return seed_lanes_up_to(state_of(fill), howmany(generator->position + fill->count, TURN)) &&
           fill_share(fill, LANES, fill_from_lanes);
}

const struct engine engine_mt19937 = {
    .lane_count = LANES, .state_size = sizeof(struct state), .fill_twister = fill_mt19937};
