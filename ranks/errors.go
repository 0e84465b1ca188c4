package ranks

import "github.com/goclust/goclust/internal/messaging/p2p"

// The kinds of failure. Test for them with [errors.Is].
var (
	// ErrRankLost means that a member died, froze or cannot be reached. Every
	// Comm that holds it has stopped working; see [Comm.Shrink].
	ErrRankLost = p2p.ErrRankLost

	// ErrRevoked means that a member called [Comm.Revoke], was cancelled in the
	// middle of a call, or left the job early, or that the job ran into
	// [Config.StallTimeout]. The error says which, and why.
	ErrRevoked = p2p.ErrRevoked

	// ErrMismatch means that members entered different collectives, or one with
	// different arguments, after which the Comm has stopped working. From a
	// receive it means a message of another element type, which is dropped.
	ErrMismatch = p2p.ErrMismatch

	// ErrTruncated means that a message was too long for its receive. The
	// message is dropped, and the Status has its length.
	ErrTruncated = p2p.ErrTruncated

	// ErrBusy means that another goroutine is in a collective on the same Comm, or
	// in a call that starts one, so the two have no order.
	ErrBusy = p2p.ErrBusy

	// ErrClosed means that this rank has closed the Comm.
	ErrClosed = p2p.ErrClosed
)

// OpError is the error from any call that involves other ranks.
type OpError struct {
	Op    string   // such as "Recv" or "AllReduce"
	Peers []Member // the ranks at fault, if any are
	Err   error

	_ [0]func()
}

// Error returns the operation, and what went wrong.
func (e *OpError) Error() string { return e.Op + ": " + e.Err.Error() }

// Unwrap returns Err.
func (e *OpError) Unwrap() error { return e.Err }
