/* MPI's start and end, its inquiries, error handlers and error codes. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static void check_phase(int initialized, int finalized) {
    int flag = -1;
    MPI_Initialized(&flag);
    EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    EQUAL(flag, finalized);
}

static void *ask_if_main(void *flag) {
    MPI_Is_thread_main(flag);
    return NULL;
}

static void inquiries(void) {
    static char text[MPI_MAX_LIBRARY_VERSION_STRING], host[256];
    int length, level, flag, version, subversion;
    pthread_t thread;
    MPI_Query_thread(&level);
    EQUAL(level, MPI_THREAD_MULTIPLE);
    ask_if_main(&flag);
    EQUAL(flag, 1);
    pthread_create(&thread, NULL, ask_if_main, &flag);
    pthread_join(thread, NULL);
    EQUAL(flag, 0);

    MPI_Get_processor_name(text, &length);
    gethostname(host, sizeof host);
    EQUAL(strcmp(text, host), 0);
    EQUAL(length, strlen(host));
    MPI_Get_version(&version, &subversion);
    EQUAL(version, MPI_VERSION);
    EQUAL(subversion, MPI_SUBVERSION);
    MPI_Get_library_version(text, &length);
    EQUAL(length, strlen(text));
#ifdef MPIX_GPU_SUPPORT_ZE
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_ZE, &flag);
    EQUAL(flag, 0);
#endif
}

static int handled, handled_code;
static MPI_Comm handled_comm;
static MPI_Win handled_win;

static void on_comm_error(MPI_Comm *comm, int *code, ...) {
    handled++;
    handled_comm = *comm;
    handled_code = *code;
}

static void on_win_error(MPI_Win *win, int *code, ...) {
    handled++;
    handled_win = *win;
    handled_code = *code;
}

static void comm_handlers(void) {
    MPI_Errhandler handler;
    MPI_Comm comm, child;
    MPI_Comm_get_errhandler(WORLD, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);

    /* A handler outlives the program's reference, and is inherited. */
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(on_comm_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(comm, &child);
    MPI_Comm_free(&comm);
    MPI_Send(&rank, 1, MPI_INT, size, 0, child);
    EQUAL(class_of(handled_code), MPI_ERR_RANK);
    EQUAL(handled, 1);
    CHECK(handled_comm == child);
    EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_OTHER), MPI_SUCCESS);
    EQUAL(handled_code, MPI_ERR_OTHER);

    /* Each reference is freed by itself. A call with no communicator uses that of MPI_COMM_SELF. */
    MPI_Errhandler second;
    MPI_Comm_get_errhandler(child, &handler);
    MPI_Comm_get_errhandler(child, &second);
    CHECK(handler == second);
    MPI_Errhandler_free(&second);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&child);
    MPI_Type_size(MPI_DATATYPE_NULL, &(int){0});
    EQUAL(class_of(handled_code), MPI_ERR_TYPE);
    EQUAL(handled, 3);
    CHECK(handled_comm == MPI_COMM_SELF);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL) != MPI_SUCCESS);
    EQUAL(class_of(MPI_Comm_create_errhandler(NULL, &handler)), MPI_ERR_ARG);
}

static void win_handlers(void) {
    MPI_Errhandler handler, got;
    MPI_Win win;
    int value;
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_get_errhandler(win, &got);
    CHECK(got == MPI_ERRORS_ARE_FATAL);
    MPI_Win_create_errhandler(on_win_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Win_get_errhandler(win, &got);
    CHECK(got == handler);
    MPI_Errhandler_free(&got);
    MPI_Errhandler_free(&handler);
    EQUAL(MPI_Win_call_errhandler(win, MPI_ERR_RMA_SYNC), MPI_SUCCESS);
    CHECK(handled_win == win);
    EQUAL(handled_code, MPI_ERR_RMA_SYNC);
    MPI_Win_free(&win);
}

static const char *text_of(int code) {
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    EQUAL(MPI_Error_string(code, text, &length), MPI_SUCCESS);
    EQUAL(length, strlen(text));
    return text;
}

static void returned_codes(void) {
    int pair[2] = {0};
    MPI_Request request;
    MPI_Isend(pair, 2, MPI_INT, rank, 0, WORLD, &request);
    int first = MPI_Recv(&pair[1], 0, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(class_of(first), MPI_ERR_TRUNCATE);
    CHECK(strstr(text_of(first), "MPI_Recv"));

    /* An old code keeps its class, and some text. */
    for (int i = 0; i < 3000; i++) EQUAL(class_of(MPI_Send(pair, -1, MPI_INT, 0, 0, WORLD)), MPI_ERR_COUNT);
    EQUAL(class_of(first), MPI_ERR_TRUNCATE);
    CHECK(*text_of(first) && !strstr(text_of(first), "MPI_Send"));
    for (int class = MPI_SUCCESS; class <= MPI_ERR_ARG; class++) {
        EQUAL(class_of(class), class);
        CHECK(*text_of(class));
    }
}

static void added_codes(void) {
    int class, code, builtin, found, *last;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_ARG, &builtin);
    CHECK(class > MPI_ERR_LASTCODE && code != class && builtin != code);
    EQUAL(class_of(class), class);
    EQUAL(class_of(code), class);
    EQUAL(class_of(builtin), MPI_ERR_ARG);
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found);
    CHECK(found && *last >= class);

    EQUAL(*text_of(class), 0);
    MPI_Add_error_string(code, "first");
    EQUAL(strcmp(text_of(code), "first"), 0);
    EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);

    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "second");
    EQUAL(strcmp(text_of(code), "second"), 0);
    CHECK(MPI_Remove_error_class(class) != MPI_SUCCESS);
    CHECK(MPI_Remove_error_code(code) != MPI_SUCCESS);
}

static int deleted;

/* value is its place in the order. */
static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
    check_phase(1, 0);
    EQUAL(++deleted, (long)value);
    return MPI_Barrier(WORLD);
}

static void set_attribute(MPI_Comm comm, long order) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, (void *)order);
    MPI_Comm_free_keyval(&key);
}

int main(void) {
    check_phase(0, 0);
    begin();
    check_phase(1, 0);
    inquiries();
    comm_handlers();
    win_handlers();
    returned_codes();
    added_codes();
    set_attribute(MPI_COMM_SELF, 2);
    set_attribute(WORLD, 3);
    set_attribute(MPI_COMM_SELF, 1);
    end();
    EQUAL(deleted, 3);
    check_phase(1, 1);
    return 0;
}
