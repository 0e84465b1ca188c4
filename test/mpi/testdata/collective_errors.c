/* Bad arguments are refused on every rank, and leave the communicator working. With an
 * argument, the ranks disagree on a call in that way, which must end the job. */
#include "forms.h"

static int a[MOST_RANKS], b[MOST_RANKS], ones[MOST_RANKS], displs[MOST_RANKS];

#define REFUSED(class, call) EQUAL(class_of(call), class)

static void keep(void *in, void *inout, int *count, MPI_Datatype *type) {}

static void arguments(void) {
    MPI_Request request;
    MPI_Datatype uncommitted;
    MPI_Op sum = MPI_SUM;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    REFUSED(MPI_ERR_ROOT, MPI_Bcast(a, 1, MPI_INT, size, WORLD));
    REFUSED(MPI_ERR_ROOT, MPI_Igather(a, 1, MPI_INT, b, 1, MPI_INT, MPI_ROOT, WORLD, &request));
    REFUSED(MPI_ERR_COUNT, MPI_Bcast(a, -1, MPI_INT, 0, WORLD));
    REFUSED(MPI_ERR_COUNT, MPI_Bcast_init(a, -1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request));
    REFUSED(MPI_ERR_TYPE, MPI_Allgather(a, 1, MPI_DATATYPE_NULL, b, 1, MPI_INT, WORLD));
    REFUSED(MPI_ERR_TYPE, MPI_Bcast(a, 1, uncommitted, 0, WORLD));
    REFUSED(MPI_ERR_TYPE, MPI_Allgatherv(a, 2, MPI_INT, b, ones, displs, uncommitted, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Allgatherv(a, 1, MPI_INT, NULL, ones, displs, MPI_INT, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Allreduce(a, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Allreduce(a, a, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Allgather(a + rank, 1, MPI_INT, a, 1, MPI_INT, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Alltoallv(a, ones, displs, MPI_INT, a, ones, displs, MPI_INT, WORLD));
    REFUSED(MPI_ERR_BUFFER, MPI_Reduce_local(a, a, 1, MPI_INT, MPI_SUM));
    REFUSED(MPI_ERR_OP, MPI_Allreduce(a, b, 1, MPI_INT, MPI_OP_NULL, WORLD));
    REFUSED(MPI_ERR_OP, MPI_Allreduce(a, b, 1, MPI_INT, MPI_REPLACE, WORLD));
    REFUSED(MPI_ERR_OP, MPI_Scan(a, b, 1, MPI_FLOAT, MPI_BAND, WORLD));
    REFUSED(MPI_ERR_OP, MPI_Reduce(a, b, 1, MPI_INT, MPI_MINLOC, 0, WORLD));
    REFUSED(MPI_ERR_OP, MPI_Reduce_local(a, b, 1, MPI_INT, MPI_NO_OP));
    REFUSED(MPI_ERR_OP, MPI_Op_free(&sum));
    ones[size - 1] = -1;
    REFUSED(MPI_ERR_COUNT, MPI_Reduce_scatter(a, b, ones, MPI_INT, MPI_SUM, WORLD));
    ones[size - 1] = 1;
    if (is_goclust()) { /* MPICH finds these late, or never */
        REFUSED(MPI_ERR_TRUNCATE, MPI_Alltoall(a, 2, MPI_INT, b, 1, MPI_INT, WORLD));
        REFUSED(MPI_ERR_ARG, MPI_Allgatherv(a, 1, MPI_INT, b, NULL, displs, MPI_INT, WORLD));
    }
    MPI_Type_free(&uncommitted);
}

static void across_groups(void) {
    use_intercomm();
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    REFUSED(MPI_ERR_COMM, MPI_Scan(a, b, 1, MPI_INT, MPI_SUM, comm));
    REFUSED(MPI_ERR_ROOT, MPI_Bcast(a, 1, MPI_INT, peers, comm));
    REFUSED(MPI_ERR_BUFFER, MPI_Allreduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, comm));
    if (is_goclust()) { /* MPICH would hang, or give a wrong result */
        REFUSED(MPI_ERR_NOT_SAME, MPI_Bcast(a, 1, MPI_INT, 0, comm));
        REFUSED(MPI_ERR_NOT_SAME, MPI_Bcast(a, 1 + (rank == 0), MPI_INT, root_for(0), comm));
        REFUSED(MPI_ERR_NOT_SAME, MPI_Allreduce(a, b, 1, MPI_INT, first_peer ? MPI_SUM : MPI_MAX, comm));
        REFUSED(MPI_ERR_ROOT, MPI_Bcast(a, 1, MPI_INT, first_peer ? MPI_PROC_NULL : 0, comm));
    }
    EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    MPI_Comm_free(&comm);
}

static void disagree(const char *how) {
    MPI_Op op;
    MPI_Datatype twice, spaced;
    MPI_Op_create(keep, rank, &op);
    MPI_Type_vector(2, 1, 0, MPI_INT, &twice);
    MPI_Type_commit(&twice);
    MPI_Type_vector(2, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    if (!strcmp(how, "count")) MPI_Bcast(a, 1 + rank, MPI_INT, 0, WORLD);
    if (!strcmp(how, "block")) MPI_Gatherv(a, 1 + rank, MPI_INT, b, ones, displs, MPI_INT, 0, WORLD);
    if (!strcmp(how, "gaps")) MPI_Gatherv(a, 2 - rank, MPI_INT, b, ones, displs, spaced, 0, WORLD);
    if (!strcmp(how, "root")) MPI_Bcast(a, 1, MPI_INT, 1 - rank, WORLD);
    if (!strcmp(how, "op")) MPI_Allreduce(a, b, 1, MPI_INT, rank ? MPI_SUM : MPI_MAX, WORLD);
    if (!strcmp(how, "sign")) MPI_Allreduce(a, b, 1, rank ? MPI_INT : MPI_UNSIGNED, MPI_MAX, WORLD);
    if (!strcmp(how, "repeat")) MPI_Bcast(a, 1, twice, 0, WORLD);
    if (!strcmp(how, "commute")) MPI_Allreduce(a, b, 1, MPI_INT, op, WORLD);
    if (!strcmp(how, "call") && rank == 0) MPI_Scan(a, b, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
    begin();
    for (int p = 0; p < MOST_RANKS; p++) {
        ones[p] = 1;
        displs[p] = p;
    }
    if (argc > 1) {
        disagree(argv[1]);
        return end();
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    arguments();
    across_groups();
    MPI_Allreduce(ones, b, 1, MPI_INT, MPI_SUM, WORLD);
    EQUAL(b[0], size);
    return end();
}
