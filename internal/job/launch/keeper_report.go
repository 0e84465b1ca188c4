package launch

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/sys/plural"
	"github.com/goclust/goclust/internal/sys/supervisor"
)

// journal is what a keeper has said.
type journal struct {
	lines     chan string // on their way to stderr
	events    []launchrpc.Event
	count     int
	published int    // count, as of the last picture
	status    string // the last that a service manager was sent
	stopping  bool
}

// picture is a keeper's view of its hosts at one time. It is never changed.
type picture struct {
	hosts    launchrpc.Hosts
	replaced chan struct{}
}

// openLog keeps a stderr that nobody reads from holding up the keeper.
func (k *keeper) openLog() {
	const backlog = 4096
	k.log.lines = make(chan string, backlog)
	k.tasks.Go(func() {
		for line := range k.log.lines {
			k.stdio.notice("%s", line)
		}
	})
}

// say logs an event of a host, or with none, of the job.
func (k *keeper) say(host, format string, args ...any) {
	log, text := &k.log, fmt.Sprintf(format, args...)
	log.count++
	log.events = append(log.events[max(0, len(log.events)+1-launchrpc.MaxEvents):], launchrpc.Event{ID: log.count, At: k.now, Host: host, Text: text})
	if k.stdio.grabbed.Load() {
		return // it would break into the line being typed, so rank 0 shows it
	}
	select {
	case log.lines <- text:
	default:
	}
}

// sayOnce logs a host's problem, unless that is the one last logged.
func (k *keeper) sayOnce(h *keptHost, format string, problem error) {
	if h.said != problem.Error() {
		h.said = problem.Error()
		k.say(h.Name, format, problem)
	}
}

// describe returns what the host is doing, with no Since.
func (k *keeper) describe(h *keptHost) launchrpc.Host {
	d := launchrpc.Host{Name: h.Name, State: launchrpc.Lost, Failures: h.failures}
	if h.problem != nil {
		d.Why = strings.TrimPrefix(h.problem.Error(), "host "+h.Name+": ")
	} else if k.epoch.phase == gathering && h != k.hosts[0] {
		d.Why = "the job has yet to start on " + k.hosts[0].Name
	}
	if h.failures > 0 && h.awaySince.IsZero() && k.now.Before(h.retryAt) {
		d.RetryAt = h.retryAt
	}
	a := h.pending()
	// A host that has not been seen to fail is given the benefit of the doubt.
	returning := a != nil && h.want > 0 && (a.loggedIn.Load() || h.problem == nil)
	staying := false
	for _, p := range h.procs {
		switch {
		case p.gone:
			d.Why = p.err.Error()
		case p.dismissed && !p.removed && !p.agent.leaving:
			d.Why = "the job has gone on without " + p.name()
		case p.rank == unseated:
			returning = returning || !p.removed
		default:
			d.Ranks = append(d.Ranks, p.rank)
			staying = staying || !p.removed && !p.agent.leaving
		}
	}
	switch {
	case h.want == 0:
		d.State, d.Why = launchrpc.Leaving, "it is no longer listed"
	case returning:
		d.State = launchrpc.Returning
	case staying:
		d.State = launchrpc.Running
	case len(d.Ranks) > 0:
		d.State, d.Why = launchrpc.Leaving, "it was told to hand over"
	}
	return d
}

// merge is for two logins of one name, as with two ports. Ranks know their host only by its name.
func merge(a, b launchrpc.Host) launchrpc.Host {
	order := []string{launchrpc.Returning, launchrpc.Running, launchrpc.Leaving, launchrpc.Lost}
	if slices.Index(order, b.State) < slices.Index(order, a.State) {
		a, b = b, a
	}
	a.Ranks = append(a.Ranks, b.Ranks...)
	if b.State != launchrpc.Leaving {
		a.Why, a.RetryAt = cmp.Or(a.Why, b.Why), cmp.Or(a.RetryAt, b.RetryAt)
	}
	return a
}

// publish replaces the picture, if it has changed.
func (k *keeper) publish() {
	var hosts []launchrpc.Host
	named := make(map[string]int, len(k.hosts))
	for _, h := range k.hosts {
		if h.want == 0 && len(h.procs) == 0 {
			continue
		}
		d := k.describe(h)
		if d.State != h.state {
			h.state, h.since = d.State, k.now
		}
		d.Since = h.since
		if i, seen := named[h.Name]; seen {
			hosts[i] = merge(hosts[i], d)
		} else {
			named[h.Name], hosts = len(hosts), append(hosts, d)
		}
	}
	old := k.picture.Load()
	if old != nil && k.log.published == k.log.count && reflect.DeepEqual(old.hosts.Hosts, hosts) {
		return
	}
	k.log.published = k.log.count
	k.picture.Store(&picture{launchrpc.Hosts{Hosts: hosts, Events: slices.Clone(k.log.events)}, make(chan struct{})})
	if old != nil {
		close(old.replaced)
	}
	if text := k.statusText(); text != k.log.status && !k.log.stopping {
		k.log.status = text
		supervisor.Notify(statusLine(text))
	}
}

// statusText sums the job up in one line.
func (k *keeper) statusText() string {
	e, leader := k.epoch, k.hosts[0]
	switch {
	case e.phase == gathering && e.first:
		return "logging in to the hosts"
	case e.phase == gathering && leader.problem != nil:
		return fmt.Sprintf("waiting to start again on %s: %v", leader.Name, leader.problem)
	case e.phase == gathering, e.again:
		return "starting again on " + leader.Name
	case e.phase != running:
		return "stopping"
	}
	listed, working := 0, 0
	for _, h := range k.hosts {
		if h.want > 0 {
			listed++
			if slices.ContainsFunc(h.procs, (*process).isMember) {
				working++
			}
		}
	}
	text := e.readyText
	if e.ready.IsZero() {
		text = "starting"
	}
	return fmt.Sprintf("%s; ranks on %d of %s", text, working, plural.Of(listed, "host"))
}
