package p2p

import "github.com/goclust/goclust/internal/messaging/elem"

// SendSpan is Send for a buffer that may have a Layout, or lie on a GPU whose stream is busy.
func (c *Collective) SendSpan(to int, buf *elem.Span) {
	if buf.Layout == nil && buf.GPU == nil {
		c.Send(to, buf.Bytes)
		return
	}
	c.start(&Transfer{Send: true, Member: to, Buf: *buf})
}

// RecvSpan is Recv for such a buffer, whose Layout must not repeat.
func (c *Collective) RecvSpan(from int, buf *elem.Span) { c.start(&Transfer{Member: from, Buf: *buf}) }

func (c *Collective) start(t *Transfer) {
	g := c.group
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	r := c.newRequest()
	if r == nil {
		return
	}
	r.layout, r.packed = t.Buf.Layout, t.Buf.Size()
	if t.Buf.GPU != nil {
		g.stageTransfer(r, t)
	}
	if t.Send {
		g.send(r, t.Member, t.Buf.Bytes)
		return
	}
	r.limit = r.packed
	g.receive(r, t.Member, t.Buf.Bytes)
}
