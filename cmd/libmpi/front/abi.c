/* The calls that describe the ABI of the front which has them. */
#include <stdio.h>

#include "core.h"
#include "mpi.h"

#ifndef MPI_ABI_VERSION
#define MPI_ABI_VERSION (-1)
#define MPI_ABI_SUBVERSION (-1)
#endif

int PMPI_Abi_get_version(int *abi_major, int *abi_minor) {
    *abi_major = MPI_ABI_VERSION;
    *abi_minor = MPI_ABI_SUBVERSION;
    return MPI_SUCCESS;
}
ALIAS(MPI_Abi_get_version);

int PMPI_Abi_get_info(MPI_Info *info) {
    static const struct {
        const char *key;
        size_t bytes;
    } sizes[] = {{"mpi_aint_size", sizeof(MPI_Aint)}, {"mpi_count_size", sizeof(MPI_Count)}, {"mpi_offset_size", sizeof(MPI_Offset)}};
    int code = PMPI_Info_create(info);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && code == MPI_SUCCESS; i++) {
        char value[24];
        snprintf(value, sizeof value, "%zu", sizes[i].bytes);
        code = PMPI_Info_set(*info, sizes[i].key, value);
    }
    return code;
}
ALIAS(MPI_Abi_get_info);
