package gpu

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/engine/internal/device"
	"github.com/goclust/goclust/engine/internal/kvcache"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/ranks"
)

// A processor is a device.Device on a card. It keeps its first failure, does
// nothing after it, and reports it from the calls that wait.
type processor struct {
	*card
	err   error
	owned []ranks.View

	queued   []launch
	routines map[uint64]*routine
	noGraphs bool

	table                             table
	quantised, partial, spare, upload scratch
	result                            []float32
	piece                             []byte // of a tensor, on its way
}

func (p *processor) fail(err error) {
	switch {
	case p.err != nil || err == nil:
	case errors.Is(err, driver.OutOfMemory), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		p.err = err
	default:
		p.err = fmt.Errorf("%v failed: %w", p.Info(), err)
	}
}

// alloc returns zeros that last until Close.
func (p *processor) alloc(bytes int) address {
	if p.err != nil {
		return 0
	}
	v, err := cuda.Alloc[byte](p.Device, bytes)
	if p.fail(err); err == nil {
		p.owned = append(p.owned, v)
	}
	return address(cuda.Pointer(v))
}

// scratch is memory that kernels pass results in.
type scratch struct {
	at   address
	size int
}

// room leaves smaller memory allocated, since the queue and graphs may name it.
func (p *processor) room(s *scratch, bytes int) address {
	if bytes > s.size {
		s.size = max(bytes, 2*s.size)
		s.at = p.alloc(s.size)
	}
	return s.at
}

// send copies at once, ahead of whatever is queued or running.
func (p *processor) send(ctx context.Context, to address, data []byte) {
	if p.err != nil || len(data) == 0 {
		return
	}
	v, err := cuda.Wrap[byte](p.Device, uintptr(to), len(data), 0)
	if p.fail(err); err == nil {
		p.fail(cuda.Copy(ctx, v, data))
	}
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

func (p *processor) NewRows(n, width int) (device.Rows, error) {
	floats := n * device.Stride(width)
	if at := p.alloc(4 * floats); p.err == nil {
		return device.Rows{Data: sliceAt[float32](at, floats), N: n, Width: width}, nil
	}
	return device.Rows{}, p.err
}

func (p *processor) Vector(ctx context.Context, v []float32) ([]float32, error) {
	at := p.alloc(4 * len(v))
	if p.send(ctx, at, bytesOf(v)); p.err != nil {
		return nil, p.err
	}
	return sliceAt[float32](at, len(v)), nil
}

func (p *processor) View(x device.Rows) (ranks.View, error) {
	return cuda.Wrap[float32](p.Device, uintptr(addressOf(x.Data)), len(x.Data), 0)
}

func (p *processor) Transfer(ctx context.Context, dst, src ranks.View) error {
	return cuda.Copy(ctx, dst, src)
}

func (p *processor) Result(ctx context.Context, x device.Rows) (device.Rows, error) {
	if err := p.Finish(ctx); err != nil {
		return device.Rows{}, err
	}
	if len(p.result) < len(x.Data) {
		p.result = make([]float32, len(x.Data))
	}
	v, err := p.View(x)
	x.Data = p.result[:len(x.Data)]
	if p.fail(err); err == nil {
		p.fail(cuda.Copy(ctx, x.Data, v))
	}
	return x, p.err
}

func (p *processor) Read(ctx context.Context, vectors []float32, x device.Rows) error {
	near, err := p.Result(ctx, x)
	for i := range near.N {
		copy(vectors[i*x.Width:], near.Row(i))
	}
	return err
}

// largestHead is LargestHead in attention.cu.
const largestHead = 256

func (p *processor) NewPool(s kvcache.Shape) (*kvcache.Pool, error) {
	if s.HeadDim > largestHead {
		return nil, fmt.Errorf("the GPU's kernels take heads of up to %d dimensions, and this model's have %d; use the device cpu", largestHead, s.HeadDim)
	}
	return kvcache.NewPoolIn(s, pages{p}), nil
}

// pages is the memory of a KV cache, which goes with its processor.
type pages struct{ *processor }

func (p pages) Alloc(n int) ([]byte, error) {
	if at := p.alloc(n); p.err == nil {
		return sliceAt[byte](at, n), nil
	}
	return nil, p.err
}

// Clear has nothing to do, as the kernels read no position that is not written.
func (pages) Clear([]byte) {}

func (pages) Free() {}

func (p pages) Copy(dst, src []byte) {
	const width = 2 * kvcache.PageTokens / 4 // a page is whole bytes for each key and value
	rows := func(page []byte) device.Rows {
		return device.Rows{Data: sliceAt[float32](addressOf(page), len(page)/4), N: len(page) / 4 / width, Width: width}
	}
	p.processor.Copy(rows(dst), rows(src))
}

func (p *processor) Close() {
	p.forgetRoutines()
	for _, v := range p.owned {
		_ = p.Free(v) // it fails only if the context has
	}
	p.owned = nil
}
