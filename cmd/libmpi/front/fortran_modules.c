/* The symbols that a program takes from the library because of mpif.h or a module, under
 * gfortran's names. They serve both MPICH's modules and include/mpi.f90.in. */
#include <string.h>

#include "fortran.h"

/* No code may use these here, where a compiler may assume that the program has none of its own. */
#define BLOCK __attribute__((aligned(32)))
BLOCK MPI_Fint mpipriv1_[2 + MPI_F_STATUS_SIZE], mpipriv2_[MPI_F_STATUS_SIZE + 1];
BLOCK MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;
BLOCK char mpiprivc_[2];

/* These let a program with mpi_f08 come as far as its first call, which says what is wrong. */
BLOCK MPI_Fint MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
BLOCK MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

/* MPI_SIZEOF has a procedure for each type, and one ending in v for its arrays. */
#define SIZEOF(type, bytes)                                                                \
    void __mpi_sizeofs_MOD_mpi_sizeof_##type(void *x, MPI_Fint *size, MPI_Fint *ierror) { \
        *size = bytes;                                                                     \
        *ierror = MPI_SUCCESS;                                                             \
    }                                                                                      \
    SYMBOL(__mpi_sizeofs_MOD_mpi_sizeof_##type, "__mpi_sizeofs_MOD_mpi_sizeof_" #type "v")

SIZEOF(ch1, 1);
SIZEOF(l4, 4);
SIZEOF(i1, 1);
SIZEOF(i2, 2);
SIZEOF(i4, 4);
SIZEOF(i8, 8);
SIZEOF(r4, 4);
SIZEOF(r8, 8);
SIZEOF(cx8, 8);
SIZEOF(cx16, 16);

/* Their names up to MPICH 4.0. */
SIZEOF(ch, 1);
SIZEOF(l, 4);
SIZEOF(i, 4);
SIZEOF(r, 4);
SIZEOF(d, 8);
SIZEOF(cx, 8);

/* What gfortran knows of a type, for CLASS(*). It makes the hash from the type's name. */
struct vtab {
    int hash;
    size_t size;
    const void *parent, *initial;
    void (*copy)(const void *from, void *to);
    const void *final, *deallocate;
};

#define DERIVED_TYPE(name, bytes, hash)                                                                   \
    char __mpi_constants_MOD___def_init_mpi_constants_##name[bytes];                                      \
    void __mpi_constants_MOD___copy_mpi_constants_##name(const void *from, void *to) {                    \
        memcpy(to, from, bytes);                                                                          \
    }                                                                                                     \
    struct vtab __mpi_constants_MOD___vtab_mpi_constants_##name = {                                       \
        hash, bytes, .initial = __mpi_constants_MOD___def_init_mpi_constants_##name,                      \
        .copy = __mpi_constants_MOD___copy_mpi_constants_##name}

/* A type such as MPI_Comm holds one handle, and has == and /=. */
#define HANDLE_TYPE(prefix, name, hash)                                                   \
    MPI_Fint __mpi_constants_MOD_##name##eq(MPI_Fint *a, MPI_Fint *b) { return *a == *b; }  \
    MPI_Fint __mpi_constants_MOD_##name##neq(MPI_Fint *a, MPI_Fint *b) { return *a != *b; } \
    DERIVED_TYPE(prefix##_##name, sizeof(MPI_Fint), hash)

DERIVED_TYPE(Mpi_status, sizeof(MPI_Status), 5819988);
HANDLE_TYPE(Mpi, comm, 41315982);
HANDLE_TYPE(Mpi, datatype, 48485222);
HANDLE_TYPE(Mpi, errhandler, 39840743);
HANDLE_TYPE(Mpi, file, 33442942);
HANDLE_TYPE(Mpi, group, 74059165);
HANDLE_TYPE(Mpi, info, 21151184);
HANDLE_TYPE(Mpi, message, 13592485);
HANDLE_TYPE(Mpi, op, 49666883);
HANDLE_TYPE(Mpi, request, 15291309);
HANDLE_TYPE(Mpi, session, 64199604);
HANDLE_TYPE(Mpi, win, 37378874);
HANDLE_TYPE(Mpix, stream, 35735940);
