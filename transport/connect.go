package transport

import (
	"context"
	"io"
	"net"
	"sync/atomic"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
)

func (e *endpoint) Connect(peer int) {
	e.wg.Go(func() {
		conn, route, err := e.dial(e.ctx, peer, e.identity, redial)
		if err == nil {
			if route == relayed { // only this dial tries hard enough to tell a wall from an outage
				e.walled.Store(e.job.Offers[peer].Host, true)
			}
			err = e.settle(peer, conn, route)
		}
		if err != nil && !e.peers[peer].joined.Load() {
			e.deliver(peer, nil, err)
		}
	})
}

func (e *endpoint) DialControl(ctx context.Context, peer int) (net.Conn, error) {
	identity := e.identity
	identity.Rank += len(e.peers)                               // how admit tells it from a link
	conn, _, err := e.dial(ctx, peer, identity, handshake.Dial) // its callers try again themselves
	return conn, err
}

// The bytes with which two ranks settle on a connection.
const (
	drop     byte = iota
	keep          // from a dialler: it came directly
	relayed       // from a dialler: it came through the relay
	admitted      // never sent: this rank did not dial
)

func (e *endpoint) admit(conn net.Conn) {
	var peer int
	err := handshake.GuardFor(e.ctx, conn, e.patience(), func() (err error) {
		peer, err = e.identity.Server(conn)
		return err
	})
	switch {
	case err != nil: // GuardFor has closed it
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
	err := handshake.GuardFor(e.ctx, conn, e.patience(), func() (err error) {
		if route == admitted {
			_, err = io.ReadFull(conn, word)
		} else {
			_, err = conn.Write(word)
		}
		route = word[0]
		if err != nil {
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
