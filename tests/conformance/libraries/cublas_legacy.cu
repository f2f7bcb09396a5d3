// Every routine of cublas.h, which has no handles, takes scalars by value and returns results.
// nvcc: -lcublas
#include "libraries.cuh"
#include <cublas.h>

const int room = 64; // reals in each array
char *arrays[3];

// Gives the three arrays their first values, makes the call, and prints what they hold then.
template <class R, class Call> void show(const char *name, Call call) {
    std::vector<double> after;
    for (int i = 0; i < 3; i++) {
        std::vector<R> values = small_values<R>(room, i + 1);
        for (R &value : values) value = value ? value : 4; // no triangle is singular
        CHECK(cublasSetVector(room, sizeof(R), values.data(), 1, arrays[i], 1));
    }
    call();
    printf("%d ", cublasGetError());
    for (char *array : arrays)
        for (double value : as_doubles((R *)array, room)) after.push_back(value);
    report_rounded(name, after, 1.0 / 16);
}

void print(const char *name, double value) { printf("%s = %.4f\n", name, value); }
template <class T> auto print(const char *name, T value) -> decltype(value.x, void()) {
    printf("%s = %.4f %+.4fi\n", name, value.x, value.y);
}

#define CALL(name, ...) show<R>(#name, [&] { cublas##name(__VA_ARGS__); })
#define VALUE(name, ...) print(#name, cublas##name(__VA_ARGS__))
#define OPERANDS(type, real) \
    using R = real;          \
    type *a = (type *)arrays[0], *x = (type *)arrays[1], *y = (type *)arrays[2]

#define IN_ALL(P, p)                                                      \
    CALL(P##scal, 5, alpha, x, 2);                                        \
    CALL(P##axpy, 5, alpha, x, 2, y, -1);                                 \
    CALL(P##copy, 5, x, 2, y, 3);                                         \
    CALL(P##swap, 5, x, 2, y, 3);                                         \
    CALL(P##rot, 5, x, 2, y, 3, 2, beta);                                 \
    VALUE(I##p##amax, 9, a, 2), VALUE(I##p##amin, 9, a, 2);               \
    CALL(P##gemv, 't', 3, 4, alpha, a, 5, x, 2, beta, y, 3);              \
    CALL(P##gbmv, 'N', 5, 4, 2, 1, alpha, a, 5, x, 2, beta, y, 3);        \
    CALL(P##trmv, 'u', 'c', 'n', 4, a, 5, x, 2);                          \
    CALL(P##tbmv, 'L', 'T', 'U', 4, 2, a, 5, x, 2);                       \
    CALL(P##tpmv, 'l', 'n', 'u', 4, a, x, 2);                             \
    CALL(P##trsv, 'U', 'C', 'U', 4, a, 5, x, 2);                          \
    CALL(P##tbsv, 'L', 'N', 'U', 4, 2, a, 5, x, 2);                       \
    CALL(P##tpsv, 'U', 'T', 'U', 4, a, x, 2);                             \
    CALL(P##gemm, 'n', 'C', 3, 4, 2, alpha, a, 5, x, 6, beta, y, 7);      \
    CALL(P##syrk, 'U', 'T', 3, 4, alpha, a, 5, beta, y, 7);               \
    CALL(P##syr2k, 'L', 'N', 3, 4, alpha, a, 5, x, 6, beta, y, 7);        \
    CALL(P##symm, 'r', 'U', 3, 4, alpha, a, 5, x, 6, beta, y, 7);         \
    CALL(P##trsm, 'l', 'U', 'N', 'U', 3, 4, alpha, a, 5, x, 6);           \
    CALL(P##trmm, 'R', 'L', 'C', 'N', 3, 4, alpha, a, 5, x, 6)

#define IN_REALS(P, p, type)                                              \
    OPERANDS(type, type);                                                 \
    type alpha = 2, beta = -3, h[] = {-1, 2, 3, -2, 1}, g[] = {3, 4, 2, 1}; \
    IN_ALL(P, p);                                                         \
    VALUE(P##nrm2, 9, a, 2), VALUE(P##asum, 9, a, 2);                     \
    VALUE(P##dot, 9, a, 2, y, 1);                                         \
    CALL(P##rotm, 5, x, 2, y, 3, h);                                      \
    cublas##P##rotmg(g, g + 1, g + 2, g + 3, h);                          \
    printf("rotmg: %.4f %.4f %.4f, %g %.4f %.4f\n", g[0], g[1], g[2], h[0], h[2], h[3]); \
    cublas##P##rotg(g, g + 1, g + 2, g + 3);                              \
    printf("rotg: %.4f %.4f %.4f %.4f\n", g[0], g[1], g[2], g[3]);        \
    CALL(P##symv, 'U', 4, alpha, a, 5, x, 2, beta, y, 3);                 \
    CALL(P##sbmv, 'L', 4, 2, alpha, a, 5, x, 2, beta, y, 3);              \
    CALL(P##spmv, 'U', 4, alpha, a, x, 2, beta, y, 3);                    \
    CALL(P##ger, 3, 4, alpha, x, 2, y, 3, a, 5);                          \
    CALL(P##syr, 'L', 4, alpha, x, 2, a, 5);                              \
    CALL(P##spr, 'U', 4, alpha, x, 2, a);                                 \
    CALL(P##syr2, 'L', 4, alpha, x, 2, y, 3, a, 5);                       \
    CALL(P##spr2, 'U', 4, alpha, x, 2, y, 3, a)

#define IN_COMPLEXES(P, p, Q, q, type, real)                              \
    OPERANDS(type, real);                                                 \
    type alpha = {2, 1}, beta = {-3, 2}, first = {3, 1}, sine;            \
    real cosine;                                                          \
    IN_ALL(P, p);                                                         \
    VALUE(Q##p##nrm2, 9, a, 2), VALUE(Q##p##asum, 9, a, 2);               \
    VALUE(P##dotu, 9, a, 2, y, 1), VALUE(P##dotc, 9, a, 2, y, 1);         \
    CALL(P##q##scal, 5, 3, x, 2);                                         \
    CALL(P##q##rot, 5, x, 2, y, 3, 2, -3);                                \
    cublas##P##rotg(&first, beta, &cosine, &sine);                        \
    print("rotg: r", first), print("c", cosine), print("s", sine);        \
    CALL(P##hemv, 'U', 4, alpha, a, 5, x, 2, beta, y, 3);                 \
    CALL(P##hbmv, 'L', 4, 2, alpha, a, 5, x, 2, beta, y, 3);              \
    CALL(P##hpmv, 'U', 4, alpha, a, x, 2, beta, y, 3);                    \
    CALL(P##geru, 3, 4, alpha, x, 2, y, 3, a, 5);                         \
    CALL(P##gerc, 3, 4, alpha, x, 2, y, 3, a, 5);                         \
    CALL(P##her, 'L', 4, 2, x, 2, a, 5);                                  \
    CALL(P##hpr, 'U', 4, 2, x, 2, a);                                     \
    CALL(P##her2, 'L', 4, alpha, x, 2, y, 3, a, 5);                       \
    CALL(P##hpr2, 'U', 4, alpha, x, 2, y, 3, a);                          \
    CALL(P##herk, 'U', 'C', 3, 4, 2, a, 5, -3, y, 7);                     \
    CALL(P##her2k, 'L', 'N', 3, 4, alpha, a, 5, x, 6, -3, y, 7);          \
    CALL(P##hemm, 'L', 'U', 3, 4, alpha, a, 5, x, 6, beta, y, 7)

void in_floats() { IN_REALS(S, s, float); }
void in_doubles() { IN_REALS(D, d, double); }
void in_complex_floats() { IN_COMPLEXES(C, c, S, s, cuComplex, float); }
void in_complex_doubles() { IN_COMPLEXES(Z, z, D, d, cuDoubleComplex, double); }

void errors() {
    float *x = (float *)arrays[0];
    void *memory = x;
    int version = 0;
    auto bad_step = [&] { cublasSgemv('N', 4, 4, 1, x, 3, x, 1, 0, x, 1); };
    STATUS(bad_step(), cublasGetError());
    STATUS(cublasGetError());
    STATUS(bad_step(), cublasSscal(1, 1, x, 1), cublasGetError());
    STATUS(bad_step(), cublasGetVersion(&version), cublasGetError());
    STATUS(cublasSgemv('X', 4, 4, 1, x, 4, x, 1, 0, x, 1), cublasGetError());
    STATUS(cublasStrmv('X', 'N', 'N', 4, x, 4, x, 1), cublasGetError());
    STATUS(cublasStrmv('U', 'N', 'X', 4, x, 4, x, 1), cublasGetError());
    STATUS(cublasStrmm('X', 'U', 'N', 'N', 2, 2, 1, x, 2, x + 4, 2), cublasGetError());
    STATUS(cublasSdot(-1, x, 1, x, 1) + cublasIsamax(0, x, 1) + cublasGetError());
    STATUS(cublasAlloc(0, 4, &memory));
    STATUS(cublasGetError());
    STATUS(cublasAlloc(4, -1, &memory));
    STATUS(cublasAlloc(0x7fffffff, 0x7fffffff, &memory));
    STATUS(cublasFree(nullptr));
    STATUS(cublasFree(&version));
    STATUS(cublasGetError());
    STATUS(cudaGetLastError());
}

void in_a_stream() {
    cudaStream_t stream;
    float *x = to_device(std::vector<float>{1, 2});
    CHECK(cudaStreamCreate(&stream));
    CHECK(cublasSetKernelStream(stream));
    cudaGraphExec_t graph = captured(stream, [&] { cublasSscal(2, 3, x, 1); });
    report("captured", x, 2);
    CHECK(cudaGraphLaunch(graph, stream));
    print("launched", cublasSasum(2, x, 1));
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    STATUS(cublasInit());
    STATUS(cublasInit());
    for (char *&array : arrays) CHECK(cublasAlloc(room, sizeof(double), (void **)&array));
    in_floats(), in_doubles(), in_complex_floats(), in_complex_doubles();
    errors(), in_a_stream();
    STATUS(cublasShutdown());
    STATUS(cublasShutdown());
    print("without cublasInit", cublasSasum(1, to_device(std::vector<float>{-5}), 1));
    STATUS(cublasGetError());
    STATUS(cublasFree(arrays[0]));
}
