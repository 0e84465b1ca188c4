package control

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/awake"
)

// LostError is the failure of a Join because a rank has ended.
type LostError struct {
	Text string
	// HungUp says that rank 0 has, without a word. It may only have given up on another.
	HungUp bool
}

func (e *LostError) Error() string { return e.Text }

// Join returns once every rank has called it. Rank 0 passes the listener that
// the others will find, and gives it up; they pass nil. The caller must then
// call Watch or Close.
func Join(ctx context.Context, cfg Config, listener net.Listener) (*Client, error) {
	config, err := tlsFor(cfg.Secret)
	if err != nil {
		if listener != nil {
			listener.Close()
		}
		return nil, err
	}
	if cfg.StallTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = awake.WithTimeout(ctx, cfg.StallTimeout)
		defer cancel()
	}
	if cfg.Dial == nil {
		cfg.Dial = handshake.Dial
	}
	if cfg.WatchEnds == nil {
		cfg.WatchEnds = func(context.Context, func(int, string)) {}
	}
	c := newClient(cfg, config)
	if cfg.Rank == 0 {
		c.hub.openLobby(listener)
	}
	if err := c.meet(ctx); err != nil {
		c.cancel()
		c.lingering.Wait()
		c.hub.close(flushTime)
		return nil, err
	}
	c.known = newFactLog(c.Roster.Members)
	if cfg.Rank != 0 {
		c.hub.mu.Lock()
		defer c.hub.mu.Unlock()
		c.hub.begin(&c.Roster)
	}
	return c, nil
}

func tlsFor(secret string) (*tls.Config, error) {
	config, err := handshake.TLS(secret)
	if err != nil {
		return nil, err
	}
	// A hub holds one handshake for each rank, and the default's lattice keys would
	// double their memory, for notices that are of no use once the job has ended.
	config.CurvePreferences = []tls.CurveID{tls.X25519}
	return config, nil
}

func (c *Client) meet(ctx context.Context) (err error) {
	var arrived atomic.Bool
	if c.cfg.StallAfter > 0 {
		defer time.AfterFunc(c.cfg.StallAfter, func() { c.warnOfWait(ctx, arrived.Load()) }).Stop()
	}
	searching, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if c.cfg.Rank == 0 {
		c.cfg.WatchEnds(searching, c.hub.callOff)
		c.session, err = c.openFirstSession(ctx, c.hub.connectSelf())
	} else {
		c.cfg.WatchEnds(searching, func(_ int, text string) { giveUp(&LostError{Text: text}) })
		var d *door
		d, err = c.reachFirstHub(ctx, searching, giveUp)
		giveUp(nil)
		defer d.close()
	}
	if err != nil {
		return err
	}
	arrived.Store(true)
	if err = c.awaitRoster(ctx); err != nil {
		c.session.close()
	}
	return err
}

// reachFirstHub opens the session, through a relay if one is at this host's door.
// If this rank is the first there, it returns the door.
func (c *Client) reachFirstHub(ctx, searching context.Context, giveUp func(error)) (*door, error) {
	d, failure := c.tryDoor(searching)
	if c.session != nil {
		return nil, nil
	}
	conn, err := c.findFirstHub(ctx, searching, giveUp, d, failure)
	if err == nil {
		c.session, err = c.openFirstSession(ctx, conn)
	}
	if err == nil {
		d.open(c.session, conn)
	}
	return d, err
}

func (c *Client) openFirstSession(ctx context.Context, conn net.Conn) (*uplink, error) {
	u, err := c.openSession(ctx, conn, 0, 0, c.dialAt(conn.RemoteAddr().String()))
	switch {
	case err == nil:
		return u, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("cannot join rank 0: %w", ctx.Err())
	}
	return nil, &LostError{Text: "rank 0 " + errEnded.Error(), HungUp: true}
}

func (c *Client) dialAt(addr string) dialFunc {
	return func(ctx context.Context) (net.Conn, error) { return c.cfg.Dial(ctx, addr) }
}

// warnOfWait leaves it to rank 0 to speak for all the ranks that have reached it.
func (c *Client) warnOfWait(ctx context.Context, arrived bool) {
	var text string
	if c.cfg.Rank == 0 {
		text = c.hub.awaited()
	} else if !arrived {
		text = fmt.Sprintf("%s cannot reach rank 0 at %s; check that it has started and called Join, and firewalls",
			stall.Name(c.cfg.Rank, c.cfg.Self.Offer.Host), strings.Join(c.cfg.Addrs, ","))
	}
	if text != "" {
		c.cfg.Logger.WarnContext(ctx, fmt.Sprintf("Join has waited %v: %s", c.cfg.StallAfter, text))
	}
}

// greet secures a connection to the hub of a rank, and closes it if that fails.
func (c *Client) greet(ctx context.Context, raw net.Conn, job uint64, rank int) (*tls.Conn, error) {
	conn := tls.Client(raw, c.hub.tls)
	return conn, handshake.GuardFor(ctx, raw, handshake.Patience(c.cfg.LostAfter), func() error {
		return handshake.Identity{Secret: c.cfg.Secret, Job: job, Rank: c.cfg.Rank}.Client(conn, rank)
	})
}

// findFirstHub keeps trying, and looks names up again each time: rank 0 may start last.
// It calls giveUp, which ends searching, so that one silent address does not hide what
// settles the matter. failure is that of a relay which has tried before, if any.
func (c *Client) findFirstHub(ctx, searching context.Context, giveUp func(error), d *door, failure error) (net.Conn, error) {
	try := func(ctx context.Context, addr string) (net.Conn, error) {
		raw, err := c.cfg.Dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		conn, err := c.greet(ctx, raw, 0, 0)
		if errors.Is(err, handshake.ErrRefused) && conn.ConnectionState().HandshakeComplete { // it has the secret
			giveUp(fmt.Errorf("cannot join rank 0 at %s: %w", addr, err))
		}
		return conn, err
	}
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		conn, err := handshake.Race(searching, c.cfg.Addrs, try)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, handshake.ErrRefused):
			return nil, fmt.Errorf("cannot join rank 0 at %w", err)
		case failure == nil || !isOver(ctx): // an attempt that was cut short says less
			failure = err
			d.explain(err)
		}
		select {
		case <-time.After(pause):
		case <-searching.Done():
			if ctx.Err() == nil {
				return nil, context.Cause(searching)
			}
			return nil, fmt.Errorf("cannot reach rank 0 (%s); check GOCLUST_ADDR, that rank 0 runs, and firewalls: %w", failure.Error(), ctx.Err())
		}
	}
}

// awaitRoster waits for the roster. If ctx ends first it calls the job off through the
// hub, so that every rank learns who was missing.
func (c *Client) awaitRoster(ctx context.Context) error {
	s := c.session
	s.post(Notice{Kind: join, Size: c.cfg.Size, LostAfter: c.cfg.LostAfter, Anchored: c.cfg.Anchored, Member: &c.cfg.Self, Relayed: s.isTunneled()})
	answered := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		s.post(Notice{Kind: impatient})
		select {
		case <-answered:
		case <-time.After(flushTime):
			s.hangUp()
		}
	})
	n, err := s.next()
	close(answered)
	interrupted := !stop() || ctx.Err() != nil
	switch {
	case err != nil && interrupted:
		return fmt.Errorf("rank 0 did not say which ranks it still waits for; check that it runs: %w", ctx.Err())
	case err != nil:
		return &LostError{Text: "rank 0 " + err.Error(), HungUp: errors.Is(err, errEnded)}
	case n.Kind == refused && len(n.Ranks) > 0:
		return &LostError{Text: n.Text}
	case n.Kind == refused && interrupted:
		return fmt.Errorf("%s: %w", n.Text, ctx.Err())
	case n.Kind == refused:
		return errors.New(n.Text)
	case n.Roster == nil || len(n.Roster.Members) != c.cfg.Size:
		return fmt.Errorf("rank 0 sent %q in place of the roster; run one build on every host", n.Kind)
	}
	c.Roster = *n.Roster
	return nil
}
