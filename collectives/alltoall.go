package collectives

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// AllToAll cuts src and dst into Size equal blocks, and sends block p of src to
// rank p, which stores the one from rank r as block r of dst. dst may be src, at
// the cost of a copy.
func AllToAll[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B) error {
	return allToAll(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src))
}

// StartAllToAll begins an [AllToAll], which goes on in the background.
func StartAllToAll[B ranks.Buffer](c *ranks.Comm, dst, src B) *ranks.Request {
	by := starting(c)
	return by.started(allToAll(by, elem.SpanOf(dst), elem.SpanOf(src)))
}

// AllToAllV is [AllToAll] where this rank sends srcCounts[p] elements to rank p,
// and gets dstCounts[p] from it. Each buffer is as long as the sum of its counts.
// Ranks that do not know their dstCounts can learn them by an AllToAll.
func AllToAllV[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B, dstCounts, srcCounts []int) error {
	return allToAllV(blocking(ctx, c), elem.SpanOf(dst), elem.SpanOf(src), dstCounts, srcCounts)
}

// StartAllToAllV begins an [AllToAllV], which goes on in the background.
func StartAllToAllV[B ranks.Buffer](c *ranks.Comm, dst, src B, dstCounts, srcCounts []int) *ranks.Request {
	by := starting(c)
	return by.started(allToAllV(by, elem.SpanOf(dst), elem.SpanOf(src), dstCounts, srcCounts))
}

func allToAll(by caller, dst, src elem.Span) error {
	c := by.comm
	if err := checkAlike(&dst, &src); err != nil {
		return reject(c, frame.AllToAll, err)
	}
	if src.Len()%c.Size() != 0 {
		return reject(c, frame.AllToAll, fmt.Errorf("src holds %d elements; make that a multiple of the %d ranks", src.Len(), c.Size()))
	}
	r, err := begin(by, &frame.Call{Collective: frame.AllToAll, Type: src.Type, Count: uint64(src.Len())}, &dst, &src)
	if err != nil {
		return err
	}
	in, inPlace := src.Bytes, sameStart(dst.Bytes, src.Bytes)
	if !inPlace {
		in = r.apartFrom(dst.Bytes, in)
	}
	r.plan.AllToAll(src.Len()/c.Size(), src.Type.Size(), inPlace)
	return r.execute(by, dst.Bytes, in)
}

func allToAllV(by caller, dst, src elem.Span, dstCounts, srcCounts []int) error {
	c := by.comm
	if err := checkAllToAllV(c, dst, src, dstCounts, srcCounts); err != nil {
		return reject(c, frame.AllToAllV, err)
	}
	// No count is common to all ranks. Each is checked when its message arrives.
	r, err := begin(by, &frame.Call{Collective: frame.AllToAllV, Type: src.Type}, &dst, &src)
	if err != nil {
		return err
	}
	r.starts = appendStarts(appendStarts(r.starts[:0], dstCounts), srcCounts)
	r.plan.AllToAllV(schedule.Uneven(r.starts[:c.Size()+1]), schedule.Uneven(r.starts[c.Size()+1:]), src.Type.Size())
	return r.execute(by, dst.Bytes, r.apartFrom(dst.Bytes, src.Bytes))
}

func checkAllToAllV(c *ranks.Comm, dst, src elem.Span, dstCounts, srcCounts []int) error {
	arriving, err := sumCounts(c, "dstCounts", dstCounts)
	if err != nil {
		return err
	}
	leaving, err := sumCounts(c, "srcCounts", srcCounts)
	switch own := c.Rank(); {
	case err != nil:
		return err
	case src.Len() != leaving:
		return fmt.Errorf("src holds %d elements; make it %d, the sum of srcCounts", src.Len(), leaving)
	case dst.Len() != arriving || dst.Type != src.Type:
		return fmt.Errorf("dst holds %d %v; make it %d %v, the sum of dstCounts", dst.Len(), dst.Type, arriving, src.Type)
	case dstCounts[own] != srcCounts[own]:
		return fmt.Errorf("rank %d would send itself %d elements and receive %d; make them agree", own, srcCounts[own], dstCounts[own])
	}
	return nil
}
