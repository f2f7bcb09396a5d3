// nvcc: -lcuda
// Which calls wait for queued work. A host function holds a stream until the call has returned.
#include "corners.cuh"
#include <atomic>
#include <cuda.h>

std::atomic<bool> has_returned, has_ended;

void hold(void *milliseconds) {
    for (size_t i = 0; i < (size_t)milliseconds && !has_returned; i++) usleep(1000);
    has_ended = true;
}

// The hold gives up soon for a call that should wait, and late for one that should not. So a slow
// machine changes neither answer.
template <class Call> void watch(const char *label, cudaStream_t held, size_t patience, Call call) {
    has_returned = has_ended = false;
    CHECK(cudaLaunchHostFunc(held, hold, (void *)patience));
    int result = call();
    printf("%s -> %d, waited %d\n", label, result, has_ended.load());
    has_returned = true;
    CHECK(cudaDeviceSynchronize());
}

#define WAITS(held, ...) watch(#__VA_ARGS__, held, 40, [&] { return (int)(__VA_ARGS__); })
#define RETURNS(held, ...) watch(#__VA_ARGS__, held, 3000, [&] { return (int)(__VA_ARGS__); })

char *device, *pinned, *managed, pageable[64];
cudaStream_t stream, apart;

void copies() {
    RETURNS(0, cudaMemcpy(pageable, device, 0, cudaMemcpyDeviceToHost));
    WAITS(0, cudaMemcpy(device, pageable, 64, cudaMemcpyHostToDevice));
    WAITS(0, cudaMemcpy(device, managed, 64, cudaMemcpyDefault));
    WAITS(0, cudaMemset(managed, 0, 64));
    RETURNS(0, cudaMemcpyPeer(device, 0, device + 64, 0, 64));
    WAITS(stream, cudaMemcpyAsync(pinned, pinned + 64, 64, cudaMemcpyHostToHost, stream));
    WAITS(stream, cudaMemcpyAsync(pinned, pinned + 64, 64, cudaMemcpyDefault, stream));
    RETURNS(stream, cudaMemcpyAsync(managed, pageable, 64, cudaMemcpyDefault, stream));
    WAITS(stream, cudaMemcpyAsync(managed, device, 64, cudaMemcpyDeviceToHost, stream));
    RETURNS(stream, cudaMemcpyAsync(managed, device, 64, cudaMemcpyDefault, stream));
    RETURNS(stream, cudaMemcpyAsync(managed, device, 64, cudaMemcpyDeviceToDevice, stream));
    RETURNS(stream, cudaMemcpyAsync(device, managed, 64, cudaMemcpyDefault, stream));
    RETURNS(stream, cudaMemcpyAsync(managed, managed + 64, 64, cudaMemcpyDefault, stream));
    RETURNS(stream, cudaMemcpyAsync(managed, pinned, 64, cudaMemcpyDefault, stream));
    RETURNS(stream, cudaMemcpyAsync(pinned, managed, 64, cudaMemcpyDefault, stream));
}

void managed_memory() {
    RETURNS(0, cudaStreamSynchronize(stream));
    WAITS(0, cudaMemPrefetchAsync(managed, 64, on_host, 0, stream) + cudaStreamSynchronize(stream));
    RETURNS(0, cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachHost) +
                   cudaStreamSynchronize(stream));
}

void settings() {
    const char *ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry e() { ret; }";
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, "e"));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
    WAITS(0, cuModuleUnload(module));
    RETURNS(0, cudaFree(nullptr));
    WAITS(0, cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    RETURNS(0, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
    RETURNS(0, cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32));
}

void context_wait() {
    CUcontext context;
    cudaEvent_t event;
    cudaStream_t later;
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cudaEventCreate(&event));
    RETURNS(apart, cudaEventRecord(event, apart) + cuCtxWaitEvent(context, event));
    WAITS(apart, cudaEventRecord(event, apart) + cuCtxWaitEvent(context, event) +
                     cudaStreamCreateWithFlags(&later, cudaStreamNonBlocking) +
                     cudaMemsetAsync(device, 0, 64, later) + cudaStreamSynchronize(later));
}

void synchronous_memory() {
    char *marked = device_zeros<char>(64);
    unsigned yes = 1;
    CHECK(cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)marked));
    WAITS(0, cudaMemset(marked, 0, 64));
    WAITS(0, cuMemsetD8((CUdeviceptr)marked, 0, 64));
    RETURNS(0, cudaMemset(device, 0, 64));
    CHECK(cuCtxSetFlags(CU_CTX_SYNC_MEMOPS));
    WAITS(0, cudaMemcpy(device, device + 64, 64, cudaMemcpyDeviceToDevice));
    WAITS(0, cudaMemset(device, 0, 64));
}

int main() {
    device = device_zeros<char>(4096);
    CHECK(cudaMallocHost(&pinned, 4096));
    CHECK(cudaMallocManaged(&managed, 4096));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
    // The first of each kind may load code, which waits.
    CHECK(cudaMemset(managed, 0, 64));
    CHECK(cudaMemcpy(device, device + 64, 64, cudaMemcpyDefault));
    copies();
    managed_memory();
    settings();
    context_wait();
    synchronous_memory();
}
