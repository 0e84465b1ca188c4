#include "members.h"

enum { MOST = 4, UNTOUCHED = -1 };
enum form { BLOCKING, STARTED, PERSISTENT };

/* Block i comes from the rank sources[i], where it was block origins[i]. */
struct neighbors {
    MPI_Comm comm;
    int count, sources[MOST], origins[MOST];
};

static int out[2 * MOST], in[2 * MOST];

static void fill(int round) {
    for (int i = 0; i < 2 * MOST; i++) {
        out[i] = 1000 * round + 10 * rank + i;
        in[i] = UNTOUCHED;
    }
}

#define EXCHANGE(form, name, ...)                                  \
    do {                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                    \
        fill(1);                                                   \
        if (form == BLOCKING) MPI_Neighbor_##name(__VA_ARGS__);    \
        if (form == STARTED) MPI_Ineighbor_##name(__VA_ARGS__, &request); \
        if (form == PERSISTENT) MPI_Neighbor_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
        for (int round = 2; form == PERSISTENT && round > 0; round--) { \
            fill(round);                                           \
            MPI_Start(&request);                                   \
            MPI_Wait(&request, MPI_STATUS_IGNORE);                 \
        }                                                          \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                     \
        if (form == PERSISTENT) MPI_Request_free(&request);        \
    } while (0)

/* Checks that block i lies at in[at[i]], and was taken from out[stride * its origin]. */
static void arrived(const struct neighbors *n, const int *at, int stride) {
    int want[2 * MOST];
    for (int i = 0; i < 2 * MOST; i++) want[i] = UNTOUCHED;
    for (int i = 0; i < n->count; i++) {
        if (n->sources[i] != MPI_PROC_NULL) want[at[i]] = 1000 + 10 * n->sources[i] + stride * n->origins[i];
    }
    for (int i = 0; i < 2 * MOST; i++) EQUAL(in[i], want[i]);
}

static void exchanges(struct neighbors *n) {
    int ones[] = {1, 1, 1, 1}, in_order[] = {0, 1, 2, 3}, spaced[] = {0, 2, 4, 6}, reversed[] = {7, 5, 3, 1};
    MPI_Aint spaced_bytes[MOST], reversed_bytes[MOST];
    MPI_Datatype wide, types[MOST];
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &wide);
    MPI_Type_commit(&wide);
    for (int i = 0; i < MOST; i++) {
        spaced_bytes[i] = spaced[i] * sizeof(int);
        reversed_bytes[i] = reversed[i] * sizeof(int);
        types[i] = i % 2 ? wide : MPI_INT;
    }
    for (enum form form = BLOCKING; form <= PERSISTENT; form++) {
        EXCHANGE(form, allgather, out, 1, MPI_INT, in, 1, wide, n->comm);
        arrived(n, spaced, 0);
        EXCHANGE(form, allgatherv, out, 1, MPI_INT, in, ones, reversed, MPI_INT, n->comm);
        arrived(n, reversed, 0);
        EXCHANGE(form, alltoall, out, 1, wide, in, 1, MPI_INT, n->comm);
        arrived(n, in_order, 2);
        EXCHANGE(form, alltoallv, out, ones, in_order, wide, in, ones, reversed, MPI_INT, n->comm);
        arrived(n, reversed, 2);
        EXCHANGE(form, alltoallw, out, ones, spaced_bytes, types, in, ones, reversed_bytes, types, n->comm);
        arrived(n, reversed, 2);
    }
    MPI_Count large_ones[] = {1, 1, 1, 1};
    fill(1);
    MPI_Neighbor_alltoallw_c(out, large_ones, spaced_bytes, types, in, large_ones, reversed_bytes, types, n->comm);
    arrived(n, reversed, 2);
    MPI_Type_free(&wide);
}

/* On one or two ranks, the same is the neighbour on both sides. */
static void on_a_grid(int periodic) {
    struct neighbors n = {.count = 4, .origins = {1, 0, 3, 2}};
    MPI_Cart_create(WORLD, 2, (int[]){size, 1}, (int[]){periodic, periodic}, 0, &n.comm);
    for (int d = 0; d < 2; d++) MPI_Cart_shift(n.comm, d, 1, &n.sources[2 * d], &n.sources[2 * d + 1]);
    exchanges(&n);
    MPI_Comm_free(&n.comm);
}

static void on_a_directed_ring(void) {
    int right = (rank + 1) % size;
    struct neighbors n = {.count = 1, .sources = {(rank + size - 1) % size}};
    MPI_Dist_graph_create_adjacent(WORLD, 1, n.sources, MPI_UNWEIGHTED, 1, &right, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &n.comm);
    exchanges(&n);

    /* Ranks may start persistent ones in different orders, even after freeing the communicator. */
    MPI_Request requests[2];
    fill(0);
    for (int i = 0; i < 2; i++) MPI_Neighbor_allgather_init(&out[i], 1, MPI_INT, &in[i], 1, MPI_INT, n.comm, MPI_INFO_NULL, &requests[i]);
    MPI_Comm_free(&n.comm);
    for (int i = 0; i < 2; i++) MPI_Start(&requests[(i + rank) % 2]);
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
        EQUAL(in[i], 10 * n.sources[0] + i);
    }
}

static void on_a_graph(void) {
    int index[size], edges[size];
    for (int i = 0; i < size; i++) {
        index[i] = i + 1;
        edges[i] = size - 1 - i;
    }
    struct neighbors n = {.count = 1, .sources = {edges[rank]}};
    MPI_Graph_create(WORLD, size, index, edges, 0, &n.comm);
    exchanges(&n);
    MPI_Comm_set_errhandler(n.comm, MPI_ERRORS_RETURN);
    REFUSED(MPI_Neighbor_alltoall(out, -1, MPI_INT, in, 1, MPI_INT, n.comm), MPI_ERR_COUNT);
    REFUSED(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_DATATYPE_NULL, n.comm), MPI_ERR_TYPE);
    exchanges(&n);
    MPI_Comm_free(&n.comm);
}

int main(void) {
    begin();
    on_a_grid(0);
    on_a_grid(1);
    on_a_directed_ring();
    on_a_graph();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REFUSED(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
    return end();
}
