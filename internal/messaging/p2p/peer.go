package p2p

import (
	"net"
	"slices"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/rdmalink"
)

// peer is the traffic with one rank, across all groups.
type peer struct {
	rank       int
	conn       link.Conn
	memory     memoryConn // conn again, if it is one
	ring       ringConn   // likewise
	connecting bool
	broken     bool
	direct     direct
	out        sender
	in         receiver
}

// memoryConn is a Conn that can be polled with no system call.
type memoryConn interface{ Ready(write bool) bool }

// pumpedConn is a Conn whose bytes are moved by other goroutines.
type pumpedConn interface{ Pumped() net.Conn }

func (p *peer) usable() bool { return p.conn != nil && !p.broken }

func (e *Engine) peer(rank int) *peer {
	if e.peers[rank] == nil {
		e.peers[rank] = &peer{
			rank: rank,
			out:  sender{credits: e.opts.Window, offered: make(map[uint64]*Request)},
			in:   receiver{allowed: e.opts.Window, accepted: make(map[uint64]*Request)},
		}
	}
	return e.peers[rank]
}

func (e *Engine) connect(p *peer) {
	p.connecting = true
	if p.rank == e.opts.Rank {
		e.use(p, new(selfConn))
	} else {
		e.opts.Job.Connect(p.rank)
	}
}

func (e *Engine) use(p *peer, conn link.Conn) {
	p.conn, p.connecting = conn, true
	p.memory, _ = conn.(memoryConn)
	p.ring, _ = conn.(ringConn)
	p.direct.link, _ = conn.(rdmalink.Link)
	if _, pumped := conn.(pumpedConn); pumped {
		e.opts.Polite = true
	}
	e.open = append(e.open, p)
}

// Attach hands over the connection to a rank, or the reason why there is none.
func (e *Engine) Attach(rank int, conn link.Conn, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(rank)
	switch {
	case err != nil:
		e.sever(p, err)
	case e.closed || p.broken:
		conn.Close()
	default:
		e.use(p, conn)
		e.flush(p)
		e.background.interrupt()
	}
}

// sever stops using a connection. Its descriptor stays open until Close,
// because the background goroutine may be polling it.
func (e *Engine) sever(p *peer, err error) {
	if p.broken || e.closed {
		return
	}
	p.broken = true
	e.open = slices.DeleteFunc(e.open, func(q *peer) bool { return q == p })
	e.cut(p)
	e.background.interrupt()
	e.opts.Job.Unreachable(p.rank, err)
}
