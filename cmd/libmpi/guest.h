/* What keeps Go's runtime from disturbing the program that has loaded it. */
#ifndef GOCLUST_GUEST_H
#define GOCLUST_GUEST_H

#include <stdint.h>

#include "front/core.h"

/* This kind takes no call to reach, so it is quick, and safe in a signal handler. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The call that this thread is in, or null while it runs the program's code. */
extern HIDDEN THREAD_LOCAL struct call *current_call;

/* The process's place in its job. */
struct place {
    int initialized, finalized, aborted;
    int rank, size;
    char name[320];
};
extern HIDDEN struct place place;

/* Gives Go room for this thread, at its first call. */
HIDDEN void count_thread(void);
extern HIDDEN THREAD_LOCAL int thread_is_counted;

/* Writes a line to stderr, as a signal handler may. */
HIDDEN void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

HIDDEN int call_program(uintptr_t function_via, uintptr_t function, void *words);
HIDDEN void restore_file_limit(void);
HIDDEN void flush_c(void);
HIDDEN void flush_fortran(void);
HIDDEN char **program_environment(void);

/* The first comes before Go's runtime has installed its handlers, and the second after. */
HIDDEN void save_handlers(void);
HIDDEN void restore_handlers(void);

/* Ends the job, from the handler of a fault in the core. */
HIDDEN void explain_fault(void *address);
HIDDEN void note_main_thread(void);

#endif
