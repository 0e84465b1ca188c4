/* How the core calls the functions of a C program that has the standard ABI. The words are
 * as in mpich_via.h. */

static int via_User_function(void *function, intptr_t *words) {
    int count = words[2];
    MPI_Datatype datatype = Datatype_out(words[3]);
    ((MPI_User_function *)function)((void *)words[0], (void *)words[1], &count, &datatype);
    return MPI_SUCCESS;
}

static int via_User_function_c(void *function, intptr_t *words) {
    MPI_Count count = words[2];
    MPI_Datatype datatype = Datatype_out(words[3]);
    ((MPI_User_function_c *)function)((void *)words[0], (void *)words[1], &count, &datatype);
    return MPI_SUCCESS;
}

static int copy_attribute(void *function, void *object, intptr_t *words) {
    if (function == (void *)GOCLUST_MPI_DUP_FN) {
        words[4] = words[3];
        words[5] = 1;
        return MPI_SUCCESS;
    }
    int flag = 0;
    int code = ((MPI_Copy_function *)function)(object, words[1], (void *)words[2], (void *)words[3], &words[4], &flag);
    words[5] = flag;
    return ErrorCode_in(code);
}

static int delete_attribute(void *function, void *object, intptr_t *words) {
    return ErrorCode_in(((MPI_Delete_function *)function)(object, words[1], (void *)words[2], (void *)words[3]));
}

static int handle_error(void *function, void *object, intptr_t *words) {
    MPI_Comm handle = object;
    int code = ErrorCode_out(words[1]);
    ((MPI_Comm_errhandler_function *)function)(&handle, &code);
    return ErrorCode_in(code);
}

#define VIA(name, action, Kind) \
    static int via_##name(void *function, intptr_t *words) { return action(function, Kind##_out(words[0]), words); }

VIA(Copy_function, copy_attribute, Comm)
VIA(Comm_copy_attr_function, copy_attribute, Comm)
VIA(Type_copy_attr_function, copy_attribute, Datatype)
VIA(Win_copy_attr_function, copy_attribute, Win)
VIA(Delete_function, delete_attribute, Comm)
VIA(Comm_delete_attr_function, delete_attribute, Comm)
VIA(Type_delete_attr_function, delete_attribute, Datatype)
VIA(Win_delete_attr_function, delete_attribute, Win)
VIA(Comm_errhandler_function, handle_error, Comm)
VIA(Win_errhandler_function, handle_error, Win)

static int via_Grequest_query_function(void *function, intptr_t *words) {
    struct core_status *core = (struct core_status *)&words[1];
    MPI_Status status = {0};
    status_out(&status, core);
    int code = ((MPI_Grequest_query_function *)function)((void *)words[0], &status);
    status_in(core, &status);
    return ErrorCode_in(code);
}

static int via_Grequest_free_function(void *function, intptr_t *words) {
    return ErrorCode_in(((MPI_Grequest_free_function *)function)((void *)words[0]));
}

static int via_Grequest_cancel_function(void *function, intptr_t *words) {
    return ErrorCode_in(((MPI_Grequest_cancel_function *)function)((void *)words[0], words[1]));
}
