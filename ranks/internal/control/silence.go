package control

import "time"

// overdue returns how long the other end has been silent, or 0 if its heartbeat
// may only be a little late.
func (s *session) overdue() time.Duration {
	const jitter = 250 * time.Millisecond // of a busy host
	if silence := s.watch.SilentNow(); silence > s.beat+max(3*s.beat/4, jitter) {
		return silence
	}
	return 0
}

// Silence returns how long a rank has been silent, once its heartbeat is overdue.
// The hub's rank knows that of all ranks, and the others only of the hub's.
func (c *Client) Silence(rank int) time.Duration {
	if rank == c.cfg.Rank {
		return 0
	}
	c.mu.Lock()
	s, leader := c.session, c.leader
	c.mu.Unlock()
	if s != nil && rank == leader {
		return s.overdue()
	}
	return c.hub.silence(rank)
}

func (h *hub) silence(rank int) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[rank]; s != nil && h.active {
		return s.overdue()
	}
	if heard, lost := h.silent[rank]; lost {
		return time.Since(heard)
	}
	return 0
}
