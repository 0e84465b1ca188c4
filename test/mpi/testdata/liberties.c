/* The standard forbids these, but programs do them and MPICH gives what they expect. */
#include "forms.h"

static void signs_differ(void) {
    int minus = -1, sum;
    unsigned char bit = 1 << rank % 2, bits;
    CALL(Allreduce, Iallreduce, &minus, &sum, 1, rank % 2 ? MPI_UNSIGNED : MPI_INT, MPI_SUM, comm);
    EQUAL(sum, -peers);
    MPI_Allreduce(&bit, &bits, 1, rank % 2 ? MPI_BYTE : MPI_SIGNED_CHAR, MPI_BOR, WORLD);
    EQUAL(bits, size > 1 ? 3 : 1);
}

enum { ROOM = 100000 };

/* Rank r's block has r % 3 + 1 units, and the rest of its room must keep its values. */
static void counts_are_generous(int unit) {
    static int all[MOST_RANKS * ROOM], mine[ROOM];
    int counts[MOST_RANKS], rooms[MOST_RANKS], displs[MOST_RANKS], count = (own % 3 + 1) * unit;
    for (int p = 0; p < peers; p++) {
        counts[p] = (p % 3 + 1) * unit;
        rooms[p] = ROOM;
        displs[p] = p * ROOM;
    }
    for (int i = 0; i < peers * ROOM; i++) all[i] = i;
    memset(mine, -1, sizeof mine);
    CALL(Scatterv, Iscatterv, all, counts, displs, MPI_INT, mine, ROOM, MPI_INT, root_for(0), comm);
    if (is_peer(0)) {
        EQUAL(mine[count - 1], own * ROOM + count - 1);
        EQUAL(mine[count], -1);
    }
    memset(all, -1, peers * sizeof mine);
    CALL(Gatherv, Igatherv, mine, count, MPI_INT, all, rooms, displs, MPI_INT, root_for(0), comm);
    for (int p = 0; p < peers && rank == 0; p++) {
        EQUAL(all[p * ROOM + counts[p] - 1], p * ROOM + counts[p] - 1);
        EQUAL(all[p * ROOM + counts[p]], -1);
    }
}

static void characters_are_compared(void) {
    char letter = 'a' + rank, last;
    if (!is_goclust()) return; /* MPICH took this before version 5 */
    MPI_Allreduce(&letter, &last, 1, MPI_CHARACTER, MPI_MAX, WORLD);
    EQUAL(last, 'a' + size - 1);
}

static void colors_are_negative(void) {
    MPI_Comm half;
    int members;
    MPI_Comm_split(WORLD, rank % 2 ? -1 : 1, 0, &half);
    MPI_Comm_size(half, &members);
    EQUAL(members, (size + 1 - rank % 2) / 2);
    MPI_Comm_free(&half);
}

static void neighbors_are_null(void) {
    int ends[] = {rank > 0 ? rank - 1 : MPI_PROC_NULL, rank + 1 < size ? rank + 1 : MPI_PROC_NULL};
    int got[] = {MPI_PROC_NULL, MPI_PROC_NULL};
    MPI_Comm line;
    MPI_Dist_graph_create_adjacent(WORLD, 2, ends, MPI_UNWEIGHTED, 2, ends, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &line);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, line);
    EQUAL(got[0], ends[0]);
    EQUAL(got[1], ends[1]);
    MPI_Comm_free(&line);
}

static void in_each_form(void) {
    for (form = 0; form < FORMS; form++) {
        signs_differ();
        counts_are_generous(1);
        counts_are_generous(ROOM / 4);
    }
}

int main(void) {
    begin();
    use_world();
    in_each_form();
    if (size > 1) {
        use_intercomm();
        in_each_form();
    }
    characters_are_compared();
    colors_are_negative();
    neighbors_are_null();
    return end();
}
