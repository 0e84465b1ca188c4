package collectives

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// placement is the arguments that say where each rank's block lies in a buffer.
type placement struct {
	counts, offsets []int
	args            *placementArgs
}

// placementArgs names those arguments.
type placementArgs struct {
	buffer, counts, offsets string
	written                 bool
}

var (
	gathered  = placementArgs{"dst", "counts", "offsets", true}
	scattered = placementArgs{"src", "counts", "offsets", false}
	incoming  = placementArgs{"dst", "dstCounts", "dstOffsets", true}
	outgoing  = placementArgs{"src", "srcCounts", "srcOffsets", false}
)

// check wants every block inside buf, and those that are written apart. It returns the
// elements in them all.
func (p placement) check(c *ranks.Comm, buf *elem.Span) (total int, err error) {
	if total, err = sumCounts(c, p.args.counts, p.counts); err != nil {
		return 0, err
	}
	if len(p.offsets) != c.Size() {
		return 0, fmt.Errorf("there are %d %s; give one for each of %d ranks", len(p.offsets), p.args.offsets, c.Size())
	}
	length := buf.Len()
	for rank, count := range p.counts {
		if at := p.offsets[rank]; count > 0 && (at < 0 || at > length-count) {
			return 0, fmt.Errorf("%s[%d] is %d and %s[%d] is %d, but %s holds %d elements; keep each block inside it",
				p.args.offsets, rank, at, p.args.counts, rank, count, p.args.buffer, length)
		}
	}
	if p.args.written {
		err = p.checkApart()
	}
	return total, err
}

// checkAround is check for a buffer with a block that is this rank's own other buffer.
func (p placement) checkAround(c *ranks.Comm, all, own *elem.Span, ownArg string) (total int, err error) {
	switch total, err = p.check(c, all); {
	case err != nil:
		return 0, err
	case all.Type != own.Type:
		return 0, fmt.Errorf("%s holds %v and %s %v; make them alike", p.args.buffer, all.Type, ownArg, own.Type)
	case own.Len() != p.counts[c.Rank()]:
		return 0, fmt.Errorf("%s holds %d elements but counts[%d] is %d; make them agree", ownArg, own.Len(), c.Rank(), p.counts[c.Rank()])
	}
	return total, nil
}

// extent is a block that is not empty.
type extent struct{ start, end, rank int }

// spareExtents serves checks, which come before there is a run to lend them memory.
var spareExtents = sync.Pool{New: func() any { return new([]extent) }}

// appendExtents appends the blocks in order, for elements of a width from origin on.
func (p placement) appendExtents(extents []extent, origin, width int) []extent {
	first := len(extents)
	for rank, count := range p.counts {
		if at := origin + p.offsets[rank]*width; count > 0 {
			extents = append(extents, extent{at, at + count*width, rank})
		}
	}
	slices.SortFunc(extents[first:], func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	return extents
}

func (p placement) checkApart() error {
	memory := spareExtents.Get().(*[]extent)
	defer spareExtents.Put(memory)
	extents := p.appendExtents((*memory)[:0], 0, 1)
	*memory = extents
	for i := 1; i < len(extents); i++ {
		if a, b := extents[i-1], extents[i]; a.end > b.start {
			return fmt.Errorf("the blocks of ranks %d and %d would both be written to %s[%d]; give %s that keep them apart",
				a.rank, b.rank, p.args.buffer, b.start, p.args.offsets)
		}
	}
	return nil
}

// overwrites reports whether any block of p in dst shares memory with one of read in src.
func (p placement) overwrites(dst []byte, read placement, src []byte, width int) bool {
	if !elem.Overlap(dst, src) {
		return false
	}
	memory := spareExtents.Get().(*[]extent)
	defer spareExtents.Put(memory)
	shift := int(offsetIn(dst, src))
	a := p.appendExtents((*memory)[:0], 0, width)
	*memory = read.appendExtents(a, shift, width)
	for b := (*memory)[len(a):]; len(a) > 0 && len(b) > 0; {
		switch {
		case a[0].end <= b[0].start:
			a = a[1:]
		case b[0].end <= a[0].start:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}

// appendTo appends what blocksIn needs.
func (p placement) appendTo(memory []int) []int {
	memory = appendStarts(memory, p.counts)
	for rank, at := range p.offsets {
		if p.counts[rank] == 0 {
			at = 0 // it may be anything
		}
		memory = append(memory, at)
	}
	return memory
}

func blocksIn(memory []int) schedule.Blocks {
	size := len(memory) / 2
	return schedule.Placed(memory[:size+1], memory[size+1:])
}

// place returns the blocks of p, and this rank's among them in all.
func (r *run) place(p placement, all []byte) (blocks schedule.Blocks, slot []byte) {
	r.starts = p.appendTo(r.starts[:0])
	blocks = blocksIn(r.starts)
	rank, width := r.home.group.Rank(), r.typ.Size()
	return blocks, all[blocks.At(rank)*width:][:blocks.Len(rank)*width]
}
