// Package cure keeps what to do about an error apart from what went wrong.
package cure

import (
	"errors"
	"fmt"
	"strings"
)

const separator = "; "

// Error reads "what went wrong; what to do". Errors that wrap it add text only before it.
type Error struct {
	Err  error
	Cure string
}

func (e *Error) Error() string { return e.Err.Error() + separator + e.Cure }

func (e *Error) Unwrap() error { return e.Err }

// Add returns err with a cure.
func Add(err error, format string, args ...any) error {
	return &Error{Err: err, Cure: fmt.Sprintf(format, args...)}
}

// Of returns the message of err without its cure, and the cure, or "" if it has none.
func Of(err error) (problem, cure string) {
	if e, ok := errors.AsType[*Error](err); ok {
		return strings.TrimSuffix(err.Error(), separator+e.Cure), e.Cure
	}
	return err.Error(), ""
}

// Decode restores an error that has come from another process as its message alone.
// It has to take the last clause for the cure, so it is not for errors of this one.
func Decode(message string) error {
	i := strings.LastIndex(message, separator)
	if i < 0 {
		return errors.New(message)
	}
	return &Error{Err: errors.New(message[:i]), Cure: message[i+len(separator):]}
}
