package p2p

import (
	"slices"
	"time"
)

// A group that is still in use is looked at again after pauses between these two. To count
// its requests instead would cost every message something.
const (
	firstRetirePause = time.Millisecond
	lastRetirePause  = time.Second
)

// Retire is Release once this rank has nothing under way on the group or its forks. It
// does not wait for that.
func (g *Group) Retire() { g.retire(firstRetirePause) }

// retire does not expect the mutex.
func (g *Group) retire(pause time.Duration) {
	e := g.engine
	e.mu.Lock()
	busy := g.inUse()
	if busy {
		g.retiring = time.AfterFunc(pause, func() { g.retire(min(2*pause, lastRetirePause)) })
	}
	e.mu.Unlock()
	if !busy {
		g.Release()
	}
}

func (g *Group) inUse() bool {
	if g.err != nil {
		return false
	}
	for _, fork := range g.forks {
		if fork.inUse() {
			return true
		}
	}
	s := &g.collective
	if s.left.Load() != s.seq || len(s.active)+len(g.messages.posted.items())+len(s.unnumbered.posted.items()) > 0 {
		return true
	}
	return slices.ContainsFunc(g.members, func(rank int) bool {
		p := g.engine.peers[rank]
		return p != nil && p.carries(g)
	})
}

// carries reports whether a send of g, or a receive that has its message, is under way.
func (p *peer) carries(g *Group) bool {
	ours := func(r *Request) bool { return r != nil && r.group == g }
	card := p.offloads.rdma()
	for _, requests := range [...]map[uint64]*Request{p.out.offered, p.in.accepted, card.targets} {
		for _, r := range requests {
			if ours(r) {
				return true
			}
		}
	}
	return ours(p.out.current.source) || ours(p.in.request) || slices.ContainsFunc(p.held, ours) ||
		slices.ContainsFunc(card.accesses.items(), func(a access) bool { return ours(a.Request) }) ||
		slices.ContainsFunc(p.out.waiting.items(), func(f outgoing) bool { return ours(f.source) })
}
