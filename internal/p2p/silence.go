package p2p

import (
	"fmt"
	"syscall"
	"time"
)

// silence is how long what was sent to each peer has gone unacknowledged.
type silence map[*peer]*stopwatch

// CheckLinks reports through Job.Unreachable each TCP link whose far host has
// acknowledged nothing for limit, though there was something to acknowledge.
// Heartbeats cannot see that: they go to the hub, not between each pair. For
// period, see Waits.
func (e *Engine) CheckLinks(period, limit time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var silent silence
	for _, p := range e.open {
		if p.memory != nil {
			continue
		}
		if sinceAck, retrying := p.unacknowledged(); retrying {
			watch := e.silent[p]
			if watch == nil || sinceAck < watch.elapsed {
				watch = new(stopwatch)
			}
			if silent == nil {
				silent = make(silence)
			}
			silent[p] = watch
		}
	}
	e.silent = silent
	for p, watch := range silent {
		if watch.advance(2*period) >= limit-period {
			e.sever(p, fmt.Errorf("nothing sent was acknowledged for %v", limit))
		}
	}
}

// unacknowledged asks the socket that carries p's bytes to its host.
func (p *peer) unacknowledged() (sinceAck time.Duration, retrying bool) {
	pumped, ok := p.conn.(pumpedConn)
	if !ok {
		fd, _, _ := p.conn.Watch(false)
		return unacknowledged(fd)
	}
	if socket, ok := pumped.Pumped().(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { sinceAck, retrying = unacknowledged(int(fd)) }) // a closed one is no such case
		}
	}
	return sinceAck, retrying
}
