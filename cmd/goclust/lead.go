package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/hosts"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/supervisor"
	"github.com/goclust/goclust/ranks"
)

const (
	// helpPeriod is how often rank 0 looks at a model that cannot run.
	helpPeriod = 100 * time.Millisecond
	// hopelessTime lets the group and the launcher catch up with each other, before rank 0 gives up.
	hopelessTime = 2 * time.Second
	// mostLoadPause is the longest time between two loads of a model that lacks room.
	mostLoadPause = time.Minute
)

// A lead is rank 0's part in serve and chat. It follows the hosts, and waits for those that a model needs.
type lead struct {
	c       *cli.Context
	comm    *ranks.Comm // as it was at the start
	tracker *hosts.Tracker
	invite  string        // the command with which a machine joins, if any may
	briefed chan struct{} // closed once the launcher has told of its hosts, or will not
	// speaksForLauncher is set while this rank has the terminal's keys, and so prints the launcher's events.
	speaksForLauncher atomic.Bool

	group  *engine.Group
	formed chan struct{} // closed once that is set
}

// newLead tells of the hosts until stop is called.
func newLead(c *cli.Context, comm *ranks.Comm) (_ *lead, stop func()) {
	l := &lead{c: c, comm: comm, tracker: hosts.NewTracker(comm), invite: joinCommandLine(c, comm), briefed: make(chan struct{}), formed: make(chan struct{})}
	withdraw := status.Publish(l.cluster)
	ctx, cancel := context.WithCancel(c.Context)
	var watching sync.WaitGroup
	watching.Go(func() {
		brief, last := sync.OnceFunc(func() { close(l.briefed) }), 0
		launcherClient().WatchHosts(ctx, func(picture launchrpc.Hosts) {
			l.tracker.Hear(picture)
			brief()
			for _, e := range picture.Events {
				if e.ID > last && l.speaksForLauncher.Load() {
					log.Print(e.Text)
				}
				last = max(last, e.ID)
			}
		})
		l.tracker.Hear(launchrpc.Hosts{}) // a launcher that is gone starts no more ranks
		brief()
	})
	watching.Go(func() {
		select {
		case <-l.formed:
			l.tracker.Follow(ctx, l.group)
		case <-ctx.Done():
		}
	})
	return l, func() {
		withdraw()
		cancel()
		watching.Wait()
	}
}

func (l *lead) cluster() status.Cluster { return l.tracker.View().Cluster }

// run forms the group, and closes it after work. Once signalled has ended its ranks stay as
// they are, since the signal that ends a job reaches them all.
func (l *lead) run(signalled context.Context, work func() error) error {
	return inGroup(l.c.Context, l.c, l.comm, func(g *engine.Group) error {
		l.group = g
		close(l.formed)
		if l.invite != "" {
			fmt.Fprintf(l.c.App.ErrWriter, "to add a machine that has this one's secret, run there: %s\n", l.invite)
		}
		return work()
	})
}

// joinCommandLine is empty without --accept.
func joinCommandLine(c *cli.Context, comm *ranks.Comm) string {
	accept, _ := acceptAddress(c) // it has been checked
	if accept == "" {
		return ""
	}
	addr := accept
	if host, port, _ := net.SplitHostPort(accept); namesHost(host) && port != "0" {
		addr = accept
	}
	if strings.Contains(addr, "[") { // which a shell would expand
		addr = "'" + addr + "'"
	}
	return "goclust join " + addr
}

// ready tells whoever started rank 0 that it answers.
func (l *lead) ready(text string) {
	launcherClient().Ready(l.c.Context, text)
	notifySupervisor("READY=1\nSTATUS=" + text)
}

// notifySupervisor leaves that to goclust's launcher, if there is one.
func notifySupervisor(state string) {
	if launcherClient() == nil {
		supervisor.Notify(state)
	}
}

// help says what may yet give a model room, or is empty if nothing will.
func (l *lead) help(view hosts.View) string {
	var awaited []string
	if len(view.Awaited) > 0 {
		awaited = append(awaited, stall.List(view.Awaited))
	}
	if l.invite != "" {
		awaited = append(awaited, "a machine that runs "+l.invite)
	}
	return strings.Join(awaited, ", or for ")
}

// load calls try until the model fits, or has failed to though no help was to come. The note ends each word of a wait.
func (l *lead) load(ctx context.Context, note string, try func() error) error {
	var said string
	for pause := time.Second; ; pause = min(2*pause, mostLoadPause) {
		before := l.tracker.View()
		err := try()
		if !errors.Is(err, engine.ErrNoRoom) {
			return err
		}
		select {
		case <-l.briefed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		view := l.tracker.View()
		help := l.help(view)
		if help == "" && l.help(before) == "" && view.Arrived.Equal(before.Arrived) {
			return err
		}
		if news := fmt.Sprint(help, before.Arrived); help != "" && news != said {
			said, pause = news, time.Second
			log.Print(err)
			sayWaiting(help + note)
		}
		// Memory may also be freed, of which nobody gives word.
		for until := time.Now().Add(pause); time.Now().Before(until) && l.help(view) != "" && view.Arrived.Equal(before.Arrived); view = l.tracker.View() {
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
		help := l.help(view)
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
			return failed[0].Err
		}
		if !wait(ctx, helpPeriod) {
			return context.Cause(ctx)
		}
	}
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
