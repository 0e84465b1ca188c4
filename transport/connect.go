package transport

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
)

var errUnknownRank = errors.New("it is not in the job")

func (e *endpoint) Connect(peer int) {
	e.wg.Go(func() {
		p := e.peer(peer)
		if p == nil {
			e.deliver(peer, nil, errUnknownRank)
			return
		}
		conn, route, err := e.dial(e.ctx, p, e.identity, redial)
		if err == nil {
			if route == relayed { // only this dial tries hard enough to tell a wall from an outage
				e.walled.Store(p.offer.Host, true)
			}
			err = e.settle(p, conn, route)
		}
		if err != nil && !p.joined.Load() {
			e.deliver(peer, nil, err)
		}
	})
}

// controlMark is added to the rank in a greeting, so that admit can tell a
// connection of the control plane from a link.
const controlMark = 1 << 30

func (e *endpoint) DialControl(ctx context.Context, peer int) (net.Conn, error) {
	p := e.peer(peer)
	if p == nil {
		return nil, errUnknownRank
	}
	identity := e.identity
	identity.Rank += controlMark
	conn, _, err := e.dial(ctx, p, identity, handshake.Dial) // its callers try again themselves
	return conn, err
}

// The bytes with which two ranks settle on a connection.
const (
	drop     byte = iota
	keep          // from a dialler: it came directly
	relayed       // from a dialler: it came through the relay
	admitted      // never sent: this rank did not dial
)

// tlsHandshake is the first byte of TLS. That of a rank's greeting is a letter.
const tlsHandshake = 0x16

func (e *endpoint) admit(conn net.Conn) {
	var peer int
	var newcomer bool
	var whole net.Conn
	err := handshake.GuardFor(e.ctx, conn, e.patience(), func() (err error) {
		var first byte
		if first, whole, err = handshake.Peek(conn); err != nil {
			return err
		}
		newcomer = first == tlsHandshake && e.job.Newcomer != nil
		if !newcomer {
			peer, err = e.identity.Server(whole)
		}
		return err
	})
	switch p := e.peer(peer); {
	case err != nil: // GuardFor has closed it
	case newcomer:
		e.job.Newcomer(whole)
	case peer >= controlMark && e.job.Control != nil:
		e.job.Control(conn)
	case p == nil || p == e.self:
		conn.Close()
	default:
		_ = e.settle(p, conn, admitted) // the rank that dialled reports it
	}
}

// settle leaves a pair with one connection, though both ranks may dial at once
// and reach each other at several addresses. A dialler proposes the winner of
// its race, and the lower rank keeps the first proposal that it sees.
func (e *endpoint) settle(p *peerState, conn net.Conn, route byte) error {
	joined := &p.joined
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
		if e.job.Rank > p.rank {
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
		opened, err = e.open(p, conn, route == relayed)
	}
	e.deliver(p.rank, opened, err)
	return nil
}
