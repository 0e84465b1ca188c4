package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// warnings hands each log line to a test.
type warnings chan string

func (w warnings) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func (w warnings) logger() *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

// nextLine returns the place of the line after its call, as a report gives it.
func nextLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprint("at ranks/watch_test.go:", line+1, " ")
}

func TestLateRankIsNamedOnce(t *testing.T) {
	t.Parallel()
	log, site := make(warnings, 8), make(chan string, 3)
	cfg := &ranks.Config{StallAfter: 200 * time.Millisecond, Logger: log.logger()}
	var report string
	rankstest.Run(overridden{t, override.Settings{Host: ownHost}}, 3, cfg, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			if err := ranks.Send(ctx, c, 2, 5, []int8{1}); err != nil {
				return err
			}
			report = <-log
			time.Sleep(2 * cfg.StallAfter)
		}
		site <- nextLine()
		return collectives.Barrier(ctx, c)
	})
	check(t, expect(errors.New(report), nil, "rank 1 (node1)", "never entered Barrier #1", <-site, "last calls: Send (tag 5) to rank 2"))
	if strings.Contains(report, "deadlock") {
		t.Errorf("got %q", report)
	}
	for len(log) > 0 { // a loaded machine may hold up Close
		if again := <-log; strings.Contains(again, "never entered Barrier") {
			t.Errorf("got %q and then %q", report, again)
		}
	}
}

func TestStallTimeoutEndsADeadlock(t *testing.T) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			log := make(warnings, 8)
			cfg := &ranks.Config{StallTimeout: time.Second, Logger: log.logger()}
			rankstest.Run(t, size, cfg, func(ctx context.Context, c *ranks.Comm) error {
				err := errOf(ranks.StartRecv(c, (c.Rank()+1)%size, 3, []int8{0}).Wait(ctx))
				_, shrinking := c.Shrink(ctx)
				return errors.Join(expect(err, ranks.ErrRevoked, "GOCLUST_STALL_TIMEOUT", "deadlock"), expect(shrinking, ranks.ErrRevoked))
			})
			check(t, equal(len(log), 1))
			check(t, expect(errors.New(<-log), nil, "deadlock", "Recv (tag 3) at ranks/watch_test.go:"))
		})
	}
}

func TestRankThatNeverShrinksIsNamed(t *testing.T) {
	t.Parallel()
	log := make(warnings, 8)
	rankstest.Run(t, 3, &ranks.Config{StallAfter: time.Second, Logger: log.logger()}, func(ctx context.Context, c *ranks.Comm) (err error) {
		switch c.Rank() {
		case 0:
			return quit(ctx, c) // so that rank 1 has to make the report
		case 1:
			err = expect(errors.New(<-log), nil, "rank 1 (", "never entered Shrink", "rank 0 (", errQuit.Error())
		}
		_, shrinking := c.Shrink(ctx)
		return errors.Join(err, shrinking)
	})
}

func TestIdleWaitsAreNoStall(t *testing.T) {
	t.Parallel()
	log := make(warnings, 8)
	cfg := &ranks.Config{StallAfter: time.Second, StallTimeout: time.Second, Logger: log.logger()}
	rankstest.Run(t, 2, cfg, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			time.Sleep(1500 * time.Millisecond)
		}
		return errors.Join(collectives.Barrier(ranks.Idle(ctx), c), c.Close(ctx))
	})
	check(t, equal(len(log), 0))
}

func TestJoinSaysOnceWhoIsMissing(t *testing.T) {
	t.Parallel()
	l, log := listen(t), make(warnings, 8)
	cfg := ranks.Config{Addr: l.Addr().String(), Secret: "s", Size: 3, StallAfter: time.Second, Logger: log.logger()}
	zero := visit(t.Context(), l, cfg)
	cfg.Rank, cfg.StallTimeout = 1, 1500*time.Millisecond
	one := visit(t.Context(), nil, cfg)
	const missing = "rank 2 of 3 never joined"
	check(t, expect(<-one, context.DeadlineExceeded, missing), expect(<-zero, nil, missing), equal(len(log), 1))
	check(t, expect(errors.New(<-log), nil, missing))
}
