package plan

import (
	"math"
	"math/bits"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn"
)

const (
	// Layouts are compared on a request of so many tokens in and as many out.
	typicalTokens = 128
	// layerSeconds is a token's time in a layer's norms, rotation and attention.
	layerSeconds = 20e-6
	// skew is how much longer the last of several ranks takes than their mean.
	skew = 1.04
	// unhidden is the part of the time to read the weights that a batch's computing does not hide.
	unhidden = 0.3
)

// MicroBatch returns how many tokens of a prompt go into each step, so that
// all the stages have work, but each reads its weights for many tokens at once.
func MicroBatch(tokens, stages int) int {
	if stages <= 1 {
		return backend.MaxBatch
	}
	return min(backend.MaxBatch/2, max(16, tokens/(3*stages)&^7))
}

func (p *planner) spansHosts(ranks []int) bool {
	return slices.ContainsFunc(ranks, func(r int) bool { return p.Nodes[r].Host != p.Nodes[ranks[0]].Host })
}

// slowest returns the worst link among some ranks.
func (p *planner) slowest(ranks []int) (worst Link) {
	across := p.spansHosts(ranks)
	for _, r := range ranks {
		link, uplink := p.Nodes[r].Link, p.uplinks[p.Nodes[r].Host]
		if across {
			link = uplink
		} else if link == uplink {
			continue
		}
		worst = Link{max(worst.Latency, link.Latency), max(worst.PerByte, link.PerByte)}
	}
	return worst
}

func (l Link) send(bytes float64) float64 { return l.Latency + bytes*l.PerByte }

// allReduce is the better of recursive doubling and of halving then doubling.
func (l Link) allReduce(ranks int, bytes float64) float64 {
	rounds, odd := float64(bits.Len(uint(ranks))-1), 0.0
	if ranks&(ranks-1) != 0 {
		odd = 2
	}
	moved := 2 * bytes * float64(ranks-1) / float64(ranks)
	return min((rounds+odd)*l.send(bytes), (2*rounds+odd)*l.Latency+moved*l.PerByte)
}

// speeds returns the expected tokens a second, for a short context.
func (p *planner) speeds(l Layout, shares []Share) (decode, prompt float64) {
	batch := float64(min(typicalTokens, MicroBatch(typicalTokens, len(l.Stages))))
	vector, from := float64(4*p.Shape.InputWidth), 0
	gains := p.gains(shares)
	var token, firstBatch, slowestStage float64
	for _, stage := range l.Stages {
		var hop Link
		if stage[0] != from {
			hop = p.slowest([]int{from, stage[0]})
		}
		from = stage[0]
		one, many := p.stageSeconds(stage, shares, gains, batch)
		many += hop.send(batch * vector)
		token, firstBatch, slowestStage = token+one+hop.send(vector), firstBatch+many, max(slowestStage, many)
	}
	if from != 0 {
		token += p.slowest([]int{0, from}).Latency
	}
	return 1 / token, typicalTokens / (firstBatch + (typicalTokens/batch-1)*slowestStage)
}

// gains returns how much faster the ranks on each set of cores are for those left idle.
func (p *planner) gains(shares []Share) map[int]float64 {
	gains, working := map[int]float64{}, map[int]float64{}
	for rank, n := range p.Nodes {
		gains[n.Cores]++
		if shares[rank].Layers.Len() > 0 {
			working[n.Cores]++
		}
	}
	for cores, n := range working {
		gains[cores] /= n
	}
	return gains
}

// stageSeconds returns a stage's time for one token, and for a batch of a prompt.
func (p *planner) stageSeconds(stage []int, shares []Share, gains map[int]float64, batch float64) (one, many float64) {
	shape, first := &p.Shape, &shares[stage[0]]
	layers := float64(first.Layers.Len())
	whole := p.wholeCost(first.Layers)
	var read, multiply, output float64
	// The ranks meet after each block, so the slowest counts for each axis.
	for axis := range shape.Axes {
		var slowestRead, slowestMultiply float64
		for _, rank := range stage {
			node, cost := p.working(rank, gains), p.portionCost(&shares[rank], axis)
			held, mean, most := expertLoad(&shares[rank].Portions[axis], len(stage))
			slowestRead = max(slowestRead, cost.Bytes/held*most/node.Read)
			slowestMultiply = max(slowestMultiply, batch*cost.Weights/held*mean/node.Multiply, cost.Bytes*min(1, batch*mean/held)/node.Read)
		}
		read, multiply = read+slowestRead, multiply+slowestMultiply
	}
	var wholeRead, wholeMultiply float64
	for _, rank := range stage {
		node := p.working(rank, gains)
		wholeRead, wholeMultiply = max(wholeRead, whole.Bytes/node.Read), max(wholeMultiply, batch*whole.Weights/node.Multiply)
		output = max(output, shape.OutputBytes*fraction(shares[rank].Vocab, shape.Vocab)/node.Read)
	}
	read, multiply = read+wholeRead, multiply+wholeMultiply
	one, many = read+output+layers*layerSeconds, multiply+unhidden*read+batch*layers*layerSeconds
	if len(stage) == 1 {
		return one, many
	}
	link, bytes := p.slowest(stage), float64(4*shape.Width)
	if first.SumInBF16 {
		bytes /= 2
	}
	sums := float64(whole.Sums) * link.allReduce(len(stage), batch*bytes)
	many *= skew
	if first.Overlap {
		// The kernel's share of a transfer still takes a core's time.
		many, sums = max(many, sums), min(many, sums)*0.75
	}
	return one*skew + float64(whole.Sums+1)*link.allReduce(len(stage), bytes), many + sums
}

// working returns a rank with the cores that idle ones leave it.
func (p *planner) working(rank int, gains map[int]float64) Node {
	node := p.Nodes[rank]
	if node.Cores != 0 {
		gain := gains[node.Cores]
		node.Read, node.Multiply = gain*node.Read, gain*node.Multiply
	}
	return node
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
