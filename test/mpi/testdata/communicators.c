#include <pthread.h>

#include "members.h"

static void duplicates(void) {
    MPI_Comm dup;
    MPI_Request requests[2];
    int first = 1, second = 2, got;
    MPI_Comm_dup(WORLD, &dup);
    EQUAL(compared(dup, dup), MPI_IDENT);
    EQUAL(compared(dup, WORLD), MPI_CONGRUENT);
    MPI_Isend(&first, 1, MPI_INT, rank, 0, WORLD, &requests[0]);
    MPI_Isend(&second, 1, MPI_INT, rank, 0, dup, &requests[1]);
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, dup, MPI_STATUS_IGNORE);
    EQUAL(got, second);
    MPI_Recv(&got, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&dup);
    CHECK(dup == MPI_COMM_NULL);
    MPI_Comm_get_parent(&dup);
    CHECK(dup == MPI_COMM_NULL);
    MPI_Comm_dup(WORLD, &dup); /* for MPI_Finalize to free */
}

static void await_turn(void) {
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 9, WORLD, MPI_STATUS_IGNORE);
}

static void pass_turn(void) {
    if (rank + 1 < size) MPI_Ssend(NULL, 0, MPI_INT, rank + 1, 9, WORLD);
}

static void idup_does_not_wait(void) {
    MPI_Comm dups[2];
    MPI_Request requests[2];
    await_turn();
    MPI_Comm_idup(WORLD, &dups[0], &requests[0]);
    MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &dups[1], &requests[1]);
    pass_turn();
    for (int i = 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        reaches(dups[i], size, 0, 1);
    }
}

static void free_does_not_wait(void) {
    enum { LONG = 1 << 20 };
    static int out[LONG], in[LONG];
    MPI_Comm dup;
    MPI_Request send, receive;
    MPI_Comm_dup(WORLD, &dup);
    out[LONG - 1] = rank + 1;
    await_turn();
    MPI_Isend(out, LONG, MPI_INT, (rank + 1) % size, 0, dup, &send);
    MPI_Irecv(in, LONG, MPI_INT, (rank + size - 1) % size, 0, dup, &receive);
    MPI_Comm_free(&dup);
    pass_turn();
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    EQUAL(in[LONG - 1], (rank + size - 1) % size + 1);
}

static void splits(void) {
    MPI_Comm part;
    MPI_Comm_split(WORLD, 7, -rank, &part);
    EQUAL(compared(part, WORLD), size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    reaches(part, size, size - 1, -1);
    MPI_Comm_split(WORLD, rank % 2 ? MPI_UNDEFINED : 0, 0, &part);
    CHECK((part == MPI_COMM_NULL) == rank % 2);
    if (rank % 2 == 0) {
        EQUAL(compared(part, WORLD), size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
        reaches(part, with_parity(0), 0, 2);
    }
    MPI_Comm_split_type(WORLD, rank > 0 ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, -rank, MPI_INFO_NULL, &part);
    CHECK((part == MPI_COMM_NULL) == (rank == 0));
    if (rank > 0) reaches(part, size - 1, size - 1, -1);

    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    reaches(part, size, 0, 1);
    MPI_Info_set(info, "mpi_hw_resource_type", "abacus");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    CHECK(part == MPI_COMM_NULL);
    MPI_Info_free(&info);
}

static void from_groups(void) {
    MPI_Comm made;
    MPI_Group alike = ranks_of_world(rank % 2, size - 1, 2);
    MPI_Comm_create(WORLD, alike, &made);
    reaches(made, with_parity(rank % 2), rank % 2, 2);
    MPI_Comm_create(WORLD, MPI_GROUP_EMPTY, &made);
    CHECK(made == MPI_COMM_NULL);
    MPI_Comm_create_group(WORLD, MPI_GROUP_EMPTY, 0, &made);
    CHECK(made == MPI_COMM_NULL);
    if (rank % 2 == 0) {
        MPI_Comm_create_group(WORLD, alike, 5, &made);
        reaches(made, with_parity(0), 0, 2);
        MPI_Comm_create_from_group(alike, "evens", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made);
        REFUSED(MPI_Send(NULL, 0, MPI_INT, size, 0, made), MPI_ERR_RANK);
        reaches(made, with_parity(0), 0, 2);
    }
    MPI_Group_free(&alike);
}

static void *create_with_tag(void *tag) {
    int down = *(int *)tag % 2, first = down ? size - 1 : 0, step = down ? -1 : 1;
    MPI_Group group = ranks_of_world(first, size - 1 - first, step);
    for (int i = 0; i < 3; i++) {
        MPI_Comm made;
        MPI_Comm_create_group(WORLD, group, *(int *)tag, &made);
        reaches(made, size, first, step);
    }
    MPI_Group_free(&group);
    return NULL;
}

static void from_threads(void) {
    int tags[] = {0, 1, 2};
    pthread_t threads[LENGTH(tags)];
    for (int i = 0; i < LENGTH(tags); i++) pthread_create(&threads[i], NULL, create_with_tag, &tags[(i + rank) % LENGTH(tags)]);
    for (int i = 0; i < LENGTH(tags); i++) pthread_join(threads[i], NULL);
}

static void is_named(MPI_Comm comm, const char *want) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    EQUAL(strcmp(name, want), 0);
    EQUAL(length, strlen(want));
}

static int asserts_no_any_tag(MPI_Comm comm) {
    MPI_Info info;
    char value[8] = "";
    int found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &(int){sizeof value}, value, &found);
    MPI_Info_free(&info);
    return strcmp(value, "true") == 0;
}

static void names_and_hints(void) {
    MPI_Comm dup, second;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(WORLD, info, &dup);
    MPI_Comm_set_name(dup, "solver");
    MPI_Comm_dup(dup, &second);
    is_named(WORLD, "MPI_COMM_WORLD");
    is_named(MPI_COMM_SELF, "MPI_COMM_SELF");
    is_named(MPI_COMM_NULL, "MPI_COMM_NULL");
    is_named(dup, "solver");
    is_named(second, "");
    CHECK(asserts_no_any_tag(dup));
    CHECK(!asserts_no_any_tag(second));
    MPI_Comm_set_info(second, info);
    CHECK(asserts_no_any_tag(second));
    MPI_Info_free(&info);
    MPI_Comm_free(&dup);
    MPI_Comm_free(&second);
}

static void errors(void) {
    MPI_Comm made = WORLD;
    MPI_Group all = ranks_of_world(0, size - 1, 1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    REFUSED(MPI_Comm_free(&made), MPI_ERR_COMM);
    REFUSED(MPI_Comm_dup(MPI_COMM_NULL, &made), MPI_ERR_COMM);
    REFUSED(MPI_Comm_dup(WORLD, NULL), MPI_ERR_ARG);
    REFUSED(MPI_Comm_create(WORLD, MPI_GROUP_NULL, &made), MPI_ERR_GROUP);
    REFUSED(MPI_Comm_create_group(WORLD, all, -5, &made), MPI_ERR_TAG);
    if (size > 1) REFUSED(MPI_Comm_create(MPI_COMM_SELF, all, &made), MPI_ERR_GROUP);
    MPI_Group_free(&all);
    MPI_Comm_dup(WORLD, &made); /* which inherits the handler */
    REFUSED(MPI_Comm_remote_group(made, &all), MPI_ERR_COMM);
    reaches(made, size, 0, 1);
}

int main(void) {
    begin();
    duplicates();
    idup_does_not_wait();
    free_does_not_wait();
    splits();
    from_groups();
    from_threads();
    names_and_hints();
    errors();
    return end();
}
