#include "members.h"

static int kind_of(MPI_Comm comm) {
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

static void lengths(void) {
    int dims[] = {0, 5, 0, 0};
    MPI_Dims_create(5 * 24, LENGTH(dims), dims);
    CHECK(!memcmp(dims, (int[]){4, 5, 3, 2}, sizeof dims));
    REFUSED(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
    REFUSED(MPI_Dims_create(4, 2, (int[]){-2, 0}), MPI_ERR_DIMS);
}

/* Two columns, periodic along the rows. An odd rank out gets no place. */
static void grid(void) {
    int rows = size / 2, dims[] = {rows, 2}, periods[] = {1, 0}, got[3][2], a, b;
    MPI_Comm made, cart, column;
    REFUSED(MPI_Cart_create(WORLD, 2, (int[]){size, 2}, periods, 0, &made), MPI_ERR_ARG);
    MPI_Cart_map(WORLD, 2, dims, periods, &a);
    EQUAL(a, rank < 2 * rows ? rank : MPI_UNDEFINED);
    MPI_Cart_create(WORLD, 2, dims, periods, 0, &made);
    CHECK((made == MPI_COMM_NULL) == (rank == 2 * rows));
    if (made == MPI_COMM_NULL) return;
    MPI_Comm_dup(made, &cart);
    MPI_Comm_free(&made);
    EQUAL(kind_of(cart), MPI_CART);
    MPI_Cartdim_get(cart, &a);
    EQUAL(a, 2);
    MPI_Cart_get(cart, 2, got[0], got[1], got[2]);
    CHECK(!memcmp(got, (int[]){rows, 2, 1, 0, rank / 2, rank % 2}, sizeof got));
    MPI_Cart_coords(cart, 2 * rows - 1, 2, got[0]);
    CHECK(got[0][0] == rows - 1 && got[0][1] == 1);
    MPI_Cart_rank(cart, (int[]){-1, 1}, &a);
    EQUAL(a, 2 * rows - 1);
    MPI_Cart_shift(cart, 0, rows + 1, &a, &b);
    EQUAL(a, (rank + 2 * rows - 2) % (2 * rows));
    EQUAL(b, (rank + 2) % (2 * rows));
    MPI_Cart_shift(cart, 1, 1, &a, &b);
    EQUAL(a, rank % 2 ? rank - 1 : MPI_PROC_NULL);
    EQUAL(b, rank % 2 ? MPI_PROC_NULL : rank + 1);

    MPI_Cart_sub(cart, (int[]){1, 0}, &column);
    MPI_Cart_get(column, 1, got[0], got[1], got[2]);
    CHECK(got[0][0] == rows && got[1][0] == 1 && got[2][0] == rank / 2);
    reaches(column, rows, rank % 2, 2);
    MPI_Cart_sub(cart, (int[]){0, 0}, &column);
    reaches(column, 1, rank, 0);

    REFUSED(MPI_Cart_rank(cart, (int[]){0, 2}, &a), MPI_ERR_ARG);
    REFUSED(MPI_Cart_coords(cart, size, 2, got[0]), MPI_ERR_RANK);
    REFUSED(MPI_Cart_get(cart, 1, got[0], got[1], got[2]), MPI_ERR_ARG);
    REFUSED(MPI_Cart_shift(cart, 2, 1, &a, &b), MPI_ERR_ARG);
    REFUSED(MPI_Graphdims_get(cart, &a, &b), MPI_ERR_TOPOLOGY);
    reaches(cart, 2 * rows, 0, 1);
}

/* Ranks 0 and 1 are neighbours, and rank 1 its own as well. */
static void graph(void) {
    int index[] = {1, 3}, edges[] = {1, 1, 0}, got_index[2], got[3], a, b;
    MPI_Comm made;
    REFUSED(MPI_Graph_create(WORLD, 2, (int[]){2, 1}, edges, 0, &made), MPI_ERR_ARG);
    REFUSED(MPI_Graph_create(WORLD, 2, index, (int[]){1, size + 1, 0}, 0, &made), MPI_ERR_ARG);
    MPI_Graph_map(WORLD, 2, index, edges, &a);
    EQUAL(a, rank < 2 ? rank : MPI_UNDEFINED);
    MPI_Graph_create(WORLD, 2, index, edges, 0, &made);
    CHECK((made == MPI_COMM_NULL) == (rank > 1));
    if (rank > 1) return;
    EQUAL(kind_of(made), MPI_GRAPH);
    MPI_Graphdims_get(made, &a, &b);
    CHECK(a == 2 && b == 3);
    MPI_Graph_get(made, 2, 3, got_index, got);
    CHECK(!memcmp(got_index, index, sizeof index) && !memcmp(got, edges, sizeof edges));
    MPI_Graph_neighbors_count(made, 1, &a);
    MPI_Graph_neighbors(made, 1, 3, got);
    CHECK(a == 2 && got[0] == 1 && got[1] == 0);
    REFUSED(MPI_Graph_neighbors_count(made, 2, &a), MPI_ERR_RANK);
    reaches(made, 2, 0, 1);
}

/* Checks a ring in which each edge weighs ten more than its source's rank. */
static void is_ring(MPI_Comm ring, int weighted) {
    int left = (rank + size - 1) % size, in, out, flag, source, destination, weights[] = {-1, -1};
    EQUAL(kind_of(ring), MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(ring, &in, &out, &flag);
    CHECK(in == 1 && out == 1 && flag == weighted);
    MPI_Dist_graph_neighbors(ring, 1, &source, weighted ? &weights[0] : MPI_UNWEIGHTED, 1, &destination, weighted ? &weights[1] : MPI_UNWEIGHTED);
    EQUAL(source, left);
    EQUAL(destination, (rank + 1) % size);
    if (weighted) CHECK(weights[0] == 10 + left && weights[1] == 10 + rank);
    reaches(ring, size, 0, 1);
}

static void distributed_graphs(void) {
    int left = (rank + size - 1) % size, right = (rank + 1) % size, one = 1;
    int sources[size], degrees[size], destinations[size], weights[size];
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, (int[]){10 + left}, 1, &right, (int[]){10 + rank}, MPI_INFO_NULL, 0, &ring);
    is_ring(ring, 1);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, MPI_UNWEIGHTED, 1, &right, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
    is_ring(ring, 0);
    MPI_Dist_graph_create(WORLD, 1, &left, &one, &rank, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
    is_ring(ring, 0);
    for (int i = 0; i < size; i++) {
        sources[i] = i;
        degrees[i] = 1;
        destinations[i] = (i + 1) % size;
        weights[i] = 10 + i;
    }
    MPI_Dist_graph_create(WORLD, rank ? 0 : size, sources, degrees, destinations, rank ? MPI_WEIGHTS_EMPTY : weights, MPI_INFO_NULL, 0, &ring);
    is_ring(ring, 1);
    REFUSED(MPI_Dist_graph_create(WORLD, -1, sources, degrees, destinations, weights, MPI_INFO_NULL, 0, &ring), MPI_ERR_ARG);
    REFUSED(MPI_Dist_graph_neighbors_count(WORLD, &one, &one, &one), MPI_ERR_TOPOLOGY);
}

int main(void) {
    begin();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EQUAL(kind_of(WORLD), MPI_UNDEFINED);
    lengths();
    grid();
    graph();
    distributed_graphs();
    return end();
}
