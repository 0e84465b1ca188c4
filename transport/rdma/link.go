//go:build linux

package rdma

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

const (
	// depth is the length of the send queue, and of the receive queue.
	depth = 128

	// signalEvery bounds the requests that go by without a completion, which is
	// what frees their places in the send queue.
	signalEvery = 32
)

// link is a link.Conn and a rdmalink.Link on one queue pair. Its stream is in
// stream.go, and its one-sided transfers are in access.go.
type link struct {
	pins
	port     port
	device   *device
	memory   []byte // of the three areas
	unwatch  func()
	stream   stream
	accesses accesses

	// Requests are numbered from 1, and a ticket is such a number.
	posted, signaled, done uint64
	reported               uint64 // what Done last returned
	reports                bool   // it has been called

	// The tests hold each kind of call to what it should copy.
	copiedOut, copiedIn uint64

	// An idle queue pair never learns that its peer has died. So the socket on which
	// the ranks met stays open, and sleepers watch it along with the queue.
	socket           *net.TCPConn
	socketFD, poller int
	inUse            atomic.Bool // the ranks have agreed on this link, and talk no more
	watched          bool

	alarm atomic.Pointer[error] // an asynchronous one
	err   error
}

// area is registered memory of the link's own.
type area struct {
	bytes []byte
	verbs.Region
}

// span returns up to n bytes from a position in an endless stream, as far as the
// area's end. Its length is a power of two.
func (a *area) span(position uint64, n int) []byte {
	rest := a.bytes[position&uint64(len(a.bytes)-1):]
	return rest[:min(n, len(rest))]
}

func segment(b []byte, key uint32) verbs.Segment {
	return verbs.Segment{Address: rdmalink.Address(b), Length: uint32(len(b)), Key: key}
}

// newLink makes all that one end needs before it knows the other. The link owns
// socket only once it is in use.
func newLink(p port, ring int, socket *net.TCPConn) (_ *link, err error) {
	l := &link{port: p, socket: socket, poller: -1, pins: pins{all: make(map[extent]pin)}}
	if l.device, err = openDevice(p.Name.Device); err != nil {
		return nil, err
	}
	l.unwatch = rdmalink.Watch(&l.pins)
	if err := l.build(ring); err != nil {
		l.release()
		if limit := lockLimit(); limit < noLimit && (errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.EPERM)) {
			return nil, fmt.Errorf("it may lock only %d KiB of memory (%w); %s", limit>>10, err, rdmalink.MemlockCure)
		}
		return nil, fmt.Errorf(`it cannot use %v: %w; check the card with "ibv_rc_pingpong", and "ulimit -n"`, p.Name, err)
	}
	return l, nil
}

func (l *link) build(ring int) (err error) {
	if l.queue, err = l.device.NewQueue(l.port.Name.Number, depth, l.raise); err != nil {
		return err
	}
	if l.memory, err = unix.Mmap(-1, 0, 2*ring+ring/2, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
		return os.NewSyscallError("mmap", err)
	}
	in, out, bounce := &l.stream.in, &l.stream.out, &l.accesses.bounce
	in.bytes, out.bytes, bounce.bytes = l.memory[:ring], l.memory[ring:2*ring], l.memory[2*ring:]
	for a, access := range map[*area]int{in: forExpose, out: forLocal, bounce: forLocal} {
		if a.Region, err = l.queue.Register(a.bytes, access); err != nil {
			return err
		}
	}
	l.stream.credits = depth
	for range depth / verbs.ReceiveBatch {
		if err := l.queue.PostReceives(); err != nil {
			return err
		}
	}
	return l.buildPoller()
}

func (l *link) buildPoller() error {
	raw, err := l.socket.SyscallConn()
	if err != nil {
		return err
	}
	if err := raw.Control(func(fd uintptr) { l.socketFD = int(fd) }); err != nil {
		return err
	}
	if l.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	return l.alsoWatch(l.queue.Descriptor())
}

func (l *link) alsoWatch(fd int) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(l.poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN}))
}

// raise takes an asynchronous error, on another goroutine.
func (l *link) raise(err error) {
	if l.alarm.CompareAndSwap(nil, &err) && l.inUse.Load() {
		_ = l.socket.CloseRead() // only to wake a sleeper
	}
}

func (l *link) fail(err error) {
	if l.err != nil || err == nil {
		return
	}
	if alarm := l.alarm.Load(); alarm != nil {
		err = *alarm // the rest follows from it
	}
	if status, ok := errors.AsType[verbs.Status](err); ok {
		if now, queryErr := l.device.Port(l.port.Name.Number); queryErr == nil && !now.Active {
			err = fmt.Errorf("the port is down: %w", err)
		} else if status == verbs.RetryExceeded {
			err = fmt.Errorf("nothing sent was acknowledged: %w", err)
		}
	}
	l.err = fmt.Errorf("rdma on %v: %w", l.port.Name, err)
}

// post sends a request, for which the caller has seen room.
func (l *link) post(w *verbs.Work, segments []verbs.Segment) {
	l.posted++
	w.ID = l.posted
	if l.posted-l.signaled >= signalEvery {
		w.Flags |= verbs.Signaled
	}
	if w.Flags&verbs.Signaled != 0 {
		l.signaled = l.posted
	}
	if err := l.queue.Post(w, segments); err != nil {
		l.reap() // a completion may tell the cause
		l.fail(err)
	}
}

func (l *link) mayPost() bool { return l.err == nil && l.posted-l.done < depth }

// poll takes what the card has finished, and answers what needs an answer.
func (l *link) poll() {
	l.reap()
	l.repay()
}

func (l *link) reap() {
	for more := true; more && l.err == nil; {
		var completions []verbs.Completion
		var err error
		completions, more, err = l.queue.Poll()
		l.fail(err)
		for i := 0; i < len(completions) && l.err == nil; i++ {
			switch c := &completions[i]; {
			case c.Status != verbs.Success:
				l.fail(c.Status)
			case c.ID == verbs.ReceiveID:
				l.arrive(c.Immediate)
			default:
				l.completeUpTo(c.ID)
			}
		}
	}
	if alarm := l.alarm.Load(); alarm != nil {
		l.fail(*alarm)
	}
}

// Done implements rdmalink.Link.
func (l *link) Done() uint64 {
	l.reported, l.reports = l.done, true
	return l.done
}

// Ready implements rdmalink.Link.
func (l *link) Ready(write bool) bool {
	l.poll()
	s := &l.stream
	return s.arrived != s.read || l.err != nil || l.reports && l.done != l.reported || write && l.room() > 0
}

func (l *link) Watch(write bool) (fd int, events int16, ready bool) {
	l.watched = true
	if l.err == nil {
		l.fail(l.queue.Arm())
	}
	return l.poller, unix.POLLIN, l.Ready(write)
}

// listen ends a sleep: it takes the queue's event, and learns whether the peer
// has gone.
func (l *link) listen() {
	l.watched = false
	l.queue.Silence()
	if !l.inUse.Load() {
		return
	}
	var stray [1]byte
	_, err := unix.Read(l.socketFD, stray[:])
	l.poll() // a rank may have written just before it left
	switch {
	case err == nil:
		l.fail(io.EOF)
	case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR):
		l.fail(os.NewSyscallError("read", err))
	}
}

// use gives the link its socket, on which nothing more is sent.
func (l *link) use() error {
	l.inUse.Store(true)
	return l.alsoWatch(l.socketFD)
}

// Abort implements rdmalink.Link.
func (l *link) Abort() {
	l.fail(net.ErrClosed)
	l.queue.Halt()
	clear(l.accesses.flights[:])
}

func (l *link) Close() error {
	if l.device == nil {
		return net.ErrClosed
	}
	l.release()
	return l.socket.Close()
}

// release frees all but the socket. The card lets go of memory before it is unmapped.
func (l *link) release() {
	l.unwatch()
	if l.queue != nil {
		l.Abort()
		l.drop(func(extent, pin) bool { return true })
		l.stream.in.Close()
		l.stream.out.Close()
		l.accesses.bounce.Close()
		l.queue.Close()
	}
	if l.memory != nil {
		_ = unix.Munmap(l.memory) // fails only for an address that Mmap did not give
	}
	if l.poller >= 0 {
		unix.Close(l.poller)
	}
	l.device.close()
	l.device, l.watched, l.stream.read = nil, false, l.stream.arrived
}
