// The edges of copies, symbols and registered memory.
#include "corners.cuh"
#include <sys/mman.h>

__device__ int variable[4];
__managed__ int managed_variable[4];

__global__ void put(int *cell) { *cell = 1; }
__global__ void add(int *cell) { atomicAdd(cell, 1); }
__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }

char host[1 << 16];
const auto up = cudaMemcpyHostToDevice;
const size_t page = 4096;

void rows() {
    char *device = device_zeros<char>(1 << 16);
    STATUS(cudaMemcpy(device, host, 0, (cudaMemcpyKind)9));
    STATUS(cudaMemcpy2D(device, 4, host, 4, 8, 1, up));
    STATUS(cudaMemcpy2D(device, 0, host, 0, 8, 1, up));
    STATUS(cudaMemcpy2D(device, 4, host, 4, 8, 0, up));
    STATUS(cudaMemcpy2D(device, 16, host, 0, 8, 2, up));
    STATUS(cudaMemcpy2D(device, 1ull << 32, host, 8, 8, 1, up));
    STATUS(cudaMemset2D(device, 4, 0, 8, 1));
    STATUS(cudaMemset2D(device, 4, 0, 8, 2));
}

// The pitch and the rows of a slice are the same on both sides, and `at` is in the target.
int copy_volume(size_t pitch, size_t rows, cudaPos at, cudaExtent extent) {
    static char *device = device_zeros<char>(1 << 16);
    cudaMemcpy3DParms params = {};
    params.srcPtr = {host, pitch, pitch, rows};
    params.dstPtr = {device, pitch, pitch, rows};
    params.dstPos = at;
    params.extent = extent;
    params.kind = up;
    return cudaMemcpy3D(&params);
}

void volumes() {
    STATUS(copy_volume(16, 4, {12, 0, 0}, {8, 2, 2}));
    STATUS(copy_volume(16, 4, {12, 0, 0}, {8, 1, 1}));
    STATUS(copy_volume(16, 4, {0, 3, 0}, {8, 2, 1}));
    STATUS(copy_volume(16, 4, {0, 3, 0}, {8, 2, 2}));
    STATUS(copy_volume(16, 4, {0, 0, 0}, {8, 5, 1}));
    STATUS(copy_volume(16, 4, {0, 0, 0}, {8, 2, 0}));
    STATUS(copy_volume(16, 4, {0, 0, 0}, {32, 1, 1}));
    STATUS(copy_volume(16, 0, {0, 0, 0}, {8, 2, 1}));
    STATUS(copy_volume(16, 0, {0, 3, 0}, {8, 2, 1}));
    STATUS(copy_volume(16, 0, {0, 0, 0}, {8, 2, 2}));
    STATUS(copy_volume(0, 0, {0, 0, 0}, {8, 1, 1}));
    STATUS(copy_volume(0, 0, {4, 0, 0}, {8, 1, 1}));
    cudaMemcpy3DParms zeros = {};
    STATUS(cudaMemcpy3D(&zeros));
}

void symbols() {
    STATUS(cudaMemcpyToSymbol(variable, host, 8, 12));
    STATUS(cudaMemcpyToSymbol(managed_variable, host, 4));
    STATUS(cudaMemcpyToSymbol((const void *)&managed_variable[1], host, 4));
}

char *pages(int count, int protection = PROT_READ | PROT_WRITE) {
    return (char *)mmap(nullptr, count * page, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void registration() {
    STATUS(cudaHostRegister(pages(1, PROT_READ), page, 0));
    STATUS(cudaHostRegister(pages(1, PROT_NONE), page, 0));
    STATUS(cudaHostRegister(pages(1, PROT_NONE), page, cudaHostRegisterReadOnly));
    char *holed = pages(3), *managed;
    CHECK(cudaMallocManaged(&managed, 64));
    munmap(holed + page, page);
    STATUS(cudaHostRegister(holed, 3 * page, 0));
    void *address;
    STATUS(cudaHostGetDevicePointer(&address, managed, 0));
    STATUS(cudaFreeAsync(managed, 0));
}

// The host can still write such memory, and a kernel can write its neighbours.
void read_only(void (*writer)(int *)) {
    int *cells = (int *)pages(1), *device = device_zeros<int>(4);
    STATUS(cudaHostRegister(cells, page, cudaHostRegisterReadOnly));
    cells[1] = 9;
    copy<<<1, 4>>>(device, cells);
    report("read", device, 4);
    STATUS(cudaMemcpy(device, cells, 4, cudaMemcpyDefault));
    writer<<<1, 1>>>(cells);
    status("written by a kernel", cudaDeviceSynchronize());
    value("cell", cells[0]);
}

void copy_to_read_only() {
    int *cells = (int *)pages(1), *device = to_device(std::vector<int>{5});
    CHECK(cudaHostRegister(cells, page, cudaHostRegisterReadOnly));
    STATUS(cudaMemcpy(cells, device, 4, cudaMemcpyDeviceToHost));
    STATUS(cudaMemset(cells, 1, 4));
    STATUS(cudaDeviceSynchronize());
    value("cell", cells[0]);
    STATUS(cudaMemcpy(cells, host, 4, cudaMemcpyHostToHost));
}

int main() {
    SECTION(rows());
    SECTION(volumes());
    SECTION(symbols());
    SECTION(registration());
    SECTION(read_only(put));
    SECTION(read_only(add));
    SECTION(copy_to_read_only());
}
