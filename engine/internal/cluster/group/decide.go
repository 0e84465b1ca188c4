package group

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/cluster/survey"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/ranks"
)

// Decide surveys the ranks of a first load, and gives all of them rank 0's plan. With
// predict, that has speeds even if they do not bear on it.
func (m *Model) Decide(ctx context.Context, predict bool) (*Status, error) {
	return m.decide(ctx, m.comm, predict)
}

// A wish is what all ranks must know for a survey.
type wish struct {
	Split        string
	Tokens       int
	Known        survey.Known
	Afresh       bool
	Reproducible bool
	// Working lists, by rank in the whole job, those whose plan is answering.
	Working []int
}

// A decision is a plan, and the rank that has each of its shares. It is empty if the old one stands.
type decision struct {
	Plan  *plan.Plan
	Ranks []int
}

// decide returns no status if the plan that answers is to stand.
func (m *Model) decide(ctx context.Context, c *ranks.Comm, predict bool) (*Status, error) {
	g := m.group
	// Rank 0 may first wait for another model's load.
	w, err := exchange.Broadcast(ranks.Idle(ctx), c, m.wish(), 0)
	if err != nil {
		return nil, err
	}
	m.works = slices.Contains(w.Working, c.Member(c.Rank()).Rank)
	surveyed, err := m.surveyForPaging(ctx, c, w, predict)
	if err != nil {
		return nil, err
	}
	if w.Reproducible {
		if err := exchange.Error(ctx, c, checkAlike(surveyed.Nodes[c.Rank()], surveyed.Nodes[0])); err != nil {
			return nil, err
		}
	}
	var stocks []transfer.Stock
	if m.aside != nil && m.aside.kind != load || w.Split == plan.Auto && c.Size() > 1 {
		if stocks, err = exchange.Gather(ctx, c, m.Weights.Stock()); err != nil {
			return nil, err
		}
	}
	if err := m.offerHead(ctx, c); err != nil {
		return nil, err
	}
	var d decision
	var refusal error
	if g.leads {
		m.known = surveyed.Known
		d, refusal = m.place(ctx, m.request(c, w, surveyed, stocks), homesOf(c, surveyed))
	}
	// On rank 0 the refusal needs no rank's name in front.
	if err = exchange.Error(ctx, c, refusal); err != nil {
		return nil, cmp.Or(refusal, err)
	}
	if d, err = exchange.Broadcast(ctx, c, d, 0); err != nil {
		return nil, err
	}
	if d.Plan != nil {
		if g.leads {
			m.tellOfHead()
		}
		return m.describe(c, w, surveyed, d), nil
	}
	if g.leads {
		all := describeMembers(c, w, surveyed, decision{Plan: m.Status().Plan})
		m.aside.unused = slices.DeleteFunc(all, func(member Member) bool { return slices.Contains(w.Working, member.Rank) })
	}
	return nil, nil
}

// checkAlike refuses a rank that would not compute the bits that rank 0 does.
func checkAlike(own, first plan.Node) error {
	if own.Processor == first.Processor {
		return nil
	}
	return cure.Add(fmt.Errorf("it computes with %s and rank 0 with %s, which round differently", own.Processor, first.Processor),
		"use one kind of processor and --device throughout, or do without --reproducible")
}

func (m *Model) wish() wish {
	w := wish{Split: cmp.Or(m.Wishes.Split, plan.Auto), Tokens: m.Wishes.Tokens, Known: m.known, Reproducible: m.Wishes.Reproducible}
	if m.group.leads && m.aside != nil && m.aside.kind == move {
		w.Afresh = m.aside.again
		for _, member := range m.Status().Members {
			if member.Share >= 0 {
				w.Working = append(w.Working, member.Rank)
			}
		}
	}
	return w
}

func (m *Model) survey(ctx context.Context, c *ranks.Comm, w wish, predict bool) (*survey.Result, error) {
	g := m.group
	s := survey.Settings{
		Threads: g.Threads, Memory: g.Memory, Held: g.ledger.held.Load(), HeldOnGPU: g.ledger.heldOnGPU.Load(),
		Speeds: predict || w.Split == plan.Auto && (c.Size() > 1 || w.Working != nil), Known: w.Known, Afresh: w.Afresh, Busy: m.works,
		Type: m.shape.MainType, Bytes: m.shape.Bytes(), Vocab: m.shape.Vocab, GPU: m.accelerator, BytesOnGPU: m.bytesOnAccelerator(),
	}
	if g.leads {
		s.Hold = g.loop.hold
	}
	return survey.Take(ctx, c, s)
}

func (m *Model) request(c *ranks.Comm, w wish, surveyed *survey.Result, stocks []transfer.Stock) plan.Request {
	r := plan.Request{
		Shape: m.shape, Nodes: slices.Clone(surveyed.Nodes), Split: w.Split, Context: m.WantedContext(), Exact: m.Wishes.Context > 0,
		Draft: m.isDraft, Answers: m.Wishes.Answers, ExtraRows: m.Wishes.ExtraRows, Reproducible: w.Reproducible,
	}
	r.Work = m.Wishes.Work
	if m.draft != nil {
		r.Work.DraftBytes = m.draft.shape.Bytes()
	}
	if m.Wishes.Revise != nil {
		m.Wishes.Revise(r.Nodes)
	}
	for rank := range r.Nodes {
		r.Nodes[rank].Optional = m.spare[c.Member(rank).Rank]
		r.Nodes[rank].Bare = stocks != nil && stocks[rank].IsEmpty()
	}
	if stocks != nil {
		r.Lacks = func(rank int, share nn.Share) float64 {
			if stocks[rank].Copy {
				return 0
			}
			return float64(m.Weights.Lacks(stocks[rank], m.blocks(plan.Share{Share: share}).Parts(m.Weights.Checkpoint, share)))
		}
	}
	return r
}

func homesOf(c *ranks.Comm, surveyed *survey.Result) (homes []plan.Home) {
	for rank, gpu := range surveyed.GPUs {
		homes = append(homes, plan.Home{Rank: c.Member(rank).Rank, OnGPU: gpu.HasOwnMemory()})
	}
	return homes
}

func (m *Model) describe(c *ranks.Comm, w wish, surveyed *survey.Result, d decision) *Status {
	g := m.group
	s := &Status{
		Plan: d.Plan, Members: describeMembers(c, w, surveyed, d),
		Settings: stage.Settings{Tokens: w.Tokens, Threads: 1, Cache: m.cacheType, Accelerator: m.accelerator, Held: &g.ledger.held},
	}
	if surveyed.GPUs[c.Rank()].HasOwnMemory() {
		s.Settings.Held = &g.ledger.heldOnGPU
	}
	if working := plan.Pick(d.Ranks, d.Plan.Ranks()); slices.Contains(working, c.Rank()) {
		s.Settings.Threads = cmp.Or(g.Threads, surveyed.Threads(c.Rank(), working))
	}
	return s
}

func describeMembers(c *ranks.Comm, w wish, surveyed *survey.Result, d decision) (members []Member) {
	for rank, node := range surveyed.Nodes {
		member := Member{
			Member: c.Member(rank), Link: c.Link(rank), Accelerator: surveyed.GPUs[rank].Name, Free: node.Free, Share: slices.Index(d.Ranks, rank),
		}
		switch {
		case member.Share >= 0:
		case w.Split == plan.Auto && node.Free > plan.RuntimeBytes:
			member.Why = NoFaster
		default:
			member.Why = fmt.Sprintf("there is no room for a share in its %.0f MiB of free memory", node.Free/(1<<20))
		}
		members = append(members, member)
	}
	return members
}

// NoFaster is why the split auto leaves a rank idle.
const NoFaster = "the model would run no faster"

func (m *Model) bytesOnAccelerator() float64 {
	if m.accelerator == nil {
		return 0
	}
	shape := m.blocks().Shape(m.Weights.Checkpoint, m.accelerator, m.cacheType)
	return shape.Bytes()
}

// WantedContext is the one that a plan has if memory allows.
func (m *Model) WantedContext() int { return cmp.Or(m.Wishes.Context, m.Weights.Blocks.UsualContext) }
