/* A program of MPI. Its argument says how rank 1 goes wrong, if it does. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
	const char *fault = argc > 1 ? argv[1] : "";
	int rank, size, local, sum, found, *program;
	MPI_Comm host, children;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &found);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
	MPI_Comm_size(host, &local);
	MPI_Comm_free(&host);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

	if (rank == 1 && strcmp(fault, "abort") == 0)
		MPI_Abort(MPI_COMM_WORLD, 42);
	if (rank == 1 && strcmp(fault, "quit") == 0)
		exit(0);
	if (rank == 1 && strcmp(fault, "spawn") == 0) {
		char *names[] = {"true", "true"};
		int counts[] = {1, 1};
		MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
		MPI_Comm_spawn_multiple(2, names, MPI_ARGVS_NULL, counts, infos, 0, MPI_COMM_SELF, &children, MPI_ERRCODES_IGNORE);
	}
	if (*fault)
		pause();

	/* MPICH turns buffering off, and the line must not go out in pieces. */
	char line[100];
	int length = snprintf(line, sizeof line, "rank %d of %d, %d here, program %d, sum %d\n", rank, size, local, found ? *program : -1, sum);
	return write(1, line, length) != length || MPI_Finalize();
}
