// NCCL's strings, and its statuses for bad arguments, on a communicator of one rank.
// nvcc: -l:libnccl.so.2
#include "libraries.cuh"
#include <nccl.h>

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (int status : {0, 1, 2, 3, 4, 5, 6, 7, 99})
        printf("%d: %s\n", status, ncclGetErrorString(ncclResult_t(status)));
    printf("last error at first: \"%s\"\n", ncclGetLastError(nullptr));
    STATUS(ncclGetVersion(nullptr));
    STATUS(ncclGetUniqueId(nullptr));

    ncclUniqueId id;
    ncclComm_t comm, other, pair[2];
    ncclResult_t state;
    int value, absent = 99, negative = -1, twice[] = {0, 0};
    CHECK(ncclGetUniqueId(&id));
    STATUS(ncclCommInitRank(&other, 0, id, 0));
    STATUS(ncclCommInitRank(&other, 1, id, 1));
    STATUS(ncclCommInitRank(&other, 1, id, -1));
    STATUS(ncclCommInitAll(nullptr, 1, nullptr));
    STATUS(ncclCommInitAll(&other, -1, nullptr));
    STATUS(ncclCommInitAll(&other, 1, &absent));
    STATUS(ncclCommInitAll(&other, 1, &negative));
    STATUS(ncclCommInitAll(pair, 2, twice));
    ncclConfig_t blank = {}, odd = NCCL_CONFIG_INITIALIZER, few = odd, crossed = odd;
    odd.blocking = 2, few.minCTAs = 0, crossed.minCTAs = 8, crossed.maxCTAs = 4;
    STATUS(ncclCommInitRankConfig(&other, 1, id, 0, &blank));
    STATUS(ncclCommInitRankConfig(&other, 1, id, 0, &odd));
    STATUS(ncclCommInitRankConfig(&other, 1, id, 0, &few));
    STATUS(ncclCommInitRankConfig(&other, 1, id, 0, &crossed));
    STATUS(ncclCommInitRank(&comm, 1, id, 0));

    STATUS(ncclCommCount(nullptr, &value));
    STATUS(ncclCommCount(comm, nullptr));
    STATUS(ncclCommUserRank(comm, nullptr));
    STATUS(ncclCommCuDevice(comm, nullptr));
    STATUS(ncclCommGetAsyncError(nullptr, &state));
    STATUS(ncclCommGetAsyncError(comm, nullptr));
    STATUS(ncclCommFinalize(nullptr));
    STATUS(ncclCommDestroy(nullptr));
    STATUS(ncclCommAbort(nullptr));

    float *x = device_zeros<float>(8), *y = device_zeros<float>(8), half = 0.5f;
    STATUS(ncclAllReduce(x, y, 8, ncclFloat, ncclSum, nullptr, 0));
    STATUS(ncclAllReduce(x, y, 8, ncclDataType_t(12), ncclSum, comm, 0));
    STATUS(ncclAllReduce(x, y, 8, ncclDataType_t(-1), ncclSum, comm, 0));
    STATUS(ncclAllReduce(x, y, 8, ncclFloat, ncclRedOp_t(5), comm, 0));
    STATUS(ncclAllReduce(x, y, 8, ncclFloat, ncclRedOp_t(-1), comm, 0));
    STATUS(ncclAllReduce(nullptr, nullptr, 0, ncclFloat, ncclSum, comm, 0));
    STATUS(ncclBroadcast(x, y, 8, ncclFloat, 1, comm, 0));
    STATUS(ncclReduce(x, y, 8, ncclFloat, ncclSum, -1, comm, 0));
    STATUS(ncclGather(x, y, 8, ncclFloat, 1, comm, 0));
    STATUS(ncclSend(x, 8, ncclFloat, 1, comm, 0));
    STATUS(ncclRecv(x, 8, ncclFloat, -1, comm, 0));
    printf("has a last error: %d\n", *ncclGetLastError(comm) != 0);
    CHECK(ncclCommGetAsyncError(comm, &state));
    printf("state: %d\n", state);

    ncclRedOp_t op;
    STATUS(ncclRedOpCreatePreMulSum(&op, &half, ncclFloat, ncclScalarHostImmediate, nullptr));
    STATUS(ncclRedOpCreatePreMulSum(&op, &half, ncclFloat, ncclScalarHostImmediate, comm));
    STATUS(ncclAllReduce(x, y, 8, ncclInt, op, comm, 0));
    STATUS(ncclRedOpDestroy(ncclSum, comm));
    STATUS(ncclRedOpDestroy(op, nullptr));
    STATUS(ncclRedOpDestroy(op, comm));
    STATUS(ncclRedOpDestroy(op, comm));
    STATUS(ncclAllReduce(x, y, 8, ncclFloat, op, comm, 0));

    STATUS(ncclGroupEnd());
    STATUS(ncclGroupStart());
    STATUS(ncclGroupEnd());
    // A refused call spoils its group, whose other calls do nothing.
    float *ones = to_device(std::vector<float>(8, 1));
    STATUS(ncclGroupStart());
    STATUS(ncclGroupStart());
    STATUS(ncclAllReduce(ones, y, 8, ncclFloat, ncclSum, comm, 0));
    STATUS(ncclBroadcast(x, y, 8, ncclFloat, 1, comm, 0));
    STATUS(ncclGroupEnd());
    STATUS(ncclGroupEnd());
    STATUS(ncclAllReduce(x, x, 8, ncclFloat, ncclSum, comm, 0));
    CHECK(ncclGroupStart());
    STATUS(ncclSend(ones, 8, ncclFloat, 0, comm, 0));
    STATUS(ncclRecv(y, 8, ncclFloat, 0, comm, 0));
    STATUS(ncclGroupEnd());
    printf("received %g\n", to_host(y, 8)[7]);
    STATUS(ncclCommDestroy(comm));
}
