// MT19937 and the scrambled Sobol' sequences: every distribution, across calls, seeds and offsets.
// nvcc: -lcurand
#include "libraries.cuh"
#include <curand.h>

const size_t round_length = 8192 * 624; // of MT19937: all values of one state
curandGenerator_t g;
void *buffer;
bool wide;

void next(const char *label, size_t n = 3) {
    CHECK(wide ? curandGenerateLongLong(g, (unsigned long long *)buffer, n) : curandGenerate(g, (unsigned *)buffer, n));
    report(label, (unsigned *)buffer, n << wide);
}

// A GPU approximates the quantile and the exponential function.
template <class T> void report_near(const char *label, int digits) {
    printf("%s:", label);
    for (T value : to_host((T *)buffer, 6)) printf(" %.*f", digits, value);
    printf("\n");
}

void distributions() {
    float *floats = (float *)buffer;
    double *doubles = (double *)buffer;
    CHECK(curandGenerateUniform(g, floats, 9003));
    report("uniform", floats, 9003);
    CHECK(curandGenerateUniformDouble(g, doubles, 9003));
    report("uniform double", doubles, 9003);
    CHECK(curandGenerateNormal(g, floats, 9, 1, 2));
    report_near<float>("normal", 3);
    CHECK(curandGenerateNormalDouble(g, doubles, 9, 1, 2));
    report_near<double>("normal double", 11);
    CHECK(curandGenerateLogNormal(g, floats, 6, 0.5, 0.25));
    report_near<float>("log-normal", 3);
    CHECK(curandGenerateLogNormalDouble(g, doubles, 6, 0.5, 0.25));
    report_near<double>("log-normal double", 11);
    for (double mean : {3., 20., 100., 3000., 10000.}) {
        CHECK(curandGeneratePoisson(g, (unsigned *)buffer, 12, mean));
        report("Poisson", (unsigned *)buffer, 12);
    }
    next("after all those");
}

void seed(unsigned long long value) { CHECK(curandSetPseudoRandomGeneratorSeed(g, value)); }

void twister() {
    CHECK(curandCreateGenerator(&g, CURAND_RNG_PSEUDO_MT19937));
    next("unseeded");
    seed(0xfedcba9876543210), next("a new seed"), next("more", 2001);
    seed(0xfedcba9876543210), next("the same seed again");
    seed(6), seed(0xfedcba9876543210), next("another seed and back");
    CHECK(curandGenerateSeeds(g));
    next("after curandGenerateSeeds");
    STATUS(curandSetGeneratorOffset(g, 0));
    for (int order = CURAND_ORDERING_PSEUDO_DYNAMIC; order >= CURAND_ORDERING_PSEUDO_BEST; order--) {
        printf("order %d -> %d\n", order, curandSetGeneratorOrdering(g, curandOrdering_t(order)));
        next("then");
    }
    CHECK(curandDestroyGenerator(g));
    CHECK(curandCreateGenerator(&g, CURAND_RNG_PSEUDO_MT19937));
    seed(1234), distributions();
    next("into the second state", round_length), next("into the third", round_length + 5);
    CHECK(curandDestroyGenerator(g));
}

void scrambled(curandRngType type) {
    wide = type == CURAND_RNG_QUASI_SCRAMBLED_SOBOL64;
    printf("generator %d\n", type);
    CHECK(curandCreateGenerator(&g, type));
    next("one dimension");
    CHECK(curandSetQuasiRandomGeneratorDimensions(g, 3));
    next("three", 270003), distributions();
    for (unsigned long long offset : {5ull, 0xfffffffeull, 0x7123456789abcdefull}) {
        CHECK(curandSetGeneratorOffset(g, offset));
        next("from an offset", 9000);
    }
    CHECK(curandSetQuasiRandomGeneratorDimensions(g, 20000));
    next("all dimensions", 60000);
    STATUS(curandSetPseudoRandomGeneratorSeed(g, 1));
    CHECK(curandDestroyGenerator(g));
}

template <class T> void report_table(const char *label, const T *table, size_t width) {
    report(label, std::vector<T>(table, table + 20000 * width));
}

void tables() {
    curandDirectionVectors32_t *narrow;
    curandDirectionVectors64_t *broad;
    unsigned *narrow_constants;
    unsigned long long *broad_constants;
    for (int scrambled = 0; scrambled < 2; scrambled++) {
        CHECK(curandGetDirectionVectors32(&narrow, curandDirectionVectorSet_t(CURAND_DIRECTION_VECTORS_32_JOEKUO6 + scrambled)));
        CHECK(curandGetDirectionVectors64(&broad, curandDirectionVectorSet_t(CURAND_DIRECTION_VECTORS_64_JOEKUO6 + scrambled)));
        report_table("directions", *narrow, 32), report_table("directions", *broad, 64);
    }
    CHECK(curandGetScrambleConstants32(&narrow_constants) | curandGetScrambleConstants64(&broad_constants));
    report_table("constants", narrow_constants, 1), report_table("constants", broad_constants, 1);
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    buffer = device_zeros<unsigned>(round_length + 5);
    twister();
    scrambled(CURAND_RNG_QUASI_SCRAMBLED_SOBOL32), scrambled(CURAND_RNG_QUASI_SCRAMBLED_SOBOL64);
    tables();
}
