// The values of curandGeneratePoisson.
// nvcc: -lcurand
#include "libraries.cuh"
#include <curand.h>

int main() {
    const size_t count = 10000;
    unsigned *values = device_zeros<unsigned>(count);
    for (auto type : {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_MTGP32, CURAND_RNG_PSEUDO_PHILOX4_32_10,
                      CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_QUASI_SOBOL64}) {
        curandGenerator_t generator;
        CHECK(curandCreateGenerator(&generator, type));
        for (double lambda : {0.01, 3.0, 70.5, 1999.0, 5000.0, 300000.0}) {
            CHECK(curandGeneratePoisson(generator, values, count, lambda));
            printf("generator %d, lambda %g", type, lambda);
            report("", values, count);
        }
    }
}
