package environment

import (
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// The kinds of object that have handlers.
const (
	communicator = "communicator"
	window       = "window"
)

func create(kind string, function abi.Callback) (*object.Errhandler, error) {
	if function.Function == 0 {
		return nil, object.Null("the handler's function")
	}
	return (&object.Errhandler{Function: function, For: kind}).Publish(), nil
}

func set(kind string, place *atomic.Pointer[object.Errhandler], handler *object.Errhandler) error {
	if handler.For != "" && handler.For != kind {
		return object.Errorf(abi.ErrArg, "errhandler was made for a %s, and cannot serve a %s", handler.For, kind)
	}
	place.Store(handler)
	return nil
}

func mpiErrhandlerFree(_ *object.Call, handler *object.Errhandler) {
	handler.Free()
}

func mpiCommCreateErrhandler(_ *object.Call, function abi.Callback) (*object.Errhandler, error) {
	return create(communicator, function)
}

func mpiCommSetErrhandler(_ *object.Call, comm *object.Comm, handler *object.Errhandler) error {
	return set(communicator, &comm.Errhandler, handler)
}

func mpiCommGetErrhandler(_ *object.Call, comm *object.Comm) *object.Errhandler {
	return comm.Errhandler.Load().Publish()
}

func mpiCommCallErrhandler(call *object.Call, comm *object.Comm, code int) {
	call.CallErrhandler(comm, code)
}

func mpiWinCreateErrhandler(_ *object.Call, function abi.Callback) (*object.Errhandler, error) {
	return create(window, function)
}

func mpiWinSetErrhandler(_ *object.Call, win *object.Win, handler *object.Errhandler) error {
	return set(window, &win.Errhandler, handler)
}

func mpiWinGetErrhandler(_ *object.Call, win *object.Win) *object.Errhandler {
	return win.Errhandler.Load().Publish()
}

func mpiWinCallErrhandler(call *object.Call, win *object.Win, code int) {
	call.CallErrhandler(win, code)
}

// These are the names of MPI 1.

func mpiErrhandlerCreate(call *object.Call, function abi.Callback) (*object.Errhandler, error) {
	return mpiCommCreateErrhandler(call, function)
}

func mpiErrhandlerSet(call *object.Call, comm *object.Comm, handler *object.Errhandler) error {
	return mpiCommSetErrhandler(call, comm, handler)
}

func mpiErrhandlerGet(call *object.Call, comm *object.Comm) *object.Errhandler {
	return mpiCommGetErrhandler(call, comm)
}
