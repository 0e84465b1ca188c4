package object

import (
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Win is a window.
type Win struct {
	Handle abi.Handle

	// These are also its predefined attributes.
	Base                    abi.Address
	Bytes, DispUnit, Flavor int

	Errhandler atomic.Pointer[Errhandler]
	Attributes Attributes

	State any // what the one-sided calls keep
}

func (w *Win) errorHandling() (abi.Handle, *Errhandler) { return w.Handle, w.Errhandler.Load() }
