/* What the tests of collectives share: their three forms, and the communicators to run them on. */
#include "check.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };
static int form;

/* Makes a collective call in the current form, and waits for it. */
#define CALL(name, iname, ...)                                            \
    do {                                                                  \
        MPI_Request request;                                              \
        if (form == BLOCKING) {                                           \
            MPI_##name(__VA_ARGS__);                                      \
            break;                                                        \
        }                                                                 \
        if (form == NONBLOCKING) {                                        \
            MPI_##iname(__VA_ARGS__, &request);                           \
        } else {                                                          \
            MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request);      \
            MPI_Start(&request);                                          \
        }                                                                 \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                            \
        if (form == PERSISTENT) MPI_Request_free(&request);               \
    } while (0)

enum { MOST_RANKS = 16 };

/* The communicator under test. Its peers have consecutive ranks in WORLD, as has its own group. */
static MPI_Comm comm;
static int inter, own, group, first_peer, peers;

static inline void use_world(void) {
    CHECK(size <= MOST_RANKS);
    comm = WORLD;
    inter = first_peer = 0;
    own = rank;
    group = peers = size;
}

/* Its groups are the first two fifths of WORLD, and the rest. */
static inline void use_intercomm(void) {
    int border = size < 3 ? 1 : size * 2 / 5;
    int upper = rank >= border;
    MPI_Comm local;
    MPI_Comm_split(WORLD, upper, rank, &local);
    first_peer = upper ? 0 : border;
    MPI_Intercomm_create(local, 0, WORLD, first_peer, 0, &comm);
    MPI_Comm_free(&local);
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &group);
    MPI_Comm_remote_size(comm, &peers);
    inter = 1;
}

static inline int is_peer(int world_rank) { return world_rank >= first_peer && world_rank < first_peer + peers; }

/* Returns what this rank passes for a root that has a rank in WORLD. */
static inline int root_for(int world_rank) {
    if (is_peer(world_rank)) return world_rank - first_peer;
    return world_rank == rank ? MPI_ROOT : MPI_PROC_NULL;
}

static inline int is_goclust(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strncmp(version, "goclust", 7) == 0;
}
