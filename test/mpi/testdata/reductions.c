/* The reductions in each form, with predefined operations and the program's own. */
#include <stddef.h>

#include "forms.h"

enum { LONGEST = 5000, UNTOUCHED = -1 };

/* The map from x to scale*x + shift. Composing two does not commute. */
struct map {
    unsigned unused, scale, gap, shift;
};

/* Each way to reduce: a datatype, whose two values lie at these words of so many. */
static struct way {
    MPI_Op op;
    MPI_Datatype type;
    int first, second, words, composes;
} ways[6], *way;

static int longest_call;

static void combine(const unsigned *left, unsigned *right) {
    if (way->composes) {
        right[way->second] += right[way->first] * left[way->second];
        right[way->first] *= left[way->first];
    } else {
        right[way->first] += left[way->first];
        right[way->second] += left[way->second];
    }
}

static void function(void *in, void *inout, int *count, MPI_Datatype *type) {
    CHECK(*type == way->type);
    for (int i = 0; i < *count; i++) combine((unsigned *)in + i * way->words, (unsigned *)inout + i * way->words);
    if (*count > longest_call) longest_call = *count;
}

/* Ranks may pass different functions that do the same. */
static void large_function(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    int narrow = *count;
    function(in, inout, &narrow, type);
}

static void make_ways(void) {
    MPI_Datatype dense, fields, sparse;
    MPI_Aint places[] = {offsetof(struct map, scale), offsetof(struct map, shift)};
    MPI_Type_contiguous(2, MPI_UNSIGNED, &dense);
    MPI_Type_create_hindexed_block(2, 1, places, MPI_UNSIGNED, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct map), &sparse);
    MPI_Type_free(&fields);
    MPI_Type_commit(&dense);
    MPI_Type_commit(&sparse);
    MPI_Op ops[3] = {[2] = MPI_SUM};
    for (int commutes = 0; commutes < 2; commutes++) {
        if (rank % 2) {
            MPI_Op_create_c(large_function, commutes, &ops[commutes]);
        } else {
            MPI_Op_create(function, commutes, &ops[commutes]);
        }
    }
    for (int i = 0; i < 3; i++) {
        int commutes;
        MPI_Op_commutative(ops[i], &commutes);
        EQUAL(commutes, i > 0);
        ways[2 * i] = (struct way){ops[i], dense, 0, 1, 2, i == 0};
        ways[2 * i + 1] = (struct way){ops[i], sparse, 1, 3, 4, i == 0};
    }
}

static unsigned *out, *in, *want;
static int length, in_place, compared;

/* Sets an element to the combination of some ranks' element i. */
static void set(unsigned *element, int i, int first_rank, int ranks) {
    for (int r = first_rank; r < first_rank + ranks; r++) {
        unsigned next[4];
        next[way->first] = 2 * (r + i) + 3;
        next[way->second] = 7 * r + i;
        if (r > first_rank) combine(element, next);
        element[way->first] = next[way->first];
        element[way->second] = next[way->second];
    }
}

/* Prepares to give so many elements, and returns sendbuf. */
static void *give(int count, int may_be_in_place) {
    compared = count + 1;
    size_t bytes = compared * sizeof(struct map);
    int here = in_place && may_be_in_place;
    memset(in, UNTOUCHED, bytes);
    for (int i = 0; i < count; i++) set((here ? in : out) + i * way->words, i, rank, 1);
    memcpy(want, in, bytes);
    return here ? MPI_IN_PLACE : out;
}

static void expect(int count, int from, int first_rank, int ranks) {
    for (int i = 0; i < count; i++) set(want + i * way->words, from + i, first_rank, ranks);
    for (int i = 0; i < compared * way->words; i++) EQUAL(in[i], want[i]);
}

static void reduce_scatters(void) {
    int each = length * (inter ? peers : 1), counts[MOST_RANKS] = {0}, from = 0;
    void *sendbuf = give(each * group, 1);
    CALL(Reduce_scatter_block, Ireduce_scatter_block, sendbuf, in, each, way->type, way->op, comm);
    expect(each, own * each, first_peer, peers);

    for (int r = 0; r < group; r++) counts[r / 2 * 2] += each;
    for (int r = 0; r < own; r++) from += counts[r];
    sendbuf = give(each * group, 1);
    CALL(Reduce_scatter, Ireduce_scatter, sendbuf, in, counts, way->type, way->op, comm);
    expect(counts[own], from, first_peer, peers);
}

static void each_reduction(int root) {
    void *sendbuf = give(length, 1);
    CALL(Allreduce, Iallreduce, sendbuf, in, length, way->type, way->op, comm);
    expect(length, 0, first_peer, peers);

    sendbuf = give(length, rank == root);
    CALL(Reduce, Ireduce, sendbuf, rank == root ? in : NULL, length, way->type, way->op, root_for(root), comm);
    expect(rank == root ? length : 0, 0, first_peer, peers);

    /* MPICH 5.0 misplaces the elements of a datatype with gaps in an ordered one. */
    if (is_goclust() || way != &ways[1]) reduce_scatters();
    if (inter) return;

    sendbuf = give(length, 1);
    CALL(Scan, Iscan, sendbuf, in, length, way->type, way->op, comm);
    expect(length, 0, 0, rank + 1);

    sendbuf = give(length, 1);
    CALL(Exscan, Iexscan, sendbuf, in, length, way->type, way->op, comm);
    expect(length, 0, 0, rank);
}

static void locally(void) {
    in_place = 0;
    give(length, 0);
    for (int i = 0; i < length; i++) set(in + i * way->words, i, rank + 1, 1);
    MPI_Reduce_local(out, in, length, way->type, way->op);
    expect(length, 0, rank, 2);
}

static void each_case(int ways_to_try) {
    static const int lengths[] = {0, 3, LONGEST};
    int turn = 0;
    for (way = ways; way < ways + ways_to_try; way++) {
        for (int l = 0; l < LENGTH(lengths); l++) {
            length = lengths[l];
            for (in_place = 0; in_place < 2 - inter; in_place++) {
                form = turn % FORMS;
                each_reduction(turn++ % size);
            }
            locally();
        }
        turn++;
    }
}

static void add_all(void *in, void *inout, int *count, MPI_Datatype *type) {
    int bytes;
    MPI_Type_size(*type, &bytes);
    for (size_t i = 0; i < *count * (bytes / sizeof(unsigned)); i++) ((unsigned *)inout)[i] += ((unsigned *)in)[i];
}

/* One element of some megabytes, whose datatype and operation are freed while it is under way. */
static void one_long_element(void) {
    enum { WORDS = 600000 };
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    MPI_Type_contiguous(WORDS, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_all, 1, &op);
    for (int i = 0; i < WORDS; i++) in[i] = i + rank;
    MPI_Iallreduce(MPI_IN_PLACE, in, 1, type, op, WORLD, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    CHECK(op == MPI_OP_NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < WORDS; i++) EQUAL(in[i], i * size + size * (size - 1) / 2);
}

static void exscan_with_no_room(void) {
    int one = 1, below = UNTOUCHED;
    /* Rank 0 gets no result, though MPICH wants room for one. */
    MPI_Exscan(&one, rank == 0 && is_goclust() ? NULL : &below, 1, MPI_INT, MPI_SUM, WORLD);
    EQUAL(below, rank ? rank : UNTOUCHED);
}

int main(void) {
    begin();
    size_t elements = MOST_RANKS * MOST_RANKS * LONGEST;
    out = calloc(elements, sizeof(struct map));
    in = calloc(elements, sizeof(struct map));
    want = calloc(elements, sizeof(struct map));
    make_ways();
    /* The standard has predefined operations only on predefined datatypes. */
    int ways_to_try = is_goclust() ? 6 : 4;
    use_world();
    each_case(ways_to_try);
    CHECK(longest_call > 1000);
    one_long_element();
    exscan_with_no_room();
    if (size > 1) {
        use_intercomm();
        each_case(ways_to_try);
        MPI_Comm_free(&comm);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Op_free(&ways[2 * i].op);
        MPI_Type_free(&ways[i].type);
    }
    return end();
}
