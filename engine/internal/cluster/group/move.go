package group

import (
	"context"
	"fmt"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

// move is a collective that brings the shares of a new plan to the ranks' disks while the
// old one answers, and then switches. watched ends with the arrangement's Comm.
func (m *Model) move(ctx, watched context.Context, s *Status) error {
	next, err := m.newShare(watched, s)
	var fetched *transfer.Prefetched
	if err == nil {
		// A rank that has no disk is not worth a longer pause, unless it works already.
		fetched, err = m.Weights.Prefetch(watched, m.comm, m.parts(s), m.works, m.group.needsLinks)
	}
	switch {
	case err != nil:
	case fetched.Borrows:
		err = m.switchTo(watched, m.comm, next, s, fetched)
	default:
		// From here on, only the new plan's ranks can hold it up.
		m.closeComm(ctx, nil)
		if next != nil {
			watched, stop := stage.Watch(ctx, next.comm)
			err = m.switchTo(watched, next.comm, next, s, fetched)
			stop()
		}
	}
	if err == nil && next == nil {
		// The old share follows the steps until rank 0 ends them.
		m.closeComm(ctx, nil)
		return nil
	}
	return m.commit(ctx, next, s, err)
}

// needsLinks reports whether steps may be waiting for sums. Only rank 0 can rule that out.
func (g *Group) needsLinks() bool { return !g.leads || g.ledger.anySums() }

// switchTo is a collective that frees the old shares, and only then loads the new ones.
func (m *Model) switchTo(ctx context.Context, c *ranks.Comm, next *share, s *Status, fetched *transfer.Prefetched) error {
	if err := exchange.FirstLeavesLast(ctx, c); err != nil {
		return err
	}
	if m.group.leads {
		if err := m.pause(ctx, s); err != nil {
			return err
		}
	}
	if err := collectives.Barrier(ranks.Idle(ctx), c); err != nil {
		return err
	}
	m.dropShare(ctx, errLoadingAgain)
	return m.Weights.Switch(ctx, c, fetched, func() error { return next.load(ctx, m, s) })
}

// pause is rank 0's point of no return. It ends the old plan, and makes room for the new one.
func (m *Model) pause(ctx context.Context, s *Status) error {
	g, a := m.group, m.aside
	if err := m.checkTexts(s.Plan); err != nil {
		return err
	}
	if g.keepsRanks.Load() {
		a.abandon()
	}
	if !a.phase.CompareAndSwap(preparing, switching) {
		return errOvertaken
	}
	g.errands.nudge()
	m.dropShare(ctx, errLoadingAgain)
	a.paused = time.Now()
	g.ledger.moveIn(m, a.claim)
	g.loop.do(g.loop.divideMemory)
	return nil
}

// checkTexts refuses a plan that would cut an open text short, where the old one would not.
func (m *Model) checkTexts(p *plan.Plan) error {
	open := m.Leader.Longest()
	if open > 0 && p.Context < min(m.Status().Plan.Context, open+plan.RoomToGoOn) {
		return fmt.Errorf("%w: an open text has %d tokens, and there would be room for %d", plan.ErrNoRoom, open, p.Context)
	}
	return nil
}
