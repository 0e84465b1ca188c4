/* Says whose library it runs on. With an argument, the last rank fails unless the job has been restarted. */
#include "check.h"

int main(int argc, char **argv) {
    begin();
    if (argc > 1 && rank == size - 1 && !strcmp(getenv("TORCHELASTIC_RESTART_COUNT"), "0")) exit(3);
    MPI_Barrier(WORLD); /* so that none prints in a job that fails */
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, found, *program, token = rank;
    MPI_Get_library_version(library, &length);
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &program, &found);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
    EQUAL(token, (rank + size - 1) % size);
    printf("%.7s %d/%d program %d\n", library, rank, size, found ? *program : 0);
    MPI_Finalize();
    return 0;
}
