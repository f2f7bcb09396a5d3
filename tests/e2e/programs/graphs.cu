// Graphs against what the CUDA runtime's reference and the programming guide say of them.
#include "api/gate.cuh"
#include "api/graph.cuh"
#include "expect.cuh"
#include <thread>

using Exec = cudaGraphExec_t;
const auto Global = cudaStreamCaptureModeGlobal;

long long take_log() {
    cudaGetLastError();
    long long log = to_host(the_log(), 1)[0];
    CHECK(cudaMemset(the_log(), 0, 8));
    CHECK(cudaDeviceSynchronize());
    return log;
}

long long log_of(Exec exec) {
    CHECK(cudaGraphLaunch(exec, 0));
    return take_log();
}

template <class... Arguments>
Node add_kernel(Graph graph, Nodes after, void (*kernel)(Arguments...), Arguments... values) {
    void *arguments[] = {&values...};
    cudaKernelNodeParams parameters = {(void *)kernel, 1, 1, 0, arguments};
    Node node;
    CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
    return node;
}

void editing() {
    Graph graph = new_graph(), clone;
    Node a = add(graph, 1), b = add(graph, 2, {a}), c = add(graph, 3, {a, b}),
         foreign = add_empty(new_graph()), node, twice[] = {a, a};
    EXPECT(cudaGraphAddEmptyNode(&node, graph, twice, 2), cudaErrorInvalidValue);
    EXPECT(cudaGraphAddEmptyNode(&node, graph, &foreign, 1), cudaErrorInvalidValue);
    Node list[5] = {a, a, a, a, a};
    size_t count = 5;
    CHECK(cudaGraphGetNodes(graph, list, &count));
    EXPECT(count, 3), EXPECT(list[4] == nullptr, true);
    CHECK(cudaGraphClone(&clone, graph));
    CHECK(cudaGraphNodeFindInClone(&node, b, clone));
    CHECK(cudaGraphDestroyNode(node));
    EXPECT(log_of(instantiate(clone)), 13);

    cudaKernelNodeParams parameters;
    CHECK(cudaGraphKernelNodeGetParams(c, &parameters));
    for (int digit : {4, 5}) {
        parameters.kernelParams[1] = &digit;
        CHECK(cudaGraphKernelNodeSetParams(c, &parameters));
        EXPECT(log_of(instantiate(graph)), 120 + digit);
    }
    Graph outer = new_graph(), inner;
    Node first = add(outer, 9), holder;
    CHECK(cudaGraphAddChildGraphNode(&holder, outer, &first, 1, clone));
    CHECK(cudaGraphChildGraphNodeGetGraph(holder, &inner));
    add(inner, 7, nodes_of(inner));
    Exec exec = instantiate(outer);
    EXPECT(log_of(exec), 9137);
    Append eight(8, append_twice);
    CHECK(cudaGraphExecKernelNodeSetParams(exec, nodes_of(inner)[0], &eight));
    EXPECT(log_of(exec), 98837);
    EXPECT(cudaGraphExecChildGraphNodeSetParams(exec, holder, clone), cudaErrorInvalidValue);
}

#if CUDART_VERSION < 13000
#define WITH_EDGE_DATA(call) call##_v2
#else
#define WITH_EDGE_DATA(call) call
#endif

void edge_data() {
    Graph graph = new_graph();
    Node a = add(graph, 1), b = add(graph, 2), from, to;
    cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic, 0,
                               cudaGraphDependencyTypeProgrammatic},
                      got;
    size_t count = 1;
    CHECK(WITH_EDGE_DATA(cudaGraphAddDependencies)(graph, &b, &a, &early, 1));
    EXPECT(WITH_EDGE_DATA(cudaGraphGetEdges)(graph, &from, &to, nullptr, &count),
           cudaErrorLossyQuery);
    CHECK(WITH_EDGE_DATA(cudaGraphGetEdges)(graph, &from, &to, &got, &count));
    EXPECT(from == b && to == a, true), EXPECT(got.type, early.type);
    EXPECT(log_of(instantiate(graph)), 21);
    EXPECT(WITH_EDGE_DATA(cudaGraphRemoveDependencies)(graph, &b, &a, &early, 1), cudaSuccess);
}

void updating() {
    Graph first = new_graph(), g;
    Node a = add(first, 1), b = add(first, 2, {a}), x, y, z;
    add(first, 3, {a, b});
    Exec exec = instantiate(first);
    cudaGraphExecUpdateResultInfo info;
    CHECK(cudaGraphNodeSetEnabled(exec, a, 0));
    g = new_graph(), x = add(g, 4), y = add(g, {5, append_twice}, {x}), add(g, 6, {x, y});
    CHECK(cudaGraphExecUpdate(exec, g, &info));
    EXPECT(log_of(exec), 556);
    Append seven(7);
    CHECK(cudaGraphExecKernelNodeSetParams(exec, b, &seven));
    CHECK(cudaGraphNodeSetEnabled(exec, a, 1));
    EXPECT(log_of(exec), 476);
    g = new_graph(), x = add(g, 1), y = add(g, 1, {x}), z = add(g, 1, {y});
    EXPECT(cudaGraphExecUpdate(exec, g, &info), cudaErrorGraphExecUpdateFailure);
    EXPECT(info.result, cudaGraphExecUpdateErrorTopologyChanged), EXPECT(info.errorNode == z, true);
    g = new_graph(), x = add(g, 1), y = add_empty(g, {x}), add(g, 1, {x, y});
    EXPECT(cudaGraphExecUpdate(exec, g, &info), cudaErrorGraphExecUpdateFailure);
    EXPECT(info.result, cudaGraphExecUpdateErrorNodeTypeChanged), EXPECT(info.errorNode == y, true);
    EXPECT(log_of(exec), 476);

    static int source[] = {5, 6};
    int *data = device_zeros<int>(16);
    cudaMemsetParams fill = {data, 16, 1, 4, 2, 2};
    g = new_graph();
    CHECK(cudaGraphAddMemsetNode(&x, g, nullptr, 0, &fill));
    CHECK(cudaGraphAddMemcpyNode1D(&y, g, &x, 1, data, source, 4, cudaMemcpyHostToDevice));
    exec = instantiate(g);
    fill.value = 2;
    CHECK(cudaGraphExecMemsetNodeSetParams(exec, x, &fill));
    CHECK(cudaGraphExecMemcpyNodeSetParams1D(exec, y, data + 1, source + 1, 4,
                                             cudaMemcpyHostToDevice));
    fill.width = 3;
    EXPECT(cudaGraphExecMemsetNodeSetParams(exec, x, &fill), cudaErrorInvalidValue);
    EXPECT(cudaGraphExecMemcpyNodeSetParams1D(exec, y, source, data, 4, cudaMemcpyDeviceToHost),
           cudaErrorInvalidValue);
    log_of(exec);
    EXPECT((to_host(data, 7) == std::vector<int>{2, 6, 0, 0, 2, 2, 0}), true);
}

__global__ void meet(int *arrived, int count) {
    Watchdog watchdog;
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < count) watchdog.check();
}

void ordering() {
    Graph graph = new_graph();
    int *arrived = device_zeros<int>(1);
    Node start = add(graph, 1);
    Nodes branches;
    for (int i = 0; i < 3; i++)
        branches.push_back(add_kernel(graph, {add_empty(graph, {start})}, meet, arrived, 3));
    add(graph, 2, branches);
    EXPECT(log_of(instantiate(graph)), 12);

    // A launch waits for the one before it, and an event carries that order to another graph.
    Graph producer = new_graph(), consumer = new_graph();
    cudaEvent_t event = new_event();
    Node node = add(producer, 1), wait;
    CHECK(cudaGraphAddEventRecordNode(&start, producer, &node, 1, event));
    CHECK(cudaGraphAddEventWaitNode(&wait, consumer, nullptr, 0, event));
    add(consumer, 2, {wait});
    Exec exec = instantiate(producer), last = instantiate(consumer);
    cudaStream_t held = new_stream(cudaStreamNonBlocking),
                 other = new_stream(cudaStreamNonBlocking);
    Gate gate;
    gate.close(held);
    CHECK(cudaGraphLaunch(exec, held));
    Append three(3);
    CHECK(cudaGraphExecKernelNodeSetParams(exec, node, &three));
    CHECK(cudaGraphLaunch(exec, other));
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphLaunch(last, new_stream(cudaStreamNonBlocking)));
    EXPECT(cudaStreamQuery(other), cudaErrorNotReady);
    gate.open();
    EXPECT(take_log(), 132);
}

void capture_rules() {
    cudaStream_t origin = new_stream(), side = new_stream();
    cudaEvent_t event = new_event(), earlier = new_event();
    long long *log = the_log();
    Graph graph;
    void *p;
    auto attempt = [&](cudaStreamCaptureMode mode, bool in_other_thread, auto call) {
        cudaError_t error;
        CHECK(cudaStreamBeginCapture(origin, mode));
        append<<<1, 1, 0, origin>>>(log, 1);
        CHECK(cudaEventRecord(event, origin));
        if (in_other_thread)
            std::thread([&] { error = call(); }).join();
        else
            error = call();
        EXPECT(cudaStreamEndCapture(origin, &graph),
               error ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
        return error;
    };
    auto allocate = [&] { return cudaMalloc(&p, 4); };
    auto allocate_relaxed = [&] {
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
        cudaError_t error = allocate();
        CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
        return error;
    };
    CHECK(cudaEventRecord(earlier, side));
    EXPECT(attempt(Global, true, allocate), cudaErrorStreamCaptureUnsupported);
    EXPECT(attempt(Global, false, allocate_relaxed), cudaSuccess);
    EXPECT(attempt(cudaStreamCaptureModeThreadLocal, false, allocate),
           cudaErrorStreamCaptureUnsupported);
    EXPECT(attempt(cudaStreamCaptureModeThreadLocal, true, allocate), cudaSuccess);
    EXPECT(attempt(cudaStreamCaptureModeRelaxed, false, allocate), cudaSuccess);
    EXPECT(attempt(cudaStreamCaptureModeRelaxed, true, cudaDeviceSynchronize),
           cudaErrorStreamCaptureUnsupported);
    EXPECT(attempt(Global, false, [&] { return cudaEventQuery(event); }), cudaErrorCapturedEvent);
    EXPECT(attempt(Global, false, [&] { return cudaStreamWaitEvent(origin, earlier); }),
           cudaErrorStreamCaptureIsolation);
    EXPECT(attempt(Global, false,
                   [&] { return cudaStreamWaitEvent(origin, earlier, cudaEventWaitExternal); }),
           cudaSuccess);
    EXPECT(nodes_of(graph).size(), 2);
    EXPECT(attempt(Global, false,
                   [&] {
                       return cudaStreamWaitEvent(side, event), cudaStreamEndCapture(side, &graph);
                   }),
           cudaErrorStreamCaptureUnmatched);
    EXPECT(attempt(Global, false,
                   [&] {
                       CHECK(cudaStreamBeginCapture(side, Global));
                       cudaError_t error = cudaStreamWaitEvent(side, event);
                       cudaStreamEndCapture(side, &graph);
                       return error;
                   }),
           cudaErrorStreamCaptureMerge);
    CHECK(cudaStreamBeginCapture(origin, Global));
    std::thread([&] {
        EXPECT(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureWrongThread);
    }).join();
    cudaStreamEndCapture(origin, &graph);
    EXPECT(take_log(), 0);
}

void splicing() {
    cudaStream_t stream = new_stream();
    long long *log = the_log();
    Graph graph = new_graph(), open;
    Node node = add(graph, 1);
    cudaStreamCaptureStatus status;
    const Node *last;
    size_t count;
    CHECK(cudaStreamBeginCaptureToGraph(stream, graph, &node, nullptr, 1, Global));
    append<<<1, 1, 0, stream>>>(log, 2);
#if CUDART_VERSION < 13000
    CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &open, &last, &count));
#else
    CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &open, &last, nullptr, &count));
#endif
    EXPECT(open == graph, true), EXPECT(count, 1);
    node = add(open, 3, {*last});
    CHECK(WITH_EDGE_DATA(cudaStreamUpdateCaptureDependencies)(stream, &node, nullptr, 1,
                                                              cudaStreamSetCaptureDependencies));
    append<<<1, 1, 0, stream>>>(log, 4);
    CHECK(cudaStreamEndCapture(stream, &open));
    EXPECT(log_of(instantiate(graph)), 1234);
}

uint64_t reserved() {
    uint64_t bytes;
    CHECK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes));
    return bytes;
}

// The documents name no code for the refusals; cudaErrorNotSupported is an H200's.
void memory() {
    cudaStream_t stream = new_stream();
    Graph graph, freeing = new_graph(), clone;
    char *scratch, *kept;
    Node node;
    CHECK(cudaStreamBeginCapture(stream, Global));
    CHECK(cudaMallocAsync(&scratch, 1 << 20, stream));
    CHECK(cudaFreeAsync(scratch, stream));
    CHECK(cudaMallocAsync(&kept, 1 << 20, stream));
    CHECK(cudaMemsetAsync(kept, 7, 1 << 20, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    EXPECT(kept == scratch, true);
    EXPECT(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
    EXPECT(cudaGraphDestroyNode(nodes_of(graph).back()), cudaErrorNotSupported);
    EXPECT(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph),
           cudaErrorNotSupported);
    EXPECT(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, the_log()), cudaErrorInvalidValue);
    CHECK(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, kept));
    Exec exec = instantiate(graph), second;
    EXPECT(cudaGraphInstantiate(&second, graph), cudaErrorNotSupported);
    EXPECT(reserved(), 0);
    CHECK(cudaGraphLaunch(exec, stream));
    EXPECT(reserved() >= 1 << 20, true);
    EXPECT(cudaGraphLaunch(exec, stream), cudaErrorInvalidValue);
    CHECK(cudaFreeAsync(kept, stream));
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaGraphLaunch(instantiate(freeing), stream));
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaFreeAsync(kept, stream));
    CHECK(cudaGraphExecDestroy(exec));
    exec = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphDestroy(graph));
    cudaGetLastError();
    EXPECT(to_host(kept + 1000, 1)[0], 7);
    CHECK(cudaFree(kept));
    CHECK(cudaDeviceGraphMemTrim(0));
    EXPECT(reserved(), 0);
}

__global__ void steer(cudaGraphConditionalHandle handle, long long *log, long long limit) {
    cudaGraphSetConditional(handle, *log < limit);
}

Graph *add_conditional(Node *node, Graph graph, cudaGraphConditionalHandle handle, int type,
                       unsigned size, Nodes after) {
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional = {handle, (cudaGraphConditionalNodeType)type, size};
    CHECK(WITH_EDGE_DATA(cudaGraphAddNode)(node, graph, after.data(), nullptr, after.size(),
                                           &parameters));
    return parameters.conditional.phGraph_out;
}

void conditionals() {
    enum { If, While, Switch };
    cudaGraphConditionalHandle outer, inner;
    Node node;
    for (unsigned value = 0; value < 4; value++) {
        Graph graph = new_graph();
        CHECK(cudaGraphConditionalHandleCreate(&outer, graph, value, cudaGraphCondAssignDefault));
        Graph *bodies = add_conditional(&node, graph, outer, Switch, 3, {add(graph, 9)});
        for (int i = 0; i < 3; i++) add(bodies[i], i + 1);
        add(graph, 8, {node});
        EXPECT(log_of(instantiate(graph)), value < 3 ? 918 + 10 * value : 98);
    }
    Graph graph = new_graph();
    CHECK(cudaGraphConditionalHandleCreate(&outer, graph, 1, cudaGraphCondAssignDefault));
    CHECK(cudaGraphConditionalHandleCreate(&inner, graph));
    Graph body = add_conditional(&node, graph, outer, While, 1, {})[0];
    add(graph, 9, {node});
    Graph *arms = add_conditional(&node, body, inner, If, 2,
                                  {add_kernel(body, {}, steer, inner, the_log(), 10ll)});
    Node first_arm = add(arms[0], 1);
    add(arms[1], 2);
    add_kernel(body, {node}, steer, outer, the_log(), 10000ll);
    Exec exec = instantiate(graph);
    cudaStream_t stream = new_stream();
    Gate gate;
    gate.close(stream);
    CHECK(cudaGraphLaunch(exec, stream));
    Append three(3);
    CHECK(cudaGraphExecKernelNodeSetParams(exec, first_arm, &three));
    gate.open();
    EXPECT(take_log(), 112229);
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphDestroy(graph));
    EXPECT(take_log(), 332229);
}

void user_objects() {
    static volatile int destroyed;
    cudaUserObject_t object;
    Graph graph = new_graph(), clone;
    add(graph, 1);
    CHECK(cudaUserObjectCreate(
        &object, &graph, [](void *) { destroyed = destroyed + 1; }, 1,
        cudaUserObjectNoDestructorSync));
    CHECK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    CHECK(cudaGraphClone(&clone, graph));
    CHECK(cudaGraphDestroy(graph));
    Exec exec = instantiate(clone);
    CHECK(cudaGraphDestroy(clone));
    Gate gate;
    gate.close(0);
    CHECK(cudaGraphLaunch(exec, 0));
    CHECK(cudaGraphExecDestroy(exec));
    usleep(20000);
    EXPECT(destroyed, 0);
    gate.open();
    EXPECT(take_log(), 1);
    for (int i = 0; i < 10000 && !destroyed; i++) usleep(1000);
    EXPECT(destroyed, 1);
}

// A reset in the middle of a capture, with a graph that outlives its kernel.
void reset() {
    Graph graph = new_graph();
    add(graph, 1);
    Exec exec = instantiate(graph);
    CHECK(cudaStreamBeginCapture(new_stream(), Global));
    CHECK(cudaDeviceReset());
    void *p;
    EXPECT(cudaMalloc(&p, 4), cudaSuccess);
    EXPECT(cudaGraphLaunch(exec, 0), cudaErrorInvalidValue);
    EXPECT(cudaGraphLaunch(instantiate(graph), 0), cudaErrorInvalidValue);
    EXPECT(cudaGraphDestroy(graph), cudaSuccess);
}

void dot() {
    Graph graph = new_graph(), child = new_graph();
    Node first = add(graph, 1), node;
    add(child, {2, append_twice});
    CHECK(cudaGraphAddChildGraphNode(&node, graph, &first, 1, child));
    EXPECT(cudaGraphDebugDotPrint(graph, "graph.dot", cudaGraphDebugDotFlagsKernelNodeParams),
           cudaSuccess);
    EXPECT(cudaGraphDebugDotPrint(graph, "absent/graph.dot", 0), cudaErrorOperatingSystem);
}

void device_launch() {
    Exec exec;
    EXPECT(cudaGraphInstantiate(&exec, new_graph(), cudaGraphInstantiateFlagDeviceLaunch),
           cudaErrorNotSupported);
}

__global__ void tally(int *total) { atomicAdd(total, 1); }

void wide() {
    int *total = device_zeros<int>(1);
    Graph graph = new_graph();
    for (int i = 0; i < 5000; i++) add_kernel(graph, {}, tally, total);
    CHECK(cudaGraphLaunch(instantiate(graph), 0));
    EXPECT(to_host(total, 1)[0], 5000);
}

// On an H200 the launch call reads a pageable source, however long the copy waits in its stream.
void pageable_source() {
    cudaStream_t stream = new_stream();
    int *device = device_zeros<int>(1), source = 5;
    Graph graph = new_graph();
    Node node;
    CHECK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, &source, sizeof source,
                                   cudaMemcpyHostToDevice));
    Exec exec = instantiate(graph);
    Gate gate;
    gate.close(stream);
    CHECK(cudaGraphLaunch(exec, stream));
    source = 6;
    gate.open();
    EXPECT(to_host(device, 1)[0], 5);
}

// Together the graphs need more memory than there is, but each frees what it has allocated.
void taking_turns() {
    cudaStream_t stream = new_stream();
    size_t available, total;
    CHECK(cudaMemGetInfo(&available, &total));
    EXPECT(total, size_t(256) << 20);
    Exec execs[6];
    long long digits[6] = {};
    for (int i = 0; i < 6; i++) {
        long long *scratch;
        Graph graph;
        CHECK(cudaStreamBeginCapture(stream, Global));
        CHECK(cudaMallocAsync(&scratch, total / 4, stream));
        CHECK(cudaMemsetAsync(scratch, 0, total / 4, stream));
        append<<<1, 1, 0, stream>>>(scratch, i + 1);
        CHECK(cudaMemcpyAsync(digits + i, scratch, 8, cudaMemcpyDefault, stream));
        CHECK(cudaFreeAsync(scratch, stream));
        CHECK(cudaStreamEndCapture(stream, &graph));
        execs[i] = instantiate(graph);
    }
    for (int round = 0; round < 2; round++)
        for (Exec exec : execs) CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
    for (int i = 0; i < 6; i++) EXPECT(digits[i], i + 1);
}

int main(int argc, char **argv) {
    PART(editing);
    PART(edge_data);
    PART(updating);
    PART(ordering);
    PART(capture_rules);
    PART(splicing);
    PART(memory);
    PART(conditionals);
    PART(user_objects);
    PART(reset);
    PART(wide);
    PART(pageable_source);
    PART(taking_turns);
    PART(dot);
    PART(device_launch);
}
