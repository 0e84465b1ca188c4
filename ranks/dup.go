package ranks

import (
	"context"
	"errors"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// Dup is a collective that returns a new Comm with the members of c, in their order.
// Either can be revoked or closed without the other.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	if t := c.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	dup, err := c.dup(ctx)
	return dup, c.group.Explain("Dup", err)
}

func (c *Comm) dup(ctx context.Context) (*Comm, error) {
	turn, err := c.group.Begin(ctx, &frame.Call{Collective: frame.Dup})
	if err != nil {
		return nil, err
	}
	defer turn.End()
	dup := c.newPart(c.members, "dup", turn.Seq())
	// No member may send on the new Comm before all of them know it.
	if err := turn.PassGate(ctx); err != nil {
		dup.Revoke(err) // others may have got through
		dup.release()
		return nil, err
	}
	return dup, nil
}

// StartDup begins a [Comm.Dup], and returns at once. The new Comm must not be used before
// the request is over. If that fails, Revoke and Release it.
func (c *Comm) StartDup() (*Comm, *Request) {
	request := new(Request)
	whole := p2p.RequestOf(request)
	if t := c.group.Trace; t != nil {
		call := t.Collective(0)
		defer call.End()
		whole.Trace(call.Flight())
	}
	turn, err := c.group.Begin(context.Background(), &frame.Call{Collective: frame.Dup})
	if err != nil {
		c.group.Refuse(whole, c.group.Explain("Dup", err))
		unborn := c.newPart(c.members, "unborn") // no other rank has it
		unborn.group.Fail(err)
		return unborn, request
	}
	dup := c.newPart(c.members, "dup", turn.Seq())
	turn.Continue(whole, new(p2p.Gate), 1)
	return dup, request
}

var errFork = errors.New("this Comm is a fork; make the call on the one that it came from")

// Fork returns a new Comm with the members of c, at once and with no communication. Its
// messages and collectives never meet those of c, so a library can keep its own apart
// from its caller's. Every member must make the same forks of c in the same order, and
// a fork of a fork counts as one of c.
//
// A Comm and its forks fail together, and cannot be revoked alone. A fork can be closed
// or released, and ends with c at the latest. Shrink, Grow, Survivors and Agree fail on it.
func (c *Comm) Fork() *Comm {
	g := c.group.Fork()
	fork := &Comm{handle: g.Handle(), group: g, job: c.job, members: c.members, perCore: c.perCore, lineage: new(lineage), spent: errFork}
	fork.lineage.current = fork
	fork.ballot.Store(g.ID())
	return fork
}
