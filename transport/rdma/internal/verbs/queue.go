//go:build linux

package verbs

import (
	"errors"
	"math/bits"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// MaxSegments is the most that one Work gathers.
	MaxSegments = 3

	// ReceiveBatch is how many receives PostReceives posts.
	ReceiveBatch = 16

	// ReceiveID marks the Completion of a receive.
	ReceiveID = 1<<64 - 1

	// Retries is how often a packet is sent again. With 7, soft-RoCE never gives up.
	Retries = 6
)

// Queue is a reliable-connected queue pair with its own protection domain, so
// that its peer can reach only memory that was registered for it. Only Register
// and Region.Close are safe for concurrent use.
type Queue struct {
	// MaxInline is the most bytes in a Work with the flag Inline.
	MaxInline int

	device              *Device
	alarm               func(error)
	pd, channel, cq, qp uintptr

	// The hot calls allocate nothing: they reuse these, which are on the heap.
	ops         cContext
	args        [3]uintptr
	results     [2]uintptr
	work        Work
	segments    [MaxSegments]Segment
	receives    [ReceiveBatch]cReceive
	completions [32]Completion
}

// NewQueue makes a Queue on a port, with room for depth Works and as many
// receives. Until Halt, an asynchronous error calls alarm, on another goroutine.
func (d *Device) NewQueue(port, depth int, alarm func(error)) (*Queue, error) {
	q := &Queue{device: d, alarm: alarm, ops: *at[cContext](d.context)}
	for i := range q.receives {
		q.receives[i].id = ReceiveID
		if i > 0 {
			q.receives[i-1].next = &q.receives[i]
		}
	}
	if err := q.build(port, depth); err != nil {
		q.Close()
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues[q] = struct{}{}
	return q, nil
}

func (q *Queue) build(port, depth int) (err error) {
	context := q.device.context
	if q.pd, err = lib.allocPD.create("making a protection domain", context); err != nil {
		return err
	}
	if q.channel, err = lib.createChannel.create("making a completion channel", context); err != nil {
		return err
	}
	if err = unix.SetNonblock(q.Descriptor(), true); err != nil {
		return err
	}
	if q.cq, err = lib.createCQ.create("making a completion queue", context, uintptr(2*depth), 0, q.channel, 0); err != nil {
		return err
	}
	// No call tells how much a card can take inline.
	for _, inline := range []uint32{192, 128, 64, 0} {
		attr := &cInitAttr{
			sendCQ: q.cq, recvCQ: q.cq, kind: reliableConnected,
			sends: uint32(depth), receives: uint32(depth), sendSGEs: MaxSegments, recvSGEs: 1, inline: inline,
		}
		if q.qp, err = lib.createQP.create("making a queue pair", q.pd, uintptr(unsafe.Pointer(attr))); err == nil {
			q.MaxInline = int(inline)
			return q.modify(maskInit, &cQueueAttr{state: stateInit, port: uint8(port), access: RemoteWrite | RemoteRead})
		}
	}
	return err
}

func (q *Queue) modify(mask uintptr, attr *cQueueAttr) error {
	return failure("connecting the queue pair", lib.modifyQP.call(q.qp, uintptr(unsafe.Pointer(attr)), mask))
}

// Number returns what the other end needs for Route.Number.
func (q *Queue) Number() uint32 { return at[cQueuePair](q.qp).number }

// Route leads to another Queue.
type Route struct {
	Port, GIDIndex int // at this end

	Number uint32
	LID    uint16
	GID    [16]byte
	Global bool // packets are routed by GID

	SendPSN, ReceivePSN uint32 // the first packet numbers, of 24 bits
	MTU, Reads          int
	Resend              time.Duration // the least that a packet should wait for its acknowledgement
}

// Connect makes q ready to send and receive.
func (q *Queue) Connect(r Route) error {
	// The timer counts in powers of two of 4.096 µs, and 0 would mean for ever.
	timeout := min(max(bits.Len64(uint64(r.Resend/4096)), 1), 31)
	attr := &cQueueAttr{
		state: stateReceive, mtu: uint32(bits.Len(uint(r.MTU / 256))), recvPSN: r.ReceivePSN, sendPSN: r.SendPSN,
		remoteNumber: r.Number, remoteLID: r.LID, pathPort: uint8(r.Port),
		readsServed: uint8(r.Reads), readsStarted: uint8(r.Reads),
		timeout: uint8(timeout), retries: Retries, rnrRetries: Retries, rnrTimer: 12,
	}
	if r.Global {
		attr.global, attr.remoteGID, attr.gidIndex, attr.hopLimit = 1, r.GID, uint8(r.GIDIndex), 255
	}
	if err := q.modify(maskReceive, attr); err != nil {
		return err
	}
	attr.state = stateSend
	return q.modify(maskSend, attr)
}

func (q *Queue) call(f uintptr, a, b, c uintptr) uintptr {
	q.args = [3]uintptr{a, b, c}
	return function(f).call(q.args[:]...)
}

// Post puts w, over those segments, on the send queue.
func (q *Queue) Post(w *Work, segments []Segment) error {
	q.work = *w
	q.work.segments, q.work.count = &q.segments[0], int32(copy(q.segments[:], segments))
	return failure("posting a request", q.call(q.ops.postSend, q.qp, uintptr(unsafe.Pointer(&q.work)), uintptr(unsafe.Pointer(&q.results))))
}

// PostReceives makes room for more of the other end's WriteImmediates.
func (q *Queue) PostReceives() error {
	return failure("posting receives", q.call(q.ops.postRecv, q.qp, uintptr(unsafe.Pointer(&q.receives)), uintptr(unsafe.Pointer(&q.results))))
}

var errPoll = errors.New("the completion queue cannot be read")

// Poll returns Completions, good until the next call, and whether there may be more.
func (q *Queue) Poll() (some []Completion, more bool, err error) {
	n := int(int32(q.call(q.ops.pollCQ, q.cq, uintptr(len(q.completions)), uintptr(unsafe.Pointer(&q.completions)))))
	if n < 0 {
		return nil, false, errPoll
	}
	return q.completions[:n], n == len(q.completions), nil
}

// Descriptor becomes readable with the first Completion after Arm, until Silence.
func (q *Queue) Descriptor() int { return int(at[cChannel](q.channel).fd) }

// Arm asks for the next Completion to be announced.
func (q *Queue) Arm() error {
	return failure("asking for an event", q.call(q.ops.notifyCQ, q.cq, 0, 0))
}

// Silence takes the announcements that have come.
func (q *Queue) Silence() {
	for int32(q.call(uintptr(lib.getCQEvent), q.channel, uintptr(unsafe.Pointer(&q.results[0])), uintptr(unsafe.Pointer(&q.results[1])))) == 0 {
		q.call(uintptr(lib.ackCQEvents), q.cq, 1, 0)
	}
}

// Region is registered memory.
type Region struct {
	LocalKey, RemoteKey uint32
	handle              uintptr
}

// Register locks memory in place and lets q use it. The caller keeps it mapped.
func (q *Queue) Register(memory []byte, access int) (Region, error) {
	handle, err := lib.register.create("registering memory", q.pd, uintptr(unsafe.Pointer(&memory[0])), uintptr(len(memory)), uintptr(access))
	if err != nil {
		return Region{}, err
	}
	region := at[cRegion](handle)
	return Region{LocalKey: region.localKey, RemoteKey: region.remoteKey, handle: handle}, nil
}

// Close ends every access to the memory.
func (r *Region) Close() { release(lib.deregister, &r.handle) }

// release frees an object once. That fails only if the device has gone, and the
// object with it.
func release(free function, handle *uintptr) {
	if *handle != 0 {
		free.call(*handle)
		*handle = 0
	}
}

// Halt destroys the queue pair, after which the card touches no memory for it.
// Only Close may follow.
func (q *Queue) Halt() {
	q.device.mu.Lock()
	delete(q.device.queues, q)
	q.device.mu.Unlock()
	release(lib.destroyQP, &q.qp)
}

// Close must follow that of every Region.
func (q *Queue) Close() {
	q.Halt()
	release(lib.destroyCQ, &q.cq)
	release(lib.destroyChannel, &q.channel)
	release(lib.freePD, &q.pd)
}
