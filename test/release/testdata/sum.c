/* Counts the ranks, and names the library. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, length, ranks = 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Get_library_version(library, &length);
    if (rank == 0) printf("%d from %s\n", ranks, library);
    return MPI_Finalize();
}
