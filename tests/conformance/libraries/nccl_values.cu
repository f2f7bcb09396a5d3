// What NCCL's collectives give one rank, with each type and operator, and in a graph.
// nvcc: -l:libnccl.so.2
#include "libraries.cuh"
#include <nccl.h>

static ncclComm_t comm;
static cudaStream_t stream;
const size_t n = 1000;

template <class T> void show(const std::string &label, const T *device) {
    report_rounded(label, as_doubles(device, n), 1.0 / 4096);
}

template <class T> void operators(const std::string &name, ncclDataType_t type, float factor) {
    std::vector<T> values;
    for (int value : random_values<int>(n, 120)) {
        if constexpr (std::is_integral_v<T>) values.push_back(T(value - 20 * std::is_signed_v<T>));
        else values.push_back(T((value - 20) * 1.37f));
    }
    T *x = to_device(values), *y = device_zeros<T>(n), scalar = T(factor);
    for (int op = 0; op < ncclNumOps; op++) {
        // With one rank, NCCL 2.28 refuses to scale 8-bit floating-point numbers.
        if (op == ncclAvg && type >= ncclFloat8e4m3) return;
        CHECK(cudaMemsetAsync(y, 0, n * sizeof(T), stream));
        CHECK(ncclAllReduce(x, y, n, type, ncclRedOp_t(op), comm, stream));
        show(name + " operator " + std::to_string(op), y);
    }
    ncclRedOp_t op;
    CHECK(ncclRedOpCreatePreMulSum(&op, &scalar, type, ncclScalarHostImmediate, comm));
    scalar = T(1.f);
    CHECK(ncclReduceScatter(x, y, n, type, op, comm, stream));
    CHECK(ncclRedOpDestroy(op, comm));
    show(name + " times the host's scalar", y);
    T *on_device = device_zeros<T>(1);
    CHECK(ncclRedOpCreatePreMulSum(&op, on_device, type, ncclScalarDevice, comm));
    scalar = T(factor * 2);
    CHECK(cudaMemcpyAsync(on_device, &scalar, sizeof scalar, cudaMemcpyHostToDevice, stream));
    CHECK(ncclReduce(x, x, n, type, op, 0, comm, stream));
    CHECK(ncclRedOpDestroy(op, comm));
    show(name + " times the device's scalar", x);
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    CHECK(ncclCommInitAll(&comm, 1, nullptr));
    CHECK(cudaStreamCreate(&stream));
    operators<int8_t>("int8", ncclInt8, 3);
    operators<uint8_t>("uint8", ncclUint8, 3);
    operators<int32_t>("int32", ncclInt32, -3);
    operators<uint32_t>("uint32", ncclUint32, 1e8);
    operators<int64_t>("int64", ncclInt64, -3);
    operators<uint64_t>("uint64", ncclUint64, 3);
    operators<float>("float", ncclFloat32, 0.3f);
    operators<double>("double", ncclFloat64, 0.3f);
    operators<__half>("half", ncclFloat16, 300.3f);
    operators<__nv_bfloat16>("bfloat16", ncclBfloat16, 0.3f);
    operators<__nv_fp8_e4m3>("e4m3", ncclFloat8e4m3, 1);
    operators<__nv_fp8_e5m2>("e5m2", ncclFloat8e5m2, 1);

    float *x = to_device(small_values<float>(n, 1)), *y;
#define MOVE(...) y = device_zeros<float>(n), CHECK(__VA_ARGS__), show(#__VA_ARGS__, y)
    MOVE(ncclBroadcast(x, y, n, ncclFloat, 0, comm, stream));
    MOVE(ncclBcast(y, n, ncclFloat, 0, comm, stream));
    MOVE(ncclAllGather(x, y, n - 1, ncclFloat, comm, stream));
    MOVE(ncclAlltoAll(x, y, n, ncclFloat, comm, stream));
    MOVE(ncclGather(x, y, n, ncclFloat, 0, comm, stream));
    MOVE(ncclScatter(x, y, n, ncclFloat, 0, comm, stream));

    float two = 2;
    ncclRedOp_t doubling;
    CHECK(ncclRedOpCreatePreMulSum(&doubling, &two, ncclFloat, ncclScalarHostImmediate, comm));
    cudaGraphExec_t graph =
        captured(stream, [&] { CHECK(ncclAllReduce(x, x, n, ncclFloat, doubling, comm, stream)); });
    CHECK(ncclRedOpDestroy(doubling, comm));
    show("captured", x);
    for (int i = 0; i < 3; i++) CHECK(cudaGraphLaunch(graph, stream));
    show("launched three times", x);
    CHECK(cudaDeviceSynchronize());
    // NCCL's ncclCommDestroy waits for the graphs that use the communicator, so it is not called.
}
