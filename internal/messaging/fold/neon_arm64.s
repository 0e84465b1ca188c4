#include "textflag.h"

// Every kernel is func(dst, a, b *byte, n int), for n a positive multiple of 64.

// Go's assembler lacks many of these, so OP3 encodes them all. Its operands are
// register numbers, destination first.
#define OP3(bits, d, n, m) WORD $((bits) | ((m)<<16) | ((n)<<5) | (d))
#define OP_ADD      0x4e208400
#define OP_MUL      0x4e209c00
#define OP_SMIN     0x4e206c00
#define OP_SMAX     0x4e206400
#define OP_UMIN     0x6e206c00
#define OP_UMAX     0x6e206400
#define OP_CMGT     0x4e203400
#define OP_CMHI     0x6e203400
#define OP_AND      0x4e201c00
#define OP_OR       0x4ea01c00
#define OP_XOR      0x6e201c00
#define OP_FADD     0x4e20d400
#define OP_FMUL     0x6e20dc00
#define OP_FDIV     0x6e20fc00
#define OP_FMIN     0x4ea0f400
#define OP_FMAX     0x4e20f400
#define OP_FCVTL    0x0e217800
#define OP_FCVTN    0x0e216800
#define OP_SHLL     0x2e613800
#define OP_ADDHN    0x0e604000

// Integer lanes have 8 bits and float lanes 32, unless one of these is or-ed in.
#define INT16   (1<<22)
#define INT32   (2<<22)
#define INT64   (3<<22)
#define FLOAT64 (1<<22)

// UPPER makes a widening or narrowing instruction use the upper half.
#define UPPER (1<<30)

// LOOP loads a line of a into V0 to V3 and one of b into V4 to V7, has step
// combine each pair into its first, and stores those.
#define LOOP(step, bits) \
	MOVD   dst+0(FP), R0;                            \
	MOVD   a+8(FP), R1;                              \
	MOVD   b+16(FP), R2;                             \
	MOVD   n+24(FP), R3;                             \
again:                                               \
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	VLD1.P 64(R2), [V4.B16, V5.B16, V6.B16, V7.B16]; \
	step(bits, 0, 4);                                \
	step(bits, 1, 5);                                \
	step(bits, 2, 6);                                \
	step(bits, 3, 7);                                \
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0); \
	SUBS   $64, R3;                                  \
	BNE    again;                                    \
	RET

// FMIN and FMAX let NaN win and order the zeros, as Go does.
#define PLAIN(bits, x, y) OP3(bits, x, x, y)

// These take y in the lanes where a comparison holds.
#define OP_BIT 0x6ea01c00
#define LESSER(above, x, y)  OP3(above, 16, x, y); OP3(OP_BIT, x, y, 16)
#define GREATER(above, x, y) OP3(above, 16, y, x); OP3(OP_BIT, x, y, 16)

// WIDE combines eight halves as float32s, into V16 and V17.
#define WIDE(widen, bits, x, y) \
	OP3(widen, 16, x, 0);       \
	OP3(widen|UPPER, 17, x, 0); \
	OP3(widen, 18, y, 0);       \
	OP3(widen|UPPER, 19, y, 0); \
	OP3(bits, 16, 16, 18);      \
	OP3(bits, 17, 17, 19)

#define F16(bits, x, y) \
	WIDE(OP_FCVTL, bits, x, y); \
	OP3(OP_FCVTN, x, 16, 0);    \
	OP3(OP_FCVTN|UPPER, x, 17, 0)

// Rounding to even adds 0x7fff (V31) and the last bit that is kept (V30 is 1).
// A NaN made from two bfloat16s has zeros in its low half, and so stays one.
#define BF16_CONSTANTS \
	MOVW $1, R4;      \
	VDUP R4, V30.S4;  \
	MOVW $0x7fff, R4; \
	VDUP R4, V31.S4
#define ADD_LAST_BIT(v) \
	VUSHR $16, v.S4, V18.S4;         \
	VAND  V30.B16, V18.B16, V18.B16; \
	VADD  V18.S4, v.S4, v.S4
#define BF16(bits, x, y) \
	WIDE(OP_SHLL, bits, x, y); \
	ADD_LAST_BIT(V16);         \
	ADD_LAST_BIT(V17);         \
	OP3(OP_ADDHN, x, 16, 31);  \
	OP3(OP_ADDHN|UPPER, x, 17, 31)

TEXT ·sum8(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_ADD)

TEXT ·sum16(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_ADD|INT16)

TEXT ·sum32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_ADD|INT32)

TEXT ·sum64(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_ADD|INT64)

TEXT ·product8(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_MUL)

TEXT ·product16(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_MUL|INT16)

TEXT ·product32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_MUL|INT32)

TEXT ·minInt8(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_SMIN)

TEXT ·maxInt8(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_SMAX)

TEXT ·minUint8(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_UMIN)

TEXT ·maxUint8(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_UMAX)

TEXT ·minInt16(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_SMIN|INT16)

TEXT ·maxInt16(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_SMAX|INT16)

TEXT ·minUint16(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_UMIN|INT16)

TEXT ·maxUint16(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_UMAX|INT16)

TEXT ·minInt32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_SMIN|INT32)

TEXT ·maxInt32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_SMAX|INT32)

TEXT ·minUint32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_UMIN|INT32)

TEXT ·maxUint32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_UMAX|INT32)

TEXT ·minInt64(SB), NOSPLIT, $0-32
	LOOP(LESSER, OP_CMGT|INT64)

TEXT ·maxInt64(SB), NOSPLIT, $0-32
	LOOP(GREATER, OP_CMGT|INT64)

TEXT ·minUint64(SB), NOSPLIT, $0-32
	LOOP(LESSER, OP_CMHI|INT64)

TEXT ·maxUint64(SB), NOSPLIT, $0-32
	LOOP(GREATER, OP_CMHI|INT64)

TEXT ·andBits(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_AND)

TEXT ·orBits(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_OR)

TEXT ·xorBits(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_XOR)

TEXT ·sumFloat32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FADD)

TEXT ·productFloat32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FMUL)

TEXT ·minFloat32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FMIN)

TEXT ·maxFloat32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FMAX)

TEXT ·sumFloat64(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FADD|FLOAT64)

TEXT ·productFloat64(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FMUL|FLOAT64)

TEXT ·minFloat64(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FMIN|FLOAT64)

TEXT ·maxFloat64(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FMAX|FLOAT64)

TEXT ·sumFloat16(SB), NOSPLIT, $0-32
	LOOP(F16, OP_FADD)

TEXT ·productFloat16(SB), NOSPLIT, $0-32
	LOOP(F16, OP_FMUL)

TEXT ·minFloat16(SB), NOSPLIT, $0-32
	LOOP(F16, OP_FMIN)

TEXT ·maxFloat16(SB), NOSPLIT, $0-32
	LOOP(F16, OP_FMAX)

TEXT ·sumBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(BF16, OP_FADD)

TEXT ·productBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(BF16, OP_FMUL)

TEXT ·minBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(BF16, OP_FMIN)

TEXT ·maxBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(BF16, OP_FMAX)

TEXT ·quotientFloat32(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FDIV)

TEXT ·quotientFloat64(SB), NOSPLIT, $0-32
	LOOP(PLAIN, OP_FDIV|FLOAT64)

TEXT ·quotientFloat16(SB), NOSPLIT, $0-32
	LOOP(F16, OP_FDIV)

TEXT ·quotientBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(BF16, OP_FDIV)
