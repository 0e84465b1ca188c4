package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// abandon fails what it can of failed groups' requests.
func (o *rdmaOffload) abandon() {
	p := o.peer
	if o.link == nil && len(o.reached) == 0 {
		return
	}
	if o.link != nil && !o.stopped && (p.broken || p.lost()) {
		o.cut()
	}
	for g, remote := range o.reached {
		if g.err != nil && remote.asking != nil {
			remote.asking.finish(g.err)
			remote.asking = nil
		}
	}
	for _, a := range o.accesses.drain() {
		if a.group.err != nil {
			o.endAccess(a, a.group.err)
		} else {
			o.accesses.push(a)
		}
	}
	o.tidy()
	p.flush()
	if p.out.backlog() {
		p.engine.background.interrupt()
	}
}

// cut stops the card, so that no request need be held for it.
func (o *rdmaOffload) cut() {
	o.peer.stopUsing()
	o.link.Abort()
	o.stopped = true
	for group := range o.granted {
		o.unshare(group)
	}
}

// tidy does what has waited for failed groups' requests to end, or the link to.
func (o *rdmaOffload) tidy() {
	p := o.peer
	o.tidyDue = false
	for id, r := range o.targets {
		if o.stopped && r.group.err != nil {
			delete(o.targets, id)
			r.finish(r.group.err)
		}
	}
	for g := range o.reached {
		if g.err != nil && !o.holds(g) {
			delete(o.reached, g)
			p.out.waiting.push(outgoing{header: g.header(frame.Quit, frame.Call{})})
		}
	}
	p.engine.released.Broadcast()
}

// holds reports whether either card may be at a buffer of g.
func (o *rdmaOffload) holds(g *Group) bool {
	for _, r := range o.targets {
		if r.group == g {
			return true
		}
	}
	for r := range o.tickets {
		if r.group == g {
			return true
		}
	}
	return false
}

// Quiesce returns once no card uses a buffer of the group, which has failed. That
// takes a round trip, or at worst as long as it takes to lose the peer.
func (g *Group) Quiesce() { g.waitWhile(func(o *rdmaOffload) bool { return o.holds(g) }) }

// waitWhile takes the mutex, and sleeps while busy is true of any member.
func (g *Group) waitWhile(busy func(*rdmaOffload) bool) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, rank := range g.members {
		for p := e.peers[rank]; p != nil && busy(p.offloads.rdma()); {
			e.background.parked++
			e.handOver()
			e.released.Wait()
			e.unpark(1)
		}
	}
}
