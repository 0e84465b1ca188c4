package control

import (
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/sys/awake"
)

// A hub cannot tell a rank that has gone from one that has given up on the hub.
// If it froze or was cut off itself, and returns when only some of its ranks have
// moved on, to call those lost would split the job. So a hub that has been out of
// touch with most of its ranks holds that news back, and steps down if they live.

// burstTime is how long it takes to read the notices that were sent in one go,
// or that piled up while this process was suspended.
const burstTime = 200 * time.Millisecond

// noteLapse follows a sign that either end has long heard nothing from the other.
func (s *session) noteLapse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lapse = time.Now()
}

// lapsed reports whether that was so lately that its effects may still show.
func (s *session) lapsed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lapse) < outage.Recovery(missedBeats*s.beat)
}

// justWoke reports whether this end has, until a moment ago, long sent no heartbeat.
func (s *session) justWoke() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.ticks[0]) > missedBeats*s.beat
}

// accuse announces the loss of the rank whose session was s, now or once it is sure.
func (h *hub) accuse(s *caller, loss Notice) {
	rank, woke := loss.Ranks[0], s.justWoke()
	if !h.active || h.terms.Anchored || h.dial == nil || rank == h.cfg.Rank || h.known.isGone(h.cfg.Rank) || !woke && !s.lapsed() {
		h.onceActive(loss, rank)
		return
	}
	h.accused = append(h.accused, loss)
	if !woke && !h.outnumbered() {
		h.convict()
		return
	}
	dial := h.dial
	h.spawn(func() {
		for asking := true; asking; {
			select {
			case <-time.After(burstTime):
				asking = h.inquire(rank, dial)
			case <-h.ctx.Done():
				return
			}
		}
	})
}

// inquire tries an accused rank at its port, and reports whether its case is still open.
func (h *hub) inquire(rank int, dial dialer) bool {
	h.mu.Lock()
	if !h.outnumbered() {
		h.convict()
	}
	open := h.isAccused(rank)
	h.mu.Unlock()
	if !open {
		return false
	}
	ctx, cancel := awake.WithTimeout(h.ctx, h.cfg.LostAfter/2)
	defer cancel()
	conn, err := dial(ctx, rank)
	if err == nil {
		conn.Close()
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.isAccused(rank):
		return false
	case err == nil && h.outnumbered():
		h.announce(h.outwaited(rank))
	case err != nil && h.anySilent(): // the network may still be down
		return true
	}
	h.convict()
	return false
}

// outwaited returns the fact with which a hub steps down, as a rank has given up on it.
func (h *hub) outwaited(by int) Notice {
	return lost(h.cfg.Rank, fmt.Sprintf("%s stopped answering for so long that %s gave up on it; check its host and network, or raise GOCLUST_LOST_AFTER",
		h.known.name(h.cfg.Rank), h.known.name(by)))
}

func (h *hub) isAccused(rank int) bool {
	return slices.ContainsFunc(h.accused, func(loss Notice) bool { return loss.Ranks[0] == rank })
}

// outnumbered reports whether this hub has been out of touch with most of its
// ranks, and some of those might still believe it.
func (h *hub) outnumbered() bool {
	var inTouch, lapsed int
	for rank, s := range h.sessions {
		switch {
		case h.known.isGone(rank):
		case rank != h.cfg.Rank && s.lapsed():
			lapsed++
		default:
			inTouch++
		}
	}
	return lapsed > 0 && lapsed+len(h.accused) > inTouch
}

func (h *hub) anySilent() bool {
	for _, s := range h.sessions {
		if s.watch.SilentNow() > h.cfg.LostAfter/2 {
			return true
		}
	}
	return false
}

// convict announces the losses that were held back.
func (h *hub) convict() {
	accused := h.accused
	h.accused = nil
	for _, loss := range accused {
		if rank := loss.Ranks[0]; h.sessions[rank] == nil { // a newcomer may have knocked again
			h.handle(rank, loss)
		}
	}
}

// turnAway returns what to tell a rank that is held lost here, and has come with
// that history. If more ranks went with it than are left here, they may well be
// the majority, and must look for their hub elsewhere.
func (h *hub) turnAway(rank int, history []Notice) Notice {
	knows := make(map[int]bool)
	for _, n := range history {
		if n.isDeparture() && len(n.Ranks) == 1 {
			knows[n.Ranks[0]] = true
		}
	}
	theirs := 0
	for other, fact := range h.known.gone {
		if fact.Kind == Lost && !knows[other] {
			theirs++
		}
	}
	if theirs > h.known.size() {
		return lost(h.cfg.Rank, fmt.Sprintf("%s has given up on %d ranks, %s among them", h.known.name(h.cfg.Rank), theirs, h.known.name(rank)))
	}
	return h.known.whyGone(rank)
}

// turnAwayWaiting does so for a rank that waits at a dormant hub, once it is
// known who else is lost.
func (h *hub) turnAwayWaiting(rank int) {
	var history []Notice
	h.held = slices.DeleteFunc(h.held, func(held heldNotice) bool {
		if held.from == rank && held.Kind == rejoin {
			history = held.History
		}
		return held.from == rank
	})
	s := h.sessions[rank]
	if s == nil {
		return
	}
	h.spawn(func() {
		select {
		case <-time.After(burstTime):
			h.mu.Lock()
			defer h.mu.Unlock()
			s.post(h.turnAway(rank, history))
		case <-h.ctx.Done():
		}
	})
}
