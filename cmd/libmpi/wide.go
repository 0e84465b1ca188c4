//go:build libmpi

package main

/*
#include <stddef.h>

#cgo noescape combine_wide
#cgo nocallback combine_wide
void combine_wide(int kind, int op, void *dst, const void *a, const void *b, size_t bytes);
*/
import "C"

import (
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

func init() {
	abi.CombineWide = func(kind abi.Wide, op abi.Handle, dst, a, b []byte) {
		C.combine_wide(C.int(kind), C.int(op-abi.OpMax),
			unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(a)), unsafe.Pointer(unsafe.SliceData(b)), C.size_t(len(dst)))
	}
}
