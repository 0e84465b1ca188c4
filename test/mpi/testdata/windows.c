/* Every kind of access and of epoch, on every kind of window. */
#include <complex.h>
#include <stdint.h>

#include "windows.h"

static int next, previous;

static void fences(int flavor) {
    struct window w = open_window(flavor, 16 * sizeof(int));
    int *mine = (int *)w.base, sent[8], got[4] = {0};
    MPI_Datatype column, backwards, odd;
    MPI_Type_vector(4, 1, 4, MPI_INT, &column);
    MPI_Type_vector(4, 1, -1, MPI_INT, &backwards);
    MPI_Type_indexed(2, (int[]){1, 3}, (int[]){1, 5}, MPI_INT, &odd);
    MPI_Type_commit(&column);
    MPI_Type_commit(&backwards);
    MPI_Type_commit(&odd);
    for (int i = 0; i < 8; i++) sent[i] = 10 * rank + i;

    MPI_Win_fence(MPI_MODE_NOPRECEDE, w.win);
    MPI_Put(sent, 1, odd, next, at(&w, next, 4), 1, column, w.win);
    MPI_Put(sent, 4, MPI_INT, MPI_PROC_NULL, 0, 4, MPI_INT, w.win);
    MPI_Win_fence(0, w.win);
    EQUAL(mine[1], 10 * previous + 1);
    EQUAL(mine[13], 10 * previous + 7);
    EQUAL(mine[2], 0);
    MPI_Win_fence(0, w.win);
    MPI_Accumulate(sent + 3, 1, backwards, next, at(&w, next, 4), 1, column, MPI_SUM, w.win);
    MPI_Win_fence(0, w.win);
    MPI_Get(got + 3, 1, backwards, next, at(&w, next, 4), 1, column, w.win);
    MPI_Type_free(&column);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, w.win);
    for (int i = 0; i < 4; i++) EQUAL(got[i], 20 * rank + (i < 3 ? 7 : 4));
    MPI_Type_free(&backwards);
    MPI_Type_free(&odd);
    close_window(&w);
}

static void posts(int flavor) {
    struct window w = open_window(flavor, sizeof(int));
    MPI_Group all, origin, target;
    MPI_Win_get_group(w.win, &all);
    MPI_Group_incl(all, 1, &previous, &origin);
    MPI_Group_incl(all, 1, &next, &target);
    for (int round = 1; round <= 4; round++) {
        int value = 100 * round + rank, over = 0;
        *(int *)w.base = -1;
        MPI_Win_post(origin, 0, w.win);
        MPI_Win_test(w.win, &over);
        MPI_Win_start(target, 0, w.win);
        MPI_Put(&value, 1, MPI_INT, next, at(&w, next, 0), 1, MPI_INT, w.win);
        MPI_Win_complete(w.win);
        if (round % 2 && !over) MPI_Win_wait(w.win);
        while (round % 2 == 0 && !over) MPI_Win_test(w.win, &over);
        EQUAL(*(int *)w.base, 100 * round + previous);
    }
    MPI_Group_free(&all);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    close_window(&w);
}

static void locks(int flavor) {
    enum { ROUNDS = 10 };
    struct window w = open_window(flavor, 2 * sizeof(int));
    int last = size - 1, pair[2];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, w.win);
        MPI_Get(pair, 1, MPI_INT, last, at(&w, last, 0), 1, MPI_INT, w.win);
        MPI_Win_flush_local(last, w.win);
        pair[0]++;
        MPI_Put(pair, 1, MPI_INT, last, at(&w, last, 0), 1, MPI_INT, w.win);
        MPI_Win_flush(last, w.win);
        MPI_Put(pair, 1, MPI_INT, last, at(&w, last, 4), 1, MPI_INT, w.win);
        MPI_Win_unlock(last, w.win);

        MPI_Win_lock(MPI_LOCK_SHARED, last, 0, w.win);
        MPI_Get(pair, 2, MPI_INT, last, at(&w, last, 0), 2, MPI_INT, w.win);
        MPI_Win_unlock(last, w.win);
        EQUAL(pair[0], pair[1]);
    }
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, last, MPI_MODE_NOCHECK, w.win);
    MPI_Get(pair, 2, MPI_INT, last, at(&w, last, 0), 2, MPI_INT, w.win);
    MPI_Win_unlock(last, w.win);
    EQUAL(pair[0], ROUNDS * size);
    close_window(&w);
}

static void atomics(int flavor) {
    struct window w = open_window(flavor, 16);
    long one = 1, ticket, tickets;
    short expected, found = 0, more;
    int own = rank + 1, replaced, seen;
    MPI_Win_lock_all(0, w.win);
    MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, at(&w, 0, 0), MPI_SUM, w.win);
    MPI_Fetch_and_op(&own, &replaced, MPI_INT, 0, at(&w, 0, 8), MPI_REPLACE, w.win);
    MPI_Win_flush_local_all(w.win);
    do {
        expected = found;
        more = found + 1;
        MPI_Compare_and_swap(&more, &expected, &found, MPI_SHORT, 0, at(&w, 0, 12), w.win);
        MPI_Win_flush_all(w.win);
    } while (found != expected);
    MPI_Allreduce(&ticket, &tickets, 1, MPI_LONG, MPI_SUM, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &replaced, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, at(&w, 0, 8), MPI_NO_OP, w.win);
    MPI_Win_flush(0, w.win);
    MPI_Win_sync(w.win);
    EQUAL(tickets, size * (size - 1) / 2);
    EQUAL(replaced + seen, size * (size + 1) / 2);
    if (rank == 0) EQUAL(*(short *)(w.base + 12), size);
    MPI_Win_unlock_all(w.win);
    close_window(&w);
}

static void requests(int flavor) {
    enum { N = 9000 };
    struct window w = open_window(flavor, N * sizeof(double));
    static double sent[N], old[N], got[N];
    MPI_Request request;
    for (int i = 0; i < N; i++) sent[i] = i + rank;
    MPI_Win_lock_all(0, w.win);
    MPI_Rput(sent, N, MPI_DOUBLE, next, at(&w, next, 0), N, MPI_DOUBLE, w.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush(next, w.win);
    MPI_Raccumulate(sent, N, MPI_DOUBLE, next, at(&w, next, 0), N, MPI_DOUBLE, MPI_SUM, w.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Rget_accumulate(sent, N, MPI_DOUBLE, old, N, MPI_DOUBLE, next, at(&w, next, 0), N, MPI_DOUBLE, MPI_SUM, w.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < N; i++) EQUAL(old[i], 2 * sent[i]);
    MPI_Win_flush(next, w.win);
    MPI_Rget(got, N, MPI_DOUBLE, next, at(&w, next, 0), N, MPI_DOUBLE, w.win, &request);
    for (int over = 0; !over;) MPI_Test(&request, &over, MPI_STATUS_IGNORE);
    for (int i = 0; i < N; i++) EQUAL(got[i], 3 * sent[i]);
    MPI_Win_unlock_all(w.win);
    close_window(&w);
}

/* Checks that a target does to three values what MPI_Reduce_local does. */
static void agrees(struct window *w, MPI_Datatype type, MPI_Op op, const void *old, const void *operand) {
    char want[128], found[128], result[128], packed[2][128];
    MPI_Aint lower, extent, place = at(w, next, 32);
    MPI_Type_get_extent(type, &lower, &extent);
    memcpy(want, old, 3 * extent);
    MPI_Reduce_local(operand, want, 3, type, op);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, w->win);
    MPI_Accumulate(old, 3, type, next, place, 3, type, MPI_REPLACE, w->win);
    MPI_Get_accumulate(operand, 3, type, found, 3, type, next, place, 3, type, op, w->win);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, result, 3, type, next, place, 3, type, MPI_NO_OP, w->win);
    MPI_Win_unlock(next, w->win);
    const void *pairs[2][2] = {{found, old}, {result, want}};
    for (int i = 0; i < 2; i++) {
        int lengths[2] = {0};
        for (int j = 0; j < 2; j++) MPI_Pack(pairs[i][j], 3, type, packed[j], sizeof packed[j], &lengths[j], WORLD);
        /* Only the first 10 of a long double's 16 bytes are sure to be kept. */
        int wide = type == MPI_LONG_DOUBLE || type == MPI_LONG_DOUBLE_INT, each = lengths[0] / 3;
        for (int b = 0; b < lengths[0]; b++) {
            if (!wide || b % each < 10 || b % each >= 16) EQUAL(packed[0][b], packed[1][b]);
        }
    }
}

#define NUMBERS(T, type, ...)                                                            \
    do {                                                                                 \
        MPI_Op ops[] = {__VA_ARGS__};                                                    \
        T old[] = {6, 0, 3}, operand[] = {3, 5, 0};                                      \
        for (int i = 0; i < LENGTH(ops); i++) agrees(&w, type, ops[i], old, operand);    \
    } while (0)

#define PAIRS(T, I, type)                                                                \
    do {                                                                                 \
        struct {                                                                         \
            T value;                                                                     \
            I index;                                                                     \
        } old[] = {{-1, 5}, {2, 6}, {3, 7}}, operand[] = {{-2, 1}, {2, 2}, {4, 3}};      \
        agrees(&w, type, MPI_MINLOC, old, operand);                                      \
        agrees(&w, type, MPI_MAXLOC, old, operand);                                      \
    } while (0)

#define ARITHMETIC MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX
#define BITS MPI_BAND, MPI_BOR, MPI_BXOR
#define LOGIC MPI_LAND, MPI_LOR, MPI_LXOR

static void operations(int flavor) {
    struct window w = open_window(flavor, 160);
    NUMBERS(signed char, MPI_SIGNED_CHAR, ARITHMETIC, BITS, LOGIC);
    NUMBERS(unsigned short, MPI_UNSIGNED_SHORT, ARITHMETIC, BITS, LOGIC);
    NUMBERS(int, MPI_INT, ARITHMETIC, BITS, LOGIC);
    NUMBERS(uint64_t, MPI_UINT64_T, ARITHMETIC, BITS, LOGIC);
    NUMBERS(unsigned char, MPI_BYTE, BITS);
    NUMBERS(_Bool, MPI_C_BOOL, LOGIC);
    NUMBERS(float, MPI_FLOAT, ARITHMETIC);
    NUMBERS(double, MPI_DOUBLE, ARITHMETIC);
    NUMBERS(long double, MPI_LONG_DOUBLE, ARITHMETIC);
    NUMBERS(float complex, MPI_C_FLOAT_COMPLEX, MPI_SUM, MPI_PROD);
    NUMBERS(double complex, MPI_C_DOUBLE_COMPLEX, MPI_SUM, MPI_PROD);
    PAIRS(short, int, MPI_SHORT_INT);
    PAIRS(int, int, MPI_2INT);
    PAIRS(long, int, MPI_LONG_INT);
    PAIRS(float, int, MPI_FLOAT_INT);
    PAIRS(double, int, MPI_DOUBLE_INT);
    PAIRS(long double, int, MPI_LONG_DOUBLE_INT);
    close_window(&w);
}

/* Rank 0 counts bytes, so a double there can straddle two words. */
static void unaligned(int flavor) {
    struct window w = open_window(flavor, 16);
    double half = 0.5, sum;
    MPI_Win_fence(0, w.win);
    for (int i = 0; i < 20; i++) MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, at(&w, 0, 0) + 3, 1, MPI_DOUBLE, MPI_SUM, w.win);
    MPI_Win_fence(0, w.win);
    memcpy(&sum, w.base + 3, sizeof sum);
    EQUAL(sum, rank == 0 ? 10 * size : 0);
    close_window(&w);
}

/* Rank r has r ints. */
static void shared_memory(const char *noncontiguous) {
    MPI_Win win;
    MPI_Info info;
    MPI_Aint bytes;
    int unit, *mine, *theirs, *first;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", noncontiguous);
    MPI_Win_allocate_shared(rank * sizeof(int), sizeof(int), info, WORLD, &mine, &win);
    MPI_Info_free(&info);
    for (int i = 0; i < rank; i++) mine[i] = rank;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
    EQUAL(bytes, size > 1 ? sizeof(int) : 0);
    for (int r = 1; r < size; r++) {
        MPI_Win_shared_query(win, r, &bytes, &unit, &theirs);
        EQUAL(bytes, r * sizeof(int));
        EQUAL(unit, sizeof(int));
        EQUAL(theirs[r - 1], r);
        if (!strcmp(noncontiguous, "false")) EQUAL(theirs - first, r * (r - 1) / 2);
    }
    MPI_Win_free(&win);
}

static void has_hint(MPI_Win win, const char *key, const char *want) {
    MPI_Info info;
    char value[40];
    int found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    CHECK(found && !strcmp(value, want));
    MPI_Info_free(&info);
}

static void descriptions(void) {
    MPI_Win win;
    MPI_Info info;
    MPI_Comm brief;
    MPI_Aint *bytes;
    char name[MPI_MAX_OBJECT_NAME], *memory, *base;
    int length, found, *flavor;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1024");
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Alloc_mem(24, info, &memory);
    EQUAL((uintptr_t)memory % 1024, 0);
    MPI_Comm_dup(WORLD, &brief);
    MPI_Win_create(memory, 24, 8, info, brief, &win);
    MPI_Comm_free(&brief);
    MPI_Win_fence(0, win);

    has_hint(win, "accumulate_ordering", "none");
    has_hint(win, "no_locks", "false");
    MPI_Info_set(info, "no_locks", "true");
    MPI_Win_set_info(win, info);
    has_hint(win, "no_locks", "true");
    MPI_Info_free(&info);

    MPI_Win_get_name(win, name, &length);
    EQUAL(length, 0);
    MPI_Win_set_name(win, "cells");
    MPI_Win_get_name(win, name, &length);
    CHECK(length == 5 && !strcmp(name, "cells"));
    MPI_Win_get_attr(win, MPI_WIN_BASE, &base, &found);
    MPI_Win_get_attr(win, MPI_WIN_SIZE, &bytes, &found);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &found);
    CHECK(base == memory && *bytes == 24 && *flavor == MPI_WIN_FLAVOR_CREATE);
    MPI_Win_free(&win);
    MPI_Free_mem(memory);
}

int main(void) {
    begin();
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (int flavor = 0; flavor < FLAVORS; flavor++) {
        fences(flavor);
        posts(flavor);
        locks(flavor);
        atomics(flavor);
        requests(flavor);
        operations(flavor);
        unaligned(flavor);
    }
    shared_memory("false");
    shared_memory("true");
    descriptions();
    return end();
}
