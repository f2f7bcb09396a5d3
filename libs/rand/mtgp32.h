/* Saito and Matsumoto's Mersenne Twister for graphics processors, with a period of 2^11213 - 1. */
#ifndef HOSTWARP_LIBS_RAND_MTGP32_H
#define HOSTWARP_LIBS_RAND_MTGP32_H

#include <stdint.h>

enum { MTGP_EXPONENT = 11213, MTGP_SETS = 200, MTGP_WORDS = MTGP_EXPONENT / 32 + 1 };

/* The numbers of one set, in the order in which the authors publish them. */
struct mtgp_parameters {
    uint32_t exponent, pick, left_shift, right_shift;
    uint32_t recursion[16], tempering[16], float_tempering[16];
    uint32_t mask;
    uint32_t digest[21];
};

enum { MTGP_TURN = 256 };

struct mtgp_lane {
    uint32_t words[MTGP_WORDS], oldest;
    uint32_t drawn[MTGP_TURN]; /* in its last turn; a new seed leaves them */
};

/* All sets, or NULL after a message. They come from a header of the user's CUDA toolkit. */
const struct mtgp_parameters *mtgp_parameter_sets(void);

#endif
