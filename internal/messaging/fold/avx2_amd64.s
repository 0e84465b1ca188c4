#include "textflag.h"

// Every kernel is func(dst, a, b *byte, n int), for n a positive multiple of 64.
// A step loads a into Y0 and b into Y1, combines them into Y0, and stores that.

#define LOOP(stride, step) \
	MOVQ dst+0(FP), DI; \
	MOVQ a+8(FP), SI;   \
	MOVQ b+16(FP), DX;  \
	MOVQ n+24(FP), CX;  \
	XORQ AX, AX;        \
	PCALIGN $32;        \
again:                  \
	step;               \
	ADDQ $stride, AX;   \
	CMPQ AX, CX;        \
	JB   again;         \
	VZEROUPPER;         \
	RET

#define LOAD      VMOVDQU (SI)(AX*1), Y0; VMOVDQU (DX)(AX*1), Y1
#define STORE     VMOVDQU Y0, (DI)(AX*1)
#define APPLY(op) op Y1, Y0, Y0

// PLAIN is a whole kernel for an operation of one instruction, a cache line a step.
#define LINE(op) \
	VMOVDQU (SI)(AX*1), Y0;       \
	VMOVDQU 32(SI)(AX*1), Y1;     \
	op      (DX)(AX*1), Y0, Y0;   \
	op      32(DX)(AX*1), Y1, Y1; \
	VMOVDQU Y0, (DI)(AX*1);       \
	VMOVDQU Y1, 32(DI)(AX*1)
#define PLAIN(op) LOOP(64, LINE(op))

#define LESSER64  VPCMPGTQ Y1, Y0, Y2; VPBLENDVB Y2, Y1, Y0, Y0
#define GREATER64 VPCMPGTQ Y0, Y1, Y2; VPBLENDVB Y2, Y1, Y0, Y0

// Flipping the sign bits, in Y8, gives unsigned numbers the order of signed ones.
#define UNSIGNED(step) VPXOR Y8, Y0, Y0; VPXOR Y8, Y1, Y1; step; VPXOR Y8, Y0, Y0

// Bytes are multiplied as words: the even ones, and then the odd ones. Y9 has
// the even bytes set.
#define EVEN_BYTES VPCMPEQD Y9, Y9, Y9; VPSRLW $8, Y9, Y9
#define PRODUCT8 \
	VPMULLW Y1, Y0, Y2; \
	VPAND   Y9, Y2, Y2; \
	VPSRLW  $8, Y0, Y0; \
	VPANDN  Y1, Y9, Y1; \
	VPMULLW Y1, Y0, Y0; \
	VPOR    Y2, Y0, Y0

// The minimum instructions return their second operand for a NaN or two zeros.
// Or-ing both orders lets NaN and -0 win, as in Go. Then max(a, b) is
// -min(-a, -b), with the sign bits in Y8.
#define LESSER(min)  min Y1, Y0, Y2; min Y0, Y1, Y3; VPOR Y2, Y3, Y0
#define GREATER(min) VPXOR Y8, Y0, Y0; VPXOR Y8, Y1, Y1; LESSER(min); VPXOR Y8, Y0, Y0
#define SIGNS32      VPCMPEQD Y8, Y8, Y8; VPSLLD $31, Y8, Y8
#define SIGNS64      VPCMPEQD Y8, Y8, Y8; VPSLLQ $63, Y8, Y8

#define LOAD_F16  VCVTPH2PS (SI)(AX*1), Y0; VCVTPH2PS (DX)(AX*1), Y1
#define STORE_F16 VCVTPS2PH $0, Y0, (DI)(AX*1)

// Rounding to even adds 0x7fff (Y10) and the last bit that is kept (Y9 is 1).
// A NaN made from two bfloat16s has zeros in its low half, and so stays one.
#define BF16_CONSTANTS VPCMPEQD Y9, Y9, Y9; VPSRLD $17, Y9, Y10; VPSRLD $31, Y9, Y9
#define LOAD_BF16 \
	VPMOVZXWD (SI)(AX*1), Y0; VPSLLD $16, Y0, Y0; \
	VPMOVZXWD (DX)(AX*1), Y1; VPSLLD $16, Y1, Y1
#define STORE_BF16 \
	VPSRLD       $16, Y0, Y1; \
	VPAND        Y9, Y1, Y1;  \
	VPADDD       Y10, Y0, Y0; \
	VPADDD       Y1, Y0, Y0;  \
	VPSRLD       $16, Y0, Y0; \
	VEXTRACTI128 $1, Y0, X1;  \
	VPACKUSDW    X1, X0, X0;  \
	VMOVDQU      X0, (DI)(AX*1)

TEXT ·sum8(SB), NOSPLIT, $0-32
	PLAIN(VPADDB)

TEXT ·sum16(SB), NOSPLIT, $0-32
	PLAIN(VPADDW)

TEXT ·sum32(SB), NOSPLIT, $0-32
	PLAIN(VPADDD)

TEXT ·sum64(SB), NOSPLIT, $0-32
	PLAIN(VPADDQ)

TEXT ·product8(SB), NOSPLIT, $0-32
	EVEN_BYTES
	LOOP(32, LOAD; PRODUCT8; STORE)

TEXT ·product16(SB), NOSPLIT, $0-32
	PLAIN(VPMULLW)

TEXT ·product32(SB), NOSPLIT, $0-32
	PLAIN(VPMULLD)

TEXT ·minInt8(SB), NOSPLIT, $0-32
	PLAIN(VPMINSB)

TEXT ·maxInt8(SB), NOSPLIT, $0-32
	PLAIN(VPMAXSB)

TEXT ·minUint8(SB), NOSPLIT, $0-32
	PLAIN(VPMINUB)

TEXT ·maxUint8(SB), NOSPLIT, $0-32
	PLAIN(VPMAXUB)

TEXT ·minInt16(SB), NOSPLIT, $0-32
	PLAIN(VPMINSW)

TEXT ·maxInt16(SB), NOSPLIT, $0-32
	PLAIN(VPMAXSW)

TEXT ·minUint16(SB), NOSPLIT, $0-32
	PLAIN(VPMINUW)

TEXT ·maxUint16(SB), NOSPLIT, $0-32
	PLAIN(VPMAXUW)

TEXT ·minInt32(SB), NOSPLIT, $0-32
	PLAIN(VPMINSD)

TEXT ·maxInt32(SB), NOSPLIT, $0-32
	PLAIN(VPMAXSD)

TEXT ·minUint32(SB), NOSPLIT, $0-32
	PLAIN(VPMINUD)

TEXT ·maxUint32(SB), NOSPLIT, $0-32
	PLAIN(VPMAXUD)

TEXT ·minInt64(SB), NOSPLIT, $0-32
	LOOP(32, LOAD; LESSER64; STORE)

TEXT ·maxInt64(SB), NOSPLIT, $0-32
	LOOP(32, LOAD; GREATER64; STORE)

TEXT ·minUint64(SB), NOSPLIT, $0-32
	SIGNS64
	LOOP(32, LOAD; UNSIGNED(LESSER64); STORE)

TEXT ·maxUint64(SB), NOSPLIT, $0-32
	SIGNS64
	LOOP(32, LOAD; UNSIGNED(GREATER64); STORE)

TEXT ·andBits(SB), NOSPLIT, $0-32
	PLAIN(VPAND)

TEXT ·orBits(SB), NOSPLIT, $0-32
	PLAIN(VPOR)

TEXT ·xorBits(SB), NOSPLIT, $0-32
	PLAIN(VPXOR)

TEXT ·sumFloat32(SB), NOSPLIT, $0-32
	PLAIN(VADDPS)

TEXT ·productFloat32(SB), NOSPLIT, $0-32
	PLAIN(VMULPS)

TEXT ·minFloat32(SB), NOSPLIT, $0-32
	LOOP(32, LOAD; LESSER(VMINPS); STORE)

TEXT ·maxFloat32(SB), NOSPLIT, $0-32
	SIGNS32
	LOOP(32, LOAD; GREATER(VMINPS); STORE)

TEXT ·sumFloat64(SB), NOSPLIT, $0-32
	PLAIN(VADDPD)

TEXT ·productFloat64(SB), NOSPLIT, $0-32
	PLAIN(VMULPD)

TEXT ·minFloat64(SB), NOSPLIT, $0-32
	LOOP(32, LOAD; LESSER(VMINPD); STORE)

TEXT ·maxFloat64(SB), NOSPLIT, $0-32
	SIGNS64
	LOOP(32, LOAD; GREATER(VMINPD); STORE)

TEXT ·sumFloat16(SB), NOSPLIT, $0-32
	LOOP(16, LOAD_F16; APPLY(VADDPS); STORE_F16)

TEXT ·productFloat16(SB), NOSPLIT, $0-32
	LOOP(16, LOAD_F16; APPLY(VMULPS); STORE_F16)

TEXT ·minFloat16(SB), NOSPLIT, $0-32
	LOOP(16, LOAD_F16; LESSER(VMINPS); STORE_F16)

TEXT ·maxFloat16(SB), NOSPLIT, $0-32
	SIGNS32
	LOOP(16, LOAD_F16; GREATER(VMINPS); STORE_F16)

TEXT ·sumBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(16, LOAD_BF16; APPLY(VADDPS); STORE_BF16)

TEXT ·productBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(16, LOAD_BF16; APPLY(VMULPS); STORE_BF16)

TEXT ·minBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(16, LOAD_BF16; LESSER(VMINPS); STORE_BF16)

TEXT ·maxBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	SIGNS32
	LOOP(16, LOAD_BF16; GREATER(VMINPS); STORE_BF16)

TEXT ·quotientFloat32(SB), NOSPLIT, $0-32
	PLAIN(VDIVPS)

TEXT ·quotientFloat64(SB), NOSPLIT, $0-32
	PLAIN(VDIVPD)

TEXT ·quotientFloat16(SB), NOSPLIT, $0-32
	LOOP(16, LOAD_F16; APPLY(VDIVPS); STORE_F16)

TEXT ·quotientBFloat16(SB), NOSPLIT, $0-32
	BF16_CONSTANTS
	LOOP(16, LOAD_BF16; APPLY(VDIVPS); STORE_BF16)
