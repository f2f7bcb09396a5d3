#include "libs/sparse/rules.h"

enum {
    PRODUCTS = FOR_MV | FOR_MM | FOR_DOT,
    HALVES = PRODUCTS | FOR_MM_BSR | FOR_MM_ELL | FOR_SAMPLED_BSR,
    EVERY = ~0,
};

/* As an H200 answers with cuSPARSE 12.6. */
static const struct mix {
    enum number_type a, b, c, compute;
    int uses;
} mixes[] = {
    {R_32F, R_32F, R_32F, R_32F, EVERY},
    {R_64F, R_64F, R_64F, R_64F, EVERY},
    {C_32F, C_32F, C_32F, C_32F, EVERY & ~FOR_MM_ELL},
    {C_64F, C_64F, C_64F, C_64F, EVERY & ~FOR_MM_ELL},
    {R_16F, R_16F, R_16F, R_32F, HALVES | FOR_SAMPLED_CSR | FOR_GEMM_REUSE},
    {R_16F, R_16F, R_32F, R_32F, HALVES | FOR_SAMPLED_CSR},
    {R_16F, R_16F, R_16F, R_16F, FOR_MM_ELL | FOR_GEMM},
    {R_16BF, R_16BF, R_16BF, R_32F, HALVES | FOR_GEMM_REUSE},
    {R_16BF, R_16BF, R_32F, R_32F, HALVES},
    {R_16BF, R_16BF, R_16BF, R_16BF, FOR_GEMM},
    {C_16F, C_16F, C_16F, C_32F, PRODUCTS},
    {C_16F, C_16F, C_16F, C_16F, FOR_GEMM | FOR_GEMM_REUSE},
    {C_16BF, C_16BF, C_16BF, C_32F, PRODUCTS},
    {C_16BF, C_16BF, C_16BF, C_16BF, FOR_GEMM | FOR_GEMM_REUSE},
    {R_8I, R_8I, R_32I, R_32I, FOR_MV | FOR_MM | FOR_MM_BSR | FOR_MM_ELL | FOR_DOT},
    {R_8I, R_8I, R_32F, R_32F, FOR_MV | FOR_MM | FOR_MM_BSR | FOR_DOT},
    {R_32F, C_32F, C_32F, C_32F, FOR_MV | FOR_MM},
    {R_64F, C_64F, C_64F, C_64F, FOR_MV | FOR_MM},
    {R_32F, R_64F, R_64F, R_64F, FOR_MV},
};

int sparse_check_types(const char *name, enum use use, enum number_type a, enum number_type b,
                       enum number_type c, enum number_type compute)
{
    REQUIRE(number_size(compute));
    for (const struct mix *mix = mixes; mix < mixes + COUNT_OF(mixes); mix++) {
        /* A dot product has no operand for its result. */
        if (mix->uses & use && mix->a == a && mix->b == b && (mix->c == c || use == FOR_DOT) &&
            mix->compute == compute)
            return SPARSE_SUCCESS;
    }
    return stand_in_refuse(SPARSE_NOT_SUPPORTED, name, "a GPU lacks this mix of types");
}
