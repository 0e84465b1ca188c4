/* What the tests of messages share. Each rank sends to the next. */
#include "check.h"

#define LONG (300 * 1000) /* ints, which is more than is sent before its receive is posted */
#define FAILS(call, class) EQUAL(class_of(call), class)

static int next, previous, out[LONG], in[LONG];

static void begin_ring(void) {
    begin();
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

/* Guards what goclust promises and MPICH does not. */
static int ours(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strncmp(version, "goclust", strlen("goclust")) == 0;
}
