package control

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"runtime"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// door is where the ranks of a host find each other before any has the roster: a
// Unix socket in Linux's abstract namespace. The first to come opens it and is the
// relay, until all have joined. A rank that finds anything amiss there dials rank 0
// itself, so whoever else takes the name gains nothing.
//
// A nil door is that of a rank which keeps none.
type door struct {
	listener net.Listener
	relay    *relay
	cancel   context.CancelFunc // ends the greetings
	opened   bool               // the relay is its rank's session's
}

// doorOf returns the door's name, and the job's number in greetings there. They are
// the same only for ranks that would be let into the same job, and have one host name.
func doorOf(cfg Config) (name string, job uint64) {
	mac := hmac.New(sha256.New, []byte(cfg.Secret))
	fmt.Fprintf(mac, "goclust door %d %q %q %d %d %t", frame.Version, cfg.Self.Offer.Host, cfg.Addrs, cfg.Size, cfg.LostAfter, cfg.Anchored)
	sum := mac.Sum(nil)
	return fmt.Sprintf("@goclust-door-%x", sum[:16]), binary.LittleEndian.Uint64(sum[16:]) | 1
}

// tryDoor returns the door if this rank is the first, or else opens its session
// through the rank that was. If it does neither, it may say what that rank found.
func (c *Client) tryDoor(ctx context.Context) (*door, error) {
	if runtime.GOOS != "linux" || c.cfg.BesideHub || c.cfg.Size < 3 {
		return nil, nil
	}
	name, job := doorOf(c.cfg)
	id := handshake.Identity{Secret: c.cfg.Secret, Job: job, Rank: c.cfg.Rank}
	for pause := time.Millisecond; pause < 100*time.Millisecond && ctx.Err() == nil; pause *= 2 {
		l, err := new(net.ListenConfig).Listen(ctx, "unix", name)
		if err == nil {
			return c.keepDoor(l, id), nil
		}
		conn, err := new(net.Dialer).DialContext(ctx, "unix", name)
		if err == nil {
			return nil, c.enterDoor(ctx, conn, id)
		}
		if !errors.Is(err, syscall.ECONNREFUSED) {
			break
		}
		time.Sleep(pause) // the first has the name, and is about to listen
	}
	return nil, nil
}

var errStranger = errors.New("another user is at the other end")

func (c *Client) keepDoor(l net.Listener, id handshake.Identity) *door {
	ctx, cancel := context.WithCancel(context.Background())
	d := &door{listener: l, relay: newRelay(c.cfg.LostAfter), cancel: cancel}
	c.lingering.Go(func() {
		handshake.Serve(l, func(conn net.Conn) {
			err := handshake.Guard(ctx, conn, func() error {
				if !handshake.SameUser(conn) {
					return errStranger
				}
				_, err := id.Server(conn)
				return err
			})
			if err == nil {
				w := newPlainWire(conn)
				defer w.close()
				d.relay.serve(w)
			}
		})
	})
	return d
}

// enterDoor waits until the relay has reached rank 0, and opens the session through
// it. Otherwise it returns the relay's last failure, if any.
func (c *Client) enterDoor(ctx context.Context, conn net.Conn, id handshake.Identity) (failure error) {
	w := newPlainWire(conn)
	patience := relayPatience(c.cfg.LostAfter)
	err := handshake.GuardFor(ctx, conn, patience, func() error {
		if !handshake.SameUser(conn) {
			return errStranger
		}
		return id.Client(conn, handshake.NoRank)
	})
	n := Notice{Kind: pulse}
	for err == nil && n.Kind == pulse {
		n, err = w.readWithin(ctx, patience)
		if n.Text != "" {
			failure = errors.New(n.Text)
		}
	}
	switch {
	case err != nil || n.Kind != aboard:
	case n.Relayed && c.cfg.Detour != nil:
		c.session = startUplink(w, c.cfg.Rank, c.cfg.LostAfter, true, c.detour)
		return nil
	case !n.Relayed && len(n.Addrs) == 1:
		dial := c.dialAt(n.Addrs[0])
		c.session = startUplink(w, c.cfg.Rank, c.cfg.LostAfter, false, c.wayBackTo(0, 0, dial))
		c.reachAt(c.session, 0, 0, dial)
		return nil
	}
	w.close()
	return failure
}

// explain tells those who wait why rank 0 has not been reached yet.
func (d *door) explain(failure error) {
	if d != nil {
		d.relay.explain(failure)
	}
}

// open lets those who wait, and those to come, ride on a session that was opened on conn.
func (d *door) open(u *uplink, conn net.Conn) {
	if d == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.relay, d.opened = d.relay, true
	d.relay.open(u.wire, Notice{Kind: aboard, Addrs: []string{conn.RemoteAddr().String()}, Relayed: u.tunneled})
}

// close gives up the name. Those who ride already stay.
func (d *door) close() {
	if d == nil {
		return
	}
	d.listener.Close()
	d.cancel()
	if !d.opened {
		d.relay.close()
	}
}
