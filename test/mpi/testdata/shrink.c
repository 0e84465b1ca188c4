/* Its arguments are the ranks to lose, one after the other. With none it revokes. */
#include <signal.h>
#include <unistd.h>

#include "members.h"

static int group_size(MPI_Group group) {
    int n;
    MPI_Group_size(group, &n);
    MPI_Group_free(&group);
    return n;
}

/* Each rank clears the bit of its own number. Returns the class of the error. */
static int agree(MPI_Comm comm, int alive) {
    int flag = ~(1 << rank), code = MPIX_Comm_agree(comm, &flag);
    EQUAL(flag, ~alive);
    return class_of(code);
}

static void without_a_loss(void) {
    int all = (1 << size) - 1;
    MPI_Comm shrunk, local, inter;
    MPIX_Comm_shrink(WORLD, &shrunk);
    reaches(shrunk, size, 0, 1);
    EQUAL(MPI_Barrier(WORLD), MPI_SUCCESS);

    int other = 1 - rank % 2;
    MPI_Comm_split(WORLD, rank % 2, 0, &local);
    MPI_Intercomm_create(local, 0, WORLD, other, 0, &inter);
    EQUAL(agree(inter, all & 0x55 << other), MPI_SUCCESS);
    MPIX_Comm_shrink(inter, &shrunk);
    reaches(shrunk, with_parity(other), other, 2);

    EQUAL(agree(WORLD, all), MPI_SUCCESS);
    if (rank == 1) MPIX_Comm_revoke(WORLD);
    EQUAL(class_of(MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE)), MPIX_ERR_REVOKED);
    EQUAL(agree(WORLD, all), MPI_SUCCESS);
    MPIX_Comm_shrink(WORLD, &shrunk);
    reaches(shrunk, size, 0, 1);
}

/* Returns the communicator of those that are left. */
static MPI_Comm lose(MPI_Comm comm, int victim, int alive) {
    MPI_Group group;
    MPI_Comm shrunk;
    EQUAL(agree(comm, alive | 1 << victim), MPI_SUCCESS); /* so no rank is still at other work */
    if (rank == victim) raise(SIGKILL);
    EQUAL(class_of(MPI_Barrier(comm)), MPIX_ERR_PROC_FAILED);
    MPIX_Comm_revoke(comm);

    int lost;
    MPIX_Comm_get_failed(comm, &group);
    MPI_Group_translate_ranks(group, 1, (int[]){0}, ranks_of_world(0, size - 1, 1), &lost);
    EQUAL(lost, victim);
    EQUAL(group_size(group), 1);
    MPIX_Comm_failure_get_acked(comm, &group);
    EQUAL(group_size(group), 0);
    if (rank % 2) MPIX_Comm_failure_ack(comm);
    EQUAL(agree(comm, alive), MPIX_ERR_PROC_FAILED);
    MPIX_Comm_failure_ack(comm);
    MPIX_Comm_failure_get_acked(comm, &group);
    EQUAL(group_size(group), 1);
    EQUAL(agree(comm, alive), MPI_SUCCESS);

    EQUAL(MPIX_Comm_shrink(comm, &shrunk), MPI_SUCCESS);
    EQUAL(size_of(shrunk), size_of(comm) - 1);
    if (comm != WORLD) MPI_Comm_free(&comm);
    int bit = 1 << rank, sum;
    EQUAL(MPI_Allreduce(&bit, &sum, 1, MPI_INT, MPI_SUM, shrunk), MPI_SUCCESS);
    EQUAL(sum, alive);
    return shrunk;
}

/* The first rank is in MPI_Finalize for longer than the launcher's grace, while two others work. */
static void outlast_the_grace(MPI_Comm comm) {
    MPI_Comm alone, pair;
    int own = rank_in(comm), got;
    MPI_Comm_dup(MPI_COMM_SELF, &alone);
    if (own == 0) return;
    EQUAL(MPI_Intercomm_create(alone, 0, comm, 3 - own, 0, &pair), MPI_SUCCESS);
    usleep(2500000);
    EQUAL(MPI_Sendrecv(&own, 1, MPI_INT, 3 - own, 0, &got, 1, MPI_INT, 3 - own, 0, comm, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EQUAL(got, 3 - own);
    EQUAL(MPI_Barrier(pair), MPI_SUCCESS);
}

int main(int argc, char **argv) {
    begin();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm comm = WORLD;
    int alive = (1 << size) - 1;
    for (int i = 1; i < argc; i++) {
        alive &= ~(1 << atoi(argv[i]));
        comm = lose(comm, atoi(argv[i]), alive);
    }
    if (argc == 1) without_a_loss();
    if (argc == 3) outlast_the_grace(comm);
    int first = rank_in(comm) == 0;
    EQUAL(MPI_Finalize(), MPI_SUCCESS);
    if (first) printf("passed on %d\n", size);
    return 0;
}
