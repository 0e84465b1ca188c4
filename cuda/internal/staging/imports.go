package staging

import (
	"encoding/binary"
	"sync"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// imports are the outboxes of other processes. Unmapping waits for the whole GPU,
// and no message would move meanwhile, so even a useless one stays until Close.
type imports struct {
	mu          sync.Mutex
	known       map[outboxName]mapping
	probeBuffer driver.Address // for a probe's bytes, as scratch memory may have to be freed
}

type mapping struct {
	base  driver.Address // or 0 if it could not be mapped
	sound bool           // it has passed the probe
}

// redeem returns the memory that a ticket names, or nil if it is out of reach.
func (m *Mover) redeem(ticket []byte) []byte {
	var l loan
	if n, _ := binary.Decode(ticket, binary.LittleEndian, &l); n != len(ticket) || l.Size == 0 || uint64(l.Offset)+uint64(l.Size) > outboxSize {
		return nil
	}
	m.imports.mu.Lock()
	defer m.imports.mu.Unlock()
	theirs, known := m.imports.known[l.Outbox]
	if !known {
		theirs = m.probe(l.Outbox)
		m.imports.known[l.Outbox] = theirs
	}
	if !theirs.sound {
		return nil
	}
	return driver.Memory(theirs.base+driver.Address(l.Offset), int(l.Size))
}

// probe maps an outbox and reads from it. Mapping fails across cgroups, between
// GPUs with no peer access, and within one process.
func (m *Mover) probe(name outboxName) mapping {
	var base driver.Address
	if ipcIsOff() || m.Do(func() driver.Result { return m.IpcOpenMemHandle(&base, name.Handle, driver.IpcLazyPeerAccess) }) != nil {
		return mapping{}
	}
	// Peer copies that succeed and move nothing are a known fault of some IOMMUs,
	// so the bytes take the path that messages will.
	var seen [probeSize]byte
	local := driver.Memory(m.imports.probeBuffer, probeSize)
	moved := m.Move(local, driver.Memory(base+outboxSize, probeSize)) == nil && m.Download(seen[:], local) == nil
	return mapping{base, moved && seen == name.Probe}
}
