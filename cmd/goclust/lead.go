package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/hosts"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/sys/supervisor"
	"github.com/goclust/goclust/ranks"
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
			l.tracker.Follow(ctx, l.group, func(m ranks.Member) {
				log.Printf("host %s has joined, as rank %d", strings.Map(printable, m.Host), m.Rank)
			})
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
