package schedule

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAdmissionKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 5
		var a Admission
		var inside, admitted, displaced atomic.Int64
		var callers sync.WaitGroup
		a.setLimit(limit)
		rng := rand.New(rand.NewPCG(1, 1))
		for range 200 {
			places, patience := 1+rng.IntN(3), time.Duration(rng.IntN(60))*time.Second
			pauses, away := 1+rng.IntN(6), time.Duration(rng.IntN(4))*awayAfter/2
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				ticket, err := a.Enter(ctx, places)
				if err != nil {
					return
				}
				defer ticket.Leave()
				admitted.Add(1)
				for holding := false; err == nil && pauses > 0; pauses-- {
					if !holding && inside.Add(int64(places)) > limit {
						t.Error("too many places are taken")
					}
					holding = true
					time.Sleep(time.Second / 4)
					if pauses == 1 {
						inside.Add(int64(-places))
						return
					}
					ticket.Pause(func() {
						holding = false
						inside.Add(int64(-places))
						displaced.Add(1)
					})
					time.Sleep(away)
					err = ticket.Resume(ctx)
				}
			})
		}
		callers.Wait()
		if n := admitted.Load(); n < 50 || n == 200 || displaced.Load() == 0 || a.taken != 0 || len(a.waiting)+len(a.away) != 0 {
			t.Errorf("%d were admitted and %d displaced, %d places stay taken, and %d wait", n, displaced.Load(), a.taken, len(a.waiting))
		}
	})
}
