/* The way from a front, which has the symbols of one ABI or language, to the core in Go. */
#ifndef GOCLUST_CORE_H
#define GOCLUST_CORE_H

#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* Makes MPI_Send a name for PMPI_Send that a profiler can take over. */
#define ALIAS(name) extern __typeof__(P##name) name __attribute__((weak, alias("P" #name)))

/* Describes one function. Change it together with entry in internal/object/call.go. */
struct entry {
    const char *name;
    int32_t server; /* 0 until the core has looked the name up */
    int8_t form;    /* 0 in C, 1 for a _c form, 2 in Fortran */
    int8_t owner;   /* the word with its communicator or window, or -1 */
};

/* A call under way, as ENTER lays it out. */
struct call {
    struct entry *entry;
    void *caller;
    intptr_t words[];
};

/* Serves a call, and returns its error code. The first use loads the core. */
extern HIDDEN int (*goclust_enter)(void *call);

/* Declares code, and sets it by making the call. Each word is in MPICH's ABI. */
#define ENTER(code, name, form, owner, count, ...)                         \
    static struct entry entry = {name, 0, form, owner};                    \
    struct {                                                               \
        struct entry *entry;                                               \
        void *caller;                                                      \
        intptr_t words[count + 1];                                         \
    } call = {&entry, __builtin_return_address(0), {__VA_ARGS__}};         \
    int code = __atomic_load_n(&goclust_enter, __ATOMIC_ACQUIRE)(&call)

/* The core calls a function of the program through its front, which knows the function's
 * language and ABI. The words are in MPICH's ABI, with a handle by value. */
typedef int via(void *function, intptr_t *words);

/* These belong to calls that are not covered, so nothing calls them. */
#define via_Datarep_conversion_function 0
#define via_Datarep_conversion_function_c 0
#define via_Datarep_extent_function 0
#define via_T_event_cb_function 0
#define via_T_event_dropped_cb_function 0
#define via_T_event_free_cb_function 0
#define via_File_errhandler_function 0
#define via_Session_errhandler_function 0
#define via_MPIX_Async_poll_function 0
#define via_MPIX_Comm_errhandler_function_x 0
#define via_MPIX_Destructor_function 0
#define via_MPIX_File_errhandler_function_x 0
#define via_MPIX_Grequest_poll_function 0
#define via_MPIX_Grequest_wait_function 0
#define via_MPIX_Session_errhandler_function_x 0
#define via_MPIX_User_function_x 0
#define via_MPIX_Win_errhandler_function_x 0

#endif
