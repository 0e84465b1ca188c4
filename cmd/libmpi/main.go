//go:build libmpi

// Command libmpi is the core of the MPI library, which "make libmpi" builds as
// libgoclust-mpi.so. The fronts in C have MPI's symbols, and hand every call to it.
package main

// #include "guest.h"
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
	C.restore_file_limit() // which package syscall has raised
	abi.CallC = func(c abi.Callback, words *abi.Words) int {
		return int(C.call_program(C.uintptr_t(c.Via), C.uintptr_t(c.Function), unsafe.Pointer(words)))
	}
	object.Process = process{}
}

//export goclust_mpi_serve
func goclust_mpi_serve(call unsafe.Pointer) C.int {
	return C.int((*object.Call)(call).Enter())
}

//export goclust_mpi_fault
func goclust_mpi_fault(call unsafe.Pointer, address C.uintptr_t) {
	object.AbortForFault((*object.Call)(call), abi.Address(address))
}

// process implements object.CProcess.
type process struct{}

func (process) Environment() (variables []string) {
	for at := abi.Address(unsafe.Pointer(C.program_environment())); at != 0 && *abi.At[abi.Address](at) != 0; at = at.Plus(8) {
		variables = append(variables, abi.At[abi.Address](at).Text())
	}
	return variables
}

func (process) Joined(rank, size int, name string) {
	abi.Address(unsafe.Pointer(&C.place.name)).SetText(name, len(C.place.name))
	C.note_main_thread()
	C.place.rank, C.place.size, C.place.initialized = C.int(rank), C.int(size), 1
}

func (process) Finalized() { C.place.finalized = 1 }

func (process) Aborted() { C.place.aborted = 1 }

func (process) FlushC() { C.flush_c() }

func (process) FlushFortran() { C.flush_fortran() }

func main() {}
