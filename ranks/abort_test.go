package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestAbortIsSaidOnceAndHeardByAll(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 4} {
		log, statuses := make(warnings, size), make(chan int, size)
		cfg := &ranks.Config{Logger: log.logger(), OnAbort: func(status int) { statuses <- status }}
		rankstest.Run(t, size, cfg, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() != 1 {
				c.Abort(ctx, 10+c.Rank(), fmt.Errorf("has status %d", 10+c.Rank()))
			}
			if err := c.PrepareClose(ctx); !errors.Is(err, ranks.ErrRevoked) || !strings.Contains(err.Error(), "has status") {
				return fmt.Errorf("after an Abort a call gives %w", err)
			}
			return nil
		})
		if len(log) != 1 || len(statuses) != size {
			t.Fatalf("%d ranks logged %d causes, and called OnAbort %d times", size, len(log), len(statuses))
		}
		said := <-log
		for range size {
			if status := <-statuses; !strings.Contains(said, fmt.Sprintf("rank %d (", status-10)) {
				t.Errorf("a rank has status %d, after %q", status, said)
			}
		}
	}
}

func TestAbortNamesBothCallersOfAMismatch(t *testing.T) {
	t.Parallel()
	log := make(warnings, 2)
	rankstest.Run(t, 2, &ranks.Config{Logger: log.logger()}, func(ctx context.Context, c *ranks.Comm) error {
		ctx = ranks.WithCaller(ctx, fmt.Sprint("call", c.Rank()), func() string { return fmt.Sprint("main.c:", c.Rank()) })
		var err error
		if c.Rank() == 0 {
			err = c.PrepareClose(ctx)
		} else {
			started := collectives.StartBarrier(c)
			c.NoteStarter(ctx)
			_, err = started.Wait(ctx)
		}
		c.Abort(ctx, 1, err)
		if err := c.Close(ctx); !errors.Is(err, ranks.ErrMismatch) {
			return fmt.Errorf("its Close gives %w", err)
		}
		return nil
	})
	if said := <-log; !strings.Contains(said, "called call0 #1 at main.c:0") || !strings.Contains(said, "called call1 #1 at main.c:1") {
		t.Errorf("it said %q", said)
	}
}
