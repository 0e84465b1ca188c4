//go:build libmpi

/* Go takes over a few signals. These give each back to the program, but for what the core's
 * own code causes. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "guest.h"

/* Go would give a thread 32 KiB, and has the program's handlers run there. */
#define SIGNAL_STACK_BYTES (1 << 20)

static const int taken[] = {SIGSEGV, SIGBUS, SIGFPE, SIGPIPE, SIGURG};
static struct sigaction programs[NSIG], gos[NSIG];
static int wants_traceback;

/* The linker's names for the bounds of this library's code. */
extern HIDDEN char __ehdr_start[], _etext[];

static int interrupted_core(void *context) {
#if defined(__x86_64__)
    uintptr_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t pc = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
    return pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)_etext;
}

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void pass_to_program(int number, siginfo_t *info, void *context) {
    struct sigaction *action = &programs[number];
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        die_of(number);
    } else if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, info, context);
    } else {
        action->sa_handler(number);
    }
}

static void pass_to_go(int number, siginfo_t *info, void *context) {
    pthread_sigmask(SIG_SETMASK, &gos[number].sa_mask, NULL); /* until this handler returns */
    gos[number].sa_sigaction(number, info, context);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    int sent = info->si_code <= 0;
    if (__atomic_load_n(&place.aborted, __ATOMIC_RELAXED) && !sent) {
        for (;;) pause(); /* shared memory has gone from under this thread, which must not change the status */
    }
    if (sent || !interrupted_core(context)) {
        pass_to_program(number, info, context);
    } else if (wants_traceback) {
        pass_to_go(number, info, context);
    } else {
        explain_fault(info->si_addr);
    }
}

/* The core's write to a lost rank is nothing to the program. */
static void on_broken_pipe(int number, siginfo_t *info, void *context) {
    int own = info->si_code <= 0 && info->si_pid == getpid();
    if (!own || !interrupted_core(context)) pass_to_program(number, info, context);
}

static void stand_before_program(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = programs[number];
    action.sa_sigaction = handler;
    action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    sigaction(number, &action, NULL);
}

static void widen_signal_stack(void) {
    stack_t stack;
    if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_DISABLE)) return;
    stack = (stack_t){.ss_size = SIGNAL_STACK_BYTES};
    stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack.ss_sp != MAP_FAILED) sigaltstack(&stack, NULL);
}

void save_handlers(void) {
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) sigaction(taken[i], NULL, &programs[taken[i]]);
}

void restore_handlers(void) {
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) sigaction(taken[i], &programs[taken[i]], &gos[taken[i]]);
    wants_traceback = getenv("GOTRACEBACK") != NULL;
    widen_signal_stack();
    stand_before_program(SIGSEGV, on_fault);
    stand_before_program(SIGBUS, on_fault);
    if (programs[SIGPIPE].sa_handler != SIG_IGN) stand_before_program(SIGPIPE, on_broken_pipe);
}
