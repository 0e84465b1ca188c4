package pool

import (
	"math/rand/v2"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// tally has no locks, so the race detector sees any piece or worker number
// that two threads share.
type tally struct {
	visits, byWorker []int
	grain            int
	offGrain         bool
}

func (j *tally) Do(worker, lo, hi int) {
	if lo%j.grain != 0 {
		j.offGrain = true
	}
	j.byWorker[worker]++
	for i := lo; i < hi; i++ {
		j.visits[i]++
	}
}

func TestEachIterationRunsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for threads := 1; threads <= 5; threads++ {
		p := New(threads)
		for round := range 3000 {
			if round%1000 == 999 {
				time.Sleep(2 * awakeFor)
			}
			j := &tally{visits: make([]int, rng.IntN(200)), byWorker: make([]int, threads), grain: 1 + rng.IntN(9)}
			p.Run(len(j.visits), j.grain, j)
			for i, n := range j.visits {
				if n != 1 || j.offGrain {
					t.Fatalf("%d threads: iteration %d ran %d times; off the grain: %v", threads, i, n, j.offGrain)
				}
			}
		}
		p.Close()
	}
}

// meeting ends only if two threads are in it at once.
type meeting chan struct{}

func (m meeting) Do(_, lo, _ int) {
	if lo == 0 {
		<-m
	} else {
		m <- struct{}{}
	}
}

func TestSleepingWorkerWakes(t *testing.T) {
	p := New(2)
	defer p.Close()
	for range 3 {
		for p.asleep.Load() == 0 {
			time.Sleep(time.Millisecond)
		}
		p.Run(2, 1, make(meeting))
		if n := p.pending.Load(); n != 0 {
			t.Fatalf("%d iterations are unfinished", n)
		}
	}
}
