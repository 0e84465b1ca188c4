package window

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func countUnderLocks(ctx context.Context, c *ranks.Comm) error {
	const rounds = 20
	size := c.Size()
	return using(ctx, c, 2, func(w *Window[int64]) (err error) {
		pair := make([]int64, 2)
		for round := 0; round < rounds && err == nil; round++ {
			target := round % 2 * (size - 1)
			err = errors.Join(w.Lock(ctx, target), Get(ctx, w, target, 0, pair))
			pair[0]++
			err = errors.Join(err, Put(ctx, w, target, 0, pair[:1]), w.Flush(ctx), Put(ctx, w, target, 1, pair[:1]), w.Unlock(ctx, target))
			if round%3 == 0 {
				err = errors.Join(err, w.LockAll(ctx), StartGet(ctx, w, target, 0, pair), w.UnlockAll(ctx))
			} else {
				err = errors.Join(err, w.LockShared(ctx, target), StartGet(ctx, w, target, 0, pair), w.Unlock(ctx, target))
			}
			err = errors.Join(err, equal("the second of the pair", pair[1], pair[0]))
		}
		return errors.Join(err, w.Fence(ctx), Get(ctx, w, 0, 0, pair), equal("the count", pair[0], size*rounds/2))
	})
}

func TestWritersExcludeAllAndReadersSeeWholeUpdates(t *testing.T) { onEachSetup(t, 4, countUnderLocks) }

func TestReadersShareALockEvenOfAnEmptyPart(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 0, func(w *Window[int64]) error {
			return errors.Join(w.LockShared(ctx, 1), collectives.Barrier(ctx, c),
				expect(w.Lock(ctx, 1), nil, "already holds", "rank 1"), expect(w.LockAll(ctx), nil, "already holds"),
				expect(w.Unlock(ctx, 0), nil, "does not hold", "rank 0"), expect(w.Lock(ctx, 3), nil, "no rank 3"),
				w.Lock(ctx, ranks.Nobody), w.Unlock(ctx, ranks.Nobody), w.Unlock(ctx, 1), w.Lock(ctx, 0), w.Unlock(ctx, 0))
		})
	})
}

// Rank 1 asks for all while rank 0 holds the first lock. It must not keep the second meanwhile.
func TestLockAllHoldsNoLaterLockWhileItWaits(t *testing.T) {
	for _, l := range []setup{oneHost, overTCP} {
		l.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
			return using(ctx, c, 1, func(w *Window[int64]) error {
				if c.Rank() == 1 {
					return errors.Join(collectives.Barrier(ctx, c), w.LockAll(ctx), equal("the part", w.Local(), "[5]"), w.UnlockAll(ctx))
				}
				err := errors.Join(w.Lock(ctx, 0), collectives.Barrier(ctx, c))
				for q := w.core.parts[0].queue; atomic.LoadUint64(&q[sleepersWord]) == 0 && ctx.Err() == nil; {
					runtime.Gosched()
				}
				return errors.Join(err, w.Lock(ctx, 1), Put(ctx, w, 1, 0, []int64{5}), w.UnlockAll(ctx))
			})
		})
	}
}

// lines passes on each line of a log, while there is room.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestADeadlockOnLocksNamesTheirHolders(t *testing.T) {
	t.Parallel()
	log := make(lines, 1)
	config := &ranks.Config{StallTimeout: 300 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	rankstest.Run(t, 2, config, func(ctx context.Context, c *ranks.Comm) error {
		w, err := New[int64](ctx, c, 1)
		if err != nil {
			return err
		}
		err = errors.Join(w.Lock(ctx, 1-c.Rank()), w.Fence(ctx), expect(w.Lock(ctx, c.Rank()), ranks.ErrRevoked, "deadlock"))
		return errors.Join(err, expect(w.Close(ctx), ranks.ErrRevoked))
	})
	report := &ranks.OpError{Err: errors.New(<-log)}
	if err := expect(report, nil, "deadlock: rank 0", "in Lock (the part of rank 0) at window/lock_test.go:", " for rank 1 ", "take locks in one order"); err != nil {
		t.Error(err)
	}
}
