package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// viewOf undoes elem.SpanOf.
func viewOf(s elem.Span) ranks.View { return *(*ranks.View)(unsafe.Pointer(&s)) }

func (d *Device) view(memory []byte, typ elem.Type, stream uintptr) ranks.View {
	return viewOf(elem.Span{Bytes: memory, Type: typ, GPU: &elem.GPU{Device: d.mover, Stream: stream}})
}

func sizeOf[T any](n int) (typ elem.Type, size int, err error) {
	if typ, err = elem.TypeOf[T](); err != nil {
		return typ, 0, err
	}
	if n < 0 || n > math.MaxInt>>16/typ.Size() {
		return typ, 0, fmt.Errorf("a buffer cannot have %d elements; give a length from 0 to what the GPU holds", n)
	}
	return typ, n * typ.Size(), nil
}

func alignOf[T any]() uintptr { return uintptr(reflect.TypeFor[T]().Align()) }

func misaligned[T any](ptr uintptr, typ elem.Type) error {
	return fmt.Errorf("%#x is not aligned for %v; pass a multiple of %d", ptr, typ, alignOf[T]())
}

// Alloc returns n zeros in the GPU's memory, which last until [Device.Free] or
// [Device.Close]. Their stream is the default one; [Wrap] can name another. T is any
// type that [ranks.ViewOf] takes.
func Alloc[T any](d *Device, n int) (ranks.View, error) {
	typ, size, err := sizeOf[T](n)
	if err != nil {
		return ranks.View{}, err
	}
	memory, err := d.mover.Allocate(max(size, 1))
	if err == nil {
		if err = d.mover.Zero(memory); err != nil {
			_ = d.mover.Free(memory)
		}
	}
	if err != nil {
		return ranks.View{}, fmt.Errorf("cannot allocate %d %v on %v: %w", n, typ, d.info, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owned != nil {
		d.owned[driver.AddressOf(memory)] = true
	}
	return d.view(memory[:size], typ, 0), nil
}

// Free frees what [Alloc] returned.
func (d *Device) Free(v ranks.View) error {
	address := driver.Address(Pointer(v))
	d.mu.Lock()
	found := d.owned[address]
	delete(d.owned, address)
	d.mu.Unlock()
	if !found {
		return errors.New("this memory is not from cuda.Alloc on this Device, or was freed already; pass the View that Alloc returned")
	}
	return d.free(address)
}

func (d *Device) free(a driver.Address) error { return d.mover.Free(driver.Memory(a, 1)) }

// Wrap returns a View of n elements at a device pointer that the caller owns.
// Calls that take it first wait for the work in a CUstream; 0 is the default one.
func Wrap[T any](d *Device, ptr uintptr, n int, stream uintptr) (ranks.View, error) {
	const perThreadStream = 2
	typ, size, err := sizeOf[T](n)
	switch {
	case err != nil:
	case stream == perThreadStream:
		err = errors.New("goroutines change threads, so the per-thread default stream means nothing here; pass a stream that you made")
	case ptr%alignOf[T]() != 0:
		err = misaligned[T](ptr, typ)
	case size > 0:
		var start driver.Address
		if start, err = d.allocationOf(ptr); err != nil {
			break
		}
		// The last byte may well lie in another allocation.
		if other, _ := d.allocationOf(ptr + uintptr(size) - 1); other != start {
			err = fmt.Errorf("%d %v at %#x run past the end of their allocation; give the length in elements, not bytes", n, typ, ptr)
		}
	}
	if err != nil {
		return ranks.View{}, err
	}
	return d.view(driver.Memory(driver.Address(ptr), size), typ, stream), nil
}

// allocationOf returns where the allocation starts that holds ptr on this GPU.
func (d *Device) allocationOf(ptr uintptr) (start driver.Address, err error) {
	var kind, ordinal int32
	ask := func(value unsafe.Pointer, attribute driver.Enum) func() driver.Result {
		return func() driver.Result { return d.api.PointerGetAttribute(value, attribute, driver.Address(ptr)) }
	}
	err = d.api.Do(
		ask(unsafe.Pointer(&kind), driver.PointerMemoryType),
		ask(unsafe.Pointer(&ordinal), driver.PointerDeviceOrdinal),
		ask(unsafe.Pointer(&start), driver.PointerRangeStart))
	switch {
	case err != nil && !errors.Is(err, driver.InvalidValue):
		return 0, err
	case err != nil || kind == driver.MemoryTypeHost:
		return 0, fmt.Errorf("%#x is not in a GPU's memory; pass the host's memory as a slice", ptr)
	case int(ordinal) != d.info.Ordinal:
		return 0, fmt.Errorf("%#x is on GPU %d, but the Device is GPU %d; open the one that holds it", ptr, ordinal, d.info.Ordinal)
	}
	return start, nil
}

// Pointer returns the device pointer of a View, or 0 if its memory is the host's.
// The elements of a strided View, or the like, lie from there on with gaps.
func Pointer(v ranks.View) uintptr {
	if s := elem.SpanOf(v); s.GPU != nil {
		return uintptr(driver.AddressOf(s.Bytes))
	}
	return 0
}

// Copy copies src to dst, which have one type and length. Either may be in the
// host's memory or any GPU's. It waits for their streams, and then for the copy.
func Copy[D, S ranks.Buffer](ctx context.Context, dst D, src S) error {
	to, from := elem.SpanOf(dst), elem.SpanOf(src)
	if to.Type != from.Type || to.Len() != from.Len() {
		return fmt.Errorf("dst holds %d %v and src %d %v; make them alike", to.Len(), to.Type, from.Len(), from.Type)
	}
	if to.Layout.Repeats() {
		return elem.ErrRepeats
	}
	if err := from.GPU.Await(ctx); err != nil {
		return err
	}
	if err := to.GPU.Await(ctx); err != nil {
		return err
	}
	return elem.Copy(to, from)
}
