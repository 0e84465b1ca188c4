package p2p

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// Shape is what every member knows alike about a group, and so may choose an
// algorithm by.
type Shape struct {
	Size    int
	Crowded bool // all on one host, where ranks outnumber cores

	SharedMemory bool // every member offers the shm link
}

// Group is a set of ranks with its own messages and its own collectives.
type Group struct {
	Trace *trace.Scope // nil unless the job is traced

	engine  *Engine
	id      uint64
	rank    int
	members []int // their ranks in the job
	shape   Shape

	err    error         // why it no longer works
	failed chan struct{} // closed once err is set
	broken atomic.Bool   // likewise, and quicker to ask

	messages   mailbox
	collective sequence
	shared     []byte // see Share
	voting     bool   // see EnterVote

	family
	retiring *time.Timer // see Retire
}

// Handle is embedded in a public type to let GroupOf reach its Group without
// adding to that type's API.
type Handle struct{ g *Group }

func (h Handle) p2pGroup() *Group { return h.g }

// Handle returns a Handle for g.
func (g *Group) Handle() Handle { return Handle{g} }

// GroupOf returns the Group of a value that embeds a Handle.
func GroupOf(holder interface{ p2pGroup() *Group }) *Group { return holder.p2pGroup() }

// comm is a ranks.Comm.
type comm interface {
	p2pGroup() *Group
	Revoke(cause error)
}

// Reject fails a collective whose arguments are wrong on this rank, and revokes c, whose
// other members would wait for it.
func Reject(c comm, op string, reason error) error {
	err := c.p2pGroup().Explain(op, reason)
	c.Revoke(err)
	return err
}

// NewGroup makes a group of members, this rank among them. Frames for an
// unknown group are dropped, so none may send on it before all have made it.
func (e *Engine) NewGroup(id uint64, members []int, shape Shape) *Group {
	g := e.blankGroup(id, slices.Index(members, e.opts.Rank), members, shape)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.groups[id] = g
	e.makeRoomFor(slices.Max(members))
	for _, rank := range members {
		if fault := e.faultOf(rank); fault != nil {
			g.fail(fault)
		}
	}
	if e.closed {
		g.release()
	}
	return g
}

func (e *Engine) blankGroup(id uint64, rank int, members []int, shape Shape) *Group {
	g := &Group{
		Trace:   e.opts.Trace.Scope(id, members),
		engine:  e,
		id:      id,
		rank:    rank,
		members: members,
		shape:   shape,
		failed:  make(chan struct{}),
	}
	g.root, g.collective.group, g.collective.turn.group = g, g, g
	return g
}

// ID returns the number that tells this group's frames from others.
func (g *Group) ID() uint64 { return g.id }

// Rank returns this rank's place in the group.
func (g *Group) Rank() int { return g.rank }

// Members returns the members' ranks in the job. The caller must not change it.
func (g *Group) Members() []int { return g.members }

// Shape returns the facts that all members share.
func (g *Group) Shape() Shape { return g.shape }

// Fallback is Job.Fallback for another member. A dead path shows once the pair has talked.
func (g *Group) Fallback(member int) string { return g.engine.opts.Job.Fallback(g.members[member]) }

// Failed returns a channel that is closed once the group no longer works.
func (g *Group) Failed() <-chan struct{} { return g.failed }

// Broken reports whether Err would return an error.
func (g *Group) Broken() bool { return g.broken.Load() }

// Err returns why the group no longer works, or nil.
func (g *Group) Err() error {
	if !g.broken.Load() {
		return nil
	}
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	return g.err
}

// Lost returns the members that are out of the job.
func (g *Group) Lost() (lost []int) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	for member, rank := range g.members {
		if member != g.rank && g.engine.faultOf(rank) != nil {
			lost = append(lost, member)
		}
	}
	return lost
}

// Explain returns the error that a user sees when op ends in err, or nil.
func (g *Group) Explain(op string, err error) error {
	if err == nil {
		return nil
	}
	return g.engine.opts.Job.Explain(op, err)
}

// Revoke fails the group on every member, unless it has already failed.
func (g *Group) Revoke(cause error) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.revokeFor(cause)
}

// Fail fails the group on this rank alone, for a cause that every member learns
// of by itself.
func (g *Group) Fail(err error) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.fail(err)
}

// Release ends this rank's use of the group and any forks.
func (g *Group) Release() {
	defer g.Quiesce()
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.release()
}

func (g *Group) release() {
	for _, fork := range g.forks {
		fork.release()
	}
	g.failAlone(ErrClosed)
	g.err = ErrClosed
	delete(g.engine.groups, g.id)
	delete(g.root.forks, g.id)
	if g.retiring != nil {
		g.retiring.Stop()
	}
}

func (g *Group) name(member int) string { return g.engine.opts.Job.Name(g.members[member]) }

func (g *Group) peer(member int) *peer { return g.engine.peer(g.members[member]) }

func (g *Group) mailbox(call *frame.Call) *mailbox {
	if call.Collective == frame.None {
		return &g.messages
	}
	return g.collective.mailbox(call.Seq)
}

func (g *Group) revokeFor(cause error) {
	fault := faultf(ErrRevoked, []int{g.members[g.rank]}, "%s gave up: %v", g.name(g.rank), cause)
	fault.Cause = cause
	g.revoke(fault)
}

func (g *Group) revoke(fault *Fault) {
	if g.err == nil {
		g.engine.opts.Job.Revoked(g.root.id, fault)
		g.fail(fault)
	}
}

// fail fails the group with its root and all of that one's forks.
func (g *Group) fail(err error) {
	if g.err != nil {
		return
	}
	g.root.failAlone(err)
	for _, fork := range g.root.forks {
		fork.failAlone(err)
	}
}

// failAlone finishes every request of the group with err, and lets go of their
// buffers. The connections stay good for other groups.
func (g *Group) failAlone(err error) {
	if g.err != nil {
		return
	}
	g.err = err
	g.broken.Store(true)
	close(g.failed)
	e := g.engine
	for _, rank := range g.members {
		if p := e.peers[rank]; p != nil {
			p.abandonSends(g)
			p.abandonReceives(g)
			p.offloads.abandon()
		}
	}
	g.messages.abandon(err)
	g.collective.abandon()
}

func (box *mailbox) abandon(err error) {
	for _, r := range box.posted.drain() {
		r.finish(err)
	}
	for _, m := range box.early.drain() {
		m.dispose()
	}
}
