package collectives

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// GatherAt copies rank r's src to root's dst[offsets[r]:][:counts[r]]. Those blocks may
// be in any order but must not overlap, and the rest of dst is not touched. Root's src
// may lie inside its dst. Other ranks' dst, counts and offsets are ignored, and may be nil.
func GatherAt[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts, offsets []int, root int) error {
	return gatherAt(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &gathered}, root, false)
}

// StartGatherAt begins a [GatherAt], which goes on in the background.
func StartGatherAt[B ranks.Buffer](c *ranks.Comm, dst, src B, counts, offsets []int, root int) *ranks.Request {
	by := starting(c)
	return by.started(gatherAt(by, elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &gathered}, root, false))
}

// ScatterAt copies root's src[offsets[r]:][:counts[r]] to rank r's dst, which has that
// length. Those blocks may be in any order, and may overlap. Root's dst may lie inside
// its src. Other ranks' src, counts and offsets are ignored, and may be nil.
func ScatterAt[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts, offsets []int, root int) error {
	return scatterAt(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &scattered}, root, false)
}

// StartScatterAt begins a [ScatterAt], which goes on in the background.
func StartScatterAt[B ranks.Buffer](c *ranks.Comm, dst, src B, counts, offsets []int, root int) *ranks.Request {
	by := starting(c)
	return by.started(scatterAt(by, elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &scattered}, root, false))
}

// AllGatherAt is [GatherAt] to every rank. All pass the same counts, but each may have
// offsets of its own.
func AllGatherAt[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, counts, offsets []int) error {
	return allGatherAt(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &gathered})
}

// StartAllGatherAt begins an [AllGatherAt], which goes on in the background.
func StartAllGatherAt[B ranks.Buffer](c *ranks.Comm, dst, src B, counts, offsets []int) *ranks.Request {
	by := starting(c)
	return by.started(allGatherAt(by, elem.SpanOf(dst), elem.SpanOf(src), placement{counts, offsets, &gathered}))
}

// AllToAllAt sends src[srcOffsets[p]:][:srcCounts[p]] to each rank p, and gets
// dst[dstOffsets[p]:][:dstCounts[p]] from it. The blocks may be in any order. Those of
// dst must not overlap each other, and the rest of dst is not touched. dst may be src,
// at the cost of a copy if a block that arrives lands on one that leaves.
func AllToAllAt[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, dstCounts, dstOffsets, srcCounts, srcOffsets []int) error {
	to, from := placement{dstCounts, dstOffsets, &incoming}, placement{srcCounts, srcOffsets, &outgoing}
	return allToAllAt(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), to, from)
}

// StartAllToAllAt begins an [AllToAllAt], which goes on in the background.
func StartAllToAllAt[B ranks.Buffer](c *ranks.Comm, dst, src B, dstCounts, dstOffsets, srcCounts, srcOffsets []int) *ranks.Request {
	by := starting(c)
	to, from := placement{dstCounts, dstOffsets, &incoming}, placement{srcCounts, srcOffsets, &outgoing}
	return by.started(allToAllAt(by, elem.SpanOf(dst), elem.SpanOf(src), to, from))
}

// checkRooted checks a call in which only root has all the blocks, and empties all elsewhere.
func checkRooted(c *ranks.Comm, root int, p placement, all, own *elem.Span, ownArg string) error {
	if c.Rank() != root {
		*all = elem.Span{}
		return checkRoot(c, root)
	}
	_, err := p.checkAround(c, all, own, ownArg)
	return err
}

// Only AllGatherAt has counts in common. The others check each as its message arrives.

func gatherAt(by caller, dst, src elem.Span, p placement, root int, roomy bool) error {
	c := by.comm
	if err := checkRooted(c, root, p, &dst, &src, "src"); err != nil {
		return reject(c, frame.GatherAt, err)
	}
	r, err := begin(by, &frame.Call{Collective: frame.GatherAt, Type: src.Type, Tag: int32(root)}, &dst, &src)
	if err != nil {
		return err
	}
	var blocks schedule.Blocks
	var slot []byte
	if c.Rank() == root {
		blocks, slot = r.place(p, dst.Bytes)
	}
	in := src.Bytes
	if elem.Overlap(dst.Bytes, in) {
		r.move(slot, in) // before another block lands on it
		in = slot
	}
	r.sparse = true
	r.allowLess(roomy)
	r.plan.GatherAt(root, blocks, src.Len())
	return r.execute(by, dst.Bytes, in)
}

func scatterAt(by caller, dst, src elem.Span, p placement, root int, roomy bool) error {
	c := by.comm
	if err := checkRooted(c, root, p, &src, &dst, "dst"); err != nil {
		return reject(c, frame.ScatterAt, err)
	}
	r, err := begin(by, &frame.Call{Collective: frame.ScatterAt, Type: dst.Type, Tag: int32(root)}, &dst, &src)
	if err != nil {
		return err
	}
	b := blocked{own: dst, all: src}
	if c.Rank() == root {
		b.blocks, b.slot = r.place(p, src.Bytes)
	}
	r.allowLess(roomy)
	r.plan.ScatterAt(root, b.blocks, dst.Len())
	return b.scatter(by, r)
}

func allGatherAt(by caller, dst, src elem.Span, p placement) error {
	c := by.comm
	total, err := p.checkAround(c, &dst, &src, "src")
	if err != nil {
		return reject(c, frame.AllGatherAt, err)
	}
	r, err := begin(by, &frame.Call{Collective: frame.AllGatherAt, Type: src.Type, Count: uint64(total), Digest: digest(p.counts)}, &dst, &src)
	if err != nil {
		return err
	}
	blocks, slot := r.place(p, dst.Bytes)
	r.move(slot, src.Bytes)
	r.sparse = true
	r.plan.AllGatherAt(blocks, src.Type.Size())
	return r.execute(by, dst.Bytes, nil)
}

func allToAllAt(by caller, dst, src elem.Span, to, from placement) error {
	c := by.comm
	if err := checkAllToAllAt(c, &dst, &src, to, from); err != nil {
		return reject(c, frame.AllToAllAt, err)
	}
	r, err := begin(by, &frame.Call{Collective: frame.AllToAllAt, Type: src.Type}, &dst, &src)
	if err != nil {
		return err
	}
	in, width := src.Bytes, src.Type.Size()
	// A GPU's buffers may be mirrored, which takes two that are apart or one that holds the other.
	if r.gpu != nil && !sameStart(dst.Bytes, in) || to.overwrites(dst.Bytes, from, in, width) {
		in = r.apartFrom(dst.Bytes, in)
	}
	r.starts = from.appendTo(to.appendTo(r.starts[:0]))
	half := len(r.starts) / 2
	r.sparse = true
	r.plan.AllToAllV(blocksIn(r.starts[:half]), blocksIn(r.starts[half:]), width)
	return r.execute(by, dst.Bytes, in)
}

func checkAllToAllAt(c *ranks.Comm, dst, src *elem.Span, to, from placement) error {
	if _, err := to.check(c, dst); err != nil {
		return err
	}
	_, err := from.check(c, src)
	switch own := c.Rank(); {
	case err != nil:
		return err
	case dst.Type != src.Type:
		return fmt.Errorf("dst holds %v and src %v; make them alike", dst.Type, src.Type)
	case to.counts[own] != from.counts[own]:
		return fmt.Errorf("rank %d would send itself %d elements and receive %d; make them agree", own, from.counts[own], to.counts[own])
	}
	return nil
}
