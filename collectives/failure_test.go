package collectives_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

type call = func(context.Context, *ranks.Comm) error

func expect(err, kind error, words ...string) error {
	if !errors.Is(err, kind) {
		return fmt.Errorf("got %q, want %q", fmt.Sprint(err), kind.Error())
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			return fmt.Errorf("%q does not say %q", err.Error(), word)
		}
	}
	return nil
}

func TestWrongArgumentsFreeTheOtherRanks(t *testing.T) {
	buf, one := make([]float32, 8), []int{1, 1}
	type comm = *ranks.Comm
	for says, wrong := range map[string]call{
		"Broadcast: there is no rank 2": args{root: 2}.call("Broadcast"),
		"Reduce: there is no rank -1":   args{op: ranks.Sum, root: -1}.call("Reduce"),
		"Gather: there is no rank 2":    args{root: 2}.call("Gather"),
		"ScatterV: there is no rank 2":  args{root: 2, counts: one}.call("ScatterV"),
		"Xor does not apply":            args{kind: float32s, op: ranks.Xor}.call("ReduceScatter"),
		"Op(0) does not apply":          args{}.call("Scan"),
		"Op(99) does not apply":         args{op: 99}.call("AllReduce"),
		"there are 3 counts":            args{counts: []int{2, 2, 2}}.call("AllGatherV"),
		"counts[0] is -1":               args{counts: []int{-1, 6}}.call("GatherV"),
		"there are 0 counts":            func(ctx context.Context, c comm) error { return collectives.ScatterV(ctx, c, buf, nil, nil, 0) },
		"what a buffer can hold": func(ctx context.Context, c comm) error {
			return collectives.GatherV(ctx, c, nil, buf, []int{math.MaxInt, 8}, 0)
		},
		"counts[1] is 1; make": func(ctx context.Context, c comm) error { return collectives.ScatterV(ctx, c, buf, nil, one, 0) },
		"sum of the counts":    func(ctx context.Context, c comm) error { return collectives.AllGatherV(ctx, c, buf, buf[:1], one) },
		"make them alike":      func(ctx context.Context, c comm) error { return collectives.Reduce(ctx, c, nil, buf, ranks.Sum, 1) },
		"overlaps part": func(ctx context.Context, c comm) error {
			return collectives.AllReduce(ctx, c, buf[:4], buf[1:5], ranks.Sum)
		},
		"make it 6 float32":   func(ctx context.Context, c comm) error { return collectives.AllGather(ctx, c, buf, buf[:3]) },
		"src holds 8 float32": func(ctx context.Context, c comm) error { return collectives.Scatter(ctx, c, buf[:3], buf, 1) },
		"a multiple":          func(ctx context.Context, c comm) error { return collectives.AllToAll(ctx, c, buf[:3], buf[:3]) },
		"0 dstCounts":         func(ctx context.Context, c comm) error { return collectives.AllToAllV(ctx, c, buf, buf, nil, one) },
		"0 srcCounts":         func(ctx context.Context, c comm) error { return collectives.AllToAllV(ctx, c, buf, buf, one, nil) },
		"sum of srcCounts":    func(ctx context.Context, c comm) error { return collectives.AllToAllV(ctx, c, buf[:2], buf, one, one) },
		"sum of dstCounts":    func(ctx context.Context, c comm) error { return collectives.AllToAllV(ctx, c, buf, buf[:2], one, one) },
		"send itself 1": func(ctx context.Context, c comm) error {
			return collectives.AllToAllV(ctx, c, buf[:2], buf[:2], []int{0, 2}, one)
		},
		"make it 2 int8": func(ctx context.Context, c comm) error {
			return collectives.AllGather(ctx, c, ranks.ViewOf(buf[:2]), ranks.ViewOf([]int8{1}))
		},
	} {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 0 {
				return expect(collectives.Barrier(ctx, c), ranks.ErrRevoked, "rank 1 (", says)
			}
			if err := wrong(ctx, c); err == nil || !strings.Contains(err.Error(), says) {
				return fmt.Errorf("got %q, want %q", fmt.Sprint(err), says)
			}
			return nil
		})
	}
}

func TestCancellingRevokesEveryRank(t *testing.T) {
	onEachLink(t, []int{3}, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() != 2 {
			return expect(collectives.Barrier(ctx, c), ranks.ErrRevoked, "rank 2 (", "Barrier #1", "client left")
		}
		ctx, cancel := context.WithCancelCause(ctx)
		cancel(errors.New("client left"))
		return expect(collectives.Barrier(ctx, c), context.Canceled)
	})
}

func TestSecondCollectiveIsBusy(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			_, err := ranks.Recv(ctx, c, 0, 0, []uint8{})
			return errors.Join(err, collectives.Barrier(ctx, c))
		}
		// Neither can get through before rank 1 enters, so the first back is refused.
		results := make(chan error, 2)
		for range 2 {
			go func() { results <- collectives.Barrier(ctx, c) }()
		}
		return errors.Join(expect(<-results, ranks.ErrBusy), ranks.Send(ctx, c, 1, 0, []uint8{}), <-results)
	})
}

func TestSteadyCallsDoNotAllocate(t *testing.T) {
	const warmUp, rounds = 20, 300
	// Heartbeats allocate, and on a busy machine many would fall within the rounds.
	rankstest.Run(t, 2, &ranks.Config{LostAfter: time.Hour}, func(ctx context.Context, c *ranks.Comm) error {
		short, long, peer := make([]float32, 4096), make([]float32, 300_000), 1-c.Rank()
		counts := []int{2048, 2048}
		var before, after runtime.MemStats
		for round := range warmUp + rounds {
			if round == warmUp {
				runtime.ReadMemStats(&before)
			}
			err := errors.Join(
				ranks.Send(ctx, c, peer, 1, short),
				errOf(ranks.Recv(ctx, c, peer, 1, short)),
				errOf(ranks.SendRecv(ctx, c, peer, 2, short[:8], peer, 2, short[8:])),
				collectives.AllReduce(ctx, c, short, short, ranks.Sum),
				collectives.AllReduce(ctx, c, long, long, ranks.Max),
				collectives.Broadcast(ctx, c, long, 0),
				collectives.AllGatherV(ctx, c, short, short[:2048], counts),
				collectives.AllToAll(ctx, c, short, short),
				collectives.AllToAllV(ctx, c, short, short, counts, counts),
				collectives.Reduce(ctx, c, short, short, ranks.Sum, 1),
				collectives.ReduceScatter(ctx, c, short[:2048], short, ranks.Sum),
				collectives.Scan(ctx, c, short, short, ranks.Sum),
				collectives.Gather(ctx, c, short, short[:2048], 0),
				collectives.ScatterV(ctx, c, short[:2048], short, counts, 0),
				collectives.Barrier(ctx, c),
			)
			if err != nil {
				return err
			}
		}
		runtime.ReadMemStats(&after)
		// The runtime allocates a little. One allocation in any of
		// the calls would count twice a round, since both ranks share this heap.
		if n := after.Mallocs - before.Mallocs; n >= rounds {
			return fmt.Errorf("%d allocations in %d rounds", n, rounds)
		}
		return nil
	})
}

func errOf(_ ranks.Status, err error) error { return err }
