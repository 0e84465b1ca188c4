package gpu

import (
	"context"
	"unsafe"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/ranks"
)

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
