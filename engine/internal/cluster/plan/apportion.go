package plan

import "github.com/goclust/goclust/engine/internal/interval"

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
func ranges(counts []int, unit, total int) []interval.Range {
	parts, at := make([]interval.Range, len(counts)), 0
	for i, n := range counts {
		parts[i] = interval.Range{Lo: at, Hi: min(at+n*unit, total)}
		at = parts[i].Hi
	}
	return parts
}

// divide cuts total into ranges of whole units. Among equals, the first get more.
func divide(total, unit int, weights []float64) []interval.Range {
	return ranges(apportion((total+unit-1)/unit, weights, 0), unit, total)
}
