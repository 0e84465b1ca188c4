//go:build libmpi

/* Keeps Go's monitor thread from disturbing the program's computation.
 *
 * To Go, a thread that has returned to C is in a system call. Whenever the monitor finds it
 * there for long, it goes on to wake some sixty times in a row, which took a quarter of a core
 * that computed for 2 ms between messages. Timer slack lets the kernel put those wakes off.
 * Go copes with that, since its monitor usually sleeps even longer. */
#include <pthread.h>
#include <sys/prctl.h>

#define MONITOR_SLACK_NS 5000000

/* The runtime makes a thread to start on, and that makes the monitor before any other. */
#define MONITOR_THREAD 2

typedef int create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
create __real_pthread_create;
__attribute__((visibility("hidden"))) create __wrap_pthread_create;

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
