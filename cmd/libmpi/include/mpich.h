/* MPICH's ABI. A handle is an int. */
typedef int MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_Group, MPI_Info, MPI_Message, MPI_Op, MPI_Request, MPI_Session, MPI_Win;
typedef struct goclust_file *MPI_File;

typedef long MPI_Aint;
typedef long long MPI_Count, MPI_Offset;

typedef struct MPI_Status {
    int goclust_private[2];
    int MPI_SOURCE, MPI_TAG, MPI_ERROR;
} MPI_Status;

#define MPI_IN_PLACE ((void *)-1)
#define MPI_BUFFER_AUTOMATIC ((void *)-2)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)
extern int *const MPI_UNWEIGHTED, *const MPI_WEIGHTS_EMPTY;

int MPIR_Dup_fn(MPI_Comm object, int keyval, void *extra_state, void *value, void *copy, int *flag);
#define GOCLUST_MPI_DUP_FN MPIR_Dup_fn

extern struct goclust_pvar_handle *const MPI_T_PVAR_ALL_HANDLES;
