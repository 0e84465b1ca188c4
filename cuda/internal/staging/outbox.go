package staging

import (
	"crypto/rand"
	"encoding/binary"
	"os"
	"sync"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// Other processes map only an outbox. A caller's memory could be freed, and its
// address reused, behind a handle that they keep. The copy into the outbox runs
// at the speed of the GPU's own memory.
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

// loan is the content of a ticket. Changing it changes frame.Version.
type loan struct {
	Outbox       outboxName
	Offset, Size uint32
}

type outbox struct {
	base driver.Address
	name outboxName
	free chan int // offsets
}

// To free memory that another process maps is undefined, and nothing tells when
// the last of those has let go. So an outbox, and the primary context that holds
// it, last as long as the process, and serve each of that context's Movers.
var outboxes = struct {
	sync.Mutex
	of map[driver.Context]*outbox
}{of: make(map[driver.Context]*outbox)}

// lender is a Mover's side of its outbox.
type lender struct {
	once   sync.Once
	outbox *outbox // nil if it has none
	// refused is memory that could not become one. Freeing waits for the whole GPU,
	// and no message would move meanwhile, so that is left to Close.
	refused driver.Address
}

func ipcIsOff() bool { return os.Getenv("GOCLUST_CUDA_IPC") == "off" }

// reserve returns a free place in the outbox, if there is one.
func (m *Mover) reserve() (offset int, ok bool) {
	m.lender.once.Do(m.findOutbox)
	if m.lender.outbox == nil {
		return 0, false
	}
	select {
	case offset = <-m.lender.outbox.free:
		return offset, true
	default:
		return 0, false
	}
}

func (m *Mover) findOutbox() {
	if !m.lends || ipcIsOff() {
		return
	}
	outboxes.Lock()
	defer outboxes.Unlock()
	if outboxes.of[m.Context] == nil {
		outboxes.of[m.Context] = m.newOutbox()
	}
	m.lender.outbox = outboxes.of[m.Context]
}

// newOutbox returns nil on a full GPU or one with no IPC, and all is then staged.
func (m *Mover) newOutbox() *outbox {
	o := &outbox{free: make(chan int, outboxSize/loanSize)}
	if m.Do(func() driver.Result { return m.MemAlloc(&o.base, outboxSize+probeSize) }) != nil {
		return nil
	}
	rand.Read(o.name.Probe[:])
	var device int32
	if m.Upload(driver.Memory(o.base+outboxSize, probeSize), o.name.Probe[:]) != nil || m.Do(
		func() driver.Result { return m.IpcGetMemHandle(&o.name.Handle, o.base) },
		func() driver.Result { return m.CtxGetDevice(&device) },
		func() driver.Result { return m.PrimaryCtxRetain(new(driver.Context), device) }) != nil {
		m.lender.refused = o.base
		return nil
	}
	for offset := 0; offset < outboxSize; offset += loanSize {
		o.free <- offset
	}
	return o
}

func (o *outbox) ticket(offset, n int) []byte {
	ticket, _ := binary.Append(nil, binary.LittleEndian, loan{o.name, uint32(offset), uint32(n)}) // its size is fixed
	return ticket
}
