package cuda

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// ViewAt returns a View of n elements at a pointer from another library, wherever they
// lie: it asks the driver. Managed memory counts as its GPU's, and pinned memory as the
// host's. It never loads or starts the driver; until the program has, all is the host's.
//
// Unlike those of [Wrap], the View has no stream, so the caller's kernels and asynchronous
// copies must have finished with the memory. The Devices that ViewAt opens stay open.
func ViewAt[T any](ptr uintptr, n int) (ranks.View, error) {
	typ, size, err := sizeOf[T](n)
	if err != nil {
		return ranks.View{}, err
	}
	if size == 0 {
		return viewOf(elem.Span{Type: typ}), nil
	}
	start, end := driver.Address(ptr), driver.Address(ptr)+driver.Address(size-1)
	if start == 0 || end < start {
		return ranks.View{}, fmt.Errorf("%d %v cannot lie at %#x; pass a pointer to them", n, typ, ptr)
	}
	span := elem.Span{Bytes: driver.Memory(start, size), Type: typ}
	first := driver.Describe(start)
	if !first.OnGPU() {
		noticeReuse(start)
		return viewOf(span), nil
	}
	if ptr%alignOf[T]() != 0 {
		return ranks.View{}, misaligned[T](ptr, typ)
	}
	if !first.Holds(end) { // a View may choose its elements from several allocations
		if last := driver.Describe(end); !last.OnGPU() || last.Ordinal != first.Ordinal {
			return ranks.View{}, fmt.Errorf("%d %v at %#x start in the memory of GPU %d and end outside it; check their number, and keep a buffer on one device", n, typ, ptr, first.Ordinal)
		}
	}
	holder, err := holderOf(first)
	if err != nil {
		return ranks.View{}, err
	}
	if first.Synchronous == 0 && first.Context != 0 && first.Managed == 0 {
		holder.makeSynchronous(start)
	}
	span.GPU = &holder.gpu
	return viewOf(span), nil
}

// holder is a Device that ViewAt has opened.
type holder struct {
	*Device
	gpu elem.GPU
}

type holderKey struct {
	context driver.Context
	ordinal int32
}

var holders = struct {
	sync.Mutex
	of map[holderKey]*holder
}{of: make(map[holderKey]*holder)}

// holderOf returns the Device whose kernels can use an allocation.
func holderOf(a driver.Allocation) (*holder, error) {
	holders.Lock()
	defer holders.Unlock()
	key := holderKey{a.Context, a.Ordinal}
	if h := holders.of[key]; h != nil && !h.mover.Outlived() {
		return h, nil
	}
	forgetOutlived()
	api, err := load()
	if err != nil {
		return nil, err
	}
	primary := a.Context == 0 || a.Context == primaryContext(api, a.Ordinal)
	for _, h := range holders.of {
		if primary && h.primary && h.info.Ordinal == int(a.Ordinal) {
			holders.of[key] = h
			return h, nil
		}
	}
	var d *Device
	if primary {
		d, err = Open(int(a.Ordinal))
	} else {
		d, err = Attach(uintptr(a.Context))
	}
	if err != nil {
		return nil, err
	}
	holders.of[key] = &holder{d, elem.GPU{Device: d.mover, Stream: elem.NoStream}}
	return holders.of[key], nil
}

// forgetOutlived drops the holders whose contexts have gone, as by cudaDeviceReset.
func forgetOutlived() {
	for key, h := range holders.of {
		if h.mover.Outlived() {
			h.api.End()
			h.mover.Abandon()
			delete(holders.of, key)
		}
	}
}

// noticeReuse is for the program's memory on the host. If that lies where a holder's pinned
// memory did, its context has gone, and a network card must not read the old pages.
func noticeReuse(p driver.Address) {
	holders.Lock()
	defer holders.Unlock()
	for _, h := range holders.of {
		if h.mover.Pins(p) {
			forgetOutlived()
			return
		}
	}
}

// primaryContext returns a GPU's, or 0 if it has none. Making one would take its memory.
func primaryContext(api *driver.API, ordinal int32) (c driver.Context) {
	var active int32
	if api.PrimaryCtxGetState(ordinal, new(uint32), &active) != driver.Success || active == 0 {
		return 0
	}
	if api.PrimaryCtxRetain(&c, ordinal) == driver.Success {
		_ = api.PrimaryCtxRelease(ordinal) // it has just been retained
	}
	return c
}

// makeSynchronous has cudaMemcpy and cudaMemset on an allocation finish before they
// return. Otherwise they need not, though programs take it that they have.
func (d *Device) makeSynchronous(p driver.Address) {
	on := uint32(1)
	// Memory that refuses can still be sent.
	_ = d.api.Do(func() driver.Result {
		return d.api.PointerSetAttribute(unsafe.Pointer(&on), driver.PointerSyncMemops, p)
	})
}
