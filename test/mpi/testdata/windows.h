/* What the tests of windows share. */
#include "check.h"

enum { CREATED, ALLOCATED, SHARED, DYNAMIC, FLAVORS };

/* A window of zeros, in which this rank's displacements count 1, 2 or 4 bytes. */
struct window {
    MPI_Win win;
    char *base;
    int flavor;
    MPI_Aint *addresses; /* of each rank's memory, if it is dynamic */
};

static inline int unit_of(int target) { return 1 << target % 3; }

/* Returns the displacement of a byte, which is a multiple of 4. */
static inline MPI_Aint at(struct window *w, int target, MPI_Aint byte) {
    return w->flavor == DYNAMIC ? w->addresses[target] + byte : byte / unit_of(target);
}

static inline struct window open_window(int flavor, MPI_Aint bytes) {
    struct window w = {.flavor = flavor};
    MPI_Aint address;
    if (flavor == CREATED || flavor == DYNAMIC) MPI_Alloc_mem(bytes, MPI_INFO_NULL, &w.base);
    switch (flavor) {
    case CREATED:
        MPI_Win_create(w.base, bytes, unit_of(rank), MPI_INFO_NULL, WORLD, &w.win);
        break;
    case ALLOCATED:
        MPI_Win_allocate(bytes, unit_of(rank), MPI_INFO_NULL, WORLD, &w.base, &w.win);
        break;
    case SHARED:
        MPI_Win_allocate_shared(bytes, unit_of(rank), MPI_INFO_NULL, WORLD, &w.base, &w.win);
        break;
    case DYNAMIC:
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &w.win);
        MPI_Win_attach(w.win, w.base, bytes);
        MPI_Get_address(w.base, &address);
        w.addresses = malloc(size * sizeof address);
        MPI_Allgather(&address, 1, MPI_AINT, w.addresses, 1, MPI_AINT, WORLD);
    }
    memset(w.base, 0, bytes);
    MPI_Barrier(WORLD);
    return w;
}

static inline void close_window(struct window *w) {
    MPI_Barrier(WORLD);
    if (w->flavor == DYNAMIC) MPI_Win_detach(w->win, w->base);
    MPI_Win_free(&w->win);
    CHECK(w->win == MPI_WIN_NULL);
    if (w->flavor == CREATED || w->flavor == DYNAMIC) MPI_Free_mem(w->base);
    free(w->addresses);
}
