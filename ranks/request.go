package ranks

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Request is a send, receive or collective under way. It moves on while the
// program does other work, and owns its buffers until it is over.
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
	c.group.Start(p2p.RequestOf(r), t)
	return r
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
