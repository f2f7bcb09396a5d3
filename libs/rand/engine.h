/* The pseudorandom generators. As on a GPU, the output is interleaved from many lanes, each a
 * subsequence far from the others; docs/curand.md gives the order. */
#ifndef HOSTWARP_LIBS_RAND_ENGINE_H
#define HOSTWARP_LIBS_RAND_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lane {
    uint32_t words[6];
};

enum { MOST_DRAWS = 8 }; /* in one turn of a lane */

struct fill;

struct engine {
    unsigned lane_count;
    /* A Mersenne Twister keeps its lanes in its own way, and needs no more of this structure. It
     * takes no offset, and makes a value of any distribution from one draw. */
    bool (*fill_twister)(const struct fill *fill);
    size_t state_size;
    bool finishes_round; /* on a GPU, before a new seed takes effect */
    /* A lane's turn gives this many values of any kind, or else 0: one, or two normal ones. */
    unsigned group;
    /* Draws lie in 1..m for this m, and one makes a double; or else 0: they are 32 bits. */
    uint32_t modulus;
    /* Each lane starts `turns` turns of plain bits into its subsequence. */
    void (*seed)(struct lane *lanes, uint64_t seed, uint64_t turns);
    void (*draw)(struct lane *lane, uint32_t *draws, unsigned count);
};

extern const struct engine engine_xorwow, engine_philox, engine_mrg32k3a, engine_mrg32k3a_legacy;
extern const struct engine engine_mtgp32, engine_mtgp32_legacy, engine_mt19937;

#endif
