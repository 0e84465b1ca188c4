package p2p

import (
	"context"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// Meet is a whole collective, in which members only wait for each other and
// agree on its name.
func (g *Group) Meet(ctx context.Context, name frame.Collective) error {
	turn, err := g.Begin(ctx, &frame.Call{Collective: name})
	if err != nil {
		return err
	}
	defer turn.End()
	return turn.Barrier(ctx)
}

// Barrier returns once every member has called it. It goes through rank 0 where
// ranks share cores, as the collectives there do, and so opens no connections
// of its own. Collectives in the background end first, on every member, so the
// group may be released after it.
func (c *Collective) Barrier(ctx context.Context) error {
	g := c.group
	g.collective.awaitStarted(ctx)
	if !g.shape.Crowded && len(g.members) > treeBarrierAbove {
		return c.barrierByTree(ctx)
	}
	if !g.shape.Crowded {
		_, err := c.Disseminate(ctx, nil)
		return err
	}
	if g.rank != 0 {
		c.Send(0, nil)
		c.Recv(0, nil, Fold{})
		return c.Wait(ctx)
	}
	for peer := 1; peer < len(g.members); peer++ {
		c.Recv(peer, nil, Fold{})
	}
	if err := c.Wait(ctx); err != nil {
		return err
	}
	for peer := 1; peer < len(g.members); peer++ {
		c.Send(peer, nil)
	}
	return c.Wait(ctx)
}

// treeBarrierAbove is the size from which the links that dissemination opens, several
// for each member, cost more than a tree's second pass does.
const treeBarrierAbove = 32

// barrierByTree goes up a binomial tree and down again, on one link for each member.
func (c *Collective) barrierByTree(ctx context.Context) error {
	rank, size := c.group.rank, len(c.group.members)
	isChild := func(step int) bool { return rank&step == 0 && rank+step < size }
	for step := 1; isChild(step); step *= 2 {
		c.Recv(rank+step, nil, Fold{})
	}
	if err := c.Wait(ctx); err != nil {
		return err
	}
	if rank != 0 {
		parent := rank & (rank - 1)
		c.Send(parent, nil)
		c.Recv(parent, nil, Fold{})
		if err := c.Wait(ctx); err != nil {
			return err
		}
	}
	for step := 1; isChild(step); step *= 2 {
		c.Send(rank+step, nil)
	}
	return c.Wait(ctx)
}

// Disseminate returns every member's own, from this rank's on and wrapping
// around, and so is a barrier too. Each round doubles what a member knows.
func (c *Collective) Disseminate(ctx context.Context, own []byte) ([]byte, error) {
	rank, size := c.group.rank, len(c.group.members)
	all := make([]byte, size*len(own))
	copy(all, own)
	for known := 1; known < size; known *= 2 {
		n := min(known, size-known) * len(own)
		c.Send((rank-known+size)%size, all[:n])
		c.Recv((rank+known)%size, all[known*len(own):][:n], Fold{})
		if err := c.Wait(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}
