package plan

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

// mostTrials bounds the shares that one search asks about, since a model may wait for it.
const mostTrials = 2048

// An orderSearch looks for the order of a layout's ranks in which the fewest bytes must
// travel to them. It moves whole hosts, and leaves rank 0 in front.
type orderSearch struct {
	*planner
	first        candidate
	firstContext int
}

// reorder returns a candidate that is as good as c.
func (p *planner) reorder(c candidate) candidate {
	remembered := p.Last != nil && p.allows(*p.Last) && sameRanks(p.Last.Ranks(), c.Ranks())
	if !remembered && p.Lacks == nil {
		return c
	}
	c = p.assess(c.Layout) // without the time of travel, as the others will be
	s := orderSearch{planner: p, first: c, firstContext: p.complete(c).Context}
	lastTrial := len(p.lacking) + mostTrials
	least := s.travelling(c)
	if remembered {
		last := p.assess(c.inOrder(p.Last.Ranks()))
		if bytes := s.travelling(last); bytes <= least && s.asGood(last) {
			c, least = last, bytes
		}
	}
	for improved := true; improved && least > 0; {
		improved = false
		for order := range p.neighbours(c.Ranks()) {
			if len(p.lacking) > lastTrial {
				return c
			}
			other := p.assess(c.inOrder(order))
			if bytes := s.travelling(other); bytes < least && s.asGood(other) {
				c, least, improved = other, bytes, true
			}
		}
	}
	return c
}

func sameRanks(a, b []int) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (s *orderSearch) asGood(c candidate) bool {
	return c.fits() && c.seconds <= s.first.seconds*worthIdling && s.complete(c).Context >= s.firstContext
}

func (s *orderSearch) travelling(c candidate) (total float64) {
	if s.Lacks == nil {
		return 0
	}
	for _, rank := range c.Ranks() {
		total += s.lacks(rank, &c.shares[rank])
	}
	return total
}

// lacks returns the bytes that must travel to a rank. It asks as little as it can, since an
// answer lists every tensor, which takes a tenth of a second for a large mixture.
func (p *planner) lacks(rank int, s *Share) float64 {
	key := fmt.Sprint(rank, s.Share)
	bytes, known := p.lacking[key]
	switch {
	case known:
	case p.Nodes[rank].Bare:
		bytes = math.Round(s.WeightBytes + s.DiskBytes) // so that their order does not change a sum
	default:
		bytes = p.Lacks(rank, s.Share)
	}
	p.lacking[key] = bytes
	return bytes
}

// neighbours yields the orders in which one host has another place, or two have each other's.
func (p *planner) neighbours(ranks []int) iter.Seq[[]int] {
	hosts, fixed := p.byHost(ranks), 0
	if ranks[0] == 0 {
		fixed = 1
	}
	return func(yield func([]int) bool) {
		for from := fixed; from < len(hosts); from++ {
			for to := fixed; to < len(hosts); to++ {
				moved := slices.Insert(slices.Delete(slices.Clone(hosts), from, from+1), to, hosts[from])
				if to != from && !yield(slices.Concat(moved...)) {
					return
				}
				swapped := slices.Clone(hosts)
				swapped[from], swapped[to] = hosts[to], hosts[from]
				if to > from+1 && !yield(slices.Concat(swapped...)) {
					return
				}
			}
		}
	}
}

// Ranks lists those that work, in the order of their shares.
func (l Layout) Ranks() []int { return slices.Concat(l.Stages...) }

// inOrder fills the same stages with other ranks.
func (l Layout) inOrder(ranks []int) Layout {
	l.Stages = slices.Clone(l.Stages)
	for i, stage := range l.Stages {
		l.Stages[i], ranks = ranks[:len(stage)], ranks[len(stage):]
	}
	return l
}

// Renumber returns the same layout among n ranks, in which rank r is called names[r].
func (l Layout) Renumber(names []int, n int) Layout {
	ranks, weights := l.Ranks(), slices.Repeat([]float64{1}, n)
	for i, rank := range ranks {
		ranks[i], weights[names[rank]] = names[rank], l.Weights[rank]
	}
	l.Weights = weights
	return l.inOrder(ranks)
}

// Narrow returns the plan for only rank 0 and those that work, numbered in the order of
// their shares, and the number that each has in p.
func (p *Plan) Narrow() (narrow *Plan, ranks []int) {
	ranks = p.Ranks()
	if ranks[0] != 0 {
		ranks = slices.Insert(ranks, 0, 0)
	}
	names := make([]int, len(p.Shares))
	for name, rank := range ranks {
		names[rank] = name
	}
	narrow = new(*p)
	narrow.Layout, narrow.Shares = p.Renumber(names, len(ranks)), Pick(p.Shares, ranks)
	narrow.Weights = Pick(p.Weights, ranks)
	return narrow, ranks
}

// Pick returns the items of some ranks.
func Pick[T any](items []T, ranks []int) []T {
	picked := make([]T, len(ranks))
	for i, rank := range ranks {
		picked[i] = items[rank]
	}
	return picked
}
