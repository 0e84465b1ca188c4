package window

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// No rank maps a part on a GPU. Its owner carries out all orders one at a time,
// its own too, which makes them atomic.

// awaitPart lets the program's kernels finish with this rank's part.
func (w *core) awaitPart(ctx context.Context) error {
	if err := w.group.AwaitStream(ctx, w.lent.GPU); err != nil {
		w.group.Revoke(err)
		return w.group.Err()
	}
	return nil
}

var errGPU = errors.New("its GPU failed")

func gpuFailure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errGPU, err)
}

// mergeOnGPU has the GPU combine plain numbers that follow each other. Others come
// to the host and go back. It is otherwise like part.combine.
func (t *target) mergeOnGPU(to spot, skip int, src, found []byte, m *merger) error {
	place := t.elementsAt(to, len(src))
	if found != nil {
		if err := place.Pack(found, skip); err != nil {
			return err
		}
	}
	typ, op := fold.Lower(m.typ, m.op)
	switch {
	case op == keep:
		return nil
	case to.shape == nil && fold.Builtin(typ, op) && typ.Divides(skew(place.Bytes, 0)):
		sink := t.gpu.Sink(place.Bytes, elem.Fold{Type: typ, Op: op, Local: place.Bytes, LocalFirst: true})
		sink.Commit(0, copy(sink.Room(len(src)), src)) // a batch is shorter than any Room
		return sink.Close()
	case t.mixed || !to.shape.Repeats():
		return t.combineOnHost(place, skip, src, m.kernel)
	}
	for _, length := range to.shape.Runs(skip, len(src)) {
		if err := t.combineOnHost(place, skip, src[:length], m.kernel); err != nil {
			return err
		}
		skip, src = skip+length, src[length:]
	}
	return nil
}

func (t *target) combineOnHost(place elem.Span, skip int, src []byte, kernel fold.Kernel) error {
	return onHost(place, skip, len(src), func(twin []byte) { kernel(twin, twin, src) })
}

func (t *target) updateOnGPU(at int, u *update) error {
	size := u.typ.Size()
	return onHost(t.elementsAt(spot{at: at}, size), 0, size, func(twin []byte) { t.updateAlone(twin, u) })
}

// onHost lets change alter a copy of some packed bytes of a GPU's memory.
func onHost(place elem.Span, skip, size int, change func(twin []byte)) error {
	room := borrowPiece(size)
	defer pieces.Put(room)
	if err := place.Pack(*room, skip); err != nil {
		return err
	}
	change(*room)
	return place.Unpack(skip, *room)
}
