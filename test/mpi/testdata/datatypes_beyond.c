/* Packs datatypes in a GPU's memory, and makes mistakes that only goclust is sure to refuse. */
#include <cuda.h>

#include "check.h"

static void on_a_gpu(void) {
    CUcontext context;
    CUdeviceptr first, second;
    EQUAL(cuInit(0), CUDA_SUCCESS);
    EQUAL(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    EQUAL(cuCtxSetCurrent(context), CUDA_SUCCESS);
    EQUAL(cuMemAlloc(&first, 64), CUDA_SUCCESS);
    EQUAL(cuMemAlloc(&second, 64), CUDA_SUCCESS);
    int values[] = {0, 1, 2, 3, 4}, got[5], position = 0;
    cuMemcpyHtoD(first, values, sizeof values);

    MPI_Datatype t;
    MPI_Type_vector(3, 1, -2, MPI_INT, &t);
    MPI_Type_commit(&t);
    EQUAL(MPI_Pack((int *)first + 4, 1, t, (void *)second, 64, &position, WORLD), MPI_SUCCESS);
    position = 0;
    EQUAL(MPI_Unpack((void *)second, 64, &position, got, 3, MPI_INT, WORLD), MPI_SUCCESS);
    CHECK(got[0] == 4 && got[1] == 2 && got[2] == 0);
    MPI_Aint at = 0;
    EQUAL(MPI_Unpack_external("external32", "\0\0\0\7\0\0\0\6\0\0\0\5", 12, &at, (int *)first + 4, 1, t), MPI_SUCCESS);
    cuMemcpyDtoH(got, first, sizeof got);
    CHECK(got[0] == 5 && got[1] == 1 && got[2] == 6 && got[4] == 7);
    MPI_Type_free(&t);

    /* Two allocations may make one buffer, but not with the host's memory on either side. */
    static int low;
    MPI_Aint places[][3] = {{second, first, first + 4}, {(MPI_Aint)&low, first, (MPI_Aint)values}, {first, second, (MPI_Aint)values}};
    for (int i = 0; i < LENGTH(places); i++) {
        MPI_Type_create_hindexed_block(3, 1, places[i], MPI_INT, &t);
        MPI_Type_commit(&t);
        position = 0;
        EQUAL(class_of(MPI_Pack(MPI_BOTTOM, 1, t, got, sizeof got, &position, WORLD)), i ? MPI_ERR_BUFFER : MPI_SUCCESS);
        CHECK(got[0] == 4 && got[1] == 5 && got[2] == 1);
        MPI_Type_free(&t);
    }
}

static void mistakes(void) {
    MPI_Datatype t;
    long values[2] = {1L << 40}, packed[2];
    int position = 9;
    EQUAL(class_of(MPI_Pack(values, 1, MPI_LONG, packed, 16, &position, WORLD)), MPI_ERR_TRUNCATE);
    EQUAL(class_of(MPI_Unpack(packed, 16, &position, values, 1, MPI_LONG, WORLD)), MPI_ERR_TRUNCATE);
    EQUAL(position, 9);
    MPI_Aint at = 0;
    EQUAL(class_of(MPI_Pack_external("external32", values, 1, MPI_LONG, packed, 16, &at)), MPI_ERR_CONVERSION);
    EQUAL(class_of(MPI_Pack_external("internal", values, 1, MPI_INT, packed, 16, &at)), MPI_ERR_UNSUPPORTED_DATAREP);
    EQUAL(class_of(MPI_Type_vector_c(1LL << 40, 1, 1LL << 40, MPI_INT, &t)), MPI_ERR_ARG);
    EQUAL(class_of(MPI_Type_create_f90_real(34, 1, &t)), MPI_ERR_OTHER);
    EQUAL(class_of(MPI_Type_create_subarray(1, (int[]){4}, (int[]){3}, (int[]){2}, MPI_ORDER_C, MPI_INT, &t)), MPI_ERR_ARG);
    EQUAL(class_of(MPI_Send_c(values, 1LL << 61, MPI_LONG, 0, 0, WORLD)), MPI_ERR_COUNT);

    MPI_Type_vector(2, 1, 0, MPI_INT, &t);
    MPI_Type_commit(&t);
    position = 0;
    CHECK(MPI_Unpack(packed, 16, &position, values, 1, t, WORLD) != MPI_SUCCESS);
    MPI_Datatype stale = t;
    MPI_Type_free(&t);
    EQUAL(class_of(MPI_Type_free(&stale)), MPI_ERR_TYPE);
}

/* external32 has binary128, whatever the machine's long double is. */
static void long_double(void) {
    long double value = -1.5L, back = 0;
    unsigned char packed[16], want[16] = {0xbf, 0xff, 0x80};
    MPI_Aint at = 0;
    MPI_Pack_external("external32", &value, 1, MPI_LONG_DOUBLE, packed, 16, &at);
    CHECK(memcmp(packed, want, 16) == 0);
    at = 0;
    MPI_Unpack_external("external32", packed, 16, &at, &back, 1, MPI_LONG_DOUBLE);
    EQUAL(back, value);
}

int main(void) {
    begin();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    on_a_gpu();
    mistakes();
    long_double();
    return end();
}
