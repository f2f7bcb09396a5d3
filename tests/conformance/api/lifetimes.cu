// nvcc: -lcuda
// What outlives a reset, a context or a pool; and a context's flags and limits.
#include "corners.cuh"
#include <cuda.h>

__global__ void put(int *cell, int number) { *cell = number; }

void peek(const char *label, void *cell) {
    int number = -1, result = cudaMemcpy(&number, cell, sizeof number, cudaMemcpyDeviceToHost);
    printf("%s: status %d, value %d\n", label, result, number);
    cudaGetLastError();
}

int *filled(int number, bool stream_ordered) {
    int *cell;
    CHECK(stream_ordered ? cudaMallocAsync(&cell, 64, 0) : cudaMalloc(&cell, 64));
    put<<<1, 1>>>(cell, number);
    CHECK(cudaDeviceSynchronize());
    return cell;
}

void show_flags(const char *label) {
    unsigned runtime = 0, primary = 0;
    int active = 0;
    CHECK(cudaGetDeviceFlags(&runtime));
    CHECK(cuDevicePrimaryCtxGetState(0, &primary, &active));
    printf("%s: flags %u, the primary's %u, active %d\n", label, runtime, primary, active);
}

void flags() {
    CHECK(cuInit(0));
    show_flags("at first");
    STATUS(cuDevicePrimaryCtxSetFlags(0, CU_CTX_MAP_HOST));
    STATUS(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)), show_flags("set");
    STATUS(cudaSetDeviceFlags(cudaDeviceScheduleYield | cudaDeviceMapHost)), show_flags("set");
    unsigned flags;
    STATUS(cuCtxGetFlags(&flags)), value("flags", flags);
    CUcontext context;
    CHECK(cuCtxCreate(&context, nullptr, CU_CTX_SCHED_SPIN, 0));
    show_flags("under a created context");
    CHECK(cuCtxDestroy(context));
    CHECK(cudaDeviceReset());
    show_flags("after a reset");
}

void destroyed_context() {
    CUcontext context;
    CHECK(cudaFree(0));
    CHECK(cuCtxCreate(&context, nullptr, 0, 0));
    int *pooled = filled(7, true), *plain = filled(8, false);
    STATUS(cuCtxDestroy(context));
    CHECK(cudaSetDevice(0));
    peek("stream-ordered", pooled);
    peek("plain", plain);
    STATUS(cudaFree(pooled));
}

void reset() {
    cudaMemPool_t pool;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int *of_graph;
    uint64_t threshold = 1 << 30, used = 0;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&of_graph, 64, stream));
    put<<<1, 1, 0, stream>>>(of_graph, 6);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphLaunch(exec, stream));
    int *pooled = filled(8, true);
    STATUS(cudaDeviceReset());
    CHECK(cudaFree(0));
    peek("stream-ordered", pooled);
    peek("a graph's", of_graph);
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    value("used", used), value("threshold", threshold);
    STATUS(cudaFreeAsync(pooled, 0));
}

void reset_under_another_context() {
    int *of_primary = filled(3, false);
    CUcontext context;
    CHECK(cuCtxCreate(&context, nullptr, 0, 0));
    int *of_created = filled(4, false);
    STATUS(cudaDeviceReset());
    peek("the created context's", of_created);
    STATUS(cuCtxDestroy(context));
    CHECK(cudaSetDevice(0));
    peek("the primary's", of_primary);
}

void pools() {
    cudaMemPoolProps props = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, on_device};
    cudaMemPool_t pool;
    int *cell, reuses = 2;
    CHECK(cudaMemPoolCreate(&pool, &props));
    STATUS(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &reuses));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &reuses));
    value("reads back", reuses);
    cudaMemAccessDesc reading = {on_device, cudaMemAccessFlagsProtRead};
    STATUS(cudaMemPoolSetAccess(pool, &reading, 1));
    STATUS(cudaMemPoolSetAccess(pool, nullptr, 0));
    CHECK(cudaMallocFromPoolAsync(&cell, 1000, pool, 0));
    put<<<1, 1>>>(cell, 5);
    STATUS(cudaMemPoolDestroy(pool));
    peek("from a destroyed pool", cell);
    STATUS(cudaFreeAsync(cell, 0));
    props.location = {cudaMemLocationTypeHostNuma, 0};
    props.handleTypes = cudaMemHandleTypePosixFileDescriptor;
    status("a pool on the host that can be shared", cudaMemPoolCreate(&pool, &props));
}

void set_limit(const char *name, cudaLimit limit, std::vector<size_t> wishes) {
    for (size_t wish : wishes) {
        size_t granted = 0;
        int result = cudaDeviceSetLimit(limit, wish);
        CHECK(cudaDeviceGetLimit(&granted, limit));
        printf("%s %zu -> %d, is %zu\n", name, wish, result, granted);
    }
}

void limits() {
    set_limit("stack", cudaLimitStackSize, {1, 1001});
    set_limit("heap", cudaLimitMallocHeapSize, {1000, 5000000, 9 << 20});
    set_limit("printf", cudaLimitPrintfFifoSize, {1000, 1 << 20, 5000001});
    set_limit("fetch", cudaLimitMaxL2FetchGranularity, {33, 256});
    set_limit("pending", cudaLimitDevRuntimePendingLaunchCount, {1, 33, 5000});
}

int main() {
    SECTION(flags());
    SECTION(destroyed_context());
    SECTION(reset());
    SECTION(reset_under_another_context());
    SECTION(pools());
    SECTION(limits());
}
