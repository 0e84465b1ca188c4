/* Fortran's calls that follow no rule, and its predefined callbacks. */
#include <stdio.h>

#include "fortran.h"

double pmpi_wtime_(void) { return PMPI_Wtime(); }
MANGLINGS(mpi_wtime, MPI_WTIME);

double pmpi_wtick_(void) { return PMPI_Wtick(); }
MANGLINGS(mpi_wtick, MPI_WTICK);

/* An address that does not fit still serves for differences, so no error handler is called. */
void pmpi_address_(void *location, MPI_Fint *address, MPI_Fint *ierror) {
    MPI_Aint whole = (MPI_Aint)c_buffer(location);
    *address = whole;
    *ierror = *address == whole ? MPI_SUCCESS : MPI_ERR_OTHER;
}
MANGLINGS(mpi_address, MPI_ADDRESS);

MPI_Aint pmpi_aint_add_(MPI_Aint *base, MPI_Aint *disp) { return PMPI_Aint_add(*base, *disp); }
MANGLINGS(mpi_aint_add, MPI_AINT_ADD);

MPI_Aint pmpi_aint_diff_(MPI_Aint *addr1, MPI_Aint *addr2) { return PMPI_Aint_diff(*addr1, *addr2); }
MANGLINGS(mpi_aint_diff, MPI_AINT_DIFF);

void pmpi_pcontrol_(MPI_Fint *level) { PMPI_Pcontrol(*level); }
MANGLINGS(mpi_pcontrol, MPI_PCONTROL);

/* Its whole work is that the compiler cannot see into it. */
void pmpi_f_sync_reg_(void *buf) {}
MANGLINGS(mpi_f_sync_reg, MPI_F_SYNC_REG);

/* As in MPICH, these three answer in the place of ierror. */
void pmpix_query_cuda_support_(MPI_Fint *supported) { *supported = PMPIX_Query_cuda_support(); }
MANGLINGS(mpix_query_cuda_support, MPIX_QUERY_CUDA_SUPPORT);

void pmpix_query_hip_support_(MPI_Fint *supported) { *supported = PMPIX_Query_hip_support(); }
MANGLINGS(mpix_query_hip_support, MPIX_QUERY_HIP_SUPPORT);

void pmpix_query_ze_support_(MPI_Fint *supported) { *supported = PMPIX_Query_ze_support(); }
MANGLINGS(mpix_query_ze_support, MPIX_QUERY_ZE_SUPPORT);

MPI_Fint pmpix_request_is_complete_(MPI_Fint *request) { return PMPIX_Request_is_complete(*request); }
MANGLINGS(mpix_request_is_complete, MPIX_REQUEST_IS_COMPLETE);

#define CALLBACKS(Value, lower, upper)                                                               \
    void p##lower##_dup_fn_(MPI_Fint *object, MPI_Fint *keyval, void *state, Value *value,           \
                            Value *copy, MPI_Fint *flag, MPI_Fint *ierror) {                         \
        *copy = *value;                                                                              \
        *flag = 1;                                                                                   \
        *ierror = MPI_SUCCESS;                                                                       \
    }                                                                                                \
    void p##lower##_null_copy_fn_(MPI_Fint *object, MPI_Fint *keyval, void *state, Value *value,     \
                                  Value *copy, MPI_Fint *flag, MPI_Fint *ierror) {                   \
        *flag = 0;                                                                                   \
        *ierror = MPI_SUCCESS;                                                                       \
    }                                                                                                \
    void p##lower##_null_delete_fn_(MPI_Fint *object, MPI_Fint *keyval, Value *value, void *state,   \
                                    MPI_Fint *ierror) {                                              \
        *ierror = MPI_SUCCESS;                                                                       \
    }                                                                                                \
    MANGLINGS(lower##_dup_fn, upper##_DUP_FN);                                                       \
    MANGLINGS(lower##_null_copy_fn, upper##_NULL_COPY_FN);                                           \
    MANGLINGS(lower##_null_delete_fn, upper##_NULL_DELETE_FN)

CALLBACKS(MPI_Fint, mpi, MPI);
CALLBACKS(MPI_Aint, mpi_comm, MPI_COMM);
CALLBACKS(MPI_Aint, mpi_type, MPI_TYPE);
CALLBACKS(MPI_Aint, mpi_win, MPI_WIN);

/* This is only a name to pass to MPI_REGISTER_DATAREP. */
void pmpi_conversion_fn_null_(void) {}
MANGLINGS(mpi_conversion_fn_null, MPI_CONVERSION_FN_NULL);

/* Profilers built for MPICH call this to find the common blocks, which are found already. */
void mpirinitf_(void) {}

void refuse_f08(const char *name) {
    fprintf(stderr, "goclust: %s was called through module mpi_f08, which goclust's MPI library does not have; use module mpi or mpif.h\n", name);
    exit(1);
}
