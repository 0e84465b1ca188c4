package p2p

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestSpellsGrowOnlyWhileYieldsStaySlow(t *testing.T) {
	const ms = time.Millisecond
	var s spinner
	s.perCore.Store(2)
	for _, yield := range []struct{ after, took, backoff time.Duration }{
		{100 * ms, 3 * ms, 0}, // a hiccup
		{100 * ms, 3 * ms, 0},
		{ms, ms, 0}, // the other rank on this core
		{ms, 3 * ms, 2 * ms},
		{ms, 3 * ms, 8 * ms},
		{ms, 3 * ms, 32 * ms},
		{ms, 3 * ms, 128 * ms},
		{ms, 3 * ms, longestBackoff},
		{100 * ms, 3 * ms, 0},
	} {
		start := s.contendedUntil + yield.after
		s.noteYield(start, start+yield.took)
		if s.backoff != yield.backoff {
			t.Fatalf("after %+v: %+v", yield, &s)
		}
	}
}

func TestACallWithoutSpinLooksOnceAndSleeps(t *testing.T) {
	turnsBeforeSleep := func(ctx context.Context) (turns int) {
		s := newScripted(t, 0)
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			for e, parked := s.engine, 0; parked == 0; time.Sleep(time.Millisecond) {
				e.mu.Lock()
				turns, parked = int(e.turns), e.background.parked
				e.mu.Unlock()
			}
		}()
		if _, err := s.start(false, make([]byte, 8)).Wait(ctx); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		return turns
	}
	if with, without := turnsBeforeSleep(t.Context()), turnsBeforeSleep(WithoutSpin(t.Context())); with < 2 || without != 1 {
		t.Errorf("%d turns as usual, and %d without spinning", with, without)
	}
}
