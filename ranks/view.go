package ranks

import (
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
)

// View is typed memory whose element type is known only at run time. Generic
// code needs one, since Go cannot tell that a []T of any Element is a Buffer.
// Package cuda makes Views of a GPU's memory.
//
// A View may also be some elements of an array, such as a column, which are then
// sent or received where they lie. Each method chooses among the elements of its
// View, in their order, and shares their memory. Only the elements travel, so the
// two ends of a message may arrange them differently.
//
// A View may name an element twice, but nothing can then be received into it.
// Making a View may allocate and using one does not, so make it outside a loop.
type View struct {
	span elem.Span // first, for elem.SpanOf
}

// ViewOfBytes is [ViewOf] for bytes. Unlike that, it is inlined, and costs nothing.
func ViewOfBytes(b []byte) View { return View{elem.Span{Bytes: b, Type: elem.Uint8}} }

// Len returns the number of elements.
func (v View) Len() int { return v.span.Len() }

// Slice returns a View of the elements from start up to end. It panics if they
// are out of range.
func (v View) Slice(start, end int) View { return View{v.span.Slice(start, end)} }

// Strided returns a View of count runs of length elements. The first run starts at
// element 0, and each other stride elements after the start of the last. It panics
// if they are out of range. Column j of a row-major matrix is
//
//	v.Slice(j, v.Len()).Strided(rows, 1, columns)
func (v View) Strided(count, length, stride int) View {
	chosen, err := v.span.Elements().Strided(count, length, stride)
	if err != nil {
		panic(fmt.Sprintf("Strided(%d, %d, %d): %v", count, length, stride, err))
	}
	return v.choose(chosen)
}

// Indexed returns a View of the elements at indices, in that order. It keeps no
// reference to indices, and panics if one is out of range.
func (v View) Indexed(indices []int) View {
	chosen, err := v.span.Elements().Indexed(indices)
	if err != nil {
		panic("Indexed: " + err.Error())
	}
	return v.choose(chosen)
}

// Blocks returns a View of lengths[i] elements from each offsets[i], in that order.
// It keeps no reference to either, and panics if a block is out of range.
func (v View) Blocks(offsets, lengths []int) View {
	chosen, err := v.span.Elements().Blocks(offsets, lengths)
	if err != nil {
		panic("Blocks: " + err.Error())
	}
	return v.choose(chosen)
}

// Patch takes v as a row-major array of a shape, and returns a View of size[i]
// elements from start[i] along each axis, also row-major. It panics if v has another
// length than the shape, or the patch is out of range.
func (v View) Patch(shape, start, size []int) View {
	chosen, err := v.span.Elements().Patch(shape, start, size)
	if err != nil {
		panic("Patch: " + err.Error())
	}
	return v.choose(chosen)
}

func (v View) choose(chosen layout.Selection) View { return View{v.span.Choose(chosen)} }
