package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/viewtest"
)

// triple straddles blocks, pieces and frames.
type triple struct{ X, Y, Z int32 }

func TestViewsAtEveryNumberOfRanks(t *testing.T) {
	t.Parallel()
	for _, link := range []string{"shm", "tcp", "mux"} {
		for size := 1; size <= 17; size++ {
			rankstest.Run(t, size, onLink(link), func(ctx context.Context, c *ranks.Comm) error {
				return viewtest.Exchange(ctx, c, viewtest.OnHost[triple], uint64(size), 1, 40, 700)
			})
		}
	}
}

func TestViewsAroundEveryThreshold(t *testing.T) {
	t.Parallel()
	var joined atomic.Uint64
	exchange := func(ctx context.Context, c *ranks.Comm) error {
		seed := (joined.Add(1) - 1) / 2 // one for each job
		return errors.Join(
			viewtest.Exchange(ctx, c, viewtest.OnHost[uint8], seed, 0, 2, 16, 17, 63, 64, 65, 1024, 1025, 4095, 4096, 4097, 16<<10, 32<<10+1),
			viewtest.Exchange(ctx, c, viewtest.OnHost[int64], seed, 2, 512, 513, 32<<10, 32<<10+1),
			viewtest.Exchange(ctx, c, viewtest.OnHost[[250]int32], seed, 1, 66, 1048, 1049, 2200))
	}
	onEachLink(t, 2, exchange)
	rankstest.Run(t, 1, nil, exchange)
}

func TestColumnsOfOneArrayMayBeExchanged(t *testing.T) {
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		matrix := []int{1, 2, 3, 4, 5, 6, 7, 8, 9}
		all := ranks.ViewOf(matrix)
		column := func(j int) ranks.View { return all.Patch([]int{3, 3}, []int{0, j}, []int{3, 1}) }
		move := func(src, dst ranks.View) error { return errOf(ranks.SendRecv(ctx, c, 0, 0, src, 0, 0, dst)) }
		return errors.Join(
			move(column(0), column(2)), equal(matrix, "[1 2 1 4 5 4 7 8 7]"),
			move(column(1), all.Indexed([]int{8, 0, 3})), equal(matrix, "[5 2 1 8 5 4 7 8 2]"),
			expect(move(column(1), all.Slice(3, 6)), nil, "overlap"),
			expect(move(all.Indexed([]int{0, 8, 7}), column(1)), nil, "overlap"),
			equal(matrix, "[5 2 1 8 5 4 7 8 2]"))
	})
}

func TestAViewThatRepeatsCanOnlyBeSent(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		values := []int16{7, 8, 9}
		v := ranks.ViewOf(values)
		if c.Rank() == 1 {
			return errors.Join(ranks.Send(ctx, c, 0, 0, v.Strided(2, 2, 1)), ranks.Send(ctx, c, 0, 1, v.Strided(3, 1, 0)),
				expect(ranks.Send(ctx, c, 0, 0, v.Strided(1<<50, 1, 0)), nil, "more than any rank can hold"))
		}
		got := make([]int16, 7)
		return errors.Join(
			expect(errOf(ranks.Recv(ctx, c, 1, 0, v.Indexed([]int{0, 2, 1, 2}))), nil, "names an element twice"),
			expect(errOf(ranks.StartRecv(c, 1, 0, v.Strided(2, 2, 1)).Wait(ctx)), nil, "names an element twice"),
			errOf(ranks.Recv(ctx, c, 1, 0, got)), errOf(ranks.Recv(ctx, c, 1, 1, got[4:])), equal(got, "[7 8 8 9 7 7 7]"))
	})
}

func TestUnsuitableMessageLeavesAViewAlone(t *testing.T) {
	type reordered struct{ X, Z, Y int32 }
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		values := slices.Repeat([]triple{{int32(c.Rank()), 0, 0}}, 9)
		if v := ranks.ViewOf(values); c.Rank() == 1 {
			return errors.Join(ranks.Send(ctx, c, 0, 0, v.Strided(4, 1, 2)), ranks.Send(ctx, c, 0, 0, v), ranks.Send(ctx, c, 0, 0, v))
		}
		long := errOf(ranks.Recv(ctx, c, 1, 0, ranks.ViewOf(values).Strided(3, 1, 4)))
		_, _, unfit := ranks.RecvNew[string](ctx, c, 1, 0, 9)
		_, _, other := ranks.RecvNew[reordered](ctx, c, 1, 0, 9)
		got, _, err := ranks.RecvNew[triple](ctx, c, 1, 0, 9)
		return errors.Join(
			expect(long, ranks.ErrTruncated, "sent 4 ranks_test.triple", "room for 3"), equal(values, make([]triple, 9)),
			expect(unfit, nil, "RecvNew", "string"),
			expect(other, ranks.ErrMismatch, "ranks_test.triple", "ranks_test.reordered", "same names, order and kinds"),
			err, equal(got, slices.Repeat([]triple{{X: 1}}, 9)))
	})
}

func TestViewsOutOfRangePanicWithTheCause(t *testing.T) {
	column := ranks.ViewOf(make([]float32, 12)).Strided(4, 1, 3)
	for want, choose := range map[string]func(){
		"Strided(3, 1, 2): the last run ends at element 5, but there are 4": func() { column.Strided(3, 1, 2) },
		"Indexed: indices[1] is 4, but there are 4 elements":                func() { column.Indexed([]int{0, 4}) },
		"Blocks: block 0 has 3 elements from 2, but there are 4":            func() { column.Blocks([]int{2}, []int{3}) },
		"Patch: the shape holds 12 elements, but there are 4":               func() { column.Patch([]int{12}, []int{0}, []int{1}) },
		"slice bounds [1:5] are out of range for 4 elements":                func() { column.Slice(1, 5) },
	} {
		func() {
			defer func() { check(t, equal(recover(), want)) }()
			choose()
		}()
	}
}

func TestViewsAreNeitherCopiedWholeNorAllocate(t *testing.T) {
	const rounds, rows = 40, 5 << 10
	for _, link := range []string{"shm", "tcp"} {
		cfg := onLink(link)
		cfg.LostAfter = time.Hour // heartbeats allocate
		rankstest.Run(t, 2, cfg, func(ctx context.Context, c *ranks.Comm) (err error) {
			matrix, peer := ranks.ViewOf(make([]int64, rows*64)), 1-c.Rank()
			out, in := matrix.Strided(rows, 31, 64), matrix.Slice(32, rows*64).Strided(rows, 31, 64)
			shortOut, shortIn := matrix.Indexed([]int{70, 3, 9}), in.Slice(30, 33)
			middleOut, middleIn := out.Slice(5, 9005), in.Slice(7, 9007)
			var before, after runtime.MemStats
			for round := 0; round < rounds+5 && err == nil; round++ {
				if round == 5 {
					runtime.ReadMemStats(&before)
				}
				err = errors.Join(
					ranks.Send(ctx, c, peer, 1, shortOut), errOf(ranks.Recv(ctx, c, peer, 1, shortIn)),
					errOf(ranks.SendRecv(ctx, c, peer, 2, shortOut, peer, 2, middleIn)),
					errOf(ranks.SendRecv(ctx, c, peer, 3, middleOut, peer, 3, middleIn)),
					errOf(ranks.SendRecv(ctx, c, peer, 4, out, peer, 4, in)))
			}
			runtime.ReadMemStats(&after)
			// The ranks share a heap, so one allocation in a call would count twice a round.
			if n, bytes := after.Mallocs-before.Mallocs, after.TotalAlloc-before.TotalAlloc; n >= 2*rounds || bytes > 1<<20 {
				return fmt.Errorf("%s: %d allocations of %d bytes in %d rounds", link, n, bytes, rounds)
			}
			return err
		})
	}
}
