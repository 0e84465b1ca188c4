package ranks

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/layout"
)

// Pattern is a choice of elements, in an order, that belongs to no memory yet. It is
// built from runs by repeating and joining them, and [View.Select] applies it to any
// View. The columns of a row-major matrix, one after another, are
//
//	column, _ := ranks.Consecutive(1).Repeat(rows, columns)
//	transposed, _ := column.Repeat(columns, 1)
//
// Its positions may be negative until it is applied. It takes memory for the calls that
// built it, and not for each element. It never changes, and the zero Pattern is empty.
type Pattern struct {
	chosen layout.Selection // first, for layout.SelectionOf; it counts elements
}

// Consecutive returns the Pattern of the first n elements. It panics if n is negative.
func Consecutive(n int) Pattern {
	if n < 0 {
		panic("Consecutive: the number of elements cannot be negative")
	}
	return Pattern{layout.Selection{End: n}}
}

// Len returns the number of elements.
func (p Pattern) Len() int { return p.chosen.Size() }

// Bounds returns the lowest position, and the one after the highest.
func (p Pattern) Bounds() (start, end int) { return p.chosen.Start, p.chosen.End }

// Contiguous reports whether p is all the elements within its Bounds, in their order.
func (p Pattern) Contiguous() bool { return p.chosen.Layout == nil }

// Shift returns p moved on by n elements, or back if n is negative. It does not allocate.
func (p Pattern) Shift(n int) Pattern { return Pattern{p.chosen.Shifted(n)} }

// Repeat returns count copies of p, each shifted by stride from the last. The stride may
// be zero or negative. It fails for a negative count, or more than 2^60 elements.
func (p Pattern) Repeat(count, stride int) (Pattern, error) {
	if count < 0 {
		return Pattern{}, errors.New("the count cannot be negative")
	}
	chosen, err := layout.Repeat(p.chosen, count, stride)
	return Pattern{chosen}, err
}

// JoinPatterns returns the elements of each part in turn. It fails for more than 2^60.
func JoinPatterns(parts ...Pattern) (Pattern, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	var joiner layout.Joiner
	joiner.Grow(len(parts))
	for _, part := range parts {
		joiner.Add(part.chosen)
	}
	chosen, err := joiner.Selection()
	return Pattern{chosen}, err
}

// Select returns a View of the elements that p chooses. It panics if one is out of range.
// It does not allocate if v is bytes with no gaps.
func (v View) Select(p Pattern) View {
	chosen, err := v.span.Elements().Pattern(p.chosen)
	if err != nil {
		panic("Select: " + err.Error())
	}
	return v.choose(chosen)
}

// ViewAs returns a View that takes the bytes of v's elements, one after another, as values
// of type T, which is as for [ViewOf]. It panics if they are not a whole number of those.
func ViewAs[T any](v View) View {
	v.span.Type = mustTypeOf[T]("ViewAs")
	if !v.span.Type.Divides(v.span.Size()) {
		panic(fmt.Sprintf("ranks.ViewAs: %d bytes are not a whole number of %v", v.span.Size(), v.span.Type))
	}
	return v
}
