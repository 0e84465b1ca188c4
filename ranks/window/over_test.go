package window

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

func TestAWindowOverASliceIsThatSliceAndNoMore(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		all := []int8{1, 2, 3, 4, 5}
		w, err := OverSlice(ctx, c, all[1:1+c.Rank()])
		if err != nil {
			return err
		}
		got := make([]int8, 2)
		err = errors.Join(equal("the lengths", []int{w.Len(0), w.Len(1), w.Len(2)}, "[0 1 2]"),
			Get(ctx, w, 2, 0, got), equal("what was there", got, "[2 3]"), w.Fence(ctx),
			Accumulate(ctx, w, 2, 0, []int8{10, 20}, ranks.Sum), errOf(FetchAdd(ctx, w, 1, 0, 1)),
			expect(Put(ctx, w, 0, 0, got[:1]), nil, "outside"), expect(Put(ctx, w, 1, 0, got), nil, "outside"), w.Close(ctx))
		return errors.Join(err, equal("the slice", all, []string{"[1 2 3 4 5]", "[1 5 3 4 5]", "[1 32 63 4 5]"}[c.Rank()]))
	})
}

// Rank 0 gives up while the others write, and then must have its memory to itself.
func TestASliceIsTheProgramsAgainAfterAFailure(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		own := make([]int64, 1<<15)
		w, err := OverSlice(ctx, c, own)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			for found := int64(0); found == 0 && err == nil; {
				found, err = FetchAdd(ctx, w, 0, 0, 0)
				err = errors.Join(err, Get(ctx, w, 1, 0, []int64{0}))
			}
			ended, cancel := context.WithCancel(ctx)
			cancel()
			err = errors.Join(err, expect(w.Close(ended), context.Canceled))
		} else {
			for ones := slices.Repeat([]int64{1}, len(own)-1); err == nil; {
				err = errors.Join(Put(ctx, w, 0, 1, ones), errOf(FetchAdd(ctx, w, 0, 0, 1)))
			}
			err = expect(w.Close(ctx), ranks.ErrRevoked, "rank 0")
		}
		clear(own)
		err = errors.Join(err, collectives.Barrier(ctx, c))
		return errors.Join(err, equal("the greatest element", slices.Max(own), 0))
	})
}
