package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

// run calls loop until it returns nil, or an error that is not the loss of a
// rank that the others can do without. The caller has the turn.
func (g *Group) run(ctx context.Context, loop func(context.Context) error) {
	for !g.ended {
		err := loop(ctx)
		g.ended = err == nil
		for err != nil && !g.ended {
			if loss := g.survivable(ctx, err); loss != nil {
				err = g.regroup(ctx, loss)
				continue
			}
			// The ranks may no longer be in step.
			g.ended, g.broken = true, err
			g.revoke(err)
		}
	}
	for _, m := range g.models {
		_ = m.rejoin() // its Comm has been revoked, unless it was about to end
	}
}

func (g *Group) revoke(cause error) {
	g.active = nil
	g.comm.Revoke(cause)
	for _, m := range g.models {
		m.revoke(cause)
	}
}

// blame returns the error of a model's steps if it concerns the whole group. Otherwise
// only that model ends.
func (g *Group) blame(ctx context.Context, m *Model, err error) error {
	if err == nil || g.single || ctx.Err() != nil || errors.Is(err, ranks.ErrRankLost) || stage.Health(ctx, g.comm) != nil {
		return err
	}
	m.revoke(err)
	m.dropWorker(ctx, err)
	if !g.leads {
		return nil
	}
	if g.active == m {
		g.active = nil
	}
	g.undisplace(m)
	g.ledger.remove(m)
	m.broken = true
	m.forGood.Store(true)
	m.Leader.Refuse(err)
	g.log().Error(fmt.Sprint(m.label(), "cannot carry on: ", err))
	return nil
}

var errCannotRegroup = errors.New("the other ranks cannot go on without it")

// survivable returns the loss behind an error, unless there is none or it is of
// rank 0. Within a stage, a loss elsewhere shows only as a revocation.
func (g *Group) survivable(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, errCannotRegroup) {
		return nil
	}
	for _, cause := range []error{stage.Health(ctx, g.comm), err} {
		if op, ok := errors.AsType[*ranks.OpError](cause); ok && errors.Is(cause, ranks.ErrRankLost) {
			if !g.leads && slices.ContainsFunc(op.Peers, g.isFirst) {
				return nil
			}
			return op.Err
		}
	}
	return nil
}

func (g *Group) isFirst(member ranks.Member) bool { return member.Rank == g.first.Rank }

// regroup makes the survivors of a loss the group. Their models are then arranged again.
func (g *Group) regroup(ctx context.Context, loss error) error {
	start := time.Now()
	g.epoch++
	g.revoke(loss)
	for _, m := range g.models {
		if g.leads && !m.broken {
			m.Leader.Pause()
		}
	}
	if err := g.shrink(ctx, loss); err != nil {
		return err
	}
	for _, m := range g.models {
		_ = m.rejoin() // it is overtaken
		m.dropWorker(ctx, loss)
	}
	if g.leads {
		g.displaceAll(&displacement{cause: loss, lost: true, since: start})
	}
	return g.callRoll(ctx, loss)
}

// A roll is what rank 0 holds. Loads and closes that a loss has cut short leave the
// others with more.
type roll struct {
	Group  int64
	Models []int64
}

func (g *Group) callRoll(ctx context.Context, cause error) error {
	mine := roll{Group: g.identity}
	for _, m := range g.models {
		mine.Models = append(mine.Models, m.id)
	}
	first, err := exchange.Broadcast(ctx, g.comm, mine, 0)
	if err != nil {
		return err
	}
	if first.Group != g.identity {
		return fmt.Errorf("%w; %w: several models were loaded on one Comm; load them through one Group", cause, errCannotRegroup)
	}
	for _, m := range slices.Clone(g.models) {
		if !slices.Contains(first.Models, m.id) {
			g.discard(ctx, m, cause)
		}
	}
	return nil
}

// shrink gives the group a Comm of the survivors.
func (g *Group) shrink(ctx context.Context, loss error) error {
	g.comm.Revoke(loss)
	job, err := g.job.Shrink(ctx)
	if err != nil {
		return fmt.Errorf("%w; %w: %w", loss, errCannotRegroup, err)
	}
	g.noteLost(job)
	if g.leads {
		g.publishLoss(loss)
	}
	if !g.isFirst(job.Member(0)) {
		err = fmt.Errorf("%w: it is %s, and %w", ranks.ErrRankLost, g.first, errCannotRegroup)
		return &ranks.OpError{Op: "Follow", Peers: g.lost, Err: err}
	}
	next := "sharing the models out among the rest"
	switch len(g.models) {
	case 0:
		next = "going on with the rest"
	case 1:
		next = "sharing the model out among the rest"
	}
	g.log().Warn(fmt.Sprintf("%v; %s", loss, next))
	g.job = job
	own, err := job.Split(ctx, 0, job.Rank())
	if err != nil {
		return err
	}
	_ = g.comm.Close(ctx) // it has failed
	g.comm = own
	return nil
}

// noteLost records who is not among the survivors: there may be more than the
// one whose loss was seen.
func (g *Group) noteLost(survivors *ranks.Comm) {
	next := 0
	for rank := range g.job.Size() {
		if member := g.job.Member(rank); next < survivors.Size() && survivors.Member(next).Rank == member.Rank {
			next++
		} else {
			g.lost = append(g.lost, member)
		}
	}
}
