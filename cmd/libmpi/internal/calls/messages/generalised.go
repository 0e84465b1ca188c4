package messages

import (
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// generalised is a request whose work the program does, and whose status it makes.
type generalised struct {
	queryFn, freeFn, cancelFn abi.Callback
	state                     abi.Address
	end                       func(error)

	marks atomic.Int32 // of completed and abandoned, which may come on two threads at once
}

const (
	completed = 1 << iota
	abandoned
)

func mpiGrequestStart(_ *object.Call, queryFn, freeFn, cancelFn abi.Callback, state abi.Address) *object.Request {
	started, end := ranks.NewRequest(object.World.Ranks)
	r := object.NewRequest(nil, started, nil)
	r.Extension = &generalised{queryFn: queryFn, freeFn: freeFn, cancelFn: cancelFn, state: state, end: end}
	return r
}

func mpiGrequestComplete(_ *object.Call, request abi.Handle) error {
	r, err := required(request)
	if err != nil {
		return err
	}
	g, ok := r.Extension.(*generalised)
	if !ok {
		return object.Errorf(abi.ErrArg, "request %#x is not from MPI_Grequest_start; the library completes all others", request)
	}
	before := g.marks.Or(completed)
	if before&completed != 0 {
		return object.Errorf(abi.ErrRequest, "request %#x has been completed already", request)
	}
	g.end(nil)
	if before&abandoned != 0 {
		return r.Free()
	}
	return nil
}

// abandon is MPI_Request_free. The handle stays good for MPI_Grequest_complete.
func (g *generalised) abandon(r *object.Request) error {
	if g.marks.Or(abandoned)&completed != 0 {
		return r.Free()
	}
	return nil
}

// run calls a function of the program, unless it is null.
func (g *generalised) run(function abi.Callback, name string, words *abi.Words) error {
	if function.Function == 0 {
		return nil
	}
	words[0] = int(g.state)
	if code := function.Call(words); code != abi.Success {
		return object.Errorf(code, "the request's %s returned the error code %d", name, code)
	}
	return nil
}

// Report has the program make the status.
func (g *generalised) Report(status *abi.Status) error {
	var words abi.Words
	made := (*abi.Status)(unsafe.Pointer(&words[1]))
	empty(made)
	err := g.run(g.queryFn, "query_fn", &words)
	if status != nil {
		made.Error = status.Error
		*status = *made
	}
	return err
}

// Free lets the program release its state.
func (g *generalised) Free() error { return g.run(g.freeFn, "free_fn", new(abi.Words)) }

func (g *generalised) cancel() error {
	return g.run(g.cancelFn, "cancel_fn", &abi.Words{1: int(g.marks.Load() & completed)})
}
