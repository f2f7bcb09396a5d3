// Library calls as the tools and graphs see them. The first argument names what to do.
#include <cublas_v2.h>
#include <cstdio>
#include <pthread.h>
#include <string>
#include <vector>

enum { N = 96 };
static cublasHandle_t handle;
static float *a, *b, *c;
static const float one = 1, zero = 0;

static float *filled(int count) {
    float *memory;
    cudaMalloc(&memory, count * sizeof(float));
    std::vector<float> ones(count, 1);
    cudaMemcpy(memory, ones.data(), count * sizeof(float), cudaMemcpyHostToDevice);
    return memory;
}

static void multiply(const float *beta) {
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, b, N, beta, c, N); // product
}

static void print_first() {
    float first;
    cudaMemcpy(&first, c, sizeof first, cudaMemcpyDeviceToHost);
    printf("%g\n", first);
}

__global__ void set(float *x) { x[threadIdx.x] = 2; }
__global__ void add_to_next(float *x) { x[1] += x[0]; } // reader
__global__ void count_down(cudaGraphConditionalHandle loop, float *turns) {
    cudaGraphSetConditional(loop, (*turns += 1) < 4);
}

// Only one triangle, without its diagonal, has been written.
static void solve() {
    std::vector<float> zeros(N);
    for (int j = 0; j + 1 < N; j++)
        cudaMemcpy(c + j * N + j + 1, zeros.data(), (N - j - 1) * sizeof(float), cudaMemcpyDefault);
    cublasStrsv(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, N, c, N, a, 1);
}

static void loop_in_a_graph(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
    cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
    cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
    cudaGraphNode_t node;
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params);
    cudaGraph_t body = params.conditional.phGraph_out[0];
    float *turns = filled(1);
    multiply(&zero);
    cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal);
    multiply(&one);
    count_down<<<1, 1, 0, stream>>>(params.conditional.handle, turns);
    cudaStreamEndCapture(stream, nullptr);
    size_t count = 1;
    cudaGraphNodeType type;
    cudaKernelNodeParams kernel;
    cudaGraphGetRootNodes(body, &node, &count);
    cudaGraphNodeGetType(node, &type);
    printf("kernel node %d, %s\n", type == cudaGraphNodeTypeKernel,
           cudaGetErrorName(cudaGraphKernelNodeGetParams(node, &kernel)));
    cudaGetLastError();
    cudaGraphExec_t exec;
    cudaGraphInstantiate(&exec, graph);
    cudaGraphDestroy(graph);
    cudaGraphLaunch(exec, stream);
    cudaStreamSynchronize(stream);
    print_first();
    cudaFree(turns);
}

static void *multiply_and_wait(void *) {
    multiply(&zero);
    cudaDeviceSynchronize();
    return nullptr;
}

int main(int, char **argv) {
    std::string way = argv[1];
    cudaStream_t stream, other;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cublasCreate(&handle);
    cublasSetStream(handle, stream);
    a = filled(N * N - (way == "overrun"));
    b = filled(N * N);
    cudaMalloc(&c, N * N * sizeof(float));
    cudaDeviceSynchronize();
    if (way == "freed")
        cudaFree(b);
    if (way == "race_before")
        set<<<1, 32, 0, other>>>(a);
    if (way == "triangle") {
        solve();
    } else if (way == "graph") {
        loop_in_a_graph(stream);
    } else if (way == "small_stack") {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 64 << 10);
        pthread_create(&thread, &attributes, multiply_and_wait, nullptr);
        pthread_join(thread, nullptr);
        print_first();
    } else {
        multiply(way == "uninitialized" ? &one : &zero);
        add_to_next<<<1, 1, 0, way == "race_after" ? other : stream>>>(c);
    }
    if (way == "others_stay_unwritten") {
        float *unwritten;
        cudaMalloc(&unwritten, 2 * sizeof(float));
        add_to_next<<<1, 1, 0, stream>>>(unwritten);
        cudaFree(unwritten);
    }
    cudaGetLastError();
    cudaDeviceSynchronize();
    for (float *memory : {a, way == "freed" ? nullptr : b, c})
        cudaFree(memory);
    cublasDestroy(handle);
}
