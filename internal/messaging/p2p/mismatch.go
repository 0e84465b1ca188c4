package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// compare checks the call in a frame against this rank's call of that number.
func (c *Collective) compare(h *frame.Header) {
	theirs := h.Call
	switch {
	case theirs.Seq > c.seq && h.Kind == frame.Probe:
		if c.ahead == nil {
			c.ahead = make(map[uint32]frame.Call)
		}
		c.ahead[h.Source] = theirs
	case c.call(theirs.Seq).Seq == theirs.Seq:
		c.agree(int(h.Source), theirs)
	case theirs.Seq < c.seq && h.Kind != frame.Probe:
		g := c.group
		g.revoke(faultf(ErrMismatch, []int{g.members[h.Source], g.members[g.rank]},
			"%s called %v, which %s passed long ago; every rank must make the same collective calls in the same order",
			g.name(int(h.Source)), theirs, g.name(g.rank)))
	}
}

func (c *Collective) checkAhead() {
	for member, theirs := range c.ahead {
		if theirs.Seq == c.seq {
			delete(c.ahead, member)
			c.agree(int(member), theirs)
		}
	}
}

// agree revokes the group unless a member's call is the one that was made here.
func (c *Collective) agree(member int, theirs frame.Call) bool {
	g, ours := c.group, *c.call(theirs.Seq)
	if theirs == ours {
		return true
	}
	g.revoke(faultf(ErrMismatch, []int{g.members[member], g.members[g.rank]},
		"%s called %v but %s called %v; every rank must make the same collective calls in the same order",
		g.name(member), theirs, g.name(g.rank), ours))
	return false
}

// probe tells the member that r waits for which call it waits in. Ranks that
// disagree may all be receiving, and then no other frame would show it.
func (c *Collective) probe(r *Request) {
	if !r.sending && !r.matched {
		r.peer.post(outgoing{header: c.group.header(frame.Probe, r.call)})
	}
}
