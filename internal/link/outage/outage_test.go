package outage

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// untilLost watches a connection that falls silent now, on a network that works
// again after back. It returns how long the peer lasted.
func untilLost(t *testing.T, w *Watch, back time.Duration) time.Duration {
	start := time.Now()
	dial := func(ctx context.Context) (net.Conn, error) {
		if time.Since(start) >= back {
			conn, _ := net.Pipe()
			return conn, nil
		}
		<-ctx.Done()
		return nil, ctx.Err()
	}
	var asks sync.WaitGroup
	defer asks.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for {
		state, next := w.Check()
		switch state {
		case Lost:
			return time.Since(start)
		case Missed:
			asks.Go(func() { w.Ask(ctx, func(ctx context.Context) bool { return Reaches(ctx, dial) }) })
		case Present:
		}
		time.Sleep(next)
	}
}

func TestEveryShorterOutageIsOutlasted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
		for range 300 {
			lostAfter := 500*time.Millisecond + upTo(20*time.Second)
			beat := lostAfter / 8
			begins := upTo(beat)
			ends := begins + lostAfter - upTo(lostAfter)/time.Duration(1+random.IntN(50))
			heard := beat // when TCP's try gets through
			for pause := 200*time.Millisecond + upTo(500*time.Millisecond); heard < ends; pause *= 2 {
				heard += pause + upTo(pause/8)
			}
			if lasted := untilLost(t, NewWatch(lostAfter, beat), ends); lasted <= heard {
				t.Errorf("with a limit of %v and an outage until %v, lost after %v, though heard after %v", lostAfter, ends, lasted, heard)
			}
		}
	})
}

func TestWhenAPeerIsLost(t *testing.T) {
	const never = time.Hour
	for name, tc := range map[string]struct {
		prepare    func(*Watch)
		back, want time.Duration
	}{
		"down":                   {func(*Watch) {}, never, 10 * time.Second},
		"only answers":           {func(*Watch) {}, 0, 19 * time.Second},
		"cannot be asked":        {(*Watch).CannotAsk, never, 19 * time.Second},
		"accused":                {func(w *Watch) { w.CannotAsk(); w.LostByOthers() }, 0, 10 * time.Second},
		"heard since then":       {func(w *Watch) { w.LostByOthers(); w.Heard() }, 0, 19 * time.Second},
		"this process has slept": {func(*Watch) { time.Sleep(time.Minute) }, never, 9 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := NewWatch(8*time.Second, time.Second)
			tc.prepare(w)
			if got := untilLost(t, w, tc.back); got != tc.want {
				t.Errorf("%s: lost after %v, want %v", name, got, tc.want)
			}
		})
	}
}

func TestOnlyARefusalIsAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if Reaches(ctx, func(context.Context) (net.Conn, error) { return nil, syscall.EHOSTUNREACH }) {
			t.Error("a host with no route has answered")
		}
		if !Reaches(t.Context(), func(context.Context) (net.Conn, error) { return nil, syscall.ECONNREFUSED }) {
			t.Error("a host that refuses has not answered")
		}
	})
}
