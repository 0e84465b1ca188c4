//go:build libmpi

/* The way from the program into Go and back, and the core's start and end. */
#define _GNU_SOURCE
#include "guest.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "guest_float.h"
#include "mapped.h"

#define COMM_WORLD 0x44000000

/* How long Go may work for a signal handler. What that interrupted may hold a lock. */
#define HANDLER_MILLISECONDS 10000

THREAD_LOCAL struct call *current_call;
struct place place = {.name = "this process"};

static THREAD_LOCAL float_state program_floats;

/* Stands for the current call in a child of fork, which has none of Go's threads. */
static struct call forked;

void say(const char *format, ...) {
    char line[1024] = "goclust: ";
    size_t length = strlen(line);
    va_list args;
    va_start(args, format);
    vsnprintf(line + length, sizeof line - length - 1, format, args);
    va_end(args);
    length = strlen(line);
    line[length++] = '\n';
    if (write(STDERR_FILENO, line, length) < 0) return;
}

static inline void leave_program(struct call *call) {
    current_call = call;
    program_floats = use_default_floats();
}

static inline void return_to_program(void) {
    restore_floats(program_floats);
    current_call = NULL;
}

static int is(struct call *call, const char *name) { return strcmp(call->entry->name, name) == 0; }

static int answer(intptr_t to, int value) {
    if (to) *(int *)to = value;
    return 0;
}

/* A child can learn whose it is, and pass through exit handlers that end MPI. */
static int serve_child(struct call *call) {
    int running = place.initialized && !place.finalized;
    if (is(call, "MPI_Initialized")) return answer(call->words[0], place.initialized);
    if (is(call, "MPI_Finalized")) return answer(call->words[0], place.initialized);
    if (is(call, "MPI_Finalize")) return 0;
    if (running && is(call, "MPI_Comm_rank") && (int)call->words[0] == COMM_WORLD) return answer(call->words[1], place.rank);
    if (running && is(call, "MPI_Comm_size") && (int)call->words[0] == COMM_WORLD) return answer(call->words[1], place.size);
    say("a child of %s called %s after fork; only the process that made the first MPI call can use MPI", place.name, call->entry->name);
    flush_c();
    _exit(1);
}

int goclust_mpi_enter(void *call);

/* A signal handler cannot enter Go on a thread that was there already. Returns whether work set done in time. */
static int on_new_thread(void *(*work)(void *), void *argument, int *done) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&thread, &attributes, work, argument)) return 0;
    for (int waited = 0; waited < HANDLER_MILLISECONDS; waited++) {
        if (__atomic_load_n(done, __ATOMIC_ACQUIRE)) return 1;
        usleep(1000);
    }
    return 0;
}

struct errand {
    struct call *call;
    int code, done;
};

static void *run_errand(void *argument) {
    struct errand *errand = argument;
    thread_is_counted = 1; /* that could wait for the thread which the signal has stopped */
    errand->code = goclust_mpi_enter(errand->call);
    __atomic_store_n(&errand->done, 1, __ATOMIC_RELEASE);
    return NULL;
}

static int serve_handler(struct call *call) {
    struct errand errand = {.call = call};
    if (on_new_thread(run_errand, &errand, &errand.done)) return errand.code;
    say("%s called %s from a signal handler that had interrupted %s, and cannot go on", place.name, call->entry->name, current_call->entry->name);
    _exit(1);
}

/* Go's threads work for the program's, so a fault on one is put down to the call of the main thread. */
static struct call *volatile *main_threads_call;

void note_main_thread(void) { main_threads_call = &current_call; }

struct fault {
    void *address;
    struct entry *entry; /* these two are the head of a call; null outside any */
    void *caller;
};

static void *report_fault(void *argument) {
    struct fault *fault = argument;
    use_default_floats();
    goclust_mpi_fault(fault->entry ? &fault->entry : NULL, (uintptr_t)fault->address);
    return NULL;
}

void explain_fault(void *address) {
    struct call *volatile *holder = current_call || !main_threads_call ? &current_call : main_threads_call;
    struct call *call = *holder;
    struct fault fault = {address, call ? call->entry : NULL, call ? call->caller : NULL};
    if (*holder != call) fault.entry = NULL; /* it has returned meanwhile */
    on_new_thread(report_fault, &fault, &(int){0});
    say("%s cannot use the memory at %p in %s; check the pointers and counts", place.name, address, fault.entry ? fault.entry->name : "a request or a window");
    _exit(1);
}

int goclust_mpi_enter(void *call) {
    if (__builtin_expect(current_call != NULL, 0)) return current_call == &forked ? serve_child(call) : serve_handler(call);
    if (mapped.shortcuts[((struct call *)call)->entry->server] && serve_mapped(call)) return 0;
    leave_program(call);
    if (__builtin_expect(!thread_is_counted, 0)) count_thread();
    int code = goclust_mpi_serve(call);
    return_to_program();
    return code;
}

int call_program(uintptr_t function_via, uintptr_t function, void *words) {
    struct call *call = current_call; /* null on a thread of Go's */
    if (call) return_to_program();
    int code = ((via *)function_via)((void *)function, words);
    if (call) leave_program(call);
    return code;
}

void flush_c(void) {
    fflush(stdout); /* first, as the rest waits for any thread that reads stdin */
    fflush(NULL);
}

void flush_fortran(void) {
    void (*flush)(int *unit) = dlsym(RTLD_DEFAULT, "_gfortran_flush_i4");
    if (flush) flush(NULL);
}

char **program_environment(void) { return environ; }

static sigset_t program_mask;
static struct rlimit program_files;

void restore_file_limit(void) { setrlimit(RLIMIT_NOFILE, &program_files); }

static void mark_child(void) { current_call = &forked; }

/* Go's own constructor runs between these two, and starts its first thread. That inherits
 * the default arithmetic, and blocks every signal, so that they go to the program's threads. */
__attribute__((constructor(101))) static void before_go(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &program_mask);
    getrlimit(RLIMIT_NOFILE, &program_files);
    program_floats = use_default_floats();
    save_handlers();
}

__attribute__((constructor)) static void after_go(void) {
    restore_handlers();
    restore_floats(program_floats);
    pthread_atfork(NULL, NULL, mark_child);
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
}

/* This follows the program's exit handlers, which may yet call MPI_Finalize. */
__attribute__((destructor)) static void at_exit(void) {
    if (place.initialized && !place.finalized && !place.aborted && current_call != &forked)
        say("%s exited without calling MPI_Finalize; call that, or MPI_Abort to end the job", place.name);
}
