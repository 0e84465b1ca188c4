package collectives_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func expectOfAll(ctx context.Context, requests []*ranks.Request, kind error, words ...string) error {
	for i, r := range requests {
		if err := expect(errOf(r.Wait(ctx)), kind, words...); err != nil {
			return fmt.Errorf("request %d: %w", i, err)
		}
	}
	return nil
}

// The odd call is further from the last than a Comm remembers finished ones.
func TestMismatchAmongManyInFlight(t *testing.T) {
	onEachLink(t, []int{3}, func(ctx context.Context, c *ranks.Comm) error {
		var requests []*ranks.Request
		for i := 1; i <= 400; i++ {
			x := make([]int32, 4)
			if i == 200 && c.Rank() == 1 {
				x = x[:3]
			}
			requests = append(requests, collectives.StartAllReduce(c, x, x, ranks.Sum))
		}
		defer c.Close(ctx) // it has failed
		return expectOfAll(ctx, requests[199:200], ranks.ErrMismatch, "AllReduce: ", "#200 (Sum of 3 int32)", "#200 (Sum of 4 int32)")
	})
}

// Each takes the other for the root, so neither sends, and neither calls Wait.
func TestMismatchIsFoundWithNoCallerWaiting(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		defer c.Close(ctx) // it has failed
		request := collectives.StartBroadcast(c, []int{0}, 1-c.Rank())
		<-request.Done()
		return expect(errOf(request.Wait(ctx)), ranks.ErrMismatch, "root 0", "root 1")
	})
}

func TestCloseNamesACollectiveThatOnlySomeBegan(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		var requests []*ranks.Request
		if c.Rank() == 0 {
			requests = append(requests, collectives.StartBarrier(c))
		}
		return cmp.Or(expect(c.Close(ctx), ranks.ErrMismatch, "Barrier #1", "Close #1"), expectOfAll(ctx, requests, ranks.ErrMismatch))
	})
}

func TestWrongArgumentsOfAStartFormFreeTheOtherRanks(t *testing.T) {
	twice := ranks.ViewOf(make([]int, 4)).Indexed([]int{1, 1})
	for says, wrong := range map[string]func(*ranks.Comm) *ranks.Request{
		"Broadcast: there is no rank 2": func(c *ranks.Comm) *ranks.Request { return collectives.StartBroadcast(c, []int{0}, 2) },
		"an element twice":              func(c *ranks.Comm) *ranks.Request { return collectives.StartAllReduce(c, twice, twice, ranks.Sum) },
	} {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 0 {
				return expect(errOf(collectives.StartBarrier(c).Wait(ctx)), ranks.ErrRevoked, "rank 1 (", says)
			}
			request := wrong(c)
			<-request.Done()
			if err := errOf(request.Wait(ctx)); err == nil || !strings.Contains(err.Error(), says) {
				return fmt.Errorf("got %q, want %q", fmt.Sprint(err), says)
			}
			return nil
		})
	}
}

// Rank 2 begins none, so none can finish.
func TestFailureEndsAllThatAreInFlight(t *testing.T) {
	for i, way := range []struct {
		says  string
		cause func(context.Context, *ranks.Comm, []*ranks.Request)
	}{
		{"out of disk", func(_ context.Context, c *ranks.Comm, _ []*ranks.Request) { c.Revoke(errors.New("out of disk")) }},
		{"AllReduce #91 (", func(ctx context.Context, _ *ranks.Comm, requests []*ranks.Request) {
			ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			_, _ = requests[90].Wait(ctx)
		}},
	} {
		setups[i].run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 2 {
				return expect(errOf(ranks.Recv(ctx, c, 0, 0, []byte{})), ranks.ErrRevoked, way.says)
			}
			requests, _ := startSome(c)
			if c.Rank() == 0 {
				way.cause(ctx, c, requests)
			}
			return cmp.Or(expectOfAll(ctx, requests, ranks.ErrRevoked, way.says), expect(errOf(collectives.StartBarrier(c).Wait(ctx)), ranks.ErrRevoked))
		})
	}
}

func TestSurvivorsOfALossShrinkAndStartAgain(t *testing.T) {
	onEachLink(t, []int{3}, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 2 {
			if _, err := ranks.Recv(ctx, c, 0, 0, []byte{}); err != nil {
				return err
			}
			return c.Leave(ctx)
		}
		lost, _ := startSome(c)
		if c.Rank() == 0 {
			_ = ranks.Send(ctx, c, 2, 0, []byte{}) // a failure shows below
			<-lost[0].Done()
		}
		next, err := c.Shrink(ctx) // which rank 1 enters with all in flight
		if err != nil {
			return err
		}
		requests, check := startSome(next)
		return cmp.Or(expectOfAll(ctx, lost, ranks.ErrRankLost, "rank 2 ("), waitAll(ctx, requests), check())
	})
}

var failing = ranks.NewCommutativeOp("failing", func(int32, int32) int32 { panic("no such sum") })

func TestPanicOfAnOperationFreesTheOtherRanks(t *testing.T) {
	reduce := map[string]func(ctx context.Context, c *ranks.Comm, x []int32) error{
		"blocking": func(ctx context.Context, c *ranks.Comm, x []int32) (err error) {
			defer func() {
				if cause := recover(); cause != "no such sum" {
					err = fmt.Errorf("its caller has recovered %v", cause)
				} else {
					err = collectives.Barrier(ctx, c)
				}
			}()
			return collectives.Reduce(ctx, c, x, x, failing, 0)
		},
		"started": func(ctx context.Context, c *ranks.Comm, x []int32) error {
			return errOf(collectives.StartReduce(c, x, x, failing, 0).Wait(ctx))
		},
	}
	for name, form := range reduce {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
			if x := []int32{1}; c.Rank() == 0 {
				err = form(ctx, c, x)
			} else {
				err = cmp.Or(collectives.Reduce(ctx, c, x, x, failing, 0), collectives.Barrier(ctx, c))
			}
			if err = expect(err, ranks.ErrRevoked, "rank 0 (", `"failing" panicked: no such sum`); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	}
}

// slowSum returns an operation for one use, which waits until released is closed.
func slowSum() (op ranks.Op, entered, released chan struct{}) {
	entered, released = make(chan struct{}), make(chan struct{})
	return ranks.NewCommutativeOp("slow", func(a, b int) int {
		close(entered)
		<-released
		return a + b
	}), entered, released
}

func TestSlowOperationHoldsUpNothingElse(t *testing.T) {
	slow, entered, released := slowSum()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		x := []int{1}
		request := collectives.StartReduce(c, x, x, slow, 0)
		<-entered
		err := errors.Join(passRound(ctx, c), errOf(collectives.StartBarrier(c).Wait(ctx)))
		if c.Rank() == 0 {
			close(released)
		}
		return cmp.Or(err, errOf(request.Wait(ctx)), same(x, []int{2 - c.Rank()}))
	})
}

func TestStartBesideAnotherGoroutinesCollectiveIsBusy(t *testing.T) {
	slow, entered, released := slowSum()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		x, result := []int{1}, make(chan error)
		go func() { result <- collectives.Reduce(ctx, c, x, x, slow, 0) }()
		var err error
		if c.Rank() == 0 {
			<-entered
			err = expect(errOf(collectives.StartBarrier(c).Wait(ctx)), ranks.ErrBusy)
			close(released)
		}
		return errors.Join(err, <-result, collectives.Barrier(ctx, c))
	})
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

// Rank 1 has begun a collective whose goroutine waits too, which is no wait of the program's.
func TestDeadlockWithARequestNamesItsLine(t *testing.T) {
	t.Parallel()
	log := make(logLines, 8)
	var line int
	cfg := &ranks.Config{StallTimeout: 500 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(log, nil))}
	rankstest.Run(t, 2, cfg, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return expect(errOf(ranks.Recv(ctx, c, 1, 4, []byte{})), ranks.ErrRevoked, "deadlock")
		}
		requests, _ := startSome(c)
		_, _, line, _ = runtime.Caller(0)
		return expect(errOf(requests[99].Wait(ctx)), ranks.ErrRevoked, "deadlock")
	})
	report := errors.New(<-log)
	site := fmt.Sprintf("at collectives/background_failure_test.go:%d for rank 0", line+1)
	if err := expect(report, report, "deadlock", "never entered AllReduce #100 (", site); err != nil {
		t.Error(err)
	}
	if n := strings.Count(report.Error(), "has waited"); n != 2 {
		t.Errorf("%d waits in %q", n, report)
	}
}

// In a blocking call the rank would count as running.
func TestSlowOperationIsNoStall(t *testing.T) {
	t.Parallel()
	const allowed = 500 * time.Millisecond
	slow := ranks.NewOp("sleepy sum", func(a, b int) int {
		time.Sleep(2 * allowed)
		return a + b
	})
	rankstest.Run(t, 2, &ranks.Config{StallTimeout: allowed}, func(ctx context.Context, c *ranks.Comm) error {
		x := []int{1}
		request := collectives.StartReduce(c, x, x, slow, 0)
		return cmp.Or(passRound(ranks.Idle(ctx), c), errOf(request.Wait(ctx)), passRound(ranks.Idle(ctx), c))
	})
}
