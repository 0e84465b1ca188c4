// overlap MIB TIMES TESTS does what rank.go does, with TESTS calls of MPI_Test spread
// over the computation.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile double sink;

static void compute(long steps) {
	double x = sink;
	for (long i = 0; i < steps; i++)
		x = x * 0.999 + 1;
	sink = x;
}

static double slower(double seconds) {
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return seconds;
}

static double together(void) {
	slower(0);
	return MPI_Wtime();
}

// alone times a computation in the thread's own time, which leaves out a progress thread.
static double alone(long steps) {
	struct timespec start, end;
	together();
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	compute(steps);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	return slower(end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec));
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	int rank, count = atoi(argv[1]) << 18, times = atoi(argv[2]), tests = atoi(argv[3]);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	float *src = calloc(count, sizeof *src), *dst = calloc(count, sizeof *dst);
	for (int i = 0; i < count; i++)
		src[i] = i % 1000 + rank;

	const long trial_steps = 10000000;
	double per_step = alone(trial_steps) / trial_steps;
	for (int i = 0; i <= times; i++) { // the first warms up
		double start = together();
		MPI_Allreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
		double blocking = slower(MPI_Wtime() - start);
		long steps = blocking / per_step;
		double work = alone(steps);
		per_step = work / steps;
		dst[count - 1] = 0;

		MPI_Request request;
		double away = 0;
		start = together();
		MPI_Iallreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
		for (int part = 0, done; part <= tests; part++) {
			if (part > 0)
				MPI_Test(&request, &done, MPI_STATUS_IGNORE);
			double left = MPI_Wtime();
			compute(steps / (tests + 1));
			away += MPI_Wtime() - left;
		}
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		double took = MPI_Wtime() - start;
		double both = slower(took), in_calls = slower(took - away);
		if (dst[count - 1] != 2 * ((count - 1) % 1000) + 1)
			MPI_Abort(MPI_COMM_WORLD, 1);
		if (i > 0 && rank == 0)
			printf("%g %g %g %g\n", blocking, work, both, in_calls);
	}
	MPI_Finalize();
}
