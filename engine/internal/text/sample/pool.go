package sample

import (
	"math"
	"sort"
)

type candidate struct {
	logit, weight float32
	id            int32
}

// beats orders candidates by logit, then by lowest id.
func (c candidate) beats(other candidate) bool {
	return c.logit > other.logit || c.logit == other.logit && c.id < other.id
}

// A pool holds the tokens still in the running. They stay in order of id, so
// that rounding in the logits, which differs between rank counts, cannot
// reshuffle them under a seeded draw.
type pool struct {
	tokens  []candidate
	scratch []candidate
	// These are set by weigh.
	total  float64
	before []float64 // the weight before each stride of tokens
}

const stride = 256

// gather fills the pool with the k best logits at or above floor, or with all
// of those if k is 0.
func (p *pool) gather(logits []float32, floor float32, k int) {
	if k == 0 || k > len(logits) {
		k = len(logits)
	}
	room := min(2*k+64, len(logits)+1)
	if cap(p.tokens) < room {
		p.tokens, p.scratch = make([]candidate, room), make([]candidate, room)
		p.before = make([]float64, room/stride+1)
	}
	floor = max(floor, -math.MaxFloat32)
	tokens := p.tokens[:0]
	for id, logit := range logits {
		if logit >= floor {
			tokens = append(tokens, candidate{logit, 1, int32(id)})
			if len(tokens) == room {
				p.tokens = tokens
				// Later ids lose ties, so they must beat the last one kept.
				floor = math.Nextafter32(p.keepBest(float64(k)).logit, math.MaxFloat32)
				tokens = p.tokens
			}
		}
	}
	p.tokens = tokens
	if len(tokens) > k {
		p.keepBest(float64(k))
	}
}

// keepBest keeps the fewest best tokens that together weigh at least mass, and
// returns the worst of them. It is a weighted quickselect: linear on average.
func (p *pool) keepBest(mass float64) candidate {
	rest := p.scratch[:copy(p.scratch, p.tokens)]
	var edge candidate
	for state := uint64(1); len(rest) > 0; {
		state = state*6364136223846793005 + 1442695040888963407 // scattered pivots: logits are often sorted
		pivot := rest[(state>>33)%uint64(len(rest))]
		better, weight := 0, 0.0
		for i := 0; i < len(rest); {
			switch c := rest[i]; {
			case c.id == pivot.id:
				rest[i] = rest[len(rest)-1]
				rest = rest[:len(rest)-1]
				continue
			case c.beats(pivot):
				rest[i], rest[better] = rest[better], c
				weight += float64(c.weight)
				better++
			}
			i++
		}
		if weight >= mass {
			rest = rest[:better]
			continue
		}
		edge, rest = pivot, rest[better:]
		mass -= weight + float64(pivot.weight)
		if mass <= 0 {
			break
		}
	}
	p.keepFrom(edge)
	return edge
}

// keepFrom drops the tokens that edge beats.
func (p *pool) keepFrom(edge candidate) {
	kept := p.tokens[:0]
	for _, c := range p.tokens {
		if !edge.beats(c) {
			kept = append(kept, c)
		}
	}
	p.tokens = kept
}

// weigh sets each weight to the token's probability relative to that of the
// best logit, top, and returns their sum.
func (p *pool) weigh(top, temperature float32) (total float64) {
	scale := math.Log2E / float64(temperature)
	p.before = p.before[:0]
	for i := range p.tokens {
		if i%stride == 0 {
			p.before = append(p.before, total)
		}
		c := &p.tokens[i]
		c.weight = exp2((float64(c.logit) - float64(top)) * scale)
		total += float64(c.weight)
	}
	p.total = total
	return total
}

// pick returns the token at which the running sum of weights passes a share of the total.
func (p *pool) pick(share float64) int32 {
	point, last := share*p.total, len(p.tokens)-1
	strides := sort.Search(len(p.before)-1, func(i int) bool { return p.before[i+1] > point })
	point -= p.before[strides]
	for _, c := range p.tokens[strides*stride : last] {
		point -= float64(c.weight)
		if point < 0 {
			return c.id
		}
	}
	return p.tokens[last].id
}

// exp2 returns 2^x for x <= 0, to about float32's precision and at a fraction
// of the cost of math.Exp2.
func exp2(x float64) float32 {
	if x < -126 {
		return 0
	}
	whole := int64(x - 0.5)
	r := (x - float64(whole)) * math.Ln2
	r2 := r * r
	series := 1 + r + r2*(1.0/2+r*(1.0/6)+r2*(1.0/24+r*(1.0/120)+r2*(1.0/720)))
	return float32(series * math.Float64frombits(uint64(whole+1023)<<52))
}
