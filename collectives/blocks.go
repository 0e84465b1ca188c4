package collectives

import (
	"fmt"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// blocked is a call in which one buffer is this rank's block, and the other has
// the blocks of all ranks.
type blocked struct {
	call           frame.Call // begin fills in the type, count and digest
	own, all       elem.Span
	ownArg, allArg string // their names
	gathers        bool   // own is src, and all is dst
	lacksAll       bool   // all is ignored on this rank

	// begin sets these, and makes own and all contiguous.
	blocks schedule.Blocks
	slot   []byte // this rank's block of all, unless it lacks all
}

// gathering describes a call that collects every rank's src in dst.
func gathering(name frame.Collective, dst, src elem.Span) blocked {
	return blocked{call: frame.Call{Collective: name}, own: src, all: dst, ownArg: "src", allArg: "dst", gathers: true}
}

// scattering describes a call that deals src out to every rank's dst.
func scattering(name frame.Collective, dst, src elem.Span) blocked {
	return blocked{call: frame.Call{Collective: name}, own: dst, all: src, ownArg: "dst", allArg: "src"}
}

// beginAt is begin for a call in which only root has all the blocks.
func (b *blocked) beginAt(by caller, counts []int, root int) (*run, error) {
	c := by.comm
	if err := checkRoot(c, root); err != nil {
		return nil, reject(c, b.call.Collective, err)
	}
	b.call.Tag, b.lacksAll = int32(root), c.Rank() != root
	return b.begin(by, counts)
}

// begin checks the buffers and enters the collective. Only V forms have counts.
func (b *blocked) begin(by caller, counts []int) (*run, error) {
	c := by.comm
	total, err := b.check(c, counts)
	if err != nil {
		return nil, reject(c, b.call.Collective, err)
	}
	uneven := b.call.Collective.SharesCounts()
	b.call.Type, b.call.Count = b.own.Type, uint64(b.own.Len())
	if uneven {
		b.call.Count, b.call.Digest = uint64(total), digest(counts)
	}
	if b.lacksAll {
		b.all = elem.Span{}
	}
	dst, src := &b.own, &b.all
	if b.gathers {
		dst, src = src, dst
	}
	r, err := begin(by, &b.call, dst, src)
	if err != nil {
		return nil, err
	}
	b.blocks = schedule.Even(total, c.Size())
	if uneven {
		r.starts = appendStarts(r.starts[:0], counts)
		b.blocks = schedule.Uneven(r.starts)
	}
	if !b.lacksAll {
		b.slot = b.all.Bytes[b.blocks.Start(c.Rank())*b.own.Type.Size():][:len(b.own.Bytes)]
	}
	return r, nil
}

// check returns the elements in all the blocks.
func (b *blocked) check(c *ranks.Comm, counts []int) (total int, err error) {
	total, origin := b.own.Len()*c.Size(), "a block for each rank"
	if b.call.Collective.SharesCounts() {
		if total, err = sumCounts(c, "counts", counts); err != nil {
			return 0, err
		}
		if own := counts[c.Rank()]; b.own.Len() != own {
			return 0, fmt.Errorf("%s holds %d elements but counts[%d] is %d; make them agree", b.ownArg, b.own.Len(), c.Rank(), own)
		}
		origin = "the sum of the counts"
	}
	if !b.lacksAll && (b.all.Type != b.own.Type || b.all.Len() != total) {
		return 0, fmt.Errorf("%s holds %d %v; make it %d %v, %s", b.allArg, b.all.Len(), b.all.Type, total, b.own.Type, origin)
	}
	return total, nil
}

// scatter executes a plan that fills own from all. Where the two overlap, the
// plan fills the slot, which no other rank's block needs.
func (b *blocked) scatter(by caller, r *run) error {
	if !elem.Overlap(b.own.Bytes, b.all.Bytes) {
		return r.execute(by, b.own.Bytes, b.all.Bytes)
	}
	r.moveAfter(b.own.Bytes, b.slot)
	return r.execute(by, b.slot, b.all.Bytes)
}

// appendStarts appends where each block starts, and then where the last ends.
func appendStarts(starts, counts []int) []int {
	at := 0
	for _, count := range counts {
		starts = append(starts, at)
		at += count
	}
	return append(starts, at)
}

// digest lets ranks check that they have the same counts, in one header field.
func digest(counts []int) uint32 {
	var h uint64
	for _, count := range counts {
		h = (h ^ h>>32 + uint64(count) + 1) * 0x9e3779b97f4a7c15 // 2^64 over the golden ratio mixes well
	}
	return uint32(h >> 32)
}
