package plan

import (
	"slices"
	"sort"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

const (
	// mostPages keeps a count of tokens within 32 bits.
	mostPages = 1 << 23
	// cacheShare is of the spare memory. The host's other programs need some room to grow, too.
	cacheShare = 0.8
	// A context is worth less than being able to change its last turn cheaply.
	usualSnapshots = 3
)

// allotState gives most of the spare memory to sequences, and sets the context to what that holds.
func (p *planner) allotState(plan *Plan) {
	ofSpare := cacheShare
	if p.Draft {
		ofSpare = 0.1
	}
	for i, s := range plan.Shares {
		if s.Unit != (state.UnitBytes{}) {
			plan.Shares[i].StateBytes = max(p.leastState(s), ofSpare*(s.FreeBytes-s.WeightBytes-s.WorkBytes))
		}
	}
	p.fitContext(plan)
}

// fitContext sets what follows from the shares' StateBytes.
func (p *planner) fitContext(plan *Plan) {
	plan.Budget = nil
	for _, s := range plan.Shares {
		if s.Unit != (state.UnitBytes{}) {
			plan.Budget = append(plan.Budget, state.Limit{Unit: s.Unit, Bytes: s.StateBytes})
		}
	}
	plan.Budget = slices.Compact(plan.Budget)
	mostTokens := func(amount func(pages int) state.Amount) int {
		return backend.PageTokens * sort.Search(mostPages, func(pages int) bool { return !plan.Budget.Holds(amount(pages + 1)) })
	}
	roomy := mostTokens(func(pages int) state.Amount {
		return plan.State.Least(pages * backend.PageTokens).Plus(plan.State.Snapshots(usualSnapshots))
	})
	plan.Context = min(p.Context, max(p.context, roomy))

	growing := state.Full
	if !plan.State.Has[state.Full] {
		growing = state.Window
	}
	plan.CacheTokens = max(plan.Context, mostTokens(func(pages int) state.Amount {
		amount := plan.State.Least(plan.Context)
		amount[growing] = pages
		return amount
	}))
}
