// Where a generator goes on after new seeds, other distributions and replays of a graph.
// nvcc: -lcurand
#include "libraries.cuh"
#include <curand.h>

curandGenerator_t g;
unsigned *bits;

void next(const char *label, size_t count = 3) {
    CHECK(curandGenerate(g, bits, count));
    report(label, bits, count);
}

void seed(int value) { CHECK(curandSetPseudoRandomGeneratorSeed(g, value)); }

void reseeding(curandRngType type) {
    CHECK(curandCreateGenerator(&g, type));
    seed(5), next("first");
    seed(5), next("the same seed again");
    seed(6), seed(5), next("another seed and back");
    STATUS(curandSetGeneratorOffset(g, 0));
    next("after it");
    CHECK(curandGenerateSeeds(g));
    next("after curandGenerateSeeds");
    CHECK(curandGenerateUniformDouble(g, (double *)bits, 3));
    next("after 3 doubles");
    CHECK(curandGenerateNormal(g, (float *)bits, 6, 0, 1));
    next("after 6 normal values");
    CHECK(curandGeneratePoisson(g, bits, 4, 3));
    next("after 4 Poisson values");
    seed(7), next("a new seed", 1000);
    seed(8), next("a new seed", 120000);
    seed(9), next("a new seed", 120000);
    CHECK(curandDestroyGenerator(g));
}

void replays(curandRngType type) {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(curandCreateGenerator(&g, type));
    CHECK(curandSetStream(g, stream));
    next("before a capture", 4);
    cudaGraphExec_t graph = captured(stream, [] { CHECK(curandGenerate(g, bits, 4)); });
    for (int i = 0; i < 2; i++) {
        CHECK(cudaGraphLaunch(graph, stream));
        report("replay", bits, 4);
    }
    CHECK(curandDestroyGenerator(g));
}

int main() {
    bits = device_zeros<unsigned>(120000);
    for (auto type : {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_MTGP32, CURAND_RNG_PSEUDO_PHILOX4_32_10}) {
        printf("generator %d\n", type);
        reseeding(type), replays(type);
    }
    CHECK(curandCreateGenerator(&g, CURAND_RNG_QUASI_SOBOL32));
    CHECK(curandSetQuasiRandomGeneratorDimensions(g, 2));
    next("Sobol' in 2 dimensions", 6);
    CHECK(curandSetQuasiRandomGeneratorDimensions(g, 3));
    next("then in 3", 6);
    CHECK(curandSetGeneratorOffset(g, 0xfffffffe));
    next("across 2^32", 12);
}
