/* Goes wrong in the way that its argument names. A comment marks each line that a report must cite. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const char *mishap;
static int value, result;
static MPI_Status statuses[2];

static int is(const char *name) { return strcmp(mishap, name) == 0; }

static void on_alarm(int number) { MPI_Abort(WORLD, 9); /* alarm */ }

static void on_win_error(MPI_Win *win, int *code, ...) {}

static void before_init(void) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    if (is("early")) MPI_Comm_rank(WORLD, &rank); /* early */
    if (is("early-abort")) MPI_Abort(WORLD, 4);
    if (is("deadlock")) {
        MPI_Get_library_version(version, &value); /* so that Go has begun without the variable */
        setenv("GOCLUST_STALL_TIMEOUT", "300ms", 1);
    }
    if (is("version")) {
        CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &value) != MPI_SUCCESS);
        EQUAL(MPI_T_cvar_get_num(&value), MPI_T_ERR_NOT_INITIALIZED);
        MPI_Get_library_version(version, &value);
        puts(version);
    }
}

static void ends(void) {
    if (is("abort") || is("abort-0")) {
        printf("rank %d's unflushed words", rank);
        MPI_Barrier(WORLD);
        if (rank == 1) MPI_Abort(WORLD, is("abort") ? 42 : 0); /* abort */
        for (;;) pause();
    }
    if (is("alarm")) {
        signal(SIGALRM, on_alarm);
        if (rank == 1) ualarm(100000, 0);
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    }
    if (is("exit") || is("crash") || is("kill")) MPI_Reduce(&value, &result, 1, MPI_INT, MPI_SUM, is("kill") ? 0 : 1, WORLD); /* all are past MPI_Init */
    if (is("exit") && rank == 1) exit(0);
    if (is("crash") && rank == 1) *(volatile int *)NULL = 1;
    if (is("kill") && rank == 0) raise(SIGKILL);
    if (is("kill")) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE); /* lost */
    if (is("fork") && rank == 0 && !fork()) MPI_Barrier(WORLD);
    if (is("fork")) wait(NULL);
}

static void bad_calls(void) {
    MPI_File file;
    MPI_Errhandler handler;
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is("rank")) MPI_Send(&value, 1, MPI_INT, 99, 0, WORLD); /* rank */
    if (is("file")) MPI_File_open(WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file); /* file */
    if (is("pointer") && rank == 1) MPI_Ssend(page, 1, MPI_INT, 0, 0, WORLD); /* pointer */
    if (is("pointer") && rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (is("result")) MPI_Comm_rank(WORLD, page); /* result */
    if (is("handler")) MPI_Comm_call_errhandler(WORLD, MPI_ERR_IO); /* handler */
    if (is("kind") && !MPI_Win_create_errhandler(on_win_error, &handler)) MPI_Comm_set_errhandler(WORLD, handler);
    if (is("string")) MPI_Add_error_string(MPI_ERR_ARG, "mine");
    if (is("twice")) MPI_Init(NULL, NULL);
}

static void disagreements(void) {
    MPI_Request request;
    if (is("returned")) {
        char text[MPI_MAX_ERROR_STRING];
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        int code = rank ? MPI_Barrier(WORLD) : MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
        EQUAL(class_of(code), MPI_ERR_NOT_SAME);
        MPI_Error_string(code, text, &value);
        if (rank == 0) fprintf(stderr, "%s\n", text);
    }
    if (is("mismatch") && rank == 0) MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD); /* allreduce */
    if (is("mismatch") && rank == 1) MPI_Bcast(&value, 1, MPI_INT, 1, WORLD); /* bcast */
    if (!is("deadlock")) return;
    if (rank == 0) MPI_Recv(&value, 1, MPI_INT, size - 1, 7, WORLD, MPI_STATUS_IGNORE); /* recv */
    MPI_Ibarrier(WORLD, &request);
    MPI_Waitall(1, &request, statuses); /* waitall */
}

static void traced(void) {
    MPI_Request requests[2];
    for (int i = 0; i < 5; i++) {
        MPI_Irecv(&result, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]); /* irecv */
        MPI_Issend(&value, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses); /* traced waitall */
        MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD); /* traced allreduce */
    }
}

int main(int argc, char **argv) {
    mishap = argv[argc - 1];
    before_init();
    begin();
    ends();
    bad_calls();
    disagreements();
    if (is("traced")) traced();
    end();
    if (is("late")) MPI_Barrier(WORLD); /* late */
    return 0;
}
