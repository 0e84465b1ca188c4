/* "goclust launch --mpi" puts our folder first on the library path, and preloads this for the
 * two things that come before that path: a DT_RPATH, and dlopen with a full path.
 *
 * It has none of MPI's symbols, so one environment serves both ABIs, and a profiler that a
 * program is linked to stays in front. LD_AUDIT would be simpler, but it takes away the static
 * TLS of large libraries, and before glibc 2.35 it slows every call between libraries. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

/* Follows what a restart adds to LD_PRELOAD. To the loader it is only a separator. */
#define END_OF_ADDED ": : :"

static bool fronts_are_loaded;

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Finds our library of the same name, whatever follows its major version. For any name like an
 * MPI's, it sets ours even if there is no such file. */
static bool find_ours(const char *path, char ours[PATH_MAX]) {
    const char *name = name_of(path), *end = strstr(name, ".so");
    Dl_info self;
    if (strncmp(name, "libmpi", strlen("libmpi")) || !end || !dladdr(&fronts_are_loaded, &self)) return false;
    end += strlen(".so");
    if (*end) end += 1 + strcspn(end + 1, ".");
    int folder = name_of(self.dli_fname) - self.dli_fname;
    snprintf(ours, PATH_MAX, "%.*s%.*s", folder, self.dli_fname, (int)(end - name), name);
    return access(ours, F_OK) == 0;
}

static bool same_file(const char *a, const char *b) {
    char one[PATH_MAX], other[PATH_MAX];
    return realpath(a, one) && realpath(b, other) && !strcmp(one, other);
}

/* Returns whether path, for which we have no library, is an MPI, and if so says that it is refused. */
static bool refuse_other_abi(const char *path) {
    static const char *const patterns[] = {"libmpi.so.*", "libmpich.so.*", "libmpi_abi.so.*", "libmpi_*.so.12"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        if (strncmp(name_of(path), "libmpi", strlen("libmpi")) || fnmatch(patterns[i], name_of(path), 0)) continue;
        dprintf(2, "goclust: the program asks for %s, and --mpi has only MPICH's ABI and the standard one; "
                   "build it with MPICH or with the mpicc beside goclust's library, or start it with its own MPI's mpirun\n", path);
        return true;
    }
    return false;
}

static void cannot_restart(const char *why) {
    dprintf(2, "goclust: the program's DT_RPATH leads to another MPI, and it cannot be started again on goclust's: %s; "
               "remove the rpath, as with patchelf --remove-rpath\n", why);
    _exit(126);
}

/* Runs the program again with our libraries preloaded, which then answer to their names. Those
 * that came before the first MPI are preloaded too, so that they stay before it. */
static void restart(char **argv, char **envp, char **preload) {
    char variable[1 << 16], ours[PATH_MAX], program[PATH_MAX] = "";
    size_t n = snprintf(variable, sizeof variable, PRELOAD);
    bool past_mpi = false;
    for (struct link_map *l = _r_debug.r_map; l && n < sizeof variable; l = l->l_next) {
        bool is_mpi = find_ours(l->l_name, ours);
        past_mpi |= is_mpi;
        if (is_mpi || (!past_mpi && strchr(l->l_name, '/') && !strpbrk(l->l_name, " :")))
            n += snprintf(variable + n, sizeof variable - n, ":%s", is_mpi ? ours : l->l_name);
    }
    if (n < sizeof variable) n += snprintf(variable + n, sizeof variable - n, END_OF_ADDED "%s", *preload + strlen(PRELOAD));
    if (n >= sizeof variable) cannot_restart("it has too many libraries");
    if (!getauxval(AT_BASE)) cannot_restart("ld.so was run as a command");
    if (strstr(*preload, "vgpreload"))
        dprintf(2, "goclust: the program starts again, past its DT_RPATH, which valgrind follows only with --trace-children=yes\n");
    *preload = variable;
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) execve(program, argv, envp);
    cannot_restart(strerror(errno));
}

/* This runs before the other libraries' constructors, and before libc has set environ. */
__attribute__((constructor)) static void check_libraries(int argc, char **argv, char **envp) {
    char ours[PATH_MAX], **preload = envp;
    while (*preload && strncmp(*preload, PRELOAD, strlen(PRELOAD))) preload++;
    if (!*preload) return;
    bool has_another = false;
    for (struct link_map *l = _r_debug.r_map; l; l = l->l_next) {
        if (find_ours(l->l_name, ours)) {
            fronts_are_loaded = true;
            has_another |= !same_file(l->l_name, ours);
        } else if (refuse_other_abi(l->l_name)) {
            _exit(126);
        }
    }
    /* After a restart, a library that was wanted by an alias is still there, but behind ours. */
    char *original = strstr(*preload, END_OF_ADDED);
    if (original) {
        original += strlen(END_OF_ADDED);
        memmove(*preload + strlen(PRELOAD), original, strlen(original) + 1); /* for the program's children */
    } else if (has_another) {
        restart(argv, envp, preload);
    }
}

typedef void *opener(const char *path, int mode);

/* A module with a DT_RPATH takes any library that is loaded under the name that it needs. These
 * are local, so only such a module sees their symbols. The Fortran library is not among them,
 * since it must come after the common blocks of the code that calls it. */
static void load_fronts(opener *next) {
    char ours[PATH_MAX];
    if (find_ours("libmpi.so.12", ours)) next(ours, RTLD_LAZY);
    if (find_ours("libmpi_abi.so.1", ours)) next(ours, RTLD_LAZY);
    next("libmpich.so.12", RTLD_LAZY); /* the loader knows an alias once it has searched for it */
    __atomic_store_n(&fronts_are_loaded, true, __ATOMIC_RELEASE);
}

__attribute__((noinline)) static bool open_ours(opener *next, const char *path, int mode, void **library) {
    char ours[PATH_MAX];
    /* Another ABI's library is then missing from our folder, so a program that tries several names goes on. */
    if (find_ours(path, ours) || (!(mode & RTLD_NOLOAD) && refuse_other_abi(path))) {
        *library = next(ours, mode);
        return true;
    }
    if (!__atomic_load_n(&fronts_are_loaded, __ATOMIC_ACQUIRE)) load_fronts(next);
    return false;
}

void *dlopen(const char *path, int mode) {
    opener *next = dlsym(RTLD_NEXT, "dlopen");
    {
        void *library; /* its scope must end before the tail call */
        if (path && open_ours(next, path, mode, &library)) return library;
    }
    /* A tail call, since dlopen searches the paths of the library that it returns to. */
    return next(path, mode);
}
