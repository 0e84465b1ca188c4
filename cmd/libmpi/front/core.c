/* Loads the core at the first call. Until then the process has none of Go's threads or
 * signal handlers, so it may fork, and a program that never calls MPI pays nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

static char core_path[PATH_MAX + 32];

/* The front's path may be relative, and the program may change its folder. */
__attribute__((constructor)) static void find_core(void) {
    Dl_info front;
    char path[PATH_MAX];
    if (dladdr(core_path, &front) && realpath(front.dli_fname, path))
        snprintf(core_path, sizeof core_path, "%s/libgoclust-mpi.so", dirname(path));
}

/* Libraries ask these even in a program that will never use MPI, or will fork first. */
static int asks_if_begun(struct call *call) {
    return (!strcmp(call->entry->name, "MPI_Initialized") || !strcmp(call->entry->name, "MPI_Finalized")) && call->words[0];
}

static int load_and_enter(void *call) {
    if (asks_if_begun(call) && !dlopen(core_path, RTLD_NOW | RTLD_NOLOAD)) {
        *(int *)((struct call *)call)->words[0] = 0;
        return 0;
    }
    void *core = dlopen(core_path, RTLD_NOW | RTLD_NODELETE);
    int (*enter)(void *) = core ? dlsym(core, "goclust_mpi_enter") : NULL;
    if (!enter) {
        fprintf(stderr, "goclust: the MPI library cannot load its core: %s; keep libgoclust-mpi.so in the folder of the other libraries\n", dlerror());
        exit(1);
    }
    __atomic_store_n(&goclust_enter, enter, __ATOMIC_RELEASE);
    return enter(call);
}

int (*goclust_enter)(void *call) = load_and_enter;
