package gpu

import (
	"context"
	"slices"
	"unsafe"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/engine/internal/backend"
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
	p.fail(err)
	if err == nil {
		p.fail(cuda.Copy(ctx, v, data))
	}
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

func (p *processor) NewRows(n, width int) (backend.Rows, error) {
	r := backend.Rows{N: n, Width: width}
	r.At = backend.Address(p.alloc(4 * r.Floats()))
	return r, p.err
}

func (p *processor) LoadVector(ctx context.Context, v []float32) (backend.Vector, error) {
	at := p.alloc(4 * len(v))
	p.send(ctx, at, bytesOf(v))
	return backend.Vector{At: backend.Address(at), Len: len(v)}, p.err
}

func (p *processor) View(x backend.Rows) (ranks.View, error) {
	return cuda.Wrap[float32](p.Device, uintptr(x.At), x.Floats(), 0)
}

func (p *processor) Transfer(ctx context.Context, dst, src ranks.View) error {
	return cuda.Copy(ctx, dst, src)
}

func (p *processor) Result(ctx context.Context, x backend.Rows) (backend.HostRows, error) {
	if err := p.Finish(ctx); err != nil {
		return backend.HostRows{}, err
	}
	p.result = slices.Grow(p.result[:0], x.Floats())[:x.Floats()]
	v, err := p.View(x)
	if err == nil {
		err = cuda.Copy(ctx, p.result, v)
	}
	p.fail(err)
	return backend.HostRows{Data: p.result, N: x.N, Width: x.Width}, p.err
}
