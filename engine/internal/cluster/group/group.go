// Package group owns the ranks that run a model: their memory, threads and
// accelerators, what each holds, and regrouping when one is lost.
package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/ranks"
)

// Resources say what this rank may use. Zero values choose the defaults.
type Resources struct {
	Device  string // in lower case
	Threads int
	Memory  int64
}

// A Group is the ranks as one of them sees them.
type Group struct {
	Resources
	logger *slog.Logger
	leads  bool // this is rank 0
	first  ranks.Member

	job         *ranks.Comm // the caller's, or what has replaced it
	comm        *ranks.Comm // of the same ranks, for the group's messages
	lost        []ranks.Member
	accelerator accelerator.Accelerator // or nil
}

// Form is a collective of the ranks of c.
func Form(ctx context.Context, c *ranks.Comm, r Resources, logger *slog.Logger) (*Group, error) {
	// A Comm of its own keeps the group's messages apart from the caller's.
	own, err := c.Split(ctx, 0, c.Rank())
	if err != nil {
		return nil, err
	}
	return &Group{Resources: r, logger: cmp.Or(logger, slog.Default()), leads: c.Rank() == 0, first: c.Member(0), job: c, comm: own}, nil
}

// Comm returns the ranks that there are now.
func (g *Group) Comm() *ranks.Comm { return g.comm }

// log is silent on all ranks but 0.
func (g *Group) log() *slog.Logger {
	if !g.leads {
		return slog.New(slog.DiscardHandler)
	}
	return g.logger
}

func (g *Group) close(ctx context.Context) (err error) {
	if g.accelerator != nil {
		err = g.accelerator.Close()
	}
	return cmp.Or(g.comm.Close(ctx), err)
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

// shrink makes the survivors of a loss the group.
func (g *Group) shrink(ctx context.Context, loss error) error {
	g.comm.Revoke(loss)
	job, err := g.job.Shrink(ctx)
	if err != nil {
		return fmt.Errorf("%w; %w: %w", loss, errCannotRegroup, err)
	}
	g.noteLost(job)
	if !g.isFirst(job.Member(0)) {
		err = fmt.Errorf("%w: it is %s, and %w", ranks.ErrRankLost, g.first, errCannotRegroup)
		return &ranks.OpError{Op: "Follow", Peers: g.lost, Err: err}
	}
	g.log().Warn(fmt.Sprintf("%v; sharing the model out among the rest", loss))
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

// ListRanks names a few, and counts the rest.
func ListRanks(members []ranks.Member) string {
	const mostNamed = 4
	var names []string
	for _, member := range members[:min(len(members), mostNamed)] {
		names = append(names, member.String())
	}
	if len(members) > mostNamed {
		names = append(names, fmt.Sprint(len(members)-mostNamed, " more"))
	}
	return strings.Join(names, ", ")
}
