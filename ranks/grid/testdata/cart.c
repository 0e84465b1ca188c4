// Prints what an MPI makes of grids, in the words of peers_test.go.
#include <mpi.h>
#include <stdio.h>

static FILE *out;

static void list(const int *values, int n) {
	fputs(" [", out);
	for (int i = 0; i < n; i++) fprintf(out, i ? " %d" : "%d", values[i]);
	fputs("]", out);
}

static int named(int rank) { return rank == MPI_PROC_NULL ? -1 : rank; }

static void print_dims(void) {
	for (int size = 1; size <= 5000; size++)
		for (int n = 1; n <= 5; n++) {
			int dims[5] = {0};
			if (n == 5) dims[1] = size % 3 ? 1 : 3;
			MPI_Dims_create(size, n, dims);
			fputs("dims", out);
			list(dims, n);
			fputs("\n", out);
		}
}

// Dimension i is periodic if bit i of wraps is set.
static void print_grid(int size, int rank, int n, int wraps) {
	int dims[3] = {0}, periodic[3], coords[3], beyond[3], kept[3], got[6], sent[6], members[64], count, found;
	MPI_Comm grid, sub;
	for (int i = 0; i < n; i++) periodic[i] = wraps >> i & 1;
	MPI_Dims_create(size, n, dims);
	MPI_Cart_create(MPI_COMM_WORLD, n, dims, periodic, 0, &grid);
	MPI_Cart_coords(grid, rank, n, coords);
	for (int i = 0; i < n; i++) beyond[i] = coords[i] - 5 * periodic[i];
	MPI_Cart_rank(grid, beyond, &found);
	fprintf(out, "grid %d", found);
	list(coords, n);
	for (int i = 0; i < n; i++)
		for (int steps = -4; steps <= 4; steps++) {
			int from, to;
			MPI_Cart_shift(grid, i, steps, &from, &to);
			fprintf(out, " %d>%d", named(from), named(to));
		}
	for (int i = 0; i < 2 * n; i++) {
		sent[i] = 10 * rank + i;
		got[i] = -1;
	}
	MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, grid);
	list(got, 2 * n);
	for (int i = 0; i < n; i++) kept[i] = i != 1;
	MPI_Cart_sub(grid, kept, &sub);
	MPI_Comm_size(sub, &count);
	MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, sub);
	list(members, count);
	fputs("\n", out);
	MPI_Comm_free(&sub);
	MPI_Comm_free(&grid);
}

int main(void) {
	int size, rank;
	char name[32];
	MPI_Init(0, 0);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(name, sizeof name, "rank%d", rank);
	if (!(out = fopen(name, "w"))) MPI_Abort(MPI_COMM_WORLD, 1);
	if (rank == 0) print_dims();
	for (int n = 2; n <= 3; n++)
		for (int wraps = 0; wraps < 1 << n; wraps++) print_grid(size, rank, n, wraps);
	fclose(out);
	return MPI_Finalize();
}
