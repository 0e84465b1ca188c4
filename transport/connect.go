package transport

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/handshake"
	"github.com/goclust/goclust/internal/link"
)

// relayAfter is how long a host may ignore a dial before the relay is used. It
// allows for one lost packet.
const relayAfter = 3 * time.Second

func (e *endpoint) Connect(peer int) {
	e.wg.Go(func() {
		conn, route, err := e.dial(e.ctx, peer, e.identity)
		if err == nil {
			err = e.settle(peer, conn, route)
		}
		if err != nil && !e.peers[peer].joined.Load() {
			e.deliver(peer, nil, err)
		}
	})
}

func (e *endpoint) DialControl(ctx context.Context, peer int) (net.Conn, error) {
	identity := e.identity
	identity.Rank += len(e.peers) // how admit tells it from a link
	conn, _, err := e.dial(ctx, peer, identity)
	return conn, err
}

// The bytes with which two ranks settle on a connection.
const (
	drop     byte = iota
	keep          // from a dialler: it came directly
	relayed       // from a dialler: it came through the relay
	admitted      // never sent: this rank did not dial
)

// dial reaches peer directly or else through the relay, and says which.
func (e *endpoint) dial(ctx context.Context, peer int, as handshake.Identity) (conn net.Conn, route byte, err error) {
	ours, theirs := e.offer(), e.job.Offers[peer]
	race := func(addrs []string, open func(context.Context, string) (net.Conn, error)) (net.Conn, error) {
		return handshake.Race(ctx, addrs, func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := open(ctx, addr)
			if err != nil {
				return nil, err
			}
			return conn, handshake.Guard(ctx, conn, func() error { return as.Client(conn, peer) })
		})
	}
	within := func(limit time.Duration) (net.Conn, error) {
		return race(candidates(ours, theirs), func(ctx context.Context, addr string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			return handshake.Dial(ctx, addr)
		})
	}
	if e.job.Relay == nil || ours.Host == theirs.Host || !slices.Contains(common(ours, theirs), "mux") {
		conn, err = within(max(cmp.Or(e.job.LostAfter, handshake.Timeout), relayAfter))
		return conn, keep, err
	}
	direct, _ := e.walled.Load(theirs.Host)
	if direct == nil {
		if conn, direct = within(relayAfter); direct == nil {
			return conn, keep, nil
		}
	}
	conn, err = race(candidates(theirs, theirs)[:1], func(ctx context.Context, addr string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, handshake.Timeout)
		defer cancel()
		return e.job.Relay(ctx, peer, addr)
	})
	if err != nil {
		return nil, 0, fmt.Errorf("%v, and through the launcher %w", direct, err)
	}
	e.walled.Store(theirs.Host, direct)
	return conn, relayed, nil
}

func (e *endpoint) admit(conn net.Conn) {
	var peer int
	err := handshake.Guard(e.ctx, conn, func() (err error) {
		peer, err = e.identity.Server(conn)
		return err
	})
	switch {
	case err != nil: // Guard has closed it
	case peer >= len(e.peers) && e.job.Control != nil:
		e.job.Control(conn)
	case peer >= len(e.peers) || peer == e.job.Rank:
		conn.Close()
	default:
		_ = e.settle(peer, conn, admitted) // the rank that dialled reports it
	}
}

// peerState is what an endpoint remembers of its connection to one rank.
type peerState struct {
	joined  atomic.Bool
	link    atomic.Pointer[string] // nil until it is open
	refusal atomic.Pointer[string] // why it is not rdma, which was tried
}

// settle leaves a pair with one connection, though both ranks may dial at once
// and reach each other at several addresses. A dialler proposes the winner of
// its race, and the lower rank keeps the first proposal that it sees.
func (e *endpoint) settle(peer int, conn net.Conn, route byte) error {
	joined := &e.peers[peer].joined
	word := []byte{route}
	claimed := false
	err := handshake.Guard(e.ctx, conn, func() (err error) {
		if route == admitted {
			_, err = io.ReadFull(conn, word)
		} else {
			_, err = conn.Write(word)
		}
		if route = word[0]; err != nil {
			return err
		}
		if e.job.Rank > peer {
			_, err = io.ReadFull(conn, word)
			claimed = err == nil && word[0] == keep && !joined.Swap(true)
			return err
		}
		word[0] = drop
		if claimed = !joined.Swap(true); claimed {
			word[0] = keep
		}
		_, err = conn.Write(word)
		return err
	})
	if !claimed {
		conn.Close()
		return err
	}
	var opened link.Conn
	if err == nil {
		opened, err = e.open(peer, conn, route == relayed)
	}
	e.deliver(peer, opened, err)
	return nil
}
