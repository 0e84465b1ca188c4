package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// compare checks the call in a frame against this rank's call of that number.
func (s *sequence) compare(h *frame.Header) {
	seq := h.Call.Seq
	if seq == 0 {
		return
	}
	if seq > s.seq {
		if h.Kind == frame.Probe {
			rec := s.record(seq)
			rec.probes = append(rec.probes, *h)
		}
		return // Begin compares it
	}
	if ours := s.callNumbered(seq); ours != nil {
		s.agree(h, ours)
	} else if h.Kind != frame.Probe {
		g := s.group
		g.revoke(faultf(ErrMismatch, []int{g.members[h.Source], g.members[g.rank]},
			"%s called %v, which %s passed long ago; every rank must make the same collective calls in the same order",
			g.name(int(h.Source)), h.Call, g.name(g.rank)))
	}
}

func (s *sequence) remembered(seq uint64) *frame.Call { return &s.recent[seq%uint64(len(s.recent))] }

// callNumbered returns a call that has begun here, or nil if it ended long ago.
func (s *sequence) callNumbered(seq uint64) *frame.Call {
	if call := s.remembered(seq); call.Seq == seq {
		return call
	}
	if seq == s.turn.call.Seq {
		return &s.turn.call
	}
	if rec := s.others[seq]; rec != nil && rec.call.Seq == seq {
		return &rec.call
	}
	return nil
}

// agree revokes the group unless the call in a frame is the one that was made here.
func (s *sequence) agree(h *frame.Header, ours *frame.Call) bool {
	g, member, theirs := s.group, int(h.Source), h.Call
	if theirs.Tag < 0 || ours.Tag < 0 {
		theirs.Tag = ours.Tag // see Collective.EnterPiece
	}
	if theirs == *ours {
		return true
	}
	g.revoke(faultf(ErrMismatch, []int{g.members[member], g.members[g.rank]},
		"%s called %v but %s called %v; every rank must make the same collective calls in the same order",
		g.name(member), theirs, g.name(g.rank), *ours))
	return false
}

// probe tells the member that r waits for which call it waits in. Ranks that
// disagree may all be receiving, and then no other frame would show it.
func (r *Request) probe() {
	if !r.sending && !r.matched && !r.done {
		r.peer.post(outgoing{header: r.group.header(frame.Probe, r.call)})
	}
}
