/* Exchanges device buffers among all ranks, each on the first GPU that it sees. */
#include "gpu.h"

int main(void) {
    begin();
    int gpus;
    CUuuid id;
    CUDA(cuDeviceGetUuid(&id, use_gpu(0)));
    CUDA(cuDeviceGetCount(&gpus));
    printf("rank %d sees %d GPU, %02x\n", rank, gpus, (unsigned char)id.bytes[0]);
    for (int n = 1; n <= 1 << 20; n *= 32) {
        size_t bytes = sizeof(int) * n * size;
        int *values = malloc(bytes);
        for (int i = 0; i < n * size; i++) values[i] = i * size + rank;
        int *sent = on_gpu(values, bytes), *received = on_gpu(values, bytes);
        MPI_Alltoall(sent, n, MPI_INT, received, n, MPI_INT, WORLD);
        download(values, received, bytes);
        for (int i = 0; i < n * size; i++) EQUAL(values[i], (rank * n + i % n) * size + i / n);
        CUDA(cuMemFree((CUdeviceptr)sent));
        CUDA(cuMemFree((CUdeviceptr)received));
        free(values);
    }
    return end();
}
