package plan

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/goclust/goclust/internal/sys/cure"
)

// ErrNoRoom is wrapped by the error for a model that no layout can hold.
var ErrNoRoom = errors.New("the model does not fit")

const (
	// Ranks whose speeds are this close get equal shares.
	alike = 1.2
	// UsualContext is the tokens that a layout must have room for, if any has.
	UsualContext = 4096
)

// A candidate is a layout with its shares.
type candidate struct {
	Layout
	shares  []Share
	excess  float64 // need over free memory, on the rank where that is highest
	fullest int
	hurried bool    // see Plan
	seconds float64 // for each request, under the split auto
}

func (c candidate) fits() bool { return c.shares != nil && c.excess <= 1 }

// Choose returns the plan for a request. A named split gives the ranks equal
// shares as far as memory allows, and so needs no speeds.
func Choose(r Request) (*Plan, error) {
	p := newPlanner(r)
	if p.triesCopies() {
		if plan, err := p.chooseCopies(); err == nil || r.Shape.Copy.Only {
			return plan, err
		}
	}
	if r.Split == Expert && !p.hasExperts() {
		return nil, errors.New("this model has no experts to split; use the split auto, tensor or pipeline")
	}
	var best candidate
	for range p.attempts {
		best = p.best()
		if best.fits() {
			plan := p.complete(p.reorder(best))
			plan.Hurried = best.hurried
			return plan, nil
		}
	}
	return nil, p.refuse(best)
}

// contexts lists those that a layout should have room for, the best first.
func (p *planner) contexts() []int {
	if p.Exact {
		return []int{p.Context}
	}
	return slices.Compact([]int{min(p.Context, UsualContext), min(p.Context, 1024)})
}

// layouts yields the candidates, those with most ranks and fewest stages first.
func (p *planner) layouts() iter.Seq[Layout] {
	all := make([]int, len(p.Nodes))
	for i := range all {
		all[i] = i
	}
	if p.Split != Auto || len(all) == 1 {
		return p.namedLayouts(all)
	}
	weights := p.speedClasses()
	weightings := [][]float64{weights}
	if p.pages {
		weightings = append(weightings, p.memoryWeights())
	}
	byMemory := slices.SortedStableFunc(slices.Values(all), func(a, b int) int { return cmp.Compare(p.Nodes[b].Free, p.Nodes[a].Free) })
	bySpeed := slices.SortedStableFunc(slices.Values(all), func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	byLink := slices.SortedStableFunc(slices.Values(all), func(a, b int) int {
		return cmp.Compare(p.uplinks[p.Nodes[a].Host].PerByte, p.uplinks[p.Nodes[b].Host].PerByte)
	})
	return func(yield func(Layout) bool) {
		for _, n := range slices.Backward(ladder(len(all))) {
			var tried [][]int
			for _, order := range [][]int{bySpeed, byMemory, byLink} {
				ranks := slices.Sorted(slices.Values(order[:n]))
				if slices.ContainsFunc(tried, func(t []int) bool { return slices.Equal(t, ranks) }) || n < len(all) && !p.mightHold(ranks) {
					continue
				}
				tried = append(tried, ranks)
				for _, stages := range p.groupings(ranks) {
					for _, weights := range weightings {
						l := Layout{Stages: stages, Weights: weights}
						if !yield(l) {
							return
						}
						l.ByExperts = true
						if p.dealsExperts() && len(stages) < n && !yield(l) {
							return
						}
					}
				}
			}
		}
	}
}

// namedLayouts yields the split over all the ranks, and then without the optional ones,
// from that with the least memory on.
func (p *planner) namedLayouts(all []int) iter.Seq[Layout] {
	optional := slices.DeleteFunc(slices.Clone(all[1:]), func(rank int) bool { return !p.Nodes[rank].Optional })
	slices.SortStableFunc(optional, func(a, b int) int { return cmp.Compare(p.Nodes[a].Free, p.Nodes[b].Free) })
	weights := slices.Repeat([]float64{1}, len(all))
	if p.pages {
		weights = p.memoryWeights()
	}
	return func(yield func(Layout) bool) {
		for idle := range len(optional) + 1 {
			ranks := slices.DeleteFunc(slices.Clone(all), func(rank int) bool { return slices.Contains(optional[:idle], rank) })
			stages := 1
			if p.Split == Pipeline {
				stages = min(len(ranks), p.mostStages())
			}
			if !yield(Layout{Stages: group(ranks, stages), Weights: weights, ByExperts: p.Split == Expert && p.dealsExperts()}) {
				return
			}
		}
	}
}

// ladder returns the counts up to n that are worth trying: all the small ones.
func ladder(n int) (counts []int) {
	for i, step := 1, 1; i < n; i += step {
		counts = append(counts, i)
		if i == 16*step {
			step *= 2
		}
	}
	return append(counts, n)
}

// groupings returns the ways to form stages: of equal size, or one for each host.
func (p *planner) groupings(ranks []int) (all [][][]int) {
	layers := p.mostStages()
	for _, stages := range ladder(min(len(ranks), layers)) {
		all = append(all, group(ranks, stages))
	}
	hosts := p.byHost(ranks)
	if len(hosts) > 1 && len(hosts) < len(ranks) && len(hosts) <= layers {
		all = append(all, hosts)
	}
	return all
}

// byHost cuts a list of ranks wherever the host changes.
func (p *planner) byHost(ranks []int) (hosts [][]int) {
	for i, r := range ranks {
		if i == 0 || p.Nodes[r].Host != p.Nodes[ranks[i-1]].Host {
			hosts = append(hosts, nil)
		}
		hosts[len(hosts)-1] = append(hosts[len(hosts)-1], r)
	}
	return hosts
}

func group(ranks []int, n int) [][]int {
	stages := make([][]int, n)
	for i := range stages {
		stages[i] = ranks[i*len(ranks)/n : (i+1)*len(ranks)/n]
	}
	return stages
}

// speedClasses returns each rank's speed, made equal where it is nearly so.
func (p *planner) speedClasses() []float64 {
	speeds := make([]float64, len(p.Nodes))
	for i, n := range p.Nodes {
		speeds[i] = math.Sqrt(n.Read / p.Nodes[0].Read * n.Multiply / p.Nodes[0].Multiply)
	}
	for sorted := slices.Sorted(slices.Values(speeds)); len(sorted) > 0; {
		n, _ := slices.BinarySearch(sorted, sorted[0]*alike)
		for i, s := range speeds {
			if s >= sorted[0] && s <= sorted[n-1] {
				speeds[i] = sorted[n/2]
			}
		}
		sorted = sorted[n:]
	}
	return speeds
}

func (p *planner) mightHold(ranks []int) bool {
	free := 0.0
	for _, r := range ranks {
		free += p.Nodes[r].Free
	}
	return p.pages || free >= p.bytes
}

// allows reports whether a stored layout makes sense for this request.
func (p *planner) allows(l Layout) bool {
	ranks := slices.Sorted(slices.Values(l.Ranks()))
	return !l.Copies && len(l.Weights) == len(p.Nodes) && slices.Min(l.Weights) > 1e-9 && slices.Max(l.Weights) < 1e9 &&
		len(l.Stages) > 0 && len(l.Stages) <= p.mostStages() && (!l.ByExperts || p.dealsExperts()) &&
		(l.Layers == nil || p.allowsCut(l.Layers, len(l.Stages))) && l.Work.valid() &&
		!slices.ContainsFunc(l.Stages, func(s []int) bool { return len(s) == 0 }) &&
		slices.Index(l.Ranks(), 0) <= 0 && ranks[0] >= 0 && ranks[len(ranks)-1] < len(p.Nodes) && len(slices.Compact(slices.Clone(ranks))) == len(ranks)
}

// fit lightens the ranks that a layout overfills, until none is or it stops helping.
func (p *planner) fit(l Layout) candidate {
	best, patience := p.assess(l), 8
	if p.Split != Auto {
		patience = 100 // there is no other layout, and whole layers move only now and then
	}
	for c, fruitless := best, 0; !best.fits() && fruitless < patience; fruitless++ {
		l.Weights = slices.Clone(l.Weights)
		for rank, s := range c.shares {
			if over := p.need(s) / max(1, s.FreeBytes); over > 1 {
				l.Weights[rank] = max(1e-6, l.Weights[rank]/(over*1.02))
			}
		}
		c = p.assess(l)
		if c.excess < best.excess*0.999 || c.fits() {
			best, fruitless = c, 0
		}
	}
	return best
}

// leastState is the room for one sequence of the context that a layout must hold.
func (p *planner) leastState(s Share) float64 { return s.Unit.Of(p.Shape.State.Least(p.context)) }

func (p *planner) need(s Share) float64 {
	return s.WeightBytes + s.WorkBytes + p.leastState(s)
}

func (p *planner) assess(l Layout) candidate {
	c := candidate{Layout: l, shares: p.shares(l)}
	for rank, s := range c.shares {
		if excess := p.need(s) / max(1, s.FreeBytes); excess > c.excess {
			c.excess, c.fullest = excess, rank
		}
	}
	if p.Split == Auto && c.fits() && p.Nodes[0].Read > 0 {
		c.seconds = p.time(l, c.shares).seconds()
	}
	return c
}

func (p *planner) complete(c candidate) *Plan {
	plan := &Plan{Layout: c.Layout, Shares: c.shares, Answers: p.mostAnswers(c.shares), State: p.Shape.State, Reproducible: p.Reproducible}
	plan.SlowLink = slices.ContainsFunc(c.shares, func(s Share) bool { return s.Overlap })
	plan.Paging = p.paging(c.shares)
	p.allotState(plan)
	plan.Pace = p.nominal().time(c.Layout, c.shares).pace()
	if p.Nodes[0].Read > 0 {
		t := p.time(c.Layout, c.shares)
		plan.Seconds, plan.Pace = t.seconds(), t.pace()
		plan.Decode, plan.Prompt = t.speeds()
	}
	return plan
}

func (p *planner) refuse(c candidate) error {
	const mib = 1 << 20
	s, advice := c.shares[c.fullest], "add a host, free some memory, or use a smaller quantisation or context"
	if s.FreeBytes < p.Nodes[c.fullest].Free {
		advice = "raise its ulimit -v and -d, add a host, or use a smaller quantisation or context"
	}
	if p.pages && p.Nodes[c.fullest].GPU {
		advice += ", or --device cpu, which can leave experts on disk"
	}
	if p.Answers > 1 {
		advice += fmt.Sprintf(", or a lower --parallel: the logits of %d answers take %.0f MiB", p.Answers, math.Ceil(p.logitBytes(&s, p.Answers)/mib))
	}
	err := fmt.Errorf("%w: at best %s needs %.0f MiB, of which %.0f for weights and %.0f for a context of %d tokens, and has %.0f MiB free",
		ErrNoRoom, p.Nodes[c.fullest].Name, math.Ceil(p.need(s)/mib), s.WeightBytes/mib, p.leastState(s)/mib,
		p.context, math.Floor(s.FreeBytes/mib))
	if s.DiskBytes > 0 {
		err = fmt.Errorf("%w, even with %.0f MiB of experts on disk", err, s.DiskBytes/mib)
	}
	return cure.Add(err, "%s", advice)
}
