/* The cards' limits, several devices, and the machine under them. */
#include "emu/device/machine.h"
#include "tests/runtime/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* From the table of compute capabilities in the CUDA programming guide. */
static const struct {
    const char *id;
    int capability, shared_kib, threads, blocks, clusters;
} cards[] = {
    {"t4", 75, 64, 1024, 16, 0},        {"a100", 80, 163, 2048, 32, 0},
    {"rtx3080ti", 86, 99, 1536, 16, 0}, {"h100", 90, 227, 2048, 32, 1},
    {"rtx5090", 120, 99, 1536, 24, 1},  {"gb10", 121, 99, 1536, 24, 1},
};

UNIT_TABLE(a_card_enforces_its_limits, cards)
{
    setenv("HOSTWARP_DEVICE", cards[_i].id, 1);
    struct cudaDeviceProp_13 card;
    OK(cudaGetDeviceProperties(&card, 0));
    EXPECT(10 * card.major + card.minor, cards[_i].capability);
    cudaKernel_t kernel = load_kernel("count");
    int most = cards[_i].shared_kib << 10, blocks = 0;
    EXPECT(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most + 1),
           cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 0));
    EXPECT(blocks, cards[_i].threads / 256);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 1, 0));
    EXPECT(blocks, cards[_i].blocks);

    void *word = device_zeros(sizeof(unsigned)), *arguments[] = {(void *)&word};
    dim3 one = {1, 1, 1}, too_many = {(unsigned)card.multiProcessorCount + 1, 1, 1};
    OK(cudaLaunchKernel(kernel, one, one, arguments, (size_t)most, NULL));
    EXPECT(cudaLaunchCooperativeKernel(kernel, too_many, one, arguments, (size_t)most, NULL),
           cudaErrorCooperativeLaunchTooLarge);
    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension, .val.clusterDim = {2, 1, 1}};
    cudaLaunchConfig_t config = {{2, 1, 1}, one, .attrs = &pairs, .numAttrs = 1};
    EXPECT(cudaLaunchKernelExC(&config, kernel, arguments) == cudaSuccess, cards[_i].clusters);
    EXPECT(read_word(word), 1 + 2 * cards[_i].clusters);
}

static const struct {
    const char *variable, *value, *message;
} bad_settings[] = {
    {"HOSTWARP_DEVICE", "h1000", "HOSTWARP_DEVICE is 'h1000', but must be one of t4, a100"},
    {"HOSTWARP_DEVICES", "33", "HOSTWARP_DEVICES is '33', but must be a number from 1 to 32"},
    {"HOSTWARP_THREADS", "2x", "HOSTWARP_THREADS is '2x'"},
    {"HOSTWARP_MEMORY_MB", "1G", "HOSTWARP_MEMORY_MB is '1G'"},
    {"CUDA_VISIBLE_DEVICES", "", ""},
};

static void capture_messages(void)
{
    ck_assert_ptr_nonnull(freopen("messages", "w", stderr));
}

static void expect_message(const char *part)
{
    size_t size = 0;
    fflush(stderr);
    char *text = unit_read_file("messages", &size);
    ASSERT_CONTAINS(text, part);
    free(text);
}

UNIT_TABLE(a_bad_setting_leaves_no_device, bad_settings)
{
    setenv(bad_settings[_i].variable, bad_settings[_i].value, 1);
    capture_messages();
    int count = -1;
    EXPECT(cudaGetDeviceCount(&count), cudaErrorNoDevice);
    EXPECT(count, 0);
    EXPECT(cudaFree(NULL), cudaErrorNoDevice);
    expect_message(bad_settings[_i].message);
}

static const struct {
    const char *card, *target, *cure;
} targets[] = {
    {"t4", "sm_80", "--device a100"},         {"a100", "sm_89", "--device h100"},
    {"rtx5090", "sm_90a", "--device h100"},   {"h100", "sm_120", "--device rtx5090"},
    {"h100", "sm_100a", "none of our cards"},
};

UNIT_TABLE(ptx_for_another_card_gets_the_name_of_one, targets)
{
    setenv("HOSTWARP_DEVICE", targets[_i].card, 1);
    capture_messages();
    char ptx[128];
    snprintf(ptx, sizeof ptx, ".version 8.8\n.target %s\n.address_size 64\n", targets[_i].target);
    cudaLibrary_t library = NULL;
    EXPECT(cudaLibraryLoadData(&library, ptx), cudaErrorInvalidPtx);
    expect_message(targets[_i].cure);
}

UNIT_TEST(devices_keep_their_own_variables_streams_and_faults)
{
    setenv("HOSTWARP_DEVICES", "3", 1);
    setenv("CUDA_VISIBLE_DEVICES", "2,0,7,1", 1);
    int count = 0, can = 0;
    OK(cudaGetDeviceCount(&count));
    EXPECT(count, 2);
    cudaLibrary_t library = NULL;
    cudaKernel_t kernel = NULL;
    cudaStream_t stream = NULL;
    void *totals[2];
    OK(cudaLibraryLoadData(&library, kernels_ptx));
    OK(cudaLibraryGetKernel(&kernel, library, "count"));
    OK(cudaStreamCreate(&stream));
    for (int device = 0; device < 2; device++) {
        struct cudaPointerAttributes about;
        OK(cudaSetDevice(device));
        OK(cudaLibraryGetGlobal(&totals[device], NULL, library, "total"));
        OK(cudaPointerGetAttributes(&about, totals[device]));
        EXPECT(about.device, device);
        OK(launch(kernel, 10 * (unsigned)device + 1, totals[device], NULL));
    }
    EXPECT(launch(kernel, 1, totals[1], stream), cudaErrorInvalidResourceHandle);
    EXPECT(read_word(totals[1]), 16);
    OK(cudaMemcpyPeer(totals[1], 1, totals[0], 0, sizeof(unsigned)));
    EXPECT(read_word(totals[1]), 6);

    OK(cudaDeviceCanAccessPeer(&can, 1, 0));
    EXPECT(can, 1);
    EXPECT(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    EXPECT(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    OK(launch(kernel, 100, totals[0], NULL));
    EXPECT(read_word(totals[0]), 106);

    capture_messages();
    OK(launch(kernel, 1, NULL, NULL));
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    OK(cudaSetDevice(0));
    EXPECT(read_word(totals[0]), 106);
}

/* As the CUDA programming guide says of a peer-to-peer copy in the NULL stream. */
UNIT_LOOP(a_copy_between_devices_is_ordered_with_both, 2)
{
    setenv("HOSTWARP_DEVICES", "2", 1);
    cudaKernel_t count = load_kernel("count"), hold = load_kernel("hold");
    _Atomic unsigned *gate = NULL;
    OK(cudaHostAlloc((void **)&gate, sizeof *gate, cudaHostAllocPortable));
    *gate = 0;
    void *copy = device_zeros(sizeof(unsigned));
    OK(cudaSetDevice(1));
    void *original = device_zeros(sizeof(unsigned));
    OK(launch(hold, 1, (void *)gate, NULL));
    OK(launch(count, 3, original, NULL));
    OK(cudaSetDevice(_i));
    OK(cudaMemcpyAsync(copy, original, sizeof(unsigned), cudaMemcpyDefault, NULL));
    OK(cudaSetDevice(1));
    OK(launch(count, 10, original, NULL));
    OK(cudaSetDevice(0));
    OK(launch(count, 100, copy, NULL));
    EXPECT(cudaStreamQuery(NULL), cudaErrorNotReady);
    usleep(20000); /* Work that does not wait gets its chance. */
    *gate = 1;
    EXPECT(read_word(copy), 103);
}

/* The second row is under `ulimit -v`. */
UNIT_LOOP(memory_ends_where_the_device_says, 2)
{
    if (_i)
        unit_cap_memory((size_t)3 << 29);
    size_t available = 0, total = 0;
    void *all = NULL, *more = NULL;
    cudaKernel_t count = load_kernel("count");
    OK(launch(count, 1, device_zeros(sizeof(unsigned)), NULL));
    OK(cudaMemGetInfo(&available, &total));
    ck_assert_uint_lt(total, emu_machine_measure("").memory);
    EXPECT(cudaMalloc(&all, available + 1), cudaErrorMemoryAllocation);
    OK(cudaMalloc(&all, available));
    EXPECT(cudaMalloc(&more, 1), cudaErrorMemoryAllocation);
    OK(cudaMemset((char *)all + available - 4, 1, 4));
    OK(launch(count, 1, (char *)all + available - 4, NULL));
    EXPECT(read_word((char *)all + available - 4), 0x01010102);
    OK(cudaFree(all));
    OK(cudaMalloc(&more, available));
}

UNIT_TEST(allocations_of_every_size_keep_apart)
{
    enum { COUNT = 400 };
    char *blocks[COUNT];
    size_t sizes[COUNT];
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT; i++) {
            if (round && (i + round) % 3 == 0)
                continue;
            if (round)
                OK(cudaFree(blocks[i]));
            sizes[i] = ((size_t)1 << (i + round) % 23) + i * 7919 % ((size_t)1 << (i + round) % 23);
            OK(cudaMalloc((void **)&blocks[i], sizes[i]));
            EXPECT((uintptr_t)blocks[i] % 512, 0);
        }
        for (size_t i = 0; i < COUNT; i++)
            for (size_t j = 0; j < i; j++)
                EXPECT(blocks[i] + sizes[i] <= blocks[j] || blocks[j] + sizes[j] <= blocks[i], 1);
    }
}

static void write_with_folders(const char *path, const char *text)
{
    char *folder = strdup(path);
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0700);
    }
    free(folder);
    unit_write_file(path, text, strlen(text));
}

/* Each allows one CPU and 256 MiB. */
static const char *const cgroups[][5][2] = {
    {{"proc/self/cgroup", "0::/jobs/one\n"},
     {"sys/fs/cgroup/jobs/memory.max", "268435456\n"},
     {"sys/fs/cgroup/jobs/one/memory.max", "max\n"},
     {"sys/fs/cgroup/jobs/one/cpu.max", "50000 100000\n"},
     {"sys/fs/cgroup/cpu.max", "max 100000\n"}},
    /* Version 1, in a container that sees its own group as the root. */
    {{"proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n1:name=systemd:/\n"},
     {"sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n"},
     {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n"},
     {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
     {"sys/fs/cgroup/cpu,cpuacct/docker/cpu.cfs_quota_us", "-1\n"}},
};

UNIT_TABLE(the_cgroup_limits_memory_and_workers, cgroups)
{
    for (size_t i = 0; i < COUNT_OF(cgroups[_i]); i++)
        write_with_folders(cgroups[_i][i][0], cgroups[_i][i][1]);
    struct emu_machine machine = emu_machine_measure(".");
    ck_assert_uint_eq(machine.memory, 256 << 20);
    ck_assert_uint_eq(machine.cpus, 1);
}
