/* Loads the driver long after MPI_Init, as Python does. Its argument is some other library. */
#include <dlfcn.h>

#include "gpu.h"

#define QUOTE(name) #name
#define DRIVER(name, ...) CUDA(((__typeof__(name) *)dlsym(driver, QUOTE(name)))(__VA_ARGS__))

static void pass_on(int *value) {
    MPI_Sendrecv_replace(value, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
}

static int is_loaded(const char *library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != NULL; }

int main(int argc, char **argv) {
    begin();
    int value = rank;
    for (int i = 0; i < size; i++) {
        void *other = dlopen(argv[1], RTLD_LAZY);
        CHECK(other);
        pass_on(&value);
        dlclose(other);
        CHECK(!is_loaded(argv[1]));
    }
    CHECK(!is_loaded("libcuda.so.1"));

    CUcontext context;
    CUdeviceptr buffer;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(driver);
    DRIVER(cuInit, 0);
    DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuMemAlloc, &buffer, sizeof value);
    DRIVER(cuMemcpyHtoD, buffer, &value, sizeof value);
    DRIVER(cuCtxSynchronize);
    pass_on((int *)buffer);
    DRIVER(cuMemcpyDtoH, &value, buffer, sizeof value);
    EQUAL(value, (rank + size - 1) % size);
    return end();
}
