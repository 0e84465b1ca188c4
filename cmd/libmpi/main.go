//go:build libmpi

// Command libmpi is the core of the MPI library, which "make libmpi" builds as
// libgoclust-mpi.so. The fronts in C have MPI's symbols, and hand every call to it.
package main

/*
#include <stdint.h>

static int call_via(uintptr_t via, uintptr_t function, void *words) {
	return ((int (*)(void *, void *))via)((void *)function, words);
}
*/
import "C"

import (
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/attributes"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/collective"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/communicators"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/datatypes"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/environment"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/messages"
	_ "github.com/goclust/goclust/cmd/libmpi/internal/calls/onesided"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	_ "github.com/goclust/goclust/transport/rdma"
)

func init() {
	abi.CallC = func(c abi.Callback, words *abi.Words) int {
		return int(C.call_via(C.uintptr_t(c.Via), C.uintptr_t(c.Function), unsafe.Pointer(words)))
	}
}

//export goclust_mpi_enter
func goclust_mpi_enter(call unsafe.Pointer) C.int {
	return C.int((*object.Call)(call).Enter())
}

func main() {}
