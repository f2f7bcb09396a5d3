// What the scenarios of ranks.cpp share. An expectation that fails ends the process.
#pragma once
#include <nccl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define EXPECT(...) expect(bool(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) EXPECT(int(__VA_ARGS__) == 0)

inline void expect(bool holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    _exit(1);
}

struct Rank {
    int rank, count;
    std::string argument;
    ncclUniqueId id;
    ncclComm_t comm;
    cudaStream_t stream;
    int next() const { return (rank + 1) % count; }
    int previous() const { return (rank + count - 1) % count; }
};

template <class T> struct Buffer {
    T *data;
    size_t size;
    explicit Buffer(const std::vector<T> &values) : size(values.size()) {
        OK(cudaMalloc((void **)&data, size * sizeof(T)));
        OK(cudaMemcpy(data, values.data(), size * sizeof(T), cudaMemcpyHostToDevice));
        OK(cudaStreamSynchronize(0));
    }
    Buffer(size_t size, T value) : Buffer(std::vector<T>(size, value)) {}
    Buffer(const Buffer &) = delete;
    ~Buffer() { cudaFree(data); }
    operator T *() const { return data; }
    std::vector<T> read(cudaStream_t stream) const {
        std::vector<T> values(size);
        OK(cudaStreamSynchronize(stream));
        OK(cudaMemcpy(values.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
    bool is_all(T value, cudaStream_t stream) const {
        return read(stream) == std::vector<T>(size, value);
    }
};

inline ncclResult_t state_of(ncclComm_t comm) {
    ncclResult_t state;
    OK(ncclCommGetAsyncError(comm, &state));
    return state;
}

inline ncclResult_t state_after(ncclResult_t earlier, ncclComm_t comm) {
    while (state_of(comm) == earlier) usleep(2000);
    return state_of(comm);
}

inline int sum_of(int value, ncclComm_t comm, cudaStream_t stream) {
    Buffer<int> x(1, value);
    OK(ncclAllReduce(x, x, 1, ncclInt, ncclSum, comm, stream));
    return x.read(stream)[0];
}
