/* Ends in the fault that its argument names. */
#include <signal.h>

#include "windows.h"

int main(int argc, char **argv) {
    begin();
    int stray = !strcmp(argv[1], "stray"), loop = !strcmp(argv[1], "loop");
    struct window w = open_window(stray ? DYNAMIC : loop ? ALLOCATED : CREATED, sizeof(int));
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, w.win);
    MPI_Barrier(WORLD);
    if (stray) {
        MPI_Put(&rank, 1, MPI_INT, 1 - rank, at(&w, 1 - rank, 4), 1, MPI_INT, w.win);
        MPI_Win_unlock(1 - rank, w.win);
    }
    if (!strcmp(argv[1], "deadlock")) MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, w.win);

    /* The other arguments have rank 1 die, and rank 0 say how that ends its wait. */
    int code = MPI_SUCCESS, length, value;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    signal(SIGTERM, SIG_IGN);
    if (rank == 1) raise(SIGKILL);
    if (!loop) code = MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
    while (loop && code == MPI_SUCCESS) code = MPI_Get(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, w.win);
    MPI_Error_string(code, text, &length);
    fprintf(stderr, "the wait ended: %s\n", text);
    return 1;
}
