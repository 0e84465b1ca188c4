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
