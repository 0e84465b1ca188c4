/* What the tests of groups, communicators and topologies share. */
#include "check.h"

/* Checks the class of a call's error. MPICH may be built to check no argument, so it is spared the call. */
#define REFUSED(call, class)                                                      \
    do {                                                                          \
        char library_[MPI_MAX_LIBRARY_VERSION_STRING];                            \
        MPI_Get_library_version(library_, &(int){0});                             \
        if (strncmp(library_, "MPICH", 5) != 0) EQUAL(class_of(call), class);     \
    } while (0)

static inline int size_of(MPI_Comm comm) {
    int n;
    MPI_Comm_size(comm, &n);
    return n;
}

static inline int rank_in(MPI_Comm comm) {
    int own;
    MPI_Comm_rank(comm, &own);
    return own;
}

static inline int compared(MPI_Comm a, MPI_Comm b) {
    int result;
    MPI_Comm_compare(a, b, &result);
    return result;
}

/* Checks that a communicator's messages reach count ranks of the world, which are first and
 * each step on from there. It frees the communicator. */
static inline void reaches(MPI_Comm comm, int count, int first, int step) {
    int inter, peers = size_of(comm), got[count];
    MPI_Comm_test_inter(comm, &inter);
    if (inter) MPI_Comm_remote_size(comm, &peers);
    EQUAL(peers, count);
    MPI_Allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++) EQUAL(got[i], first + i * step);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

/* Returns a group of the world's ranks from first to last. */
static inline MPI_Group ranks_of_world(int first, int last, int step) {
    MPI_Group world, some;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{first, last, step}}, &some);
    MPI_Group_free(&world);
    return some;
}

/* Returns how many of the world's ranks are even, for 0, or odd. */
static inline int with_parity(int parity) { return (size + 1 - parity) / 2; }
