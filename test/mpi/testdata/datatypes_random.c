/* Moves nested datatypes of ints by messages, collectives and windows, and compares with a list of their indices. */
#include "check.h"

enum { MOST = 4096, MIDDLE = 1 << 15, ALL = 2 * MIDDLE };

struct listed {
    MPI_Datatype type;
    int count, indices[MOST];
};

static unsigned seed = 1; /* the same on all ranks */

static int below(int n) { return rand_r(&seed) % n; }

static int extent_of(MPI_Datatype type) {
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent / (int)sizeof(int);
}

static void append(struct listed *to, const struct listed *old, int length, int offset) {
    int extent = extent_of(old->type);
    for (int i = 0; i < length; i++)
        for (int j = 0; j < old->count; j++) to->indices[to->count++] = offset + i * extent + old->indices[j];
}

static void make(struct listed *made, int depth) {
    made->count = 0;
    if (depth == 0) {
        MPI_Type_dup(MPI_INT, &made->type);
        made->indices[made->count++] = 0;
        return;
    }
    struct listed old, other;
    make(&old, depth - 1);
    int extent = extent_of(old.type), count = 1 + below(4), lengths[] = {1 + below(2), 1 + below(2)};
    int step = below(2) ? 2 + below(2) : -2 - below(2), offsets[] = {below(3), below(3) + 3 * step};
    switch (below(4)) {
    case 0:
        MPI_Type_vector(count, lengths[0], step, old.type, &made->type);
        for (int i = 0; i < count; i++) append(made, &old, lengths[0], i * step * extent);
        break;
    case 1:
        MPI_Type_indexed(2, lengths, offsets, old.type, &made->type);
        for (int i = 0; i < 2; i++) append(made, &old, lengths[i], offsets[i] * extent);
        break;
    case 2:
        make(&other, depth - 1);
        MPI_Aint bytes[] = {4 * offsets[0], 4 * offsets[1] * extent};
        MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){old.type, other.type}, &made->type);
        append(made, &old, lengths[0], offsets[0]);
        append(made, &other, lengths[1], offsets[1] * extent);
        MPI_Type_free(&other.type);
        break;
    default:
        MPI_Type_create_resized(old.type, 4 * offsets[1], 4 * (extent + below(3)), &made->type);
        append(made, &old, 1, 0);
    }
    MPI_Type_free(&old.type);
}

static int *memory, want[ALL], packed[MOST];

/* Checks that memory holds only so many times the packed values, where all lists them. */
static void holds(const struct listed *all, int times) {
    memset(want, 0, sizeof want);
    for (int i = 0; i < all->count; i++) want[MIDDLE + all->indices[i]] += times * packed[i];
    CHECK(memcmp(memory, want, sizeof want) == 0);
}

static int repeats(const struct listed *all) {
    memset(want, 0, sizeof want);
    for (int i = 0; i < all->count; i++)
        if (want[MIDDLE + all->indices[i]]++) return 1;
    return 0;
}

int main(void) {
    begin();
    MPI_Win win;
    MPI_Win_allocate(sizeof want, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
    int next = (rank + 1) % size, last = (rank + size - 1) % size, received = 0;
    for (int round = 0; round < 60; round++) {
        static struct listed one, all;
        int count = 1 + below(3);
        make(&one, 1 + round % 3);
        MPI_Type_commit(&one.type);
        all.count = 0;
        append(&all, &one, count, 0);

        for (int i = 0; i < ALL; i++) memory[i] = i - MIDDLE;
        MPI_Sendrecv(memory + MIDDLE, count, one.type, next, 0, packed, all.count, MPI_INT, last, 0, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < all.count; i++) EQUAL(packed[i], all.indices[i]);

        if (!repeats(&all)) {
            received++;
            memset(memory, 0, sizeof want);
            MPI_Sendrecv(packed, all.count, MPI_INT, next, 0, memory + MIDDLE, count, one.type, last, 0, WORLD, MPI_STATUS_IGNORE);
            holds(&all, 1);
            MPI_Win_fence(0, win);
            MPI_Accumulate(packed, all.count, MPI_INT, next, MIDDLE, count, one.type, MPI_SUM, win);
            MPI_Win_fence(0, win);
            holds(&all, 2);
            if (rank > 0) memset(memory, 0, sizeof want);
            MPI_Bcast(memory + MIDDLE, count, one.type, 0, WORLD);
            holds(&all, 2);
        }
        MPI_Type_free(&one.type);
    }
    CHECK(received > 30);
    MPI_Win_free(&win);
    return end();
}
