package object

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Error is a failure with its class in MPI.
type Error struct {
	Class int // or a code that a function of the program has returned
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error of a class such as abi.ErrCount.
func Errorf(class int, format string, args ...any) error {
	return &Error{Class: class, Err: fmt.Errorf(format, args...)}
}

// Null returns the error for a pointer that must not be null.
func Null(parameter string) error { return Errorf(abi.ErrArg, "%s is a null pointer", parameter) }

// Owner is a communicator or window, whose error handler serves the calls on it.
type Owner interface {
	errorHandling() (abi.Handle, *Errhandler)
}

type owned struct {
	error
	owner Owner
}

func (e owned) Unwrap() error { return e.error }

// Of says whose handler serves err, for a call that names no owner, as on a request.
func Of(owner Owner, err error) error { return owned{err, owner} }

// Class returns that of an error, which is not nil.
func Class(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	switch {
	case errors.Is(err, ranks.ErrTruncated):
		return abi.ErrTruncate
	case errors.Is(err, ranks.ErrRankLost):
		return abi.ErrProcFailed
	case errors.Is(err, ranks.ErrMismatch):
		return abi.ErrNotSame
	case errors.Is(err, ranks.ErrRevoked):
		return abi.ErrRevoked
	case errors.Is(err, ranks.ErrClosed):
		return abi.ErrComm
	}
	return abi.ErrOther
}

// Code returns the error code that stands for err, which may be nil.
func (c *Call) Code(err error) int {
	if err == nil {
		return abi.Success
	}
	class := Class(err)
	if !predefinedClass(class) {
		return class
	}
	return recentErrors.add(class, c.site(), nameCollectives(inMPIsWords(err)))
}

// Fail gives err to an error handler, and returns its code. owner may be nil.
func (c *Call) Fail(owner Owner, err error) int {
	if e, ok := errors.AsType[owned](err); ok && owner == nil {
		owner = e.owner
	}
	awaitExitIfAborted()
	handle, handler := handlerOf(owner)
	if handler.fatal() {
		c.Abort(1, c.failure(err))
	}
	code := c.Code(err)
	handler.call(handle, code)
	return code
}

// failure words err to follow the name of this rank.
func (c *Call) failure(err error) error {
	text := fmt.Sprintf("failed in %v with %s: %s", c.site(), codeName(Class(err)), inMPIsWords(err))
	return reworded{text, err}
}

type reworded struct {
	text string
	err  error
}

func (e reworded) Error() string { return e.text }

func (e reworded) Unwrap() error { return e.err }

// missing serves each call that the library does not cover.
func missing(c *Call) int {
	name := c.Name()
	switch {
	case name == "MPI_T_init_thread":
		return abi.TErrCannotInit
	case strings.HasPrefix(name, "MPI_T_"):
		return abi.TErrNotInitialized
	}
	err := Errorf(abi.ErrUnsupportedOperation, "goclust's MPI library does not cover %s; docs/mpi-library.md lists what is missing", name)
	if name == "MPI_Session_init" && c.Handle(1) == abi.ErrhandlerErrorsReturn { // which it names itself, even before MPI_Init
		return c.Code(err)
	}
	return c.Fail(c.owner(), err)
}

// owner returns the communicator or window of c, or nil.
func (c *Call) owner() Owner {
	if c.entry.owner < 0 {
		return nil
	}
	handle := c.Handle(int(c.entry.owner))
	if comm := Comms.Find(handle); comm != nil {
		return comm
	}
	if win := Wins.Find(handle); win != nil {
		return win
	}
	return nil
}
