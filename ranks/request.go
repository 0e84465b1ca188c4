package ranks

import (
	"context"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Request is a send, receive or collective under way. It moves on while the
// program does other work, and owns its buffers until it is over.
//
// The zero Request is over. One that is over can be started again by its Start methods,
// which allocate nothing, once no other goroutine uses it. It must not be copied.
type Request struct {
	slot //nolint:unused // p2p.RequestOf calls its method
}

// slot lets package collectives reach what is in a Request.
type slot = p2p.Slot //nolint:unused // likewise

// StartSend begins a [Send], and returns at once.
func StartSend[B Buffer](c *Comm, to int, tag Tag, buf B) *Request {
	return c.start(sending(to, tag, buf))
}

// StartRecv begins a [Recv], and returns at once.
func StartRecv[B Buffer](c *Comm, from int, tag Tag, buf B) *Request {
	return c.start(receiving(from, tag, buf))
}

func (c *Comm) start(t p2p.Transfer) *Request {
	r := new(Request)
	r.start(c, &t)
	return r
}

func (r *Request) start(c *Comm, t *p2p.Transfer) {
	if !r.Over() {
		panic("ranks: a Request was started while it was under way; wait for it first")
	}
	c.group.Start(p2p.RequestOf(r), t)
}

// StartSend is [StartSend] in r. It panics if r is not over.
func (r *Request) StartSend(c *Comm, to int, tag Tag, buf View) {
	var t p2p.Transfer
	describe(&t, true, to, tag, buf)
	r.start(c, &t)
}

// StartSendSync is [StartSendSync] in r. It panics if r is not over.
func (r *Request) StartSendSync(c *Comm, to int, tag Tag, buf View) {
	t := sendingSync(to, tag, buf)
	r.start(c, &t)
}

// StartRecv is [StartRecv] in r. It panics if r is not over.
func (r *Request) StartRecv(c *Comm, from int, tag Tag, buf View) {
	var t p2p.Transfer
	describe(&t, false, from, tag, buf)
	r.start(c, &t)
}

// NewRequest returns a Request for work of the program's own, which can then be waited
// for among those of c's job. It is over once end is called, on any goroutine, and Wait
// returns that error.
func NewRequest(c *Comm) (r *Request, end func(error)) {
	r = new(Request)
	return r, c.group.StartOutside(p2p.RequestOf(r))
}

// Wait waits until the request is over, and cancels it if ctx ends first. Later
// calls return the same result. Cancelling a collective revokes its Comm, and a
// collective's Status is zero.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	status, err := p2p.RequestOf(r).Wait(ctx)
	return statusOf(status), err
}

// Done returns a channel that is closed when the request is over.
func (r *Request) Done() <-chan struct{} { return p2p.RequestOf(r).Done() }

// Over reports whether the request has ended, so that Wait would return at once.
func (r *Request) Over() bool { return p2p.RequestOf(r).Over() }

// Test is [Request.Over] for a loop that polls. It first moves whatever messages can move
// without waiting, and if none can, gives way to any ranks that share its core.
func (r *Request) Test() bool { return p2p.RequestOf(r).Test() }

// Cancel ends a receive that no message has matched, whose Wait then fails with
// [context.Canceled]. For any other request it does nothing, and reports false.
func (r *Request) Cancel() bool { return p2p.RequestOf(r).Withdraw() }

// WaitAll is [Request.Wait] for each request that is not nil, and returns the first of
// their errors.
func WaitAll(ctx context.Context, requests ...*Request) error {
	return p2p.WaitAll(ctx, within(requests))
}

// WaitAny waits until one of the requests is over, and returns the lowest index of those
// that are. Its result is for [Request.Wait] to give. Nil requests are passed over, and if
// all are nil the index is -1. If ctx ends first, none is cancelled.
func WaitAny(ctx context.Context, requests ...*Request) (int, error) {
	return p2p.WaitAny(ctx, within(requests))
}

// within returns what requests hold, with no copy, since a Request holds nothing else.
func within(requests []*Request) []*p2p.Request { return *(*[]*p2p.Request)(unsafe.Pointer(&requests)) }
