/* Opens the first library that it can of a list, as an interpreter does.
 * It runs a module's main, or asks an MPI for its name. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = NULL;
    for (char *name = strtok(argv[1], ","); name && !library; name = strtok(NULL, ",")) library = dlopen(name, RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*run)(int, char **) = dlsym(library, "main");
    if (run) return run(argc - 1, argv + 1);
    int (*version)(char *, int *) = dlsym(library, "MPI_Get_library_version"), length;
    static char name[8192];
    version(name, &length);
    printf("%.7s\n", name);
    return 0;
}
