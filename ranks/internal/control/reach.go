package control

import (
	"context"
	"net"

	"github.com/goclust/goclust/internal/link/outage"
)

// When a session falls silent at either end, the Client greets its hub on a new
// connection. That shows each that the other runs and can be reached. Only the
// Client dials, because that way is known to pass any firewall.

// isRelayed reports whether conn leads through the launcher. A new connection
// would then share the ssh connection that is silent.
func isRelayed(conn net.Conn) bool { return conn.LocalAddr().Network() == "unix" }

// openSession starts a session with the hub of a rank, which dial reaches again.
// The hub knows the job by that number.
func (c *Client) openSession(ctx context.Context, conn net.Conn, job uint64, rank int, dial func(context.Context) (net.Conn, error)) (*session, error) {
	s, err := newSession(ctx, conn, true, c.cfg.LostAfter)
	switch {
	case err != nil || rank == c.cfg.Rank:
	case isRelayed(conn):
		s.watch.CannotAsk()
	default:
		c.reachAt(s, job, rank, dial)
	}
	return s, err
}

func (c *Client) reachAt(s *session, job uint64, rank int, dial func(context.Context) (net.Conn, error)) {
	s.reachWith(func(ctx context.Context) bool {
		raw, answered := outage.Redial(ctx, dial)
		if raw == nil {
			return answered
		}
		defer raw.Close()
		_, err := c.greet(ctx, raw, job, rank)
		return err == nil
	})
}

// reached takes any new connection from a rank for a sign of its life.
func (h *hub) reached(rank int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[rank]; s != nil {
		s.watch.Answered()
	}
}
