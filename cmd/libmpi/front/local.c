/* The calls that need nothing of the core, in either ABI. */
#include <string.h>
#include <time.h>

#include "core.h"
#include "mpi.h"

static double seconds(struct timespec t) { return t.tv_sec + 1e-9 * t.tv_nsec; }

double PMPI_Wtime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return seconds(now);
}
ALIAS(MPI_Wtime);

double PMPI_Wtick(void) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return seconds(tick);
}
ALIAS(MPI_Wtick);

int PMPI_Get_address(const void *location, MPI_Aint *address) {
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}
ALIAS(MPI_Get_address);

int PMPI_Address(void *location, MPI_Aint *address) { return PMPI_Get_address(location, address); }
ALIAS(MPI_Address);

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp) { return (uintptr_t)base + (uintptr_t)disp; }
ALIAS(MPI_Aint_add);

MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2) { return (uintptr_t)addr1 - (uintptr_t)addr2; }
ALIAS(MPI_Aint_diff);

/* The standard leaves this to profilers, and has the library do nothing. */
int PMPI_Pcontrol(int level, ...) {
    (void)level;
    return MPI_SUCCESS;
}
ALIAS(MPI_Pcontrol);

int PMPIX_Query_cuda_support(void) { return 1; }
ALIAS(MPIX_Query_cuda_support);

int PMPIX_Query_hip_support(void) { return 0; }
ALIAS(MPIX_Query_hip_support);

int PMPIX_Query_ze_support(void) { return 0; }
ALIAS(MPIX_Query_ze_support);

int PMPIX_Request_is_complete(MPI_Request request) {
    int complete = 0;
    PMPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE);
    return complete;
}
ALIAS(MPIX_Request_is_complete);

/* No such thing can be made, since MPIX_Async_start fails. */
void *PMPIX_Async_get_state(MPIX_Async_thing async_thing) {
    ENTER(code, "MPIX_Async_get_state", 0, -1, 1, (intptr_t)async_thing);
    (void)code;
    return NULL;
}
ALIAS(MPIX_Async_get_state);

/* A status has the same bytes in each language. */
#define CONVERT_STATUS(name, From, To)                                \
    int PMPI_Status_##name(const From *from, To *to) {                \
        memcpy(to, from, sizeof(MPI_Status));                         \
        return MPI_SUCCESS;                                           \
    }                                                                 \
    ALIAS(MPI_Status_##name)

CONVERT_STATUS(c2f, MPI_Status, MPI_Fint);
CONVERT_STATUS(f2c, MPI_Fint, MPI_Status);
CONVERT_STATUS(c2f08, MPI_Status, MPI_F08_status);
CONVERT_STATUS(f082c, MPI_F08_status, MPI_Status);
CONVERT_STATUS(f2f08, MPI_Fint, MPI_F08_status);
CONVERT_STATUS(f082f, MPI_F08_status, MPI_Fint);

/* A handle is the same number in Fortran as in C. */
#define CONVERT_HANDLE(name, Type)                                            \
    MPI_Fint PMPI_##name##_c2f(Type handle) { return (intptr_t)handle; }      \
    Type PMPI_##name##_f2c(MPI_Fint number) { return (Type)(uintptr_t)(uint32_t)number; } \
    int PMPI_##name##_toint(Type handle) { return PMPI_##name##_c2f(handle); } \
    Type PMPI_##name##_fromint(int number) { return PMPI_##name##_f2c(number); } \
    ALIAS(MPI_##name##_c2f);                                                  \
    ALIAS(MPI_##name##_f2c);                                                  \
    ALIAS(MPI_##name##_toint);                                                \
    ALIAS(MPI_##name##_fromint)

CONVERT_HANDLE(Comm, MPI_Comm);
CONVERT_HANDLE(Errhandler, MPI_Errhandler);
CONVERT_HANDLE(File, MPI_File);
CONVERT_HANDLE(Group, MPI_Group);
CONVERT_HANDLE(Info, MPI_Info);
CONVERT_HANDLE(Message, MPI_Message);
CONVERT_HANDLE(Op, MPI_Op);
CONVERT_HANDLE(Request, MPI_Request);
CONVERT_HANDLE(Session, MPI_Session);
CONVERT_HANDLE(Type, MPI_Datatype);
CONVERT_HANDLE(Win, MPI_Win);

/* The Fortran library points these at its own common blocks. */
MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
