/* The descriptor of a convolution. */
#ifndef HOSTWARP_LIBS_DNN_LEGACY_SLIDING_H
#define HOSTWARP_LIBS_DNN_LEGACY_SLIDING_H

#include "libs/dnn/legacy/job.h"

struct sliding {
    struct window window;
    unsigned mode, precision, math, reordering;
    int groups;
};

/* How many algorithms cuDNN has for each result. Here they are all the same one. */
static const unsigned algorithm_counts[ROLE_COUNT] = {[INPUT] = 6, [FILTER] = 7, [OUTPUT] = 8};

/* Checks the descriptors against each other, and puts them together. */
enum dnn_status sliding_combine(const struct sliding *sliding, enum role result,
                                const struct tensor *x, const struct tensor *w,
                                const struct tensor *y, struct convolution *convolution);

#endif
