package window

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// holdingTheLock has rank 1 stop with the lock of rank 0's part, as if it were frozen.
// Rank 0 maps that part, and ranks 2 and 3 send it orders.
func holdingTheLock(t *testing.T, f func(context.Context, *ranks.Comm, *Window[float64]) error) {
	t.Helper()
	if runtime.GOOS != "linux" {
		need.Skip(t, "needs shared memory")
	}
	inPairs.run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		w, err := New[float64](ctx, c, 1+longPut)
		if err != nil {
			return err
		}
		if c.Rank() == 1 {
			err = w.core.acquire(ctx, w.core.parts[0].lock, nil)
		}
		return errors.Join(err, collectives.Barrier(ctx, c), f(ctx, c, w))
	})
}

func TestOrdersWaitForALockAndOtherMessagesDoNot(t *testing.T) {
	holdingTheLock(t, func(ctx context.Context, c *ranks.Comm, w *Window[float64]) (err error) {
		one, long := []float64{1}, slices.Repeat([]float64{5}, longPut)
		if c.Rank() == 2 { // whose orders leave at the StartGet
			err = errors.Join(Put(ctx, w, 0, 0, []float64{10}), Accumulate(ctx, w, 0, 0, one, ranks.Sum),
				Accumulate(ctx, w, 0, 0, []float64{2}, ranks.Product), StartGet(ctx, w, 0, 0, one), Put(ctx, w, 0, 1, long[:longPut/word]))
		}
		for range 20 {
			err = errors.Join(err, collectives.Barrier(ctx, c))
		}
		if c.Rank() == 1 {
			time.Sleep(5 * time.Millisecond) // so that no message is left to prompt rank 0
			got := []float64{0}
			err = errors.Join(err, Get(ctx, w, 0, 0, got), equal("whether the sum has waited", got[0] <= 10, true))
			w.core.parts[0].lock.unlock(nil)
		}
		if c.Rank() == 2 {
			err = errors.Join(err, w.Flush(ctx), equal("the result", one, "[22]"), Get(ctx, w, 0, 1, one), equal("the long put", one, "[5]"))
		}
		return errors.Join(err, collectives.Barrier(ctx, c), w.Close(ctx))
	})
}

func TestALongAccumulateGivesWayBetweenPieces(t *testing.T) {
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		w, err := New[float64](ctx, c, 2*batchSize/word)
		if err != nil {
			return err
		}
		p := &w.core.parts[0]
		var seen []bool
		waiter := func(_, _, _ []byte) {
			before := p.lock.wanted.Load()
			seen = append(seen, before, p.lock.try(nil), p.lock.wanted.Load())
		}
		err = w.core.combine(ctx, p, spot{}, 0, make([]byte, 2*batchSize), nil, &merger{typ: elem.Float64, kernel: waiter})
		return errors.Join(err, equal("wanted, taken and wanted in each piece", seen, "[false false true false false true]"), w.Close(ctx))
	})
}

func TestALockThatIsNeverFreedHoldsUpNoFailure(t *testing.T) {
	holdingTheLock(t, func(ctx context.Context, c *ranks.Comm, w *Window[float64]) error {
		kind, own := ranks.ErrRevoked, ctx
		if c.Rank() == 1 { // which waits for itself
			var cancel context.CancelFunc
			own, cancel = context.WithTimeout(ctx, 20*time.Millisecond)
			defer cancel()
			kind = context.DeadlineExceeded
		}
		err := errOf(FetchAdd(own, w, 0, 0, 1))
		if c.Rank() == 1 && !w.core.group.Broken() { // on a busy machine, it ended before the call
			w.core.group.Revoke(err)
		}
		return errors.Join(expect(err, kind), expect(w.Close(ctx), ranks.ErrRevoked, "rank 1"))
	})
}

func TestSharersExcludeOnlyOneWhoIsAlone(t *testing.T) {
	l := new(lock)
	first, last := &l.seats[0], &l.seats[len(l.seats)-1]
	got := []bool{l.try(first), l.try(first), l.try(last), l.try(nil)}
	l.unlock(first)
	l.unlock(first)
	got = append(got, l.try(nil))
	l.unlock(last)
	got = append(got, l.try(nil), l.try(first), l.try(nil))
	l.unlock(nil)
	if err := equal("what was taken", append(got, l.try(nil)), "[true true true false false true false false true]"); err != nil {
		t.Error(err)
	}
}

func TestShortAndLongUpdatesOfFloatsLoseNothing(t *testing.T) {
	const length, rounds = 2 * mostShared / word, 2000
	inPairs.run(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, length, func(w *Window[float64]) (err error) {
			ones := slices.Repeat([]float64{1}, length)
			for round := 0; round < rounds && err == nil; round++ {
				if (round+c.Rank())%2 == 0 {
					err = Accumulate(ctx, w, 0, 0, ones, ranks.Sum)
				} else {
					err = errors.Join(Accumulate(ctx, w, 0, 0, ones[:length/2], ranks.Sum), Accumulate(ctx, w, 0, length/2, ones[length/2:], ranks.Sum))
				}
			}
			if err = errors.Join(err, w.Fence(ctx)); err != nil || c.Rank() != 0 {
				return err
			}
			return equal("the sums", w.Local(), slices.Repeat([]float64{4 * rounds}, length))
		})
	})
}
