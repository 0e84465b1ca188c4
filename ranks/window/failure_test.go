package window

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
)

func TestNewFailsOnEveryRankAndLeavesTheCommHealthy(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		mismatched := func() error { return errOf(New[int32](ctx, c, 1)) }
		negative, vast := 1, 1
		if c.Rank() == 1 {
			mismatched = func() error { return errOf(New[float32](ctx, c, 1)) }
			negative, vast = -1, 1<<58
		}
		return errors.Join(
			expect(mismatched(), ranks.ErrMismatch, "(int32)", "(float32)", "rank 1"),
			expect(errOf(New[int64](ctx, c, negative)), nil, "NewWindow: ", "cannot have -1 elements"),
			expect(errOf(New[int64](ctx, c, vast)), nil, "cannot allocate", "ask for less"),
			collectives.Barrier(ctx, c))
	})
}

// New splits the Comm too, and must not take another rank's Split for its own.
func TestNewAgainstSplitIsAMismatch(t *testing.T) {
	overTCP.run(t, 2, func(ctx context.Context, c *ranks.Comm) (err error) {
		if c.Rank() == 0 {
			_, err = c.Split(ctx, 1, 0)
		} else {
			_, err = New[int32](ctx, c, 1)
		}
		return errors.Join(expect(err, ranks.ErrMismatch, "Split #1", "NewWindow #1"), expect(c.Close(ctx), ranks.ErrMismatch))
	})
}

func TestFenceAgainstCloseIsAMismatch(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		w, err := New[byte](ctx, c, 1)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			err = expect(w.Fence(ctx), ranks.ErrMismatch, "Fence #2", "Close #2")
		}
		return errors.Join(err, expect(w.Close(ctx), ranks.ErrMismatch))
	})
}

// untilFailure makes every kind of call on a target, until one fails.
func untilFailure(ctx context.Context, w *Window[int64], target int) (err error) {
	for buf := make([]int64, w.Len(target)); err == nil; runtime.Gosched() {
		err = cmp.Or(Put(ctx, w, target, 0, buf), Get(ctx, w, target, 0, buf), Accumulate(ctx, w, target, 0, buf, ranks.Sum),
			errOf(FetchAdd(ctx, w, target, 0, 1)), StartGet(ctx, w, target, 0, buf), w.Flush(ctx))
	}
	return err
}

func TestRevokingTheCommEndsCallsOnItsWindow(t *testing.T) {
	onEachSetup(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		w, err := open[int64](ctx, c, longPut)
		err = errors.Join(err, collectives.Barrier(ctx, c))
		if w == nil {
			return err
		}
		switch c.Rank() {
		case 0:
			err = w.Fence(ctx)
		case 1:
			err = untilFailure(ctx, w, 0)
		case 2:
			c.Revoke(errors.New("out of paper"))
			err = untilFailure(ctx, w, 2)
		}
		return errors.Join(expect(err, ranks.ErrRevoked, "rank 2", "out of paper"), expect(w.Close(ctx), ranks.ErrRevoked))
	})
}

func TestAContextThatEndsAFlushRevokesOnlyTheWindow(t *testing.T) {
	overTCP.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		w, err := New[int64](ctx, c, 1)
		if err = errors.Join(err, collectives.Barrier(ctx, c)); err != nil {
			return err
		}
		if c.Rank() == 0 {
			ending, cancel := context.WithCancel(ctx)
			err = Put(ending, w, 1, 0, []int64{1})
			cancel()
			err = errors.Join(err, expect(w.Flush(ending), context.Canceled, "interrupted"))
		}
		return errors.Join(err, expect(w.Close(ctx), ranks.ErrRevoked, "rank 0", "interrupted"), collectives.Barrier(ctx, c))
	})
}

func TestCloseEndsOtherGoroutinesCalls(t *testing.T) {
	onEachSetup(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		w, err := open[int64](ctx, c, longPut)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			ended := make(chan error)
			go func() { ended <- untilFailure(ctx, w, 1) }()
			for found := int64(0); found == 0 && err == nil; runtime.Gosched() {
				found, err = FetchAdd(ctx, w, 1, 0, 0)
			}
			err = errors.Join(err, w.Close(ctx), expect(<-ended, ranks.ErrClosed))
		} else {
			err = w.Close(ctx)
		}
		return errors.Join(err, equal("Local", w.Local() == nil, true), expect(errOf(FetchAdd(ctx, w, c.Rank(), 0, 1)), ranks.ErrClosed),
			expect(w.Flush(ctx), ranks.ErrClosed), expect(w.Fence(ctx), ranks.ErrClosed), expect(w.Close(ctx), ranks.ErrClosed))
	})
}

func TestCloseLeavesNoMappingOrDescriptor(t *testing.T) {
	if runtime.GOOS != "linux" {
		need.Skip(t, "needs /proc")
	}
	held := func() []int {
		maps, mapsErr := os.ReadFile("/proc/self/maps")
		files, filesErr := os.ReadDir("/proc/self/fd")
		if err := errors.Join(mapsErr, filesErr); err != nil {
			t.Error(err)
		}
		return []int{strings.Count(string(maps), "memfd:"), len(files)}
	}
	inPairs.run(t, 4, func(ctx context.Context, c *ranks.Comm) (err error) {
		var counts [][]int
		for range 6 { // the first opens the connections, some of whose descriptors then close
			err = errors.Join(err, using(ctx, c, 1<<20, func(w *Window[byte]) error { return w.Fence(ctx) }), collectives.Barrier(ctx, c))
			if c.Rank() == 0 {
				counts = append(counts, held())
			}
			err = errors.Join(err, collectives.Barrier(ctx, c))
		}
		if c.Rank() == 0 && (counts[5][0] > counts[0][0] || counts[5][1] > counts[0][1]) {
			t.Errorf("the counts of mappings and descriptors grew: %v", counts)
		}
		return err
	})
}
