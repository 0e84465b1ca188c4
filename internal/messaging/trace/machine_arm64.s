#include "textflag.h"

// func here() (frame unsafe.Pointer, goroutine uintptr)
TEXT ·here(SB), NOSPLIT|NOFRAME, $0-16
	MOVD R29, frame+0(FP)
	MOVD g, goroutine+8(FP)
	RET

// func counter() int64
TEXT ·counter(SB), NOSPLIT|NOFRAME, $0-8
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
