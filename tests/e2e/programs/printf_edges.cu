// Device printf where a GPU differs from the C library, or may.
#include "common.cuh"

#include <stdio_ext.h>
#include <unistd.h>

// Keeps the format from the compiler's checks.
template <class... A> __device__ void show(const char *format, A... arguments) {
    int result = printf(format, arguments...);
    printf(" -> %d\n", result);
}

#define EIGHT "%d %d %d %d %d %d %d %d "
#define FROM(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7

__global__ void edges(const char *null, char *text) {
    show("[%*d] [%-*d] [%*d]", 5, 1, 4, 2, -4, 3);
    show("[%.*f] [%*.*f] [%.*s]", 2, 1.5, 8, 1, 2.25, 2, "abcd");
    show("%2$d %1$d", 1, 2);
    show("a %");
    show("[%5%] %d", 3);
    show("%p %p [%20p]", (void *)0x1234, (void *)0, (void *)255);
    show("%s [%8s] [%.3s]", null, null, null);
    show("%lf %le %F %A %#g %#.0f", 1.5, 2.5, 3.5, 1.0, 2.0, 3.0);
    show("100%% [%c] [%3c] [%-3c]", 'a', 'b', 'c');
    show("%li %lo %lX %hx %hi", -1l, 8l, 255l, 0x12345, 70000);
    show("");
    show(null);
    show(EIGHT EIGHT EIGHT EIGHT, FROM(0), FROM(8), FROM(16), FROM(24));
    show("[%600d]", 1);
    text[0] = 'a';
    show("%s", text);
    text[0] = 'b';
    show("%zu %zd %hhd %d", ~(size_t)0, (size_t)-2, 300, 7);
}

__global__ void lanes() {
    if (threadIdx.x % 5 == 2) printf("%d,", threadIdx.x);
    __syncwarp();
    if (threadIdx.x == 0) printf("\n");
}

__global__ void wide_character() { printf("[%lc] [%c] [%d]\n", 65, 0, 66, 9); }

// The host never waits for the device, but only watches its own buffer.
int unawaited() {
    wide_character<<<1, 1>>>();
    while (!__fpending(stdout)) usleep(10000);
    return puts("host") < 0;
}

int main(int argc, char **) {
    if (argc > 1) return unawaited();
    edges<<<1, 1>>>(nullptr, device_zeros<char>(2));
    lanes<<<1, 32>>>();
    CHECK(cudaDeviceSynchronize());
    SHOW(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20));
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
}
