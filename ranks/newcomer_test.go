package ranks_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/ranks"
)

// found starts a job whose ranks the test drives itself, and returns them and
// the Config of a newcomer.
func found(t *testing.T, size int, cfg ranks.Config) ([]*ranks.Comm, ranks.Config) {
	return foundOn(t, size, cfg, ownHost)
}

func foundOn(t *testing.T, size int, cfg ranks.Config, host func(rank int) string) ([]*ranks.Comm, ranks.Config) {
	l := listen(t)
	cfg.Addr, cfg.Secret, cfg.Size = l.Addr().String(), "s", size
	ctx := override.With(t.Context(), override.Settings{Listener: l, Host: host, Hidden: true})
	comms := make([]*ranks.Comm, size)
	together(t, size, func(rank int) (err error) {
		own := cfg
		own.Rank = rank
		if comms[rank], err = ranks.Join(ctx, &own); err == nil {
			t.Cleanup(leaving(comms[rank]))
		}
		return err
	})
	return comms, ranks.Config{Newcomer: true, Addr: cfg.Addr, Secret: cfg.Secret}
}

func leaving(c *ranks.Comm) func() {
	return func() { _ = c.Leave(context.Background()) } // it may have closed
}

func together(t *testing.T, n int, f func(i int) error) {
	t.Helper()
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = f(i) })
	}
	wg.Wait()
	check(t, errs...)
}

// replaceAll calls Grow or Shrink on each of comms, and puts the results in their place.
func replaceAll(t *testing.T, comms []*ranks.Comm, call func(*ranks.Comm, context.Context) (*ranks.Comm, error)) {
	t.Helper()
	together(t, len(comms), func(i int) (err error) {
		comms[i], err = call(comms[i], t.Context())
		return err
	})
}

func allWork(t *testing.T, comms []*ranks.Comm, want ...int) {
	t.Helper()
	together(t, len(comms), func(i int) error { return works(t.Context(), comms[i], want...) })
}

// knock calls Join in the background, and returns what waits for it.
func knock(ctx context.Context, cfg ranks.Config) func() (*ranks.Comm, error) {
	var c *ranks.Comm
	var err error
	var wg sync.WaitGroup
	settings := override.From(ctx)
	settings.Hidden = true
	wg.Go(func() { c, err = ranks.Join(override.With(ctx, settings), &cfg) })
	return func() (*ranks.Comm, error) {
		wg.Wait()
		return c, err
	}
}

// letIn returns comms, grown by the one that has knocked.
func letIn(t *testing.T, comms []*ranks.Comm, joined func() (*ranks.Comm, error)) []*ranks.Comm {
	t.Helper()
	check(t, comms[0].AwaitNewcomer(t.Context()))
	replaceAll(t, comms, (*ranks.Comm).Grow)
	c, err := joined()
	check(t, err)
	return append(comms, c)
}

func TestUnfitNewcomerIsRefusedAlone(t *testing.T) {
	cfg := *onLink("tcp")
	cfg.LostAfter = time.Minute
	comms, fit := found(t, 2, cfg)
	for says, change := range map[string]func(*ranks.Config){
		"the same GOCLUST_SECRET":        func(cfg *ranks.Config) { cfg.Secret = "another" },
		"the same GOCLUST_LINKS":         func(cfg *ranks.Config) { cfg.Transport.Links = []string{"mux"} },
		"leave GOCLUST_LOST_AFTER unset": func(cfg *ranks.Config) { cfg.LostAfter = 8 * time.Second },
		"is for an anchored job":         func(cfg *ranks.Config) { cfg.Anchored = true },
	} {
		unfit := fit
		change(&unfit)
		_, err := knock(t.Context(), unfit)()
		check(t, expect(err, handshake.ErrRefused, says))
	}
	replaceAll(t, comms, (*ranks.Comm).Grow)
	allWork(t, comms, 0, 1)

	comms = letIn(t, comms, knock(t.Context(), fit)) // which takes the job's LostAfter
	t.Cleanup(leaving(comms[2]))
	allWork(t, comms, 0, 1, 2)
}

func TestNewcomerNeedsAnAddressAndNoNumber(t *testing.T) {
	_, noAddr := ranks.Join(t.Context(), &ranks.Config{Newcomer: true, Secret: "s"})
	_, numbered := ranks.Join(t.Context(), &ranks.Config{Newcomer: true, Size: 2})
	t.Setenv("GOCLUST_NEWCOMER", "perhaps")
	_, unclear := ranks.Join(t.Context(), nil)
	check(t, expect(noAddr, nil, "a newcomer needs", "GOCLUST_ADDR"), expect(numbered, nil, "leave Rank and Size"), expect(unclear, nil, "true or false"))
}

func TestJobOfOneGrowsWithoutAnAddress(t *testing.T) {
	c, err := ranks.Join(t.Context(), &ranks.Config{Growable: true, Secret: "s"})
	check(t, err)
	t.Cleanup(leaving(c))
	comms := letIn(t, []*ranks.Comm{c}, knock(t.Context(), ranks.Config{Newcomer: true, Addr: c.Addr(), Secret: "s"}))
	t.Cleanup(leaving(comms[1]))
	allWork(t, comms, 0, 1)
}

// Such a job's secret is mixed with its ID.
func TestJobOfASchedulerRefusesNewcomers(t *testing.T) {
	for name, value := range map[string]string{"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"} {
		t.Setenv(name, value)
	}
	l := listen(t)
	ctx, cancel := context.WithCancel(override.With(t.Context(), override.Settings{Listener: l}))
	founded := knock(ctx, ranks.Config{Addr: l.Addr().String(), Secret: "s"})
	_, err := knock(t.Context(), ranks.Config{Newcomer: true, Addr: l.Addr().String(), Secret: "s"})()
	cancel()
	_, ended := founded()
	check(t, expect(err, handshake.ErrRefused, "secret", "srun"), expect(ended, context.Canceled))
}

func TestRanksMustAgreeOnTheAnchor(t *testing.T) {
	l := listen(t)
	cfg := ranks.Config{Addr: l.Addr().String(), Secret: "s", Size: 2, Anchored: true}
	zero := visit(t.Context(), l, cfg)
	cfg.Rank, cfg.Anchored = 1, false
	check(t, expect(<-visit(t.Context(), nil, cfg), nil, "only one is Anchored"))
	cfg.Anchored = true
	check(t, <-visit(t.Context(), nil, cfg), <-zero)
}

func TestWaitingNewcomerSaysSoAndLearnsOfTheEnd(t *testing.T) {
	for _, end := range []func(*ranks.Comm, context.Context) error{(*ranks.Comm).Close, (*ranks.Comm).Leave} {
		comms, cfg := found(t, 2, ranks.Config{})
		log := make(warnings, 8)
		cfg.StallAfter, cfg.Logger = 50*time.Millisecond, log.logger()
		joined := knock(t.Context(), cfg)
		check(t, comms[1].AwaitNewcomer(t.Context()), expect(errors.New(<-log), nil, "Join has waited 50ms: this newcomer"))
		together(t, 2, func(rank int) error { return end(comms[rank], t.Context()) })
		_, err := joined()
		check(t, expect(err, ranks.ErrRankLost, "the job ended"))
	}
}

func TestNewcomerThatGivesUpDoesNoHarm(t *testing.T) {
	comms, cfg := found(t, 2, ranks.Config{})
	ctx, giveUp := context.WithCancel(t.Context())
	joined := knock(ctx, cfg)
	check(t, comms[0].AwaitNewcomer(t.Context()))
	giveUp()
	_, err := joined()
	check(t, expect(err, context.Canceled))
	replaceAll(t, comms, (*ranks.Comm).Grow)
	if comms[0].Size() == 3 { // the hub had yet to notice
		check(t, expect(await(t.Context(), comms[0], 2), ranks.ErrRankLost, "rank 2 ("))
		replaceAll(t, comms, (*ranks.Comm).Shrink)
	}
	allWork(t, comms, 0, 1)
}

func TestNewcomerFindsTheHubFromAnyRankAndFollowsIt(t *testing.T) {
	comms, cfg := found(t, 3, ranks.Config{})
	cfg.Addr = strings.Split(comms[0].Addr(), ",")[2]
	comms = letIn(t, comms, knock(t.Context(), cfg))
	t.Cleanup(leaving(comms[3]))

	cfg.Addr = strings.Split(comms[0].Addr(), ",")[0]
	joined := knock(t.Context(), cfg)
	check(t, comms[3].AwaitNewcomer(t.Context()), comms[0].Leave(t.Context()))
	comms = comms[1:]
	replaceAll(t, comms, (*ranks.Comm).Shrink)
	comms = letIn(t, comms, joined)
	t.Cleanup(leaving(comms[3]))
	allWork(t, comms, 1, 2, 3, 4)
}

func TestANewcomerTakesDeepBuffersFromTheJob(t *testing.T) {
	t.Parallel()
	comms, fit := found(t, 1, ranks.Config{DeepBuffers: true, Growable: true})
	fit.DeepBuffers = false
	comms = letIn(t, comms, knock(t.Context(), fit))
	t.Cleanup(leaving(comms[1]))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	for range 300 { // more than the usual buffers hold
		check(t, ranks.Send(ctx, comms[0], 1, 0, make([]byte, 32<<10)), ranks.Send(ctx, comms[1], 0, 0, make([]byte, 32<<10)))
	}
}
