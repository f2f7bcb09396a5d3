// What a program does to its own process: signals, threads and limits. The first argument names a
// part, which is silent unless a check fails.
#include "driver/driver.cuh"
#include <csignal>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

__global__ void reverse(int *out)
{
    __shared__ int cells[32];
    cells[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = cells[31 - threadIdx.x];
}

__global__ void churn(int *out, int steps)
{
    unsigned value = threadIdx.x;
    for (int i = 0; i < steps; i++)
        value = value * value + i;
    out[threadIdx.x] = value;
}

// The launches are short, so the waiting thread runs them itself.
int *launch_often(int count)
{
    int *data, first = 0;
    CHECK(cudaMalloc(&data, 128));
    for (int i = 0; i < count; i++) {
        reverse<<<1, 32>>>(data);
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaMemcpy(&first, data, sizeof first, cudaMemcpyDeviceToHost));
    EXPECT(first == 31);
    return data;
}

void fault_with_signals_blocked(int (*set_mask)(int, const sigset_t *, sigset_t *))
{
    sigset_t mask;
    sigfillset(&mask);
    launch_often(100);
    set_mask(SIG_BLOCK, &mask, nullptr);
    reverse<<<1, 32>>>(nullptr);
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    set_mask(SIG_BLOCK, nullptr, &mask);
    EXPECT(sigismember(&mask, SIGSEGV));
}

void leave_main_thread()
{
    launch_often(1);
    CHECK(cudaLaunchHostFunc(nullptr, [](void *) {}, nullptr));
    CHECK(cudaDeviceSynchronize());
    atexit([] { launch_often(1); });
    pthread_exit(nullptr);
}

// With many steps the handler interrupts a kernel, and with few, mostly the code around one.
void exit_in_handler(int steps)
{
    static int *data = launch_often(1);
    churn<<<1, 32>>>(data, steps);
    CHECK(cudaDeviceSynchronize());
    atexit([] {
        for (cudaError_t error : {cudaDeviceSynchronize(), cudaFree(data), cudaDeviceReset()})
            EXPECT(error == cudaSuccess || error == cudaErrorNotPermitted);
    });
    signal(SIGALRM, [](int) { exit(0); });
    ualarm(20000, 0);
    for (;; cudaDeviceSynchronize())
        churn<<<1, 32>>>(data, steps);
}

void limit_addresses()
{
    size_t available, total;
    void *all;
    CHECK(cudaMemGetInfo(&available, &total));
    CHECK(cudaMalloc(&all, available - 4096));
    launch_often(1);
    // Wild addresses still fault, although nothing has reserved them.
    reverse<<<1, 32>>>((int *)all - (1 << 30));
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

void many_waits()
{
    start();
    CUdeviceptr word = zeros(4);
    // Each stream lets the one before it go on.
    for (int i = 300; i >= 0; i--) {
        CUstream stream;
        CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        CHECK(cuStreamWaitValue32(stream, word, i, CU_STREAM_WAIT_VALUE_EQ));
        CHECK(cuStreamWriteValue32(stream, word, i + 1, 0));
    }
    EXPECT(holds(word, {301}));
}

void many_pieces()
{
    const size_t unit = 2 << 20, count = 200;
    const rlimit descriptors = {64, 64};
    CHECK(setrlimit(RLIMIT_NOFILE, &descriptors));
    start();
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle pieces[count + 1] = {};
    CUdeviceptr base;
    CHECK(cuMemAddressReserve(&base, (count + 1) * unit, 0, 0, 0));
    auto map = [&](size_t i) {
        CHECK(cuMemMap(base + i * unit, unit, 0, pieces[i], 0));
        CHECK(cuMemSetAccess(base + i * unit, unit, &access, 1));
    };
    for (size_t i = 0; i < count; i++) {
        CHECK(cuMemCreate(&pieces[i], unit, &properties, 0));
        map(i);
        CHECK(cuMemsetD32(base + i * unit, i, 1));
        CHECK(cuMemsetD32(base + i * unit + unit - 4, i, 1));
    }
    // A piece that is exported while in use keeps its bytes, and stays one memory with its import.
    int descriptor;
    CHECK(cuMemExportToShareableHandle(&descriptor, pieces[7], properties.requestedHandleTypes, 0));
    CHECK(cuMemImportFromShareableHandle(&pieces[count], (void *)(intptr_t)descriptor,
                                         properties.requestedHandleTypes));
    map(count);
    CHECK(cuMemsetD32(base + count * unit + 4, 99, 1));
    EXPECT(holds(base + 7 * unit - 4, {6, 7, 99}));
    EXPECT(holds(base + 8 * unit - 4, {7, 8, 0}));
    EXPECT(holds(base + count * unit - 4, {count - 1, 7, 99}));
}

void list_devices()
{
    int count = 0, bus;
    cudaGetDeviceCount(&count);
    for (int device = 0; device < count; device++) {
        CHECK(cudaDeviceGetAttribute(&bus, cudaDevAttrPciBusId, device));
        printf("%d ", bus - 1);
    }
}

int main(int argc, char **argv)
{
    std::string part = argc > 1 ? argv[1] : "";
    if (part == "pthread_sigmask" || part == "sigprocmask")
        fault_with_signals_blocked(part == "sigprocmask" ? sigprocmask : pthread_sigmask);
    else if (part == "leave_main_thread")
        leave_main_thread();
    else if (part == "exit_in_long_kernel" || part == "exit_among_launches")
        exit_in_handler(part == "exit_in_long_kernel" ? 200000 : 1);
    else if (part == "limit_addresses")
        limit_addresses();
    else if (part == "many_waits")
        many_waits();
    else if (part == "many_pieces")
        many_pieces();
    else if (part == "list_devices")
        list_devices();
    else
        return 2;
}
