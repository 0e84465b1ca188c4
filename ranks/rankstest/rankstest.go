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
// cfg may be nil; its Hosts, Addr, Secret, Rank and Size are ignored.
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

	var shared ranks.Config
	if cfg != nil {
		shared = *cfg
	}
	shared.Addr, shared.Secret, shared.Size = listener.Addr().String(), rand.Text(), n
	errs := make([]error, n)
	settings := override.From(t.Context())
	settings.Listener, settings.DeadlockAfter = listener, cmp.Or(settings.DeadlockAfter, deadlockAfter)
	settings.Hidden = true // or any "goclust status" on the machine would disturb a test that counts allocations
	joining, abandon := context.WithCancel(override.With(t.Context(), settings))
	defer abandon()
	var wg sync.WaitGroup
	for rank := range n {
		own := shared
		own.Rank = rank
		wg.Go(func() {
			c, err := ranks.Join(joining, &own)
			errs[rank] = err
			if err != nil {
				abandon()
				return
			}
			runRank(t.Context(), c, f, &errs[rank])
		})
	}
	wg.Wait()
	report(t, errs)
}

// report leaves out the revocations if any rank has an error of its own, and else all but the first.
func report(t testing.TB, errs []error) {
	t.Helper()
	isOwn := func(err error) bool { return err != nil && !errors.Is(err, ranks.ErrRevoked) }
	explained := slices.ContainsFunc(errs, isOwn)
	for rank, err := range errs {
		if isOwn(err) || err != nil && !explained {
			t.Errorf("rank %d of %d: %v", rank, len(errs), err)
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
