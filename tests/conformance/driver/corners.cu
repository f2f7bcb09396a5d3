// nvcc: -lcuda
// Where the driver's calls differ from the runtime's: byte offsets, buffers of arguments, samplers,
// the attributes of kernels, and virtual memory.
#include "api/corners.cuh"
#include <cuda.h>
#include <numeric>

const char *ptx = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry store(.param .u64 cell, .param .u32 number) {
    .reg .b64 address;
    .reg .b32 word;
    ld.param.u64 address, [cell];
    ld.param.u32 word, [number];
    st.global.u32 [address], word;
    ret;
})";

void without_a_context() {
    CUcontext context;
    STATUS(cuCtxGetCurrent(&context));
    CHECK(cuInit(0));
    STATUS(cuMemFree(0));
    STATUS(cuStreamQuery(0));
}

CUarray new_array(CUarray_format format, size_t width) {
    CUDA_ARRAY_DESCRIPTOR shape = {width, 2, format, 1};
    CUarray array;
    CHECK(cuArrayCreate(&array, &shape));
    return array;
}

// One row, from or to 32 bytes of the host's.
struct Row : CUDA_MEMCPY3D {
    explicit Row(size_t bytes) : CUDA_MEMCPY3D{} { WidthInBytes = bytes, Height = Depth = 1; }
    Row &from(CUarray array, size_t x) {
        srcMemoryType = CU_MEMORYTYPE_ARRAY, srcArray = array, srcXInBytes = x;
        return *this;
    }
    Row &from(void *host, size_t x) {
        srcMemoryType = CU_MEMORYTYPE_HOST, srcHost = host, srcXInBytes = x, srcPitch = 32;
        return *this;
    }
    Row &to(CUarray array, size_t x) {
        dstMemoryType = CU_MEMORYTYPE_ARRAY, dstArray = array, dstXInBytes = x;
        return *this;
    }
    Row &to(void *host, size_t x) {
        dstMemoryType = CU_MEMORYTYPE_HOST, dstHost = host, dstXInBytes = x, dstPitch = 32;
        return *this;
    }
};

void show_row(CUarray array) {
    unsigned char bytes[32] = {};
    CHECK(cuMemcpy3D(&Row(16).from(array, 0).to(bytes, 3)));
    printf(" ");
    for (int i = 0; i < 20; i++) printf(" %d", bytes[i]);
    printf("\n");
}

void array_copies() {
    CHECK(cudaFree(0));
    unsigned char host[128];
    std::iota(host, host + sizeof host, 0);
    CUarray words = new_array(CU_AD_FORMAT_SIGNED_INT32, 4);
    CUarray bytes = new_array(CU_AD_FORMAT_UNSIGNED_INT8, 16);
    STATUS(cuMemcpy3D(&Row(16).from(host, 8).to(words, 0))), show_row(words);
    STATUS(cuMemcpy3D(&Row(6).from(host, 1).to(words, 0))), show_row(words);
    STATUS(cuMemcpy3D(&Row(4).from(host, 28).to(words, 10))), show_row(words);
    STATUS(cuMemcpy3D(&Row(16).from(words, 0).to(bytes, 0))), show_row(bytes);
    STATUS(cuMemcpy3D(&Row(8).from(host, 28).to(words, 0)));
    STATUS(cuMemcpy3D(&Row(8).from(host, 0).to(words, 12)));

    CUgraph graph;
    CUgraphNode node;
    CUgraphExec exec;
    CUcontext context;
    Row given(0);
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuGraphCreate(&graph, 0));
    STATUS(cuGraphAddMemcpyNode(&node, graph, 0, 0, &Row(8).from(host, 6).to(words, 4), context));
    CHECK(cuGraphMemcpyNodeGetParams(node, &given));
    printf("  %zu bytes from %zu to %zu\n", given.WidthInBytes, given.srcXInBytes,
           given.dstXInBytes);
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, 0));
    show_row(words);
}

void samplers() {
    CHECK(cudaFree(0));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    for (auto format : {CU_AD_FORMAT_FLOAT, CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_SIGNED_INT32})
        for (unsigned flags : {0, CU_TRSF_READ_AS_INTEGER}) {
            CUDA_TEXTURE_DESC sampler = {};
            CUtexObject texture;
            resource.res.array.hArray = new_array(format, 4);
            sampler.flags = flags;
            CHECK(cuTexObjectCreate(&texture, &resource, &sampler, nullptr));
            CHECK(cuTexObjectGetTextureDesc(&sampler, texture));
            printf("format %d, flags %u read back as %u\n", format, flags, sampler.flags);
        }
}

void argument_buffers() {
    struct {
        int *cell = device_zeros<int>(1);
        int numbers[14] = {7};
    } buffer;
    CUmodule module;
    CUfunction function;
    CUdeviceptr address;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, "store"));
    STATUS(cuModuleGetGlobal(&address, nullptr, module, "store"));
    STATUS(cuModuleGetGlobal(&address, nullptr, module, "absent"));
    for (size_t size : {8, 12, 13, 16, 64}) {
        void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE,
                         &size, CU_LAUNCH_PARAM_END};
        printf("12 bytes given as %zu -> %d\n", size,
               cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
    }
    report("stored", buffer.cell, 1);
}

// A kernel's attribute holds for the device. Its function's holds in one context, and wins there.
void kernel_attributes() {
    const auto shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CUcontext context;
    int *cell = device_zeros<int>(1), bytes;
    CHECK(cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "store"));
    CHECK(cuKernelGetFunction(&function, kernel));
    auto show = [&](const char *label) {
        CHECK(cuKernelGetAttribute(&bytes, shared, kernel, 0));
        printf("%s: the kernel has %d", label, bytes);
        CHECK(cuFuncGetAttribute(&bytes, shared, function));
        printf(", the function %d\n", bytes);
    };
    CHECK(cuKernelSetAttribute(shared, 55000, kernel, 0)), show("kernel set");
    CHECK(cuFuncSetAttribute(function, shared, 60000)), show("function set");
    CHECK(cuKernelSetAttribute(shared, 70000, kernel, 0)), show("kernel set");
    CHECK(cuCtxCreate(&context, nullptr, 0, 0));
    cell = device_zeros<int>(1);
    void *arguments[] = {&cell, &bytes};
    STATUS(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 70000, 0, arguments, nullptr));
    STATUS(cuCtxSynchronize());
}

void virtual_memory() {
    const size_t unit = 2 << 20;
    CUmemAllocationProp props = {CU_MEM_ALLOCATION_TYPE_PINNED};
    props.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemAccessDesc access = {props.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle piece;
    CUdeviceptr base, start;
    size_t size;
    CHECK(cudaFree(0));
    STATUS(cuMemAddressReserve(&base, 4096, 0, 0, 0));
    STATUS(cuMemAddressReserve(&base, 8 * unit, 0, 0, 0));
    CHECK(cuMemCreate(&piece, 2 * unit, &props, 0));
    STATUS(cuMemMap(base, unit, unit, piece, 0));
    STATUS(cuMemMap(base, unit, 0, piece, 0));
    STATUS(cuMemMap(base + unit, 2 * unit, 0, piece, 0));
    STATUS(cuMemSetAccess(base + unit, 2 * unit, &access, 1));
    CHECK(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, base + unit));
    CHECK(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, base + unit));
    value("start of the range", start - base), value("its size", size);
    STATUS(cuMemUnmap(base + unit, unit));
    STATUS(cuMemUnmap(base, 4 * unit));
    STATUS(cuMemUnmap(base + unit, 2 * unit));
    STATUS(cuMemUnmap(base + unit, 2 * unit));
    STATUS(cuMemAddressFree(base, 8 * unit));
    STATUS(cuMemUnmap(base + unit, 2 * unit));
    unsigned synchronous = 0;
    CHECK(cuMemAllocManaged(&base, 1000, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuPointerGetAttribute(&synchronous, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, base));
    value("managed memory is synchronous", synchronous);
}

void virtual_memory_on_the_host() {
    const size_t unit = 2 << 20;
    CUmemAllocationProp props = {CU_MEM_ALLOCATION_TYPE_PINNED};
    props.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    CUmemAccessDesc access[] = {
        {props.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
        {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    CUmemGenericAllocationHandle piece;
    CUdeviceptr base;
    CHECK(cudaFree(0));
    CHECK(cuMemAddressReserve(&base, unit, 0, 0, 0));
    CHECK(cuMemCreate(&piece, unit, &props, 0));
    CHECK(cuMemMap(base, unit, 0, piece, 0));
    CHECK(cuMemSetAccess(base, unit, access, 2));
    CHECK(cuMemsetD32(base, 7, 1));
    CHECK(cuCtxSynchronize());
    value("the host reads", *(int *)base);
    STATUS(cuMemFreeHost((void *)base));
    STATUS(cuMemUnmap(base, unit));
    STATUS(cuMemRelease(piece));
}

int main() {
    SECTION(without_a_context());
    SECTION(array_copies());
    SECTION(samplers());
    SECTION(argument_buffers());
    SECTION(kernel_attributes());
    SECTION(virtual_memory());
    SECTION(virtual_memory_on_the_host());
}
