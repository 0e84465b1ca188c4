package window

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link/memfd"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/cacheline"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// part is one rank's share of a Window, as this rank reaches it: in memory, or
// else through a remote. Its own part on a GPU has both, and the remote is for
// atomic updates.
type part struct {
	count   int
	memory  []byte
	free    func() error // nil unless memory is a mapping of its own
	lock    *lock        // nil if atomic instructions update memory
	seat    *seat        // this rank's in lock, if short updates may share that
	anyType bool         // the Window is Mixed
	queue   queue        // for the program's lock; zero if only the remote reaches that
	remote  *remote

	// These are for this rank's own.
	unpin func()
	gpu   *elem.GPU // if memory lies on one
	lent  bool      // memory is the program's
}

// announcement is what a rank tells the others about its part.
type announcement struct {
	Count  int64
	Ticket memfd.Ticket // zero unless the part is shared
}

// mapParts allocates this rank's part, and finds the way to every other.
func (w *core) mapParts(ctx context.Context) error {
	turn, err := w.group.Begin(ctx, &frame.Call{Collective: frame.MapWindow, Type: w.declared(), Count: w.flavor()})
	if err != nil {
		return err
	}
	defer turn.End()
	w.parts = make([]part, w.comm.Size())
	mapAll := w.mapApart
	if w.adjacent && len(w.parts) > 1 {
		mapAll = w.mapAdjacent
	}
	offered, err := mapAll(ctx, turn)
	if offered != nil {
		defer offered.Withdraw()
	}
	if err != nil {
		return err
	}
	w.takeSeats()
	// This is also the barrier that keeps tickets good until all have used them.
	sendOrders, err := turn.Disseminate(ctx, bytesOf(new(min(int64(len(w.remotes)), 1))))
	if err == nil && (w.parts[w.comm.Rank()].remote != nil || slices.Contains(elem.Slice[int64](sendOrders)[1:], 1)) {
		w.serve()
	}
	return err
}

// flavor tells apart the ways to make a Window that ranks cannot mix.
func (s *source) flavor() uint64 {
	switch {
	case s.adjacent:
		return 1
	case s.attached != nil:
		return 2
	}
	return 0
}

// mapApart gives each part memory of its own. It returns any that this rank offers to others.
func (w *core) mapApart(ctx context.Context, turn *p2p.Collective) (offered *memfd.Region, err error) {
	rank, size := w.comm.Rank(), w.comm.Size()
	own := &w.parts[rank]
	switch {
	case w.attached != nil:
		*own = part{count: layout.MaxSize, lent: true}
	case len(w.lent.Bytes) > 0:
		*own = part{count: w.lent.Len(), memory: w.lent.Bytes, gpu: w.lent.GPU.Settled(), lent: true}
	default:
		if offered, err = w.allocate(own); err != nil {
			return nil, err
		}
	}
	mine := announcement{Count: int64(own.count)}
	if offered != nil {
		mine.Ticket = offered.Ticket()
	} else {
		own.queue = make(queue, queueWords(size))
		if own.lent || !w.integers() {
			own.lock = new(lock)
		}
	}
	if own.gpu != nil || w.attached != nil {
		w.addRemote(rank)
	} else {
		own.unpin = rdmalink.Pin(own.memory)
		w.group.Share(own.memory)
	}
	all, err := turn.Disseminate(ctx, bytesOf(&mine))
	if err != nil {
		return offered, err
	}
	for i, theirs := range elem.Slice[announcement](all)[1:] {
		if err := w.reach((rank+1+i)%size, theirs); err != nil {
			return offered, err
		}
	}
	return offered, nil
}

// takeSeats lets short updates share the locks of numbers that New has allocated.
func (w *core) takeSeats() {
	for i := range w.parts {
		if p := &w.parts[i]; p.lock != nil && !p.lent && w.typ.Number() {
			p.seat, p.anyType = &p.lock.seats[w.comm.Rank()%len(p.lock.seats)], w.mixed
		}
	}
}

func (w *core) isNeighbour(rank int) bool { return w.comm.Link(rank) == "shm" }

func (w *core) hasNeighbours() bool {
	for rank := range w.parts {
		if w.isNeighbour(rank) {
			return true
		}
	}
	return false
}

func (w *core) reach(rank int, theirs announcement) error {
	p := &w.parts[rank]
	p.count = int(theirs.Count)
	if w.isNeighbour(rank) && theirs.Ticket != (memfd.Ticket{}) {
		region, err := memfd.Open(theirs.Ticket)
		if err == nil {
			w.inRegion(p, region)
			p.prefault(loadWord)
			return nil
		}
		if !errors.Is(err, memfd.ErrCannotShare) {
			return fmt.Errorf("cannot map the part of %v: %w; raise ulimit -v and -n, or leave shm out of GOCLUST_LINKS", w.comm.Member(rank), err)
		}
	}
	w.addRemote(rank)
	return nil
}

func (w *core) addRemote(rank int) {
	r := newRemote(w.group, rank, w.comm.Link(rank) == "rdma")
	w.parts[rank].remote, w.remotes = r, append(w.remotes, r)
}

// isFar reports whether even puts and gets must go through the remote.
func (p *part) isFar() bool { return p.remote != nil && p.memory == nil }

const lockSize = int(unsafe.Sizeof(lock{}))

func wholeLines(size int) int { return (size + cacheline.Size - 1) / cacheline.Size * cacheline.Size }

// controlSize returns the room that a shared part needs for its lock and its queue.
func (w *core) controlSize() int { return lockSize + wholeLines(queueWords(len(w.parts))*word) }

// share gives a part that has its count the start of memory, and the start of control.
func (w *core) share(p *part, memory, control []byte) {
	size := p.count * w.typ.Size()
	p.memory = memory[:size:size]
	p.queue = elem.Slice[uint64](control[lockSize:])[:queueWords(len(w.parts))]
	if !w.integers() {
		p.lock = &elem.Slice[lock](control)[0]
	}
}

// inRegion gives a part that has its count the shared memory that allocate asked for.
func (w *core) inRegion(p *part, region *memfd.Region) {
	p.free = region.Close
	w.share(p, region.Bytes, region.Bytes[len(region.Bytes)-w.controlSize():])
}

func (w *core) checkCount() error {
	if w.count < 0 || w.count > (math.MaxInt-cacheline.Size-w.controlSize())/w.typ.Size() {
		return fmt.Errorf("a part cannot have %d elements; give a length from 0 to what memory holds", w.count)
	}
	return nil
}

// allocate returns the Region behind this rank's part, if others may map that.
func (w *core) allocate(p *part) (region *memfd.Region, err error) {
	if err := w.checkCount(); err != nil {
		return nil, err
	}
	p.count = w.count
	switch size := p.count * w.typ.Size(); {
	case w.hasNeighbours():
		if region, err = memfd.Create(wholeLines(size) + w.controlSize()); err == nil {
			w.inRegion(p, region)
		}
	case size > 0:
		var memory []byte
		if memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err == nil {
			p.memory = memory
			p.free = func() error { return os.NewSyscallError("munmap", unix.Munmap(memory)) }
		}
	}
	if err != nil {
		return nil, w.cannotAllocate(p.count, err)
	}
	p.prefault(clearWord)
	return region, nil
}

func (w *core) cannotAllocate(count int, err error) error {
	return fmt.Errorf("cannot allocate %d %v: %w; ask for less, or raise ulimit -v and -n", count, w.typ, err)
}

func clearWord(w *uint64) { atomic.StoreUint64(w, 0) }

// loadWord is for a page that another has touched, since a read maps several at once.
func loadWord(w *uint64) { atomic.LoadUint64(w) }

// maxPrefault bounds the time and page tables that New spends on a part.
const maxPrefault = 16 << 20

// prefault touches every page of a short part. A page fault costs as much as
// twenty short calls, and every rank would take one for every page.
func (p *part) prefault(touch func(*uint64)) {
	if len(p.memory) <= maxPrefault {
		for at := 0; at < len(p.memory); at += os.Getpagesize() {
			touch(&wordsAt(p.memory, at, 1)[0])
		}
	}
}

func (p *part) unmap() error {
	if p.unpin != nil {
		p.unpin()
	}
	free := p.free
	p.memory, p.free = nil, nil
	if free == nil {
		return nil
	}
	return free()
}
