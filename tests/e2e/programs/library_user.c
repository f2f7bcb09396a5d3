/* Calls cuBLAS, cuFFT and cuRAND in the way that its argument names. It declares them itself, so
 * that it can be linked with any release of them. */
#include <complex.h>
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

int cudaMallocManaged(void *address, size_t size, unsigned flags);
int cudaDeviceSynchronize(void);
int cublasCreate_v2(void **handle);
int cublasGetVersion_v2(void *handle, int *version);
int cublasSdot_v2(void *handle, int n, const float *x, int incx, const float *y, int incy, float *);
int cublasSscal_v2(void *handle, int n, const float *alpha, float *x, int incx);
int cublasLoggerConfigure(int is_on, int to_output, int to_errors, const char *file);
int cufftCreate(int *plan);
int cufftPlan1d(int *plan, int n, int type, int batch);
int cufftMakePlan2d(int plan, int nx, int ny, int type, size_t *work_sizes);
int cufftExecC2C(int plan, void *in, void *out, int direction);
int cufftXtSetGPUs(int plan, int count, const int *devices);
int cufftXtMalloc(int plan, void **descriptor, int format);
int cufftXtMemcpy(int plan, void *to, void *from, int kind);
int cufftXtExecDescriptorC2C(int plan, void *in, void *out, int direction);
int cufftXtClearCallback(int plan, int type);
int curandCreateGenerator(void **generator, int type);
int curandSetPseudoRandomGeneratorSeed(void *generator, unsigned long long seed);
int curandSetGeneratorOrdering(void *generator, int order);
int curandGenerate(void *generator, void *output, size_t count);

enum { C2C = 0x29, XORWOW = 101, SEEDED = 102 };
static void *handle, *generator;
static int plan;
static float *x; /* 1, 2, 3, 4 */

static void use_each(void)
{
    float dot = 0;
    int version = 0;
    cublasGetVersion_v2(handle, &version);
    cublasSdot_v2(handle, 4, x, 1, x, 1, &dot);
    cufftExecC2C(plan, x, x, -1);
    curandSetPseudoRandomGeneratorSeed(generator, 1234);
    curandGenerate(generator, x + 3, 1);
    cudaDeviceSynchronize();
    printf("cuBLAS %d: %g, %g, %u\n", version / 10000, dot, x[0], ((unsigned *)x)[3]);
}

static void use_gaps(void)
{
    printf("%d ", cublasLoggerConfigure(1, 0, 1, NULL));
    printf("%d ", cublasLoggerConfigure(1, 0, 1, NULL));
    printf("%d ", cufftXtClearCallback(plan, 0));
    printf("%d\n", curandSetGeneratorOrdering(generator, SEEDED));
}

static float on_host[4] __attribute__((aligned(16))) = {1};

static void print_fault(int status)
{
    int error = cudaDeviceSynchronize();
    printf("status %d, error %d, %g %g\n", status, error, on_host[0], x[0]);
}

static void use_host_vector(void)
{
    print_fault(cublasSscal_v2(handle, 4, &(float){2}, on_host, 1));
}

static void use_long_vector(void)
{
    print_fault(cublasSscal_v2(handle, 1 << 28, &(float){2}, x, 1));
}

static void use_host_transform(void)
{
    print_fault(cufftExecC2C(plan, x, on_host, -1));
}

static void use_host_values(void)
{
    print_fault(curandGenerate(generator, on_host, 4));
}

static void use_rounding_mode(void)
{
    float dot = 0;
    const char *when = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD) ? "early" : "on use";
    x[0] = x[2] = 1 + 0x1p-23F;
    fesetround(FE_UPWARD);
    cublasSdot_v2(handle, 1, x, 1, x + 2, 1, &dot);
    cublasSscal_v2(handle, 1, &dot, x + 1, 1); /* the sum needs no OpenBLAS, but this does */
    volatile float one = 1;
    printf("%a, still upward %d, loaded %s, global %d\n", dot, one + 0x1p-30F > 1, when,
           dlsym(RTLD_DEFAULT, "sgemm_") != NULL);
}

/* A wave of frequency (1, 2) has one peak. */
static void use_two_devices(void)
{
    float complex data[5][6];
    void *pieces = NULL;
    for (int i = 0; i < 30; i++)
        data[i / 6][i % 6] = cexp(2 * I * M_PI * (i / 6 / 5.0 + 2 * (i % 6) / 6.0));
    if (cufftCreate(&plan) || cufftXtSetGPUs(plan, 2, (int[]){0, 1}) ||
        cufftMakePlan2d(plan, 5, 6, C2C, (size_t[2]){0}) || cufftXtMalloc(plan, &pieces, 2) ||
        cufftXtMemcpy(plan, pieces, data, 0) ||
        cufftXtExecDescriptorC2C(plan, pieces, pieces, -1) || cufftXtMemcpy(plan, data, pieces, 1))
        return;
    for (int i = 0; i < 30; i++) {
        if (cabs(data[i / 6][i % 6]) > 0.01)
            printf("%.2f at %d, %d\n", creal(data[i / 6][i % 6]), i / 6, i % 6);
    }
}

int main(int count, char **words)
{
    if (count != 2 || cudaMallocManaged(&x, 16, 1) || cublasCreate_v2(&handle) ||
        cufftPlan1d(&plan, 2, C2C, 1) || curandCreateGenerator(&generator, XORWOW))
        return 1;
    memcpy(x, (float[]){1, 2, 3, 4}, 16);
#define WAY(name) (strcmp(words[1], #name) == 0 ? use_##name() : (void)0)
    WAY(each), WAY(gaps), WAY(rounding_mode), WAY(two_devices);
    WAY(host_vector), WAY(long_vector), WAY(host_transform), WAY(host_values);
    return 0;
}
