// Package staging moves a GPU's memory to and from links: through a bounded pool
// of pinned host memory, or within a host through CUDA IPC.
package staging

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// A slot holds one frame. A Source keeps its slots while a link is slow, so
// those are apart from the transient ones, for which it is always safe to wait.
const (
	slotSize       = frame.MaxPayload
	transientSlots = 8
	heldSlots      = 16
)

type slot struct {
	host   []byte
	mapped driver.Address // where kernels see it
	used   driver.Event   // follows the GPU's last use
}

// Mover is the elem.Device of a context. It is safe for concurrent use.
type Mover struct {
	*driver.Bound
	up, down        driver.Stream // one for each direction of the bus
	pinned          unsafe.Pointer
	unpin           func() // takes it from network cards
	slots           [transientSlots + heldSlots]slot
	transient, held chan *slot

	folds     folds
	gathering gathering
	scratch   scratch
	lends     bool
	lender    lender
	imports   imports

	probeID uint64 // of imports.probeBuffer, which goes if the context does

	direct, staged atomic.Uint64
}

var _ elem.Device = (*Mover)(nil)

// New takes all that staging needs, so that no transfer fails for want of it. If
// lends is set, the context must be a primary one, and other processes may map
// some of its memory.
func New(b *driver.Bound, lends bool) (*Mover, error) {
	m := &Mover{Bound: b, lends: lends, transient: make(chan *slot, transientSlots), held: make(chan *slot, heldSlots)}
	m.imports.known = make(map[outboxName]mapping)
	if err := m.open(); err != nil {
		_ = m.Close() // the first failure says more
		return nil, err
	}
	return m, nil
}

func (m *Mover) open() error {
	const size = len(m.slots) * slotSize
	var mapped driver.Address
	err := m.Do(
		func() driver.Result { return m.StreamCreate(&m.up, driver.StreamNonBlocking) },
		func() driver.Result { return m.StreamCreate(&m.down, driver.StreamNonBlocking) },
		func() driver.Result { return m.MemAlloc(&m.imports.probeBuffer, probeSize) },
		func() driver.Result {
			return m.MemHostAlloc(&m.pinned, uint64(size+2*tableSize), driver.HostAllocPortable|driver.HostAllocDeviceMap)
		},
		func() driver.Result { return m.MemHostGetDevicePointer(&mapped, m.pinned, 0) })
	if err != nil {
		return err
	}
	m.probeID = driver.Describe(m.imports.probeBuffer).ID
	pool := unsafe.Slice((*byte)(m.pinned), size)
	m.unpin = rdmalink.Pin(pool)
	for i := range m.slots {
		s := &m.slots[i]
		s.host, s.mapped = pool[i*slotSize:][:slotSize], mapped+driver.Address(i*slotSize)
		if err := m.Do(func() driver.Result { return m.EventCreate(&s.used, driver.EventDisableTiming) }); err != nil {
			return err
		}
		if i < transientSlots {
			m.transient <- s
		} else {
			m.held <- s
		}
	}
	if err := m.openGathering(unsafe.Slice((*byte)(m.pinned), size+2*tableSize)[size:]); err != nil {
		return err
	}
	return m.loadFolds()
}

// Close frees all that m holds but an outbox. No transfer may be under way.
func (m *Mover) Close() error {
	if m.unpin != nil {
		m.unpin()
	}
	var errs []error
	release := func(held bool, call func() driver.Result) {
		if held {
			errs = append(errs, m.Do(call))
		}
	}
	for _, s := range []driver.Stream{m.up, m.down} {
		release(s != 0, func() driver.Result { return m.StreamSynchronize(s) })
		release(s != 0, func() driver.Result { return m.StreamDestroy(s) })
	}
	for _, s := range m.slots {
		release(s.used != 0, func() driver.Result { return m.EventDestroy(s.used) })
	}
	for _, t := range []*table{&m.gathering.up, &m.gathering.down} {
		release(t.copied != 0, func() driver.Result { return m.EventDestroy(t.copied) })
		release(t.device != 0, func() driver.Result { return m.MemFree(t.device) })
	}
	for _, theirs := range m.imports.known {
		release(theirs.base != 0, func() driver.Result { return m.IpcCloseMemHandle(theirs.base) })
	}
	for _, a := range []driver.Address{m.imports.probeBuffer, m.lender.refused} {
		release(a != 0, func() driver.Result { return m.MemFree(a) })
	}
	release(m.pinned != nil, func() driver.Result { return m.MemFreeHost(m.pinned) })
	for _, module := range []driver.Module{m.folds.module, m.gathering.module} {
		release(module != 0, func() driver.Result { return m.ModuleUnload(module) })
	}
	m.dropScratch()
	return cmp.Or(errs...)
}

func (m *Mover) settle(s *slot) error {
	return m.Do(func() driver.Result { return m.EventSynchronize(s.used) })
}

// fetch starts to copy n packed bytes of src to a slot that the GPU has finished with.
func (m *Mover) fetch(s *slot, src elem.Span, at, n int) error {
	return m.Do(
		func() driver.Result {
			if src.Layout != nil {
				return m.gather(&m.gathering.down, s.mapped, src, at, n)
			}
			return m.MemcpyDtoHAsync(unsafe.Pointer(&s.host[0]), driver.AddressOf(src.Bytes[at:][:n]), uint64(n), m.down)
		},
		func() driver.Result { return m.EventRecord(s.used, m.down) })
}

// Upload copies from the host.
func (m *Mover) Upload(dst, host []byte) error { return m.Unpack(elem.Span{Bytes: dst}, 0, host) }

// Unpack copies from the host to the packed bytes of dst, from at on.
func (m *Mover) Unpack(dst elem.Span, at int, host []byte) error {
	sink := sink{Mover: m, dst: dst}
	for len(host) > 0 {
		n := copy(sink.Room(len(host)), host)
		sink.commit(at, n)
		at, host = at+n, host[n:]
	}
	return sink.Close()
}

// Download copies to the host.
func (m *Mover) Download(host, src []byte) error {
	return m.Pack(host[:len(src)], elem.Span{Bytes: src}, 0)
}

// Pack fills host with the packed bytes of src, from at on.
func (m *Mover) Pack(host []byte, src elem.Span, at int) error {
	source := source{Mover: m, src: src, end: at + len(host)}
	defer source.Close()
	for len(host) > 0 {
		piece, err := source.Fetch(at, min(slotSize, len(host)))
		if err != nil {
			return err
		}
		at, host = at+len(piece), host[copy(host, piece):]
	}
	return nil
}

// Move copies within the GPU.
func (m *Mover) Move(dst, src []byte) error {
	if len(src) == 0 || driver.AddressOf(dst) == driver.AddressOf(src) {
		return nil
	}
	if elem.Overlap(dst, src) { // the driver leaves the result of that undefined
		between, release, err := m.Borrow(len(src))
		if err != nil {
			return err
		}
		defer release()
		if err := m.Move(between, src); err != nil {
			return err
		}
		src = between
	}
	return m.Combine(dst[:len(src)], elem.Fold{}, src)
}

// Combine folds other into dst, or with no Op copies it there.
func (m *Mover) Combine(dst []byte, fold elem.Fold, other []byte) error {
	if len(dst) == 0 {
		return nil
	}
	return m.Do(
		func() driver.Result {
			if fold.Op != 0 {
				return m.launchFold(dst, fold, driver.AddressOf(other))
			}
			return m.MemcpyDtoDAsync(driver.AddressOf(dst), driver.AddressOf(other), uint64(len(dst)), m.up)
		},
		func() driver.Result { return m.StreamSynchronize(m.up) })
}

// Zero clears memory.
func (m *Mover) Zero(memory []byte) error {
	return m.Do(
		func() driver.Result { return m.MemsetD8Async(driver.AddressOf(memory), 0, uint64(len(memory)), m.up) },
		func() driver.Result { return m.StreamSynchronize(m.up) })
}
