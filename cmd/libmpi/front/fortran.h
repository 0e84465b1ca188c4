/* How Fortran's arguments and names become C's. Its INTEGER is an int, its handles and
 * statuses are those of MPICH's ABI, and its LOGICAL is true when it is 1, as in C. */
#ifndef GOCLUST_FORTRAN_H
#define GOCLUST_FORTRAN_H

#include <stdlib.h>

#include "core.h"
#include "mpi.h"

/* The form in struct entry. */
#define FROM_FORTRAN 2

/* Gives a function another symbol, which need not be free as a name in C. */
#define SYMBOL(function, symbol) SYMBOL_NUMBERED(function, symbol, __COUNTER__)
#define SYMBOL_NUMBERED(function, symbol, number) SYMBOL_NAMED(function, symbol, number)
#define SYMBOL_NAMED(function, symbol, number) \
    extern __typeof__(function) symbol_##number __asm__(symbol) __attribute__((weak, alias(#function)))

/* Compilers spell a name in four ways. */
#define OTHER_SPELLINGS(function, lower, upper) \
    SYMBOL(function, lower);                    \
    SYMBOL(function, lower "__");               \
    SYMBOL(function, upper)
#define SPELLINGS(function, lower, upper) \
    SYMBOL(function, lower "_");          \
    OTHER_SPELLINGS(function, lower, upper)

/* Gives pmpi_send_ its other symbols, and those of mpi_send_, which a profiler can take over. */
#define MANGLINGS(lower, upper)                            \
    OTHER_SPELLINGS(p##lower##_, "p" #lower, "P" #upper); \
    SPELLINGS(p##lower##_, #lower, #upper)

/* A TYPE(C_PTR) is stored as an address is. */
#define POINTER_FORM(lower, upper)                                   \
    SPELLINGS(p##lower##_, "p" #lower "_cptr", "P" #upper "_CPTR"); \
    SPELLINGS(p##lower##_, #lower "_cptr", #upper "_CPTR")

/* Defines the procedures that module mpi_f08 has for a call, so that they end the program. */
#define REFUSE_F08(name, lower)                      \
    void lower##_f08_(void) { refuse_f08(#name); } \
    SYMBOL(lower##_f08_, #lower "_f08ts_")

HIDDEN _Noreturn void refuse_f08(const char *name);

/* Where the program has the constants that are known by their addresses. */
extern HIDDEN struct special {
    MPI_Fint *bottom, *in_place, *buffer_automatic;
    MPI_Fint *status_ignore, *statuses_ignore;
    MPI_Fint *unweighted, *weights_empty;
} special;

static inline void *c_buffer(void *buffer) {
    if (buffer == special.bottom) return MPI_BOTTOM;
    if (buffer == special.in_place) return MPI_IN_PLACE;
    return buffer == special.buffer_automatic ? MPI_BUFFER_AUTOMATIC : buffer;
}

/* In C the two that are ignored are one, and programs mix them up. */
static inline MPI_Status *c_status(MPI_Fint *status) {
    return status == special.status_ignore || status == special.statuses_ignore ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

static inline int *c_weights(MPI_Fint *weights) {
    if (weights == special.unweighted) return MPI_UNWEIGHTED;
    return weights == special.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

/* The length of each text follows the other arguments. Some compilers pass 32 bits of it, and some 64. */
typedef int text_length;

/* No result of a call is longer. */
#define LONGEST_TEXT MPI_MAX_LIBRARY_VERSION_STRING

static inline int text_room(int length) { return length < LONGEST_TEXT ? length : LONGEST_TEXT; }

/* These return memory to free, or null, which the core refuses. A text loses the blanks
 * at its end, and a word those at both ends. */
HIDDEN char *c_text(const char *text, text_length length);
HIDDEN char *c_word(const char *text, text_length length);
HIDDEN MPI_Aint *c_addresses(const MPI_Fint *addresses, int count);

/* Stores as much of a C string as fits, with blanks after it, and returns how much that is. */
HIDDEN int set_text(char *text, text_length length, const char *from);

#endif
