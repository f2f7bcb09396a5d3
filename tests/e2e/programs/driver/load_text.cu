// Loads each PTX file that is named, and prints a line with the status. If the module has a kernel
// called `answer`, the line also has the number that this stores.
#include "driver.cuh"

int main(int, char **arguments) {
    start();
    for (char **path = arguments + 1; *path; path++) {
        CUmodule module;
        CUfunction function;
        CUresult status = cuModuleLoad(&module, *path);
        printf("%d", status);
        if (!status && !cuModuleGetFunction(&function, module, "answer")) {
            CUdeviceptr memory = zeros(sizeof(int));
            int stored;
            CHECK(launch(function, 1, memory));
            CHECK(cuMemcpyDtoH(&stored, memory, sizeof stored));
            printf(" %d", stored);
        }
        printf("\n");
    }
}
