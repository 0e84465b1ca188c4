//go:build libmpi

/* Keeps Go's scheduler from slowing the program's threads.
 *
 * To Go, a thread that has returned to C is in a system call. Whenever Go's monitor finds it
 * there for long, it goes on to wake some sixty times in a row, which took a quarter of a core
 * that computed for 2 ms between messages. Timer slack lets the kernel put those wakes off.
 * Go copes with that, since its monitor usually sleeps even longer. */
#include <pthread.h>
#include <sys/prctl.h>

#include "_cgo_export.h"
#include "guest.h"

#define MONITOR_SLACK_NS 10000000

/* The runtime makes a thread to start on, and that makes the monitor before any other. */
#define MONITOR_THREAD 2

typedef int create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
create __real_pthread_create;
HIDDEN create __wrap_pthread_create;

/* The linker sends the core's own calls here, and none of the program's. A thread gets the
 * slack of its maker, which may be the monitor. If prctl fails, the library is only slower. */
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument) {
    static int threads;
    static long usual;
    long own = prctl(PR_GET_TIMERSLACK);
    int number = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);
    if (number == 1) usual = own;
    prctl(PR_SET_TIMERSLACK, number == MONITOR_THREAD ? MONITOR_SLACK_NS : usual);
    int code = __real_pthread_create(thread, attributes, work, argument);
    prctl(PR_SET_TIMERSLACK, own);
    return code;
}

THREAD_LOCAL int thread_is_counted;

static int live_threads; /* of the program, that have called MPI */
static pthread_key_t at_thread_exit;

static void uncount_thread(void *unused) {
    (void)unused;
    __atomic_sub_fetch(&live_threads, 1, __ATOMIC_RELAXED);
}

/* Without a key, threads that have ended still count, which only takes some memory. */
static int has_key;
__attribute__((constructor)) static void make_key(void) { has_key = !pthread_key_create(&at_thread_exit, uncount_thread); }

void count_thread(void) {
    thread_is_counted = 1;
    if (has_key) pthread_setspecific(at_thread_exit, &live_threads);
    goclust_mpi_make_room(__atomic_add_fetch(&live_threads, 1, __ATOMIC_RELAXED));
}
