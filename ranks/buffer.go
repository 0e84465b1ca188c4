package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// Element is a type of value that ranks can exchange. An int is an int64 to the
// other ranks and in errors, and a uint a uint64.
type Element interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 |
		Float16 | BFloat16 | float32 | float64
}

// Buffer is a slice of any [Element], or a [View] of one. To send anything else,
// such as a struct, encode it into bytes; see the example of [RecvNew].
type Buffer interface {
	~[]int | ~[]int8 | ~[]int16 | ~[]int32 | ~[]int64 |
		~[]uint | ~[]uint8 | ~[]uint16 | ~[]uint32 | ~[]uint64 |
		~[]Float16 | ~[]BFloat16 | ~[]float32 | ~[]float64 | View
}

// View is typed memory whose element type is known only at run time. Generic
// code needs one, since Go cannot tell that a []T of any Element is a Buffer.
// Package cuda makes Views of a GPU's memory.
type View struct {
	span elem.Span // first, for elem.SpanOf
}

// ViewOf returns a View that shares the memory of s.
func ViewOf[T Element](s []T) View { return View{elem.SpanOf(s)} }

// Len returns the number of elements.
func (v View) Len() int { return v.span.Len() }

// Slice returns a View of the elements from start up to end. It panics if they
// are out of range.
func (v View) Slice(start, end int) View { return View{v.span.Slice(start, end)} }
