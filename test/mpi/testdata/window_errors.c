/* What the calls on windows refuse. None of it may harm the window. */
#include "windows.h"

#define REFUSED(call, class) EQUAL(class_of(call), class)

static int value = 7, result;

static int put(MPI_Win win, int target, MPI_Aint disp) { return MPI_Put(&value, 1, MPI_INT, target, disp, 1, MPI_INT, win); }

static void ignore(void *in, void *inout, int *count, MPI_Datatype *type) {}

static void epochs(MPI_Win win) {
    MPI_Group self;
    MPI_Comm_group(MPI_COMM_SELF, &self);
    REFUSED(put(win, 0, 0), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_flush(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_flush_local_all(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_test(win, &result), MPI_ERR_RMA_SYNC);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_start(self, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(0, win);

    MPI_Win_post(self, 0, win);
    REFUSED(MPI_Win_post(self, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    MPI_Win_start(self, 0, win);
    REFUSED(put(win, (rank + 1) % size, 0), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_complete(win);
    MPI_Win_wait(win);

    MPI_Win_fence(0, win);
    MPI_Get(&result, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    REFUSED(put(win, 0, 0), MPI_ERR_RMA_SYNC);
    MPI_Group_free(&self);
}

static void arguments(MPI_Win win) {
    MPI_Win other;
    MPI_Op own;
    MPI_Op_create(ignore, 1, &own);
    REFUSED(MPI_Win_create(&value, -1, 1, MPI_INFO_NULL, WORLD, &other), MPI_ERR_SIZE);
    REFUSED(MPI_Win_create(&value, 4, 0, MPI_INFO_NULL, WORLD, &other), MPI_ERR_DISP);
    REFUSED(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
    REFUSED(MPI_Win_lock(21, 0, 0, win), MPI_ERR_ARG);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win), MPI_ERR_RANK);
    REFUSED(MPI_Win_attach(win, &value, sizeof value), MPI_ERR_RMA_FLAVOR);
    MPI_Win_lock_all(0, win);
    REFUSED(put(win, size, 0), MPI_ERR_RANK);
    REFUSED(put(win, 0, -1), MPI_ERR_DISP);
    REFUSED(MPI_Get(&result, -1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_COUNT);
    REFUSED(MPI_Get(&result, 1, MPI_INT, 0, 0, 1, MPI_DATATYPE_NULL, win), MPI_ERR_TYPE);
    REFUSED(MPI_Accumulate(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, own, win), MPI_ERR_OP);
    REFUSED(MPI_Accumulate(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
    REFUSED(MPI_Compare_and_swap(&value, &value, &result, MPI_FLOAT, 0, 0, win), MPI_ERR_TYPE);
    MPI_Win_unlock_all(win);
    MPI_Op_free(&own);
}

/* MPICH does not look for these. */
static void ranges(MPI_Win win) {
    MPI_Win other;
    void *memory;
    int pair[2] = {1, 2};
    REFUSED(MPI_Alloc_mem((MPI_Aint)1 << 60, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
    REFUSED(MPI_Free_mem(pair), MPI_ERR_BASE);
    REFUSED(MPI_Win_allocate(rank ? 8 : (MPI_Aint)1 << 60, 1, MPI_INFO_NULL, WORLD, &memory, &other), MPI_ERR_NO_MEM);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    REFUSED(put(win, 0, 0), MPI_ERR_RMA_SYNC);
    REFUSED(put(win, 1, 3), MPI_ERR_RMA_RANGE);
    REFUSED(put(win, 1, (MPI_Aint)1 << 62), MPI_ERR_RMA_RANGE);
    REFUSED(MPI_Put(pair, 2, MPI_INT, 1, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    REFUSED(MPI_Get(pair, 1, MPI_INT, 1, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    REFUSED(MPI_Accumulate(&value, 1, MPI_FLOAT, 1, 0, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP);
    MPI_Win_unlock(1, win);

    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &other);
    MPI_Win_set_errhandler(other, MPI_ERRORS_RETURN);
    MPI_Win_attach(other, pair, sizeof pair);
    REFUSED(MPI_Win_attach(other, pair + 1, sizeof(int)), MPI_ERR_RMA_ATTACH);
    REFUSED(MPI_Win_detach(other, &value), MPI_ERR_RMA_ATTACH);
    MPI_Win_free(&other);
}

int main(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    begin();
    MPI_Get_library_version(version, &result);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    struct window w = open_window(CREATED, 8);
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    epochs(w.win);
    arguments(w.win);
    if (!strncmp(version, "goclust", 7)) ranges(w.win);
    MPI_Barrier(WORLD);
    EQUAL(*(long *)w.base, 0);
    close_window(&w);
    return end();
}
