/* The conversions of fortran.h that are too long to be inline. */
#include <string.h>

#include "fortran.h"

char *c_text(const char *text, text_length length) {
    while (length > 0 && text[length - 1] == ' ') length--;
    return strndup(text, length);
}

char *c_word(const char *text, text_length length) {
    int blanks = 0;
    while (blanks < length && text[blanks] == ' ') blanks++;
    return c_text(text + blanks, length - blanks);
}

int set_text(char *text, text_length length, const char *from) {
    int used = strnlen(from, length);
    memcpy(text, from, used);
    memset(text + used, ' ', length - used);
    return used;
}

MPI_Aint *c_addresses(const MPI_Fint *addresses, int count) {
    MPI_Aint *wide = calloc(count > 0 ? count : 1, sizeof *wide);
    for (int i = 0; wide && i < count; i++) wide[i] = addresses[i];
    return wide;
}

struct special special;

/* The common blocks of mpif.h. The program's own take the place of those in fortran_modules.c.
 * They have no underscore if it was compiled with -fno-underscoring. */
#define COMMON_BLOCK(name) extern MPI_Fint name##_[], name[] __attribute__((weak))
#define IN_USE(name) (name ? name : name##_)

COMMON_BLOCK(mpipriv1);
COMMON_BLOCK(mpipriv2);
COMMON_BLOCK(mpifcmb5);
COMMON_BLOCK(mpifcmb9);
COMMON_BLOCK(mpifcmba);

/* This does not wait for MPI_INIT, since the program may start MPI from C. */
__attribute__((constructor)) static void find_special(void) {
    special = (struct special){
        .bottom = IN_USE(mpipriv1),
        .in_place = IN_USE(mpipriv1) + 1,
        .status_ignore = IN_USE(mpipriv1) + 2,
        .statuses_ignore = IN_USE(mpipriv2),
        .unweighted = IN_USE(mpifcmb5),
        .weights_empty = IN_USE(mpifcmb9),
        .buffer_automatic = IN_USE(mpifcmba),
    };
    MPI_F_STATUS_IGNORE = special.status_ignore;
    MPI_F_STATUSES_IGNORE = special.statuses_ignore;
}
