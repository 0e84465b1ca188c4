package object

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// cells holds the integers to which the program has pointers.
var cells sync.Map // of *runtime.Pinner, by abi.Address

// NewCell returns a pointer to a value. Every platform has its low bytes first, so that
// serves as one to an int too.
func NewCell(value int) abi.Address {
	pinner := new(runtime.Pinner)
	pinner.Pin(&value)
	cell := abi.Address(unsafe.Pointer(&value))
	cells.Store(cell, pinner)
	return cell
}

func freeCell(cell abi.Address) {
	if pinner, found := cells.LoadAndDelete(cell); found {
		pinner.(*runtime.Pinner).Unpin()
	}
}
