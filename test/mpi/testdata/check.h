/* What the test programs share. Each checks its own results, on any MPI and any number of ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static int rank, size;

#define EQUAL(got, want)                                                                                    \
    do {                                                                                                    \
        long double got_ = (got), want_ = (want);                                                           \
        if (got_ != want_) {                                                                                \
            fprintf(stderr, "%s:%d: rank %d of %d: %s is %.20Lg, not %.20Lg\n", __FILE__, __LINE__, rank, size, #got, got_, want_); \
            MPI_Abort(WORLD, 1);                                                                            \
        }                                                                                                   \
    } while (0)

#define CHECK(condition) EQUAL(!!(condition), 1)

static inline int class_of(int code) {
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static inline void begin(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    EQUAL(provided, MPI_THREAD_MULTIPLE);
}

static inline int end(void) {
    MPI_Finalize();
    if (rank == 0) printf("passed on %d\n", size);
    return 0;
}
