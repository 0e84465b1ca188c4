package collectives

import (
	"iter"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
)

// outside is the part of a run that copies, before and after its plan.
type outside struct {
	used bool

	chosen elem.Span // the caller's dst, if that has a Layout
	packed []byte    // stands in for it
	moved  [][]byte  // the parts of packed that move has written

	lastDst, lastSrc []byte // see moveAfter
}

// useUnusual prepares for buffers that have a Layout or lie on a GPU.
func (r *run) useUnusual(dst, src *elem.Span) {
	if dst.GPU != nil || src.GPU != nil {
		r.gpu = newOnGPU(dst.GPU, src.GPU)
	}
	if src.Layout != nil {
		chosen := *src
		*src = elem.Span{Bytes: r.scratch.borrow(src.Size()), Type: src.Type}
		r.copyFirst(*src, chosen)
	}
	if dst.Layout != nil {
		r.used, r.chosen, r.packed = true, *dst, r.scratch.borrow(dst.Size())
		*dst = elem.Span{Bytes: r.packed, Type: dst.Type}
	}
	if r.gpu != nil {
		r.gpu.buffers = []elem.Span{*dst, *src}
	}
}

// copyFirst copies before the plan, and after the streams of any GPU have caught up.
func (r *run) copyFirst(dst, src elem.Span) {
	if r.gpu != nil {
		r.gpu.first = append(r.gpu.first, [2]elem.Span{dst, src})
	} else {
		_ = elem.Copy(dst, src) // only a GPU can fail
	}
}

// move copies before the plan, wherever the bytes lie.
func (r *run) move(dst, src []byte) {
	if r.packed != nil {
		r.moved = append(r.moved, dst)
	}
	if g := r.gpu; g == nil {
		move(dst, src)
	} else if !sameStart(dst, src) {
		r.copyFirst(g.span(dst), g.span(src))
	}
}

// apartFrom returns src, or a copy of it if writing to dst would change it.
func (r *run) apartFrom(dst, src []byte) []byte {
	if !elem.Overlap(dst, src) {
		return src
	}
	if g := r.gpu; g != nil {
		twin := g.borrow(g.span(src).GPU, len(src))
		r.copyFirst(g.span(twin), g.span(src))
		return twin
	}
	return append(r.scratch.borrow(len(src))[:0], src...)
}

// moveAfter has src copied to dst once the plan is over. A run has room for one such copy.
func (r *run) moveAfter(dst, src []byte) { r.used, r.lastDst, r.lastSrc = true, dst, src }

// deliver puts the result where the caller wants it.
func (r *run) deliver() {
	if !r.used {
		return
	}
	if r.gpu != nil {
		r.gpu.copy(r.lastDst, r.lastSrc)
	} else {
		move(r.lastDst, r.lastSrc)
	}
	switch {
	case r.packed == nil:
	case !r.sparse:
		r.unpack(r.packed)
	default:
		for at, n := range r.written() {
			r.unpack(r.out[at:][:n])
		}
		for _, part := range r.moved {
			r.unpack(part)
		}
		r.unpack(r.lastDst)
	}
}

// unpack delivers some bytes of packed.
func (r *run) unpack(part []byte) {
	if !elem.Overlap(r.packed, part) {
		return
	}
	if err := r.chosen.Unpack(int(offsetIn(r.packed, part)), part); err != nil {
		r.gpu.check(err) // only a GPU can fail
	}
}

// written yields the offset and length of each run of bytes that the plan writes to Out.
func (r *run) written() iter.Seq2[int, int] {
	return func(yield func(at, n int) bool) {
		width := r.typ.Size()
		for i := range r.plan.Steps {
			s := &r.plan.Steps[i]
			if s.Action == schedule.Send || s.Dst.Buffer != schedule.Out || s.Count == 0 {
				continue
			}
			for n := range max(s.Times, 1) {
				if !yield((s.Dst.At+n*s.DstStride)*width, s.Count*width) {
					return
				}
			}
		}
	}
}
