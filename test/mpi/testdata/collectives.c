/* The collectives that only move data, in each form, with datatypes that differ between the two ends. */
#include "forms.h"

enum { LONGEST = 3000, ROOM = 2 * MOST_RANKS * (2 * LONGEST + 1), UNTOUCHED = -1, ALL = -1 };

/* By stride: an int, and an int with a gap after it. */
static MPI_Datatype spaced[3];

/* A buffer with a block for each peer. It is passed by its middle, so displacements may be negative. */
struct side {
    int memory[2 * ROOM], *buf, stride, reach;
    MPI_Datatype type, types[MOST_RANKS];
    int counts[MOST_RANKS], displs[MOST_RANKS], byte_displs[MOST_RANKS];
};

static struct side out, in, want;
static int length, uneven, in_place;

/* Ranks are those of WORLD, or ALL. A pair's count is the same both ways, as MPI_IN_PLACE needs. */
static int count_of(int from, int to) { return uneven ? (from + to + 2) % 3 * length : length; }

static int value_of(int from, int to, int i) { return ((from + 1) * 20 + to + 1) * 10000 + i; }

static void wipe(struct side *s, int stride) {
    s->buf = s->memory + ROOM;
    s->stride = stride;
    s->type = spaced[stride];
    s->reach = stride * size * (2 * length + 1);
    for (int i = -s->reach; i < s->reach; i++) s->buf[i] = UNTOUCHED;
}

static void fill(struct side *s, int displ, int from, int to) {
    for (int i = 0; i < count_of(from, to); i++) s->buf[(displ + i) * s->stride] = value_of(from, to, i);
}

/* Uneven blocks run backwards, with gaps. */
static void arrange(struct side *s, int other) {
    int at = length;
    for (int p = 0; p < peers; p++) {
        s->counts[p] = count_of(first_peer + p, other);
        at -= s->counts[p] + 1;
        s->displs[p] = uneven ? at : p * length;
        s->byte_displs[p] = s->displs[p] * s->stride * (int)sizeof(int);
        s->types[p] = s->type;
    }
}

static void prepare(int strides) {
    wipe(&out, 1 + strides / 2);
    wipe(&in, 1 + strides % 2);
    wipe(&want, in.stride);
}

static void compare(void) {
    for (int i = -in.reach; i < in.reach; i++) EQUAL(in.buf[i], want.buf[i]);
}

static void bcast(int root) {
    wipe(&in, 1 + rank % 2);
    wipe(&want, in.stride);
    if (rank == root) fill(&in, 0, root, ALL);
    if (rank == root || is_peer(root)) fill(&want, 0, root, ALL);
    CALL(Bcast, Ibcast, in.buf, count_of(root, ALL), in.type, root_for(root), comm);
    compare();
}

/* Prepares for a gather, and returns its sendbuf. */
static void *gathering(int to) {
    fill(&out, 0, rank, to);
    if (to != ALL && to != rank) return out.buf;
    arrange(&in, to);
    for (int p = 0; p < peers; p++) fill(&want, in.displs[p], first_peer + p, to);
    if (!in_place) return out.buf;
    fill(&in, in.displs[rank], rank, to);
    return MPI_IN_PLACE;
}

static void gather(int root) {
    void *sendbuf = gathering(root);
    int count = count_of(rank, root);
    if (rank != root && uneven) {
        CALL(Gatherv, Igatherv, sendbuf, count, out.type, NULL, NULL, NULL, MPI_DATATYPE_NULL, root_for(root), comm);
    } else if (rank != root) {
        CALL(Gather, Igather, sendbuf, count, out.type, NULL, 0, MPI_DATATYPE_NULL, root_for(root), comm);
    } else if (uneven) {
        CALL(Gatherv, Igatherv, sendbuf, count, out.type, in.buf, in.counts, in.displs, in.type, root_for(root), comm);
    } else {
        CALL(Gather, Igather, sendbuf, count, out.type, in.buf, length, in.type, root_for(root), comm);
    }
    compare();
}

static void allgather(void) {
    void *sendbuf = gathering(ALL);
    if (uneven) {
        CALL(Allgatherv, Iallgatherv, sendbuf, count_of(rank, ALL), out.type, in.buf, in.counts, in.displs, in.type, comm);
    } else {
        CALL(Allgather, Iallgather, sendbuf, length, out.type, in.buf, length, in.type, comm);
    }
    compare();
}

static void scatter(int root) {
    void *recvbuf = in_place && rank == root ? MPI_IN_PLACE : in.buf;
    void *sendbuf = rank == root ? out.buf : NULL;
    arrange(&out, root);
    for (int p = 0; p < peers; p++) fill(&out, out.displs[p], root, first_peer + p);
    if (is_peer(root) && recvbuf != MPI_IN_PLACE) fill(&want, 0, root, rank);
    if (uneven) {
        CALL(Scatterv, Iscatterv, sendbuf, out.counts, out.displs, out.type, recvbuf, count_of(root, rank), in.type, root_for(root), comm);
    } else {
        CALL(Scatter, Iscatter, sendbuf, length, out.type, recvbuf, length, in.type, root_for(root), comm);
    }
    compare();
}

static void alltoall(int typed) {
    struct side *source = in_place ? &in : &out;
    void *sendbuf = in_place ? MPI_IN_PLACE : out.buf;
    arrange(&out, rank);
    arrange(&in, rank);
    for (int p = 0; p < peers; p++) {
        fill(source, source->displs[p], rank, first_peer + p);
        fill(&want, in.displs[p], first_peer + p, rank);
    }
    if (typed) {
        CALL(Alltoallw, Ialltoallw, sendbuf, out.counts, out.byte_displs, out.types, in.buf, in.counts, in.byte_displs, in.types, comm);
    } else if (uneven) {
        CALL(Alltoallv, Ialltoallv, sendbuf, out.counts, out.displs, out.type, in.buf, in.counts, in.displs, in.type, comm);
    } else {
        CALL(Alltoall, Ialltoall, sendbuf, length, out.type, in.buf, length, in.type, comm);
    }
    compare();
}

static void each_collective(int strides, int root) {
    CALL(Barrier, Ibarrier, comm);
    bcast(root);
    prepare(strides);
    gather(root);
    prepare(strides);
    scatter(root);
    prepare(strides);
    allgather();
    for (int typed = 0; typed < 2; typed++) {
        prepare(strides);
        alltoall(typed);
    }
}

/* Forms, strides and roots take turns, since every combination would take too long. */
static void each_case(void) {
    static const int lengths[] = {0, 3, LONGEST};
    int turn = 0;
    for (int l = 0; l < LENGTH(lengths); l++) {
        length = lengths[l];
        for (uneven = 0; uneven < 2; uneven++) {
            for (in_place = 0; in_place < 2 - inter; in_place++) {
                for (int strides = 0; strides < (length ? 4 : 1); strides++) {
                    form = turn % FORMS;
                    each_collective(strides, turn++ % size);
                }
            }
        }
    }
}

static void large_forms(void) {
    MPI_Count counts[MOST_RANKS];
    MPI_Aint displs[MOST_RANKS];
    int all[MOST_RANKS];
    for (int p = 0; p < size; p++) {
        counts[p] = 1;
        displs[p] = size - 1 - p;
    }
    MPI_Allgatherv_c(&rank, 1, MPI_INT, all, counts, displs, MPI_INT, WORLD);
    for (int p = 0; p < size; p++) EQUAL(all[p], size - 1 - p);
    MPI_Bcast_c(NULL, 0, MPI_INT, 0, WORLD);
    MPI_Alltoall_c(NULL, 0, MPI_INT, NULL, 0, MPI_INT, WORLD);
}

/* A transpose: the columns interleave, since each has the extent of one int. */
static void columns(void) {
    int matrix[3][size], column[3] = {rank, rank + 100, rank + 200}, ones[size], displs[size];
    MPI_Datatype vector, narrow;
    MPI_Type_vector(3, 1, size, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, sizeof(int), &narrow);
    MPI_Type_commit(&narrow);
    for (int p = 0; p < size; p++) {
        ones[p] = 1;
        displs[p] = size - 1 - p;
    }
    MPI_Request request;
    MPI_Iallgatherv(column, 3, MPI_INT, matrix, ones, displs, narrow, WORLD, &request);
    MPI_Type_free(&vector);
    MPI_Type_free(&narrow);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3 * size; i++) EQUAL(matrix[i / size][i % size], i / size * 100 + size - 1 - i % size);
}

/* The standard forbids blocks that overlap, but programs gather ghost cells so. */
static void ghosts(void) {
    int cells[2] = {rank, rank + 1}, all[size + 1], twos[size], displs[size];
    for (int p = 0; p < size; p++) {
        twos[p] = 2;
        displs[p] = p;
    }
    MPI_Gatherv(cells, 2, MPI_INT, all, twos, displs, MPI_INT, 0, WORLD);
    for (int i = 0; i <= size && rank == 0; i++) EQUAL(all[i], i);
}

/* Persistent collectives read their buffers at each start, and ranks may start them in any order. */
static void restarts(void) {
    int spread[2 * size], own_pair[2], word, ones[size], displs[size];
    MPI_Request requests[2];
    for (int p = 0; p < size; p++) {
        ones[p] = 1;
        displs[p] = p;
    }
    MPI_Scatterv_init(spread, ones, displs, spaced[2], own_pair, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(&word, 1, MPI_INT, size - 1, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 2 * size; i++) spread[i] = 100 * round + i;
        word = round + rank;
        MPI_Start(&requests[rank % 2]);
        MPI_Start(&requests[1 - rank % 2]);
        for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EQUAL(own_pair[0], 100 * round + 2 * rank);
        EQUAL(word, round + size - 1);
    }
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
}

/* Many at once, among blocking ones, on a communicator that is freed before they end. */
static void overlapping(void) {
    enum { MANY = 20 };
    int words[MANY];
    MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++) {
        words[i] = rank;
        MPI_Ibcast(&words[i], 1, MPI_INT, root_for(i % size), comm, &requests[i]);
        if (i % 8 == 0) MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
    for (int i = MANY - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EQUAL(words[i], is_peer(i % size) ? i % size : rank);
    }
}

int main(void) {
    begin();
    spaced[1] = MPI_INT;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced[2]);
    MPI_Type_commit(&spaced[2]);
    use_world();
    each_case();
    large_forms();
    columns();
    ghosts();
    restarts();
    MPI_Comm_dup(WORLD, &comm);
    overlapping();
    if (size > 1) {
        use_intercomm();
        each_case();
        overlapping();
    }
    MPI_Type_free(&spaced[2]);
    return end();
}
