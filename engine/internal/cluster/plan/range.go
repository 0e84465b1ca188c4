package plan

// A Range is the integers from Lo up to Hi.
type Range struct{ Lo, Hi int }

// Len returns the number of integers.
func (r Range) Len() int { return r.Hi - r.Lo }

// Times returns the range in units that are n times smaller.
func (r Range) Times(n int) Range { return Range{r.Lo * n, r.Hi * n} }

// Units returns the units of size n that the range touches.
func (r Range) Units(n int) Range {
	if r.Len() == 0 {
		return Range{}
	}
	return Range{r.Lo / n, (r.Hi + n - 1) / n}
}

// Intersect returns what two ranges have in common.
func (r Range) Intersect(other Range) Range {
	lo := max(r.Lo, other.Lo)
	return Range{lo, max(lo, min(r.Hi, other.Hi))}
}

// A Part is the rows and columns of a tensor that one rank reads.
type Part struct {
	Tensor     string
	Rows, Cols Range
	// OnDemand says that it is not loaded: its rows are read as the model runs.
	OnDemand bool
}

// apportion shares out units so that the last to finish, at speeds given by
// weights, does so soonest. Each gets one if there are enough. The last has a
// handicap of so many units of other work.
func apportion(units int, weights []float64, handicap float64) []int {
	counts, total := make([]int, len(weights)), 0.0
	for _, w := range weights {
		total += w
	}
	least := min(1, units/len(weights))
	left, spare := units, float64(units-least*len(weights))
	for i, w := range weights {
		// This is below the final count, and spares the loop most of its rounds.
		counts[i] = max(least, int(spare*w/total-handicap))
		left -= counts[i]
	}
	finish := func(i int) float64 {
		if i == len(weights)-1 {
			return (float64(counts[i]+1) + handicap) / weights[i]
		}
		return float64(counts[i]+1) / weights[i]
	}
	for ; left > 0; left-- {
		best := 0
		for i := range counts {
			if finish(i) < finish(best) {
				best = i
			}
		}
		counts[best]++
	}
	return counts
}

// ranges lays counts of a unit end to end, up to total.
func ranges(counts []int, unit, total int) []Range {
	parts, at := make([]Range, len(counts)), 0
	for i, n := range counts {
		parts[i] = Range{at, min(at+n*unit, total)}
		at = parts[i].Hi
	}
	return parts
}

// divide cuts total into ranges of whole units. Among equals, the first get more.
func divide(total, unit int, weights []float64) []Range {
	return ranges(apportion((total+unit-1)/unit, weights, 0), unit, total)
}
