package transfer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/ranks"
)

// move loads even shares, and then switches to the next rank's.
func (k *cluster) move(busy func() bool, check func(*Model) error) {
	k.t.Helper()
	k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		share := func(shift int) []checkpoint.Part { return evenShare(m.Checkpoint, (c.Rank()+shift)%c.Size(), c.Size()) }
		if err := m.Load(ctx, c, share(0), func() error { return k.compare(m, share(0)) }); err != nil {
			return err
		}
		fetched, err := m.Prefetch(ctx, c, share(1), false, busy)
		if err != nil {
			return err
		}
		return m.Switch(ctx, c, fetched, func() error { return errors.Join(k.compare(m, share(1)), check(m)) })
	})
}

func TestPacedSharesArriveWhole(t *testing.T) {
	t.Parallel()
	for _, noEager := range []bool{false, true} {
		k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent, absent)
		k.noEager = noEager
		var chunks atomic.Int32
		k.move(func() bool { return chunks.Add(1)%3 > 0 }, func(*Model) error { return nil })
		if chunks.Load() == 0 {
			t.Error("the sender never asked whether it should make way")
		}
	}
}

func TestAPacerLeavesTheLinkEmptyAThirdOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(nil)
		ctx, stop := context.WithCancel(t.Context())
		var streams sync.WaitGroup
		var onLink atomic.Int32
		for _, takes := range []time.Duration{3 * time.Millisecond, 7 * time.Millisecond, 40 * time.Millisecond} {
			streams.Go(func() {
				for ctx.Err() == nil {
					_ = p.do(ctx, func() error {
						onLink.Add(1)
						defer onLink.Add(-1)
						time.Sleep(takes)
						return nil
					})
				}
			})
		}
		empty := 0
		for range 3000 {
			time.Sleep(time.Millisecond)
			synctest.Wait()
			if onLink.Load() == 0 {
				empty++
			}
		}
		stop()
		streams.Wait()
		if empty < 900 || empty > 1100 {
			t.Errorf("it is empty for %d ms of 3000", empty)
		}
	})
}

func TestASwitchQuantisesNothing(t *testing.T) {
	t.Parallel()
	spec := small
	spec.Type = dtype.F16
	path := checkpointtest.WriteGGUF(t, spec)
	k := newCluster(t, path, path)
	k.quant = dtype.Q8_0
	never := func() bool { return false }
	quantisesNothing := func(m *Model) error {
		for i, pieces := range m.pieces {
			if m.local.stored[i].Type != m.tensors[i].Type && slices.ContainsFunc(pieces, piece.inCopy) {
				return fmt.Errorf("%s is read from the file", m.tensors[i].Name)
			}
		}
		return nil
	}
	k.move(never, quantisesNothing)
	k.wantSent(0, 0)

	// A later job takes what is cached, but only if it is right.
	files := k.cached(0, "t*")
	flip(t, files[0], 1)
	k.move(never, quantisesNothing)
	if now := k.cached(0, "t*"); !slices.Equal(now, files) {
		t.Errorf("the cache has gone from %q to %q", files, now)
	}

	// A cache that cannot be written costs only time.
	must(t, errors.Join(os.RemoveAll(k.caches[1]), os.WriteFile(k.caches[1], nil, 0o600)))
	k.move(never, func(*Model) error { return nil })
}
