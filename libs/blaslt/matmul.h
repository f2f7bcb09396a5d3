/* One call of cublasLtMatmul: D = epilogue(alpha op(A) op(B) + beta C). */
#ifndef HOSTWARP_LIBS_BLASLT_MATMUL_H
#define HOSTWARP_LIBS_BLASLT_MATMUL_H

#include "libs/blaslt/descriptors.h"

/* alpha or beta. */
struct factor {
    const void *on_device; /* or NULL, and then: */
    double complex value;
    bool per_row;
};

struct matmul {
    struct lib_op op;
    struct matmul_desc desc; /* with its bias and auxiliary types settled */
    struct view a, b, c, d;
    struct factor alpha, beta;
    enum number_type type; /* in which the product is computed */
    bool has_fast_sums;
    bool scales_lines; /* A has a scale for each of D's rows, and B for each of its columns */
    void *gemm;
};

/* Fills in all but the operation's work, the data's addresses, the factors and `gemm`. */
int matmul_describe(struct matmul *matmul, const char *function, const struct matmul_desc *desc,
                    const struct layout *a, const struct layout *b, const struct layout *c,
                    const struct layout *d);

double complex matmul_factor_at(const struct matmul *matmul, const struct factor *factor,
                                int64_t member, int64_t row);
/* Whether a product of these types exists. */
bool matmul_takes_types(int compute_type, enum number_type scale, enum number_type a,
                        enum number_type b, enum number_type c, enum number_type d);

/* Replaces the finite elements of `product`, which is A' B, all three in f32. False if memory ran
 * out. */
bool matmul_redo_with_fast_sums(const struct matmul *matmul, const struct matrix *a,
                                const struct matrix *b, const struct matrix *product);

/* The largest magnitudes met, before scaling. */
struct extremes {
    double d, aux;
};

/* Makes one member of D from the plain product. False if memory ran out. */
bool matmul_finish(const struct matmul *matmul, int64_t member, const struct matrix *product,
                   struct extremes *extremes);

#endif
