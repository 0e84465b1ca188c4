#include "members.h"

/* The even ranks are one group, and the odd the other. */
static int own, other;

static MPI_Comm join(void) {
    MPI_Comm local, inter;
    MPI_Comm_split(WORLD, own, 0, &local);
    int leader = with_parity(own) - 1, remote_leader = other + 2 * (with_parity(other) - 1);
    MPI_Intercomm_create(local, leader, rank_in(local) == leader ? WORLD : MPI_COMM_NULL, remote_leader, 3, &inter);
    MPI_Comm_free(&local);
    return inter;
}

static void is_group(MPI_Group group, int parity) {
    MPI_Group want = ranks_of_world(parity, size - 1, 2);
    int result;
    MPI_Group_compare(group, want, &result);
    EQUAL(result, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&want);
}

static void describes_itself(MPI_Comm inter) {
    MPI_Group group;
    EQUAL(rank_in(inter), rank / 2);
    EQUAL(size_of(inter), with_parity(own));
    EQUAL(compared(inter, WORLD), MPI_UNEQUAL);
    MPI_Comm_group(inter, &group);
    is_group(group, own);
    MPI_Comm_remote_group(inter, &group);
    is_group(group, other);
    if (rank / 2 < with_parity(other)) {
        MPI_Status status;
        int got;
        MPI_Sendrecv(&rank, 1, MPI_INT, rank / 2, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
        EQUAL(got, rank ^ 1);
        EQUAL(status.MPI_SOURCE, rank / 2);
    }
}

static void duplicates(MPI_Comm inter) {
    MPI_Comm dup;
    MPI_Request request;
    MPI_Comm_dup(inter, &dup);
    EQUAL(compared(dup, inter), MPI_CONGRUENT);
    reaches(dup, with_parity(other), other, 2);
    MPI_Comm_idup(inter, &dup, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    describes_itself(dup);
    reaches(dup, with_parity(other), other, 2);
}

static void parts(MPI_Comm inter) {
    MPI_Comm part;
    MPI_Comm_split(inter, 0, -rank, &part);
    reaches(part, with_parity(other), other + 2 * (with_parity(other) - 1), -2);
    MPI_Comm_split(inter, rank / 2, 0, &part);
    CHECK((part == MPI_COMM_NULL) == ((rank ^ 1) == size));
    if (part != MPI_COMM_NULL) reaches(part, 1, rank ^ 1, 0);

    MPI_Group first = ranks_of_world(own, own, 1);
    MPI_Comm_create(inter, first, &part);
    CHECK((part == MPI_COMM_NULL) == (rank > 1));
    if (rank < 2) reaches(part, 1, other, 0);
    MPI_Comm_create(inter, own ? first : MPI_GROUP_EMPTY, &part);
    CHECK(part == MPI_COMM_NULL);
    MPI_Group_free(&first);
}

static void merges(MPI_Comm inter) {
    for (int high = 0; high < 2; high++) {
        MPI_Comm all;
        MPI_Intercomm_merge(inter, own == high, &all);
        EQUAL(size_of(all), size);
        EQUAL(rank_in(all), rank / 2 + (own == high ? with_parity(other) : 0));
        MPI_Barrier(all);
        MPI_Comm_free(&all);
    }
}

static void from_groups(void) {
    MPI_Comm inter;
    MPI_Group local = ranks_of_world(own, size - 1, 2), remote = ranks_of_world(other, size - 1, 2);
    MPI_Intercomm_create_from_groups(local, 0, remote, 0, "parity", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    describes_itself(inter);
    reaches(inter, with_parity(other), other, 2);
    MPI_Group_free(&local);
    MPI_Group_free(&remote);
}

static void errors(MPI_Comm inter) {
    MPI_Comm made;
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    REFUSED(MPI_Intercomm_merge(WORLD, 0, &made), MPI_ERR_COMM);
    REFUSED(MPI_Intercomm_create(MPI_COMM_SELF, 1, WORLD, 0, 0, &made), MPI_ERR_RANK);
    REFUSED(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, size, 0, &made), MPI_ERR_RANK);
    REFUSED(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, rank, 0, &made), MPI_ERR_RANK);
    REFUSED(MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_NULL, 0, 0, &made), MPI_ERR_COMM);
    REFUSED(MPI_Cart_create(inter, 1, (int[]){1}, (int[]){0}, 0, &made), MPI_ERR_COMM);
}

int main(void) {
    begin();
    own = rank % 2;
    other = 1 - own;
    MPI_Comm inter = join();
    describes_itself(inter);
    duplicates(inter);
    parts(inter);
    merges(inter);
    from_groups();
    errors(inter);
    MPI_Comm_disconnect(&inter);
    return end();
}
