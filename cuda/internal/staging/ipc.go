package staging

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"os"
	"sync"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// Other processes map only an outbox that lasts as long as its Mover. A caller's
// memory could be freed, and its address reused, behind a handle that they keep.
// The copy into the outbox runs at the speed of the GPU's own memory.
const (
	loanSize   = 8 << 20
	outboxSize = 8 * loanSize
	probeSize  = 16
)

// outboxName is how a ticket names an outbox. The same random bytes follow the
// last loan, so a process that maps it can check that it reads the right memory.
type outboxName struct {
	Handle driver.IPCHandle
	Probe  [probeSize]byte
}

// loan is the content of a ticket. Changing it changes wire.Version.
type loan struct {
	Outbox       outboxName
	Offset, Size uint32
}

type outbox struct {
	once sync.Once
	base driver.Address
	name outboxName
	free chan int // offsets; nil if there is no outbox
}

func ipcIsOff() bool { return os.Getenv("GOCLUST_CUDA_IPC") == "off" }

// reserve returns a free place in the outbox, if there is one.
func (m *Mover) reserve() (offset int, ok bool) {
	m.outbox.once.Do(m.openOutbox)
	select {
	case offset = <-m.outbox.free:
		return offset, true
	default:
		return 0, false
	}
}

// openOutbox fails quietly on a Jetson or a full GPU, and all is then staged.
func (m *Mover) openOutbox() {
	o := &m.outbox
	if ipcIsOff() || m.Do(func() driver.Result { return m.MemAlloc(&o.base, outboxSize+probeSize) }) != nil {
		return
	}
	rand.Read(o.name.Probe[:])
	if m.Do(func() driver.Result { return m.IpcGetMemHandle(&o.name.Handle, o.base) }) != nil ||
		m.Upload(driver.Memory(o.base+outboxSize, probeSize), o.name.Probe[:]) != nil {
		_ = m.Do(func() driver.Result { return m.MemFree(o.base) })
		o.base = 0
		return
	}
	o.free = make(chan int, outboxSize/loanSize)
	for offset := 0; offset < outboxSize; offset += loanSize {
		o.free <- offset
	}
}

func (o *outbox) ticket(offset, n int) []byte {
	ticket, _ := binary.Append(nil, binary.LittleEndian, loan{o.name, uint32(offset), uint32(n)}) // its size is fixed
	return ticket
}

// imports are the outboxes of other processes, or 0 where the probe failed.
type imports struct {
	mu   sync.Mutex
	open map[outboxName]driver.Address
}

// redeem returns the memory that a ticket names, or nil if it is out of reach.
func (m *Mover) redeem(ticket []byte) []byte {
	var l loan
	if n, _ := binary.Decode(ticket, binary.LittleEndian, &l); n != len(ticket) || l.Size == 0 || uint64(l.Offset)+uint64(l.Size) > outboxSize {
		return nil
	}
	m.imports.mu.Lock()
	defer m.imports.mu.Unlock()
	base, known := m.imports.open[l.Outbox]
	if !known {
		if base = m.probe(l.Outbox); m.imports.open == nil {
			m.imports.open = make(map[outboxName]driver.Address)
		}
		m.imports.open[l.Outbox] = base
	}
	if base == 0 {
		return nil
	}
	return driver.Memory(base+driver.Address(l.Offset), int(l.Size))
}

// probe maps an outbox and reads from it. Mapping fails across cgroups, between
// GPUs with no peer access, and within one process.
func (m *Mover) probe(name outboxName) (base driver.Address) {
	if ipcIsOff() || m.Do(func() driver.Result { return m.IpcOpenMemHandle(&base, name.Handle, driver.IpcLazyPeerAccess) }) != nil {
		return 0
	}
	// Peer copies that succeed and move nothing are a known fault of some IOMMUs,
	// so the bytes take the path that messages will.
	var seen [probeSize]byte
	near, release, err := m.Borrow(probeSize)
	if err == nil {
		defer release()
		if m.Move(near, driver.Memory(base+outboxSize, probeSize)) == nil && m.Download(seen[:], near) == nil && bytes.Equal(seen[:], name.Probe[:]) {
			return base
		}
	}
	_ = m.Do(func() driver.Result { return m.IpcCloseMemHandle(base) })
	return 0
}
