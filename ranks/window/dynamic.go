package window

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/ranks"
)

// NewDynamic is a collective that makes a Window with no memory. Each rank adds some with
// [Window.Attach] when it likes, and tells the others its offset. All calls on it travel
// as messages. Only a target knows what is attached, so one that finds an access outside
// that revokes the Window.
func NewDynamic(ctx context.Context, c *ranks.Comm) (*Window[Mixed], error) {
	return create[Mixed](ctx, c, source{attached: new(regions)}, nil)
}

// Attach adds memory without gaps, which may be a GPU's, to this rank's part of a Window
// from [NewDynamic]. It returns the offset at which that lies, which is its address. No other
// rank takes part, and it waits only for the stream of a GPU.
func (w *Window[T]) Attach(ctx context.Context, memory ranks.View) (offset int, err error) {
	span := elem.SpanOf(memory)
	err = w.core.changeRegions(func(r *regions) error {
		if err := w.core.group.AwaitStream(ctx, span.GPU); err != nil {
			return err
		}
		return r.add(span)
	})
	return int(rdmalink.Address(span.Bytes)), w.core.explain("Attach", err)
}

// Detach takes back the memory that [Window.Attach] put at an offset. All calls on that
// must be complete.
func (w *Window[T]) Detach(offset int) error {
	return w.core.explain("Detach", w.core.changeRegions(func(r *regions) error { return r.remove(uint64(offset)) }))
}

func (w *core) changeRegions(change func(*regions) error) error {
	if t := w.group.Trace; t != nil {
		defer t.Other().End()
	}
	if w.attached == nil {
		return errors.New("the window's memory is fixed; make it with NewDynamic")
	}
	return change(w.attached)
}

// regions is the memory that is attached to a part.
type regions struct {
	mu  sync.Mutex
	all []region // in the order of their addresses
}

type region struct {
	start, end uint64
	memory     []byte
	gpu        *elem.GPU
}

// after returns the index of the first region that ends after an address.
func (r *regions) after(address uint64) int {
	return sort.Search(len(r.all), func(i int) bool { return r.all[i].end > address })
}

func (r *regions) add(span elem.Span) error {
	if span.Layout != nil || len(span.Bytes) == 0 {
		return errors.New("the View is empty or has gaps; pass a whole array")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	start := rdmalink.Address(span.Bytes)
	added := region{start, start + uint64(len(span.Bytes)), span.Bytes, span.GPU.Settled()}
	i := r.after(start)
	if i < len(r.all) && r.all[i].start < added.end {
		return fmt.Errorf("%d bytes at %#x overlap the %d at %#x; detach those first", len(span.Bytes), start, len(r.all[i].memory), r.all[i].start)
	}
	r.all = slices.Insert(r.all, i, added)
	return nil
}

func (r *regions) remove(start uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := r.after(start)
	if i == len(r.all) || r.all[i].start != start {
		return fmt.Errorf("no attached memory starts at %#x; pass the offset of some that does", start)
	}
	r.all = slices.Delete(r.all, i, i+1)
	return nil
}

var errNotAttached = errors.New("not attached there; attach memory before any rank reaches for it")

// find returns the size bytes at an address, if all that a shape chooses of them are attached.
func (r *regions) find(address, size uint64, shape *layout.Layout) ([]byte, *elem.GPU, error) {
	if size == 0 {
		return nil, nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.after(address); i < len(r.all) && r.all[i].start <= address && size <= layout.MaxSize {
		first := &r.all[i]
		memory := first.memory[address-first.start:]
		if size <= uint64(len(memory)) {
			return memory[:size], first.gpu, nil
		}
		if r.coverShape(address, size, shape, first) {
			return stretch(memory, size), first.gpu, nil
		}
	}
	return nil, nil, fmt.Errorf("%d bytes at %#x are %w", size, address, errNotAttached)
}

// stretch makes one slice of several regions, and of gaps between them that no one touches.
//
//go:nocheckptr
func stretch(first []byte, size uint64) []byte { return unsafe.Slice(&first[0], size) }

func (r *regions) coverShape(address, size uint64, shape *layout.Layout, first *region) bool {
	if shape == nil {
		return r.cover(address, address+size, first)
	}
	for offset, length := range shape.Runs(0, shape.Size()) {
		if start := address + uint64(offset); !r.cover(start, start+uint64(length), first) {
			return false
		}
	}
	return true
}

// cover reports whether regions on the device of first hold all from start up to end.
func (r *regions) cover(start, end uint64, first *region) bool {
	for _, next := range r.all[r.after(start):] {
		if start >= end || next.start > start || next.device() != first.device() {
			break
		}
		start = next.end
	}
	return start >= end
}

func (r *region) device() elem.Device {
	if r.gpu == nil {
		return nil
	}
	return r.gpu.Device
}
