// Scenarios in which the last rank misbehaves.
#pragma once
#include "harness.hpp"

#include <signal.h>
#include <sys/wait.h>

inline bool is_last(const Rank &r) { return r.rank == r.count - 1; }

// Prints the communicator's error, aborts it, and expects the context to have survived.
inline void await_error(Rank &r) {
    printf("error %d\n", state_after(ncclSuccess, r.comm));
    OK(ncclCommAbort(r.comm));
    r.comm = nullptr;
    OK(cudaStreamSynchronize(r.stream));
}

inline void mismatch(Rank &r) {
    Buffer<float> x(3000000, 1);
    std::string odd = is_last(r) ? r.argument : "";
    size_t count = odd == "count" || odd == "send-count" ? 9 : odd == "empty" ? 0 : 8;
    ncclDataType_t type = odd == "type" ? ncclInt : ncclFloat;
    ncclRedOp_t op = odd == "operator" ? ncclMax : ncclSum;
    if (odd == "absent") return;
    if (odd == "kind") ncclBcast(x, count, type, 0, r.comm, r.stream); // kind
    else if (odd == "receive") ncclRecv(x, count, type, 0, r.comm, r.stream); // receive
    else if (r.argument == "sends") ncclSend(x, x.size, type, r.next(), r.comm, r.stream); // sends
    else if (odd == "send-count") ncclSend(x, count, type, 0, r.comm, r.stream);
    else if (r.argument == "send-count") ncclRecv(x, count, type, r.count - 1, r.comm, r.stream); // send-count
    else ncclReduce(x, x, count, type, op, odd == "root", r.comm, r.stream); // reduce
    // An abort would overtake the work, which then has nothing to report.
    while (state_of(r.comm) == ncclSuccess) usleep(2000);
    usleep(200000);
    await_error(r);
    EXPECT(x.is_all(1, r.stream));
}

// The others shrink the communicator and carry on.
inline void death(Rank &r) {
    sum_of(0, r.comm, r.stream);
    if (is_last(r)) {
        if (r.argument == "exit") exit(0);
        // The child holds the connections open, so only the silence tells.
        if (r.argument == "orphan" && fork() == 0) close(1), close(2), sleep(12), _exit(0);
        raise(SIGKILL);
    }
    Buffer<int> x(8, 1);
    ncclAllReduce(x, x, 8, ncclInt, ncclSum, r.comm, r.stream);
    printf("error %d\n", state_after(ncclSuccess, r.comm));
    ncclComm_t rest;
    int dead = r.count - 1;
    OK(ncclCommShrink(r.comm, &dead, 1, &rest, nullptr, NCCL_SHRINK_ABORT));
    EXPECT(sum_of(1, rest, r.stream) == dead);
    OK(ncclCommDestroy(rest));
}

inline void endless(Rank &r) {
    Buffer<int> x(1000000, 0);
    puts("started");
    while (ncclAllReduce(x, x, x.size, ncclInt, ncclSum, r.comm, r.stream) == ncclSuccess)
        while (cudaStreamQuery(r.stream) == cudaErrorNotReady && !state_of(r.comm)) usleep(2000);
    await_error(r);
}

// A program that never asks for NCCL's errors.
inline void heedless(Rank &r) {
    Buffer<int> x(9, 1);
    OK(ncclAllReduce(x, x, 8 + is_last(r), ncclInt, ncclSum, r.comm, r.stream));
    puts(cudaGetErrorName(cudaStreamSynchronize(r.stream)));
    EXPECT(ncclCommDestroy(r.comm) == ncclInvalidUsage);
    r.comm = nullptr;
}

inline void overrun(Rank &r) {
    Buffer<int> x(is_last(r) ? 500 : 1000, 1);
    ncclAllReduce(x, x, 1000, ncclInt, ncclSum, r.comm, r.stream); // overrun
    if (is_last(r)) puts(cudaGetErrorName(cudaStreamSynchronize(r.stream))), ncclCommAbort(r.comm);
    else await_error(r);
    r.comm = nullptr;
}

inline void race(Rank &r) {
    Buffer<int> all(8 * r.count, 0);
    int *padded;
    OK(cudaMalloc((void **)&padded, 32));
    OK(cudaMemsetAsync(padded, 0, 8, r.stream));
    OK(ncclAllGather(padded, all, 8, ncclInt, r.comm, r.stream));
    if (is_last(r)) OK(cudaMemsetAsync(padded + 2, 0, 4, 0));
    OK(cudaFree(padded));
}

inline void slow(Rank &r) {
    if (is_last(r)) sleep(5);
    Buffer<int> x(1, 1);
    ncclAllReduce(x, x, 1, ncclInt, ncclSum, r.comm, r.stream);
    if (r.argument == "limited") await_error(r);
    else EXPECT(x.is_all(r.count, r.stream));
}

// The others queue work that the last rank never answers. It stays until they have gone.
inline void in_flight(Rank &r) {
    static int *x;
    OK(cudaMalloc((void **)&x, 4));
    if (is_last(r)) {
        if (r.argument != "handler") ncclRecv(x, 1, ncclInt, 0, r.comm, r.stream);
        return await_error(r);
    }
    OK(ncclAllReduce(x, x, 1, ncclInt, ncclSum, r.comm, r.stream));
    usleep(100000);
    if (r.argument == "exit" || r.argument == "handler") exit(0);
    if (r.argument == "fork") {
        if (fork() == 0) exit(ncclCommAbort(r.comm) != ncclInvalidArgument);
        int status;
        EXPECT(wait(&status) > 0 && status == 0);
    }
    OK(r.argument == "revoke" ? ncclCommRevoke(r.comm, 0) : ncclCommAbort(r.comm));
    if (r.argument != "revoke") r.comm = nullptr;
    OK(cudaStreamSynchronize(r.stream));
}
