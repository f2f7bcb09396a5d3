// Scenarios in which all is well. The expected values follow from NCCL's manual.
#pragma once
#include "harness.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>

// Blocks of `n` values, each of which tells its rank, its block and its place.
template <class Name> std::vector<int> blocks(int count, size_t n, Name name) {
    std::vector<int> values(count * n);
    for (size_t i = 0; i < values.size(); i++) values[i] = name(int(i / n), int(i % n));
    return values;
}

inline void move_and_sum(Rank &r, size_t n, bool in_place) {
    int all = r.count, me = r.rank, root = all - 1;
    auto value = [](int rank, int block, int i) { return (rank * 8 + block) * 1000003 + i; };
    auto total = [&](int block, int i) { return value(0, block, i) * all + 4000012 * all * (all - 1); };
    auto own = blocks(all, n, [&](int block, int i) { return value(me, block, i); });
    // In place, the smaller buffer is this rank's block of the larger. All else must stay as it is.
    auto test = [&](int from, int to, int count, auto call, auto expected) {
        Buffer<int> x(own), other(own), &y = in_place ? x : other;
        OK(call(x + from * n, y + to * n));
        auto want = own, part = blocks(count, n, expected);
        std::copy(part.begin(), part.end(), want.begin() + to * n);
        EXPECT(y.read(r.stream) == want);
    };
#define CALL(name, ...) [&](int *x, int *y) { return name(x, y, n, ncclInt, ##__VA_ARGS__, r.comm, r.stream); }
    test(0, 0, 1, CALL(ncclAllReduce, ncclSum), total);
    test(0, 0, me == root, CALL(ncclReduce, ncclSum, root), total);
    test(0, me, 1, CALL(ncclReduceScatter, ncclSum), [&](int, int i) { return total(me, i); });
    test(0, 0, 1, CALL(ncclBroadcast, root), [&](int, int i) { return value(root, 0, i); });
    test(me, 0, all, CALL(ncclAllGather), [&](int b, int i) { return value(b, b, i); });
    test(me, 0, me == root ? all : 0, CALL(ncclGather, root), [&](int b, int i) { return value(b, b, i); });
    test(0, me, 1, CALL(ncclScatter, root), [&](int, int i) { return value(root, me, i); });
    test(0, 0, all, CALL(ncclAlltoAll), [&](int b, int i) { return value(b, me, i); });
}

inline void collectives(Rank &r) {
    for (size_t n : {0, 1, 1001, 420001})
        for (bool in_place : {false, true}) move_and_sum(r, n, in_place);
    Buffer<int> x(4, r.rank + 5);
    OK(ncclReduce(x, r.rank ? nullptr : x.data, 4, ncclInt, ncclMin, 0, r.comm, r.stream));
    OK(ncclBroadcast(r.rank ? nullptr : x.data, x, 4, ncclInt, 0, r.comm, r.stream));
    EXPECT(x.is_all(5, r.stream));
}

// With two or three ranks, each step is exact in each type.
template <class T> void operators_of(Rank &r, ncclDataType_t type, int sign) {
    auto reduced = [&](int value, ncclRedOp_t op) {
        Buffer<T> x(5, T(float(value)));
        OK(ncclAllReduce(x, x, 5, type, op, r.comm, r.stream));
        return float(x.read(r.stream)[4]);
    };
    int own = r.rank == 1 ? 2 * sign : r.rank + 1, last = r.count == 3 ? 3 : 0;
    EXPECT(reduced(own, ncclSum) == 1 + 2 * sign + last);
    EXPECT(reduced(own, ncclProd) == 2 * sign * std::max(last, 1));
    EXPECT(reduced(own, ncclMax) == std::max({1, 2 * sign, last}));
    EXPECT(reduced(own, ncclMin) == std::min(1, 2 * sign));
    float average = reduced(r.rank ? 0 : 7 * sign, ncclAvg);
    if (std::is_integral<T>::value) EXPECT(average == 7 * sign / r.count);
    else EXPECT(std::abs(average * r.count / (7 * sign) - 1) < (sizeof(T) == 1 ? 0.2 : 0.01));
    ncclRedOp_t op;
    T factor = T(float(r.rank == 0 ? 2 : 1));
    OK(ncclRedOpCreatePreMulSum(&op, &factor, type, ncclScalarHostImmediate, r.comm));
    EXPECT(reduced(own, op) == 2 + 2 * sign + last);
    OK(ncclRedOpDestroy(op, r.comm));
}

inline void operators(Rank &r) {
    operators_of<int8_t>(r, ncclInt8, -1);
    operators_of<uint8_t>(r, ncclUint8, 1);
    operators_of<int32_t>(r, ncclInt32, -1);
    operators_of<uint32_t>(r, ncclUint32, 1);
    operators_of<int64_t>(r, ncclInt64, -1);
    operators_of<uint64_t>(r, ncclUint64, 1);
    operators_of<float>(r, ncclFloat32, -1);
    operators_of<double>(r, ncclFloat64, -1);
    operators_of<__half>(r, ncclFloat16, -1);
    operators_of<__nv_bfloat16>(r, ncclBfloat16, -1);
    operators_of<__nv_fp8_e4m3>(r, ncclFloat8e4m3, -1);
    operators_of<__nv_fp8_e5m2>(r, ncclFloat8e5m2, -1);
    Buffer<uint64_t> large(1, r.rank ? 1 : UINT64_MAX - 9);
    OK(ncclAllReduce(large, large, 1, ncclUint64, ncclAvg, r.comm, r.stream));
    EXPECT(large.is_all((UINT64_MAX - 10 + r.count) / r.count, r.stream));
}

// The terms are such that their order matters.
inline void same_bits(Rank &r) {
    for (size_t n : {1000, 100000}) {
        std::vector<float> terms(n);
        for (size_t i = 0; i < n; i++) terms[i] = 1.f / (1 + (i * 7 + r.rank * 131) % 997);
        Buffer<float> x(terms), all(n * r.count, 0);
        OK(ncclAllReduce(x, x, n, ncclFloat, ncclSum, r.comm, r.stream));
        OK(ncclAllGather(x, all, n, ncclFloat, r.comm, r.stream));
        auto sums = all.read(r.stream);
        EXPECT(sums[0] > 1 && std::equal(sums.begin() + n, sums.end(), sums.begin()));
    }
}

inline void groups(Rank &r) {
    // The ring is larger than any buffer, goes two ways, and uses two communicators and streams.
    const size_t n = 1300000;
    ncclComm_t twin;
    cudaStream_t side;
    OK(ncclCommSplit(r.comm, 0, r.rank, &twin, nullptr));
    OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    Buffer<int> own(n, r.rank), left(n, -1), right(n, -1), self(3, -1), sum(3, 1);
    OK(ncclGroupStart());
    OK(ncclSend(own, n, ncclInt, r.next(), r.comm, r.stream));
    OK(ncclRecv(right, n, ncclInt, r.next(), twin, r.stream));
    OK(ncclGroupStart());
    OK(ncclRecv(self, 3, ncclInt, r.rank, r.comm, side));
    OK(ncclAllReduce(sum, sum, 3, ncclInt, ncclSum, r.comm, side));
    OK(ncclAllReduce(sum, sum, 3, ncclInt, ncclSum, r.comm, r.stream));
    OK(ncclSend(own, 3, ncclInt, r.rank, r.comm, r.stream));
    OK(ncclGroupEnd());
    OK(ncclSend(own, n, ncclInt, r.previous(), twin, r.stream));
    OK(ncclRecv(left, n, ncclInt, r.previous(), r.comm, side));
    OK(ncclGroupEnd());
    EXPECT(left.is_all(r.previous(), side) && right.is_all(r.next(), r.stream));
    EXPECT(self.is_all(r.rank, side) && sum.is_all(r.count * r.count, side));
    OK(ncclCommDestroy(twin));

    // A small send does not wait for its receive, and calls keep their order across streams.
    OK(ncclSend(own, 3, ncclInt, r.next(), r.comm, r.stream));
    OK(ncclRecv(self, 3, ncclInt, r.previous(), r.comm, r.stream));
    if (r.rank == 0) OK(cudaLaunchHostFunc(r.stream, [](void *) { usleep(100000); }, nullptr));
    OK(ncclAllReduce(self, self, 3, ncclInt, ncclMax, r.comm, r.stream));
    OK(ncclAllReduce(sum, sum, 2, ncclInt, ncclMin, r.comm, side));
    OK(cudaStreamSynchronize(side));
    EXPECT(self.is_all(r.count - 1, r.stream));
}

inline void graph(Rank &r) {
    Buffer<int> x(9, 1), y(9, 0);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(r.stream, cudaStreamCaptureModeThreadLocal));
    OK(ncclAllReduce(x, x, 9, ncclInt, ncclSum, r.comm, r.stream));
    OK(ncclGroupStart());
    OK(ncclSend(x, 9, ncclInt, r.next(), r.comm, r.stream));
    OK(ncclRecv(y, 9, ncclInt, r.previous(), r.comm, r.stream));
    OK(ncclGroupEnd());
    OK(cudaStreamEndCapture(r.stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    EXPECT(x.is_all(1, r.stream));
    for (int i = 0; i < 3; i++) OK(cudaGraphLaunch(executable, r.stream));
    EXPECT(y.is_all(r.count * r.count * r.count, r.stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

inline void split_and_shrink(Rank &r) {
    ncclComm_t child;
    int rank, count, first = 0;
    OK(ncclCommSplit(r.comm, r.rank % 2, -r.rank, &child, nullptr));
    OK(ncclCommUserRank(child, &rank));
    OK(ncclCommCount(child, &count));
    EXPECT(count == (r.count + 1 - r.rank % 2) / 2 && rank == count - 1 - r.rank / 2);
    EXPECT(sum_of(10 + r.rank % 2, child, r.stream) == count * (10 + r.rank % 2));
    OK(ncclCommDestroy(child));
    OK(ncclCommSplit(r.comm, r.rank ? 5 : NCCL_SPLIT_NOCOLOR, 0, &child, nullptr));
    EXPECT(r.rank ? sum_of(1, child, r.stream) == r.count - 1 : !child);
    OK(ncclCommDestroy(child));
    if (r.rank == first) return;
    OK(ncclCommShrink(r.comm, &first, 1, &child, nullptr, NCCL_SHRINK_DEFAULT));
    OK(ncclCommUserRank(child, &rank));
    EXPECT(rank == r.rank - 1 && sum_of(1, child, r.stream) == r.count - 1);
    OK(ncclCommDestroy(child));
}

// These are newer than some headers.
extern "C" __attribute__((weak)) ncclResult_t ncclCommGetUniqueId(ncclComm_t, ncclUniqueId *);
extern "C" __attribute__((weak)) ncclResult_t ncclCommGrow(ncclComm_t, int, const ncclUniqueId *, int,
                                                          ncclComm_t *, ncclConfig_t *);

inline ncclUniqueId from_rank_0(Rank &r, ncclUniqueId id) {
    Buffer<ncclUniqueId> shared(1, id);
    OK(ncclBcast(shared, sizeof id, ncclChar, 0, r.comm, r.stream));
    return shared.read(r.stream)[0];
}

inline void grow(Rank &r) {
    ncclComm_t few, all;
    ncclUniqueId id = {};
    bool is_new = r.rank == r.count - 1;
    OK(ncclCommSplit(r.comm, is_new ? NCCL_SPLIT_NOCOLOR : 0, 0, &few, nullptr));
    if (r.rank == 0) OK(ncclCommGetUniqueId(few, &id));
    id = from_rank_0(r, id);
    OK(ncclCommGrow(few, r.count, is_new || !r.rank ? &id : nullptr, is_new ? r.rank : -1, &all, nullptr));
    EXPECT(sum_of(1, all, r.stream) == r.count);
    OK(ncclCommDestroy(few));
    OK(ncclCommDestroy(all));
}

inline void non_blocking(Rank &r) {
    ncclUniqueId id = {};
    if (r.rank == 0) OK(ncclGetUniqueId(&id));
    id = from_rank_0(r, id);
    ncclComm_t comm, child;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    // Rank 0 goes on while the others have yet to join.
    if (r.rank) sum_of(0, r.comm, r.stream);
    EXPECT(ncclCommInitRankScalable(&comm, r.count, r.rank, 1, &id, &config) == ncclInProgress);
    if (!r.rank) EXPECT(state_of(comm) == ncclInProgress), sum_of(0, r.comm, r.stream);
    OK(state_after(ncclInProgress, comm));
    EXPECT(ncclCommSplit(comm, 0, 0, &child, nullptr) == ncclInProgress);
    OK(state_after(ncclInProgress, comm));
    OK(state_after(ncclInProgress, child));
    EXPECT(sum_of(1, comm, r.stream) + sum_of(1, child, r.stream) == 2 * r.count);
    EXPECT(ncclCommFinalize(comm) == ncclInProgress);
    OK(state_after(ncclInProgress, comm));
    OK(ncclCommDestroy(comm));
    OK(ncclCommDestroy(child));
}

inline void everything(Rank &r) {
    for (auto scenario : {collectives, operators, same_bits, groups, graph, grow, non_blocking, split_and_shrink})
        scenario(r);
}

inline void sum(Rank &r) { EXPECT(sum_of(r.rank + 1, r.comm, r.stream) == r.count * (r.count + 1) / 2); }

// Rank 0 prints bytes, the least seconds of an all-reduce, and the peak's growth in kilobytes.
inline void scale(Rank &r) {
    auto peak = [] {
        rusage usage;
        return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
    };
    for (size_t bytes : {size_t(4), size_t(10) << 20, size_t(100) << 20}) {
        float *x;
        OK(cudaMalloc((void **)&x, bytes));
        OK(cudaMemset(x, 0, bytes));
        sum(r);
        long before = peak();
        double least = 1e9;
        for (int i = 0; i < (bytes > 4 ? 3 : 50); i++) {
            auto start = std::chrono::steady_clock::now();
            OK(ncclAllReduce(x, x, bytes / 4, ncclFloat, ncclSum, r.comm, r.stream));
            OK(cudaStreamSynchronize(r.stream));
            least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        }
        if (r.rank == 0) printf("%zu %.6f %ld\n", bytes, least, peak() - before);
        sum(r);
        OK(cudaFree(x));
    }
}
