package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

// grow is a collective that takes in the newcomers that wait. Their part is Form.
func (g *Group) grow(ctx context.Context) error {
	job, err := g.job.Load().Grow(ctx)
	if err != nil {
		return err
	}
	g.adopt(job)
	return g.reform(ctx)
}

// adopt takes a Comm as the job's, and forgets the ranks that are not in it.
func (g *Group) adopt(job *ranks.Comm) {
	g.job.Store(job)
	for _, m := range g.models {
		m.amend(func(s *Status) { s.dropIdle(job) })
	}
	if g.leads {
		g.enrol(job)
	}
}

// reform is a collective of the job's ranks, at the start and after each change of them.
func (g *Group) reform(ctx context.Context) error {
	// A Comm of its own keeps the group's messages apart from the caller's.
	job := g.job.Load()
	own, err := job.Split(ctx, 0, job.Rank())
	if err != nil {
		return err
	}
	if g.comm != nil {
		_ = g.comm.Close(ctx) // a failure that counts shows on the new one too
	}
	g.comm = own
	if err := g.callRoll(ctx); err != nil {
		return err
	}
	return exchange.FirstLeavesLast(ctx, own)
}

// A greeting is what a rank says of itself.
type greeting struct {
	Note     note
	Newcomer bool
	Trouble  string
	// These count only from rank 0. Loads and closes that a loss has cut short leave the
	// others with more models.
	Group  int64
	Models []int64
}

func (g *Group) callRoll(ctx context.Context) error {
	mine := greeting{Note: g.ownNote(), Newcomer: g.newcomer, Group: g.identity}
	if g.trouble != nil {
		mine.Trouble = g.trouble.Error()
	}
	for _, m := range g.models {
		mine.Models = append(mine.Models, m.id)
	}
	all, err := exchange.AllGather(ctx, g.comm, mine)
	if err != nil {
		return err
	}
	g.noted = mine.Note
	if g.identity != 0 && g.identity != all[0].Group {
		return fmt.Errorf("%w; %w: several models were loaded on one Comm; load them through one Group", ranks.ErrRankLost, errCannotRegroup)
	}
	g.identity = all[0].Group
	if rank := slices.IndexFunc(all, func(said greeting) bool { return said.Trouble != "" && !said.Newcomer }); rank >= 0 {
		_ = collectives.Barrier(ctx, g.comm) // no rank may revoke the Comm before all know why
		return &exchange.RankError{Member: g.comm.Member(rank), Err: errors.New(all[rank].Trouble)}
	}
	for _, m := range slices.Clone(g.models) {
		if !slices.Contains(all[0].Models, m.id) {
			g.discard(ctx, m, ErrClosed)
		}
	}
	if g.leads {
		g.hear(all)
	}
	return nil
}
