// Package interval has ranges of integers: of rows, heads, layers or positions.
package interval

// A Range is the integers from Lo up to Hi.
type Range struct{ Lo, Hi int }

// One returns the range of a single integer.
func One(i int) Range { return Range{i, i + 1} }

// Plus returns the range moved up by n.
func (r Range) Plus(n int) Range { return Range{r.Lo + n, r.Hi + n} }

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
