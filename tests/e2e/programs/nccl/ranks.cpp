// Runs a scenario on each of several ranks: ranks LAUNCH COUNT SCENARIO [ARGUMENT]
// LAUNCH is "threads", with a device each; "forks", of a parent that has made the id; "mpi";
// "alone", for one rank that $RANK names and that shares the id through $ID_FILE, if that is set; or
// "one-thread", which has a scenario of its own.
#include "failures.hpp"
#include "results.hpp"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <map>
#include <thread>

static void (*scenario)(Rank &);

static void be(Rank r, int rank) {
    r.rank = rank;
    bool is_odd = is_last(r) && r.argument.rfind("odd-", 0) == 0;
    int count = r.count + (is_odd && r.argument == "odd-count");
    if (r.argument == "handler") OK(cudaFree(nullptr)), atexit([] { cudaDeviceSynchronize(); });
    ncclResult_t status = ncclCommInitRank(&r.comm, count, r.id, is_odd && count == r.count ? 0 : rank);
    if (status) return (void)printf("no communicator: %d\n", status);
    OK(cudaStreamCreateWithFlags(&r.stream, cudaStreamNonBlocking));
    scenario(r);
    OK(ncclCommDestroy(r.comm));
}

// One thread makes and drives all ranks, in each device's default stream.
static void one_thread(Rank r) {
    std::vector<ncclComm_t> comms(r.count), halves(r.count);
    std::vector<Buffer<int> *> buffers;
    if (r.argument == "all") OK(ncclCommInitAll(comms.data(), r.count, nullptr));
    else OK(ncclGetUniqueId(&r.id));
    OK(ncclGroupStart());
    for (int i = 0; i < r.count; i++) {
        OK(cudaSetDevice(i));
        buffers.push_back(new Buffer<int>(300000, 1));
        if (r.argument != "all") OK(ncclCommInitRank(&comms[i], r.count, r.id, i));
    }
    OK(ncclGroupEnd());
    OK(ncclGroupStart());
    for (int i = 0; i < r.count; i++) OK(ncclCommSplit(comms[i], i / 2, 0, &halves[i], nullptr));
    OK(ncclGroupEnd());
    OK(ncclGroupStart());
    for (auto &each : {comms, halves})
        for (int i = 0; i < r.count; i++)
            OK(ncclAllReduce(*buffers[i], *buffers[i], 300000, ncclInt, ncclSum, each[i], 0));
    OK(ncclGroupEnd());
    int device;
    EXPECT(cudaGetDevice(&device) == cudaSuccess && device == r.count - 1);
    for (int i = 0; i < r.count; i++) {
        OK(cudaSetDevice(i));
        OK(ncclCommDestroy(comms[i]));
        OK(ncclCommDestroy(halves[i]));
        EXPECT(buffers[i]->is_all(2 * r.count, 0));
        delete buffers[i];
    }
}

static void share_id(ncclUniqueId &id, int rank, const char *path) {
    if (rank == 0 || !path) OK(ncclGetUniqueId(&id));
    if (!path) return;
    std::string draft = path + std::string(".draft");
    FILE *file = rank == 0 ? fopen(draft.c_str(), "w") : nullptr;
    if (file) fwrite(&id, sizeof id, 1, file), fclose(file), rename(draft.c_str(), path);
    while (!(file = fopen(path, "r"))) usleep(10000);
    EXPECT(fread(&id, sizeof id, 1, file) == 1);
    fclose(file);
}

int main(int argc, char **argv) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
#define NAMED(name) {#name, name}
    std::map<std::string, void (*)(Rank &)> scenarios = {
        NAMED(everything), NAMED(sum),     NAMED(scale), NAMED(mismatch), NAMED(death),
        NAMED(heedless),   NAMED(overrun), NAMED(slow),  NAMED(race),     NAMED(in_flight),
        NAMED(endless)};
    std::string launch = argv[1];
    Rank r = {0, atoi(argv[2]), argc > 4 ? argv[4] : ""};
    scenario = scenarios[argv[3]];
    if (launch == "one-thread") {
        one_thread(r);
    } else if (launch == "threads") {
        OK(ncclGetUniqueId(&r.id));
        std::vector<std::thread> threads;
        for (int i = 0; i < r.count; i++) threads.emplace_back([=] { OK(cudaSetDevice(i)), be(r, i); });
        for (auto &thread : threads) thread.join();
    } else if (launch == "forks") {
        OK(ncclGetUniqueId(&r.id));
        for (int i = 0; i < r.count; i++)
            if (fork() == 0) be(r, i), exit(0);
        for (int status; wait(&status) > 0;) EXPECT(status == 0 || status == SIGKILL);
    } else if (launch == "alone") {
        share_id(r.id, atoi(getenv("RANK")), getenv("ID_FILE"));
        be(r, atoi(getenv("RANK")));
    } else {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &r.rank);
        if (r.rank == 0) OK(ncclGetUniqueId(&r.id));
        MPI_Bcast(&r.id, sizeof r.id, MPI_BYTE, 0, MPI_COMM_WORLD);
        be(r, r.rank);
        MPI_Finalize();
    }
    puts("done");
}
