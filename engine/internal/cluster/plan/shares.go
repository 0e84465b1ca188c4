package plan

import (
	"cmp"
	"slices"

	"github.com/goclust/goclust/engine/internal/interval"
)

// rowUnit keeps shares in whole vectors.
const rowUnit = 16

// MaxBatch is the most tokens in one step.
const MaxBatch = 256

// runtimeBytes is what a rank needs besides weights, caches and activations.
const runtimeBytes = 32 << 20

// A planner is a request with what many layouts need of it.
type planner struct {
	Request
	before  []LayerBytes // the sum of the layers before each
	context int          // that a layout must have room for
	answers int          // likewise
	uplinks map[string]Link
}

func newPlanner(r Request) *planner {
	p := &planner{Request: r, answers: cmp.Or(r.Answers, usualAnswers), before: make([]LayerBytes, 1, len(r.Shape.Layers)+1), uplinks: map[string]Link{}}
	for i, l := range r.Shape.Layers {
		p.before = append(p.before, p.before[i].plus(l, 1))
	}
	for _, n := range slices.Backward(r.Nodes) {
		p.uplinks[n.Host] = n.Link
	}
	return p
}

func (a LayerBytes) plus(b LayerBytes, sign float64) LayerBytes {
	return LayerBytes{a.Query + sign*b.Query, a.KeyValue + sign*b.KeyValue, a.Out + sign*b.Out, a.FeedForward + sign*b.FeedForward, a.Whole + sign*b.Whole}
}

func (a LayerBytes) total() float64 { return a.Query + a.KeyValue + a.Out + a.FeedForward + a.Whole }

func (p *planner) allLayers() LayerBytes { return p.before[len(p.Shape.Layers)] }

// shares works out what each rank holds under a layout.
func (p *planner) shares(l Layout) []Share {
	shares := make([]Share, len(p.Nodes))
	members, totals := make([][]float64, len(l.Stages)), make([]float64, len(l.Stages))
	for i, stage := range l.Stages {
		for _, rank := range stage {
			members[i], totals[i] = append(members[i], l.Weights[rank]), totals[i]+l.Weights[rank]
		}
	}
	count := len(p.Shape.Layers)
	layers := ranges(apportion(count, totals, p.Shape.OutputBytes/p.allLayers().total()*float64(count)), 1, count)
	for i, stage := range l.Stages {
		link := p.slowest(stage)
		for j, share := range p.Shape.splitLayer(members[i], l.ByExperts, i == len(l.Stages)-1) {
			share.Layers, share.Overlap = layers[i], p.isSlow(link) && p.spansHosts(stage)
			share.Narrow = share.Overlap && p.Shape.Quantised
			shares[stage[j]] = share
		}
	}
	for rank := range shares {
		s := &shares[rank]
		b := p.bytesOf(s)
		s.Embeds, s.FreeBytes = rank == 0, p.Nodes[rank].Free
		s.WeightBytes = b.total() + p.Shape.OutputBytes*fraction(s.Vocab, p.Shape.Vocab)
		s.TokenBytes = p.Shape.CacheBytes * float64(s.Layers.Len()*s.KVHeads.Len())
		if s.Layers.Len() > 0 {
			s.WorkBytes = runtimeBytes + 4*MaxBatch*float64(4*p.Shape.Width+2*(s.Heads.Len()+s.KVHeads.Len())*p.Shape.HeadDim+s.FeedForward.Len())
		}
		logits := p.logitBytes(s, p.answers)
		s.WorkBytes += logits
		if mappable := p.Nodes[rank].Mappable; mappable > 0 {
			// The logits of a full batch are mapped, and the collector lets garbage grow
			// as large as those in use.
			s.FreeBytes = min(s.FreeBytes, max(0, mappable-logits-float64(4*MaxBatch*s.Vocab.Len())))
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

// bytesOf returns the memory of a share's part of its layers.
func (p *planner) bytesOf(s *Share) LayerBytes {
	b, shape := p.before[s.Layers.Hi].plus(p.before[s.Layers.Lo], -1), &p.Shape
	b.Query *= fraction(s.Heads, shape.Heads)
	b.KeyValue *= fraction(s.KVHeads, shape.KVHeads)
	b.Out *= fraction(s.AttentionColumns, shape.Heads*shape.HeadDim)
	b.FeedForward *= fraction(s.FeedForward, shape.FeedForward)
	if shape.Experts > 0 {
		b.FeedForward *= fraction(s.Experts, shape.Experts)
	}
	return b
}

// splitLayer follows weights as closely as whole heads and blocks allow. Where
// there are fewer of those than ranks, some ranges are empty.
func (s *Shape) splitLayer(weights []float64, byExperts, last bool) []Share {
	n, group := len(weights), s.Heads/s.KVHeads
	heads, byHead := divide(s.Heads, group, weights), divide(s.Heads, 1, weights)
	if n > s.KVHeads || heaviest(byHead, group, weights) < heaviest(heads, group, weights) {
		heads = byHead
	}
	// The larger shares of attention and of the rest go to opposite ends, to
	// even out memory.
	reversed := slices.Clone(weights)
	slices.Reverse(reversed)
	var feedForward, experts, vocab []interval.Range
	if byExperts {
		experts, feedForward = divide(s.Experts, 1, reversed), slices.Repeat([]interval.Range{{Hi: s.FeedForward}}, n)
	} else {
		experts, feedForward = slices.Repeat([]interval.Range{{Hi: s.Experts}}, n), divide(s.FeedForward, max(rowUnit, s.FeedForwardBlock), reversed)
	}
	vocab = make([]interval.Range, n)
	if last {
		vocab = divide(s.Vocab, rowUnit, weights)
	}
	shares := make([]Share, n)
	for r := range shares {
		shares[r] = Share{
			Heads:            heads[r],
			KVHeads:          heads[r].Units(group),
			AttentionColumns: heads[r].Times(s.HeadDim).Units(s.AttentionBlock).Times(s.AttentionBlock),
			Experts:          experts[n-1-r],
			FeedForward:      feedForward[n-1-r],
			Vocab:            vocab[r],
			Routed:           byExperts && n > 1,
		}
	}
	return shares
}

// heaviest returns the longest that one rank would take over its attention
// weights: every rank waits for that one.
func heaviest(heads []interval.Range, group int, weights []float64) (most float64) {
	for i, h := range heads {
		most = max(most, float64(h.Len()+h.Units(group).Len())/weights[i])
	}
	return most
}
