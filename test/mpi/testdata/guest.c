/* The library leaves a process's signals, arithmetic, limits and children as they were. */
#define _GNU_SOURCE
#include <fenv.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define TRAPS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)

static volatile sig_atomic_t received[NSIG];
static sigjmp_buf after_fault;
static int traps;

/* It takes far more stack than a goroutine begins with. */
static void on_signal(int number) {
    volatile char scratch[24 << 10];
    for (size_t i = 0; i < sizeof scratch; i += 8) scratch[i] = 0xff;
    received[number]++;
}

static void on_fault(int number) { siglongjmp(after_fault, 1); }

/* This keeps the thread in Go, and makes garbage there. */
static void churn(int rounds) {
    for (int i = 0; i < rounds; i++) {
        MPI_Comm comm;
        int sum;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
        EQUAL(sum, i * size);
        MPI_Comm_free(&comm);
    }
}

static void signals(void) {
    EQUAL(received[SIGURG], 0);
    raise(SIGURG);
    EQUAL(received[SIGURG], 1);

    int ends[2];
    CHECK(!pipe(ends) && !close(ends[0]) && write(ends[1], "", 1) < 0);
    EQUAL(received[SIGPIPE], 1);

    /* No thread of the library's takes a signal that the program waits for. */
    sigset_t usr1;
    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    sigprocmask(SIG_BLOCK, &usr1, NULL);
    kill(getpid(), SIGUSR1);
    EQUAL(sigwaitinfo(&usr1, NULL), SIGUSR1);

    signal(SIGALRM, on_signal); /* with no SA_ONSTACK, and too late for Go to add it */
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    churn(1000);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    CHECK(received[SIGALRM] > 0);
}

/* The jump leaves the arithmetic in its default modes. */
static void own_fault(void) {
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(after_fault, 1)) CHECK(*page && 0);
}

static void check_arithmetic(void) {
    volatile double one = 1, tiny = 1e-30;
    EQUAL(fegetexcept(), traps);
    CHECK(one + tiny > one);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    check_arithmetic();
    *(double *)inout += *(double *)in;
}

static void arithmetic(void) {
    double huge = 1e308, sum = huge;
    MPI_Op op;
    check_arithmetic();
    feclearexcept(FE_ALL_EXCEPT);
    MPI_Reduce_local(&huge, &sum, 1, MPI_DOUBLE, MPI_SUM);
    EQUAL(fetestexcept(TRAPS), 0);
    CHECK(sum > huge);

    double one = 1, two = 1;
    MPI_Op_create(add, 1, &op);
    MPI_Reduce_local(&one, &two, 1, MPI_DOUBLE, op);
    MPI_Op_free(&op);
    EQUAL(two, 2);
    check_arithmetic();
}

static void children(void) {
    int status, number = -1;
    EQUAL(WEXITSTATUS(system("exit 7")), 7);
    pid_t child = fork();
    if (!child) {
        MPI_Comm_rank(WORLD, &number);
        MPI_Finalize();
        exit(number == rank ? 0 : 1);
    }
    CHECK(waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
    churn(1);
}

static pid_t parent;

static void finish(void) {
    if (getpid() == parent) end();
}

int main(void) {
    struct rlimit files;
    cpu_set_t cpus, cpus_after;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = 500;
    setrlimit(RLIMIT_NOFILE, &files);
    sched_getaffinity(0, sizeof cpus, &cpus);
    signal(SIGURG, on_signal);
    signal(SIGPIPE, on_signal);
    signal(SIGSEGV, on_fault);
    fesetround(FE_UPWARD);
    traps = feenableexcept(TRAPS) < 0 ? 0 : TRAPS; /* few Arm processors have them */
    parent = getpid();
    atexit(finish);

    begin();
    signals();
    arithmetic();
    own_fault();
    children();
    getrlimit(RLIMIT_NOFILE, &files);
    EQUAL(files.rlim_cur, 500);
    sched_getaffinity(0, sizeof cpus, &cpus_after);
    CHECK(CPU_EQUAL(&cpus, &cpus_after));
    return 0;
}
