#include "go_asm.h"
#include "textflag.h"

// FOUR_ROWS transposes the next four rows into the same place of four words.
#define FOUR_ROWS(at) \
	VLD1.P (R1)(R2), [V0.S4]; \
	VLD1.P (R1)(R2), [V1.S4]; \
	VLD1.P (R1)(R2), [V2.S4]; \
	VLD1.P (R1)(R2), [V3.S4]; \
	VZIP1  V2.S4, V0.S4, V4.S4; \
	VZIP2  V2.S4, V0.S4, V5.S4; \
	VZIP1  V3.S4, V1.S4, V6.S4; \
	VZIP2  V3.S4, V1.S4, V7.S4; \
	VZIP1  V6.S4, V4.S4, V0.S4; \
	VZIP2  V6.S4, V4.S4, V1.S4; \
	VZIP1  V7.S4, V5.S4, V2.S4; \
	VZIP2  V7.S4, V5.S4, V3.S4; \
	FMOVQ  F0, at(R4); \
	FMOVQ  F1, at(R5); \
	FMOVQ  F2, at(R6); \
	FMOVQ  F3, at(R7)

TEXT ·transposeFour(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD stride+16(FP), R2
	MOVD places+24(FP), R3
	LDP  (R3), (R4, R5)
	LDP  16(R3), (R6, R7)
	ADD  R0, R4
	ADD  R0, R5
	ADD  R0, R6
	ADD  R0, R7
	FOUR_ROWS(0)
	FOUR_ROWS(16)
	FOUR_ROWS(32)
	FOUR_ROWS(48)
	RET

// SWAP makes the swap in four rows. V4 has its width, V5 minus that, and V6 its mask.
#define SWAP(at) \
	FMOVQ at(R4), F0; \
	FMOVQ at(R5), F1; \
	WORD  $0x6e254402; /* ushl v2.16b, v0.16b, v5.16b */ \
	WORD  $0x6e244423; /* ushl v3.16b, v1.16b, v4.16b */ \
	VBIT  V6.B16, V2.B16, V1.B16; \
	VBIF  V6.B16, V3.B16, V0.B16; \
	FMOVQ F0, at(R4); \
	FMOVQ F1, at(R5)

TEXT ·swapAll(SB), NOSPLIT, $0-24
	MOVD block+0(FP), R0
	MOVD swaps+8(FP), R1
	MOVD n+16(FP), R2

next:
	LDP  placedSwap_a(R1), (R4, R5)
	LDP  placedSwap_width(R1), (R6, R7)
	ADD  R0, R4
	ADD  R0, R5
	VDUP R6, V4.B16
	NEG  R6, R6
	VDUP R6, V5.B16
	VDUP R7, V6.B16
	SWAP(0)
	SWAP(16)
	SWAP(32)
	SWAP(48)
	ADD  $placedSwap__size, R1
	SUBS $1, R2
	BNE  next
	RET
