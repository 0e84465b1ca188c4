package p2p

import (
	"context"
	"errors"
	"fmt"
)

// The kinds of failure, which package ranks exports and documents.
var (
	ErrRankLost  = errors.New("a rank was lost")
	ErrRevoked   = errors.New("the communicator was revoked")
	ErrMismatch  = errors.New("ranks disagree on a call")
	ErrTruncated = errors.New("a message is longer than its buffer")
	ErrBusy      = errors.New("another goroutine is in a collective on this communicator; call them from one goroutine, with Start forms to overlap them, or Split it")
	ErrClosed    = errors.New("the communicator is closed")
)

// Fault is a failure that concerns particular ranks.
type Fault struct {
	Kind  error // one of the errors above
	Cause error // known only on the rank where it arose
	Text  string
	Ranks []int // in the job
}

func (f *Fault) Error() string { return f.Text }

func (f *Fault) Unwrap() []error {
	if f.Cause == nil {
		return []error{f.Kind}
	}
	return []error{f.Kind, f.Cause}
}

func faultf(kind error, ranks []int, format string, args ...any) *Fault {
	return &Fault{Kind: kind, Ranks: ranks, Text: fmt.Sprintf(format, args...)}
}

// Ended returns why ctx has ended, matching both its error and its cause.
func Ended(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if err == cause { //nolint:errorlint // asks whether a cause was given at all
		return err
	}
	return fmt.Errorf("%w: %w", err, cause)
}

func interrupted(ctx context.Context, operation string) error {
	return fmt.Errorf("its %s was interrupted: %w", operation, Ended(ctx))
}
