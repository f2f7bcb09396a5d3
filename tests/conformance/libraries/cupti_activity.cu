// CUPTI's records of calls and of the device's work, and the ids that join them.
// nvcc: -lcupti -lcuda
#include "common.cuh"
#include <algorithm>
#include <cuda.h>
#include <cupti.h>
#include <map>
#include <string>
#include <sys/syscall.h>
#include <unistd.h>

#define STATUS(...) printf("%s -> %d\n", #__VA_ARGS__, (int)(__VA_ARGS__))

extern "C" __global__ void shift(int *data) {
    __shared__ int tile[48];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[(threadIdx.x + 1) % blockDim.x];
}

static std::vector<CUpti_Activity *> records;
static uint64_t began;
static cudaStream_t stream;
static cudaGraphExec_t exec;
static cudaEvent_t event;

static void request(uint8_t **buffer, size_t *size, size_t *most) {
    *buffer = (uint8_t *)malloc(*size = 1 << 20);
    *most = 0;
}

static void complete(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t valid) {
    for (CUpti_Activity *record = nullptr; !cuptiActivityGetNextRecord(buffer, valid, &record);)
        records.push_back(record);
}

static const char *stream_named(uint32_t id) {
    uint32_t ours = 0, legacy = 0;
    CUcontext context;
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuptiGetStreamIdEx(context, stream, 0, &ours));
    CHECK(cuptiGetStreamIdEx(context, nullptr, 0, &legacy));
    return id == ours ? "ours" : id == legacy ? "legacy" : id == ~0U ? "none" : "other";
}

template <class Work> static std::string place_of(const Work *work, const CUpti_ActivityAPI *call) {
    uint32_t context = 0, graph = 0;
    uint64_t now = 0;
    CUcontext current;
    CHECK(cuCtxGetCurrent(&current));
    CHECK(cuptiGetContextId(current, &context));
    CHECK(cuptiGetTimestamp(&now));
    if (exec) CHECK(cuptiGetGraphExecId(exec, &graph));
    // The device's clock is converted to the host's, to within a millisecond.
    bool timely = call->start <= work->start + 1000000 && work->start <= work->end &&
                  work->end <= now + 1000000;
    char text[200];
    snprintf(text, sizeof text, "device %u, context %d, stream %s, timely %d, graph %d,%d",
             work->deviceId, work->contextId == context, work->graphId ? "any" : stream_named(work->streamId),
             timely, work->graphId && work->graphId == graph, work->graphNodeId != 0);
    return text;
}

static void show_if_caused(const CUpti_Activity *record, const CUpti_ActivityAPI *call) {
    auto kernel = (const CUpti_ActivityKernel9 *)record;
    auto copy = (const CUpti_ActivityMemcpy6 *)record;
    auto fill = (const CUpti_ActivityMemset4 *)record;
    auto mark = (const CUpti_ActivityCudaEvent2 *)record;
    auto wait = (const CUpti_ActivitySynchronization2 *)record;
    auto outer = (const CUpti_ActivityExternalCorrelation *)record;
    static uint32_t event_id;
    uint32_t id = call->correlationId;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->correlationId == id)
        printf("  kernel %s, %dx%dx%d of %dx%dx%d, shared %d+%d, %s\n", kernel->name, kernel->gridX,
               kernel->gridY, kernel->gridZ, kernel->blockX, kernel->blockY, kernel->blockZ,
               kernel->staticSharedMemory, kernel->dynamicSharedMemory, place_of(kernel, call).c_str());
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY && copy->correlationId == id)
        printf("  copy %d from %d to %d, flags %d, %d bytes, %s\n", copy->copyKind, copy->srcKind,
               copy->dstKind, copy->flags, (int)copy->bytes, place_of(copy, call).c_str());
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET && fill->correlationId == id)
        printf("  fill of %d with %#x, flags %d, %d bytes, %s\n", fill->memoryKind, fill->value,
               fill->flags, (int)fill->bytes, place_of(fill, call).c_str());
    if (record->kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT && mark->correlationId == id)
        printf("  event in stream %s\n", stream_named(mark->streamId)), event_id = mark->eventId;
    if (record->kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION && wait->correlationId == id)
        printf("  wait %d, stream %s, event %s\n", wait->type, stream_named(wait->streamId),
               wait->cudaEventId == ~0U ? "none" : wait->cudaEventId == event_id ? "ours" : "other");
    if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION && outer->correlationId == id)
        printf("  external %d: %d\n", outer->externalKind, (int)outer->externalId);
}

static void enable(bool on) {
    for (auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                      CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                      CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, CUPTI_ACTIVITY_KIND_CUDA_EVENT,
                      CUPTI_ACTIVITY_KIND_SYNCHRONIZATION})
        CHECK((on ? cuptiActivityEnable : cuptiActivityDisable)(kind));
}

template <class Work> static void trace(const char *title, Work work) {
    printf("== %s\n", title);
    CHECK(cuptiGetTimestamp(&began));
    enable(true);
    work();
    CHECK(cudaDeviceSynchronize());
    enable(false);
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    std::map<uint32_t, const CUpti_ActivityAPI *> calls;
    for (auto record : records)
        if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME || record->kind == CUPTI_ACTIVITY_KIND_DRIVER)
            calls[((CUpti_ActivityAPI *)record)->correlationId] = (CUpti_ActivityAPI *)record;
    std::stable_sort(records.begin(), records.end(), [](auto a, auto b) { return a->kind < b->kind; });
    for (auto [id, call] : calls) {
        const char *name = nullptr;
        bool driver = call->kind == CUPTI_ACTIVITY_KIND_DRIVER;
        CHECK(cuptiGetCallbackName(driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                                   call->cbid, &name));
        if (!strcmp(name, "cuKernelGetName")) continue;  // The runtime calls it for itself.
        printf("%s (%u) = %u, ours %d, timely %d\n", name, call->cbid, call->returnValue,
               call->processId == getpid() && call->threadId == syscall(SYS_gettid),
               began <= call->start && call->start <= call->end);
        for (auto record : records) show_if_caused(record, call);
    }
    records.clear();
}

int main() {
    setvbuf(stdout, nullptr, _IONBF, 0);
    CHECK(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
    STATUS(cuptiActivityFlushAll(0));
    STATUS(cuptiActivityRegisterCallbacks(nullptr, complete));
    CHECK(cuptiActivityRegisterCallbacks(request, complete));
    enable(true);
    int *data = device_zeros<int>(256), *pinned, pageable[16] = {};
    CUfunction function;
    CHECK(cudaMallocHost(&pinned, 1024));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&event));
    CHECK(cudaGetFuncBySymbol(&function, (void *)shift));
    shift<<<1, 1>>>(data);
    CHECK(cudaDeviceSynchronize());
    enable(false);
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    records.clear();

    void *arguments[] = {&data};
    trace("launches", [&] {
        shift<<<dim3(2, 3), 48, 16, stream>>>(data);
        cudaLaunchKernel((void *)shift, 1, 32, arguments, 0, 0);
        cuLaunchKernel(function, 1, 1, 4, 8, 1, 1, 0, stream, arguments, nullptr);
        cudaSetDevice(99);
        cudaGetLastError();
    });
    trace("copies and fills", [&] {
        cudaMemcpy(data, pageable, 64, cudaMemcpyHostToDevice);
        cudaMemcpy(pageable, data, 60, cudaMemcpyDeviceToHost);
        cudaMemcpyAsync(data, pinned, 128, cudaMemcpyHostToDevice, stream);
        cudaMemcpyAsync(data + 128, data, 256, cudaMemcpyDeviceToDevice, stream);
        cudaMemcpy2DAsync(pinned, 64, data, 128, 32, 3, cudaMemcpyDefault, stream);
        cudaMemcpyAsync(data, pinned, 0, cudaMemcpyHostToDevice, stream);
        cudaMemset(data, 7, 100);
        cuMemsetD32Async((CUdeviceptr)data, 0x1234, 10, stream);
    });
    trace("waits", [&] {
        cudaEventRecord(event, stream);
        cudaStreamWaitEvent(0, event);
        cudaEventSynchronize(event);
        cuStreamSynchronize(stream);
    });
    uint64_t last = 0;
    trace("external ids", [&] {
        cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 10);
        cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 11);
        cudaMemsetAsync(data, 1, 4, stream);
        cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &last);
        cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1, 20);
        cudaPeekAtLastError();
        cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1, nullptr);
        cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, nullptr);
    });
    printf("popped %d\n", (int)last);
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    shift<<<1, 16, 0, stream>>>(data);
    shift<<<2, 16, 0, stream>>>(data + 64);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    trace("a graph", [&] { cudaGraphLaunch(exec, stream); });

    CUpti_Activity *record = nullptr;
    const char *text = "";
    size_t dropped = 9;
    STATUS(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &last));
    STATUS(cuptiActivityPushExternalCorrelationId((CUpti_ExternalCorrelationKind)77, 1));
    STATUS(cuptiActivityGetNextRecord((uint8_t *)pinned, 0, &record));
    STATUS(cuptiActivityGetNextRecord(nullptr, 8, &record));
    STATUS(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
    STATUS(cuptiActivityGetNumDroppedRecords(nullptr, 0, nullptr));
    STATUS(cuptiGetTimestamp(nullptr));
    STATUS(cuptiGetVersion(nullptr));
    STATUS(cuptiGetResultString((CUptiResult)777, &text));
    STATUS(cuptiGetResultString(CUPTI_ERROR_NOT_SUPPORTED, &text));
    printf("%s, %zu dropped\n", text, dropped);
}
