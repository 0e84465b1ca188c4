package plan

import "slices"

// A Change is a plan that suits some work better than the current one.
type Change struct {
	Plan *Plan
	// Saved is the seconds that it gains on each request. Travel is those that its weights need to arrive.
	Saved, Travel float64
	textTokens    float64 // that the clients have, whether or not a request is open
}

const (
	// A move pauses the steps for so many seconds, and for as long as a rank takes to load its share.
	leastPause, loadRate = 0.3, 1e9
	// A change must have been due to save so many times its cost.
	payback = 2
)

// Pays reports whether a change would have won its cost back in some requests. The texts lose
// their caches by it, and are computed again.
func (c *Change) Pays(requests float64, openTokens int) bool {
	largest := 0.0
	for _, s := range c.Plan.Shares {
		largest = max(largest, s.WeightBytes+s.DiskBytes)
	}
	cost := c.Travel + leastPause + largest/loadRate + max(float64(openTokens), c.textTokens)/c.Plan.Prompt
	return requests*c.Saved >= payback*cost
}

// Adapt returns a change by which the request's work gains, or nil. It has no shorter a
// context than the current layout, and computes the same bits: load must not change answers.
func Adapt(r Request, current Layout) *Change {
	if r.Split != Auto || r.Nodes[0].Read == 0 {
		return nil
	}
	r.Work.Requests = 0
	p := newPlanner(r)
	context := p.contextUnder(current)
	p.context, p.admits = context, func(l Layout) bool { return p.sameBits(current, l) }
	if context == 0 || !p.admits(current) {
		return nil
	}
	now, best := p.time(current, p.shares(current)).seconds(), p.search()
	if !best.fits() || best.seconds*worthGrowing > now {
		return nil
	}
	best = p.reorder(best)
	texts := float64(p.work.Clients) * float64(p.work.Depth+p.work.Prompt)
	return &Change{Plan: p.complete(best), Saved: now - best.seconds, Travel: p.travelSeconds(best), textTokens: texts}
}

// sameBits reports whether two layouts are sure to compute the same logits. A pipeline's cuts
// do not matter, but a split layer and another kind of processor round differently.
func (p *planner) sameBits(a, b Layout) bool {
	ranks := slices.Concat(a.Ranks(), b.Ranks())
	if slices.ContainsFunc(ranks, func(rank int) bool { return p.Nodes[rank].Processor != p.Nodes[ranks[0]].Processor }) {
		return false
	}
	return p.Reproducible || len(ranks) == len(a.Stages)+len(b.Stages)
}
