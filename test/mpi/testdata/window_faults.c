/* Ends in the fault that its argument names. */
#include <signal.h>

#include "windows.h"

int main(int argc, char **argv) {
    begin();
    int stray = !strcmp(argv[1], "stray");
    struct window w = open_window(stray ? DYNAMIC : CREATED, sizeof(int));
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, w.win);
    MPI_Barrier(WORLD);
    if (stray) {
        MPI_Put(&rank, 1, MPI_INT, 1 - rank, at(&w, 1 - rank, 4), 1, MPI_INT, w.win);
        MPI_Win_unlock(1 - rank, w.win);
    }
    if (!strcmp(argv[1], "death") && rank == 1) raise(SIGKILL);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, w.win);
    return end();
}
