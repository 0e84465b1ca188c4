package p2p

import (
	"net"
	"slices"

	"github.com/goclust/goclust/internal/link"
)

// peer is the traffic with one rank, across all groups.
type peer struct {
	engine     *Engine
	rank       int
	conn       link.Conn
	memory     memoryConn // conn again, if it is one
	ring       ringConn   // likewise
	connecting bool
	broken     bool
	out        sender
	in         receiver
	offloads   offloads
	held       []*Request // see hold
}

// memoryConn is a Conn that can be polled with no system call.
type memoryConn interface{ Ready(write bool) bool }

// pumpedConn is a Conn whose bytes are moved by other goroutines.
type pumpedConn interface{ Pumped() net.Conn }

func (p *peer) usable() bool { return p.conn != nil && !p.broken }

// lost reports whether either end has left the job.
func (p *peer) lost() bool {
	e := p.engine
	return e.closed || e.gone[p.rank] != nil || e.gone[e.opts.Rank] != nil
}

func (e *Engine) peer(rank int) *peer {
	if e.peers[rank] == nil {
		e.peers[rank] = newPeer(e, rank)
	}
	return e.peers[rank]
}

// makeRoomFor lengthens peers, which stays a slice for the sake of short messages.
func (e *Engine) makeRoomFor(rank int) {
	if missing := rank + 1 - len(e.peers); missing > 0 {
		e.peers = append(e.peers, make([]*peer, missing)...)
	}
}

func newPeer(e *Engine, rank int) *peer {
	p := &peer{
		engine: e,
		rank:   rank,
		out:    sender{credits: e.opts.Window, offered: make(map[uint64]*Request)},
		in:     receiver{allowed: e.opts.Window, accepted: make(map[uint64]*Request)},
	}
	p.offloads = newOffloads(p)
	return p
}

func (p *peer) connect() {
	p.connecting = true
	if opts := &p.engine.opts; p.rank == opts.Rank {
		p.use(new(selfConn))
	} else {
		opts.Job.Connect(p.rank)
	}
}

func (p *peer) use(conn link.Conn) {
	e := p.engine
	p.conn, p.connecting = p.offloads.attach(conn), true
	p.memory, _ = conn.(memoryConn)
	p.ring, _ = conn.(ringConn)
	if _, pumped := conn.(pumpedConn); pumped {
		e.opts.YieldToGoroutines = true
	}
	e.open = append(e.open, p)
}

// Attach hands over the connection to a rank, or the reason why there is none.
func (e *Engine) Attach(rank int, conn link.Conn, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.makeRoomFor(rank)
	p := e.peer(rank)
	switch {
	case err != nil:
		p.disconnect(err)
	case e.closed || p.broken:
		conn.Close()
	default:
		p.use(conn)
		p.flush()
		e.background.interrupt()
	}
}

// disconnect gives up a connection that has failed, and tells the job.
func (p *peer) disconnect(err error) {
	if p.broken || p.engine.closed {
		return
	}
	p.stopUsing()
	p.offloads.abandon()
	p.engine.opts.Job.Unreachable(p.rank, err)
}

// stopUsing leaves the connection's descriptor open until Close or Forget, so that
// the other end does not take this rank for the one at fault.
func (p *peer) stopUsing() {
	e := p.engine
	p.broken = true
	e.open = slices.DeleteFunc(e.open, func(q *peer) bool { return q == p })
	e.background.interrupt()
}
