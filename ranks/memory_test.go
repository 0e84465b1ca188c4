package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/transport"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Rank 0 sends until a Send blocks. Rank 1 takes the frames off the link, but
// never receives.
func TestEndlessFloodTakesBoundedMemory(t *testing.T) {
	const bound = 32 << 20
	for _, size := range []int{0, 65, 33 << 10, 1 << 20} {
		for _, links := range [][]string{nil, {"tcp"}} {
			rankstest.Run(t, 2, &ranks.Config{Transport: transport.Config{Links: links}}, func(ctx context.Context, c *ranks.Comm) error {
				if c.Rank() == 1 {
					return expect(await(ranks.Idle(ctx), c, 0), ranks.ErrRevoked)
				}
				defer c.Revoke(errors.New("the flood is over"))
				before, buf := liveHeap(), make([]byte, size)
				for sent := 0; sent < 4*bound; sent += size + 100 {
					select {
					case <-ranks.StartSend(c, 1, 0, buf).Done():
						continue
					case <-time.After(50 * time.Millisecond):
					}
					if grown := liveHeap() - before; grown > bound {
						return fmt.Errorf("messages of %d bytes over %s took %d bytes", size, c.Link(1), grown)
					}
					return nil
				}
				return fmt.Errorf("messages of %d bytes over %s were never held back", size, c.Link(1))
			})
		}
	}
}

func TestSteadyMessagesDoNotAllocate(t *testing.T) {
	const rounds = 200
	for name, cfg := range map[string]transport.Config{
		"fastest":   {},
		"tcp":       {Links: []string{"tcp"}},
		"encrypted": {Links: []string{"tcp"}, Encrypt: true},
	} {
		// Heartbeats allocate, and on a busy machine many would fall within the rounds.
		rankstest.Run(t, 2, &ranks.Config{Transport: cfg, LostAfter: time.Hour}, func(ctx context.Context, c *ranks.Comm) error {
			out, in, peer := make([]byte, 1<<20+1), make([]byte, 1<<20+1), 1-c.Rank()
			var before, after runtime.MemStats
			for round := range rounds + 20 {
				if round == 20 {
					runtime.ReadMemStats(&before)
				}
				if err := errors.Join(
					ranks.Send(ctx, c, peer, 1, out[:8]),
					errOf(ranks.SendRecv(ctx, c, peer, 2, out, peer, 2, in)),
					errOf(ranks.Recv(ctx, c, ranks.AnySource, 1, in)),
				); err != nil {
					return err
				}
			}
			runtime.ReadMemStats(&after)
			// The ranks share a heap, so one allocation in a call would count twice a round.
			if n := after.Mallocs - before.Mallocs; n >= 2*rounds {
				return fmt.Errorf("%s: %d allocations in %d rounds", name, n, rounds)
			}
			return nil
		})
	}
}
