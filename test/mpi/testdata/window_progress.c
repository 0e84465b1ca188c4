/* Rank 0 makes no call until all others have locked, read and changed its memory. */
#include <pthread.h>
#include <unistd.h>

#include "windows.h"

enum { N = 1024 * 63, THREADS = 3 };

static void reach(struct window *w) {
    static int ones[N], got[N];
    int zero = 0, found;
    for (int i = 0; i < N; i++) ones[i] = 1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
    MPI_Get_accumulate(ones, N, MPI_INT, got, N, MPI_INT, 0, at(w, 0, 8), N, MPI_INT, MPI_SUM, w->win);
    MPI_Win_flush(0, w->win);
    EQUAL(got[N - 1], got[0]);
    MPI_Put(got, N / 2, MPI_INT, 0, at(w, 0, 8), N / 2, MPI_INT, w->win);
    MPI_Win_flush(0, w->win);
    MPI_Accumulate(ones, N / 2, MPI_INT, 0, at(w, 0, 8), N / 2, MPI_INT, MPI_SUM, w->win);
    MPI_Win_unlock(0, w->win);

    MPI_Win_lock_all(0, w->win);
    MPI_Get(got, N, MPI_INT, 0, at(w, 0, 8), N, MPI_INT, w->win);
    MPI_Compare_and_swap(&rank, &zero, &found, MPI_INT, 0, at(w, 0, 4), w->win);
    MPI_Win_unlock_all(w->win);
    EQUAL(got[N - 1], got[0]);

    /* The end of a request must be enough to send its access. */
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, w->win);
    MPI_Raccumulate(ones, 1, MPI_INT, 0, at(w, 0, 0), 1, MPI_INT, MPI_SUM, w->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Win_unlock(0, w->win);
}

static void compute(struct window *w) {
    volatile int *mine = (int *)w->base;
    while (mine[0] < size - 1) usleep(100);
    EQUAL(mine[2], size - 1);
    EQUAL(mine[N + 1], size - 1);
    CHECK(mine[1] > 0);
    MPI_Barrier(WORLD);
}

/* A token goes round twice, and no call completes the puts that pass it on. */
static void relay(int flavor) {
    struct window w = open_window(flavor, 2 * sizeof(int));
    volatile int *mine = (int *)w.base;
    int token = 1, next = (rank + 1) % size;
    MPI_Win_lock_all(0, w.win);
    for (int lap = 0; lap < 2; lap++) {
        while (rank > 0 && !mine[lap]) usleep(100);
        MPI_Put(&token, 1, MPI_INT, next, at(&w, next, lap * sizeof(int)), 1, MPI_INT, w.win);
        while (!mine[lap]) usleep(100);
    }
    MPI_Win_unlock_all(w.win);
    close_window(&w);
}

static struct window counters;

/* Each thread has a target of its own, for which other ranks contend. */
static void *count(void *target_) {
    int target = (long)target_, value;
    for (int round = 0; round < 30; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, counters.win);
        MPI_Get(&value, 1, MPI_INT, target, at(&counters, target, 0), 1, MPI_INT, counters.win);
        MPI_Win_flush(target, counters.win);
        value++;
        MPI_Put(&value, 1, MPI_INT, target, at(&counters, target, 0), 1, MPI_INT, counters.win);
        MPI_Win_unlock(target, counters.win);
    }
    return NULL;
}

static void count_in_threads(int flavor) {
    pthread_t threads[THREADS];
    counters = open_window(flavor, sizeof(int));
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, count, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_fence(0, counters.win);
    EQUAL(*(int *)counters.base, rank < THREADS ? 30 * size : 0);
    close_window(&counters);
}

int main(void) {
    begin();
    for (int flavor = 0; flavor < FLAVORS; flavor++) {
        struct window w = open_window(flavor, (N + 2) * sizeof(int));
        (rank == 0 ? compute : reach)(&w);
        close_window(&w);
        relay(flavor);
        count_in_threads(flavor);
    }
    return end();
}
