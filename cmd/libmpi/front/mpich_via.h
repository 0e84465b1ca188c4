/* How the core calls the functions of a C program that has MPICH's ABI. */
#include "core.h"
#include "mpi.h"

static int via_User_function(void *function, intptr_t *words) {
    int count = words[2];
    MPI_Datatype datatype = words[3];
    ((MPI_User_function *)function)((void *)words[0], (void *)words[1], &count, &datatype);
    return MPI_SUCCESS;
}

static int via_User_function_c(void *function, intptr_t *words) {
    MPI_Count count = words[2];
    MPI_Datatype datatype = words[3];
    ((MPI_User_function_c *)function)((void *)words[0], (void *)words[1], &count, &datatype);
    return MPI_SUCCESS;
}

/* The copy and its flag go back in words 4 and 5. */
static int via_Copy_function(void *function, intptr_t *words) {
    int flag = 0;
    int code = ((MPI_Copy_function *)function)(words[0], words[1], (void *)words[2], (void *)words[3], &words[4], &flag);
    words[5] = flag;
    return code;
}
#define via_Comm_copy_attr_function via_Copy_function
#define via_Type_copy_attr_function via_Copy_function
#define via_Win_copy_attr_function via_Copy_function

static int via_Delete_function(void *function, intptr_t *words) {
    return ((MPI_Delete_function *)function)(words[0], words[1], (void *)words[2], (void *)words[3]);
}
#define via_Comm_delete_attr_function via_Delete_function
#define via_Type_delete_attr_function via_Delete_function
#define via_Win_delete_attr_function via_Delete_function

static int via_Comm_errhandler_function(void *function, intptr_t *words) {
    int object = words[0], code = words[1];
    ((MPI_Comm_errhandler_function *)function)(&object, &code);
    return code;
}
#define via_Win_errhandler_function via_Comm_errhandler_function

/* The status is in words 1 to 3, which hold its 20 bytes. */
static int via_Grequest_query_function(void *function, intptr_t *words) {
    return ((MPI_Grequest_query_function *)function)((void *)words[0], (MPI_Status *)&words[1]);
}

static int via_Grequest_free_function(void *function, intptr_t *words) {
    return ((MPI_Grequest_free_function *)function)((void *)words[0]);
}

static int via_Grequest_cancel_function(void *function, intptr_t *words) {
    return ((MPI_Grequest_cancel_function *)function)((void *)words[0], words[1]);
}
