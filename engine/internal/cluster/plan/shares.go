package plan

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn"
)

// rowUnit keeps shares in whole vectors.
const rowUnit = 16

// evenBlocks for each rank can be dealt out evenly enough.
const evenBlocks = 8

// RuntimeBytes is what a rank needs besides weights, caches and activations.
const RuntimeBytes = 32 << 20

// A planner is a request with what many layouts need of it.
type planner struct {
	Request
	// These sum the layers before each: by axis, and what does not split.
	before       [][][nn.Whole]nn.Cost
	wholeBefore  []nn.LayerShape
	countBefore  [][]float64 // those that have an axis
	bytes        float64     // of all the weights
	leastExperts []float64   // by axis
	diskRates    []float64   // by rank

	work    Work              // with its defaults
	admits  func(Layout) bool // if set, no other layouts are tried
	context int               // that a layout must have room for
	answers int               // likewise
	pages   bool              // experts may stay on disk
	uplinks map[string]Link
	lacking map[string]float64 // the answers of lacks
}

func newPlanner(r Request) *planner {
	p := &planner{Request: r, work: r.Work.Filled(), answers: cmp.Or(r.Answers, usualAnswers), bytes: r.Shape.Bytes(), uplinks: map[string]Link{}}
	p.lacking = map[string]float64{}
	p.wholeBefore = make([]nn.LayerShape, len(r.Shape.Layers)+1)
	for i, l := range r.Shape.Layers {
		p.wholeBefore[i+1] = nn.LayerShape{Cost: p.wholeBefore[i].Plus(l.Cost, 1), Sums: p.wholeBefore[i].Sums + l.Sums}
	}
	for _, axis := range r.Shape.Axes {
		before := make([][nn.Whole]nn.Cost, len(axis.Layers)+1)
		for i, costs := range axis.Layers {
			for extent, c := range costs {
				before[i+1][extent] = before[i][extent].Plus(c, 1)
			}
		}
		p.before, p.countBefore = append(p.before, before), append(p.countBefore, countLayers(&axis))
	}
	if MayPage(&r.Shape) {
		p.leastExperts, p.diskRates = leastExperts(&r.Shape), diskRates(r.Nodes)
	}
	for _, n := range slices.Backward(r.Nodes) {
		p.uplinks[n.Host] = n.Link
	}
	return p
}

// mostStages counts the layers that are tied together as one.
func (p *planner) mostStages() int { return len(p.Shape.Layers) - p.Shape.TiedLayers }

func (p *planner) hasExperts() bool {
	return slices.ContainsFunc(p.Shape.Axes, func(a nn.AxisShape) bool { return a.Experts > 0 })
}

// dealsExperts reports whether a rank may have whole ones.
func (p *planner) dealsExperts() bool { return p.hasExperts() && !p.Reproducible }

// shares works out what each rank holds under a layout.
func (p *planner) shares(l Layout) []Share {
	shares := make([]Share, len(p.Nodes))
	members, totals := make([][]float64, len(l.Stages)), make([]float64, len(l.Stages))
	for i, stage := range l.Stages {
		for _, rank := range stage {
			members[i], totals[i] = append(members[i], l.Weights[rank]), totals[i]+l.Weights[rank]
		}
	}
	layers, teamSize := p.cut(l, totals), make([]int, len(shares))
	for i, stage := range l.Stages {
		link := p.slowest(stage)
		for j, split := range p.splitLayers(members[i], l.ByExperts, i == len(l.Stages)-1) {
			share := Share{Share: split, Overlap: p.isSlow(link) && p.spansHosts(stage)}
			share.Layers, share.SumIn8Bits = layers[i], share.Overlap && p.mayRound()
			shares[stage[j]], teamSize[stage[j]] = share, len(stage)
		}
	}
	for rank := range shares {
		s := &shares[rank]
		cost, floats := p.wholeCost(s.Layers).Cost, float64(p.Shape.Work+p.Shape.InputWidth)
		if len(l.Stages) > 1 {
			floats += float64(2 * p.Shape.InputWidth) // the steps that arrive and leave meanwhile
		}
		for axis, portion := range s.Portions {
			cost = cost.Plus(p.portionCost(s, axis), 1)
			floats += float64(p.Shape.Axes[axis].Work) * fraction(portion.Groups().Times(portion.Group), portion.Size)
		}
		floats += p.exchangeFloats(s, teamSize[rank])
		s.Embeds, s.FreeBytes, s.Unit = rank == 0, p.Nodes[rank].Free, cost.State
		s.WeightBytes = cost.Bytes + p.Shape.OutputBytes*fraction(s.Vocab, p.Shape.Vocab)
		if s.Layers.Len() > 0 {
			s.WorkBytes = RuntimeBytes + 4*backend.MaxBatch*floats
		} else if p.Nodes[rank].Occupied {
			s.WorkBytes = RuntimeBytes
		}
		logits := p.logitBytes(s, p.answers)
		s.WorkBytes += logits
		if mappable := p.Nodes[rank].Mappable; mappable > 0 {
			// The logits of a full batch are mapped, and the collector lets garbage grow
			// as large as those in use.
			s.FreeBytes = min(s.FreeBytes, max(0, mappable-logits-float64(4*backend.MaxBatch*s.Vocab.Len())))
		}
		if p.pages && !p.Nodes[rank].GPU {
			p.page(s)
		}
	}
	return shares
}

// fastLink is the bytes a second above which a sum is not worth hiding or rounding.
const fastLink = 400e6

// isSlow leans toward the last answer, since a change alters the model's rounding.
func (p *planner) isSlow(l Link) bool {
	switch {
	case p.Last == nil:
		return l.PerByte*fastLink > 1
	case p.Last.SlowLink:
		return l.PerByte*fastLink > 0.5
	}
	return l.PerByte*fastLink > 2
}

func fraction(r interval.Range, total int) float64 { return float64(r.Len()) / float64(total) }

func (p *planner) wholeCost(layers interval.Range) nn.LayerShape {
	hi, lo := &p.wholeBefore[layers.Hi], &p.wholeBefore[layers.Lo]
	return nn.LayerShape{Cost: hi.Plus(lo.Cost, -1), Sums: hi.Sums - lo.Sums}
}

// portionCost returns what a share has of one axis, in all its layers.
func (p *planner) portionCost(s *Share, axis int) (total nn.Cost) {
	portion, block := &s.Portions[axis], p.Shape.Axes[axis].Block
	held := 1.0
	if portion.Experts > 0 {
		held = fraction(portion.Held, portion.Experts)
	}
	outlet := min(1, fraction(portion.Units.Times(portion.Dim).Units(block).Times(block), portion.Size*portion.Dim))
	if s.ByRows && !portion.InHead {
		outlet = fraction(s.Results, p.Shape.Width)
	}
	for extent, part := range [nn.Whole]float64{
		nn.ByUnits:   fraction(portion.Units, portion.Size),
		nn.ByGroups:  fraction(portion.Groups(), portion.Size/portion.Group),
		nn.ByColumns: outlet,
	} {
		total = total.Plus(p.before[axis][s.Layers.Hi][extent].Plus(p.before[axis][s.Layers.Lo][extent], -1), part*held)
	}
	return total
}

// splitLayers follows weights as closely as whole heads and blocks allow. Where
// there are fewer of those than ranks, some ranges are empty.
func (p *planner) splitLayers(weights []float64, byExperts, last bool) []nn.Share {
	shares, axes := make([]nn.Share, len(weights)), len(p.Shape.Axes)
	portions := make([]nn.Portion, len(weights)*axes)
	for r := range shares {
		shares[r] = nn.Share{Portions: portions[r*axes:][:axes], Routed: byExperts && len(weights) > 1}
	}
	if last {
		for r, vocab := range divide(p.Shape.Vocab, rowUnit, weights) {
			shares[r].Vocab = vocab
		}
	}
	byRows := p.Reproducible && len(weights) > 1
	if byRows {
		for r, results := range divide(p.Shape.Width, rowUnit, weights) {
			shares[r].ByRows, shares[r].Results = true, results
		}
	}
	for i, axis := range p.Shape.Axes {
		if byRows && !axis.InHead && axis.Size < evenBlocks*axis.Block*len(weights) {
			axis.Block = 1 // by rows, whole blocks only make the units shorter to send
		}
		units, held := splitAxis(&axis, weights, byExperts)
		for r := range shares {
			shares[r].Portions[i] = nn.Portion{Axis: axis.Axis, Units: units[r], Held: held[r]}
		}
	}
	return shares
}

func splitAxis(a *nn.AxisShape, weights []float64, byExperts bool) (units, held []interval.Range) {
	each := func(n int) []interval.Range { return slices.Repeat([]interval.Range{{Hi: n}}, len(weights)) }
	// The larger shares of heads and of the rest go to opposite ends, to even out memory.
	fromTheEnd := func(total, unit int) []interval.Range {
		reversed := slices.Clone(weights)
		slices.Reverse(reversed)
		parts := divide(total, unit, reversed)
		slices.Reverse(parts)
		return parts
	}
	switch {
	case a.Experts > 0 && byExperts:
		return each(a.Size), fromTheEnd(a.Experts, 1)
	case a.Kind == nn.HiddenUnits:
		return fromTheEnd(a.Size, max(rowUnit, a.Block)), each(a.Experts)
	}
	byGroup, byHead := divide(a.Size, a.Group, weights), divide(a.Size, 1, weights)
	if len(weights) > a.Size/a.Group || heaviest(byHead, a.Group, weights) < heaviest(byGroup, a.Group, weights) {
		return byHead, each(0)
	}
	return byGroup, each(0)
}

// heaviest returns the longest that one rank would take over its attention
// weights: every rank waits for that one.
func heaviest(heads []interval.Range, group int, weights []float64) (most float64) {
	for i, h := range heads {
		most = max(most, float64(h.Len()+h.Units(group).Len())/weights[i])
	}
	return most
}
