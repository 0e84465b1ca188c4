/* What the test programs with device buffers share. They run on a real driver too. */
#include <cuda.h>

#include "check.h"

#define CUDA(call) EQUAL(call, CUDA_SUCCESS)

/* Makes the primary context of one of the visible GPUs current, and returns that GPU. */
static inline CUdevice use_gpu(int choice) {
    int count;
    CUcontext context;
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDevicePrimaryCtxRetain(&context, choice % count));
    CUDA(cuCtxSetCurrent(context));
    return choice % count;
}

static inline void upload(void *to, const void *from, size_t bytes) {
    CUDA(cuMemcpyHtoD((CUdeviceptr)to, from, bytes));
    CUDA(cuCtxSynchronize());
}

static inline void download(void *to, const void *from, size_t bytes) { CUDA(cuMemcpyDtoH(to, (CUdeviceptr)from, bytes)); }

static inline void *on_gpu(const void *values, size_t bytes) {
    CUdeviceptr copy;
    CUDA(cuMemAlloc(&copy, bytes));
    upload((void *)copy, values, bytes);
    return (void *)copy;
}
