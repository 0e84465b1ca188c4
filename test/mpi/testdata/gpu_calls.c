/* Makes each kind of call with buffers on the host, and again with them on a GPU. The
 * results must be the same, whichever ranks and buffers are on which. */
#include "gpu.h"

enum { N = 3000, MOST_RANKS = 8, ROOM = 4 * N * MOST_RANKS };

static int left, right, counts[MOST_RANKS], places[MOST_RANKS], offsets[MOST_RANKS];
static MPI_Datatype column, backwards, columns[MOST_RANKS], ints[MOST_RANKS];
static MPI_Op affine;
static MPI_Comm ring;

#define IGNORE MPI_STATUS_IGNORE
#define CASE(name) static void name(int *in, int *out)
#define AWAIT(call, ...)                \
    do {                                \
        MPI_Request request;            \
        call(__VA_ARGS__, &request);    \
        MPI_Wait(&request, IGNORE);     \
    } while (0)

CASE(messages) {
    MPI_Request requests[2];
    MPI_Irecv(out, N, MPI_INT, left, 0, WORLD, &requests[0]);
    MPI_Ssend(in, N, MPI_INT, right, 0, WORLD);
    MPI_Irecv(out + N, N, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[1]);
    MPI_Send(in + 7, 3, MPI_INT, right, 1, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(in, 5, MPI_INT, 0, 2, out + 2 * N, 5, MPI_INT, 0, 2, MPI_COMM_SELF, IGNORE);
    MPI_Sendrecv_replace(out + 3 * N, N, MPI_INT, right, 3, left, 3, WORLD, IGNORE);
    AWAIT(MPI_Isendrecv_replace, out + 4 * N, 1, column, right, 4, left, 4, WORLD);
}

CASE(buffered_and_probed) {
    static char room[sizeof(int) * N + MPI_BSEND_OVERHEAD];
    void *detached;
    int bytes;
    MPI_Message message;
    MPI_Buffer_attach(room, sizeof room);
    MPI_Bsend(in, 1, column, right, 0, WORLD);
    MPI_Mprobe(left, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(out, N, MPI_INT, &message, IGNORE);
    MPI_Buffer_detach(&detached, &bytes);
}

CASE(persistent) {
    MPI_Request requests[3];
    MPI_Send_init(in, N, MPI_INT, right, 0, WORLD, &requests[0]);
    MPI_Recv_init(out, 1, column, left, 0, WORLD, &requests[1]);
    MPI_Allreduce_init(MPI_IN_PLACE, out + 2 * N, N, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[2]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(3, requests);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 3; i++) MPI_Request_free(&requests[i]);
}

CASE(derived_types) {
    MPI_Sendrecv(in, 1, column, right, 0, out + N, 1, backwards, left, 0, WORLD, IGNORE);
    MPI_Sendrecv(in + N, 1, backwards, 0, 0, out + 2 * N, 1, column, 0, 0, MPI_COMM_SELF, IGNORE);
    MPI_Sendrecv(in, 9, MPI_SHORT_INT, right, 0, out + 4 * N, 9, MPI_SHORT_INT, left, 0, WORLD, IGNORE);
    MPI_Aint addresses[2];
    MPI_Datatype absolute;
    MPI_Get_address(in + 50, &addresses[0]);
    MPI_Get_address(in + 1, &addresses[1]);
    MPI_Type_create_hindexed_block(2, 4, addresses, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Sendrecv(MPI_BOTTOM, 1, absolute, right, 0, out + 5 * N, 8, MPI_INT, left, 0, WORLD, IGNORE);
    MPI_Type_free(&absolute);
}

CASE(packing) {
    int position = 0, bytes = sizeof(int) * N;
    MPI_Aint external = 0;
    MPI_Pack(in, 1, column, out, bytes, &position, WORLD);
    position = 0;
    MPI_Unpack(in, bytes, &position, out + N, 1, column, WORLD);
    MPI_Pack_external("external32", in, 1, column, out + 3 * N, bytes, &external);
    external = 0;
    MPI_Unpack_external("external32", in, bytes, &external, out + 4 * N, 1, column);
}

CASE(broadcast) {
    MPI_Bcast(out, N, MPI_INT, size - 1, WORLD);
    AWAIT(MPI_Ibcast, out + N, 1, column, 0, WORLD);
}

CASE(gather) { MPI_Gather(in, 1, column, out, N, MPI_INT, 0, WORLD); }
CASE(gatherv) { AWAIT(MPI_Igatherv, in, counts[rank], MPI_INT, out, counts, places, MPI_INT, 0, WORLD); }
CASE(scatter) { MPI_Scatter(in, N, MPI_INT, out, 1, column, 0, WORLD); }
CASE(scatterv) { MPI_Scatterv(in, counts, places, MPI_INT, out, counts[rank], MPI_INT, size - 1, WORLD); }
CASE(allgather) { MPI_Allgather(in, N, MPI_INT, out, 1, column, WORLD); }
CASE(allgatherv) { MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, out, counts, places, MPI_INT, WORLD); }
CASE(alltoall) { AWAIT(MPI_Ialltoall, in, 1, column, out, N, MPI_INT, WORLD); }
CASE(alltoall_in_place) { MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, out, N, MPI_INT, WORLD); }

CASE(alltoallv) {
    int same[MOST_RANKS];
    for (int i = 0; i < size; i++) same[i] = counts[rank];
    MPI_Alltoallv(in, counts, places, MPI_INT, out, same, places, MPI_INT, WORLD);
}

CASE(alltoallw) {
    int ones[MOST_RANKS], all[MOST_RANKS];
    for (int i = 0; i < size; i++) {
        ones[i] = 1;
        all[i] = N;
    }
    MPI_Alltoallw(in, ones, offsets, columns, out, all, offsets, ints, WORLD);
}

CASE(neighbours) {
    MPI_Neighbor_alltoall(in, N, MPI_INT, out, 1, column, ring);
    AWAIT(MPI_Ineighbor_allgather, in, N, MPI_INT, out + 4 * N, N, MPI_INT, ring);
}

static void reductions(int *in, int *out, int n, MPI_Datatype type, MPI_Op op) {
    int some[MOST_RANKS];
    for (int i = 0; i < size; i++) some[i] = n / size;
    MPI_Allreduce(in, out, n, type, op, WORLD);
    AWAIT(MPI_Iallreduce, MPI_IN_PLACE, out + 2 * N, n, type, op, WORLD);
    MPI_Reduce(in, out + 4 * N, n, type, op, size - 1, WORLD);
    MPI_Scan(in, out + 6 * N, n, type, op, WORLD);
    MPI_Exscan(in, rank ? out + 8 * N : in + 8 * N, n, type, op, WORLD);
    MPI_Reduce_scatter(in, out + 10 * N, some, type, op, WORLD);
    MPI_Reduce_scatter_block(in, out + 12 * N, n / size, type, op, WORLD);
    MPI_Reduce_local(in, out + 14 * N, n, type, op);
}

CASE(sum) { reductions(in, out, N, MPI_INT, MPI_SUM); }
CASE(max_of_doubles) { reductions(in, out, N, MPI_DOUBLE, MPI_MAX); }
CASE(bitwise) { reductions(in, out, N, MPI_BYTE, MPI_BXOR); }
CASE(logical) { reductions(in, out, N, MPI_INT, MPI_LXOR); }
CASE(location) { reductions(in, out, N, MPI_2INT, MPI_MINLOC); }
CASE(padded_location) { reductions(in, out, N / 2, MPI_LONG_INT, MPI_MAXLOC); }
CASE(users_operation) { reductions(in, out, N, MPI_2INT, affine); }

static void accesses(int *in, MPI_Win window) {
    MPI_Win_fence(0, window);
    MPI_Put(in, 1, column, right, 0, N, MPI_INT, window);
    MPI_Get(in + 2 * N, N, MPI_INT, left, N, 1, column, window);
    MPI_Accumulate(in, N, MPI_INT, 0, 3 * N, 1, column, MPI_SUM, window);
    MPI_Accumulate(in, 9, MPI_2INT, 0, 8 * N, 9, MPI_2INT, MPI_MAXLOC, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    for (int target = 0; target < 2; target++) {
        int peer = target ? rank : right;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
        MPI_Get_accumulate(in, N, MPI_INT, in + 3 * N, 1, column, peer, 5 * N, N, MPI_INT, MPI_BXOR, window);
        MPI_Fetch_and_op(in + 1, in + 5 * N + target, MPI_INT, peer, 6 * N, MPI_SUM, window);
        MPI_Fetch_and_op(NULL, in + 6 * N, MPI_INT, peer, 7 * N, MPI_NO_OP, window);
        MPI_Win_flush(peer, window);
        MPI_Compare_and_swap(in + 2, in + 6 * N, in + 7 * N + target, MPI_INT, peer, 7 * N, window);
        AWAIT(MPI_Rget, in + (8 + target) * N, N, MPI_INT, peer, 0, N, MPI_INT, window);
        MPI_Win_unlock(peer, window);
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&window);
}

CASE(window) {
    MPI_Win window;
    MPI_Win_create(out, sizeof(int) * ROOM, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    accesses(in, window);
}

CASE(allocated_window) {
    MPI_Win window;
    int *part;
    MPI_Win_allocate(sizeof(int) * ROOM, sizeof(int), MPI_INFO_NULL, WORLD, &part, &window);
    for (int i = 0; i < ROOM; i++) part[i] = i + rank;
    accesses(in, window);
}

CASE(dynamic_window) {
    MPI_Win window;
    MPI_Aint own, theirs;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, out, sizeof(int) * ROOM);
    MPI_Get_address(out, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, left, 0, &theirs, 1, MPI_AINT, right, 0, WORLD, IGNORE);
    MPI_Win_fence(0, window);
    MPI_Put(in, N, MPI_INT, right, theirs, 1, column, window);
    MPI_Accumulate(in, N, MPI_INT, right, theirs + sizeof(int) * 2 * N, N, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_detach(window, out);
    MPI_Win_free(&window);
}

/* Composes maps x -> a x + b, on the host as a user's function may. */
static void compose(void *first, void *second, int *n, MPI_Datatype *type) {
    unsigned *f = first, *g = second;
    for (int i = 0; i < 2 * *n; i += 2) {
        g[i + 1] += g[i] * f[i + 1];
        g[i] *= f[i];
    }
}

static void fill(int buffers[2][ROOM]) {
    for (int i = 0; i < ROOM; i++) {
        buffers[0][i] = (i * 31 + rank * 17) % 101;
        buffers[1][i] = (i * 13 + rank * 5) % 89;
    }
}

static void compare(const char *name, void (*calls)(int *, int *)) {
    static int want[2][ROOM], got[2][ROOM];
    fill(want);
    calls(want[0], want[1]);
    /* Bit 0 puts the first buffer on the GPU, and bit 1 the second. */
    int choices[] = {3, rank % 2 ? 3 : 0, 1 + rank % 2};
    for (int c = 0; c < LENGTH(choices); c++) {
        int *buffers[2];
        fill(got);
        for (int b = 0; b < 2; b++) buffers[b] = choices[c] >> b & 1 ? on_gpu(got[b], sizeof got[b]) : got[b];
        calls(buffers[0], buffers[1]);
        for (int b = 0; b < 2; b++) {
            if (buffers[b] != got[b]) {
                download(got[b], buffers[b], sizeof got[b]);
                CUDA(cuMemFree((CUdeviceptr)buffers[b]));
            }
            for (int i = 0; i < ROOM; i++) {
                if (got[b][i] != want[b][i]) fprintf(stderr, "%s, choice %d: element %d of buffer %d differs\n", name, c, i, b);
                EQUAL(got[b][i], want[b][i]);
            }
        }
    }
}

#define COMPARE(name) \
    if (argc < 2 || !strcmp(argv[1], #name)) compare(#name, name)

int main(int argc, char **argv) {
    begin();
    CHECK(size <= MOST_RANKS);
    use_gpu(rank);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    MPI_Type_vector(N, 1, 2, MPI_INT, &column);
    MPI_Type_vector(N, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&column);
    MPI_Type_commit(&backwards);
    MPI_Op_create(compose, 0, &affine);
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    for (int i = 0; i < size; i++) {
        counts[i] = N - 100 * i;
        places[i] = 2 * N * (size - 1 - i);
        offsets[i] = sizeof(int) * places[i];
        columns[i] = column;
        ints[i] = MPI_INT;
    }
    COMPARE(messages);
    COMPARE(buffered_and_probed);
    COMPARE(persistent);
    COMPARE(derived_types);
    COMPARE(packing);
    COMPARE(broadcast);
    COMPARE(gather);
    COMPARE(gatherv);
    COMPARE(scatter);
    COMPARE(scatterv);
    COMPARE(allgather);
    COMPARE(allgatherv);
    COMPARE(alltoall);
    COMPARE(alltoall_in_place);
    COMPARE(alltoallv);
    COMPARE(alltoallw);
    COMPARE(neighbours);
    COMPARE(sum);
    COMPARE(max_of_doubles);
    COMPARE(bitwise);
    COMPARE(logical);
    COMPARE(location);
    COMPARE(padded_location);
    COMPARE(users_operation);
    COMPARE(window);
    COMPARE(allocated_window);
    COMPARE(dynamic_window);
    return end();
}
