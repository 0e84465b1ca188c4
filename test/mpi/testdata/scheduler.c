/* Calls MPI from many threads, and then counts how often Go's threads wake beside a computation. */
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

#define THREADS 12

/* The monitor alone wakes about 13 times in each, if nothing holds it back. Load makes it fewer. */
#define MOST_WAKES_PER_MILLISECOND 6

static pthread_barrier_t all_have_called;

static void *call_once(void *unused) {
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    pthread_barrier_wait(&all_have_called);
    return unused;
}

static long wakes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

int main(void) {
    begin();
    long before = wakes();
    double start = MPI_Wtime();
    for (int step = 0; step < 50; step++) {
        MPI_Request request;
        int got;
        for (double until = MPI_Wtime() + 0.003; MPI_Wtime() < until;) continue;
        MPI_Irecv(&got, 1, MPI_INT, rank, 0, WORLD, &request);
        MPI_Send(&step, 1, MPI_INT, rank, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(wakes() - before < MOST_WAKES_PER_MILLISECOND * 1000 * (MPI_Wtime() - start));

    pthread_t threads[THREADS];
    pthread_barrier_init(&all_have_called, NULL, THREADS);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, call_once, NULL);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
    usleep(200 * 1000); /* for the next line of GODEBUG=schedtrace */
    return end();
}
