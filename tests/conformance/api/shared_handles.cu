// What the calls that share memory and events with another process answer, to good and bad requests.
#include "sections.cuh"

struct Offer {
    cudaIpcMemHandle_t memory, inside, freed;
    cudaIpcEventHandle_t event;
};

const unsigned LAZY = cudaIpcMemLazyEnablePeerAccess;
const size_t COUNT = 1 << 20;
int down[2];

void pass(int file, void *data, size_t size) { CHECK(write(file, data, size) != (ssize_t)size); }
void take(int file, void *data, size_t size) { CHECK(read(file, data, size) != (ssize_t)size); }

void export_refusals() {
    int *device = device_zeros<int>(COUNT), *managed, *pinned, *pooled;
    void *opened;
    cudaIpcMemHandle_t handle;
    CHECK(cudaMallocManaged(&managed, 8));
    CHECK(cudaMallocHost(&pinned, 8));
    CHECK(cudaMallocAsync(&pooled, 8, 0));
    SHOW(cudaIpcGetMemHandle(&handle, nullptr));
    SHOW(cudaIpcGetMemHandle(&handle, &handle));
    SHOW(cudaIpcGetMemHandle(&handle, managed));
    SHOW(cudaIpcGetMemHandle(&handle, pinned));
    SHOW(cudaIpcGetMemHandle(&handle, pooled));
    SHOW(cudaIpcGetMemHandle(&handle, device));
    SHOW(cudaIpcOpenMemHandle(&opened, handle, LAZY));
    SHOW(cudaIpcCloseMemHandle(device));
    SHOW(cudaIpcCloseMemHandle(nullptr));

    cudaEvent_t plain, shareable, opened_event;
    cudaIpcEventHandle_t event_handle;
    CHECK(cudaEventCreate(&plain));
    SHOW(cudaEventCreateWithFlags(&shareable, cudaEventInterprocess));
    SHOW(cudaEventCreateWithFlags(&shareable, cudaEventInterprocess | cudaEventDisableTiming));
    SHOW(cudaIpcGetEventHandle(&event_handle, plain));
    SHOW(cudaIpcGetEventHandle(&event_handle, nullptr));
    SHOW(cudaIpcGetEventHandle(&event_handle, shareable));
    SHOW(cudaIpcOpenEventHandle(&opened_event, event_handle));
}

void pool_refusals() {
    const auto BY_FILE = cudaMemHandleTypePosixFileDescriptor;
    cudaMemPoolProps properties{cudaMemAllocationTypePinned, BY_FILE, {cudaMemLocationTypeDevice, 0}};
    cudaMemPool_t usual, shareable;
    cudaMemPoolPtrExportData data;
    int descriptor, *device = device_zeros<int>(8), *of_usual, *of_shareable;
    void *imported;
    CHECK(cudaDeviceGetDefaultMemPool(&usual, 0));
    CHECK(cudaMemPoolCreate(&shareable, &properties));
    CHECK(cudaMallocFromPoolAsync(&of_usual, 8, usual, 0));
    CHECK(cudaMallocFromPoolAsync(&of_shareable, 8, shareable, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, usual, BY_FILE, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, shareable, BY_FILE, 1));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, shareable, cudaMemHandleTypeNone, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, shareable, BY_FILE, 0));
    SHOW(cudaMemPoolExportPointer(&data, device));
    SHOW(cudaMemPoolExportPointer(&data, of_usual));
    SHOW(cudaMemPoolExportPointer(&data, of_shareable));
    SHOW(cudaMemPoolImportPointer(&imported, usual, &data));
}

void importer() {
    Offer offer;
    take(down[0], &offer, sizeof offer);
    int *memory = nullptr, *again = nullptr;
    cudaIpcMemHandle_t handle;
    SHOW(cudaIpcOpenMemHandle(nullptr, offer.memory, LAZY));
    SHOW(cudaIpcOpenMemHandle((void **)&again, offer.memory, 2));
    SHOW(cudaIpcOpenMemHandle((void **)&again, cudaIpcMemHandle_t{}, LAZY));
    SHOW(cudaIpcOpenMemHandle((void **)&again, offer.freed, LAZY));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, offer.memory, LAZY));
    cudaGetLastError();
    report("shared", memory, COUNT);
    SHOW(cudaIpcOpenMemHandle((void **)&again, offer.memory, LAZY));
    printf("the same address: %d\n", again == memory);
    SHOW(cudaIpcCloseMemHandle(again));
    SHOW(cudaIpcOpenMemHandle((void **)&again, offer.inside, LAZY));
    printf("a handle of the inside gives the start: %d\n", again == memory);
    SHOW(cudaIpcCloseMemHandle(again));
    SHOW(cudaIpcGetMemHandle(&handle, memory));
    SHOW(cudaIpcCloseMemHandle(memory));
    SHOW(cudaIpcCloseMemHandle(memory));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, offer.memory, 0));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, offer.memory, LAZY));
    SHOW(cudaIpcCloseMemHandle(memory + 1));
    SHOW(cudaFree(memory));

    cudaEvent_t event;
    cudaIpcEventHandle_t event_handle;
    float milliseconds;
    SHOW(cudaIpcOpenEventHandle(&event, cudaIpcEventHandle_t{}));
    SHOW(cudaIpcOpenEventHandle(&event, offer.event));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventElapsedTime(&milliseconds, event, event));
    SHOW(cudaIpcGetEventHandle(&event_handle, event));
    SHOW(cudaEventDestroy(event));
}

// The importer is forked before either has made a CUDA call.
void exporter() {
    CHECK(pipe(down));
    pid_t child = fork();
    if (child == 0) close(down[1]), importer(), exit(0);
    Offer offer;
    int *memory = to_device(random_values<int>(COUNT, 100)), *freed = device_zeros<int>(COUNT);
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    CHECK(cudaIpcGetEventHandle(&offer.event, event));
    CHECK(cudaIpcGetMemHandle(&offer.memory, memory));
    CHECK(cudaIpcGetMemHandle(&offer.inside, memory + 1000));
    CHECK(cudaIpcGetMemHandle(&offer.freed, freed));
    CHECK(cudaFree(freed));
    pass(down[1], &offer, sizeof offer);
    int status;
    waitpid(child, &status, 0);
    printf("the importer's status: %d\n", status);
}

int main() {
    SECTION(export_refusals());
    SECTION(pool_refusals());
    SECTION(exporter());
}
