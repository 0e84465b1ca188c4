package backend

import (
	"cmp"
	"math"
	"slices"
)

// A Score turns a router's logits into what experts are chosen and weighted by.
type Score int

// The scores.
const (
	SoftmaxScore Score = iota
	SigmoidScore
	SqrtSoftplusScore
)

// Routing is how a token's experts are chosen and weighted. It is done on the host, and
// so is the same on every device.
type Routing struct {
	Active int // experts for each token
	Score  Score
	// With several Groups of consecutive experts, only the ActiveGroups whose two best
	// add up to most are chosen from. Without a bias for choosing, only the best counts.
	Groups, ActiveGroups int
	// Normalise divides the scores of the chosen by their sum plus Epsilon.
	Normalise bool
	Epsilon   float32
	Factor    float32 // of the weights after that, unless 0
}

// A Visit is a token's to one expert.
type Visit struct {
	Token  int
	Weight float32
}

// A Router chooses experts on the host. The zero value is ready for use.
type Router struct {
	visits         [][]Visit
	chosen         []int
	merits, groups []float32
}

// Route lists the tokens of each expert held, until the next call. It overwrites logits.
func (r *Router) Route(m *Mixture, logits HostRows) [][]Visit {
	r.visits = slices.Grow(r.visits[:0], m.Held.Len())[:m.Held.Len()]
	for i := range r.visits {
		r.visits[i] = r.visits[i][:0]
	}
	for token := range logits.N {
		row := logits.Row(token)
		var total float32
		if m.ByToken != nil {
			total = r.lookUp(m, row, int(m.Tokens[token]))
		} else {
			total = r.weigh(m, row)
		}
		for _, e := range r.chosen {
			weight := row[e] / total * cmp.Or(m.Factor, 1)
			if m.Scales != nil {
				weight *= m.Scales[e]
			}
			if i := e - m.Held.Lo; i >= 0 && i < len(r.visits) {
				r.visits[i] = append(r.visits[i], Visit{token, weight})
			}
		}
	}
	return r.visits
}

// weigh chooses a token's experts, leaves their weights in row, and returns what to divide those by.
func (r *Router) weigh(m *Mixture, row []float32) (total float32) {
	if m.Score == SoftmaxScore && m.ChoiceBias == nil && m.Groups <= 1 {
		r.choose(row, m.Active)
		return r.exponentiate(row, m.Normalise)
	}
	m.Score.apply(row)
	r.choose(r.meritsOf(m, row), m.Active)
	return r.divisor(m, row)
}

// lookUp is weigh for a table. An expert that it names several times gets one visit, with all their weight.
func (r *Router) lookUp(m *Mixture, row []float32, id int) (total float32) {
	m.Score.apply(row)
	r.merits, r.chosen = append(r.merits[:0], row...), r.chosen[:0]
	for _, listed := range m.ByToken[id*m.Active:][:m.Active] {
		if e := int(listed); slices.Contains(r.chosen, e) {
			row[e] += r.merits[e]
		} else {
			r.chosen = append(r.chosen, e)
		}
	}
	return r.divisor(m, row)
}

func (r *Router) divisor(m *Mixture, row []float32) (total float32) {
	if !m.Normalise {
		return 1
	}
	for _, e := range r.chosen {
		total += row[e]
	}
	const least = 1e-20 // all the scores may have underflowed
	return total + max(m.Epsilon, least)
}

func (s Score) apply(row []float32) {
	switch s {
	case SoftmaxScore:
		top, total := slices.Max(row), float32(0)
		for e, x := range row {
			row[e] = float32(math.Exp(float64(x - top)))
			total += row[e]
		}
		for e := range row {
			row[e] /= total
		}
	case SigmoidScore:
		for e, x := range row {
			row[e] = float32(1 / (1 + math.Exp(-float64(x))))
		}
	case SqrtSoftplusScore:
		for e, x := range row {
			row[e] = float32(math.Sqrt(float64(max(x, 0)) + math.Log1p(math.Exp(-math.Abs(float64(x))))))
		}
	}
}

var never = float32(math.Inf(-1))

// meritsOf returns what the experts are chosen by.
func (r *Router) meritsOf(m *Mixture, scores []float32) []float32 {
	r.merits = append(r.merits[:0], scores...)
	for e, bias := range m.ChoiceBias {
		r.merits[e] += bias
	}
	if m.Groups <= 1 {
		return r.merits
	}
	size, counted := len(scores)/m.Groups, 2
	if m.ChoiceBias == nil {
		counted = 1
	}
	r.groups = r.groups[:0]
	for g := range m.Groups {
		group := r.merits[g*size:][:size]
		r.choose(group, counted)
		var sum float32
		for _, e := range r.chosen {
			sum += group[e]
		}
		r.groups = append(r.groups, sum)
	}
	r.choose(r.groups, m.ActiveGroups)
	for g := range m.Groups {
		if !slices.Contains(r.chosen, g) {
			for e := range size {
				r.merits[g*size+e] = never
			}
		}
	}
	return r.merits
}

// choose lists the n best, in falling order, and the lowest first among equals.
func (r *Router) choose(scores []float32, n int) {
	r.chosen = r.chosen[:0]
	for e, score := range scores {
		if len(r.chosen) < n {
			r.chosen = append(r.chosen, e)
		} else if !(score > scores[r.chosen[n-1]]) {
			continue
		}
		at := len(r.chosen) - 1
		for ; at > 0 && score > scores[r.chosen[at-1]]; at-- {
			r.chosen[at] = r.chosen[at-1]
		}
		r.chosen[at] = e
	}
}

// exponentiate does the softmax but for its division, and returns the divisor.
func (r *Router) exponentiate(scores []float32, onlyChosen bool) (total float32) {
	top := scores[r.chosen[0]]
	add := func(e int) {
		scores[e] = float32(math.Exp(float64(scores[e] - top)))
		total += scores[e]
	}
	if onlyChosen {
		slices.Sort(r.chosen)
		for _, e := range r.chosen {
			add(e)
		}
		return total
	}
	for e := range scores {
		add(e)
	}
	return total
}
