package ranks

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Request is a send or receive under way. It moves on while the program does
// other work, and owns its buffer until it is over.
type Request struct {
	transfer p2p.Request
}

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
	c.group.Start(&r.transfer, t)
	return r
}

// Wait waits until the request is over, and cancels it if ctx ends first. Later
// calls return the same result.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	status, err := r.transfer.Wait(ctx)
	return statusOf(status), err
}

// Done returns a channel that is closed when the request is over.
func (r *Request) Done() <-chan struct{} { return r.transfer.Done() }
