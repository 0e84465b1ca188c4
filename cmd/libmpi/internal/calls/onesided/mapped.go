package onesided

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// Shortcuts is what C needs to serve the plainest puts, gets and flushes by itself. It is
// struct mapped of cmd/libmpi/mapped.h, which has the twins of the other types here too.
type Shortcuts struct {
	byServer  [1024]uint8
	types     [256]abi.Handle
	windows   [256]atomic.Uintptr
	afterMark abi.Address
}

type mappedWindow struct {
	handle                 abi.Handle
	size                   atomic.Uint32
	access, targets, parts abi.Address
}

type mappedPart struct {
	base abi.Address
	part
}

// The kinds of shortcut.
const (
	putShortcut = iota + 1
	getShortcut
	flushShortcut
)

var shortcuts = new(Shortcuts)

// OpenShortcuts fills s, and keeps it up to date from then on. It is for initialisation.
func OpenShortcuts(s *Shortcuts) {
	shortcuts = s
	s.afterMark = object.AfterMark()
	s.byServer[object.ServerOf("MPI_Put")] = putShortcut
	s.byServer[object.ServerOf("MPI_Get")] = getShortcut
	s.byServer[object.ServerOf("MPI_Win_flush")] = flushShortcut
	s.byServer[object.ServerOf("MPI_Win_flush_local")] = flushShortcut
	for handle := range abi.Names {
		// C reads a size from the handle.
		if t := object.Datatypes.Find(handle); t != nil && t.Dense() && t.Size == int(handle>>8&0xff) && t.Size > 0 {
			s.types[uint8(handle)] = handle
		}
	}
}

func pin[T any](pinner *runtime.Pinner, value *T) abi.Address {
	pinner.Pin(value)
	return abi.Address(unsafe.Pointer(value))
}

// indexMask is as in mapped.c.
const indexMask = 1<<26 - 1

// offerShortcuts lets C reach the parts of w that are mapped, until w fails or withdraw is called.
func (w *state) offerShortcuts() (withdraw func()) {
	index := int(w.Handle & indexMask)
	if index >= len(shortcuts.windows) || w.comm.Ranks.Traced() { // a trace must see every call
		return func() {}
	}
	parts := make([]mappedPart, len(w.parts))
	for rank := range parts {
		parts[rank] = mappedPart{w.addressOf(rank), w.parts[rank]}
	}
	pinner := new(runtime.Pinner)
	m := &mappedWindow{handle: w.Handle, access: pin(pinner, &w.access), targets: pin(pinner, &w.targets[0]), parts: pin(pinner, &parts[0])}
	m.size.Store(uint32(len(parts)))
	shortcuts.windows[index].Store(uintptr(pin(pinner, m)))
	go func() {
		<-w.memory.Done()
		m.size.Store(0)
	}()
	return func() {
		shortcuts.windows[index].Store(0)
		pinner.Unpin()
	}
}
