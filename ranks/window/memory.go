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
)

// part is one rank's share of a Window, as this rank reaches it: in memory, or
// else through a remote. Its own part on a GPU has both, and the remote is for
// atomic updates.
type part struct {
	count  int
	memory []byte        // starts on a page, unless it is lent
	shared *memfd.Region // behind memory, unless no other rank can map it
	lock   *lock         // nil if atomic instructions update memory
	seat   *seat         // this rank's in lock, if short updates may share that
	remote *remote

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
func (w *core) mapParts(ctx context.Context, n int) error {
	turn, err := w.group.Begin(ctx, &frame.Call{Collective: frame.MapWindow, Type: w.typ})
	if err != nil {
		return err
	}
	defer turn.End()
	rank, size := w.comm.Rank(), w.comm.Size()
	w.parts = make([]part, size)
	own := &w.parts[rank]
	if len(w.lent.Bytes) > 0 {
		*own = part{count: w.lent.Len(), memory: w.lent.Bytes, gpu: w.lent.GPU.Settled(), lent: true}
	} else if err := own.allocate(n, &w.elements, w.hasNeighbours()); err != nil {
		return err
	}
	if own.shared == nil && (own.lent || !w.integers()) {
		own.lock = new(lock)
	}
	if own.gpu != nil {
		w.addRemote(rank)
	} else {
		own.unpin = rdmalink.Pin(own.memory)
		w.group.Share(own.memory)
	}
	mine := announcement{Count: int64(own.count)}
	if own.shared != nil {
		mine.Ticket = own.shared.Ticket()
		defer own.shared.Withdraw()
	}
	all, err := turn.Disseminate(ctx, bytesOf(&mine))
	if err != nil {
		return err
	}
	for i, theirs := range elem.Slice[announcement](all)[1:] {
		if err := w.reach((rank+1+i)%size, theirs); err != nil {
			return err
		}
	}
	w.takeSeats()
	// This is also the barrier that keeps tickets good until all have used them.
	sendOrders, err := turn.Disseminate(ctx, bytesOf(new(min(int64(len(w.remotes)), 1))))
	if err == nil && own.count > 0 && (own.remote != nil || slices.Contains(elem.Slice[int64](sendOrders)[1:], 1)) {
		w.serve()
	}
	return err
}

// takeSeats lets short updates share the locks of floats that New has allocated.
func (w *core) takeSeats() {
	for i := range w.parts {
		if p := &w.parts[i]; p.lock != nil && !p.lent && w.typ.Number() {
			p.seat = &p.lock.seats[w.comm.Rank()%len(p.lock.seats)]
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
	if p.count = int(theirs.Count); p.count == 0 {
		return nil
	}
	if w.isNeighbour(rank) && theirs.Ticket != (memfd.Ticket{}) {
		region, err := memfd.Open(theirs.Ticket)
		if err == nil {
			p.inRegion(region, &w.elements)
			p.prefault(func(w *uint64) { atomic.LoadUint64(w) }) // a read maps several pages at once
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
	r := newRemote(w.group, rank, w.comm.Link(rank) == "rdma", w.fit(maxOperand))
	w.parts[rank].remote, w.remotes = r, append(w.remotes, r)
}

// isFar reports whether even puts and gets must go through the remote.
func (p *part) isFar() bool { return p.remote != nil && p.memory == nil }

// lockSize is the room at the end of a shared part.
const lockSize = int(unsafe.Sizeof(lock{}))

// inRegion gives a part that has its count the shared memory that allocate asked for.
func (p *part) inRegion(region *memfd.Region, e *elements) {
	size := p.count * e.typ.Size()
	p.shared, p.memory = region, region.Bytes[:size:size]
	if !e.integers() {
		p.lock = &elem.Slice[lock](region.Bytes[len(region.Bytes)-lockSize:])[0]
	}
}

func (p *part) allocate(count int, e *elements, share bool) (err error) {
	const line = cacheline.Size
	typ := e.typ
	if count < 0 || count > (math.MaxInt-line-lockSize)/typ.Size() {
		return fmt.Errorf("a part cannot have %d elements; give a length from 0 to what memory holds", count)
	}
	p.count = count
	size := count * typ.Size()
	switch {
	case size == 0:
	case share:
		var region *memfd.Region
		if region, err = memfd.Create((size+line-1)/line*line + lockSize); err == nil {
			p.inRegion(region, e)
		}
	default:
		p.memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	}
	if err != nil {
		return fmt.Errorf("cannot allocate %d %v: %w; ask for less, or raise ulimit -v and -n", count, typ, err)
	}
	p.prefault(func(w *uint64) { atomic.StoreUint64(w, 0) })
	return nil
}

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
	memory, shared := p.memory, p.shared
	p.memory, p.shared = nil, nil
	switch {
	case shared != nil:
		return shared.Close()
	case memory != nil && !p.lent:
		return os.NewSyscallError("munmap", unix.Munmap(memory))
	}
	return nil
}
