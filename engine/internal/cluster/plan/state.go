package plan

import (
	"slices"
	"sort"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// mostPages keeps a count of tokens within 32 bits.
const mostPages = 1 << 23

// allotState gives most of the spare memory to sequences, and sets the context to what that holds.
func (p *planner) allotState(plan *Plan) {
	// The host's other programs need some room to grow, too.
	ofSpare := 0.8
	if p.Draft {
		ofSpare = 0.1
	}
	for i, s := range plan.Shares {
		if s.Unit != (state.UnitBytes{}) {
			bytes := max(p.leastState(s), ofSpare*(s.FreeBytes-s.WeightBytes-s.WorkBytes))
			plan.Shares[i].StateBytes, plan.Budget = bytes, append(plan.Budget, state.Limit{Unit: s.Unit, Bytes: bytes})
		}
	}
	plan.Budget = slices.Compact(plan.Budget)
	mostTokens := func(amount func(pages int) state.Amount) int {
		return backend.PageTokens * sort.Search(mostPages, func(pages int) bool { return !plan.Budget.Holds(amount(pages + 1)) })
	}
	// A context is worth less than being able to change its last turn cheaply.
	const snapshots = 3
	roomy := mostTokens(func(pages int) state.Amount {
		return plan.State.Least(pages * backend.PageTokens).Plus(plan.State.Snapshots(snapshots))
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
