/* Calls that no recorded case covers. What is expected comes from the runtime API's reference. */
#include "tests/runtime/client.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
static const struct cudaMemLocation host = {cudaMemLocationTypeHost, 0};

static cudaStream_t new_stream(void)
{
    cudaStream_t stream = NULL;
    OK(cudaStreamCreate(&stream));
    return stream;
}

static uint8_t pattern(size_t index)
{
    return (uint8_t)(index % 251);
}

static uint8_t *pinned_pattern(size_t size)
{
    uint8_t *bytes = NULL;
    OK(cudaMallocHost((void **)&bytes, size));
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern(i);
    return bytes;
}

/* Under the lock, in small chunks and in large ones, which end in the middle of rows. */
static const struct cudaExtent volumes[] = {{7, 5, 3}, {7001, 31, 5}, {70001, 61, 5}};

UNIT_TABLE(copies_and_fills_touch_their_extent_alone, volumes)
{
    struct cudaExtent size = volumes[_i];
    struct cudaPitchedPtr volume;
    OK(cudaMalloc3D(&volume, (struct cudaExtent){size.width + 3, size.height + 2, size.depth + 1}));
    size_t slice = volume.pitch * volume.ysize, total = slice * (size.depth + 1);
    OK(cudaMemset(volume.ptr, 0xfe, total));
    struct cudaMemcpy3DPeerParms copy = {
        .srcPtr = {pinned_pattern(size.width * size.height * size.depth), size.width, size.width,
                   size.height},
        .dstPtr = volume,
        .dstPos = {3, 2, 1},
        .extent = size,
    };
    OK(cudaMemcpy3DPeerAsync(&copy, NULL));
    OK(cudaMemset3DAsync(volume, 0xff, (struct cudaExtent){size.width / 2, size.height, 2}, NULL));
    uint8_t *seen = pinned_pattern(total);
    OK(cudaMemcpy(seen, volume.ptr, total, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < total; i++) {
        size_t x = i % volume.pitch, y = i % slice / volume.pitch, z = i / slice;
        bool filled = x < size.width / 2 && y < size.height && z < 2;
        bool copied = x - 3 < size.width && y >= 2 && z >= 1;
        size_t source = ((z - 1) * size.height + y - 2) * size.width + x - 3;
        EXPECT(seen[i], filled ? 0xff : copied ? pattern(source) : 0xfe);
    }
}

UNIT_TEST(batches_of_copies)
{
    cudaStream_t stream = new_stream();
    uint8_t *source = pinned_pattern(64), *target = pinned_pattern(12), pageable[] = {90, 91};
    void *const targets[] = {target, target + 2, target + 4};
    const void *const sources[] = {source + 20, source + 10, pageable};
    const size_t sizes[] = {2, 2, 2}, starts[] = {0, 2};
    const struct cudaMemcpyAttributes ways[] = {
        {.srcAccessOrder = cudaMemcpySrcAccessOrderStream},
        {.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall}};
    OK(cudaMemcpyBatchAsync(targets, sources, sizes, 3, ways, starts, 2, stream));
    pageable[0] = 0;
    OK(cudaStreamSynchronize(stream));
    ck_assert_mem_eq(target, ((uint8_t[]){20, 21, 10, 11, 90, 91, 6}), 7);
    EXPECT(cudaMemcpyBatchAsync(targets, sources, sizes, 3, ways, starts + 1, 1, stream),
           cudaErrorInvalidValue);

    struct cudaMemcpy3DBatchOp op = {
        .src = {cudaMemcpyOperandTypePointer, .op.ptr = {source, .rowLength = 8, .layerHeight = 4}},
        .dst = {cudaMemcpyOperandTypePointer, .op.ptr.ptr = target},
        .extent = {3, 2, 2},
        .srcAccessOrder = cudaMemcpySrcAccessOrderStream,
    };
    OK(cudaMemcpy3DBatchAsync(1, &op, 0, stream));
    OK(cudaStreamSynchronize(stream));
    ck_assert_mem_eq(target, ((uint8_t[]){0, 1, 2, 8, 9, 10, 32, 33, 34, 40, 41, 42}), 12);
}

static int range_attribute(enum cudaMemRangeAttribute attribute, const void *start, size_t size)
{
    int value = 99;
    OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, size));
    return value;
}

UNIT_TEST(advice_holds_for_whole_pages_and_is_reported_if_all_agree)
{
    enum { HALF = 1 << 20 };
    char *first = NULL;
    OK(cudaMallocManaged((void **)&first, 2 * (size_t)HALF, cudaMemAttachGlobal));
    char *second = first + HALF;
    OK(cudaMemAdvise(first, HALF / 2, cudaMemAdviseSetReadMostly, gpu));
    OK(cudaMemAdvise(first, HALF / 2, cudaMemAdviseSetPreferredLocation, gpu));
    OK(cudaMemAdvise(second, HALF, cudaMemAdviseSetPreferredLocation, host));
    OK(cudaMemAdvise(first, 2 * (size_t)HALF, cudaMemAdviseSetAccessedBy, gpu));
    OK(cudaMemAdvise(second, HALF, cudaMemAdviseSetAccessedBy, host));
    OK(cudaMemPrefetchAsync(second, HALF, host, 0, NULL));

    EXPECT(range_attribute(cudaMemRangeAttributeReadMostly, first + 5000, 10), 1);
    EXPECT(range_attribute(cudaMemRangeAttributeReadMostly, first, HALF), 0);
    EXPECT(range_attribute(cudaMemRangeAttributePreferredLocation, first, 1), 0);
    EXPECT(range_attribute(cudaMemRangeAttributePreferredLocation, second, HALF), cudaCpuDeviceId);
    EXPECT(range_attribute(cudaMemRangeAttributePreferredLocation, first, HALF + 1),
           cudaInvalidDeviceId);
    EXPECT(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, first, 1),
           cudaInvalidDeviceId);
    EXPECT(range_attribute(cudaMemRangeAttributeLastPrefetchLocationType, second, HALF),
           cudaMemLocationTypeHost);
    int devices[3];
    OK(cudaMemRangeGetAttribute(devices, sizeof devices, cudaMemRangeAttributeAccessedBy, second,
                                1));
    EXPECT(devices[0] + devices[1], 0 + cudaCpuDeviceId);
    EXPECT(devices[2], cudaInvalidDeviceId);
    OK(cudaMemAdvise(first + 5000, 1, cudaMemAdviseUnsetReadMostly, gpu));
    EXPECT(range_attribute(cudaMemRangeAttributeReadMostly, first, HALF / 2), 0);
    EXPECT(cudaMemPrefetchAsync(device_zeros(8), 8, gpu, 0, NULL), cudaErrorInvalidValue);
}

static uint64_t pool_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute)
{
    uint64_t value = 0;
    OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

UNIT_TEST(a_pool_keeps_its_marks_and_its_limit_and_outlives_its_handle)
{
    enum { LARGE = 40 << 20 };
    cudaMemPool_t pool = NULL, standard = NULL;
    struct cudaMemPoolProps props = {cudaMemAllocationTypePinned, .location = gpu,
                                     .maxSize = 64 << 20};
    void *small = NULL, *large = NULL, *refused = NULL;
    uint64_t zero = 0;
    OK(cudaMemPoolCreate(&pool, &props));
    OK(cudaDeviceSetMemPool(0, pool));
    OK(cudaMallocAsync(&small, 1024, NULL));
    OK(cudaMallocAsync(&large, LARGE, NULL));
    EXPECT(cudaMallocAsync(&refused, LARGE, NULL), cudaErrorMemoryAllocation);
    OK(cudaFreeAsync(large, NULL));
    EXPECT(pool_attribute(pool, cudaMemPoolAttrUsedMemHigh), LARGE + 1024);
    ck_assert_uint_gt(pool_attribute(pool, cudaMemPoolAttrReservedMemCurrent), LARGE);
    OK(cudaDeviceSynchronize());
    ck_assert_uint_lt(pool_attribute(pool, cudaMemPoolAttrReservedMemCurrent), LARGE);
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero));
    EXPECT(pool_attribute(pool, cudaMemPoolAttrUsedMemHigh), 1024);

    OK(cudaMemPoolDestroy(pool));
    OK(cudaDeviceGetMemPool(&pool, 0));
    OK(cudaDeviceGetDefaultMemPool(&standard, 0));
    ck_assert_ptr_eq(pool, standard);
    OK(cudaMemset(small, 3, 4));
    EXPECT(read_word(small), 0x03030303);
    OK(cudaFree(small));
}

UNIT_TEST(freed_memory_does_not_come_back_in_managed_or_large_allocations)
{
    for (size_t size = 1000; size < 10000000; size *= 8) {
        void *memory = NULL;
        OK(cudaMalloc(&memory, size));
        OK(cudaMemset(memory, 1, size));
        OK(cudaFree(memory));
        OK(size > 1 << 20 ? cudaMalloc(&memory, size)
                          : cudaMallocManaged(&memory, size, cudaMemAttachGlobal));
        EXPECT(read_word((char *)memory + size / 2), 0);
    }
}

UNIT_TEST(clusters_must_divide_the_grid_and_opt_in_beyond_eight)
{
    cudaKernel_t kernel = load_kernel("count");
    void *word = device_zeros(sizeof(unsigned)), *arguments[] = {(void *)&word};
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension, .val.clusterDim = {3, 1, 1}};
    cudaLaunchConfig_t config = {{32, 1, 1}, {1, 1, 1}, .attrs = &size, .numAttrs = 1};
    int largest = 0;
    EXPECT(cudaLaunchKernelExC(&config, kernel, arguments), cudaErrorInvalidClusterSize);
    size.val.clusterDim.x = 16;
    EXPECT(cudaLaunchKernelExC(&config, kernel, arguments), cudaErrorInvalidClusterSize);
    OK(cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &config));
    EXPECT(largest, 8);
    OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    OK(cudaLaunchKernelExC(&config, kernel, arguments));
    EXPECT(read_word(word), 32);
}

UNIT_TEST(a_library_comes_from_a_file)
{
    cudaLibrary_t library = NULL;
    cudaKernel_t kernels[2];
    unsigned count = 0;
    const char *name = NULL;
    void *total = NULL;
    size_t size = 0, offset = 1;
    ck_assert_int_ne(cudaLibraryLoadFromFile(&library, "kernels.ptx"), cudaSuccess);
    unit_write_file("kernels.ptx", kernels_ptx, strlen(kernels_ptx));
    OK(cudaLibraryLoadFromFile(&library, "kernels.ptx"));
    OK(cudaLibraryGetKernelCount(&count, library));
    EXPECT(count, 2);
    OK(cudaLibraryEnumerateKernels(kernels, 2, library));
    OK(cudaFuncGetName(&name, kernels[0]));
    ck_assert_str_eq(name, "count");
    OK(cudaFuncGetParamInfo(kernels[0], 0, &offset, &size));
    ck_assert(offset == 0 && size == 8);
    EXPECT(cudaLibraryGetKernel(kernels, library, "total"), cudaErrorSymbolNotFound);
    OK(cudaLibraryGetGlobal(&total, &size, library, "total"));
    OK(launch(kernels[0], 3, total, NULL));
    EXPECT(read_word(total), 8);
}

UNIT_TEST(settings_are_read_back)
{
    cudaStream_t stream = new_stream(), other = new_stream();
    cudaLaunchAttributeValue value = {
        .accessPolicyWindow = {device_zeros(64), 64, .hitRatio = 0.5F}};
    cudaLaunchAttributeValue copied = {0};
    OK(cudaStreamSetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));
    OK(cudaStreamCopyAttributes(other, stream));
    OK(cudaStreamGetAttribute(other, cudaLaunchAttributeAccessPolicyWindow, &copied));
    EXPECT(copied.accessPolicyWindow.num_bytes, 64);

    unsigned flags = 0;
    OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    OK(cudaGetDeviceFlags(&flags));
    EXPECT(flags, cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
}

UNIT_TEST(each_device_has_its_own_address)
{
    setenv("HOSTWARP_DEVICES", "12", 1);
    for (int device = 0, found = -1; device < 12; device++) {
        char address[13];
        OK(cudaDeviceGetPCIBusId(address, sizeof address, device));
        OK(cudaDeviceGetByPCIBusId(&found, address));
        EXPECT(found, device);
    }
}

#define CALL_OF(abi, name, type) ((type)hostwarp_private_lookup(name, abi))

UNIT_LOOP(older_versions_have_their_own_codes_and_signatures, 2)
{
    enum abi abi = _i ? ABI_12 : ABI_11;
    cudaKernel_t kernel = load_kernel("count");
    void *managed = NULL, *arguments[] = {(void *)&managed};
    OK(cudaMallocManaged(&managed, 64, cudaMemAttachGlobal));
    EXPECT(CALL_OF(abi, "cudaLaunchKernel", __typeof__(cudaLaunchKernel))(
               kernel, (dim3){1, 1, 1}, (dim3){1025, 1, 1}, arguments, 0, NULL),
           cudaErrorInvalidConfiguration);
    EXPECT(CALL_OF(abi, "cudaGetLastError", cudaError_t(*)(void))(), cudaErrorInvalidConfiguration);
    OK(CALL_OF(abi, "cudaMemPrefetchAsync", cudaError_t(*)(void *, size_t, int, cudaStream_t))(
        managed, 64, cudaCpuDeviceId, NULL));
    EXPECT(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, managed, 1), cudaCpuDeviceId);

    struct cudaPointerAttributes about = {.reserved = {77}};
    OK(CALL_OF(abi, "cudaPointerGetAttributes", __typeof__(cudaPointerGetAttributes))(&about,
                                                                                      managed));
    ck_assert(about.type == cudaMemoryTypeManaged && about.reserved[0] == 77);
}

UNIT_TEST(a_child_forked_while_a_kernel_runs_can_start_a_program)
{
    unsigned *flag = (unsigned *)pinned_pattern(sizeof *flag);
    *flag = 0;
    OK(launch(load_kernel("hold"), 1, flag, NULL));
    for (int round = 0, status = 0; round < 10; round++) {
        if (fork() == 0) {
            if (cudaDeviceSynchronize() == cudaErrorInitializationError)
                execlp("true", "true", NULL);
            _exit(1);
        }
        wait(&status);
        EXPECT(status, 0);
    }
    __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
    OK(cudaDeviceSynchronize());
}

/* An H200 aligns each allocation of more than 1 MiB to 2 MiB. */
UNIT_TEST(large_allocations_start_on_a_page)
{
    for (int i = 0; i < 4; i++) {
        void *memory = NULL;
        OK(cudaMalloc(&memory, (3 << 20) + 512));
        ck_assert_uint_eq((uintptr_t)memory % 4096, 0);
    }
}
