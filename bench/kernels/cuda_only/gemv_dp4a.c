#include "case.h"

#include <immintrin.h>

enum { ROWS = 8192, COLUMNS = 4096, GROUP = 32 };

static void add_random_bytes(struct bench_case *c, int count)
{
    int8_t *data = add_input(c, count);
    for (int i = 0; i < count; i++)
        data[i] = (int)(random_bits() % 255) - 127;
}

void describe(struct bench_case *c)
{
    c->grid = (struct extent){ROWS / 4, 1, 1};
    c->block = (struct extent){32, 4, 1};
    add_random_bytes(c, ROWS * COLUMNS);
    add_random_floats(c, ROWS * COLUMNS / GROUP, 0, 1e-4f);
    add_random_bytes(c, COLUMNS);
    add_float_output(c, ROWS, 1e-3f, 1e-4f);
    add_int(c, COLUMNS);
}

/* With AVX2 intrinsics, as inference libraries write it. No byte is -128, so no pair overflows. */
void openmp_port(const union value *arg)
{
    const __m256i *weights = arg[0].p, *x = arg[2].p;
    const float *scales = arg[1].p;
    float *y = arg[3].p;
    int groups = arg[4].i / GROUP;
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++) {
        __m256 sum = _mm256_setzero_ps();
        for (int g = 0; g < groups; g++) {
            __m256i w = weights[row * groups + g];
            __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(x[g], w));
            __m256i quads = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
            sum += scales[row * groups + g] * _mm256_cvtepi32_ps(quads);
        }
        y[row] = sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6] + sum[7];
    }
}
