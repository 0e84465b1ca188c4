package backoff

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestFailed(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		failures int
		worked   time.Duration
		count    int
		wait     time.Duration
	}{
		{0, 0, 1, s}, {1, 0, 2, 2 * s}, {2, 59 * s, 3, 4 * s}, {8, 0, 9, 256 * s}, {9, 0, 10, 300 * s},
		{1 << 30, 0, 1<<30 + 1, 300 * s}, {9, 60 * s, 1, s}, {0, time.Hour, 1, s},
	} {
		if count, wait := Policy(s).Failed(c.failures, c.worked); count != c.count || wait != c.wait {
			t.Errorf("%+v: got %d and %v", c, count, wait)
		}
	}
}

func TestWaitsKeepTheirBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		unit := time.Millisecond << random.IntN(22)
		p, failures, last := Policy(unit), 0, time.Duration(0)
		for range 40 {
			worked := time.Duration(random.Int64N(int64(64 * unit)))
			count, wait := p.Failed(failures, worked)
			forgiven := worked >= 60*unit
			if forgiven && (count != 1 || wait != unit) || !forgiven && (count != failures+1 || wait < min(2*last, 300*unit) || wait > 300*unit) {
				t.Fatalf("unit %v, %d failures, %v of work: got %d and %v after %v", unit, failures, worked, count, wait, last)
			}
			failures, last = count, wait
		}
		away := time.Duration(random.Int64() >> random.IntN(63))
		if wait := p.Away(away); wait < unit || wait > max(unit, 2*time.Second) {
			t.Fatalf("unit %v, away for %v: got %v", unit, away, wait)
		}
	}
}
