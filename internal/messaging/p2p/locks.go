package p2p

import "github.com/goclust/goclust/internal/messaging/stall"

// Locks tells stall reports of the locks that a group's members take on each other.
type Locks struct {
	// FirstTag and a member's rank add up to the tag of a receive from Any that waits for its lock.
	FirstTag int32

	// Holds reports whether this rank has a member's lock. It must not block.
	Holds func(member int) bool
}

// DescribeLocks has reports use locks until forget is called.
func (g *Group) DescribeLocks(locks Locks) (forget func()) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.services.locks == nil {
		e.services.locks = make(map[*Group]Locks)
	}
	e.services.locks[g] = locks
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.services.locks, g)
	}
}

// nameLock rewords the wait for r, if that is for a lock.
func (r *Request) nameLock(wait *stall.Wait) {
	g := r.group
	locks, described := g.engine.services.locks[g]
	if member := int(r.call.Tag - locks.FirstTag); described && r.member == Any && uint(member) < uint(len(g.members)) {
		wait.Lock = &stall.Lock{Group: g.id, Owner: g.members[member]}
		wait.Call, wait.OtherTag = wait.Lock.Call(), ""
	}
}

func (e *Engine) heldLocks() (held []stall.Lock) {
	for g, locks := range e.services.locks {
		for member, rank := range g.members {
			if locks.Holds(member) {
				held = append(held, stall.Lock{Group: g.id, Owner: rank})
			}
		}
	}
	return held
}
