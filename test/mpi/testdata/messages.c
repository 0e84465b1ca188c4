/* Sends in every mode, receives, exchanges and probes. */
#include "messages.h"

static void fill(int count, int seed) {
    for (int i = 0; i < count; i++) {
        out[i] = seed + rank + 3 * i;
        in[i] = -1;
    }
}

static void described(MPI_Status *status, int source, int tag, int count) {
    int got;
    MPI_Get_count(status, MPI_INT, &got);
    EQUAL(status->MPI_SOURCE, source);
    EQUAL(status->MPI_TAG, tag);
    EQUAL(got, count);
}

static void arrived(MPI_Status *status, int count, int seed) {
    described(status, previous, seed, count);
    for (int i = 0; i < count; i++) EQUAL(in[i], seed + previous + 3 * i);
}

typedef int blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int starting(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void modes(int count) {
    blocking *sends[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    starting *starts[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    starting *inits[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
    MPI_Request receive, send, persistent;
    MPI_Status status;
    void *address;
    int bytes;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int mode = 0; mode < LENGTH(sends); mode++) {
        MPI_Recv_init(in, LONG, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive);
        inits[mode](out, count, MPI_INT, next, mode, WORLD, &persistent);
        for (int form = 0; form < 4; form++) {
            fill(count, mode);
            MPI_Start(&receive);
            MPI_Barrier(WORLD);
            send = MPI_REQUEST_NULL;
            if (form == 0) sends[mode](out, count, MPI_INT, next, mode, WORLD);
            if (form == 1) starts[mode](out, count, MPI_INT, next, mode, WORLD, &send);
            if (form >= 2) MPI_Startall(1, &persistent);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            MPI_Wait(&persistent, MPI_STATUS_IGNORE);
            MPI_Wait(&receive, &status);
            arrived(&status, count, mode);
            CHECK(send == MPI_REQUEST_NULL && persistent != MPI_REQUEST_NULL);
        }
        MPI_Request_free(&persistent);
        MPI_Request_free(&receive);
    }
    MPI_Buffer_detach(&address, &bytes);
    CHECK(address == MPI_BUFFER_AUTOMATIC);
}

static void synchronous_waits_for_its_receive(void) {
    MPI_Request send;
    MPI_Status status;
    int over;
    fill(1, 5);
    MPI_Issend(out, 1, MPI_INT, next, 5, WORLD, &send);
    MPI_Probe(previous, 5, WORLD, &status);
    MPI_Barrier(WORLD);
    MPI_Test(&send, &over, MPI_STATUS_IGNORE);
    CHECK(!over);
    MPI_Barrier(WORLD);
    MPI_Recv(in, 1, MPI_INT, previous, 5, WORLD, &status);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    arrived(&status, 1, 5);
}

static void buffers(void) {
    int room = 2 * (sizeof out + MPI_BSEND_OVERHEAD), bytes, over;
    char *memory = malloc(2 * room);
    void *address;
    MPI_Comm own;
    MPI_Request flushes[2];
    MPI_Status status;
    MPI_Comm_dup(WORLD, &own);
    FAILS(MPI_Bsend(out, LONG, MPI_INT, next, 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach(memory, room);
    MPI_Comm_attach_buffer(own, memory + room, room);
    FAILS(MPI_Buffer_attach(memory, room), MPI_ERR_OTHER);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++) {
            fill(LONG, i);
            EQUAL(MPI_Bsend(out, LONG, MPI_INT, next, i, i % 2 ? own : WORLD), MPI_SUCCESS);
        }
        FAILS(MPI_Bsend(out, LONG, MPI_INT, next, 0, WORLD), MPI_ERR_BUFFER);
        MPI_Barrier(WORLD);
        for (int i = 3; i >= 0; i--) {
            MPI_Recv(in, LONG, MPI_INT, previous, i, i % 2 ? own : WORLD, &status);
            arrived(&status, LONG, i);
        }
        if (round == 0) {
            MPI_Buffer_flush();
            MPI_Comm_flush_buffer(own);
        }
    }
    MPI_Buffer_iflush(&flushes[0]);
    MPI_Comm_iflush_buffer(own, &flushes[1]);
    MPI_Wait(&flushes[0], MPI_STATUS_IGNORE);
    do MPI_Test(&flushes[1], &over, MPI_STATUS_IGNORE);
    while (!over);
    MPI_Comm_detach_buffer(own, &address, &bytes);
    CHECK(address == memory + room && bytes == room);
    MPI_Buffer_detach(&address, &bytes);
    CHECK(address == memory && bytes == room);
    MPI_Comm_free(&own);
    free(memory);
}

static void exchanges(int count) {
    MPI_Status status;
    MPI_Request request;
    for (int form = 0; form < 4; form++) {
        fill(count, form);
        if (form % 2) memcpy(in, out, count * sizeof *in);
        if (form == 0) MPI_Sendrecv(out, count, MPI_INT, next, form, in, LONG, MPI_INT, previous, form, WORLD, &status);
        if (form == 1) MPI_Sendrecv_replace(in, count, MPI_INT, next, form, previous, form, WORLD, &status);
        if (form == 2) MPI_Isendrecv(out, count, MPI_INT, next, form, in, LONG, MPI_INT, previous, form, WORLD, &request);
        if (form == 3) MPI_Isendrecv_replace(in, count, MPI_INT, next, form, previous, form, WORLD, &request);
        if (form >= 2) MPI_Wait(&request, ours() ? &status : MPI_STATUS_IGNORE);
        if (form < 2 || ours()) described(&status, previous, form, count); /* MPICH leaves it unset */
        for (int i = 0; i < count; i++) EQUAL(in[i], form + previous + 3 * i);
    }
    if (ours()) {
        fill(count, 4);
        memcpy(in, out, count * sizeof *in);
        MPI_Sendrecv(in, count, MPI_INT, next, 4, in, count, MPI_INT, previous, 4, WORLD, &status);
        arrived(&status, count, 4);
    }
}

static void probes(int count) {
    MPI_Request sends[3], receive;
    MPI_Message first, second;
    MPI_Status status;
    int found;
    fill(count, 7);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
    CHECK(!found);
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &first, &status);
    CHECK(!found);
    MPI_Barrier(WORLD);
    for (int i = 0; i < 3; i++) MPI_Isend(out, count - i, MPI_INT, next, 7, WORLD, &sends[i]);
    MPI_Mprobe(MPI_ANY_SOURCE, 7, WORLD, &first, &status);
    described(&status, previous, 7, count);
    do MPI_Improbe(previous, MPI_ANY_TAG, WORLD, &found, &second, &status);
    while (!found);
    described(&status, previous, 7, count - 1);
    do MPI_Iprobe(previous, 7, WORLD, &found, &status);
    while (!found);
    described(&status, previous, 7, count - 2);
    MPI_Recv(in, count, MPI_INT, previous, 7, WORLD, &status);
    arrived(&status, count - 2, 7);
    MPI_Imrecv(in, count, MPI_INT, &second, &receive);
    MPI_Wait(&receive, &status);
    arrived(&status, count - 1, 7);
    MPI_Mrecv(in, count, MPI_INT, &first, &status);
    arrived(&status, count, 7);
    CHECK(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL);
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
}

static void nobody(void) {
    MPI_Status statuses[6];
    MPI_Request request;
    MPI_Message message;
    EQUAL(MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD), MPI_SUCCESS);
    EQUAL(MPI_Bsend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD), MPI_SUCCESS);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &statuses[0]);
    MPI_Irecv(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, &statuses[1]);
    MPI_Probe(MPI_PROC_NULL, 0, WORLD, &statuses[2]);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &statuses[3]);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(in, 1, MPI_INT, &message, &statuses[4]);
    MPI_Sendrecv_replace(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, WORLD, &statuses[5]);
    for (int i = 0; i < LENGTH(statuses); i++) described(&statuses[i], MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

/* The standard calls this unsafe, but programs do it. */
static void sends_before_any_receive(int messages, int count) {
    for (int i = 0; i < messages; i++) {
        out[0] = i;
        MPI_Send(out, count, MPI_INT, next, 0, WORLD);
    }
    for (int i = 0; i < messages; i++) {
        MPI_Recv(in, count, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
        EQUAL(in[0], i);
    }
}

static void between_groups(void) {
    MPI_Comm half, inter;
    MPI_Status status;
    MPI_Message message;
    int got, others;
    MPI_Comm_split(WORLD, rank == 0, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 9, &inter);
    MPI_Comm_remote_size(inter, &others);
    FAILS(MPI_Send(&rank, 1, MPI_INT, others, 0, inter), MPI_ERR_RANK);
    for (int i = 0; i < others; i++) MPI_Send(&rank, 1, MPI_INT, i, 1, inter);
    for (int i = 0; i < others; i++) {
        MPI_Mprobe(MPI_ANY_SOURCE, 1, inter, &message, MPI_STATUS_IGNORE);
        if (i == others - 1) MPI_Comm_free(&inter);
        MPI_Mrecv(&got, 1, MPI_INT, &message, &status);
        described(&status, rank == 0 ? got - 1 : 0, 1, 1);
    }
    MPI_Comm_free(&half);
}

static void partitions(void) {
    MPI_Request requests[4];
    MPI_Status status;
    int list[] = {3, 0}, over = 0;
    for (int i = 0; i < 2; i++) {
        MPI_Psend_init(out + 40 * i, 5, 8, MPI_INT, next, 6, WORLD, MPI_INFO_NULL, &requests[i]);
        MPI_Precv_init(in + 40 * i, 2, 20, MPI_INT, previous, 6, WORLD, MPI_INFO_NULL, &requests[2 + i]);
    }
    FAILS(MPI_Pready(0, requests[2]), MPI_ERR_REQUEST);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(4, requests);
        fill(80, 6);
        MPI_Barrier(WORLD);
        for (int i = 1; i >= 0; i--) {
            MPI_Pready(4, requests[i]);
            MPI_Pready_range(1, 2, requests[i]);
            MPI_Pready_list(2, list, requests[i]);
        }
        do MPI_Parrived(requests[3], 1, &over);
        while (!over);
        EQUAL(in[79], 6 + previous + 3 * 79);
        MPI_Wait(&requests[2], &status);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        arrived(&status, 40, 6);
    }
    for (int i = 0; i < 4; i++) MPI_Request_free(&requests[i]);
}

static void errors(void) {
    MPI_Request request;
    MPI_Status status;
    FAILS(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK);
    FAILS(MPI_Ssend(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    FAILS(MPI_Isend(out, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request), MPI_ERR_TAG);
    FAILS(MPI_Send_init(out, -1, MPI_INT, 0, 0, WORLD, &request), MPI_ERR_COUNT);
    FAILS(MPI_Recv(in, 1, MPI_DATATYPE_NULL, 0, 0, WORLD, &status), MPI_ERR_TYPE);
    FAILS(MPI_Irecv(NULL, 1, MPI_INT, 0, 0, WORLD, &request), MPI_ERR_BUFFER);
    FAILS(MPI_Probe(size, 0, WORLD, &status), MPI_ERR_RANK);
    FAILS(MPI_Sendrecv(out, 1, MPI_INT, 0, 0, in, 1, MPI_INT, 0, -77, WORLD, &status), MPI_ERR_TAG);
    for (int count = 2; count <= LONG; count += LONG - 2) {
        fill(count, 8);
        MPI_Isend(out, count, MPI_INT, next, 8, WORLD, &request);
        FAILS(MPI_Recv(in, count - 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status), MPI_ERR_TRUNCATE);
        CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 8 && in[count - 1] == -1);
        EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
}

int main(void) {
    begin_ring();
    int counts[] = {2, 5000, LONG};
    modes(0);
    for (int i = 0; i < LENGTH(counts); i++) {
        modes(counts[i]);
        exchanges(counts[i]);
        MPI_Barrier(WORLD);
        probes(counts[i]);
    }
    synchronous_waits_for_its_receive();
    buffers();
    nobody();
    sends_before_any_receive(50 * 1000, 1);
    sends_before_any_receive(3000, 1000);
    if (size > 1) between_groups();
    partitions();
    errors();
    return end();
}
