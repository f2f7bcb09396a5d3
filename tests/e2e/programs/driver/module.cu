// Modules, libraries, linking, function attributes and the ways to launch.
#include "driver.cuh"

int number, other;
unsigned count;
size_t size, offset;
const char *name;
CUdeviceptr data, address;
CUmodule module, found_module;
CUfunction add, bounded, found;
CUlibrary library, found_library;
CUkernel kernel;
CUlinkState linker;
char error_log[512], info_log[512];
CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                          CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES};
void *values[4];

void **fresh_logs() {
    error_log[0] = info_log[0] = 0;
    values[0] = error_log, values[2] = info_log;
    values[1] = values[3] = (void *)sizeof error_log;
    return values;
}

const char *bad = PTX(".visible .entry broken() { jump; }");
const char *caller = PTX(R"(
.extern .func (.param .u32 r) triple(.param .u32 x);
.visible .entry use(.param .u64 data) {
    .reg .u64 p; .reg .u32 a; .param .u32 x; .param .u32 r;
    ld.param.u64 p, [data]; st.param.u32 [x], 14; call (r), triple, (x);
    ld.param.u32 a, [r]; st.u32 [p], a; ret;
})");
const char *callee = PTX(R"(
.visible .func (.param .u32 r) triple(.param .u32 x) {
    .reg .u32 a; ld.param.u32 a, [x]; mul.lo.u32 a, a, 3; st.param.u32 [r], a; ret;
})");

void modules() {
    FAILS(INVALID_VALUE, cuModuleLoadData(&module, nullptr));
    FAILS(INVALID_VALUE, cuModuleLoadData(nullptr, add_ptx));
    EXPECT(cuModuleLoadData(&module, "this is no image") != CUDA_SUCCESS);
    EXPECT(cuModuleLoadData(&module, ".version 8.7\n.target sm_120\n.address_size 64\n") !=
           CUDA_SUCCESS);
    FAILS(INVALID_PTX, cuModuleLoadData(&module, caller));
    FAILS(INVALID_PTX, cuModuleLoadDataEx(&module, bad, 4, options, fresh_logs()));
    EXPECT(strstr(error_log, "jump"));
    EXPECT((size_t)values[1] == strlen(error_log));
    CUjit_option unknown = (CUjit_option)999;
    FAILS(INVALID_VALUE, cuModuleLoadDataEx(&module, add_ptx, 1, &unknown, values));
    CHECK(cuModuleLoadDataEx(&module, add_ptx, 4, options, fresh_logs()));
    EXPECT((size_t)values[1] == 0);
    CHECK(cuModuleGetFunction(&add, module, "add"));
    CHECK(cuModuleGetFunction(&found, module, "add"));
    EXPECT(found == add);
    CHECK(cuModuleGetFunction(&bounded, module, "bounded"));
    FAILS(NOT_FOUND, cuModuleGetFunction(&found, module, "bias"));
    FAILS(INVALID_VALUE, cuModuleGetFunction(&found, module, nullptr));
    EXPECT(cuModuleGetFunction(&found, nullptr, "add") != CUDA_SUCCESS);
    CHECK(cuModuleGetFunctionCount(&count, module));
    EXPECT(count == 2);
    CUfunction all[2];
    CHECK(cuModuleEnumerateFunctions(all, 2, module));
    EXPECT((all[0] == add) + (all[1] == add) + (all[0] == bounded) + (all[1] == bounded) == 2);
    CHECK(cuModuleGetGlobal(&address, nullptr, module, "bias"));
    FAILS(INVALID_VALUE, cuModuleGetGlobal(nullptr, nullptr, module, "bias"));
    FAILS(NOT_FOUND, cuModuleGetGlobal(&address, &size, module, "nothing"));
    CHECK(cuModuleGetGlobal(&address, &size, module, "shared_count"));
    EXPECT(*(int *)address == 7);
    EXPECT(cuModuleUnload(nullptr) != CUDA_SUCCESS);
}

void functions() {
    CHECK(cuFuncGetModule(&found_module, add));
    EXPECT(found_module == module);
    CHECK(cuFuncGetName(&name, add));
    EXPECT(strcmp(name, "add") == 0);
    CHECK(cuFuncGetParamInfo(add, 1, &offset, &size));
    EXPECT(offset == 8 && size == 4);
    FAILS(INVALID_VALUE, cuFuncGetParamInfo(add, 2, &offset, &size));
    CHECK(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, bounded));
    CHECK(cuFuncGetAttribute(&other, CU_FUNC_ATTRIBUTE_PTX_VERSION, bounded));
    EXPECT(number == 96 && other == 75);
    CHECK(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bounded));
    EXPECT(number == 48 * 1024);
    FAILS(INVALID_VALUE, cuFuncGetAttribute(&number, (CUfunction_attribute)99, bounded));
    EXPECT(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_NUM_REGS, nullptr) != CUDA_SUCCESS);
    FAILS(INVALID_VALUE, cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_NUM_REGS, 1));
    FAILS(INVALID_VALUE,
          cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20));
    CHECK(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100000));
    CHECK(cuFuncSetCacheConfig(add, CU_FUNC_CACHE_PREFER_SHARED));
    CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, add, 256, 0));
    EXPECT(number == 8);
    // An H100 has 132 multiprocessors, each for 2048 threads and 228 KiB, less 1 KiB a block.
    CHECK(cuOccupancyMaxPotentialBlockSize(&number, &other, add, nullptr, 0, 0));
    EXPECT(number == 132 * 2 && other == 1024);
    CHECK(cuOccupancyMaxPotentialBlockSize(&number, &other, add, nullptr, 0, 700));
    EXPECT(number == 132 * 4 && other == 512);
    auto per_thread = [](int threads) { return (size_t)threads * 150; };
    CHECK(cuOccupancyMaxPotentialBlockSize(&number, &other, add, per_thread, 0, 0));
    EXPECT(number == 132 * 3 && other == 512);
    FAILS(INVALID_VALUE, cuOccupancyMaxPotentialBlockSize(&number, &other, add, nullptr, 0, -1));
}

void launches() {
    struct {
        CUdeviceptr data;
        int amount, spare[3];
    } packed = {data, 1000};
    void *arguments[] = {&packed.data, &packed.amount};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    EXPECT(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr) !=
           CUDA_SUCCESS);
    FAILS(INVALID_VALUE, cuLaunchKernel(add, 0, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 70000, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    FAILS(INVALID_VALUE,
          cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 100001, nullptr, arguments, nullptr));
    FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    EXPECT(launch(bounded, 128) != CUDA_SUCCESS);
    size = 12;
    FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, extra));
    size = 16;
    FAILS(LAUNCH_OUT_OF_RESOURCES,
          cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    CHECK(cuMemsetD32(data, 0, 8));
    CUlaunchConfig config = {1, 1, 1, 2, 1, 1, 100000};
    CHECK(cuLaunchKernelEx(&config, add, arguments, nullptr));
    size = 12;
    CHECK(cuLaunchKernelEx(&config, add, nullptr, extra));
    CHECK(cuLaunchCooperativeKernel(add, 1, 1, 1, 3, 1, 1, 0, nullptr, arguments));
    FAILS(COOPERATIVE_LAUNCH_TOO_LARGE,
          cuLaunchCooperativeKernel(add, 100000, 1, 1, 3, 1, 1, 0, nullptr, arguments));
    CHECK(cuFuncSetBlockShape(add, 4, 1, 1));
    CHECK(cuParamSetv(add, 0, &data, sizeof data));
    CHECK(cuParamSeti(add, 8, 5));
    CHECK(cuParamSetSize(add, 12));
    CHECK(cuLaunchGrid(add, 1, 1));
    EXPECT(holds(data, {3 * 1100 + 105, 3 * 1100 + 105, 1100 + 105, 105, 0, 0}));
    CHECK(cuModuleUnload(module));
}

void libraries() {
    CUcontext second;
    CHECK(cuMemsetD32(data, 0, 8));
    FAILS(FILE_NOT_FOUND, cuLibraryLoadFromFile(&library, "no-such-file", nullptr, nullptr, 0,
                                                nullptr, nullptr, 0));
    CHECK(cuLibraryLoadData(&library, add_ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    FAILS(NOT_FOUND, cuLibraryGetKernel(&kernel, library, "nothing"));
    CHECK(cuLibraryGetKernel(&kernel, library, "add"));
    CHECK(cuKernelGetLibrary(&found_library, kernel));
    EXPECT(found_library == library);
    CHECK(cuKernelGetName(&name, kernel));
    EXPECT(strcmp(name, "add") == 0);
    CHECK(cuKernelGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, 0));
    EXPECT(number == 1024);
    FAILS(INVALID_DEVICE,
          cuKernelGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, 99));
    CHECK(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, kernel, 0));
    CHECK(cuKernelGetFunction(&add, kernel));
    CHECK(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, add));
    EXPECT(number == 60000);
    CHECK(cuLibraryGetModule(&module, library));
    CHECK(cuModuleGetFunction(&found, module, "add"));
    EXPECT(found == add);
    FAILS(NOT_PERMITTED, cuModuleUnload(module));
    CHECK(cuLibraryGetGlobal(&address, &size, library, "bias"));
    CHECK(cuMemsetD32(address, 20, 1));
    CHECK(launch((CUfunction)kernel, 2, data, 1));
    CHECK(launch(add, 1, data, 2));
    EXPECT(holds(data, {43, 21, 0}));
    FAILS(NOT_FOUND, cuLibraryGetManaged(&address, &size, library, "bias"));
    CHECK(cuLibraryGetManaged(&address, &size, library, "shared_count"));
    EXPECT(*(int *)address == 7);

    // Each context has its own copy of the library's variables.
    CHECK(cuCtxCreate(&second, nullptr, 0, 0));
    CUdeviceptr own = zeros(4);
    CHECK(launch((CUfunction)kernel, 1, own, 1));
    EXPECT(holds(own, {101}));
    CHECK(cuCtxDestroy(second));
    CHECK(cuLibraryUnload(library));
    EXPECT(cuLibraryUnload(nullptr) != CUDA_SUCCESS);
}

CUresult add_text(const char *text, CUjitInputType type = CU_JIT_INPUT_PTX) {
    return cuLinkAddData(linker, type, (void *)text, strlen(text) + 1, "text", 0, nullptr, nullptr);
}

void linking() {
    void *image;
    CHECK(cuLinkCreate(4, options, fresh_logs(), &linker));
    FAILS(INVALID_PTX, add_text(bad));
    EXPECT(strstr(error_log, "jump"));
    CHECK(cuLinkDestroy(linker));
    CHECK(cuLinkCreate(4, options, fresh_logs(), &linker));
    EXPECT(cuLinkAddFile(linker, CU_JIT_INPUT_PTX, "no-such-file", 0, nullptr, nullptr) !=
           CUDA_SUCCESS);
    FAILS(INVALID_VALUE, add_text(caller, (CUjitInputType)99));
    CHECK(add_text(caller));
    EXPECT(cuLinkComplete(linker, &image, &size) != CUDA_SUCCESS);
    EXPECT(strstr(error_log, "triple") != nullptr);
    CHECK(cuLinkDestroy(linker));
    CHECK(cuLinkCreate(0, nullptr, nullptr, &linker));
    EXPECT(add_text(caller, CU_JIT_INPUT_CUBIN) != CUDA_SUCCESS);
    CHECK(cuLinkDestroy(linker));
    CHECK(cuLinkCreate(0, nullptr, nullptr, &linker));
    CHECK(add_text(caller));
    CHECK(add_text(callee));
    CHECK(cuLinkComplete(linker, &image, &size));
    std::vector<char> copy((char *)image, (char *)image + size);
    CHECK(cuLinkDestroy(linker));
    CHECK(launch(function_of(copy.data(), "use"), 1, data));
    EXPECT(holds(data, {42}));
    EXPECT(cuLinkDestroy(nullptr) != CUDA_SUCCESS);
}

// As CUDA 4 wrote it. Only a fused product leaves the 2^-24 of (1 + 2^-12)^2 - (1 + 2^-11).
const char *old = R"(.version 1.4
.target sm_10, map_f64_to_f32
.entry old(.param .u64 data) {
    .reg .u64 %p; .reg .f32 %f<2>;
    ld.param.u64 %p, [data]; mov.f32 %f0, 0f3f800800; mad.f32 %f1, %f0, %f0, 0fbf801000;
    st.global.f32 [%p+0], %f1; exit;
})";

void old_ptx() {
    CHECK(launch(function_of(old, "old"), 1, data));
    EXPECT(holds<float>(data, {0x1p-24f}));
}

// Each block writes its number plus one, and then reads that of the block opposite.
const char *mirror = PTX(R"(
.extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 scope);
.extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);
.visible .entry mirror(.param .u64 data) {
    .reg .u64 p, q, grid; .reg .u32 a; .param .b32 word; .param .b64 handle; .param .b32 status;
    st.param.b32 [word], 1; call (handle), cudaCGGetIntrinsicHandle, (word);
    ld.param.b64 grid, [handle];
    ld.param.u64 p, [data]; mov.u32 a, %ctaid.y; mad.wide.u32 q, a, 4, p;
    add.u32 a, a, 1; st.u32 [q], a; sub.u32 a, 8, a; mad.wide.u32 p, a, 4, p;
    st.param.b64 [handle], grid; st.param.b32 [word], 0;
    call (status), cudaCGSynchronize, (handle, word);
    ld.u32 a, [p];
    st.param.b64 [handle], grid; st.param.b32 [word], 0;
    call (status), cudaCGSynchronize, (handle, word);
    st.u32 [q], a; ret;
})");

void grid_barrier() {
    CUdeviceptr words = zeros(32);
    void *arguments[] = {&words};
    CHECK(cuLaunchCooperativeKernel(function_of(mirror, "mirror"), 1, 8, 1, 24, 2, 1, 0, 0, arguments));
    EXPECT(holds(words, {8, 7, 6, 5, 4, 3, 2, 1}));
}

int main() {
    start();
    data = zeros(32);
    modules();
    functions();
    launches();
    libraries();
    linking();
    old_ptx();
    grid_barrier();
}
