package object

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Request is an operation that was started, or a persistent one that can be. It is used
// again once the program has completed it, so whoever makes one must not keep it.
type Request struct {
	Handle abi.Handle
	operation

	transfer ranks.Request // what a send or receive is started in
}

// operation is what a Request starts afresh.
type operation struct {
	live  bool // the program may use the handle
	owner Owner

	first    *ranks.Request   // it is over once this is, which may be nil,
	more     []*ranks.Request // and all of these
	receives bool             // first gives the status
	after    func(error) error
	err      error // what after returned
	settled  bool  // after has run

	start   func(*Call) (*Request, error) // of a persistent one
	current *Request                      // nil while that is inactive

	Extension Extension // nil for most
}

// Extension is what a kind of Request has beyond the usual.
type Extension interface {
	// Free follows the last use of the Request.
	Free() error
}

// reporter is an Extension that makes the status itself.
type reporter interface {
	Report(*abi.Status) error
}

// spareRequests keep their handles, so that a message costs no garbage and one lock.
var spareRequests struct {
	sync.Mutex
	list []*Request
}

const mostSpareRequests = 1 << 14

func newRequest(owner Owner) (r *Request) {
	spare := &spareRequests
	spare.Lock()
	if last := len(spare.list) - 1; last >= 0 {
		r, spare.list = spare.list[last], spare.list[:last]
	}
	spare.Unlock()
	if r == nil {
		r = new(Request)
		r.Handle = Requests.Add(r)
	}
	r.live, r.owner = true, owner
	if comm := freeable(owner); comm != nil {
		comm.Hold()
	}
	return r
}

// freeable returns owner if it is a communicator that needs holding, and else nil.
func freeable(owner Owner) *Comm {
	if comm, ok := owner.(*Comm); ok && comm != World {
		return comm
	}
	return nil
}

// NewRequest returns a Request that is over once started is, which may be nil. after may
// be nil too. It runs once, in the call that finds the request over, and may replace its error.
func NewRequest(owner Owner, started *ranks.Request, after func(error) error) *Request {
	r := newRequest(owner)
	r.first, r.after = started, after
	return r
}

// NewRequestOfAll is NewRequest for several, which it keeps. Its error is the first of theirs.
func NewRequestOfAll(owner Owner, started []*ranks.Request, after func(error) error) *Request {
	r := newRequest(owner)
	r.more, r.after = started, after
	return r
}

// NewSend returns a Request, and its one part for the caller to start.
func NewSend(comm *Comm) (*Request, *ranks.Request) {
	r := newRequest(comm)
	r.first = &r.transfer
	return r, &r.transfer
}

// NewReceive is NewSend for a receive, which may have sends as further parts.
func NewReceive(comm *Comm, sends ...*ranks.Request) (*Request, *ranks.Request) {
	r, part := NewSend(comm)
	r.receives, r.more = true, sends
	return r, part
}

// Go returns a Request for work that it runs on a goroutine.
func Go(owner Owner, work func(context.Context) error) *Request {
	started, end := ranks.NewRequest(World.Ranks)
	go func() { end(work(context.Background())) }()
	return NewRequest(owner, started, nil)
}

// NewPersistent returns an inactive Request. Each MPI_Start calls start for another.
func NewPersistent(owner Owner, start func(*Call) (*Request, error)) *Request {
	r := newRequest(owner)
	r.start = start
	return r
}

// Done returns a Request that is over, and has no error.
func Done(owner Owner) *Request { return newRequest(owner) }

// Sent is the Request of every send that is over when it begins.
var Sent = &Request{operation: operation{live: true}}

func init() { Sent.Handle = Requests.Add(Sent) }

// FindRequest returns the Request of a handle that the program may use, or nil.
func FindRequest(h abi.Handle) *Request {
	if r := Requests.Find(h); r != nil && r.live {
		return r
	}
	return nil
}

// Blame says that the error handler of r's owner serves err, which may be nil.
func (r *Request) Blame(err error) error {
	if err == nil || r.owner == nil {
		return err
	}
	return Of(r.owner, err)
}

// Persistent reports whether r is for MPI_Start.
func (r *Request) Persistent() bool { return r.start != nil }

// Active returns the Request that does r's work, or nil if r is nil or inactive.
func (r *Request) Active() *Request {
	if r != nil && r.start != nil {
		return r.current
	}
	return r
}

// Start makes a persistent Request active.
func (r *Request) Start(call *Call) error {
	switch {
	case r.start == nil:
		return r.Blame(Errorf(abi.ErrRequest, "request %#x is not persistent; make one with a call such as MPI_Send_init", r.Handle))
	case r.current != nil:
		return r.Blame(Errorf(abi.ErrRequest, "request %#x is active already; complete it with MPI_Wait first", r.Handle))
	}
	current, err := r.start(call)
	if err == nil {
		r.current = current
	}
	return r.Blame(err)
}

// Awaited returns a part that keeps an active Request from being over, or nil.
func (r *Request) Awaited() *ranks.Request {
	if r.first != nil && !r.first.Over() {
		return r.first
	}
	for _, part := range r.more {
		if !part.Over() {
			return part
		}
	}
	return nil
}

// Test moves messages on, and reports whether an active Request is over.
func (r *Request) Test() bool {
	for part := r.Awaited(); part != nil; part = r.Awaited() {
		if !part.Test() {
			return false
		}
	}
	return true
}

// Receives reports whether an active Request is a receive, and nothing more.
func (r *Request) Receives() bool { return r.receives && r.more == nil }

// Cancel cancels an active Request if it is a receive that has no message yet.
func (r *Request) Cancel() {
	if r.Receives() {
		r.transfer.Cancel()
	}
}

// Wait waits until an active Request is over, and gives its result. It may be called again.
func (r *Request) Wait(ctx context.Context, status *abi.Status) (err error) {
	var got ranks.Status
	if r.first != nil {
		got, err = r.first.Wait(ctx)
	}
	if r.more != nil {
		err = cmp.Or(err, ranks.WaitAll(ctx, r.more...))
	}
	switch {
	case !r.receives:
		status.Describe(abi.AnySource, abi.AnyTag, 0)
	case err != nil && errors.Is(err, context.Canceled) && !errors.Is(err, ranks.ErrRevoked):
		if status != nil {
			status.Describe(abi.AnySource, abi.AnyTag, 0)
			status.SetCancelled(true)
		}
		return nil
	default:
		r.owner.(*Comm).Received(status, got, err)
	}
	if r.after != nil {
		if !r.settled {
			r.settled, r.err = true, r.after(err)
		}
		err = r.err
	}
	if own, ok := r.Extension.(reporter); ok {
		err = cmp.Or(err, own.Report(status))
	}
	return r.Blame(err)
}

// Received fills in the status of a receive or probe on c, which ended in err.
func (c *Comm) Received(status *abi.Status, got ranks.Status, err error) {
	switch {
	case status == nil:
	case got.Source == ranks.Nobody:
		status.Describe(abi.ProcNull, abi.AnyTag, 0)
	case err == nil:
		status.Describe(got.Source-c.FirstPeer, int(got.Tag), got.Count)
	case errors.Is(err, ranks.ErrTruncated):
		status.Describe(got.Source-c.FirstPeer, int(got.Tag), 0)
	default:
		status.Describe(abi.AnySource, abi.AnyTag, 0)
	}
}

// Deactivate parts a persistent Request from the one that does its work, and returns that or nil.
func (r *Request) Deactivate() *Request {
	current := r.current
	r.current = nil
	return current
}

// Disown makes the handle of r one that the program may use no more.
func (r *Request) Disown() { r.live = r == Sent }

// Free ends all use of a Request that is over or inactive.
func (r *Request) Free() (err error) {
	if r == Sent {
		return nil
	}
	if r.Extension != nil {
		err = r.Blame(r.Extension.Free())
	}
	if comm := freeable(r.owner); comm != nil {
		comm.Release()
	}
	r.operation = operation{}
	spare := &spareRequests
	spare.Lock()
	defer spare.Unlock()
	if len(spare.list) < mostSpareRequests {
		spare.list = append(spare.list, r)
	} else {
		Requests.Remove(r.Handle)
	}
	return err
}
