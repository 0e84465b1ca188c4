package rankstest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorder keeps the failures that Run reports.
type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestRunReportsFailuresAndFreesTheOthers(t *testing.T) {
	for says, fail := range map[string]func() error{
		"rank 1 of 2: wrong answer": func() error { return errors.New("wrong answer") },
		"its test function stopped": func() error { runtime.Goexit(); return nil },
	} {
		r := &recorder{TB: t}
		rankstest.Run(r, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 1 {
				return fail()
			}
			_, err := ranks.Recv(ctx, c, 1, 0, []byte{})
			return err
		})
		if all := strings.Join(r.failures, "\n"); len(r.failures) != 1 || !strings.Contains(all, says) {
			t.Errorf("reported %q, want %q", all, says)
		}
	}
}

func TestRunReportsDisagreementThatOnlyCloseShows(t *testing.T) {
	r := &recorder{TB: t}
	rankstest.Run(r, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			_, _ = c.Split(ctx, 0, 0)
		}
		return nil
	})
	if len(r.failures) != 2 || !strings.Contains(r.failures[0], "Split #1") {
		t.Errorf("reported %q", r.failures)
	}
}

// impatient shortens the wait for a deadlock.
type impatient struct{ *recorder }

const patience = 300 * time.Millisecond

func (i impatient) Context() context.Context {
	return override.With(i.TB.Context(), override.Settings{DeadlockAfter: patience})
}

func TestRunEndsADeadlockAndNamesItsLines(t *testing.T) {
	r := &recorder{TB: t}
	rankstest.Run(impatient{r}, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 2 {
			return nil
		}
		_, err := ranks.Recv(ctx, c, 1-c.Rank(), 7, []int{0})
		return err
	})
	if len(r.failures) != 1 || !strings.Contains(r.failures[0], "deadlock: rank 0") || !strings.Contains(r.failures[0], "in Recv (tag 7) at rankstest/rankstest_test.go:") {
		t.Errorf("reported %q", r.failures)
	}
}

func TestDeadlockComesWithItsCure(t *testing.T) {
	for says, onRank1 := range map[string]func(context.Context, *ranks.Comm) error{
		"must call Revoke before Close": func(context.Context, *ranks.Comm) error { return nil },
		"what has come instead has tag 8": func(ctx context.Context, c *ranks.Comm) error {
			return ranks.Send(ctx, c, 0, 8, []int{0})
		},
	} {
		r := &recorder{TB: t}
		rankstest.Run(impatient{r}, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 1 {
				return onRank1(ctx, c)
			}
			_, err := ranks.Recv(ctx, c, 1, 7, []int{0})
			return err
		})
		if len(r.failures) != 1 || !strings.Contains(r.failures[0], says) {
			t.Errorf("reported %q, want %q", r.failures, says)
		}
	}
}

func TestRunWaitsForARankThatComputes(t *testing.T) {
	r := &recorder{TB: t}
	rankstest.Run(impatient{r}, 2, nil, func(_ context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			time.Sleep(3 * patience)
		}
		return nil
	})
	if len(r.failures) > 0 {
		t.Errorf("reported %q", r.failures)
	}
}
