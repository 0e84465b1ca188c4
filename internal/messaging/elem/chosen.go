package elem

import (
	"errors"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/layout"
)

// Elements returns those of s, from which to make a Selection for Choose.
func (s Span) Elements() layout.Elements {
	return layout.Elements{Count: s.Len(), Width: s.Type.Size()}
}

// Choose returns some of the packed bytes of s.
func (s Span) Choose(chosen layout.Selection) Span {
	if s.Layout != nil {
		chosen = s.Layout.Choose(chosen)
	}
	s.Bytes, s.Layout = s.Bytes[chosen.Start:chosen.End], chosen.Layout
	return s
}

// Pack fills dst, in the host's memory, with the packed bytes of s from at on.
// Only a GPU can fail.
func (s Span) Pack(dst []byte, at int) error {
	switch {
	case s.GPU != nil:
		return s.GPU.Pack(dst, s, at)
	case s.Layout != nil:
		s.Layout.Pack(dst, s.Bytes, at)
	default:
		copy(dst, s.Bytes[at:at+len(dst):len(s.Bytes)])
	}
	return nil
}

// Unpack makes src, in the host's memory, the packed bytes of s from at on. Only a
// GPU can fail.
func (s Span) Unpack(at int, src []byte) error {
	switch {
	case s.GPU != nil:
		return s.GPU.Unpack(s, at, src)
	case s.Layout != nil:
		s.Layout.Unpack(s.Bytes, at, src)
	default:
		copy(s.Bytes[at:at+len(src):len(s.Bytes)], src)
	}
	return nil
}

// ErrRepeats refuses to write to a Span whose Layout repeats.
var ErrRepeats = errors.New("the View that is to be written names an element twice, which cannot hold both values; choose each element once")

// Share reports whether a and b have an element's memory in common. Views of one
// array that only interleave do not.
func Share(a, b Span) bool {
	if !Overlap(a.Bytes, b.Bytes) {
		return false
	}
	shift := int(uintptr(unsafe.Pointer(&b.Bytes[0])) - uintptr(unsafe.Pointer(&a.Bytes[0])))
	return layout.Meet(
		layout.Selection{End: len(a.Bytes), Layout: a.Layout},
		layout.Selection{Start: shift, End: shift + len(b.Bytes), Layout: b.Layout})
}
