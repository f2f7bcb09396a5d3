/* Uses CUPTI through NVIDIA's headers, in the way that its one argument names. */
#include "libs/cupti/records.h"

#include <assert.h>
#include <cublas_v2.h>
#include <cupti.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) assert((call) == 0)
#define SAME(ours, our_member, theirs, their_member)                                        \
    _Static_assert(sizeof(struct ours) >= sizeof(theirs) && sizeof(struct ours) % 8 == 0 && \
                       offsetof(struct ours, our_member) == offsetof(theirs, their_member), \
                   #ours)

SAME(call_record, result, CUpti_ActivityAPI, returnValue);
SAME(external_record, correlation, CUpti_ActivityExternalCorrelation, correlationId);
SAME(kernel_record, graph, CUpti_ActivityKernel9, graphId);
SAME(kernel_record, cluster_limits, CUpti_ActivityKernel9, maxPotentialClusterSize);
SAME(copy_record, count, CUpti_ActivityMemcpy6, copyCount);
SAME(peer_copy_record, graph, CUpti_ActivityMemcpyPtoP4, graphId);
SAME(fill_record, graph, CUpti_ActivityMemset4, graphId);
SAME(event_record, record, CUpti_ActivityCudaEvent2, cudaEventSyncId);
SAME(wait_record, record, CUpti_ActivitySynchronization2, cudaEventSyncId);

enum { THREADS = 4, FILLS = 5000 };

static size_t buffer_size = 4096, counts[CUPTI_ACTIVITY_KIND_COUNT];
static uint32_t launch;
static unsigned char fills_seen[THREADS * FILLS];
static float *data;

static void request(uint8_t **buffer, size_t *size, size_t *most)
{
    int device = 0;
    CHECK(cudaGetDevice(&device)); /* The program's functions may call CUDA. */
    *buffer = buffer_size ? malloc(buffer_size) : NULL;
    *size = buffer_size;
    *most = 0;
}

static void take(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *copy = (const void *)record;
    const CUpti_ActivityExternalCorrelation *external = (const void *)record;
    counts[record->kind]++;
    if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION && external->externalId == 77)
        launch = external->correlationId;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        printf("%.11s, caused %d, timed %d, in a graph %d\n", kernel->name,
               kernel->correlationId == launch, kernel->start && kernel->start < kernel->end,
               kernel->graphId != 0);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        printf("%d bytes from %u to %u\n", (int)copy->bytes, copy->srcDeviceId, copy->dstDeviceId);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        fills_seen[((const CUpti_ActivityMemset4 *)record)->bytes - 1]++;
}

static void complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, used, &record);)
        take(record);
    free(buffer);
}

static void flush(void)
{
    CHECK(cudaDeviceSynchronize());
    CHECK(cuptiActivityFlushAll(0));
}

static void library(void)
{
    cublasHandle_t blas;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    const float two = 2;
    CHECK(cublasCreate(&blas) || cudaStreamCreate(&stream) || cublasSetStream(blas, stream));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER));
    CHECK(cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, 1));
    CHECK(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 77));
    CHECK(cublasSscal(blas, 1000, &two, data, 1));
    flush();
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cublasSscal(blas, 1000, &two, data, 1));
    CHECK(cudaStreamEndCapture(stream, &graph) || cudaGraphInstantiate(&exec, graph, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    flush();
    uint32_t ids[2];
    CHECK(cuptiGetGraphId((CUgraph)exec, &ids[0]) || cuptiGetGraphExecId(exec, &ids[1]));
    assert(ids[0] == ids[1] && counts[CUPTI_ACTIVITY_KIND_RUNTIME] == 1);
    CHECK(cudaGraphExecDestroy(exec) || cudaGraphDestroy(graph));
    CHECK(cublasDestroy(blas) || cudaStreamDestroy(stream));
}

static void peer(void)
{
    void *other = NULL;
    CHECK(cudaSetDevice(1) || cudaMalloc(&other, 100));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2));
    CHECK(cudaMemcpyPeer(other, 1, data, 0, 100));
    flush();
}

/* Each fill has a size of its own, by which its record is known. */
static void *fill(void *index)
{
    for (size_t i = 1; i <= FILLS; i++)
        CHECK(cudaMemsetAsync(data, 0, (size_t)index * FILLS + i, cudaStreamPerThread));
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    size_t once = 0, dropped = 0;
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&all[i], NULL, fill, (void *)i));
    for (size_t i = 0; i < THREADS; i++)
        CHECK(cuptiActivityFlushAll(0) || pthread_join(all[i], NULL));
    flush();
    for (size_t i = 0; i < sizeof fills_seen; i++)
        once += fills_seen[i] == 1;
    CHECK(cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped));
    printf("%zu once, %zu dropped\n", once, dropped);
}

static void finalize(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    if (((const CUpti_CallbackData *)call)->callbackSite == CUPTI_API_EXIT)
        printf("finalized: %d\n", cuptiFinalize());
}

/* Kineto ends CUPTI in this way, and may start it again. */
static void restart(void)
{
    for (int turn = 0; turn < 2; turn++) {
        CUpti_SubscriberHandle subscriber;
        CHECK(cuptiActivityRegisterCallbacks(request, complete));
        CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
        CHECK(cuptiSubscribe(&subscriber, finalize, NULL));
        CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
        CHECK(cudaGetLastError());
        flush();
        printf("%zu calls\n", counts[CUPTI_ACTIVITY_KIND_RUNTIME]);
    }
    /* Mosaic GPU's profiler subscribes only to keep others out. */
    CUpti_SubscriberHandle silent;
    CHECK(cuptiSubscribe(&silent, NULL, NULL) || cuptiFinalize() || cuptiUnsubscribe(silent));
}

static void lacking(void)
{
    for (int turn = 0; turn < 2; turn++) {
        assert(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_PC_SAMPLING) == CUPTI_ERROR_NOT_SUPPORTED);
        assert(cuptiActivityEnableHWTrace(1) == CUPTI_ERROR_NOT_SUPPORTED);
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"library", library},
                {"peer", peer},
                {"threads", threads},
                {"restart", restart},
                {"lacking", lacking}};
    if (count > 2)
        buffer_size = strtoul(arguments[2], NULL, 10);
    CHECK(cudaMalloc((void **)&data, THREADS * FILLS) || cudaMemset(data, 0, THREADS * FILLS));
    CHECK(cuptiActivityRegisterCallbacks(request, complete));
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(arguments[1], ways[i].name) == 0)
            ways[i].run();
    return cudaFree(data);
}
