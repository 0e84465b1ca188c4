package window

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// Put copies src, whose elements must be of type T, to offset in the target's
// part. It returns once src may be changed; [Window.Flush] completes it.
func Put[T any, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, src B) error {
	if bytes, typ, gpu, gaps := elem.Parts(src); gpu == nil && gaps == nil && w.core.copyMapped(ctx, target, offset, bytes, typ, true) {
		return nil
	}
	return w.core.explain("Put", w.core.put(ctx, &access{target, offset, nil, elem.SpanOf(src)}))
}

// Get fills dst, whose elements must be of type T, from offset in the target's
// part.
func Get[T any, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, dst B) error {
	if bytes, typ, gpu, gaps := elem.Parts(dst); gpu == nil && gaps == nil && w.core.copyMapped(ctx, target, offset, bytes, typ, false) {
		return nil
	}
	return w.core.explain("Get", w.core.get(ctx, &access{target, offset, nil, elem.SpanOf(dst)}, true))
}

// StartGet begins a [Get], which moves on while the program does other work.
// The Window owns dst until a [Window.Flush] of that target, a [Window.Fence] or
// [Window.Close] has returned.
func StartGet[T any, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, dst B) error {
	if bytes, typ, gpu, gaps := elem.Parts(dst); gpu == nil && gaps == nil && w.core.copyMapped(ctx, target, offset, bytes, typ, false) {
		return nil
	}
	return w.core.explain("StartGet", w.core.get(ctx, &access{target, offset, nil, elem.SpanOf(dst)}, false))
}

// Accumulate combines src by op into the elements from offset in the target's
// part, each one atomically. src must be of type T, and must not be among those
// elements. op is [Replace], any of package ranks but Mean, or one that was given to [Allow].
// It returns once src may be changed; [Window.Flush] completes it.
func Accumulate[T any, B ranks.Buffer](ctx context.Context, w *Window[T], target, offset int, src B, op ranks.Op) error {
	if bytes, typ, gpu, gaps := elem.Parts(src); gpu == nil && gaps == nil && w.core.mergeMapped(ctx, target, offset, nil, bytes, typ, elem.Op(op)) {
		return nil
	}
	return w.core.explain("Accumulate", w.core.accumulate(ctx, &access{target, offset, nil, elem.SpanOf(src)}, elem.Op(op)))
}

// FetchAdd atomically adds delta to the element at offset in the target's part,
// and returns the value that it had. Integers wrap around.
func FetchAdd[T any](ctx context.Context, w *Window[T], target, offset int, delta T) (T, error) {
	if unsafe.Sizeof(delta) <= word {
		if found, ok := w.core.updateMapped(ctx, target, offset, w.core.typ, addOne, toBits(&delta), 0); ok {
			return fromBits[T](found), nil
		}
	}
	var found T
	err := w.core.update(ctx, target, offset, &update{how: addOne, typ: w.core.typ, operand: bytesOf(&delta), found: bytesOf(&found)})
	return found, w.core.explain("FetchAdd", err)
}

// CompareAndSwap atomically stores replacement at offset in the target's part,
// if the element there has the same bits as expected. Either way it returns the
// value that it found. A struct's padding is not compared.
func CompareAndSwap[T any](ctx context.Context, w *Window[T], target, offset int, expected, replacement T) (T, error) {
	if unsafe.Sizeof(expected) <= word {
		if found, ok := w.core.updateMapped(ctx, target, offset, w.core.typ, swapOne, toBits(&replacement), toBits(&expected)); ok {
			return fromBits[T](found), nil
		}
	}
	var found T
	err := w.core.update(ctx, target, offset, &update{swapOne, w.core.typ, bytesOf(&replacement), bytesOf(&expected), bytesOf(&found)})
	return found, w.core.explain("CompareAndSwap", err)
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// access is the arguments of a put, a get or an accumulate.
type access struct {
	target, offset int
	shape          *layout.Layout // of the elements from offset on, unless they follow each other
	buf            elem.Span
}

// spot is where an access lies in a part.
type spot struct {
	at    int // in bytes
	shape *layout.Layout
}

// after returns the spot so many bytes on, unless s has a shape.
func (s spot) after(skip int) spot {
	if s.shape == nil {
		s.at += skip
	}
	return s
}

// elementsAt returns those at a spot, which without a shape are size bytes.
func (p *part) elementsAt(s spot, size int) elem.Span {
	if s.shape != nil {
		size = s.shape.Extent()
	}
	return elem.Span{Bytes: p.memory[s.at:][:size], GPU: p.gpu, Layout: s.shape}
}

// shares reports whether a buffer has memory in common with as many elements at a spot.
func (p *part) shares(s spot, buf *elem.Span) bool {
	return !p.isFar() && elem.Share(p.elementsAt(s, buf.Size()), *buf)
}

// begin is locate for an access, whose buffer it then waits for.
func (w *core) begin(ctx context.Context, a *access) (*part, spot, error) {
	extent := a.buf.Size()
	if a.shape != nil {
		extent = a.shape.Extent()
	}
	p, at, err := w.locate(ctx, a.target, a.offset, a.buf.Type, extent)
	if p != nil && a.buf.GPU != nil {
		if err := w.group.AwaitStream(ctx, a.buf.GPU); err != nil {
			return nil, spot{}, err
		}
		a.buf.GPU = a.buf.GPU.Settled()
	}
	return p, spot{at, a.shape}, err
}

// locate checks an access to size bytes of elements, and returns the part and the
// offset in bytes. With an error, and for Nobody, the part is nil. The caller holds w.mapped.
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
	if !w.takes(typ) {
		return nil, 0, fmt.Errorf("the buffer is of %v but the window of %v; use one type for both", typ, w.typ)
	}
	if target == ranks.Nobody {
		return nil, 0, nil
	}
	p, width := &w.parts[target], w.typ.Size()
	if uint(offset) > uint(p.count) || size > (p.count-offset)*width {
		return nil, 0, fmt.Errorf("%d %v at offset %d lie outside the part of %v, which has %d; keep within Len",
			size/width, w.typ, offset, w.comm.Member(target), p.count)
	}
	return p, offset * width, nil
}

func (w *core) put(ctx context.Context, a *access) error {
	if t := w.group.Trace; t != nil {
		defer t.Access(a.target, a.buf.Size()).End()
	}
	if a.shape.Repeats() {
		return errRepeats
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, to, err := w.begin(ctx, a)
	if p == nil || len(a.buf.Bytes) == 0 {
		return err
	}
	if p.isFar() {
		return p.remote.put(ctx, to, &a.buf)
	}
	return w.copy(ctx, p, to, &a.buf, true)
}

var errRepeats = errors.New("the Place names an element twice, which cannot hold both values; choose each element once, or use AccumulateTo")

func (w *core) get(ctx context.Context, a *access, wait bool) error {
	if t := w.group.Trace; t != nil {
		defer t.Access(a.target, a.buf.Size()).End()
	}
	if a.buf.Layout.Repeats() {
		return elem.ErrRepeats
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, from, err := w.begin(ctx, a)
	if p == nil {
		return err
	}
	if p.isFar() {
		return p.remote.get(ctx, from, &a.buf, wait)
	}
	return w.copy(ctx, p, from, &a.buf, false)
}

// copy is a put or a get that needs no message.
func (w *core) copy(ctx context.Context, p *part, s spot, buf *elem.Span, put bool) error {
	if p.remote != nil { // earlier updates went that way
		p.remote.flush(ctx, true, true)
		if err := w.group.Err(); err != nil {
			return err
		}
	}
	place := p.elementsAt(s, buf.Size())
	dst, src := buf, &place
	if put {
		dst, src = src, dst
	}
	if dst.GPU != nil || src.GPU != nil || dst.Layout != nil || src.Layout != nil {
		return elem.Copy(*dst, *src)
	}
	elem.CopyBytes(dst.Bytes, src.Bytes)
	return nil
}

func (w *core) accumulate(ctx context.Context, a *access, op elem.Op) error {
	if t := w.group.Trace; t != nil {
		defer t.Access(a.target, a.buf.Size()).End()
	}
	var m merger
	if err := m.prepare(&w.elements, a.buf.Type, op); err != nil {
		return err
	}
	if w.mixed && a.shape.Repeats() {
		return errRepeatedUpdate
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, to, err := w.begin(ctx, a)
	switch {
	case p == nil || op == keep:
		return err
	case p.shares(to, &a.buf):
		return errOverlap
	}
	return inPieces(&a.buf, func(skip int, piece []byte) error {
		if p.remote != nil {
			return p.remote.accumulate(ctx, to, skip, piece, &m)
		}
		return w.combine(ctx, p, to, skip, piece, nil, &m)
	})
}

// combine is part.combine with the lock, which it lets go of between pieces, so that
// no one waits long for it. Only one piece can be found.
func (w *core) combine(ctx context.Context, p *part, to spot, skip int, src, found []byte, m *merger) error {
	if p.lock == nil {
		p.combine(to, skip, src, found, m, nil)
		return nil
	}
	for most := fit(m.typ, batchSize); len(src) > 0; {
		n := min(len(src), most)
		seat := p.seatFor(to.after(skip), n, m.typ)
		if err := w.acquire(ctx, p.lock, seat); err != nil {
			return err
		}
		p.combine(to, skip, src[:n], found, m, seat)
		p.lock.unlock(seat)
		skip, src = skip+n, src[n:]
		if len(src) > 0 {
			p.lock.giveWay()
		}
	}
	return nil
}

var errRepeatedUpdate = errors.New("the Place names an element twice, which only AccumulateTo allows, and not in a Mixed window; choose each element once")

var errOverlap = errors.New("src overlaps the elements that it is to change; pass a copy")

func (w *core) update(ctx context.Context, target, offset int, u *update) error {
	if t := w.group.Trace; t != nil {
		defer t.Access(target, len(u.found)).End()
	}
	if err := w.checkUpdate(u.how); err != nil {
		return err
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	p, at, err := w.locate(ctx, target, offset, u.typ, len(u.found))
	if p == nil {
		return err
	}
	if p.remote != nil {
		return p.remote.update(ctx, at, u, w.kindOf(u.typ))
	}
	seat := p.seatFor(spot{at: at}, len(u.found), u.typ)
	if p.lock != nil {
		if err := w.acquire(ctx, p.lock, seat); err != nil {
			return err
		}
		defer p.lock.unlock(seat)
	}
	p.update(at, &w.elements, u, seat)
	return nil
}
