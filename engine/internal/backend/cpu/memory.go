package cpu

import (
	"context"
	"unsafe"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// All of a Device's addresses lie outside Go's heap.

type rows = backend.HostRows

func addressOf(b []byte) backend.Address {
	return backend.Address(unsafe.Pointer(unsafe.SliceData(b)))
}

func sliceAt[T any](a backend.Address, n int) []T { return unsafe.Slice(*(**T)(unsafe.Pointer(&a)), n) }

func host(r backend.Rows) rows {
	return rows{Data: sliceAt[float32](r.At, r.Floats()), N: r.N, Width: r.Width}
}

func floatsOf(v backend.Vector) []float32 { return sliceAt[float32](v.At, v.Len) }

func bytesOf(b backend.Buffer) []byte { return sliceAt[byte](b.At, b.Bytes) }

// NewRows returns rows that take memory only once they are used.
func (d *Device) NewRows(n, width int) (backend.Rows, error) {
	b, err := d.arena.Alloc(4 * n * backend.Stride(width))
	return backend.Rows{At: addressOf(b), N: n, Width: width}, err
}

// LoadVector implements [backend.Device].
func (d *Device) LoadVector(_ context.Context, v []float32) (backend.Vector, error) {
	b, err := d.arena.Alloc(4 * len(v))
	copy(offheap.As[float32](b), v)
	return backend.Vector{At: addressOf(b), Len: len(v)}, err
}

// NewBuffer implements [backend.Memory].
func (d *Device) NewBuffer(bytes int) (backend.Buffer, error) {
	b, err := offheap.Map(bytes)
	if err != nil {
		return backend.Buffer{}, err
	}
	d.buffers[addressOf(b)] = b
	return backend.Buffer{At: addressOf(b), Bytes: bytes}, nil
}

// Clear writes zeros: attention gives unused positions no weight, but 0 times Inf is NaN.
func (*Device) Clear(b backend.Buffer) { clear(bytesOf(b)) }

// CopyBuffer implements [backend.Memory].
func (*Device) CopyBuffer(dst, src backend.Buffer) { copy(bytesOf(dst), bytesOf(src)) }

// Free implements [backend.Memory].
func (d *Device) Free(b backend.Buffer) {
	offheap.Unmap(d.buffers[b.At])
	delete(d.buffers, b.At)
}
