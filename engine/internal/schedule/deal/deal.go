// Package deal decides which copy of an encoder gets which texts. It does no I/O.
package deal

import (
	"cmp"
	"slices"
)

// A Rank is what is known of one copy.
type Rank struct {
	Speed   float64 // tokens a second, or 0 if it has no copy
	Backlog float64 // seconds of work that it has been given already
	Batches int     // that make up that work
}

const (
	// Rank 0 deals only between its own steps, so a step is short. The least keeps a slow
	// rank from spending its time on reading the weights.
	stepSeconds, leastStep = 0.04, 96
	// Another rank is given more once its work may not outlast rank 0's next step, and then
	// has about so many steps of it.
	lowSteps, fullSteps = 1.5, 2.5
	mostBatches         = 4
	// roundTrip keeps a lone short text at home.
	roundTrip = 0.0005
	// Lookahead is the most texts that Deal makes use of.
	Lookahead = 4096
)

// Deal returns for each rank the texts, of these lengths, that it should be given now. Rank 0
// then computes its own, and deals again. A hurried deal gives no rank over a step of work.
//
// Each text in turn goes to the rank that would finish it first. Texts that a rank would not
// start soon stay undealt, so that later speeds and later callers count.
func Deal(lengths []int, ranks []Rank, hurried bool) [][]int {
	hands, busy := make([][]int, len(ranks)), make([]float64, len(ranks))
	limits := limitsOf(lengths, ranks, hurried)
	for r, rank := range ranks {
		busy[r] = rank.Backlog
		if r > 0 {
			busy[r] = max(busy[r], roundTrip)
		}
	}
	for text, n := range lengths {
		best, open := -1, false
		finish := func(r int) float64 { return busy[r] + float64(n)/ranks[r].Speed }
		for r, rank := range ranks {
			if rank.Speed == 0 {
				continue
			}
			open = open || busy[r] < limits[r]
			if best < 0 || finish(r) < finish(best) {
				best = r
			}
		}
		if !open {
			break
		}
		if busy[best] < limits[best] {
			hands[best] = append(hands[best], text)
		}
		busy[best] = finish(best)
	}
	return hands
}

// limitsOf returns the seconds of work up to which each rank takes texts now.
func limitsOf(lengths []int, ranks []Rank, hurried bool) []float64 {
	limits, step := make([]float64, len(ranks)), stepSeconds
	if own := ranks[0].Speed; own > 0 && len(lengths) > 0 {
		limits[0] = max(stepSeconds, leastStep/own)
		// Its step ends with a whole text.
		step = max(limits[0], float64(slices.Max(lengths[:min(len(lengths), 2*len(ranks))]))/own)
	}
	for r, rank := range ranks {
		least := leastStep / cmp.Or(rank.Speed, 1)
		switch {
		case r == 0 || rank.Batches >= mostBatches:
		case hurried && rank.Batches == 0:
			limits[r] = max(limits[0], stepSeconds, least)
		case !hurried && rank.Backlog < lowSteps*step:
			limits[r] = max(fullSteps*step, rank.Backlog+least)
		}
	}
	return limits
}
