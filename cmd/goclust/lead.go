package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/hosts"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/cure"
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
		defer context.AfterFunc(signalled, g.KeepRanks)()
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
	switch host, port, _ := net.SplitHostPort(accept); {
	case namesHost(host) && port != "0":
	case launcherClient() != nil:
		addr = os.Getenv(jobenv.Addr)
	default: // this rank's own addresses, with the port that outlasts a restart
		var candidates []string
		for _, own := range jobenv.SplitList(comm.Addr()) {
			host, _, _ = net.SplitHostPort(own)
			candidates = append(candidates, net.JoinHostPort(host, port))
		}
		addr = strings.Join(candidates, ",")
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
