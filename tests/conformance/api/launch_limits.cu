// nvcc: -arch=sm_90
// What a launch may ask for: attributes, clusters, registers and occupancy; and launches that wait.
#include "corners.cuh"

__global__ void plain(int *out) {
    if (out) *out = 1;
}

__global__ void __launch_bounds__(128) bounded(int *out) {
    if (out) *out = 1;
}

__global__ void __cluster_dims__(2, 1, 1) paired(int *out) {
    if (out) *out = 1;
}

// It needs between 128 and 168 registers, so a block can have 384 threads.
__global__ void hungry(float *data, int rounds) {
    constexpr int count = 136;
    float kept[count];
#pragma unroll
    for (int i = 0; i < count; i++) kept[i] = data[i];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < count; i++) kept[i] = kept[i] * kept[(i + 7) % count] + 1;
    }
#pragma unroll
    for (int i = 0; i < count; i++)
        if (rounds) data[i] = kept[i];
}

__global__ void slow(volatile int *done) {
    for (int i = 0; i < 40; i++) __nanosleep(500000);
    *done = 1;
}

cudaLaunchAttribute cluster(int x, int y = 1, int z = 1) {
    return attribute(cudaLaunchAttributeClusterDimension, x, y, z);
}

cudaLaunchAttribute preferred(int x, int y = 1, int z = 1) {
    return attribute(cudaLaunchAttributePreferredClusterDimension, x, y, z);
}

void clusters() {
    STATUS(launch(plain, 4, {cluster(0, 0, 0)}));
    STATUS(launch(plain, 4, {cluster(2, 0, 0)}));
    STATUS(launch(plain, 4, {cluster(0, 1, 1)}));
    STATUS(launch(plain, 4, {cluster(3)}));
    STATUS(launch(plain, 6, {cluster(3)}));
    STATUS(launch(plain, 16, {cluster(16)}));
    STATUS(launch(paired, 4, {cluster(4)}));
    STATUS(launch(paired, 4, {cluster(1)}));
    STATUS(launch(plain, 4, {cluster(2), attribute(cudaLaunchAttributeCooperative, 1)}));
    STATUS(launch(plain, 4, {preferred(2)}));
    STATUS(launch(plain, 4, {preferred(0, 0, 0)}));
    STATUS(launch(plain, 4, {preferred(2), cluster(2)}));
    STATUS(launch(plain, 4, {preferred(4), cluster(2)}));
    STATUS(launch(plain, 6, {preferred(3), cluster(2)}));
    STATUS(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 2));
    STATUS(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 4));
    STATUS(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterDimMustBeSet, 1));
    cudaLaunchConfig_t config = {4, 32};
    int count = -1;
    STATUS(cudaOccupancyMaxActiveClusters(&count, plain, &config));
    STATUS(cudaOccupancyMaxPotentialClusterSize(&count, plain, &config)), value("size", count);
}

void hints() {
    STATUS(launch(plain, 1, {attribute(cudaLaunchAttributeSynchronizationPolicy, 1)}));
    STATUS(launch(plain, 1, {attribute(cudaLaunchAttributeDeviceUpdatableKernelNode, 1)}));
    for (int percent : {-1, 100, 101})
        status("carveout",
               launch(plain, 1,
                      {attribute(cudaLaunchAttributePreferredSharedMemoryCarveout, percent)}));
    for (int domain : {1, 2, 5})
        status("domain", launch(plain, 1, {attribute(cudaLaunchAttributeMemSyncDomain, domain)}));
    for (int policy : {2, 3})
        status("policy",
               launch(plain, 1,
                      {attribute(cudaLaunchAttributeClusterSchedulingPolicyPreference, policy)}));
    for (unsigned flags : {cudaEventDefault, cudaEventDisableTiming})
        for (auto id :
             {cudaLaunchAttributeProgrammaticEvent, cudaLaunchAttributeLaunchCompletionEvent}) {
            cudaLaunchAttribute signal = attribute(id);
            CHECK(cudaEventCreateWithFlags(&signal.val.programmaticEvent.event, flags));
            status(flags ? "untimed event" : "timed event", launch(plain, 1, {signal}));
        }
}

template <class Kernel> int blocks_of(Kernel kernel, int threads, size_t shared = 0) {
    int blocks = -1;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
    return blocks;
}

void registers() {
    float *data = device_zeros<float>(1024);
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, hungry));
    value("more than 128 registers", attributes.numRegs > 128);
    value("maxThreadsPerBlock", attributes.maxThreadsPerBlock);
    for (int threads : {128, 384, 385, 1024}) {
        hungry<<<1, threads>>>(data, 0);
        printf("%d threads -> %d", threads, cudaGetLastError());
        printf(", %d blocks fit\n", blocks_of(hungry, threads));
    }
    int grid, block;
    CHECK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, hungry));
    value("suggested block", block);
    STATUS(cudaDeviceSynchronize());
}

void occupancy() {
    value("beyond the launch bounds", blocks_of(bounded, 256));
    value("2048 threads", blocks_of(plain, 2048));
    value("too much shared memory", blocks_of(plain, 32, 60000));
    for (int blocks : {1, 5, 7, 8, 16}) {
        size_t bytes = 0;
        CHECK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, plain, blocks, 128));
        printf("  bytes for each of %d blocks = %zu\n", blocks, bytes);
    }
    for (int percent : {0, 5, 10, 25, 40, 50, 70, 80, 100}) {
        CHECK(cudaFuncSetAttribute(plain, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
        printf("  carveout %d: %d, %d and %d blocks\n", percent, blocks_of(plain, 64),
               blocks_of(plain, 64, 4096), blocks_of(plain, 64, 16384));
    }
    STATUS(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
    plain<<<1, 1, 200>>>(nullptr);
    status("200 bytes after that", cudaGetLastError());
}

void blocking_launches() {
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    int *done;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaMallocHost(&done, sizeof *done));
    CHECK(cudaStreamCreate(&stream));
    *done = 0;
    slow<<<1, 1, 0, stream>>>(done);
    value("done when the launch returns", *(volatile int *)done);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    slow<<<1, 1, 0, stream>>>(done);
    STATUS(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    *done = 0;
    STATUS(cudaGraphLaunch(exec, stream));
    value("done when the graph's launch returns", *(volatile int *)done);
    plain<<<1, 1>>>((int *)8);
    status("right after a bad launch", cudaGetLastError());
}

int main() {
    SECTION(clusters());
    SECTION(hints());
    SECTION(registers());
    SECTION(occupancy());
    SECTION(blocking_launches());
}
