/* Every predefined operation on every kind of number, against C's own arithmetic. */
#include <complex.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#include "forms.h"

enum { COUNT = 37 };

/* Small, of both signs, and often zero or equal. */
static int operand(int r, int i) { return (r * r + i * (r + 1) + i / 5) % 5 - 2; }

/* Reduces values that make gives for r and i. The expression combines x and y. */
#define TRY(type, datatype, op, make, expression)                  \
    do {                                                           \
        type given[COUNT], got[COUNT], x, y;                       \
        for (int i = 0, r = rank; i < COUNT; i++) given[i] = make; \
        MPI_Allreduce(given, got, COUNT, datatype, op, WORLD);     \
        for (int i = 0, r = 0; i < COUNT; i++, r = 0) {            \
            x = make;                                              \
            for (r = 1; r < size; r++) {                           \
                y = make;                                          \
                x = expression;                                    \
            }                                                      \
            CHECK(got[i] == x);                                    \
        }                                                          \
    } while (0)

#define ARITHMETIC(type, datatype, make)       \
    TRY(type, datatype, MPI_SUM, make, x + y); \
    TRY(type, datatype, MPI_PROD, make, x * y)

#define REAL(type, datatype)                                    \
    ARITHMETIC(type, datatype, operand(r, i));                  \
    TRY(type, datatype, MPI_MAX, operand(r, i), x > y ? x : y); \
    TRY(type, datatype, MPI_MIN, operand(r, i), x < y ? x : y)

#define COMPLEX(type, datatype) ARITHMETIC(type, datatype, operand(r, i) + operand(r + 1, i) * I)

#define BITS(type, datatype)                             \
    TRY(type, datatype, MPI_BAND, operand(r, i), x & y); \
    TRY(type, datatype, MPI_BOR, operand(r, i), x | y);  \
    TRY(type, datatype, MPI_BXOR, operand(r, i), x ^ y)

#define LOGIC(type, datatype, make)              \
    TRY(type, datatype, MPI_LAND, make, x && y); \
    TRY(type, datatype, MPI_LOR, make, x || y);  \
    TRY(type, datatype, MPI_LXOR, make, !x != !y)

#define LOGICAL(type, datatype) LOGIC(type, datatype, operand(r, i) > 0)

#define FORTRAN_INTEGER(type, datatype) \
    REAL(type, datatype);               \
    BITS(type, datatype)

#define INTEGER(type, datatype)      \
    FORTRAN_INTEGER(type, datatype); \
    LOGIC(type, datatype, operand(r, i))

/* Indices fall as ranks rise, so a tie must go to the last rank that has the value. */
#define PAIR(value_type, index_type, datatype)                                          \
    for (int sign = -1; sign <= 1; sign += 2) {                                         \
        struct {                                                                        \
            value_type value;                                                           \
            index_type index;                                                           \
        } pairs[COUNT];                                                                 \
        for (int i = 0; i < COUNT; i++) {                                               \
            pairs[i].value = operand(rank, i);                                          \
            pairs[i].index = -rank;                                                     \
        }                                                                               \
        MPI_Op op = sign > 0 ? MPI_MAXLOC : MPI_MINLOC;                                 \
        MPI_Allreduce(MPI_IN_PLACE, pairs, COUNT, datatype, op, WORLD);                 \
        for (int i = 0, best = 0; i < COUNT; i++, best = 0) {                           \
            for (int r = 1; r < size; r++) {                                            \
                if (sign * operand(r, i) >= sign * operand(best, i)) best = r;          \
            }                                                                           \
            EQUAL(pairs[i].value, operand(best, i));                                    \
            EQUAL(pairs[i].index, -best);                                               \
        }                                                                               \
    }

static void integers(void) {
    INTEGER(char, MPI_CHAR);
    INTEGER(signed char, MPI_SIGNED_CHAR);
    INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    INTEGER(short, MPI_SHORT);
    INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    INTEGER(int, MPI_INT);
    INTEGER(unsigned, MPI_UNSIGNED);
    INTEGER(long, MPI_LONG);
    INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    FORTRAN_INTEGER(int, MPI_INTEGER);
    FORTRAN_INTEGER(MPI_Aint, MPI_AINT);
    BITS(unsigned char, MPI_BYTE);
    LOGICAL(bool, MPI_C_BOOL);
    LOGICAL(int, MPI_LOGICAL);
}

static void floats(void) {
    REAL(float, MPI_FLOAT);
    REAL(double, MPI_DOUBLE);
    REAL(long double, MPI_LONG_DOUBLE);
    COMPLEX(float complex, MPI_C_FLOAT_COMPLEX);
    COMPLEX(double complex, MPI_DOUBLE_COMPLEX);
    COMPLEX(long double complex, MPI_C_LONG_DOUBLE_COMPLEX);
    TRY(long double, MPI_LONG_DOUBLE, MPI_SUM, r ? LDBL_EPSILON : 1, x + y);
}

static void pairs(void) {
    PAIR(short, int, MPI_SHORT_INT)
    PAIR(int, int, MPI_2INT)
    PAIR(long, int, MPI_LONG_INT)
    PAIR(float, int, MPI_FLOAT_INT)
    PAIR(double, int, MPI_DOUBLE_INT)
    PAIR(long double, int, MPI_LONG_DOUBLE_INT)
    PAIR(int, int, MPI_2INTEGER)
    PAIR(float, float, MPI_2REAL)
    PAIR(double, double, MPI_2DOUBLE_PRECISION)
}

/* A build of MPICH need not have these. */
static void optional_types(void) {
    FORTRAN_INTEGER(__int128, MPI_INTEGER16);
    LOGICAL(int16_t, MPI_LOGICAL2);
    LOGICAL(__int128, MPI_LOGICAL16);
#ifdef __FLT128_MAX__
    REAL(_Float128, MPI_REAL16);
    COMPLEX(_Complex _Float128, MPI_COMPLEX32);
#endif
#ifdef __FLT16_MAX__
    REAL(_Float16, MPI_REAL2);
    COMPLEX(_Complex _Float16, MPI_COMPLEX4);
#endif
}

int main(void) {
    begin();
    integers();
    floats();
    pairs();
    if (is_goclust()) optional_types();
    return end();
}
