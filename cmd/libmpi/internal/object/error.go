package object

import (
	"errors"
	"fmt"
	"os"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Error is a failure with its class in MPI.
type Error struct {
	Class int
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

// Code returns the error code that stands for err, which may be nil.
func (c *Call) Code(err error) int {
	if err == nil {
		return abi.Success
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return abi.ErrOther
}

// Fail gives err to an error handler, and returns its code. owner may be nil.
func (c *Call) Fail(_ Owner, err error) int {
	fmt.Fprintf(os.Stderr, "goclust: %s: %v\n", c.Name(), err)
	os.Exit(1)
	return c.Code(err)
}

func missing(c *Call) int {
	return c.Fail(nil, Errorf(abi.ErrUnsupportedOperation, "goclust's MPI library does not have this call"))
}
