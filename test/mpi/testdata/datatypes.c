/* Makes each kind of datatype, asks about it, and packs it. */
#include <complex.h>
#include <stddef.h>
#include <stdint.h>

#include "check.h"

#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})
#define TYPES(...) ((MPI_Datatype[]){__VA_ARGS__})
#define SAME(got, array) CHECK(memcmp(got, array, sizeof array) == 0)

static MPI_Datatype t;

#define BOUNDS(type, bytes, lower, extent, true_lower, true_extent) \
    do {                                                            \
        MPI_Count n, a, b;                                          \
        MPI_Type_size_c(type, &n);                                  \
        EQUAL(n, bytes);                                            \
        MPI_Type_get_extent_c(type, &a, &b);                        \
        EQUAL(a, lower);                                            \
        EQUAL(b, extent);                                           \
        MPI_Type_get_true_extent_c(type, &a, &b);                   \
        EQUAL(a, true_lower);                                       \
        EQUAL(b, true_extent);                                      \
    } while (0)

/* Checks which ints t chooses, and frees it. */
#define CHOOSES(count, ...)                                                         \
    do {                                                                            \
        int all[200], packed[200], position = 0;                                    \
        for (int i = 0; i < 200; i++) all[i] = i - 100;                             \
        MPI_Type_commit(&t);                                                        \
        MPI_Pack(all + 100, count, t, packed, sizeof packed, &position, WORLD);     \
        EQUAL(position, sizeof INTS(__VA_ARGS__));                                  \
        SAME(packed, INTS(__VA_ARGS__));                                            \
        MPI_Type_free(&t);                                                          \
        CHECK(t == MPI_DATATYPE_NULL);                                              \
    } while (0)

static int integers[20];
static MPI_Aint addresses[20];
static MPI_Count counts[20];
static MPI_Datatype types[20];

/* Checks the envelope of t, and fetches its contents. */
#define MADE_BY(combiner, ...)                                                          \
    do {                                                                                \
        MPI_Count n[4];                                                                 \
        int got;                                                                        \
        MPI_Type_get_envelope_c(t, &n[0], &n[1], &n[2], &n[3], &got);                   \
        EQUAL(got, combiner);                                                           \
        SAME(n, COUNTS(__VA_ARGS__));                                                   \
        MPI_Type_get_contents_c(t, n[0], n[1], n[2], n[3], integers, addresses, counts, types); \
    } while (0)

static void predefined(void) {
    BOUNDS(MPI_LONG_DOUBLE, 16, 0, 16, 0, 16);
    BOUNDS(MPI_SHORT_INT, 6, 0, 8, 0, 8);
    BOUNDS(MPI_DOUBLE_INT, 12, 0, 16, 0, 12);
    BOUNDS(MPI_LONG_DOUBLE_INT, 20, 0, 32, 0, 20);
    BOUNDS(MPI_2INT, 8, 0, 8, 0, 8);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &t);
    CHECK(t == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_BYTE, MPI_FLOAT, &t);
    CHECK(t == MPI_DATATYPE_NULL);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &t);
    BOUNDS(t, 8, 0, 8, 0, 8);

    MPI_Datatype again;
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &t);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again);
    CHECK(t == again);
    BOUNDS(t, 8, 0, 8, 0, 8);
    MPI_Type_create_f90_complex(6, 30, &t);
    BOUNDS(t, 8, 0, 8, 0, 8);
    int n[4];
    MPI_Type_get_envelope(t, &n[0], &n[1], &n[2], &n[3]);
    SAME(n, INTS(2, 0, 0, MPI_COMBINER_F90_COMPLEX));
    MPI_Type_create_f90_integer(4, &t);
    BOUNDS(t, 2, 0, 2, 0, 2);

    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(MPI_FLOAT_INT, name, n);
    CHECK(strcmp(name, "MPI_FLOAT_INT") == 0);
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, n);
    CHECK(strcmp(name, "MPI_DATATYPE_NULL") == 0);
    MPI_Type_dup(MPI_INT, &t);
    MPI_Type_get_name(t, name, n);
    EQUAL(n[0], 0);
    MPI_Type_set_name(t, "mine");
    MPI_Type_get_name(t, name, n);
    CHECK(strcmp(name, "mine") == 0 && n[0] == 4);
    MADE_BY(MPI_COMBINER_DUP, 0, 0, 0, 1);
    CHOOSES(2, 0, 1);
}

static void blocks(void) {
    MPI_Type_contiguous(2, MPI_INT, &t);
    MADE_BY(MPI_COMBINER_CONTIGUOUS, 1, 0, 0, 1);
    CHECK(types[0] == MPI_INT);
    CHOOSES(2, 0, 1, 2, 3);

    MPI_Type_vector(3, 2, -4, MPI_INT, &t);
    BOUNDS(t, 24, -32, 40, -32, 40);
    MADE_BY(MPI_COMBINER_VECTOR, 3, 0, 0, 1);
    SAME(integers, INTS(3, 2, -4));
    CHOOSES(2, 0, 1, -4, -3, -8, -7, 10, 11, 6, 7, 2, 3);

    MPI_Type_create_hvector(3, 1, 0, MPI_INT, &t);
    MADE_BY(MPI_COMBINER_HVECTOR, 2, 1, 0, 1);
    CHOOSES(2, 0, 0, 0, 1, 1, 1);

    MPI_Type_indexed_c(3, COUNTS(2, 0, 1), COUNTS(5, 50, 2), MPI_INT, &t);
    BOUNDS(t, 12, 8, 20, 8, 20);
    MADE_BY(MPI_COMBINER_INDEXED, 0, 0, 7, 1);
    SAME(counts, COUNTS(3, 2, 0, 1, 5, 50, 2));
    EQUAL(class_of(MPI_Type_get_contents(t, 20, 20, 20, integers, addresses, types)), MPI_ERR_TYPE);
    CHOOSES(2, 5, 6, 2, 10, 11, 7);

    MPI_Type_create_hindexed(2, INTS(1, 2), AINTS(12, -8), MPI_INT, &t);
    MADE_BY(MPI_COMBINER_HINDEXED, 3, 2, 0, 1);
    SAME(addresses, AINTS(12, -8));
    CHOOSES(1, 3, -2, -1);

    MPI_Type_create_indexed_block(3, 2, INTS(7, 0, 3), MPI_INT, &t);
    MADE_BY(MPI_COMBINER_INDEXED_BLOCK, 5, 0, 0, 1);
    SAME(integers, INTS(3, 2, 7, 0, 3));
    CHOOSES(1, 7, 8, 0, 1, 3, 4);

    MPI_Type_create_hindexed_block(1, 2, AINTS(16), MPI_INT, &t);
    MADE_BY(MPI_COMBINER_HINDEXED_BLOCK, 2, 1, 0, 1);
    CHOOSES(2, 4, 5, 6, 7);

    /* A type's contents outlive their own handles. */
    MPI_Datatype column;
    MPI_Type_vector(2, 1, 3, MPI_INT, &column);
    MPI_Type_create_resized(column, -4, 4, &t);
    MPI_Type_free(&column);
    BOUNDS(t, 8, -4, 4, 0, 16);
    MADE_BY(MPI_COMBINER_RESIZED, 0, 2, 0, 1);
    CHOOSES(3, 0, 3, 1, 4, 2, 5);
    t = types[0];
    MADE_BY(MPI_COMBINER_VECTOR, 3, 0, 0, 1);
    CHOOSES(1, 0, 3);

    MPI_Type_vector_c(3000000000, 1, 2, MPI_INT, &t);
    MPI_Type_commit(&t);
    int narrow;
    MPI_Count wide, lower;
    MPI_Type_size(t, &narrow);
    EQUAL(narrow, MPI_UNDEFINED);
    MPI_Type_size_x(t, &wide);
    EQUAL(wide, 12000000000);
    MPI_Type_get_extent_x(t, &lower, &wide);
    EQUAL(wide, 23999999996);
    MPI_Type_get_true_extent_x(t, &lower, &wide);
    EQUAL(wide, 23999999996);
    MPI_Type_free(&t);
}

static void arrays(void) {
    MPI_Type_create_subarray(2, INTS(4, 5), INTS(2, 2), INTS(1, 2), MPI_ORDER_C, MPI_INT, &t);
    BOUNDS(t, 16, 0, 80, 28, 28);
    MADE_BY(MPI_COMBINER_SUBARRAY, 8, 0, 0, 1);
    SAME(integers, INTS(2, 4, 5, 2, 2, 1, 2, MPI_ORDER_C));
    CHOOSES(1, 7, 8, 12, 13);

    MPI_Type_create_subarray_c(2, COUNTS(4, 5), COUNTS(2, 2), COUNTS(1, 2), MPI_ORDER_FORTRAN, MPI_INT, &t);
    MADE_BY(MPI_COMBINER_SUBARRAY, 2, 0, 6, 1);
    CHOOSES(1, 9, 10, 13, 14);

    int how[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, lengths[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    MPI_Type_create_darray(4, 3, 2, INTS(5, 7), how, lengths, INTS(2, 2), MPI_ORDER_C, MPI_INT, &t);
    BOUNDS(t, 24, 0, 140, 92, 48);
    MADE_BY(MPI_COMBINER_DARRAY, 12, 0, 0, 1);
    SAME(integers, INTS(4, 3, 2, 5, 7, how[0], how[1], lengths[0], 2, 2, 2, MPI_ORDER_C));
    CHOOSES(1, 23, 24, 27, 30, 31, 34);

    MPI_Type_create_darray_c(4, 2, 2, COUNTS(5, 7), how, lengths, INTS(2, 2), MPI_ORDER_FORTRAN, MPI_INT, &t);
    MADE_BY(MPI_COMBINER_DARRAY, 10, 0, 2, 1);
    CHOOSES(1, 3, 4, 8, 9, 23, 24, 28, 29);
}

static void structs(void) {
    struct record {
        short id;
        double place[2];
        char mark;
    } sent[2] = {{1, {2, 3}, 4}, {5, {6, 7}, 8}}, got[3] = {0};
    MPI_Aint offsets[] = {0, offsetof(struct record, place), offsetof(struct record, mark)};
    MPI_Type_create_struct(3, INTS(1, 2, 1), offsets, TYPES(MPI_SHORT, MPI_DOUBLE, MPI_CHAR), &t);
    BOUNDS(t, 19, 0, sizeof *sent, 0, 25);
    MADE_BY(MPI_COMBINER_STRUCT, 4, 3, 0, 3);
    CHECK(types[1] == MPI_DOUBLE);
    MPI_Type_commit(&t);

    /* The message ends within an element, and its type is freed before it is over. */
    char packed[38];
    int position = 0, n;
    MPI_Pack_size(2, t, WORLD, &n);
    EQUAL(n, sizeof packed);
    MPI_Pack(sent, 2, t, packed, n, &position, WORLD);
    MPI_Datatype brief;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_dup(t, &brief);
    MPI_Irecv(got, 3, brief, rank, 0, WORLD, &request);
    MPI_Type_free(&brief);
    MPI_Send(packed, 29, MPI_PACKED, rank, 0, WORLD);
    MPI_Wait(&request, &status);
    CHECK(got[0].mark == 4 && got[1].place[0] == 6 && got[1].place[1] == 0);
    MPI_Get_count(&status, t, &n);
    EQUAL(n, MPI_UNDEFINED);
    MPI_Get_elements(&status, t, &n);
    EQUAL(n, 6);
    position = 19;
    MPI_Unpack(packed, sizeof packed, &position, got + 2, 1, t, WORLD);
    CHECK(position == 38 && got[2].id == 5 && got[2].mark == 8);

    MPI_Count many;
    MPI_Status_set_elements_x(&status, MPI_INT, 1LL << 33);
    MPI_Get_elements_x(&status, MPI_2INT, &many);
    EQUAL(many, 1LL << 33);
    MPI_Get_count(&status, MPI_INT, &n);
    EQUAL(n, MPI_UNDEFINED);
    MPI_Status_set_elements(&status, MPI_SHORT, 3);
    MPI_Get_elements(&status, MPI_INT, &n);
    EQUAL(n, MPI_UNDEFINED);
    MPI_Type_free(&t);
}

/* These lie from the data segment to the stack. */
static void absolute_addresses(void) {
    static int fixed = 1;
    int local = 2, *heap = malloc(sizeof *heap), got[3];
    *heap = 3;
    MPI_Aint at[3];
    MPI_Get_address(&fixed, &at[0]);
    MPI_Get_address(&local, &at[1]);
    MPI_Get_address(heap, &at[2]);
    MPI_Type_create_hindexed_block(3, 1, at, MPI_INT, &t);
    MPI_Type_commit(&t);
    MPI_Sendrecv(MPI_BOTTOM, 1, t, rank, 0, got, 3, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    SAME(got, INTS(1, 2, 3));
    MPI_Sendrecv(INTS(4, 5, 6), 3, MPI_INT, rank, 0, MPI_BOTTOM, 1, t, rank, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(fixed == 4 && local == 5 && *heap == 6);
    MPI_Type_free(&t);
    free(heap);
}

static void external32(void) {
    unsigned char packed[16];
    MPI_Aint position = 0, n;
    long number = -2;
    float complex z = 1 - 2 * I;
    MPI_Pack_external_size("external32", 3, MPI_LONG, &n);
    EQUAL(n, 12);
    MPI_Pack_external("external32", &number, 1, MPI_LONG, packed, sizeof packed, &position);
    MPI_Pack_external("external32", &z, 1, MPI_C_FLOAT_COMPLEX, packed, sizeof packed, &position);
    EQUAL(position, 12);
    CHECK(memcmp(packed, "\xff\xff\xff\xfe\x3f\x80\0\0\xc0\0\0\0", 12) == 0);
    number = 0;
    position = 0;
    MPI_Unpack_external("external32", packed, 12, &position, &number, 1, MPI_LONG);
    EQUAL(number, -2);

    /* This is long enough to be converted in pieces. */
    enum { N = 300000 };
    static int spread[2 * N], external[N];
    for (int i = 0; i < 2 * N; i++) spread[i] = i;
    MPI_Type_vector(N, 1, 2, MPI_INT, &t);
    MPI_Type_commit(&t);
    position = 0;
    MPI_Pack_external("external32", spread, 1, t, external, sizeof external, &position);
    position = 0;
    MPI_Unpack_external("external32", external, sizeof external, &position, spread + 1, 1, t);
    for (int i = 0; i < N; i++) CHECK(external[i] == (int)__builtin_bswap32(2 * i) && spread[2 * i + 1] == 2 * i);
    MPI_Type_free(&t);
}

#ifndef MPI_ABI_VERSION
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void removed_calls(void) {
    MPI_Aint lower, upper, extent;
    MPI_Type_struct(3, INTS(1, 1, 1), AINTS(-4, 4, 8), TYPES(MPI_LB, MPI_INT, MPI_UB), &t);
    MPI_Type_lb(t, &lower);
    MPI_Type_ub(t, &upper);
    MPI_Type_extent(t, &extent);
    CHECK(lower == -4 && upper == 8 && extent == 12);
    CHOOSES(2, 1, 4);
    MPI_Type_hvector(2, 1, 12, MPI_INT, &t);
    CHOOSES(1, 0, 3);
    MPI_Type_hindexed(2, INTS(1, 1), AINTS(8, 0), MPI_INT, &t);
    CHOOSES(1, 2, 0);
}
#endif

static void mistakes(void) {
    int values[4] = {0}, position = 0;
    EQUAL(class_of(MPI_Type_contiguous(-1, MPI_INT, &t)), MPI_ERR_COUNT);
    EQUAL(class_of(MPI_Type_vector(1, -1, 1, MPI_INT, &t)), MPI_ERR_COUNT);
    EQUAL(class_of(MPI_Type_vector(1, 1, 1, MPI_DATATYPE_NULL, &t)), MPI_ERR_TYPE);
    EQUAL(class_of(MPI_Type_indexed(2, INTS(1, -1), INTS(0, 1), MPI_INT, &t)), MPI_ERR_COUNT);
    EQUAL(class_of(MPI_Type_indexed(2, NULL, INTS(0, 1), MPI_INT, &t)), MPI_ERR_ARG);
    EQUAL(class_of(MPI_Type_create_struct(1, INTS(1), AINTS(0), TYPES(MPI_DATATYPE_NULL), &t)), MPI_ERR_TYPE);
    EQUAL(class_of(MPI_Type_create_subarray(1, INTS(4), INTS(1), INTS(2), -7, MPI_INT, &t)), MPI_ERR_ARG);
    EQUAL(class_of(MPI_Type_create_darray(2, 2, 1, INTS(4), INTS(MPI_DISTRIBUTE_BLOCK), INTS(2), INTS(2), MPI_ORDER_C, MPI_INT, &t)), MPI_ERR_RANK);
    EQUAL(class_of(MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 3, &t)), MPI_ERR_ARG);
    EQUAL(class_of(MPI_Type_get_contents(MPI_INT, 20, 20, 20, integers, addresses, types)), MPI_ERR_TYPE);
    t = MPI_INT;
    EQUAL(class_of(MPI_Type_free(&t)), MPI_ERR_TYPE);
    MPI_Type_contiguous(2, MPI_INT, &t);
    EQUAL(class_of(MPI_Pack(values, 1, t, values + 2, 8, &position, WORLD)), MPI_ERR_TYPE);
    EQUAL(class_of(MPI_Type_get_contents(t, 0, 20, 20, integers, addresses, types)), MPI_ERR_OTHER);
    MPI_Type_commit(&t);
    EQUAL(class_of(MPI_Pack(values, -1, t, values + 2, 8, &position, WORLD)), MPI_ERR_COUNT);
    EQUAL(class_of(MPI_Send(NULL, 1, t, rank, 0, WORLD)), MPI_ERR_BUFFER);
    MPI_Type_free(&t);
}

int main(void) {
    begin();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    predefined();
    blocks();
    arrays();
    structs();
    absolute_addresses();
    external32();
#ifndef MPI_ABI_VERSION
    removed_calls();
#endif
    mistakes();
    return end();
}
