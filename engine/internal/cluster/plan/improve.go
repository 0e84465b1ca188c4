package plan

import "slices"

const (
	// Further ranks are worth a pause if they make a model this much faster,
	worthGrowing = 1.05
	// or its context this much longer.
	worthLengthening = 1.25
)

// Improve returns a plan that uses a rank which the current layout leaves out, and gains
// by it, or else nil. A named split gains by every rank that has room.
func Improve(r Request, current Layout) *Plan {
	r.Work.Requests = 0 // its weights travel while the old plan answers
	best, err := Choose(r)
	if err != nil {
		return nil
	}
	if r.Split != Auto || best.Copies || current.Copies {
		return ifWider(best, current)
	}
	p := newPlanner(r)
	context := p.contextUnder(current)
	seconds := p.time(current, p.shares(current)).seconds()
	speedup := seconds / best.Seconds
	leavesDisk := p.pages && best.Paging.OnDisk == 0
	lengthens := context < best.Context && (best.Context == r.Context || float64(best.Context) >= worthLengthening*float64(context))
	// A host that returns gets its share back on the terms on which it first had it.
	restores := r.Last != nil && sameRanks(r.Last.Ranks(), best.Ranks()) && speedup*worthIdling >= 1
	if ifWider(best, current) != nil && (speedup >= worthGrowing || lengthens || restores || leavesDisk) {
		return best
	}
	if context >= r.Context {
		return nil
	}
	// Choose gives up speed only for the usual context.
	r.Exact = true
	roomy, err := Choose(r)
	if err != nil || roomy.Paging.OnDisk > 0 || roomy.Seconds > seconds*worthMoving {
		return nil
	}
	return ifWider(roomy, current)
}

// ifWider returns p if it uses a rank that a layout does not.
func ifWider(p *Plan, l Layout) *Plan {
	used := l.Ranks()
	if slices.ContainsFunc(p.Ranks(), func(rank int) bool { return !slices.Contains(used, rank) }) {
		return p
	}
	return nil
}

// contextUnder returns the tokens that a layout has room for, or 0 if it does not fit. It leaves
// the planner at the attempt in which it does.
func (p *planner) contextUnder(l Layout) int {
	for range p.attempts {
		if c := p.assess(l); c.fits() {
			return p.complete(c).Context
		}
	}
	return 0
}
