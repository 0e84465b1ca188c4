package window

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// drawTickets has every rank add 1 to some elements. Each must find values that no other does.
func drawTickets[T int16 | float64](ctx context.Context, c *ranks.Comm, length int) error {
	const rounds = 4
	return using(ctx, c, 1+length, func(w *Window[T]) (err error) {
		ones, found, sums := slices.Repeat([]T{1}, length), make([]T, length), make([]T, length)
		for range rounds {
			err = errors.Join(err, StartGetAccumulate(ctx, w, 1, 1, ranks.ViewOf(found), ranks.ViewOf(ones), ranks.Sum), w.FlushLocal(ctx))
			for i, ticket := range found {
				sums[i] += ticket
			}
		}
		drawn := rounds * c.Size()
		return errors.Join(err, collectives.AllReduce(ctx, c, ranks.ViewOf(sums), ranks.ViewOf(sums), ranks.Sum),
			equal("the sums of the tickets", slices.Compact(sums), []int{drawn * (drawn - 1) / 2}),
			GetAccumulate(ctx, w, 1, 1, ranks.ViewOf(found), ranks.View{}, Keep), equal("the counts", slices.Compact(found), []int{drawn}))
	})
}

func TestGetAccumulateIsAtomicAtEveryLength(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		return errors.Join(drawTickets[int16](ctx, c, 1), drawTickets[int16](ctx, c, 301), drawTickets[float64](ctx, c, 3), drawTickets[float64](ctx, c, batchSize/word+1))
	})
}

func TestReplaceSwapsAtAPlace(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 5, func(w *Window[int32]) error {
			other, old, all := 1-c.Rank(), make([]int32, 3), make([]int32, 5)
			even, backwards := w.Part(other).Strided(3, 1, 2), ranks.ViewOf(old).Indexed([]int{2, 1, 0})
			return errors.Join(
				Accumulate(ctx, w, other, 0, []int32{1, 2, 3, 4, 5}, Replace), Accumulate(ctx, w, other, 0, []int32{9, 9}, Keep),
				GetAccumulateAt(ctx, even, backwards, ranks.ViewOf([]int32{6, 7, 8}), Replace), equal("the old values", old, "[5 3 1]"),
				GetAccumulate(ctx, w, other, 1, old[:1], []int32{0}, Replace), equal("the old value", old[0], 2),
				expect(GetAccumulate(ctx, w, other, 0, old, all, ranks.Sum), nil, "dst has 3", "src 5"),
				expect(GetAccumulate(ctx, w, other, 3, old, old, ranks.Sum), nil, "outside"),
				expect(GetAccumulateAt(ctx, w.Part(other).Indexed([]int{0, 1, 0}), old, old, ranks.Sum), nil, "twice"),
				StartGetAccumulateAt(ctx, w.Part(other), all, nil, Keep), w.Flush(ctx), equal("the part", all, "[6 0 7 4 8]"))
		})
	})
}

func TestATargetRunsAnAllowedOperation(t *testing.T) {
	digits := ranks.NewOp("append a digit", func(old, digit int64) int64 { return 10*old + digit })
	Allow(digits)
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 1, func(w *Window[int64]) error {
			other, found := 1-c.Rank(), []int64{0}
			return errors.Join(Accumulate(ctx, w, other, 0, []int64{4}, digits), GetAccumulate(ctx, w, other, 0, found, []int64{2}, digits),
				w.Fence(ctx), equal("the old value", found, "[4]"), equal("the part", w.Local(), "[42]"))
		})
	})
}
