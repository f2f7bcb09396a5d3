// NCCL's ways to make and end a communicator of one rank, and its buffers.
// nvcc: -l:libnccl.so.2
#include "libraries.cuh"
#include <nccl.h>

static void describe(const char *label, ncclComm_t comm) {
    ncclResult_t state;
    do CHECK(ncclCommGetAsyncError(comm, &state));
    while (state == ncclInProgress);
    int count = -1, rank = -1, device = -1;
    CHECK(ncclCommCount(comm, &count));
    CHECK(ncclCommUserRank(comm, &rank));
    CHECK(ncclCommCuDevice(comm, &device));
    printf("%s: state %d, rank %d of %d on device %d\n", label, state, rank, count, device);
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    ncclComm_t comm, child;
    STATUS(ncclCommInitAll(&comm, 1, nullptr));
    describe("all", comm);
    STATUS(ncclCommSplit(comm, 3, 7, &child, nullptr));
    describe("split", child);
    STATUS(ncclCommAbort(child));
    STATUS(ncclCommSplit(comm, NCCL_SPLIT_NOCOLOR, 0, &child, nullptr));
    printf("no colour gives null: %d\n", child == nullptr);
    STATUS(ncclCommSplit(comm, 0, 0, nullptr, nullptr));
    int self = 0;
    STATUS(ncclCommShrink(comm, nullptr, 0, &child, nullptr, NCCL_SHRINK_DEFAULT));
    STATUS(ncclCommShrink(comm, &self, 0, &child, nullptr, NCCL_SHRINK_DEFAULT));

    void *buffer, *handle;
    STATUS(ncclMemAlloc(&buffer, 1 << 20));
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, buffer));
    printf("memory of type %d, aligned: %d\n", attributes.type, uintptr_t(buffer) % 4096 == 0);
    STATUS(ncclCommRegister(nullptr, buffer, 1 << 20, &handle));
    STATUS(ncclCommRegister(comm, buffer, 1 << 20, &handle));
    STATUS(ncclCommDeregister(comm, handle));
    STATUS(ncclCommDeregister(comm, nullptr));
    ncclWindow_t window;
    STATUS(ncclCommWindowRegister(comm, buffer, 1 << 20, &window, NCCL_WIN_COLL_SYMMETRIC));
    STATUS(ncclCommWindowDeregister(comm, window));
    STATUS(ncclMemFree(buffer));
    STATUS(ncclCommFinalize(comm));
    STATUS(ncclCommFinalize(comm));
    STATUS(ncclCommDestroy(comm));

    ncclUniqueId id;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    CHECK(ncclGetUniqueId(&id));
    STATUS(ncclCommInitRankScalable(&comm, 1, 0, 1, &id, &config));
    describe("scalable", comm);
    float *x = device_zeros<float>(8);
    STATUS(ncclCommRevoke(comm, 1));
    STATUS(ncclCommRevoke(comm, NCCL_REVOKE_DEFAULT));
    STATUS(ncclAllReduce(x, x, 8, ncclFloat, ncclSum, comm, 0));
    STATUS(ncclCommFinalize(comm));
    STATUS(ncclCommDestroy(comm));

    config.blocking = 0;
    CHECK(ncclGetUniqueId(&id));
    STATUS(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
    describe("non-blocking", comm);
    STATUS(ncclCommAbort(comm));
}
