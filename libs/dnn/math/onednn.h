/* What we use of oneDNN, version 2 or 3. Each call runs on the calling thread alone: our own
 * workers share the parts, so no OpenMP team is ever started. */
#ifndef HOSTWARP_LIBS_DNN_MATH_ONEDNN_H
#define HOSTWARP_LIBS_DNN_MATH_ONEDNN_H

#include "libs/dnn/math/convolution.h"

/* Loads it if need be. If it is not there, says so once; our own slow loops then do its work. */
bool onednn_is_available(void);
/* Whether the process is exiting, in which case the running operation has now failed. */
bool onednn_is_closed(void);

/* c = a × b + beta × c for matrices of floats. The rows of c are contiguous, and the rows or the
 * columns of the others. */
bool onednn_multiply(const struct tensor *c, const struct tensor *a, const struct tensor *b,
                     float beta);

/* Code for float convolutions with these shapes and strides, or NULL if oneDNN has none. Several
 * threads may use it at once. Giving it back keeps it for the next such convolution. */
struct onednn_convolution *onednn_take_convolution(const struct convolution *shapes);
void onednn_give_back(struct onednn_convolution *convolution);

/* The filter has a layout of oneDNN's choosing. A move goes to that layout, or from it if the
 * filter is the result. */
size_t onednn_filter_size(const struct onednn_convolution *convolution);
bool onednn_move_filter(const struct onednn_convolution *convolution, void *plain, void *chosen);
bool onednn_convolve(const struct onednn_convolution *convolution, void *input, void *chosen_filter,
                     void *output);

#endif
