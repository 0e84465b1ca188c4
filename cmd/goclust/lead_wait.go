package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/hosts"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/cure"
)

const (
	// helpPeriod is how often rank 0 looks at a model that cannot run.
	helpPeriod = 100 * time.Millisecond
	// hopelessTime lets the group and the launcher catch up with each other, before rank 0 gives up.
	hopelessTime = 2 * time.Second
	// mostLoadPause is the longest time between two loads of a model that lacks room.
	mostLoadPause = time.Minute
)

// help says what may yet cure a model's failure, or is empty if nothing will. A name that no
// host has is more likely mistyped than on a machine that has yet to join.
func (l *lead) help(view hosts.View, failure error) string {
	var awaited []string
	if len(view.Awaited) > 0 {
		awaited = append(awaited, stall.List(view.Awaited))
	}
	if l.invite != "" && !errors.Is(failure, fs.ErrNotExist) {
		awaited = append(awaited, "a machine that runs "+l.invite)
	}
	return strings.Join(awaited, ", or for ")
}

// load calls try until the hosts have the model and room for it, or have not though no help was
// to come. The note ends each word of a wait.
func (l *lead) load(ctx context.Context, note string, try func() error) error {
	select {
	case <-l.briefed:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var said string
	for pause := time.Second; ; pause = min(2*pause, mostLoadPause) {
		before := l.tracker.View()
		err := try()
		if !errors.Is(err, engine.ErrNoRoom) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		help := func() string {
			if view := l.tracker.View(); view.Arrived.Equal(before.Arrived) {
				return l.help(view, err)
			}
			return "" // it has come
		}
		awaited := help()
		if awaited == "" && l.help(before, err) == "" && l.tracker.View().Arrived.Equal(before.Arrived) {
			return err
		}
		if news := fmt.Sprint(awaited, before.Arrived); awaited != "" && news != said {
			said, pause = news, time.Second
			log.Print(err)
			sayWaiting(awaited + note)
		}
		// Memory may also be freed, of which nobody gives word.
		for until := time.Now().Add(pause); time.Now().Before(until) && help() != ""; {
			if !wait(ctx, helpPeriod) {
				return context.Cause(ctx)
			}
		}
	}
}

func sayWaiting(help string) {
	log.Print("waiting for ", help)
	notifySupervisor("STATUS=waiting for " + help)
}

// outwait returns nil once failures does, or else their cause once nothing can cure any of them.
func (l *lead) outwait(ctx context.Context, failures func() []engine.Stats) error {
	var said string
	for hoped := time.Now(); ; {
		if err := l.group.Err(); err != nil {
			return err
		}
		failed, view := failures(), l.tracker.View()
		if failed == nil {
			return nil
		}
		help := l.help(view, failed[0].Err)
		needsRank := slices.ContainsFunc(failed, func(s engine.Stats) bool { return !s.Broken })
		mending := slices.ContainsFunc(failed, func(s engine.Stats) bool { return s.Recovering || s.AwaitsFile })
		switch {
		case mending || needsRank && view.Has(status.Loading):
			hoped = time.Now()
		case needsRank && help != "":
			hoped = time.Now()
			if help != said {
				said = help
				sayWaiting(help)
			}
		case time.Since(hoped) > hopelessTime:
			return withoutHope(failed[0].Err)
		}
		if !wait(ctx, helpPeriod) {
			return context.Cause(ctx)
		}
	}
}

// withoutHope replaces the engine's advice, which is for a process that goes on.
func withoutHope(failure error) error {
	if !errors.Is(failure, engine.ErrNoRoom) {
		return failure
	}
	problem, _ := cure.Of(failure)
	return fmt.Errorf("%s; no host is expected, so start again with more hosts or memory, or a smaller quantisation or context", problem)
}

// guard returns why the models can neither answer nor expect help, or nil once ctx has ended.
func (l *lead) guard(ctx context.Context, failures func() []engine.Stats) error {
	for wait(ctx, 5*helpPeriod) {
		if err := l.outwait(ctx, failures); ctx.Err() == nil && err != nil {
			return err
		}
	}
	return nil
}
