package group

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/cluster/survey"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

var errLoadingAgain = errors.New("the model is being loaded again")

// Arrange is a collective that shares the model out among the ranks that it has now.
func (m *Model) Arrange(ctx context.Context) error {
	if m.group.leads {
		// The next plan must find this one's memory taken.
		done, err := m.group.ledger.beginPlanning(ctx)
		if err != nil {
			return err
		}
		defer done()
	}
	s, err := m.Decide(ctx, false)
	if err == nil {
		err = m.Install(ctx, s)
	}
	if err != nil {
		m.dropWorker(ctx, err)
		m.group.ledger.remove(m)
	}
	return err
}

// Install loads this rank's share of what Decide has returned.
func (m *Model) Install(ctx context.Context, s *Status) error {
	c, file, blocks := m.comm, m.Weights.Checkpoint, m.Weights.Blocks
	err := m.Weights.Load(ctx, c, blocks.Parts(file, s.Plan.Shares[c.Rank()].Share), func() (err error) {
		m.dropWorker(ctx, errLoadingAgain)
		if m.worker, err = stage.Join(ctx, c, s.Plan); err != nil {
			return err
		}
		watched, stop := stage.Watch(ctx, c)
		defer stop()
		return m.worker.Load(watched, file, blocks, s.Settings)
	})
	if err != nil {
		return err
	}
	s.WeightBytes = m.worker.WeightBytes()
	m.status.Store(s)
	if m.Leader != nil {
		m.Wishes.MakeRoom = nil
		m.group.ledger.weigh(m, s.WeightBytes)
		m.Leader.Adopt(s.Plan)
	}
	return nil
}

// Decide surveys the ranks and gives all of them rank 0's plan. With predict, that
// has speeds even if they do not bear on it.
func (m *Model) Decide(ctx context.Context, predict bool) (*Status, error) {
	c, g := m.comm, m.group
	type common struct {
		Split  string
		Tokens int
	}
	// Rank 0 may first wait for another model's load.
	wish, err := exchange.Broadcast(ranks.Idle(ctx), c, common{cmp.Or(m.Wishes.Split, plan.Auto), m.Wishes.Tokens}, 0)
	if err != nil {
		return nil, err
	}
	surveyed, err := survey.Take(ctx, c, survey.Settings{
		Threads: g.Threads, Memory: g.Memory, Held: g.ledger.held.Load(), HeldOnGPU: g.ledger.heldOnGPU.Load(),
		Speeds: predict || wish.Split == plan.Auto && c.Size() > 1,
		Type:   m.shape.MainType, Bytes: m.shape.Bytes(), Vocab: m.shape.Vocab, GPU: m.accelerator, BytesOnGPU: m.bytesOnAccelerator(),
	})
	if err != nil {
		return nil, err
	}
	var p *plan.Plan
	var refusal error
	if g.leads {
		p, refusal = m.place(ctx, wish.Split, surveyed)
	}
	// On rank 0 the refusal needs no rank's name in front.
	if err = exchange.Error(ctx, c, refusal); err != nil {
		return nil, cmp.Or(refusal, err)
	}
	if p, err = exchange.Broadcast(ctx, c, p, 0); err != nil {
		return nil, err
	}
	s := &Status{Plan: p, Settings: stage.Settings{Tokens: wish.Tokens, Threads: 1, Cache: m.cacheType, Accelerator: m.accelerator, Held: &g.ledger.held}}
	if surveyed.GPUs[c.Rank()].HasOwnMemory() {
		s.Settings.Held = &g.ledger.heldOnGPU
	}
	if p.Shares[c.Rank()].Layers.Len() > 0 {
		s.Settings.Threads = cmp.Or(g.Threads, surveyed.Threads(c.Rank(), slices.Concat(p.Stages...)))
	}
	for rank, gpu := range surveyed.GPUs {
		s.Members = append(s.Members, Member{c.Member(rank), c.Link(rank), gpu.Name})
	}
	return s, nil
}

func (m *Model) bytesOnAccelerator() float64 {
	if m.accelerator == nil {
		return 0
	}
	shape := m.Weights.Blocks.Shape(m.Weights.Checkpoint, m.accelerator, m.cacheType)
	return shape.Bytes()
}

// WantedContext is the one that a plan has if memory allows.
func (m *Model) WantedContext() int { return cmp.Or(m.Wishes.Context, m.Weights.Blocks.UsualContext) }
