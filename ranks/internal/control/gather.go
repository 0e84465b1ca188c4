package control

import (
	"fmt"
	"time"
)

// Ranks reach a hub on wires of their own when it is new, when they are, when their
// relay has failed, or when their host has no door. The hub then gathers those of
// each host behind one of them.

// passenger is what the hub knows of a rank with a wire of its own.
type passenger struct {
	rank   int
	host   string
	riders int
}

// chooseRelays returns whom each rank should ride with, if any: the one on its host
// with the most riders, or else the lowest. A rank that has riders stays as it is.
func chooseRelays(direct []passenger) map[int]int {
	relays := make(map[string]passenger)
	for _, p := range direct {
		best, found := relays[p.host]
		if !found || p.riders > best.riders || p.riders == best.riders && p.rank < best.rank {
			relays[p.host] = p
		}
	}
	rides := make(map[int]int)
	for _, p := range direct {
		if relay := relays[p.host]; p.riders == 0 && relay.rank != p.rank {
			rides[p.rank] = relay.rank
		}
	}
	return rides
}

// invitations keeps a rank that cannot ride, or keeps falling off, from being asked all the time.
type invitations struct {
	count int
	next  time.Time
}

// due reports whether it is time for another, and if so counts that.
func (i *invitations) due(now time.Time, pause time.Duration) bool {
	const maxDoublings = 8
	if now.Before(i.next) {
		return false
	}
	if now.Sub(i.next) > pause<<maxDoublings { // the last one held for long
		i.count = 0
	}
	i.count = min(i.count+1, maxDoublings)
	i.next = now.Add(pause << i.count)
	return true
}

// gatherPause lets ranks that come together be gathered together, and spares short jobs the work.
func (h *hub) gatherPause() time.Duration { return min(h.cfg.LostAfter/missedBeats, time.Second) }

// gatherSoon has the hub gather its ranks in a moment, and go on until that is done.
func (h *hub) gatherSoon() {
	if h.gathering != nil || h.ctx.Err() != nil {
		return
	}
	h.gathering = time.AfterFunc(h.gatherPause(), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.gathering = nil
		if h.ctx.Err() == nil && h.gather() {
			h.gatherSoon()
		}
	})
}

// gather reports whether there may be more to do.
func (h *hub) gather() bool {
	if !h.active || h.terms == nil || h.known.isGone(h.cfg.Rank) {
		return len(h.sessions) > 0
	}
	direct, unsettled := h.passengers()
	rides := chooseRelays(direct)
	for rank, relay := range rides {
		if s := h.sessions[rank]; s.invited.due(time.Now(), h.gatherPause()) {
			s.post(Notice{Kind: invite, Ranks: []int{relay}})
		}
	}
	return unsettled || len(rides) > 0
}

// passengers returns the ranks that could ride or carry, and whether others may be able to later.
func (h *hub) passengers() (direct []passenger, unsettled bool) {
	riders := make(map[*wire]int)
	for _, s := range h.sessions {
		if w, slot := s.way(); slot != ownSlot {
			riders[w]++
		}
	}
	here := h.hostOf(h.cfg.Rank)
	for rank, s := range h.sessions {
		w, slot := s.way()
		switch {
		// The way back through the launcher to any rank but the first is too slow for a rider.
		case slot != ownSlot || s.tunneled || h.out(rank) || h.hostOf(rank) == here:
		case s.overdue() > 0 || h.room.arriving[rank]:
			unsettled = true
		default:
			direct = append(direct, passenger{rank, h.hostOf(rank), riders[w]})
		}
	}
	return direct, unsettled
}

// hostOf returns the same for ranks that share a host, and not just its name.
func (h *hub) hostOf(rank int) string {
	m := h.known.members.Find(rank)
	if m == nil {
		return ""
	}
	return fmt.Sprintln(m.Offer.Host, m.Process.Machine, m.Offer.Memory, m.Offer.Addrs)
}

func (h *hub) hasRiders() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sessions {
		if _, slot := s.way(); slot != ownSlot {
			return true
		}
	}
	return false
}
