package object

import (
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// As in MPICH, a handle has two bits for how it was made, four for its kind, and an index.
const (
	madeByProgram abi.Handle = 3 << 30
	kindMask      abi.Handle = 15 << 26
	indexMask     abi.Handle = 1<<26 - 1

	pageSize = 1 << 12
)

// Registry finds the objects of one kind by their handles, with no lock.
type Registry[T any] struct {
	noun  string
	null  abi.Handle
	class int // of the error for a handle that stands for nothing

	predefined [256]struct {
		handle abi.Handle
		object *T
	}
	pages [indexMask/pageSize + 1]atomic.Pointer[[pageSize]atomic.Pointer[T]]

	mu    sync.Mutex
	next  abi.Handle
	spare []abi.Handle
}

// The registries.
var (
	Comms       = Registry[Comm]{noun: "communicator", null: abi.CommNull, class: abi.ErrComm}
	Datatypes   = Registry[Datatype]{noun: "datatype", null: abi.DatatypeNull, class: abi.ErrType}
	Errhandlers = Registry[Errhandler]{noun: "error handler", null: abi.ErrhandlerNull, class: abi.ErrArg}
	Groups      = Registry[Group]{noun: "group", null: abi.GroupNull, class: abi.ErrGroup}
	Infos       = Registry[Info]{noun: "info object", null: abi.InfoNull, class: abi.ErrInfo}
	Messages    = Registry[Message]{noun: "message", null: abi.MessageNull, class: abi.ErrRequest}
	Ops         = Registry[Op]{noun: "operation", null: abi.OpNull, class: abi.ErrOp}
	Requests    = Registry[Request]{noun: "request", null: abi.RequestNull, class: abi.ErrRequest}
	Wins        = Registry[Win]{noun: "window", null: abi.WinNull, class: abi.ErrWin}
)

// place keeps the pair types, which have the highest bit, apart from the other datatypes.
func place(h abi.Handle) uint8 { return uint8(h) | uint8(h>>24)&0x80 }

// Predefine gives an object a constant's handle, before any call can use that.
func (r *Registry[T]) Predefine(h abi.Handle, object *T) {
	p := &r.predefined[place(h)]
	p.handle, p.object = h, object
}

// Find returns the object of a handle, or nil.
func (r *Registry[T]) Find(h abi.Handle) *T {
	if p := &r.predefined[place(h)]; p.handle == h {
		return p.object
	}
	if h&^indexMask != madeByProgram|r.null&kindMask {
		return nil
	}
	page := r.pages[h&indexMask/pageSize].Load()
	if page == nil {
		return nil
	}
	return page[h%pageSize].Load()
}

// Predefined reports whether the handle of an object is a constant.
func Predefined(h abi.Handle) bool { return h&madeByProgram != madeByProgram }

// Add gives an object a handle, which the caller stores in it.
func (r *Registry[T]) Add(object *T) abi.Handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := r.next
	if last := len(r.spare) - 1; last >= 0 {
		index, r.spare = r.spare[last], r.spare[:last]
	} else {
		r.next++
	}
	if index > indexMask {
		panic("goclust: the program holds 67 million handles of one kind, the " + r.noun + "; free each after use")
	}
	page := &r.pages[index/pageSize]
	if page.Load() == nil {
		page.Store(new([pageSize]atomic.Pointer[T]))
	}
	page.Load()[index%pageSize].Store(object)
	return madeByProgram | r.null&kindMask | index
}

// Remove frees a handle from Add, for another object. Whatever holds the object keeps it.
func (r *Registry[T]) Remove(h abi.Handle) {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := h & indexMask
	if r.pages[index/pageSize].Load()[index%pageSize].Swap(nil) != nil {
		r.spare = append(r.spare, index)
	}
}

// Invalid returns the error for a parameter whose handle stands for no object.
func (r *Registry[T]) Invalid(parameter string, h abi.Handle) error {
	if h == r.null {
		return Errorf(r.class, "%s is the null %s", parameter, r.noun)
	}
	return Errorf(r.class, "%s (%#x) is no %s, or has been freed", parameter, uint32(h), r.noun)
}
