// overlap MIB TIMES TESTS does what rank.go does, with TESTS calls of MPI_Test spread
// over the computation.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void compute(double seconds) {
	const double gap = 2e-6;
	for (double had = 0, last = MPI_Wtime(); had < seconds;) {
		double now = MPI_Wtime();
		if (now - last < gap)
			had += now - last;
		last = now;
	}
}

static double slower(double seconds) {
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return seconds;
}

static double together(void) {
	slower(0);
	return MPI_Wtime();
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	int rank, count = atoi(argv[1]) << 18, times = atoi(argv[2]), tests = atoi(argv[3]);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	float *src = calloc(count, sizeof *src), *dst = calloc(count, sizeof *dst);
	for (int i = 0; i < count; i++)
		src[i] = i % 1000 + rank;

	for (int i = 0; i <= times; i++) { // the first warms up
		double start = together();
		MPI_Allreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
		double blocking = slower(MPI_Wtime() - start);
		dst[count - 1] = 0;

		MPI_Request request;
		double away = 0;
		start = together();
		MPI_Iallreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
		for (int part = 0, done; part <= tests; part++) {
			if (part > 0)
				MPI_Test(&request, &done, MPI_STATUS_IGNORE);
			double left = MPI_Wtime();
			compute(blocking / (tests + 1));
			away += MPI_Wtime() - left;
		}
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		double took = MPI_Wtime() - start;
		double both = slower(took), in_calls = slower(took - away);
		if (dst[count - 1] != 2 * ((count - 1) % 1000) + 1)
			MPI_Abort(MPI_COMM_WORLD, 1);
		if (i > 0 && rank == 0)
			printf("%g %g %g\n", blocking, both, in_calls);
	}
	MPI_Finalize();
}
