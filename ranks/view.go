package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// View is typed memory whose element type is known only at run time. Generic
// code needs one, since Go cannot tell that a []T of any Element is a Buffer.
// Package cuda makes Views of a GPU's memory.
type View struct {
	span elem.Span // first, for elem.SpanOf
}

// Len returns the number of elements.
func (v View) Len() int { return v.span.Len() }

// Slice returns a View of the elements from start up to end. It panics if they
// are out of range.
func (v View) Slice(start, end int) View { return View{v.span.Slice(start, end)} }
