package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

const (
	// layerSeconds is a token's time in a layer's norms and rotation.
	layerSeconds = 20e-6
	// skew is how much longer the last of several ranks takes than their mean.
	skew = 1.04
	// unhidden is the part of the shorter of reading and multiplying that the longer does not hide.
	unhidden = 0.3
	// floatRate is the speed of attention's multiplications over that of quantised weights'.
	floatRate = 0.4
	// leastToOverlap is the tokens from which a stage may compute half of them while it sums the rest.
	leastToOverlap = 32
)

// A step is one batch. It may have fractions of tokens, since it is the mean of many.
type step struct {
	tokens, outputs float64 // the latter get logits
	texts, depth    float64 // how many the tokens belong to, and how long those are
}

// A timing estimates how long a layout takes over steps.
type timing struct {
	*planner
	Layout
	shares []Share
	nodes  []Node // with the cores that idle ranks leave them
	// early is each stage's layers, but for the late ones of the last. Those keep nothing
	// of a token that gets no logits, so it is dropped before them.
	early []slab
	late  slab
}

// A slab is some layers of one stage.
type slab struct {
	ranks  []int
	layers float64
	whole  nn.Cost
	loads  []load // by axis, then by rank
}

// A load is what one rank has of one axis in a slab.
type load struct {
	bytes, weights float64 // the latter that a token is multiplied by
	onDisk         float64 // the part of the bytes
	leastRead      float64 // the part of the bytes that one token reads
	stateBytes     float64 // that a recurrence goes through for each text
	// For each position that a token attends to, there are so many multiplications, and
	// so many bytes in layers with a window and without.
	products, windowBytes, fullBytes float64
	sparsity                         nn.Sparsity // of all the layers together
}

func (p *planner) time(l Layout, shares []Share) *timing {
	t := &timing{planner: p, Layout: l, shares: shares, nodes: p.working(shares)}
	for i, stage := range l.Stages {
		layers := shares[stage[0]].Layers
		if i == len(l.Stages)-1 {
			late := interval.Range{Lo: layers.Hi - 1 - p.Shape.TiedLayers, Hi: layers.Hi}
			t.late, layers.Hi = t.newSlab(stage, late), late.Lo
		}
		t.early = append(t.early, t.newSlab(stage, layers))
	}
	return t
}

// working returns the ranks with the cores that idle ones leave them.
func (p *planner) working(shares []Share) []Node {
	all, working := map[int]float64{}, map[int]float64{}
	for rank, n := range p.Nodes {
		all[n.Cores]++
		if shares[rank].Layers.Len() > 0 {
			working[n.Cores]++
		}
	}
	nodes := slices.Clone(p.Nodes)
	for rank := range nodes {
		if n := &nodes[rank]; n.Cores != 0 {
			gain := all[n.Cores] / max(1, working[n.Cores])
			n.Read, n.Multiply = gain*n.Read, gain*n.Multiply
		}
	}
	return nodes
}

func (t *timing) newSlab(stage []int, layers interval.Range) slab {
	s := slab{ranks: stage, layers: float64(layers.Len()), whole: t.wholeCost(layers).Cost, loads: make([]load, 0, len(t.Shape.Axes)*len(stage))}
	for axis := range t.Shape.Axes {
		for _, rank := range stage {
			share := t.shares[rank]
			share.Layers = layers
			portion, cost := &share.Portions[axis], t.portionCost(&share, axis)
			held, mean, most := expertLoad(portion, len(stage))
			own := load{bytes: cost.Bytes, weights: cost.Weights * mean / held, leastRead: most / held}
			if isPageable(&portion.Axis) {
				own.onDisk = share.onDisk()
			}
			if portion.Kind == nn.RecurrentHeads {
				own.stateBytes = cost.State[state.Recurrent]
			}
			if portion.Kind == nn.AttentionHeads {
				each := cmp.Or(t.Shape.Axes[axis].Products, 2*float64(portion.Dim))
				count, index := t.countBefore[axis][layers.Hi]-t.countBefore[axis][layers.Lo], t.Shape.Axes[axis].Sparsity
				own.products = each * float64(portion.Units.Len()) * count
				own.sparsity = nn.Sparsity{Seen: index.Seen, Bytes: count * index.Bytes, Products: count * index.Products}
				own.windowBytes, own.fullBytes = cost.State[state.Window]/backend.PageTokens, cost.State[state.Full]/backend.PageTokens
			}
			s.loads = append(s.loads, own)
		}
	}
	return s
}

// stageSeconds returns the time of the stage at an index for a step.
func (t *timing) stageSeconds(i int, s step) float64 {
	stage, seconds := t.Stages[i], t.slabSeconds(&t.early[i], s)
	if i == len(t.Stages)-1 && s.outputs > 0 {
		kept := s
		kept.tokens = s.outputs
		seconds += t.slabSeconds(&t.late, kept) + t.outputSeconds(stage, s.outputs)
	}
	if len(stage) == 1 {
		return seconds
	}
	seconds *= skew
	first := &t.shares[stage[0]]
	if !first.Overlap || s.tokens < leastToOverlap {
		return seconds + t.exchangeSeconds(stage, first, s.tokens)
	}
	// The kernel's share of a transfer still takes a core's time.
	sums := 2 * t.exchangeSeconds(stage, first, s.tokens/2)
	return max(seconds, sums) + 0.75*min(seconds, sums)
}

func (t *timing) slabSeconds(b *slab, s step) float64 {
	seconds := s.tokens * b.layers * layerSeconds
	// The ranks meet after each block, so the slowest counts for each axis.
	for axis := range t.Shape.Axes {
		visited, slowest := visitedPart(&t.Shape.Axes[axis].Axis, s.tokens), 0.0
		for i, rank := range b.ranks {
			node, own := &t.nodes[rank], &b.loads[axis*len(b.ranks)+i]
			bytes := own.bytes * max(own.leastRead, visited)
			recalling := t.attentionSeconds(node, own, s) + min(s.texts, s.tokens)*own.stateBytes/node.Read
			slowest = max(slowest, t.withReads(rank, node.seconds(bytes, own.weights, s.tokens), bytes*own.onDisk, s.tokens)+recalling)
		}
		seconds += slowest
	}
	slowest := 0.0
	for _, rank := range b.ranks {
		slowest = max(slowest, t.nodes[rank].seconds(b.whole.Bytes, b.whole.Weights, s.tokens))
	}
	return seconds + slowest
}

func (t *timing) attentionSeconds(n *Node, l *load, s step) float64 {
	if l.fullBytes+l.windowBytes == 0 || s.depth == 0 {
		return 0
	}
	readers, depth, index := min(s.texts, s.tokens), s.depth, nn.Sparsity{}
	if most := float64(l.sparsity.Seen); 0 < most && most < depth {
		readers, depth, index = s.tokens, most, l.sparsity // each token fetches its own positions
	}
	bytes := l.fullBytes*depth + l.windowBytes*min(s.depth, float64(t.Shape.State.Window))
	seen, rate := bytes/(l.fullBytes+l.windowBytes), n.Multiply
	if t.Shape.MainType.BlockSize() > 1 {
		rate *= floatRate
	}
	choosing := s.depth * max(min(s.texts, s.tokens)*index.Bytes/n.Read, s.tokens*index.Products/rate)
	return choosing + max(readers*bytes/n.Read, s.tokens*seen*l.products/rate)
}

func (t *timing) outputSeconds(stage []int, rows float64) (slowest float64) {
	for _, rank := range stage {
		vocab := t.shares[rank].Vocab
		bytes := t.Shape.OutputBytes * fraction(vocab, t.Shape.Vocab)
		slowest = max(slowest, t.nodes[rank].seconds(bytes, float64(vocab.Len())*float64(t.Shape.Width), rows))
	}
	return slowest
}

// seconds is the time to read some bytes, and to multiply each of some tokens by so many weights.
func (n *Node) seconds(bytes, weights, tokens float64) float64 {
	read, multiply := bytes/n.Read, tokens*weights/n.Multiply
	if tokens <= 1 {
		return read // which was measured with one token
	}
	return max(read, multiply) + unhidden*min(read, multiply)*(1-1/tokens)
}

// expertLoad returns how many experts a portion holds, how many of them a token
// visits, and how many on the rank where it visits most. Any other block is one.
func expertLoad(p *nn.Portion, ranks int) (held, mean, most float64) {
	if p.Experts == 0 {
		return 1, 1, 1
	}
	part, active := fraction(p.Held, p.Experts), float64(p.Active)
	held, mean = max(1, float64(p.Held.Len())), active*part
	return held, mean, min(held, active, mean+math.Sqrt(mean*(1-part)*2*math.Log(float64(ranks))))
}

// visitedPart returns the part of an axis's experts that some tokens visit among them.
func visitedPart(a *nn.Axis, tokens float64) float64 {
	if a.Experts == 0 {
		return 1
	}
	return 1 - math.Pow(1-float64(a.Active)/float64(a.Experts), tokens)
}

// countLayers returns how many of the layers before each have an axis.
func countLayers(axis *nn.AxisShape) []float64 {
	before := make([]float64, len(axis.Layers)+1)
	for i, costs := range axis.Layers {
		before[i+1] = before[i]
		if costs[nn.ByUnits].Weights > 0 {
			before[i+1]++
		}
	}
	return before
}
