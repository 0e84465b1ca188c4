/* What MPICH's ABI has as symbols, where the standard one has constants. */
#include "mpi.h"

/* The core knows these two values as abi.Unweighted and abi.WeightsEmpty. */
int *const MPI_UNWEIGHTED = (int *)10;
int *const MPI_WEIGHTS_EMPTY = (int *)11;

struct goclust_pvar_handle *const MPI_T_PVAR_ALL_HANDLES = (struct goclust_pvar_handle *)1;

int MPIR_Dup_fn(MPI_Comm object, int keyval, void *extra_state, void *value, void *copy, int *flag) {
    (void)object, (void)keyval, (void)extra_state;
    *(void **)copy = value;
    *flag = 1;
    return MPI_SUCCESS;
}
