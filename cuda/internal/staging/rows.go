package staging

import (
	_ "embed"
	"sync"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
)

// A view's elements are gathered and scattered by a kernel, straight to and from a
// slot or a loan. A copy for each run would take microseconds, however short the run.

//go:generate go run ../../../internal/cuda/ptxgen compute_50 rows.ptx rows.cu
//go:embed rows.ptx
var rowsPTX []byte

// rows is the kernel's Rows.
type rows struct {
	offset, stride uint64
	packed, length uint32
}

const (
	tableEntries = 8 << 10
	tableSize    = tableEntries * int(unsafe.Sizeof(rows{}))

	// mostAtOnce keeps the kernel's positions within 32 bits.
	mostAtOnce = 1 << 30
)

// table tells the kernel of one stream where the runs lie.
type table struct {
	stream driver.Stream
	mu     sync.Mutex
	host   []rows         // pinned
	device driver.Address // its copy, which every thread searches
	copied driver.Event   // follows the last reading of host
}

// gathering is what a Mover needs for views.
type gathering struct {
	module   driver.Module
	kernel   driver.Function
	up, down table
}

// openGathering takes pinned memory for two tables.
func (m *Mover) openGathering(pinned []byte) (err error) {
	g := &m.gathering
	g.up.stream, g.down.stream = m.up, m.down
	for i, t := range []*table{&g.up, &g.down} {
		t.host = elem.Slice[rows](pinned[i*tableSize:][:tableSize])
		if err := m.Do(
			func() driver.Result { return m.MemAlloc(&t.device, uint64(tableSize)) },
			func() driver.Result { return m.EventCreate(&t.copied, driver.EventDisableTiming) }); err != nil {
			return err
		}
	}
	if g.module, err = m.LoadModule(rowsPTX); err != nil {
		return err
	}
	g.kernel, err = m.Function(g.module, "copy_rows")
	return err
}

// gather starts to copy n packed bytes of src, from at, to piece. It runs inside Do.
func (m *Mover) gather(t *table, piece driver.Address, src elem.Span, at, n int) driver.Result {
	if src.Layout == nil {
		return m.MemcpyDtoDAsync(piece, driver.AddressOf(src.Bytes[at:]), uint64(n), t.stream)
	}
	return m.copyRows(t, src, piece, at, n, 0)
}

// scatter undoes gather, for a dst that has a Layout.
func (m *Mover) scatter(dst elem.Span, at, n int, piece driver.Address) driver.Result {
	return m.copyRows(&m.gathering.up, dst, piece, at, n, 1)
}

func (m *Mover) copyRows(t *table, s elem.Span, piece driver.Address, at, n int, unpack int32) driver.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	memory := driver.AddressOf(s.Bytes)
	for n > 0 {
		if result := m.EventSynchronize(t.copied); result != driver.Success {
			return result
		}
		entries, bytes, word := t.fill(s.Layout, at, min(n, mostAtOnce), uint64(memory|piece))
		const threads, mostBlocks = 256, 2048
		params := []unsafe.Pointer{
			unsafe.Pointer(&memory), unsafe.Pointer(&piece), unsafe.Pointer(&t.device),
			unsafe.Pointer(&entries), unsafe.Pointer(&bytes), unsafe.Pointer(&word), unsafe.Pointer(&unpack),
		}
		result := m.MemcpyHtoDAsync(t.device, unsafe.Pointer(&t.host[0]), uint64(entries)*uint64(unsafe.Sizeof(rows{})), t.stream)
		if result == driver.Success {
			result = m.EventRecord(t.copied, t.stream)
		}
		if result == driver.Success {
			blocks := min(bytes/word/(4*threads)+1, mostBlocks)
			result = m.LaunchKernel(m.gathering.kernel, blocks, 1, 1, threads, 1, 1, 0, t.stream, &params[0], nil)
		}
		if result != driver.Success {
			return result
		}
		piece, at, n = piece+driver.Address(bytes), at+int(bytes), n-int(bytes)
	}
	return driver.Success
}

// fill lists as many of the n packed bytes from at as t holds. It returns the longest
// word that divides their places, and addresses too.
func (t *table) fill(l *layout.Layout, at, n int, addresses uint64) (entries, bytes, word uint32) {
	const longestWord = 8
	bits := addresses | longestWord
	for r := range l.Rows(at, n) {
		t.host[entries] = rows{uint64(r.Offset), uint64(r.Stride), bytes, uint32(r.Length)}
		bits |= uint64(r.Offset | r.Stride | r.Length)
		bytes += uint32(r.Count * r.Length)
		entries++
		if entries == tableEntries {
			break
		}
	}
	return entries, bytes, uint32(bits & -bits)
}

// Rearrange copies between two views in the GPU, which share no memory.
func (m *Mover) Rearrange(dst, src elem.Span) error {
	size, up := src.Size(), &m.gathering.up
	copyAll := func() driver.Result { return m.gather(up, driver.AddressOf(dst.Bytes), src, 0, size) }
	switch {
	case dst.Layout == nil:
	case src.Layout == nil:
		copyAll = func() driver.Result { return m.scatter(dst, 0, size, driver.AddressOf(src.Bytes)) }
	default:
		between, release, err := m.Borrow(min(size, loanSize))
		if err != nil {
			return err
		}
		defer release()
		copyAll = func() (result driver.Result) {
			for at := 0; at < size && result == driver.Success; at += len(between) {
				n := min(len(between), size-at)
				if result = m.gather(up, driver.AddressOf(between), src, at, n); result == driver.Success {
					result = m.scatter(dst, at, n, driver.AddressOf(between))
				}
			}
			return result
		}
	}
	return m.Do(copyAll, func() driver.Result { return m.StreamSynchronize(m.up) })
}
