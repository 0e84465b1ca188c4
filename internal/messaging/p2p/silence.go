package p2p

import (
	"fmt"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
)

// silence follows each peer that has not acknowledged what was sent to it.
type silence map[*peer]*outage.Watch

// tcpState is what the kernel says of a socket.
type tcpState struct {
	retrying  bool // it has had to send something again
	sinceAck  time.Duration
	localPort uint16 // if it is retrying
}

// CheckLinks reports through Job.Unreachable each TCP link whose far host has
// acknowledged nothing for limit, though there was something to acknowledge.
// Heartbeats cannot see that: they go to the hub, not between each pair. It
// returns, by rank, the Watches of those that the caller must now Ask. port is
// where this rank listens. For period, see Waits.
func (e *Engine) CheckLinks(period, limit time.Duration, port uint16) (missed map[int]*outage.Watch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var silent silence
	for _, p := range e.open {
		if p.memory != nil {
			continue
		}
		state := p.tcpState()
		if !state.retrying {
			continue
		}
		watch := e.silent[p]
		if watch == nil || state.sinceAck < watch.Silent() {
			watch = outage.NewWatch(limit, period)
		}
		if state.localPort == port {
			watch.CannotAsk() // the peer dialled, and a firewall may keep us from dialling it
		}
		if silent == nil {
			silent, missed = make(silence), make(map[int]*outage.Watch)
		}
		silent[p] = watch
	}
	e.silent = silent
	for p, watch := range silent {
		switch state, _ := watch.Check(); state {
		case outage.Lost:
			p.disconnect(fmt.Errorf("nothing sent was acknowledged for %v", limit))
		case outage.Missed:
			missed[p.rank] = watch
		case outage.Present:
		}
	}
	return missed
}

// tcpState asks the socket that carries p's bytes to its host.
func (p *peer) tcpState() (state tcpState) {
	pumped, ok := p.conn.(pumpedConn)
	if !ok {
		fd, _, _ := p.conn.Watch(false)
		return tcpStateOf(fd)
	}
	if socket, ok := pumped.Pumped().(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { state = tcpStateOf(int(fd)) }) // a closed one is not retrying
		}
	}
	return state
}
