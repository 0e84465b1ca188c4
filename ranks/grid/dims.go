package grid

import (
	"fmt"
	"slices"
)

// Dims returns dims with each 0 replaced, so that their product is size. The new
// lengths are as near to each other as they can be, and the longest come first:
// Dims(12, []int{0, 0}) is [4 3].
func Dims(size int, dims []int) ([]int, error) {
	if size < 1 {
		return nil, fmt.Errorf("a grid cannot have %d ranks; give 1 or more", size)
	}
	left, free := size, 0
	for i, length := range dims {
		switch {
		case length < 0:
			return nil, fmt.Errorf("dims[%d] is %d; give a length, or 0 to have it chosen", i, length)
		case length == 0:
			free++
		case left%length != 0:
			return nil, misfit(size, dims)
		default:
			left /= length
		}
	}
	if free == 0 && left > 1 {
		return nil, misfit(size, dims)
	}
	filled, chosen := slices.Clone(dims), balance(left, free)
	for i := range filled {
		if filled[i] == 0 {
			filled[i], chosen = chosen[0], chosen[1:]
		}
	}
	return filled, nil
}

func misfit(size int, dims []int) error {
	return fmt.Errorf("%d ranks do not fill a grid of %v; make the lengths' product %d, or leave them 0 to have them chosen", size, dims, size)
}

// balance returns the count factors of n that differ least, the greatest first.
func balance(n, count int) []int {
	if count < 2 {
		return []int{n}[:count]
	}
	var best []int
	factors := make([]int, count)
	// try chooses factors[:end], which multiply to rest. All but the first are among choices.
	var try func(end, rest int, choices []int)
	try = func(end, rest int, choices []int) {
		if end == 1 {
			factors[0] = rest
			if best == nil || spread(factors) <= spread(best) {
				best = slices.Clone(factors)
			}
			return
		}
		if best != nil && end < count && powerFits(factors[count-1]+spread(best), end, rest-1) {
			return // some factor would be too far above the least
		}
		for i := 0; i < len(choices) && powerFits(choices[i], end, rest); i++ {
			if factor := choices[i]; rest%factor == 0 {
				factors[end-1] = factor
				try(end-1, rest/factor, choices[i:])
			}
		}
	}
	try(count, n, lesserDivisors(n))
	return best
}

// lesserDivisors returns those of n up to its square root, in order.
func lesserDivisors(n int) (divisors []int) {
	for d := 1; d <= n/d; d++ {
		if n%d == 0 {
			divisors = append(divisors, d)
		}
	}
	return divisors
}

func spread(descending []int) int { return descending[0] - descending[len(descending)-1] }

// powerFits reports whether factor to the power of count is at most limit.
func powerFits(factor, count, limit int) bool {
	for range count {
		limit /= factor
	}
	return limit > 0
}
