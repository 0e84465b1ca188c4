// Package typemap is the algebra of MPI's datatypes: where the values of an element lie,
// what they are, and where the next element begins. It does no I/O and has no handles.
//
// Bounds follow MPICH, for which programs were built: those set by resizing are ordinary
// bounds to the types made from it, and a struct is always padded to its alignment.
package typemap

import (
	"errors"
	"math/bits"

	"github.com/goclust/goclust/ranks"
)

// MaxBytes limits sizes and displacements, so that a few add up without overflow.
const MaxBytes = 1 << 60

// ErrTooLarge is the only error of the constructors, whose callers check the arguments.
var ErrTooLarge = errors.New("its size or a displacement is over 2^60 bytes")

// Map describes one element. All is in bytes, from the element's address.
type Map struct {
	Size                       int // of its values
	LowerBound, Extent         int // by which elements follow each other
	TrueLowerBound, TrueExtent int // of its values

	// Bytes is where the values lie, in their order.
	Bytes ranks.Pattern

	// Signature, some whole number of times, is what they are. It may be nil if there are none.
	Signature *Signature

	// Islands has where some far-flung parts of Bytes begin, from TrueLowerBound. Given by
	// address, each might lie in another kind of memory.
	Islands []int

	alignment int
	bounded   bool // it has values, or was given bounds
}

// Scalar returns the Map of one value.
func Scalar(s *Signature, alignment int) Map {
	return Map{Size: s.size, Extent: s.size, TrueExtent: s.size, Bytes: ranks.Consecutive(s.size), Signature: s, alignment: alignment, bounded: true}
}

// Times returns a*b, or if that is beyond MaxBytes a number that every constructor refuses.
func Times(a, b int) int {
	if high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b))); high != 0 || low > MaxBytes {
		return MaxBytes + 1
	}
	return a * b
}

func inRange(n int) bool { return -MaxBytes <= n && n <= MaxBytes }

// UpperBound returns where the extent ends.
func (m *Map) UpperBound() int { return m.LowerBound + m.Extent }

// Dense reports whether any number of elements are one run of bytes, from their address on.
func (m *Map) Dense() bool {
	return m.Bytes.Contiguous() && m.Extent == m.Size && m.TrueLowerBound == 0
}

// place gives m its bytes, and checks its bounds.
func (m *Map) place(bytes ranks.Pattern, err error) error {
	if bytes.Len() == 0 {
		bytes = ranks.Pattern{}
	}
	start, end := bytes.Bounds()
	if err != nil || !inRange(start) || !inRange(end) || !inRange(m.LowerBound) || !inRange(m.Extent) {
		return ErrTooLarge
	}
	m.Bytes, m.Size, m.TrueLowerBound, m.TrueExtent = bytes, bytes.Len(), start, end-start
	return nil
}

// repeat makes m count copies of itself, stride bytes apart.
func (m *Map) repeat(count, stride int) error {
	if count == 0 || !m.bounded {
		*m = Map{Signature: m.Signature}
		return nil
	}
	reach := Times(count-1, stride)
	if !inRange(reach) {
		return ErrTooLarge
	}
	if reach < 0 { // the last copy lies lowest, and stands for the others
		m.LowerBound += reach
	}
	m.Extent += max(reach, -reach)
	return m.place(m.Bytes.Repeat(count, stride))
}

// shift moves m by so many bytes.
func (m *Map) shift(by int) error {
	if !inRange(by) {
		return ErrTooLarge
	}
	if m.bounded {
		m.LowerBound += by
	}
	return m.place(m.Bytes.Shift(by), nil)
}

// Contiguous returns the Map of count elements of m.
func (m *Map) Contiguous(count int) (Map, error) {
	all := *m
	err := all.repeat(count, m.Extent)
	return all, err
}

// Vector returns the Map of count blocks of length elements, stride bytes apart.
func (m *Map) Vector(count, length, stride int) (Map, error) {
	all, err := m.Contiguous(length)
	if err == nil {
		err = all.repeat(count, stride)
	}
	return all, err
}

// Resized returns m with other bounds.
func (m *Map) Resized(lowerBound, extent int) (Map, error) {
	resized := *m
	resized.LowerBound, resized.Extent, resized.bounded = lowerBound, extent, true
	err := resized.place(m.Bytes, nil)
	return resized, err
}
