#include "go_asm.h"
#include "textflag.h"

// FOUR_ROWS transposes the next four rows into the same place of four words.
#define FOUR_ROWS(at) \
	MOVUPS   (SI), X0; \
	MOVUPS   (SI)(DX*1), X1; \
	LEAQ     (SI)(DX*2), SI; \
	MOVUPS   (SI), X2; \
	MOVUPS   (SI)(DX*1), X3; \
	LEAQ     (SI)(DX*2), SI; \
	MOVAPS   X0, X4; \
	MOVAPS   X2, X5; \
	UNPCKLPS X1, X0; \
	UNPCKHPS X1, X4; \
	UNPCKLPS X3, X2; \
	UNPCKHPS X3, X5; \
	MOVAPS   X0, X1; \
	MOVAPS   X4, X3; \
	UNPCKLPD X2, X0; \
	UNPCKHPD X2, X1; \
	UNPCKLPD X5, X4; \
	UNPCKHPD X5, X3; \
	MOVUPS   X0, at(DI)(R8*1); \
	MOVUPS   X1, at(DI)(R9*1); \
	MOVUPS   X4, at(DI)(R10*1); \
	MOVUPS   X3, at(DI)(R11*1)

TEXT ·transposeFour(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ places+24(FP), AX
	MOVQ (AX), R8
	MOVQ 8(AX), R9
	MOVQ 16(AX), R10
	MOVQ 24(AX), R11
	FOUR_ROWS(0)
	FOUR_ROWS(16)
	FOUR_ROWS(32)
	FOUR_ROWS(48)
	RET

// SWAP makes the swap in four rows. X3 has its width and X4 its mask.
#define SWAP(at) \
	MOVOU at(DI)(R8*1), X0; \
	MOVOU at(DI)(R9*1), X1; \
	MOVO  X0, X2; \
	PSRLL X3, X2; \
	PXOR  X1, X2; \
	PAND  X4, X2; \
	PXOR  X2, X1; \
	PSLLL X3, X2; \
	PXOR  X2, X0; \
	MOVOU X0, at(DI)(R8*1); \
	MOVOU X1, at(DI)(R9*1)

TEXT ·swapAll(SB), NOSPLIT, $0-24
	MOVQ block+0(FP), DI
	MOVQ swaps+8(FP), SI
	MOVQ n+16(FP), CX

next:
	MOVQ   placedSwap_a(SI), R8
	MOVQ   placedSwap_b(SI), R9
	MOVQ   placedSwap_width(SI), X3
	MOVQ   placedSwap_mask(SI), X4
	PSHUFD $0, X4, X4
	SWAP(0)
	SWAP(16)
	SWAP(32)
	SWAP(48)
	ADDQ   $placedSwap__size, SI
	DECQ   CX
	JNZ    next
	RET
