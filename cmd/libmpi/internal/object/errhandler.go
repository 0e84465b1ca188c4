package object

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Errhandler says what happens when a call fails. A nil one is MPI_ERRORS_ARE_FATAL.
//
// Communicators and windows simply point to theirs. Only the program's references are
// counted, and it has a handle while there are any.
type Errhandler struct {
	Handle   abi.Handle
	Function abi.Callback // zero in a predefined one
	For      string       // "communicator" or "window", unless it is predefined

	mu         sync.Mutex
	references int
}

var (
	errorsAreFatal = &Errhandler{Handle: abi.ErrhandlerErrorsAreFatal}
	errorsAbort    = &Errhandler{Handle: abi.ErrhandlerErrorsAbort}
	errorsReturn   = &Errhandler{Handle: abi.ErrhandlerErrorsReturn}
)

func init() {
	for _, h := range []*Errhandler{errorsAreFatal, errorsAbort, errorsReturn} {
		Errhandlers.Predefine(h.Handle, h)
	}
}

// Publish gives the program a reference to h, and returns what has the handle.
func (h *Errhandler) Publish() *Errhandler {
	if h == nil || h.For == "" {
		return cmp.Or(h, errorsAreFatal)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.references++
	if h.references == 1 {
		h.Handle = Errhandlers.Add(h)
	}
	return h
}

// Free takes a reference back from the program.
func (h *Errhandler) Free() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.references == 1 {
		Errhandlers.Remove(h.Handle)
	}
	h.references = max(h.references-1, 0)
}

func (h *Errhandler) fatal() bool { return h == nil || h == errorsAreFatal || h == errorsAbort }

func (h *Errhandler) call(object abi.Handle, code int) {
	if h.Function.Function != 0 {
		h.Function.Call(&abi.Words{int(object), code})
	}
}

// handlerOf returns the handler for a call on owner, and the object that it is told of.
// With no owner that is MPI_COMM_SELF since MPI 4. Older programs set only the handler of
// MPI_COMM_WORLD, so as in MPICH that serves until the other has been set.
func handlerOf(owner Owner) (abi.Handle, *Errhandler) {
	switch {
	case owner != nil:
		return owner.errorHandling()
	case !Running():
		return abi.CommNull, nil
	case Self.Errhandler.Load() != nil:
		return Self.errorHandling()
	}
	return World.errorHandling()
}

// CallErrhandler gives a code of the program to the handler of owner.
func (c *Call) CallErrhandler(owner Owner, code int) {
	handle, handler := handlerOf(owner)
	if handler.fatal() {
		text, _ := CodeText(code)
		c.Abort(1, fmt.Errorf("called %v, whose handler is fatal, with %s", c.site(), cmp.Or(text, codeName(code))))
	}
	handler.call(handle, code)
}
