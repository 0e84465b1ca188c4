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
	if g.shape.Crowded || len(g.members) > treeBarrierAbove {
		return c.PassGate(ctx)
	}
	_, err := c.Disseminate(ctx, nil)
	return err
}

// treeBarrierAbove is the size from which the links that dissemination opens, several
// for each member, cost more than a tree's second pass does.
const treeBarrierAbove = 32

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
