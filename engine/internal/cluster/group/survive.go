package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/ranks"
)

// run calls orders until that returns nil, or an error that is not the loss of a
// rank that the others can do without. The caller has the turn.
func (g *Group) run(ctx context.Context, orders func(context.Context) error) {
	for !g.ended {
		err := orders(ctx)
		g.ended = err == nil
		err = g.survive(ctx, err)
		if err == nil {
			continue
		}
		g.ended = true
		if g.newcomer && !g.hasDeparted() && g.health(ctx) == nil {
			g.broken = err
			_ = g.depart(ctx) // its own failure is no reason for the others to end
		}
		if !g.hasDeparted() {
			// The ranks may no longer be in step.
			g.broken = err
			g.comm.Revoke(err)
		}
	}
}

// survive regroups for as long as there is an error and that can mend it.
func (g *Group) survive(ctx context.Context, err error) error {
	for err != nil {
		loss := g.survivable(ctx, err)
		if loss == nil {
			return err
		}
		err = g.shrink(ctx, loss)
		if err == nil {
			err = g.reform(ctx)
		}
	}
	return nil
}

var errCannotRegroup = errors.New("the other ranks cannot go on without it")

// survivable returns the loss behind an error, unless there is none or it is of rank 0.
func (g *Group) survivable(ctx context.Context, err error) *ranks.OpError {
	if ctx.Err() != nil || errors.Is(err, errCannotRegroup) || g.hasDeparted() {
		return nil
	}
	for _, cause := range []error{g.health(ctx), err} {
		if op, ok := errors.AsType[*ranks.OpError](cause); ok && errors.Is(cause, ranks.ErrRankLost) {
			if !g.leads && slices.ContainsFunc(op.Peers, g.isFirst) {
				return nil
			}
			return op
		}
	}
	return nil
}

// health returns the error with which the group's Comm has failed, if it has.
func (g *Group) health(ctx context.Context) error {
	if g.comm == nil {
		return nil
	}
	return stage.Health(ctx, g.comm)
}

func (g *Group) isFirst(member ranks.Member) bool { return member.Rank == g.first.Rank }

// shrink makes the survivors of a loss the job. The plans that need none of the lost go on
// answering meanwhile.
func (g *Group) shrink(ctx context.Context, loss *ranks.OpError) error {
	if g.comm != nil {
		g.comm.Revoke(loss.Err)
	}
	g.noteGone(loss.Peers, loss.Err)
	old := g.job.Load()
	job, err := old.Shrink(ctx)
	if err != nil {
		return fmt.Errorf("%w; %w: %w", loss.Err, errCannotRegroup, err)
	}
	// There may be more than the one whose loss was seen.
	gone := slices.DeleteFunc(membersOf(old), func(member ranks.Member) bool { return holds(job, member) })
	if !g.isFirst(job.Member(0)) {
		err = fmt.Errorf("%w: it is %s, and %w", ranks.ErrRankLost, g.first, errCannotRegroup)
		return &ranks.OpError{Op: "Follow", Peers: gone, Err: err}
	}
	g.noteGone(gone, nil)
	g.tellOfGone()
	g.adopt(job)
	return nil
}

func membersOf(c *ranks.Comm) []ranks.Member {
	members := make([]ranks.Member, c.Size())
	for rank := range members {
		members[rank] = c.Member(rank)
	}
	return members
}

func holds(c *ranks.Comm, member ranks.Member) bool {
	for rank := range c.Size() {
		if c.Member(rank).Rank == member.Rank {
			return true
		}
	}
	return false
}
