//go:build soak

package test

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"
)

// readSlowest counts whom /cluster names, with -1 for nobody, while a client keeps the ranks
// busy. With a period, one rank is stopped for four fifths of each.
func (s *served) readSlowest(readings, victim int, period time.Duration) map[int]int {
	ctx, cancel := context.WithCancel(s.t.Context())
	var disturbing sync.WaitGroup
	defer disturbing.Wait()
	defer cancel()
	disturbing.Go(func() {
		for ctx.Err() == nil {
			_, _ = s.ask(ctx, "/v1/completions", `{"prompt": "Once", "max_tokens": 400, "ignore_eos": true}`, func([]byte) bool { return true })
		}
	})
	disturbing.Go(func() {
		for period > 0 && ctx.Err() == nil {
			signalProcess(s.t, s.pids[victim], syscall.SIGSTOP)
			time.Sleep(period * 4 / 5)
			signalProcess(s.t, s.pids[victim], syscall.SIGCONT)
			time.Sleep(period / 5)
		}
	})
	time.Sleep(time.Second)
	named := map[int]int{}
	for range readings {
		time.Sleep(500 * time.Millisecond)
		if slowest := s.view().Slowest; slowest != nil {
			named[*slowest]++
		} else {
			named[-1]++
		}
	}
	return named
}

// On a machine with other work, any rank may truly be slow.
func TestAPausedRankIsNamedAndLevelOnesAreNot(t *testing.T) {
	const readings = 10
	// With few layers rank 0's own work shows, and with wide ones each rank's luck with its memory.
	level := tinyModel(t, "-layers", "64", "-width", "64", "-feed-forward", "96", "-context", "512")
	cases := []struct {
		ranks, victim int
		split         string
		period        time.Duration
	}{
		{2, -1, "tensor", 0}, {4, -1, "tensor", 0}, {2, -1, "pipeline", 0},
		{2, 1, "tensor", 100 * time.Millisecond}, {2, 0, "tensor", 500 * time.Millisecond}, {4, 2, "tensor", 10 * time.Millisecond},
		{3, 1, "pipeline", 100 * time.Millisecond},
	}
	// Each case takes six seconds, so a sample takes one level case and one other, by the seed.
	if runs, seed := soakSettings(t); runs < 100 {
		const levelCases = 3
		cases[0], cases[1] = cases[seed%levelCases], cases[levelCases+seed%uint64(len(cases)-levelCases)]
		cases = cases[:2]
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			s := serveOn(t, c.ranks, "-m", level, "--split", c.split, "-t", "1")
			named := s.readSlowest(readings, c.victim, c.period)
			t.Log(named)
			if named[c.victim] < readings-1 {
				t.Errorf("want %d", c.victim)
			}
			s.stop()
		})
	}
}
