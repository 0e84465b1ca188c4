/* A library that stands between a program and its MPI. */
#include <mpi.h>
#include <stdio.h>

int MPI_Finalize(void) {
    puts("profiled");
    return PMPI_Finalize();
}
