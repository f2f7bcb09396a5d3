// CUPTI calls its subscriber around each call of the API, and when a stream or graph is made.
// nvcc: -lcupti -lcuda
#include "common.cuh"
#include <cuda.h>
#include <cupti.h>

#define STATUS(...) printf("%s -> %d\n", #__VA_ARGS__, (int)(__VA_ARGS__))

extern "C" __global__ void nothing(int) {}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *call) {
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    uint32_t context = 0, device = 9;
    CHECK(cuptiGetContextId(call->context, &context));
    CHECK(cuptiGetDeviceId(call->context, &device));
    printf("%s %s (%u), context %d, device %u", call->callbackSite ? "exit" : "enter",
           call->functionName, id, context == call->contextUid, device);
    if (call->callbackSite == CUPTI_API_ENTER)
        *call->correlationData = call->correlationId;
    else
        printf(", result %d, paired %d", *(int *)call->functionReturnValue,
               *call->correlationData == call->correlationId);
    if (runtime && id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) {
        auto p = (const cudaLaunchKernel_v7000_params *)call->functionParams;
        printf(", %s %u %u %zu %d", call->symbolName, p->gridDim.y, p->blockDim.x, p->sharedMem, *(int *)p->args[0]);
    } else if (runtime && id == CUPTI_RUNTIME_TRACE_CBID_cudaMemset_v3020) {
        auto p = (const cudaMemset_v3020_params *)call->functionParams;
        printf(", %d %zu", p->value, p->count);
    } else if (!runtime && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
        auto p = (const cuLaunchKernel_params *)call->functionParams;
        printf(", %s %u %u %u", call->symbolName, p->gridDimZ, p->blockDimX, p->sharedMemBytes);
    } else if (!runtime && id == CUPTI_DRIVER_TRACE_CBID_cuMemsetD16_v2) {
        auto p = (const cuMemsetD16_v2_params *)call->functionParams;
        printf(", %d %zu", p->us, p->N);
    }
    printf("\n");
}

static cudaStream_t seen_stream;
static CUgraph seen_graph;
static CUgraphNode seen_node;
static CUgraphExec seen_exec;

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
    auto graph = (const CUpti_GraphData *)resource->resourceDescriptor;
    printf("resource %u\n", id);
    if (id == CUPTI_CBID_RESOURCE_STREAM_CREATED) seen_stream = resource->resourceHandle.stream;
    if (id == CUPTI_CBID_RESOURCE_GRAPH_CREATED) seen_graph = graph->graph;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) seen_node = graph->node;
    if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED) seen_exec = graph->graphExec;
}

static void callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) on_resource(id, (const CUpti_ResourceData *)data);
    else on_call(domain, id, (const CUpti_CallbackData *)data);
}

static void resources(CUpti_SubscriberHandle subscriber) {
    auto enable = [&](int on, CUpti_CallbackId id) {
        CHECK(cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
    };
    enable(1, CUPTI_CBID_RESOURCE_STREAM_CREATED);
    enable(1, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamDestroy(stream));
    CHECK(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_RESOURCE));
    enable(1, CUPTI_CBID_RESOURCE_GRAPH_CREATED);
    enable(1, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    CUgraph graph, clone;
    CUgraphNode node;
    CUgraphExec exec;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
    CHECK(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_RESOURCE));
    enable(1, CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED);
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    enable(1, CUPTI_CBID_RESOURCE_GRAPH_CLONED);
    CHECK(cuGraphClone(&clone, graph));
    printf("seen %d %d %d %d\n", seen_stream == stream, seen_graph == graph, seen_node == node, seen_exec == exec);
    uint32_t ids[3];
    uint64_t node_id;
    CHECK(cuptiGetGraphId(graph, &ids[0]));
    CHECK(cuptiGetGraphId(clone, &ids[1]));
    CHECK(cuptiGetGraphExecId(exec, &ids[2]));
    CHECK(cuptiGetGraphNodeId(node, &node_id));
    printf("distinct %d, node in graph %d\n", ids[0] != ids[1] && ids[0] != ids[2] && ids[1] != ids[2],
           node_id >> 32 == ids[0]);
}

int main() {
    setvbuf(stdout, nullptr, _IONBF, 0);
    CUpti_SubscriberHandle subscriber, second;
    STATUS(cuptiSubscribe(nullptr, callback, nullptr));
    CHECK(cuptiSubscribe(&subscriber, callback, nullptr));
    STATUS(cuptiSubscribe(&second, callback, nullptr));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
    int *data = device_zeros<int>(64), value = 42;
    void *arguments[] = {&value};
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, (void *)nothing));

    CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    cudaLaunchKernel((void *)nothing, dim3(1, 3), 32, arguments, 8, 0);
    cudaMemset(data, 5, 12);
    cudaSetDevice(99);
    CHECK(cuptiEnableCallback(0, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMemset_v3020));
    cudaMemset(data, 6, 12);
    cudaGetLastError();
    CHECK(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    cuLaunchKernel(function, 1, 1, 2, 16, 1, 1, 4, 0, arguments, nullptr);
    cuMemsetD16((CUdeviceptr)data, 9, 3);
    uint32_t on = 9;
    CHECK(cuptiGetCallbackState(&on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuInit));
    printf("enabled %u\n", on);
    CHECK(cuptiEnableAllDomains(0, subscriber));
    resources(subscriber);

    const char *name;
    STATUS(cuptiEnableDomain(1, subscriber, (CUpti_CallbackDomain)77));
    STATUS(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, 77777));
    STATUS(cuptiEnableDomain(1, nullptr, CUPTI_CB_DOMAIN_DRIVER_API));
    STATUS(cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, 77777, &name));
    CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    CHECK(cuptiUnsubscribe(subscriber));
    CHECK(cudaDeviceSynchronize());
    STATUS(cuptiSubscribe(&second, callback, nullptr));
    CHECK(cudaDeviceSynchronize());
}
