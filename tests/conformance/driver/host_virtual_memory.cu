// Virtual memory and pools that lie on the host: which locations exist, and who can reach them.
// nvcc: -lcuda
#include "common.cuh"
#include <cuda.h>
#include <unistd.h>

__global__ void twice(int *data) { data[threadIdx.x] *= 2; }

static const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0},
                           host = {CU_MEM_LOCATION_TYPE_HOST, 0},
                           node = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
static const struct {
    const char *name;
    CUmemLocation location;
} places[] = {{"device", device},
              {"host", host},
              {"host 5", {CU_MEM_LOCATION_TYPE_HOST, 5}},
              {"node 0", node},
              {"node -1", {CU_MEM_LOCATION_TYPE_HOST_NUMA, -1}},
              {"node 999", {CU_MEM_LOCATION_TYPE_HOST_NUMA, 999}},
              {"current node", {CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT, 0}},
              {"nowhere", {CU_MEM_LOCATION_TYPE_INVALID, 0}}};
static const size_t size = 2 << 20;

static void describe(CUdeviceptr address) {
    printf("  attributes:");
    for (auto attribute : {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                           CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS}) {
        unsigned long long value = 0;
        int status = cuPointerGetAttribute(&value, attribute, address);
        printf(value == address ? " %d:%d,same" : " %d:%d,%d", attribute, status, (int)value);
    }
    cudaPointerAttributes runtime = {};
    int status = cudaPointerGetAttributes(&runtime, (void *)address);
    printf("; runtime %d, type %d\n", status, runtime.type);
}

static void use(int *data) {
    for (int i = 0; i < 4; i++) data[i] = i + 1;
    twice<<<1, 4>>>(data);
    CHECK(cuMemsetD32((CUdeviceptr)(data + 4), 7, 1));
    CHECK(cudaDeviceSynchronize());
    printf("  the host reads %d %d %d\n", data[0], data[3], data[4]);
    int copy[5] = {};
    printf("  copies of each kind, from it and to it:");
    for (int kind = cudaMemcpyHostToHost; kind <= cudaMemcpyDefault; kind++) {
        if (kind == cudaMemcpyDeviceToDevice) continue;
        if (kind != cudaMemcpyHostToDevice) printf(" from %d", cudaMemcpy(copy, data, sizeof copy, (cudaMemcpyKind)kind));
        if (kind != cudaMemcpyDeviceToHost) printf(" to %d", cudaMemcpy(data, copy, sizeof copy, (cudaMemcpyKind)kind));
    }
    printf("; %d %d\n", copy[3], copy[4]);
    cudaGetLastError();
}

static void map(CUmemGenericAllocationHandle piece, CUmemLocation own) {
    CUdeviceptr base;
    CHECK(cuMemAddressReserve(&base, size, 0, 0, 0));
    CHECK(cuMemMap(base, size, 0, piece, 0));
    for (auto &to : places) {
        CUmemAccessDesc access = {to.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        int set = cuMemSetAccess(base, size, &access, 1);
        printf("  access for %s: %d, then", to.name, set);
        for (auto &asked : {device, node, to.location}) {
            unsigned long long flags = 9;
            int got = cuMemGetAccess(&flags, &asked, base);
            printf(" %d,%d", got, got ? 0 : (int)flags);
        }
        printf("\n");
        access.flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
        if (set == 0) printf("    withdrawn: %d\n", cuMemSetAccess(base, size, &access, 1));
    }
    CUmemAccessDesc both[] = {{device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                              {own, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    int status = cuMemSetAccess(base, size, both, 2);
    printf("  access for both: %d\n", status);
    if (status == 0) describe(base);
    if (status == 0 && own.type != device.type) use((int *)base);
    CHECK(cuMemUnmap(base, size));
    CHECK(cuMemAddressFree(base, size));
}

static void try_pieces() {
    for (auto &place : places) {
        for (auto sharing : {CU_MEM_HANDLE_TYPE_NONE, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR}) {
            CUmemAllocationProp asked = {CU_MEM_ALLOCATION_TYPE_PINNED, sharing, place.location}, got;
            CUmemGenericAllocationHandle piece, imported;
            size_t unit = 0;
            int status = cuMemGetAllocationGranularity(&unit, &asked, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
            printf("piece at %s, sharing %d: unit %d,%zu", place.name, sharing, status, status ? 0 : unit);
            printf(", created %d\n", status = cuMemCreate(&piece, size, &asked, 0));
            if (status) continue;
            CHECK(cuMemGetAllocationPropertiesFromHandle(&got, piece));
            printf("  it is at %d,%d\n", got.location.type, got.location.id);
            int file = -1;
            if (sharing) {
                CHECK(cuMemExportToShareableHandle(&file, piece, sharing, 0));
                CHECK(cuMemImportFromShareableHandle(&imported, (void *)(intptr_t)file, sharing));
                CHECK(cuMemGetAllocationPropertiesFromHandle(&got, imported));
                printf("  imported, it is at %d,%d\n", got.location.type, got.location.id);
                CHECK(cuMemRelease(imported));
                close(file);
            } else if (place.location.id == 0) {
                map(piece, place.location);
            }
            CHECK(cuMemRelease(piece));
        }
    }
}

static void allow(CUmemoryPool pool) {
    for (auto &to : places) {
        CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
        CUmemAccessDesc access = {to.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        int got = cuMemPoolGetAccess(&flags, pool, &access.location);
        printf("  access for %s: %d,%d", to.name, got, got ? 0 : flags);
        access.flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
        printf(", withdrawn %d", cuMemPoolSetAccess(pool, &access, 1));
        access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        printf(", set %d\n", cuMemPoolSetAccess(pool, &access, 1));
    }
}

static void allocate(CUmemoryPool pool) {
    CUdeviceptr address;
    CHECK(cuMemAllocFromPoolAsync(&address, 100, pool, 0));
    CHECK(cuCtxSynchronize());
    describe(address);
    use((int *)address);
    CHECK(cuMemFreeAsync(address, 0));
    CHECK(cuCtxSynchronize());
}

static void try_pools() {
    for (auto &place : places) {
        CUmemoryPool pool;
        CUmemLocation location = place.location;
        for (auto sharing : {CU_MEM_HANDLE_TYPE_NONE, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR}) {
            CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, sharing, location};
            int status = cuMemPoolCreate(&pool, &properties);
            printf("pool at %s, sharing %d: %d\n", place.name, sharing, status);
            if (status) continue;
            if (!sharing && location.id == 0) allow(pool);
            if (!sharing && location.id == 0 && location.type != device.type) allocate(pool);
            CHECK(cuMemPoolDestroy(pool));
        }
        printf("default pool at %s: %d\n", place.name,
               cuMemGetDefaultMemPool(&pool, &location, CU_MEM_ALLOCATION_TYPE_PINNED));
    }
}

int main() {
    setvbuf(stdout, nullptr, _IONBF, 0);
    CHECK(cudaSetDevice(0));
    for (auto attribute : {CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
                           CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED,
                           CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED,
                           CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED}) {
        int value = -1;
        CHECK(cuDeviceGetAttribute(&value, attribute, 0));
        printf("attribute %d: %d\n", attribute, value);
    }
    try_pieces();
    try_pools();
}
