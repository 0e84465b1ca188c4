package window

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/cacheline"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// Put copies src, whose elements must be of type T, to offset in the target's
// part. It returns once src may be changed; [Window.Flush] completes it.
func Put[T ranks.Element, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, src B) error {
	if bytes, typ, gpu := elem.Parts(src); gpu == nil && w.core.copyMapped(ctx, target, offset, bytes, typ, true) {
		return nil
	}
	return w.core.explain("Put", w.core.put(ctx, target, offset, elem.SpanOf(src)))
}

// Get fills dst, whose elements must be of type T, from offset in the target's
// part.
func Get[T ranks.Element, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, dst B) error {
	if bytes, typ, gpu := elem.Parts(dst); gpu == nil && w.core.copyMapped(ctx, target, offset, bytes, typ, false) {
		return nil
	}
	return w.core.explain("Get", w.core.get(ctx, target, offset, elem.SpanOf(dst), true))
}

// StartGet begins a [Get], which moves on while the program does other work.
// The Window owns dst until a [Window.Flush] of that target, a [Window.Fence] or
// [Window.Close] has returned.
func StartGet[T ranks.Element, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, dst B) error {
	return w.core.explain("StartGet", w.core.get(ctx, target, offset, elem.SpanOf(dst), false))
}

// Accumulate combines src by op into the elements from offset in the target's
// part, each one atomically. src must be of type T, and must not be among those
// elements. It returns once src may be changed; [Window.Flush] completes it.
func Accumulate[T ranks.Element, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, src B, op ranks.Op) error {
	return w.core.explain("Accumulate", w.core.accumulate(ctx, target, offset, elem.SpanOf(src), elem.Op(op)))
}

// FetchAdd atomically adds delta to the element at offset in the target's part,
// and returns the value that it had. Integers wrap around.
func FetchAdd[T ranks.Element](ctx context.Context, w *Window[T], target, offset int, delta T) (T, error) {
	var found T
	err := w.core.update(ctx, target, offset, &update{how: addOne, operand: bytesOf(&delta), found: bytesOf(&found)})
	return found, w.core.explain("FetchAdd", err)
}

// CompareAndSwap atomically stores replacement at offset in the target's part,
// if the element there has the same bits as expected. Either way it returns the
// value that it found.
func CompareAndSwap[T ranks.Element](ctx context.Context, w *Window[T], target, offset int, expected, replacement T) (T, error) {
	var found T
	err := w.core.update(ctx, target, offset, &update{swapOne, bytesOf(&replacement), bytesOf(&expected), bytesOf(&found)})
	return found, w.core.explain("CompareAndSwap", err)
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// locate checks an access to size bytes of elements, and returns the part and
// the offset in bytes. The caller holds w.mapped.
func (w *core) locate(ctx context.Context, target, offset int, typ elem.Type, size int) (*part, int, error) {
	if err := w.group.Err(); err != nil {
		return nil, 0, err
	}
	if ctx.Err() != nil {
		return nil, 0, p2p.Ended(ctx)
	}
	if err := w.checkRank(target); err != nil {
		return nil, 0, err
	}
	if typ != w.typ {
		return nil, 0, fmt.Errorf("the buffer is of %v but the window of %v; use one type for both", typ, w.typ)
	}
	p, width := &w.parts[target], typ.Size()
	if uint(offset) > uint(p.count) || size > (p.count-offset)*width {
		return nil, 0, fmt.Errorf("%d %v at offset %d lie outside the part of %v, which has %d; keep within Len",
			size/width, typ, offset, w.comm.Member(target), p.count)
	}
	return p, offset * width, nil
}

// copyMapped is a put or a get in the plainest case, whose time is mostly overhead: a
// short buffer and a part in this process's memory, and nothing wrong. Otherwise it
// does nothing, and reports false.
func (w *core) copyMapped(ctx context.Context, target, offset int, buf []byte, typ elem.Type, put bool) bool {
	if uint(target) >= uint(len(w.parts)) || typ != w.typ || len(buf) > elem.CopyPiece {
		return false
	}
	p := &w.parts[target]
	if p.remote != nil || uint(offset) >= uint(p.count) {
		return false
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	at := offset * typ.Size()
	if len(buf) > len(p.memory)-at {
		return false
	}
	place := p.memory[at:][:len(buf)]
	// The lines travel during the last checks.
	if ahead := place[:min(len(place), fetchAhead)]; put {
		cacheline.Claim(ahead)
	} else {
		cacheline.Prefetch(ahead)
	}
	if w.group.Broken() || ctx.Err() != nil {
		return false
	}
	if put {
		copy(place, buf)
	} else {
		copy(buf, place)
	}
	return true
}

// fetchAhead is how many bytes are asked for at once.
const fetchAhead = 2 << 10

func (w *core) put(ctx context.Context, target, offset int, src elem.Span) error {
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, at, err := w.locate(ctx, target, offset, src.Type, len(src.Bytes))
	if err != nil || len(src.Bytes) == 0 {
		return err
	}
	if w.involvesGPU(target, &src) {
		return w.accessGPU(ctx, target, at, src, true, false)
	}
	if p.remote != nil {
		return p.remote.put(ctx, at, src.Bytes)
	}
	elem.CopyBytes(p.memory[at:][:len(src.Bytes)], src.Bytes)
	return nil
}

func (w *core) get(ctx context.Context, target, offset int, dst elem.Span, wait bool) error {
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, at, err := w.locate(ctx, target, offset, dst.Type, len(dst.Bytes))
	if err != nil {
		return err
	}
	if w.involvesGPU(target, &dst) {
		return w.accessGPU(ctx, target, at, dst, false, wait)
	}
	if p.remote != nil {
		return p.remote.get(ctx, at, dst.Bytes, wait)
	}
	elem.CopyBytes(dst.Bytes, p.memory[at:][:len(dst.Bytes)])
	return nil
}

func (w *core) accumulate(ctx context.Context, target, offset int, src elem.Span, op elem.Op) error {
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, at, err := w.locate(ctx, target, offset, src.Type, len(src.Bytes))
	if err != nil {
		return err
	}
	kernel := fold.For(w.typ, op)
	switch {
	case kernel == nil:
		return fold.Check(w.typ, op)
	case src.GPU != nil:
		return w.accumulateFromGPU(ctx, src, func(skip int, piece []byte) error {
			if p.remote != nil {
				return p.remote.accumulate(ctx, at+skip, piece, op)
			}
			p.combine(at+skip, piece, kernel)
			return nil
		})
	case p.remote != nil:
		return p.remote.accumulate(ctx, at, src.Bytes, op)
	case elem.Overlap(p.memory[at:][:len(src.Bytes)], src.Bytes):
		return errOverlap
	}
	p.combine(at, src.Bytes, kernel)
	return nil
}

var errOverlap = errors.New("src overlaps the elements that it is to change; pass a copy")

func (w *core) update(ctx context.Context, target, offset int, u *update) error {
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, at, err := w.locate(ctx, target, offset, w.typ, len(u.found))
	if err != nil {
		return err
	}
	if p.remote != nil {
		return p.remote.update(ctx, at, u)
	}
	p.update(at, w.typ, u)
	return nil
}
