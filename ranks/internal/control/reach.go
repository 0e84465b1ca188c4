package control

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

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
func (c *Client) openSession(ctx context.Context, conn net.Conn, job uint64, rank int, dial dialFunc) (*uplink, error) {
	u, err := dialUplink(ctx, conn, c.cfg.Rank, c.cfg.LostAfter)
	if err == nil && rank != c.cfg.Rank && !isRelayed(conn) {
		c.reachAt(u, job, rank, dial)
		u.setWayBack(c.wayBackTo(job, rank, dial))
	}
	return u, err
}

type dialFunc func(context.Context) (net.Conn, error)

func (c *Client) reachAt(u *uplink, job uint64, rank int, dial dialFunc) {
	u.reachWith(func(ctx context.Context) bool {
		conn, refused := c.redial(ctx, job, rank, dial)
		if conn != nil {
			conn.Close()
		}
		return conn != nil || refused
	})
}

// redial greets the hub of a rank on a new connection, as soon as its host answers.
func (c *Client) redial(ctx context.Context, job uint64, rank int, dial dialFunc) (_ net.Conn, refused bool) {
	raw, answered := outage.Redial(ctx, dial)
	if raw == nil {
		return nil, answered
	}
	conn, err := c.greet(ctx, raw, job, rank)
	if err != nil {
		return nil, false
	}
	return conn, false
}

// wayBackTo returns a rider's way to the hub of a rank, by dial.
func (c *Client) wayBackTo(job uint64, rank int, dial dialFunc) wayBack {
	return func(ctx context.Context) (net.Conn, bool) {
		conn, shut := c.redial(ctx, job, rank, func(ctx context.Context) (net.Conn, error) {
			conn, err := dial(ctx)
			if isShut(ctx, err) {
				err = syscall.ECONNREFUSED
			}
			return conn, err
		})
		if shut && job == 0 {
			conn = c.tryOwnPort(ctx, rank)
		}
		return conn, shut
	}
}

// detour is the wayBack of a rider whose relay reached rank 0 through the launcher.
func (c *Client) detour(ctx context.Context) (net.Conn, bool) {
	raw, err := c.cfg.Detour(ctx)
	if err != nil {
		return c.tryOwnPort(ctx, 0), isShut(ctx, err)
	}
	conn, err := c.greet(ctx, raw, 0, 0)
	if err != nil {
		return nil, false
	}
	return conn, false
}

// tryOwnPort is for a hub that has closed its meeting port, as it does just before
// the job ends. It returns nil if that does no better.
func (c *Client) tryOwnPort(ctx context.Context, rank int) net.Conn {
	c.mu.Lock()
	dial := c.hooks.Dial
	c.mu.Unlock()
	if dial == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, relayPatience(c.cfg.LostAfter)/2)
	defer cancel()
	raw, err := dial(ctx, rank)
	if err != nil {
		return nil
	}
	conn, err := c.greet(ctx, raw, c.Roster.Job, rank)
	if err != nil {
		return nil
	}
	return conn
}

// isShut reports whether a dial under ctx has failed as it does once a rank has
// ended, and not as in an outage.
func isShut(ctx context.Context, err error) bool {
	if err == nil || isOver(ctx) {
		return false
	}
	passing := []error{context.DeadlineExceeded, os.ErrDeadlineExceeded, syscall.ENETUNREACH, syscall.EHOSTUNREACH, syscall.EHOSTDOWN, syscall.EMFILE}
	return !slices.ContainsFunc(passing, func(target error) bool { return errors.Is(err, target) })
}

// isOver reports whether ctx has ended. A dial may notice its deadline before ctx does.
func isOver(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && time.Now().After(deadline)
}

// reached takes any new connection from a rank for a sign of its life.
func (h *hub) reached(rank int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[rank]; s != nil {
		s.watch.Answered()
	}
}
