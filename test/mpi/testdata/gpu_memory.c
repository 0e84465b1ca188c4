/* Sends and sums every kind of memory that the driver knows, and from any context. */
#include "gpu.h"

enum { N = 100000 };
static int values[N];

static void count_from(int first) {
    for (int i = 0; i < N; i++) values[i] = first + i;
}

/* Passes a buffer around the ranks while another context, or none, is current. */
static void exchange(CUdeviceptr memory, CUcontext during) {
    int *buffer = (int *)memory, left = (rank + size - 1) % size;
    CUcontext own, after;
    count_from(rank);
    upload(buffer, values, sizeof values);
    CUDA(cuCtxGetCurrent(&own));
    CUDA(cuCtxSetCurrent(during));
    MPI_Sendrecv_replace(buffer + 1, N - 1, MPI_INT, (rank + 1) % size, 0, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, buffer + N / 2, N / 2, MPI_INT, MPI_MAX, WORLD);
    CUDA(cuCtxGetCurrent(&after));
    CHECK(after == during);
    CUDA(cuCtxSetCurrent(own));
    download(values, buffer, sizeof values);
    for (int i = 0; i < N; i++) EQUAL(values[i], i + (i == 0 ? rank : i < N / 2 ? left : size - 1));
}

static void exchange_new(CUcontext during) {
    CUdeviceptr memory;
    CUDA(cuMemAlloc(&memory, sizeof values));
    exchange(memory, during);
    unsigned synchronous = 0;
    CUDA(cuPointerGetAttribute(&synchronous, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
    CHECK(synchronous);
}

static void refusals(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int *buffer = on_gpu(values, sizeof values);
    EQUAL(class_of(MPI_Send(buffer, 1 << 30, MPI_INT, rank, 0, WORLD)), MPI_ERR_BUFFER);
    EQUAL(class_of(MPI_Send(NULL, 1, MPI_INT, rank, 0, WORLD)), MPI_ERR_BUFFER);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(void) {
    int gpus, active;
    unsigned flags;
    CUcontext own, other;
    CUdeviceptr memory;
    begin();
    MPI_Allreduce(MPI_IN_PLACE, values, N, MPI_INT, MPI_SUM, WORLD);
    EQUAL(cuDeviceGetCount(&gpus), CUDA_ERROR_NOT_INITIALIZED);

    /* A context of the program's own, and one in its place. Neither needs the primary one. */
    CUDA(cuInit(0));
    for (int i = 0; i < 2; i++) {
        CUDA(cuCtxCreate(&own, 0, 0));
        exchange_new(own);
        CUDA(cuDevicePrimaryCtxGetState(0, &flags, &active));
        CHECK(!active);
        CUDA(cuCtxDestroy(own));
    }

    use_gpu(rank + 1);
    CUDA(cuCtxGetCurrent(&other));
    exchange_new(NULL);
    CUdevice gpu = use_gpu(rank);
    exchange_new(other);
    CUDA(cuMemAllocManaged(&memory, sizeof values, CU_MEM_ATTACH_GLOBAL));
    exchange(memory, NULL);
    CUDA(cuMemAllocAsync(&memory, sizeof values, NULL));
    exchange(memory, other);
    refusals();

    int *pinned;
    CUDA(cuMemHostAlloc((void **)&pinned, sizeof *pinned, 0));
    *pinned = 1;
    MPI_Allreduce(MPI_IN_PLACE, pinned, 1, MPI_INT, MPI_SUM, WORLD);
    EQUAL(*pinned, size);

    /* As by cudaDeviceReset, which takes all that the library had there. */
    for (int i = 0; i < 2; i++) {
        MPI_Barrier(WORLD);
        CUDA(cuDevicePrimaryCtxReset(gpu));
        use_gpu(rank);
        if (i == 0) exchange_new(NULL);
    }
    return end();
}
