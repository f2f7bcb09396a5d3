// nvcc: -arch=sm_90 -lcuda
// What a capture refuses and what it keeps, and what a graph's launch reads, resets and reserves.
#include "corners.cuh"
#include "graph.cuh"
#include <cuda.h>

__global__ void nothing(int *) {}

__global__ void cluster_size(int *out) { asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*out)); }

// The loop has three turns, and its first one clears the inner condition.
__global__ void turn(int *counts, cudaGraphConditionalHandle loop,
                     cudaGraphConditionalHandle inner) {
    cudaGraphSetConditional(loop, ++counts[0] < 3);
    if (counts[0] == 1) cudaGraphSetConditional(inner, 0);
}

__global__ void count(int *counts) { counts[1]++; }

template <class Body>
Graph capture(cudaStream_t stream, Body body,
              cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    Graph graph = nullptr;
    CHECK(cudaStreamBeginCapture(stream, mode));
    body();
    cudaStreamEndCapture(stream, &graph);
    cudaGetLastError();
    return graph;
}

// Makes the call in a global capture and in a relaxed one.
#define IN_CAPTURE(...) in_capture(#__VA_ARGS__, stream, [&] { return (int)(__VA_ARGS__); })

template <class Call> void in_capture(const char *label, cudaStream_t stream, Call call) {
    printf("%s ->", label);
    for (auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed}) {
        Graph graph = capture(stream, [&] { printf(" %d", call()); }, mode);
        printf(graph ? " (%zu nodes)" : " (spoiled)", graph ? nodes_of(graph).size() : 0);
    }
    printf("\n");
}

void refusals() {
    cudaStream_t stream = new_stream(), other = new_stream(cudaStreamNonBlocking);
    char *device = device_zeros<char>(256), *managed;
    cudaMemPool_t pool;
    cudaStreamAttrValue hint = {};
    unsigned flags;
    int number;
    uint64_t bytes;
    CHECK(cudaMallocManaged(&managed, 4096));
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    IN_CAPTURE(cudaMemPrefetchAsync(managed, 64, on_device, 0, stream));
    IN_CAPTURE(cudaMemPrefetchAsync(managed, 64, on_device, 0, other));
    IN_CAPTURE(cudaStreamAttachMemAsync(stream, managed));
    IN_CAPTURE(cudaStreamAttachMemAsync(other, managed));
    IN_CAPTURE(cudaMemAdvise(managed, 64, cudaMemAdviseSetReadMostly, on_device));
    IN_CAPTURE(cudaMemcpyPeerAsync(device, 0, device + 64, 0, 16, stream));
    IN_CAPTURE(cudaMemcpyPeerAsync(device, 0, device + 64, 0, 16, other));
    IN_CAPTURE(cudaMemcpyAsync(device, managed, 1 << 20, cudaMemcpyDefault, stream));
    IN_CAPTURE(cudaStreamGetFlags(stream, &flags));
    IN_CAPTURE(cudaStreamGetFlags(other, &flags));
    IN_CAPTURE(cudaStreamGetFlags(0, &flags));
    IN_CAPTURE(cudaStreamGetDevice(stream, &number));
    IN_CAPTURE(cudaStreamGetDevice(0, &number));
    IN_CAPTURE(cudaStreamGetPriority(stream, &number));
    IN_CAPTURE(cudaStreamGetAttribute(stream, cudaLaunchAttributePriority, &hint));
    IN_CAPTURE(cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &hint));
    IN_CAPTURE(cudaStreamCopyAttributes(stream, other));
    IN_CAPTURE(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
    IN_CAPTURE(cudaMemPoolTrimTo(pool, 0));
    IN_CAPTURE(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
    IN_CAPTURE(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(bytes = 0)));
    IN_CAPTURE(cudaDeviceGraphMemTrim(0));
}

int attribute_of(Node node, cudaLaunchAttributeID id) {
    cudaKernelNodeAttrValue result = {};
    CHECK(cudaGraphKernelNodeGetAttribute(node, id, &result));
    return result.priority;
}

void captured_attributes() {
    cudaStream_t stream, side = new_stream();
    CHECK(cudaStreamCreateWithPriority(&stream, 0, -2));
    const auto early = attribute(cudaLaunchAttributeProgrammaticStreamSerialization, 1);
    Graph graph = capture(stream, [&] {
        launch(nothing, 1, {early}, stream);
        launch(nothing, 2,
               {early, attribute(cudaLaunchAttributePriority, -1),
                attribute(cudaLaunchAttributeMemSyncDomain, 1),
                attribute(cudaLaunchAttributePreferredSharedMemoryCarveout, 50),
                attribute(cudaLaunchAttributeClusterSchedulingPolicyPreference, 1)},
               stream);
    });
    show("programmatic launches", graph);
    for (Node node : nodes_of(graph))
        printf("  priority %d, domain %d, carveout %d, policy %d\n",
               attribute_of(node, cudaLaunchAttributePriority),
               attribute_of(node, cudaLaunchAttributeMemSyncDomain),
               attribute_of(node, cudaLaunchAttributePreferredSharedMemoryCarveout),
               attribute_of(node, cudaLaunchAttributeClusterSchedulingPolicyPreference));
    int *device = device_zeros<int>(1);
    show("after a fill", capture(stream, [&] {
             cudaMemsetAsync(device, 0, 4, stream);
             launch(nothing, 1, {early}, stream);
         }));
    for (auto id :
         {cudaLaunchAttributeProgrammaticEvent, cudaLaunchAttributeLaunchCompletionEvent}) {
        cudaLaunchAttribute signal = attribute(id);
        cudaEvent_t &event = signal.val.programmaticEvent.event, joint = new_event();
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        show("through an event", capture(stream, [&] {
                 launch(nothing, 1, {signal}, stream);
                 cudaStreamWaitEvent(side, event);
                 launch(nothing, 1, {}, side);
                 cudaEventRecord(joint, side);
                 cudaStreamWaitEvent(stream, joint);
             }));
    }
}

void captured_words() {
    cudaStream_t stream = new_stream();
    int *words = device_zeros<int>(2);
    Graph graph = capture(stream, [&] {
        STATUS(cuStreamWriteValue32(stream, (CUdeviceptr)words, 3, 0));
        STATUS(cuStreamWaitValue32(stream, (CUdeviceptr)words, 3, CU_STREAM_WAIT_VALUE_EQ));
        count<<<1, 1, 0, stream>>>(words);
    });
    CUgraphNodeType type;
    CHECK(cuGraphNodeGetType(nodes_of(graph)[0], &type));
    value("type", type);
    report("captured", words, 2);
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(exec, stream));
    report("launched twice", words, 2);
}

Node add_kernel(Graph graph, void *kernel, void **arguments, int grid = 1) {
    cudaKernelNodeParams params = {kernel, grid, 1, 0, arguments};
    Node node;
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
    return node;
}

void updated_cluster() {
    int *size = device_zeros<int>(1);
    void *arguments[] = {&size};
    Graph graph = new_graph();
    Node node = add_kernel(graph, (void *)cluster_size, arguments, 4);
    cudaKernelNodeAttrValue shape = {};
    shape.clusterDim = {2, 1, 1};
    CHECK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &shape));
    cudaGraphExec_t exec = instantiate(graph);
    shape.clusterDim = {4, 1, 1};
    CHECK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &shape));
    cudaGraphExecUpdateResultInfo info;
    STATUS(cudaGraphExecUpdate(exec, graph, &info));
    CHECK(cudaGraphLaunch(exec, 0));
    report("cluster size", size, 1);
}

Graph add_conditional(Graph graph, cudaGraphConditionalHandle handle,
                      cudaGraphConditionalNodeType type, Nodes after = {}) {
    cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
    params.conditional.handle = handle;
    params.conditional.type = type;
    params.conditional.size = 1;
    Node node;
    CHECK(cudaGraphAddNode(&node, graph, after.data(), nullptr, after.size(), &params));
    return params.conditional.phGraph_out[0];
}

// A default value is assigned once a launch, and not at each turn of the body that has the handle.
void nested_default() {
    int *counts = device_zeros<int>(2);
    Graph graph = new_graph();
    cudaGraphConditionalHandle loop, inner;
    CHECK(cudaGraphConditionalHandleCreate(&loop, graph, 1, cudaGraphCondAssignDefault));
    Graph body = add_conditional(graph, loop, cudaGraphCondTypeWhile);
    CHECK(cudaGraphConditionalHandleCreate(&inner, body, 1, cudaGraphCondAssignDefault));
    void *arguments[] = {&counts, &loop, &inner};
    Node first = add_kernel(body, (void *)turn, arguments);
    add_kernel(add_conditional(body, inner, cudaGraphCondTypeIf, {first}), (void *)count,
               arguments);
    cudaGraphExec_t exec = instantiate(graph);
    for (int i = 0; i < 2; i++) {
        CHECK(cudaGraphLaunch(exec, 0));
        report("turns and inner runs", counts, 2);
    }
}

void show_reserved(const char *label) {
    uint64_t bytes = 0;
    CHECK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes));
    printf("%s: %d MiB\n", label, (int)(bytes >> 20));
}

cudaGraphExec_t with_scratch(cudaStream_t stream, size_t bytes) {
    return instantiate(capture(stream, [&] {
        void *scratch;
        CHECK(cudaMallocAsync(&scratch, bytes, stream));
        CHECK(cudaMemsetAsync(scratch, 0, 4, stream));
        CHECK(cudaFreeAsync(scratch, stream));
    }));
}

void scratch_memory() {
    cudaStream_t stream = new_stream();
    size_t available, total;
    CHECK(cudaMemGetInfo(&available, &total));
    for (int i = 0; i < 6; i++) with_scratch(stream, total / 4);
    show_reserved("six graphs of a quarter of the memory, never launched");
    cudaGraphExec_t execs[] = {with_scratch(stream, 64 << 20), with_scratch(stream, 64 << 20)};
    for (cudaGraphExec_t exec : execs) CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
    show_reserved("two graphs of 64 MiB in one stream");
    CHECK(cudaDeviceGraphMemTrim(0));
    show_reserved("trimmed");
}

int main() {
    SECTION(refusals());
    SECTION(captured_attributes());
    SECTION(captured_words());
    SECTION(updated_cluster());
    SECTION(nested_default());
    SECTION(scratch_memory());
}
