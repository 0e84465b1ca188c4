package p2p

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// Any matches every source, or every tag.
const Any = -1

// Status describes a message.
type Status struct {
	Source int
	Tag    int32
	Count  int
}

// Request is one send or receive, or a whole collective in the background.
type Request struct {
	group    *Group
	call     frame.Call // for a receive, what it expects
	member   int        // the other end's rank in the group, or Any
	peer     *peer      // nil while member is Any
	sending  bool
	matched  bool // a receive has found its message
	async    bool // see background.adopt
	standing bool // async, and a receive with no message yet
	held     bool // see peer.hold
	whole    bool // a collective, whose err is explained already
	outside  bool // the program ends it; see Group.StartOutside
	watched  bool // a goroutine may wait for it among others; see WaitAny

	strand *Collective   // whose round it is part of, if that is in the background
	choice *choice       // if it only stands for the first of others to end
	flight *trace.Flight // if it is traced, and outlasts the call that began it

	followed  bool   // a send, by another to its peer
	mustOffer bool   // a send, however short, waits for its receive
	offer     uint64 // the ID of a send that does

	buf     []byte
	staging staging // if set, the only way to buf
	fold    Fold
	grow    func(count int) []byte // makes buf once the length is known
	claim   *Claim                 // if set, it takes the message in place of buf
	limit   int                    // on the bytes that a receive takes
	moved   int                    // bytes of buf so far
	manner

	done    bool
	pending atomic.Bool // !done, for a user who holds it and not the mutex
	err     error
	status  Status

	// A request that blocks its caller is reused, and signalled by a send. One
	// that a user holds may have many waiters, and is signalled by a close.
	reusable bool
	parked   int
	signal   chan struct{}
	timer    *time.Timer
}

// Slot is embedded in a public type to hold a Request, which RequestOf reaches
// without adding to that type's API.
type Slot struct{ request Request }

func (s *Slot) p2pRequest() *Request { return &s.request }

// RequestOf returns the Request of a value that embeds a Slot.
func RequestOf(holder interface{ p2pRequest() *Request }) *Request { return holder.p2pRequest() }

func (e *Engine) newRequest() *Request {
	if n := len(e.spareRequests) - 1; n >= 0 {
		r := e.spareRequests[n]
		e.spareRequests = e.spareRequests[:n]
		return r
	}
	return &Request{reusable: true, signal: make(chan struct{}, 1), timer: stoppedTimer()}
}

func stoppedTimer() *time.Timer {
	t := time.NewTimer(time.Hour)
	t.Stop()
	return t
}

func (e *Engine) recycle(r *Request) {
	*r = Request{reusable: true, signal: r.signal, timer: r.timer}
	e.spareRequests = append(e.spareRequests, r)
}

// finish ends r, as soon as its buffer is free. Nothing else may still refer to it.
func (r *Request) finish(err error) {
	if r.err == nil {
		r.err = err
	}
	if p := r.peer; p != nil && !p.offloads.release(r) {
		p.hold(r)
		return
	}
	r.complete()
}

// complete gives r and its buffer back to the caller.
func (r *Request) complete() {
	if r.staging != nil {
		r.err = cmp.Or(r.err, r.staging.close())
	}
	r.done, r.buf, r.staging, r.fold = true, nil, nil, Fold{}
	if r.async {
		r.group.engine.background.async--
		r.group.engine.background.endStanding(r)
	}
	if f := r.flight; f != nil {
		r.land(f)
	}
	switch {
	case !r.reusable && r.signal != nil:
		close(r.signal)
	case r.parked > 0:
		r.signal <- struct{}{}
	}
	if r.parked > 0 {
		r.group.engine.unpark(r.parked)
		r.parked = 0
	}
	if r.strand != nil {
		r.strand.countDown()
	}
	if r.watched {
		r.group.engine.background.endChoicesOf(r)
	}
	if (r.async || r.outside) && !r.reusable {
		r.pending.Store(false)
	}
}

func (r *Request) land(f *trace.Flight) {
	if r.matched && !r.sending && !r.whole {
		f.Received(r.status.Source, r.status.Tag, r.status.Count*r.call.Type.Size())
	}
	f.Land()
}

// cancel ends r because its caller's context has.
func (r *Request) cancel(ctx context.Context) {
	if r.done {
		return
	}
	switch {
	case r.outside || r.choice != nil:
		r.end(Ended(ctx))
	case !r.withdraw(Ended(ctx)):
		r.group.revokeFor(interrupted(ctx, r.operation()))
	}
}

// withdraw ends a receive that has no message yet, and reports false for any other request.
func (r *Request) withdraw(why error) bool {
	if r.done || r.sending || r.matched || r.outside || r.call.Collective != frame.None {
		return false
	}
	posted := &r.group.messages.posted
	posted.remove(slices.Index(posted.items(), r))
	r.finish(why)
	return true
}

// Withdraw is withdraw for a user. It does not expect the mutex.
func (r *Request) Withdraw() bool {
	if r.Over() {
		return false
	}
	e := r.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	return r.withdraw(context.Canceled)
}

// Over reports whether a request that Start began has ended. Its results then stay as they are.
func (r *Request) Over() bool { return !r.pending.Load() }

func (r *Request) operation() string {
	if r.choice != nil {
		return "WaitAny"
	}
	return cmp.Or(r.name(r.call.Tag), operation(&r.call, r.sending))
}

func operation(call *frame.Call, sending bool) string {
	switch {
	case call.Collective != frame.None:
		return call.String()
	case sending:
		return fmt.Sprintf("Send (tag %d)", call.Tag)
	case call.Tag == Any:
		return "Recv (any tag)"
	default:
		return fmt.Sprintf("Recv (tag %d)", call.Tag)
	}
}

// Wait waits for a request that Start began, and cancels it if ctx ends first.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	if f := r.flight; f != nil {
		defer f.Wait().End()
	}
	if !r.Over() {
		r.group.engine.awaitHeld(ctx, []*Request{r})
	}
	return r.Result()
}

// Result returns what Wait does, for a request that is over.
func (r *Request) Result() (Status, error) {
	switch {
	case r.err == nil:
		return r.status, nil
	case r.whole || r.outside:
		return Status{}, r.err
	case r.sending:
		return r.status, r.group.Explain("Send", r.err)
	}
	return r.status, r.group.Explain("Recv", r.err)
}

// over stands in for the signal of a Request that has ended.
var over = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed when a request that Start began is over.
func (r *Request) Done() <-chan struct{} {
	if r.Over() {
		return over
	}
	e := r.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.signal == nil {
		r.signal = make(chan struct{})
		if r.done {
			close(r.signal)
		} else {
			e.handOver()
		}
	}
	return r.signal
}

// StartOutside makes r, a zero Request, one that is over once end is called.
func (g *Group) StartOutside(r *Request) (end func(error)) {
	r.group, r.outside = g, true
	r.pending.Store(true)
	return func(err error) {
		g.engine.mu.Lock()
		defer g.engine.mu.Unlock()
		if r.outside { // or else it was cancelled, and has been started again
			r.end(err)
		}
	}
}
