package collectives

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks"
)

// AllToAllNew is [AllToAllV] for ranks that do not know what will come. It sends
// srcCounts[p] elements of src to each rank p, and returns a new slice of what arrives,
// in rank order, with the count from each. T is any type that [ranks.ViewOf] takes.
//
// If more than limit elements would arrive, it gives [ranks.ErrTruncated] and revokes
// the Comm.
func AllToAllNew[T any](ctx context.Context, c *ranks.Comm, src []T, srcCounts []int, limit int) (dst []T, dstCounts []int, err error) {
	if err := allToAllNew(blocking(ctx, c), &dst, &dstCounts, src, srcCounts, limit); err != nil {
		return nil, nil, err
	}
	return dst, dstCounts, nil
}

// StartAllToAllNew begins an [AllToAllNew], which goes on in the background and stores its
// results in *dst and *dstCounts. They are the request's until it is over.
func StartAllToAllNew[T any](c *ranks.Comm, dst *[]T, dstCounts *[]int, src []T, srcCounts []int, limit int) *ranks.Request {
	by := starting(c)
	return by.started(allToAllNew(by, dst, dstCounts, src, srcCounts, limit))
}

// allToAllNew has two plans, for the counts and then the elements, and both move bytes.
func allToAllNew[T any](by caller, dst *[]T, dstCounts *[]int, src []T, srcCounts []int, limit int) error {
	c := by.comm
	typ, err := elem.TypeOf[T]()
	switch {
	case err != nil:
	case dst == nil || dstCounts == nil:
		err = errors.New("dst or dstCounts is nil; give variables to hold the results")
	default:
		err = checkAllToAllNew(c, len(src), srcCounts, limit)
	}
	if err != nil {
		return reject(c, frame.AllToAllNew, err)
	}
	from := elem.SpanOf(ranks.ViewOf(src))
	r, err := begin(by, &frame.Call{Collective: frame.AllToAllNew, Type: elem.Uint8, Count: uint64(typ)}, &elem.Span{}, &from)
	if err != nil {
		return err
	}
	leaving, arriving := slices.Clone(srcCounts), make([]int, c.Size())
	r.then = func() (out, in []byte) {
		total, err := sumArriving(c, arriving, limit)
		if err != nil {
			c.Revoke(err) // and so the plan fails at its first message
			clear(arriving)
			clear(leaving)
		}
		*dst, *dstCounts = make([]T, total), arriving
		r.plan.AllToAllV(bytesOfBlocks(arriving, typ), bytesOfBlocks(leaving, typ), 1)
		return elem.SpanOf(ranks.ViewOf(*dst)).Bytes, from.Bytes
	}
	r.plan.AllToAll(elem.Int64.Size(), 1, false)
	return r.execute(by, elem.SpanOf(arriving).Bytes, elem.SpanOf(leaving).Bytes)
}

func checkAllToAllNew(c *ranks.Comm, length int, srcCounts []int, limit int) error {
	total, err := sumCounts(c, "srcCounts", srcCounts)
	switch {
	case err != nil:
		return err
	case total != length:
		return fmt.Errorf("src holds %d elements; make it %d, the sum of srcCounts", length, total)
	case limit < 0:
		return fmt.Errorf("limit %d is negative; give the most elements to accept", limit)
	case srcCounts[c.Rank()] > limit:
		return fmt.Errorf("%w: rank %d would send itself %d elements, but its limit is %d; raise that", ranks.ErrTruncated, c.Rank(), srcCounts[c.Rank()], limit)
	}
	return nil
}

func sumArriving(c *ranks.Comm, counts []int, limit int) (int, error) {
	total, err := sumCounts(c, "the counts that came", counts)
	if err == nil && total > limit {
		most := slices.Index(counts, slices.Max(counts))
		return 0, fmt.Errorf("%w: AllToAllNew would bring %d elements, %d of them from %v, but its limit is %d; raise that",
			ranks.ErrTruncated, total, counts[most], c.Member(most), limit)
	}
	return total, err
}

func bytesOfBlocks(counts []int, typ elem.Type) schedule.Blocks {
	starts := appendStarts(make([]int, 0, len(counts)+1), counts)
	for i := range starts {
		starts[i] *= typ.Size()
	}
	return schedule.Uneven(starts)
}
