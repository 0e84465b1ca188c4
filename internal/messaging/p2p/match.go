package p2p

import (
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// mailbox pairs receives with messages, each in the order they came.
type mailbox struct {
	posted queue[*Request] // receives and probes with no message yet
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
	r.group, r.member, r.buf = g, from, buf
	if from != Any {
		r.peer = g.peer(from)
	}
	box := g.mailbox(&r.call)
	for i, m := range box.early.items() {
		if r.matches(&m.header) {
			box.early.remove(i)
			r.take(m)
			m.dispose()
			return
		}
	}
	box.posted.push(r)
}

func (r *Request) take(m *message) {
	if r.pair(m.peer, &m.header) {
		r.deliver(m.data[:m.moved])
		if m.moved < len(m.data) {
			m.peer.in.request = r // the rest goes straight to its buffer
		} else {
			r.finish(nil)
		}
	}
}

// arrive takes the header of an Eager or Offer frame.
func (g *Group) arrive(p *peer, h *frame.Header) {
	box, probed := g.mailbox(&h.Call), false
	for i, r := range box.posted.items() {
		if !r.matches(h) {
			continue
		}
		if r.probing {
			probed = true
			continue
		}
		box.posted.remove(i)
		if r.claim != nil {
			r.status = r.claim.setAside(p.keep(h))
			r.finish(nil)
			return
		}
		if r.pair(p, h) {
			p.in.request = r
		}
		p.free(h)
		return
	}
	if probed {
		box.answerProbes(h)
	}
	box.early.push(p.keep(h))
}

// keep returns the message that h announces, which its payload will fill.
func (p *peer) keep(h *frame.Header) *message {
	m := p.engine.spareMessages.get(int(h.Length))
	m.header, m.peer = *h, p
	p.in.early = m
	return m
}

func statusOf(h *frame.Header) Status {
	return Status{Source: int(h.Source), Tag: h.Call.Tag, Count: h.Call.Type.Count(int(h.Size))}
}

// pair gives r the message that h announces, and reports whether r now awaits
// the payload of h itself.
func (r *Request) pair(p *peer, h *frame.Header) bool {
	r.matched, r.peer, r.member = true, p, int(h.Source)
	p.engine.background.endStanding(r)
	r.status = statusOf(h)
	size := int(h.Size)
	if r.err = r.refusal(h); r.err != nil {
		size = 0
	} else if r.grow != nil {
		r.buf = r.grow(r.status.Count)
	}
	r.truncate(size)
	if size == 0 {
		r.finish(nil)
	}
	if h.Kind == frame.Eager {
		return size > 0
	}
	if size > 0 {
		if p.offloads.accept(r, h.ID) {
			return false
		}
		p.in.accepted[h.ID] = r
	}
	p.post(outgoing{header: frame.Header{Kind: frame.Accept, ID: h.ID, Size: uint64(size)}})
	return false
}

// refusal returns why r cannot take the message that it matched, or nil.
func (r *Request) refusal(h *frame.Header) error {
	g, sent, count := r.group, h.Call.Type, r.status.Count
	switch {
	case sent != r.call.Type:
		hint := ""
		if sent > elem.Mixed && r.call.Type > elem.Mixed {
			hint = ", whose fields have the same names, order and kinds"
		}
		return faultf(ErrMismatch, []int{r.peer.rank}, "%s sent %v with tag %d, but the buffer is of %v; use one type on both sides%s",
			g.name(r.member), sent, h.Call.Tag, r.call.Type, hint)
	case r.call.Collective != frame.None && (int(h.Size) > r.limit || int(h.Size) < r.limit && !r.roomy):
		unit := "elements"
		if sent == elem.Uint8 {
			unit = "bytes"
		}
		return faultf(ErrMismatch, []int{r.peer.rank, g.members[g.rank]}, "%s called %v to send %d %s but %s called %v to receive %d of them; make the counts agree",
			g.name(r.member), h.Call, count, unit, g.name(g.rank), r.call, r.limit/sent.Size())
	case int(h.Size) > r.limit:
		return faultf(ErrTruncated, []int{r.peer.rank}, "%s sent %d %v with tag %d, but there is room for %d; make more room",
			g.name(r.member), count, sent, h.Call.Tag, r.limit/sent.Size())
	}
	return nil
}

// dispose is the end of an early message, received or not.
func (m *message) dispose() {
	m.peer.free(&m.header)
	m.recycle()
}

func (m *message) recycle() {
	if m.peer.in.early == m {
		m.peer.in.early = nil
	}
	m.peer.engine.spareMessages.put(m)
}
