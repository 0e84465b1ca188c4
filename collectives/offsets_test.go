package collectives_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/patterntest"
	"github.com/goclust/goclust/test/viewtest"
)

func tryPatterns(seed uint64, counts ...int) call {
	return func(ctx context.Context, c *ranks.Comm) error {
		return patterntest.Run(ctx, c, viewtest.OnHost, seed<<8+uint64(c.Size()), counts...)
	}
}

func TestPatternsMatchSerialReference(t *testing.T) {
	onEachLink(t, []int{1, 2, 5}, tryPatterns(1, 0, 2, 30))
	setups[2].run(t, 17, tryPatterns(1, 2))
}

// These blocks are long enough to travel one by one, and then round a ring.
func TestLongPatternsMatchSerialReference(t *testing.T) {
	setups[0].run(t, 4, tryPatterns(2, 3000, 22_000))
}

func TestExclusiveScanOfMeans(t *testing.T) {
	rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
		x, half := []float64{float64(2 + 4*c.Rank())}, []ranks.Float16{ranks.NewFloat16(60_000)}
		return errors.Join(
			collectives.ExclusiveScan(ctx, c, x, x, ranks.Mean), same(x, []float64{float64(2 * c.Rank())}),
			collectives.ExclusiveScan(ctx, c, half, half, ranks.Mean),
			same([]int{int(half[0].Float32()+100) / 1000}, []int{60 * min(c.Rank(), 1)}))
	})
}

// identity runs a scan of one rank.
func identity[T comparable](ctx context.Context, c *ranks.Comm, op ranks.Op, other, want T) error {
	got := []T{other, other, other}
	if err := collectives.ExclusiveScan(ctx, c, ranks.ViewOf(got), ranks.ViewOf(got), op); err != nil {
		return err
	}
	if !slices.Equal(got, []T{want, want, want}) {
		return fmt.Errorf("%v of no %T is %v, want %v", op, want, got, want)
	}
	return nil
}

func TestExclusiveScanGivesRankZeroTheIdentity(t *testing.T) {
	inf := math.Inf(1)
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		return errors.Join(
			identity(ctx, c, ranks.Sum, 7, 0),
			identity[uint16](ctx, c, ranks.Xor, 7, 0),
			identity[int8](ctx, c, ranks.Product, 7, 1),
			identity[int32](ctx, c, ranks.Min, 7, math.MaxInt32),
			identity[int16](ctx, c, ranks.Max, 7, math.MinInt16),
			identity[uint64](ctx, c, ranks.Min, 7, math.MaxUint64),
			identity[uint32](ctx, c, ranks.Max, 7, 0),
			identity(ctx, c, ranks.And, 7, -1),
			identity(ctx, c, ranks.And, false, true),
			identity(ctx, c, ranks.Or, true, false),
			identity(ctx, c, ranks.Max, 7, -inf),
			identity(ctx, c, ranks.Min, 7, ranks.NewFloat16(float32(inf))),
			identity(ctx, c, ranks.Product, 7, ranks.NewBFloat16(1)),
			identity[complex64](ctx, c, ranks.Product, 7i, 1),
			identity[complex128](ctx, c, ranks.Product, 7i, 1),
			identity(ctx, c, ranks.Product, [3]float32{}, [3]float32{1, 1, 1}),
			identity(ctx, c, ranks.MinLoc, ranks.Located[int8]{}, ranks.Located[int8]{Value: math.MaxInt8, Index: math.MaxInt}),
			identity(ctx, c, ranks.MaxLoc, ranks.Located[float64]{}, ranks.Located[float64]{Value: -inf, Index: math.MaxInt}))
	})
}

func TestScatterAtRepeatsABlockAndIgnoresTheOffsetOfAnEmptyOne(t *testing.T) {
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		counts := []int{2, 0, 2}
		dst := make([]int, counts[c.Rank()])
		err := collectives.ScatterAt(ctx, c, dst, []int{5, 6, 7}, counts, []int{1, -99, 1}, 1)
		return errors.Join(err, same(dst, []int{6, 7}[:len(dst)]))
	})
}

// Rank 1 makes the first call, and rank 0 the second or else a barrier. Both must hear of it.
func TestUpToFormsLeaveSpareRoomAlone(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		own, all := []int{-1, -1, -1}[:1+2*c.Rank()], []int{-2, -2, -2, -2}
		err := errors.Join(
			collectives.ScatterUpTo(ctx, c, own, []int{5, 6}, []int{1, 1}, []int{0, 1}, 0),
			collectives.GatherUpTo(ctx, c, all, own[:1], []int{1, 3}, []int{0, 1}, 0))
		if c.Rank() == 0 {
			return errors.Join(err, same(all, []int{5, 6, -2, -2}))
		}
		return errors.Join(err, same(own, []int{6, -1, -1}))
	})
}

func TestMistakesWithOffsetsAreNamed(t *testing.T) {
	type comm = *ranks.Comm
	buf, ones, apart := make([]int32, 4), []int{1, 1}, []int{2, 0}
	gather := func(length int, counts, offsets []int, root int) call {
		return func(ctx context.Context, c comm) error {
			return collectives.GatherAt(ctx, c, make([]int32, 4), make([]int32, length), counts, offsets, root)
		}
	}
	scatter := func(length int) call {
		return func(ctx context.Context, c comm) error {
			return errOf(collectives.StartScatterAt(c, make([]int32, length), buf, ones, apart, 0).Wait(ctx))
		}
	}
	allGather := func(counts ...int) call {
		return func(ctx context.Context, c comm) error {
			return collectives.AllGatherAt(ctx, c, make([]int32, 4), make([]int32, counts[c.Rank()]), counts, apart)
		}
	}
	allToAll := func(dstCounts, dstOffsets, srcOffsets []int) call {
		return func(ctx context.Context, c comm) error {
			return collectives.AllToAllAt(ctx, c, make([]int32, 4), buf, dstCounts, dstOffsets, ones, srcOffsets)
		}
	}
	allToAllNew := func(counts []int, limit int) call {
		return func(ctx context.Context, c comm) error {
			_, _, err := collectives.AllToAllNew(ctx, c, buf[:2], counts, limit)
			return err
		}
	}
	for words, calls := range map[string][2]call{
		"there is no rank 2":                             {gather(1, nil, nil, 2)},
		"there are 0 offsets":                            {gather(1, ones, nil, 1)},
		"offsets[0] is 4 and counts[0] is 1, but dst":    {gather(1, ones, []int{4, 0}, 1)},
		"offsets[1] is -1":                               {gather(1, ones, []int{0, -1}, 1)},
		"ranks 1 and 0 would both be written to dst[1]":  {gather(2, []int{1, 2}, []int{1, 0}, 1)},
		"src holds 2 elements but counts[1] is 1":        {gather(2, ones, apart, 1)},
		"(int32 to root 0) to send 2 elements":           {gather(2, nil, nil, 0), gather(1, ones, apart, 0)},
		"GatherAt #1 (int32 to root 1)":                  {gather(1, ones, apart, 1), gather(1, ones, apart, 0)},
		"(int32 from root 0) to receive 3 of them":       {scatter(3), scatter(1)},
		"AllGatherAt #1 (3 int32, counts with checksum ": {allGather(1, 2), allGather(2, 1)},
		"give dstOffsets that keep them apart":           {allToAll(ones, []int{3, 3}, apart)},
		"srcOffsets[0] is 9223372036854775807":           {allToAll(ones, apart, []int{math.MaxInt, 0})},
		"would send itself 1 elements and receive 2":     {allToAll([]int{1, 2}, apart, apart)},
		"make it 3, the sum of srcCounts":                {allToAllNew([]int{1, 2}, 9)},
		"limit -1 is negative":                           {allToAllNew(ones, -1)},
		"AllToAllNew #1 (float32)": {func(ctx context.Context, c comm) error {
			_, _, err := collectives.AllToAllNew(ctx, c, make([]float32, 2), ones, 9)
			return err
		}, allToAllNew(ones, 9)},
		"string": {func(ctx context.Context, c comm) error {
			_, _, err := collectives.AllToAllNew(ctx, c, []string{"a", "b"}, ones, 9)
			return err
		}},
		"give variables to hold the results": {func(ctx context.Context, c comm) error {
			return errOf(collectives.StartAllToAllNew(c, nil, nil, buf[:2], ones, 9).Wait(ctx))
		}},
	} {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c comm) error {
			f := calls[1-c.Rank()]
			if f == nil {
				f = collectives.Barrier
			}
			if err := errors.Join(f(ctx, c), c.Close(ctx)); !strings.Contains(fmt.Sprint(err), words) {
				return fmt.Errorf("got %q, want %q", fmt.Sprint(err), words)
			}
			return nil
		})
	}
}

func TestAllToAllNewKeepsToItsLimit(t *testing.T) {
	for _, size := range []int{1, 3} {
		for _, started := range []bool{false, true} {
			rankstest.Run(t, size, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
				src, srcCounts, limit := make([]int8, 5*size), slices.Repeat([]int{5}, size), 5*size-1+c.Rank()
				var dst []int8
				if started {
					err = errOf(collectives.StartAllToAllNew(c, &dst, new([]int), src, srcCounts, limit).Wait(ctx))
				} else {
					dst, _, err = collectives.AllToAllNew(ctx, c, src, srcCounts, limit)
				}
				if c.Rank() > 0 {
					return expect(err, ranks.ErrRevoked, "its limit is 14")
				}
				return errors.Join(expect(err, ranks.ErrTruncated, fmt.Sprint("its limit is ", limit)), same(dst, nil))
			})
		}
	}
}
