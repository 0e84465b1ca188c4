package window

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/link/memfd"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// NewShared is [New] for ranks of one host, whatever their links. Each part follows
// the last in memory with no gap, and [Window.Mapped] reaches all of them. It fails
// if any rank cannot map them; see [ranks.Comm.SplitByHost].
func NewShared[T any](ctx context.Context, c *ranks.Comm, n int) (*Window[T], error) {
	return create[T](ctx, c, source{count: n, adjacent: true}, nil)
}

// mapAdjacent puts all parts in one Region, which rank 0 offers to the others.
func (w *core) mapAdjacent(ctx context.Context, turn *p2p.Collective) (offered *memfd.Region, err error) {
	total, err := w.learnCounts(ctx, turn)
	if err != nil {
		return nil, err
	}
	rank, size := w.comm.Rank(), w.comm.Size()
	dataSize := wholeLines(total * w.typ.Size())
	var ticket memfd.Ticket
	if rank == 0 {
		if offered, err = memfd.Create(dataSize + size*w.controlSize()); err != nil {
			return nil, w.cannotAllocate(total, err)
		}
		ticket, w.parts[0].free = offered.Ticket(), offered.Close
	}
	tickets, err := turn.Disseminate(ctx, ticket[:])
	if err != nil {
		return offered, err
	}
	region := offered
	if rank != 0 {
		if region, err = memfd.Open(elem.Slice[memfd.Ticket](tickets)[size-rank]); err != nil {
			return nil, fmt.Errorf("cannot map the memory of %v: %w; make it among the ranks of one host and one container", w.comm.Member(0), err)
		}
		w.parts[0].free = region.Close
	}
	memory, control := region.Bytes[:dataSize], region.Bytes[dataSize:]
	for i := range w.parts {
		p := &w.parts[i]
		w.share(p, memory, control[i*w.controlSize():])
		memory = memory[len(p.memory):]
	}
	w.parts[rank].prefault(clearWord) // the first to touch a page decides on which socket it lies
	return offered, nil
}

// learnCounts gives every part its count, and returns their sum.
func (w *core) learnCounts(ctx context.Context, turn *p2p.Collective) (total int, err error) {
	if err := w.checkCount(); err != nil {
		return 0, err
	}
	if first, own := w.comm.Member(0), w.comm.Member(w.comm.Rank()); own.Host != first.Host {
		return 0, fmt.Errorf("%v and %v cannot share memory; use SplitByHost first, or New", first, own)
	}
	counts, err := turn.Disseminate(ctx, bytesOf(&w.count))
	if err != nil {
		return 0, err
	}
	for i, count := range elem.Slice[int](counts) {
		if count > w.typ.Count(layout.MaxSize)-total {
			return 0, fmt.Errorf("the parts have more %v than any memory holds; ask for less", w.typ)
		}
		w.parts[(w.comm.Rank()+i)%len(w.parts)].count = count
		total += count
	}
	return total, nil
}
