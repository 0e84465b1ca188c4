//go:build libmpi

/* The predefined operations on numbers that Go lacks. The values are packed, so unaligned. */
#include <float.h>
#include <stddef.h>

/* In the order of abi.Wide, and of the operations' handles. */
enum { INTEGER, LONG_DOUBLE, QUAD, LONG_DOUBLE_COMPLEX, QUAD_COMPLEX, LONG_DOUBLE_INT };
enum { MAX, MIN, SUM, PROD, LAND, BAND, LOR, BOR, LXOR, BXOR, MINLOC, MAXLOC };

#define UNALIGNED __attribute__((aligned(1)))

typedef __int128 UNALIGNED integer;
typedef unsigned __int128 UNALIGNED wrapping;
typedef long double UNALIGNED long_double;
#if LDBL_MANT_DIG == 113
typedef long double UNALIGNED quad;
#else
typedef __float128 UNALIGNED quad;
#endif

/* Runs a statement for each element, with its operands as x and y, and d for its result. */
#define EACH(type, ...)                                 \
    for (size_t i = 0; i < bytes / sizeof(type); i++) { \
        type x = ((const type *)a)[i];                  \
        type y = ((const type *)b)[i];                  \
        type *d = (type *)dst + i;                      \
        __VA_ARGS__;                                    \
    }

#define KERNEL(name) static void name(int op, void *dst, const void *a, const void *b, size_t bytes)

KERNEL(integers) {
    if (op == MAX) EACH(integer, *d = x > y ? x : y)
    if (op == MIN) EACH(integer, *d = x < y ? x : y)
    if (op == SUM) EACH(wrapping, *d = x + y)
    if (op == PROD) EACH(wrapping, *d = x * y)
    if (op == LAND) EACH(integer, *d = x && y)
    if (op == BAND) EACH(integer, *d = x & y)
    if (op == LOR) EACH(integer, *d = x || y)
    if (op == BOR) EACH(integer, *d = x | y)
    if (op == LXOR) EACH(integer, *d = !x != !y)
    if (op == BXOR) EACH(integer, *d = x ^ y)
}

/* A NaN wins, as it does among the narrower floats. */
#define GREATER(x, y) ((x) > (y) || ((x) != (x) && (y) == (y)))
#define LESS(x, y) ((x) < (y) || ((x) != (x) && (y) == (y)))

#define REALS(name, real)                                     \
    KERNEL(name) {                                            \
        if (op == MAX) EACH(real, *d = GREATER(x, y) ? x : y) \
        if (op == MIN) EACH(real, *d = LESS(x, y) ? x : y)    \
        if (op == SUM) EACH(real, *d = x + y)                 \
        if (op == PROD) EACH(real, *d = x * y)                \
    }

REALS(long_doubles, long_double)
REALS(quads, quad)

#define COMPLEXES(name, real)                                                                              \
    KERNEL(name) {                                                                                         \
        typedef struct {                                                                                   \
            real re, im;                                                                                   \
        } number;                                                                                          \
        if (op == SUM) EACH(real, *d = x + y)                                                              \
        if (op == PROD) EACH(number, *d = (number){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re}) \
    }

COMPLEXES(long_double_complexes, long_double)
COMPLEXES(quad_complexes, quad)

KERNEL(pairs) {
    typedef struct __attribute__((packed)) {
        long double value;
        int index;
    } pair;
#define KEEP(wins) EACH(pair, *d = wins(y.value, x.value) || (!wins(x.value, y.value) && y.index < x.index) ? y : x)
    if (op == MINLOC) KEEP(LESS)
    if (op == MAXLOC) KEEP(GREATER)
}

__attribute__((visibility("hidden"))) void combine_wide(int kind, int op, void *dst, const void *a, const void *b, size_t bytes) {
    static __typeof__(integers) *const kernels[] = {
        [INTEGER] = integers,
        [LONG_DOUBLE] = long_doubles,
        [QUAD] = quads,
        [LONG_DOUBLE_COMPLEX] = long_double_complexes,
        [QUAD_COMPLEX] = quad_complexes,
        [LONG_DOUBLE_INT] = pairs,
    };
    kernels[kind](op, dst, a, b, bytes);
}
