/* Starts MPI in C, and shares handles, statuses and attributes with fortran_mixed.F90. */
#include "check.h"

void sum_in_place(MPI_Fint *comm, int *value);
void receive_from_self(MPI_Fint *comm, MPI_Fint *status);
void swap_attribute(MPI_Fint *comm, int *key, MPI_Aint *value);
void pass_ignored(void);

static int ignored;

void take_ignored(MPI_Fint *status, MPI_Fint *statuses) {
    ignored = status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}

int main(void) {
    begin();
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Fint handle = MPI_Comm_c2f(comm);
    int total = 1;
    sum_in_place(&handle, &total);
    EQUAL(total, size);
    pass_ignored();
    CHECK(ignored);

    MPI_Request request;
    MPI_Fint words[MPI_F_STATUS_SIZE];
    MPI_Status status;
    MPI_Isend(&total, 1, MPI_INT, rank, 9, comm, &request);
    receive_from_self(&handle, words);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Status_f2c(words, &status);
    EQUAL(status.MPI_TAG, 9);

    /* Fortran sees C's pointer as an integer, and C gets a pointer to Fortran's integer. */
    int key, found;
    MPI_Aint value = 1L << 40, *got;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(comm, key, &total);
    swap_attribute(&handle, &key, &value);
    EQUAL(value, (MPI_Aint)&total);
    MPI_Comm_get_attr(comm, key, &got, &found);
    EQUAL(*got, 1L << 40);
    MPI_Comm_free(&comm);
    return end();
}
