#include "textflag.h"

// func here() (frame unsafe.Pointer, goroutine uintptr)
TEXT ·here(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ BP, frame+0(FP)
	MOVQ (TLS), AX
	MOVQ AX, goroutine+8(FP)
	RET

// func counter() int64
TEXT ·counter(SB), NOSPLIT|NOFRAME, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
