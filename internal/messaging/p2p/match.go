package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// mailbox pairs receives with messages, each in the order they came.
type mailbox struct {
	posted queue[*Request] // receives with no message yet
	early  queue[*message] // messages with no receive yet
}

// message is an Eager or Offer frame that came before its receive.
type message struct {
	header frame.Header
	peer   *peer
	data   []byte
	moved  int // bytes of data that have arrived
}

func (r *Request) matches(h *frame.Header) bool {
	return (r.member == Any || r.member == int(h.Source)) &&
		(r.call.Tag == Any || r.call.Tag == h.Call.Tag) &&
		r.call.Seq == h.Call.Seq
}

// receive starts r, which has its call and limit.
func (g *Group) receive(r *Request, from int, buf []byte) {
	e := g.engine
	r.group, r.member, r.buf = g, from, buf
	if from != Any {
		r.peer = e.peer(g.members[from])
	}
	box := g.mailbox(&r.call)
	for i, m := range box.early.items() {
		if r.matches(&m.header) {
			box.early.remove(i)
			e.takeEarly(r, m)
			return
		}
	}
	box.posted.push(r)
}

func (e *Engine) takeEarly(r *Request, m *message) {
	if e.pair(r, m.peer, &m.header) {
		r.deliver(m.data[:m.moved])
		if m.moved < len(m.data) {
			m.peer.in.request = r // the rest goes straight to its buffer
		} else {
			e.finish(r, nil)
		}
	}
	e.dispose(m)
}

// arrive takes the header of an Eager or Offer frame.
func (g *Group) arrive(p *peer, h *frame.Header) {
	e := g.engine
	box := g.mailbox(&h.Call)
	for i, r := range box.posted.items() {
		if r.matches(h) {
			box.posted.remove(i)
			if e.pair(r, p, h) {
				p.in.request = r
			}
			e.free(p, h)
			return
		}
	}
	m := e.spareMessages.get(int(h.Length))
	m.header, m.peer = *h, p
	box.early.push(m)
	p.in.early = m
}

// pair gives r the message that h announces, and reports whether r now awaits
// the payload of h itself.
func (e *Engine) pair(r *Request, p *peer, h *frame.Header) bool {
	count := int(h.Size) / h.Call.Type.Size()
	r.matched, r.peer, r.member = true, p, int(h.Source)
	r.status = Status{Source: r.member, Tag: h.Call.Tag, Count: count}
	size := int(h.Size)
	if r.err = r.refusal(h); r.err != nil {
		size = 0
	} else if r.grow != nil {
		r.buf = r.grow(count)
	}
	r.buf = r.buf[:size]
	if r.gpu != nil && h.Kind == frame.Offer && size > 0 {
		e.acceptToGPU(p, r, h.ID)
		return false
	}
	switch {
	case size == 0:
		e.finish(r, nil)
	case h.Kind == frame.Offer && e.invite(p, r, h.ID):
		return false
	case h.Kind == frame.Offer:
		p.in.accepted[h.ID] = r
	}
	if h.Kind == frame.Offer {
		e.post(p, outgoing{header: frame.Header{Kind: frame.Accept, ID: h.ID, Size: uint64(size)}})
	}
	return h.Kind == frame.Eager && size > 0
}

// refusal returns why r cannot take the message that it matched, or nil.
func (r *Request) refusal(h *frame.Header) error {
	g, sent, count := r.group, h.Call.Type, r.status.Count
	switch {
	case sent != r.call.Type:
		return faultf(ErrMismatch, []int{r.peer.rank}, "%s sent %v with tag %d, but the buffer is of %v; use one type on both sides",
			g.name(r.member), sent, h.Call.Tag, r.call.Type)
	case r.call.Collective != frame.None && int(h.Size) != r.limit:
		return faultf(ErrMismatch, []int{r.peer.rank, g.members[g.rank]}, "%s called %v to send %d elements but %s called %v to receive %d of them; make the counts agree",
			g.name(r.member), h.Call, count, g.name(g.rank), r.call, r.limit/sent.Size())
	case int(h.Size) > r.limit:
		return faultf(ErrTruncated, []int{r.peer.rank}, "%s sent %d %v with tag %d, but there is room for %d; make more room",
			g.name(r.member), count, sent, h.Call.Tag, r.limit/sent.Size())
	}
	return nil
}

// deliver takes the next bytes of a receive's message.
func (r *Request) deliver(arrived []byte) {
	if r.gpu != nil {
		r.deliverToGPU(arrived)
		return
	}
	start, end := r.moved, r.moved+len(arrived)
	if r.fold.Kernel == nil {
		copy(r.buf[start:], arrived)
	} else {
		r.fold.Apply(r.buf, start, arrived)
	}
	r.moved = end
}

// dispose is the end of an early message, received or not.
func (e *Engine) dispose(m *message) {
	if m.peer.in.early == m {
		m.peer.in.early = nil
	}
	e.free(m.peer, &m.header)
	e.spareMessages.put(m)
}
