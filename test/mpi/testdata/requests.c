/* Completes, cancels and frees requests. */
#include <pthread.h>

#include "messages.h"

#define MANY 20000

static void is_empty(MPI_Status *status) {
    int count, cancelled;
    MPI_Get_count(status, MPI_INT, &count);
    MPI_Test_cancelled(status, &cancelled);
    CHECK(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG && count == 0 && !cancelled);
}

enum form { WAIT_ANY, TEST_ANY, ASK_ANY, WAIT_SOME, TEST_SOME, ASK_SOME, WAIT_ALL, TEST_ALL, ASK_ALL, FORMS };

/* Makes one call, and says how many requests it found over, or MPI_UNDEFINED if none is active. */
static int look(enum form form, int count, MPI_Request *requests, int *found, int *indices, MPI_Status *statuses) {
    int code = MPI_SUCCESS, flag = 1;
    if (form == WAIT_ANY) code = MPI_Waitany(count, requests, indices, statuses);
    if (form == TEST_ANY) code = MPI_Testany(count, requests, indices, &flag, statuses);
    if (form == ASK_ANY) code = MPI_Request_get_status_any(count, requests, indices, &flag, statuses);
    if (form == WAIT_SOME) code = MPI_Waitsome(count, requests, found, indices, statuses);
    if (form == TEST_SOME) code = MPI_Testsome(count, requests, found, indices, statuses);
    if (form == ASK_SOME) code = MPI_Request_get_status_some(count, requests, found, indices, statuses);
    if (form == WAIT_ALL) code = MPI_Waitall(count, requests, statuses);
    if (form == TEST_ALL) code = MPI_Testall(count, requests, &flag, statuses);
    if (form == ASK_ALL) code = MPI_Request_get_status_all(count, requests, &flag, statuses);
    if (form <= ASK_ANY) *found = flag && indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : flag;
    if (form >= WAIT_ALL) *found = flag * count;
    for (int i = 0; form >= WAIT_ALL && i < count; i++) indices[i] = i;
    return code;
}

static int only_asks(enum form form) { return form % 3 == 2; }

static void completes(enum form form, int count) {
    static MPI_Request receives[MANY], sends[MANY];
    static MPI_Status statuses[MANY];
    static int indices[MANY];
    int found;
    for (int i = 0; i < count; i++) MPI_Irecv(&in[i], 1, MPI_INT, previous, i, WORLD, &receives[i]);
    if (form % 3 != 0) {
        look(form, count, receives, &found, indices, statuses);
        EQUAL(found, 0);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < count; i++) {
        out[i] = form + i;
        (i % 2 ? MPI_Isend : MPI_Issend)(&out[i], 1, MPI_INT, next, i, WORLD, &sends[i]);
    }
    for (int left = count; left > 0; left -= found) {
        EQUAL(look(form, count, receives, &found, indices, statuses), MPI_SUCCESS);
        for (int k = 0; k < found; k++) {
            int i = indices[k];
            CHECK(statuses[k].MPI_TAG == i && statuses[k].MPI_SOURCE == previous && in[i] == (int)form + i);
            EQUAL(receives[i] != MPI_REQUEST_NULL, only_asks(form));
            MPI_Wait(&receives[i], MPI_STATUS_IGNORE);
        }
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void passes_over_the_inactive(enum form form) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int found, indices[2];
    MPI_Recv_init(in, 1, MPI_INT, 0, 0, WORLD, &requests[1]);
    EQUAL(look(form, 2, requests, &found, indices, statuses), MPI_SUCCESS);
    EQUAL(found, form >= WAIT_ALL ? 2 : MPI_UNDEFINED);
    if (form >= WAIT_ALL) is_empty(&statuses[1]);
    MPI_Request_get_status(requests[1], &found, statuses);
    CHECK(found);
    is_empty(statuses);
    EQUAL(MPI_Request_free(&requests[1]), MPI_SUCCESS);
}

static void reports_failure(enum form form) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int found, indices[2], code;
    MPI_Irecv(in, 1, MPI_INT, previous, 0, WORLD, &requests[1]);
    requests[0] = MPI_REQUEST_NULL;
    MPI_Send(out, 2, MPI_INT, next, 0, WORLD);
    do code = look(form, 2, requests, &found, indices, statuses);
    while (code == MPI_SUCCESS);
    FAILS(code, form <= ASK_ANY ? MPI_ERR_TRUNCATE : MPI_ERR_IN_STATUS);
    EQUAL(indices[found - 1], 1);
    if (form > ASK_ANY) FAILS(statuses[found - 1].MPI_ERROR, MPI_ERR_TRUNCATE);
    if (form >= WAIT_ALL) EQUAL(statuses[0].MPI_ERROR, MPI_SUCCESS);
}

static void cancels(void) {
    MPI_Request request;
    MPI_Status status;
    int cancelled, over = 0;
    MPI_Recv_init(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &request);
    for (int matched = 0; matched < 2; matched++) {
        MPI_Start(&request);
        if (matched) MPI_Ssend(&rank, 1, MPI_INT, next, 1, WORLD);
        while (matched && !over) MPI_Request_get_status(request, &over, MPI_STATUS_IGNORE);
        MPI_Cancel(&request);
        EQUAL(MPI_Wait(&request, &status), MPI_SUCCESS);
        MPI_Test_cancelled(&status, &cancelled);
        EQUAL(cancelled, !matched);
        MPI_Barrier(WORLD);
    }
    EQUAL(in[0], previous);
    MPI_Request_free(&request);
}

struct work {
    MPI_Request request;
    int frees, cancels, code;
};

static int query(void *state, MPI_Status *status) {
    MPI_Status_set_elements(status, MPI_INT, 3);
    MPI_Status_set_cancelled(status, ((struct work *)state)->cancels);
    MPI_Status_set_source(status, 4);
    MPI_Status_set_tag(status, 5);
    return ((struct work *)state)->code;
}

static int release(void *state) {
    ((struct work *)state)->frees++;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete) {
    ((struct work *)state)->cancels += !complete;
    return MPI_SUCCESS;
}

static void *finish(void *state) {
    MPI_Grequest_complete(((struct work *)state)->request);
    return NULL;
}

static void generalised(void) {
    struct work work = {0};
    MPI_Request requests[2];
    MPI_Status status;
    pthread_t thread;
    int value;
    MPI_Irecv(in, 1, MPI_INT, previous, 2, WORLD, &requests[0]);
    MPI_Grequest_start(query, release, cancel, &work, &requests[1]);
    work.request = requests[1];
    MPI_Test(&requests[1], &value, &status);
    CHECK(!value);
    MPI_Cancel(&requests[1]);
    pthread_create(&thread, NULL, finish, &work);
    MPI_Waitany(2, requests, &value, &status);
    pthread_join(thread, NULL);
    CHECK(value == 1 && work.frees == 1);
    MPI_Get_count(&status, MPI_INT, &value);
    EQUAL(value, 3);
    MPI_Test_cancelled(&status, &value);
    EQUAL(value, 1);
    MPI_Status_get_source(&status, &value);
    EQUAL(value, 4);
    MPI_Status_get_tag(&status, &value);
    EQUAL(value, 5);
    MPI_Status_set_error(&status, MPI_ERR_IO);
    MPI_Status_get_error(&status, &value);
    EQUAL(value, MPI_ERR_IO);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    work = (struct work){.code = MPI_ERR_IO};
    MPI_Grequest_start(query, release, cancel, &work, &work.request);
    finish(&work);
    FAILS(MPI_Wait(&work.request, &status), MPI_ERR_IO);

    work = (struct work){0};
    MPI_Grequest_start(query, release, cancel, &work, &requests[1]);
    work.request = requests[1];
    MPI_Request_free(&requests[1]);
    finish(&work);
    EQUAL(work.frees, 1);
}

/* All threads take from one stream of messages, so each must get the one that it probed. */
static void *take_messages(void *total) {
    for (int i = 1; i <= 200; i++) {
        MPI_Request requests[2];
        MPI_Message message;
        MPI_Status status;
        int count, index, got[200];
        MPI_Issend(out, i, MPI_INT, next, 3, WORLD, &requests[0]);
        MPI_Mprobe(MPI_ANY_SOURCE, 3, WORLD, &message, &status);
        MPI_Get_count(&status, MPI_INT, &count);
        MPI_Imrecv(got, count, MPI_INT, &message, &requests[1]);
        do EQUAL(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), MPI_SUCCESS);
        while (index != MPI_UNDEFINED);
        *(int *)total += count;
    }
    return NULL;
}

static void threads(void) {
    pthread_t threads[3];
    int totals[3] = {0};
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, take_messages, &totals[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    EQUAL(totals[0] + totals[1] + totals[2], 3 * 200 * 201 / 2);
}

static void errors(void) {
    MPI_Request request = MPI_REQUEST_NULL, stale;
    FAILS(MPI_Request_free(&request), MPI_ERR_REQUEST);
    FAILS(MPI_Cancel(&request), MPI_ERR_REQUEST);
    FAILS(MPI_Start(&request), MPI_ERR_REQUEST);
    FAILS(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT);
    FAILS(MPI_Test(&request, NULL, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    MPI_Irecv(in, 1, MPI_INT, previous, 4, WORLD, &request);
    FAILS(MPI_Start(&request), MPI_ERR_REQUEST);
    stale = request;
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (ours()) FAILS(MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
}

/* Rank 0 goes straight to MPI_Finalize, which must deliver what it has freed or buffered. */
static void leaves_sends_behind(void) {
    MPI_Request request;
    MPI_Comm own;
    MPI_Comm_dup(WORLD, &own);
    for (int i = 0; i < LONG; i++) out[i] = i;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < 8 && rank == 0; i++) {
        if (i % 2) {
            MPI_Bsend(out, LONG - i, MPI_INT, next, 5, own);
        } else {
            MPI_Isend(out, LONG - i, MPI_INT, next, 5, own, &request);
            MPI_Request_free(&request);
        }
    }
    for (int i = 0; i < 8 && previous == 0; i++) {
        memset(in, 0, sizeof in);
        MPI_Recv(in, LONG, MPI_INT, 0, 5, own, MPI_STATUS_IGNORE);
        CHECK(in[LONG - i - 1] == LONG - i - 1 && (i == 0 || in[LONG - i] == 0));
    }
    MPI_Comm_free(&own);
}

int main(void) {
    begin_ring();
    for (enum form form = 0; form < FORMS; form++) {
        completes(form, 100);
        passes_over_the_inactive(form);
        if (!only_asks(form)) reports_failure(form);
    }
    completes(WAIT_ALL, MANY);
    cancels();
    generalised();
    threads();
    errors();
    leaves_sends_behind();
    if (rank == 0) MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL); /* ranks need not end with the same */
    return end();
}
