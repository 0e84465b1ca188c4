/* How the core calls the subroutines of a Fortran program. mpich_via.h has the same words.
 * As in MPICH, the extra state is the program's own variable, and not a copy of it. */
#include "core.h"
#include "mpi.h"

static int via_User_function(void *function, intptr_t *words) {
    MPI_Fint count = words[2], datatype = words[3];
    ((void (*)(void *, void *, MPI_Fint *, MPI_Fint *))function)((void *)words[0], (void *)words[1], &count, &datatype);
    return MPI_SUCCESS;
}

/* An attribute has its low bytes first, so that a subroutine may take it as an INTEGER. The
 * copy begins as the value, so that MPI_DUP_FN keeps all of a wider one. */
static int via_Comm_copy_attr_function(void *function, intptr_t *words) {
    typedef void subroutine(MPI_Fint *, MPI_Fint *, void *, intptr_t *, intptr_t *, MPI_Fint *, MPI_Fint *);
    MPI_Fint object = words[0], keyval = words[1], flag = 0, code = MPI_SUCCESS;
    words[4] = words[3];
    ((subroutine *)function)(&object, &keyval, (void *)words[2], &words[3], &words[4], &flag, &code);
    words[5] = flag;
    return code;
}
#define via_Type_copy_attr_function via_Comm_copy_attr_function
#define via_Win_copy_attr_function via_Comm_copy_attr_function

/* That of MPI_KEYVAL_CREATE stores only an INTEGER. */
static int via_Copy_function(void *function, intptr_t *words) {
    int code = via_Comm_copy_attr_function(function, words);
    if (words[4] != words[3]) words[4] = (MPI_Fint)words[4];
    return code;
}

static int via_Delete_function(void *function, intptr_t *words) {
    typedef void subroutine(MPI_Fint *, MPI_Fint *, intptr_t *, void *, MPI_Fint *);
    MPI_Fint object = words[0], keyval = words[1], code = MPI_SUCCESS;
    ((subroutine *)function)(&object, &keyval, &words[2], (void *)words[3], &code);
    return code;
}
#define via_Comm_delete_attr_function via_Delete_function
#define via_Type_delete_attr_function via_Delete_function
#define via_Win_delete_attr_function via_Delete_function

static int via_Comm_errhandler_function(void *function, intptr_t *words) {
    MPI_Fint object = words[0], code = words[1];
    ((void (*)(MPI_Fint *, MPI_Fint *))function)(&object, &code);
    return code;
}
#define via_Win_errhandler_function via_Comm_errhandler_function

static int via_Grequest_query_function(void *function, intptr_t *words) {
    MPI_Fint code = MPI_SUCCESS;
    ((void (*)(void *, void *, MPI_Fint *))function)((void *)words[0], &words[1], &code);
    return code;
}

static int via_Grequest_free_function(void *function, intptr_t *words) {
    MPI_Fint code = MPI_SUCCESS;
    ((void (*)(void *, MPI_Fint *))function)((void *)words[0], &code);
    return code;
}

static int via_Grequest_cancel_function(void *function, intptr_t *words) {
    MPI_Fint complete = words[1], code = MPI_SUCCESS;
    ((void (*)(void *, MPI_Fint *, MPI_Fint *))function)((void *)words[0], &complete, &code);
    return code;
}
