// Package rankstest runs several ranks inside one "go test", with no launcher.
// Each is a goroutine, and they talk over real loopback connections.
package rankstest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/ranks"
)

// deadlockAfter is far less than the ten minutes after which "go test" gives up.
const deadlockAfter = 5 * time.Second

// Run calls f on each of n ranks at once, waits for them all, and closes their
// Comms. It fails the test for each rank where f returns an error. Such a rank
// revokes its Comm, so that no other waits for it, as does one that calls t.Fatal.
// The errors that this causes on other ranks are left out.
//
// Ranks that wait for each other in a cycle for five seconds are taken to be
// deadlocked, and their calls fail with the line at which each waits. If another
// goroutine will end such a wait, make it under [ranks.Idle], or replace that
// limit by setting cfg.StallTimeout.
//
// Run also fails the test if closing shows that the ranks disagreed on a
// collective, so a test that expects [ranks.ErrMismatch] closes the Comm itself.
// cfg may be nil; its Hosts, Addr, Secret, Rank, Size and Newcomer are ignored.
func Run(t testing.TB, n int, cfg *ranks.Config, f func(ctx context.Context, c *ranks.Comm) error) {
	t.Helper()
	if n < 1 {
		t.Fatalf("rankstest: a job needs at least one rank, not %d", n)
	}
	listener, err := handshake.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatalf("rankstest: %v", err)
	}
	defer listener.Close()

	j := new(job)
	if cfg != nil {
		j.cfg = *cfg
	}
	j.cfg.Hosts, j.cfg.Newcomer = "", false
	j.cfg.Addr, j.cfg.Secret, j.cfg.Size = listener.Addr().String(), rand.Text(), n
	ctx := context.WithValue(t.Context(), jobKey{}, j)
	settings := settingsFor(ctx)
	settings.Listener = listener
	joining, abandon := context.WithCancel(override.With(ctx, settings))
	defer abandon()
	for rank := range n {
		own := j.cfg
		own.Rank = rank
		j.start(fmt.Sprintf("rank %d of %d", rank, n), func(result *error) {
			var c *ranks.Comm
			if c, *result = ranks.Join(joining, &own); *result != nil {
				abandon()
				return
			}
			runRank(ctx, c, f, result)
		})
	}
	j.running.Wait()
	report(t, j.outcomes)
}

// AddNewcomer starts one more rank, which asks to be let into the job of c and
// then calls f. It returns at once: the ranks must still call Grow, or the test
// fails. Call it from a function that Run or AddNewcomer has called, with its ctx.
// Run waits for this rank too. A job of one must be Growable.
func AddNewcomer(ctx context.Context, c *ranks.Comm, f func(ctx context.Context, c *ranks.Comm) error) {
	j, ok := ctx.Value(jobKey{}).(*job)
	if !ok {
		panic("rankstest: AddNewcomer needs the context that Run gave its function")
	}
	cfg := j.cfg
	cfg.Newcomer, cfg.Addr, cfg.Rank, cfg.Size = true, c.Addr(), 0, 0
	j.start("a newcomer", func(result *error) {
		var joined *ranks.Comm
		if joined, *result = ranks.Join(override.With(ctx, settingsFor(ctx)), &cfg); *result == nil {
			runRank(ctx, joined, f, result)
		}
	})
}

// job is the ranks of one Run.
type job struct {
	cfg     ranks.Config
	running sync.WaitGroup

	mu       sync.Mutex
	outcomes []*outcome
}

type jobKey struct{}

type outcome struct {
	name string
	err  error
}

func (j *job) start(name string, run func(result *error)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	o := &outcome{name: name}
	j.outcomes = append(j.outcomes, o)
	j.running.Go(func() { run(&o.err) })
}

func settingsFor(ctx context.Context) override.Settings {
	settings := override.From(ctx)
	settings.DeadlockAfter = cmp.Or(settings.DeadlockAfter, deadlockAfter)
	settings.Hidden = true // or any "goclust status" on the machine would disturb a test that counts allocations
	return settings
}

// report leaves out the revocations if any rank has an error of its own, and else all but the first.
func report(t testing.TB, outcomes []*outcome) {
	t.Helper()
	isOwn := func(o *outcome) bool { return o.err != nil && !errors.Is(o.err, ranks.ErrRevoked) }
	explained := slices.ContainsFunc(outcomes, isOwn)
	for _, o := range outcomes {
		if isOwn(o) || o.err != nil && !explained {
			t.Errorf("%s: %v", o.name, o.err)
			explained = true
		}
	}
}

// runRank reports through a pointer, because t.FailNow and t.Skip end f's
// goroutine without a return.
func runRank(ctx context.Context, c *ranks.Comm, f func(context.Context, *ranks.Comm) error, result *error) {
	returned := false
	defer func() {
		switch {
		case !returned:
			c.Revoke(errors.New("its test function stopped"))
		case *result != nil:
			c.Revoke(*result)
		}
		err := c.Close(ctx)
		if returned && *result == nil && err != nil && !errors.Is(err, ranks.ErrClosed) && !errors.Is(err, ranks.ErrRevoked) {
			*result = fmt.Errorf("after the test function: %w", err)
		}
	}()
	*result = f(ctx, c)
	returned = true
}
