#include "members.h"

static MPI_Group world;

/* Checks the ranks that a group's members have in the world, and frees it. */
static void holds(MPI_Group group, int n, const int *members) {
    int count, own, place = MPI_UNDEFINED;
    MPI_Group_size(group, &count);
    EQUAL(count, n);
    for (int i = 0; i < n; i++) {
        int member;
        MPI_Group_translate_ranks(group, 1, &i, world, &member);
        EQUAL(member, members[i]);
        if (member == rank) place = i;
    }
    MPI_Group_rank(group, &own);
    EQUAL(own, place);
    CHECK((group == MPI_GROUP_EMPTY) == (n == 0));
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

static int groups_compared(MPI_Group a, MPI_Group b) {
    int result;
    MPI_Group_compare(a, b, &result);
    return result;
}

static void sets(void) {
    MPI_Group a, b, made;
    MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &a);
    MPI_Group_excl(world, 2, (int[]){3, 0}, &b);
    MPI_Group_union(a, b, &made);
    EQUAL(groups_compared(made, world), MPI_SIMILAR);
    holds(made, 4, (int[]){3, 0, 2, 1});
    MPI_Group_intersection(a, world, &made);
    EQUAL(groups_compared(made, a), MPI_IDENT);
    holds(made, 3, (int[]){3, 0, 2});
    MPI_Group_difference(a, b, &made);
    EQUAL(groups_compared(made, b), MPI_UNEQUAL);
    holds(made, 2, (int[]){3, 0});
    MPI_Group_difference(a, world, &made);
    holds(made, 0, NULL);

    int found[3];
    MPI_Group_translate_ranks(world, 3, (int[]){1, MPI_PROC_NULL, 2}, a, found);
    EQUAL(found[0], MPI_UNDEFINED);
    EQUAL(found[1], MPI_PROC_NULL);
    EQUAL(found[2], 2);
    holds(a, 3, (int[]){3, 0, 2});
    holds(b, 2, (int[]){1, 2});
}

static void ranges(void) {
    MPI_Group made;
    MPI_Group_range_incl(world, 2, (int[][3]){{3, 0, -2}, {0, 0, 1}}, &made);
    holds(made, 3, (int[]){3, 1, 0});
    MPI_Group_range_excl(world, 1, (int[][3]){{0, 3, 3}}, &made);
    holds(made, 2, (int[]){1, 2});
}

static void errors(void) {
    MPI_Group made;
    int n;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REFUSED(MPI_Group_size(MPI_GROUP_NULL, &n), MPI_ERR_GROUP);
    REFUSED(MPI_Group_incl(world, 1, (int[]){4}, &made), MPI_ERR_RANK);
    REFUSED(MPI_Group_excl(world, 2, (int[]){1, 1}, &made), MPI_ERR_RANK);
    REFUSED(MPI_Group_incl(world, -1, &n, &made), MPI_ERR_ARG);
    REFUSED(MPI_Group_translate_ranks(world, 1, (int[]){4}, world, &n), MPI_ERR_RANK);
    int bad[][3] = {{0, 1, 0}, {0, 4, 1}, {2, 0, 1}, {-1, 1, 1}};
    for (int i = 0; i < LENGTH(bad); i++) REFUSED(MPI_Group_range_incl(world, 1, &bad[i], &made), MPI_ERR_ARG);
    REFUSED(MPI_Group_range_excl(world, 2, (int[][3]){{0, 1, 1}, {1, 2, 1}}, &made), MPI_ERR_ARG);
}

int main(void) {
    begin();
    EQUAL(size, 4);
    MPI_Comm_group(WORLD, &world);
    sets();
    ranges();
    errors();
    MPI_Group_free(&world);
    return end();
}
