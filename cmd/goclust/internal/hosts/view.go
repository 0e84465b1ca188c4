// Package hosts tells what each host of a serve or chat is doing. The group on rank 0 knows
// the ranks that are in the job, and the launcher, if there is one, the hosts that should be.
package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
)

const mostEvents = 64

// left is the one state of a rank that no host has.
const left status.State = "left"

// A host with several ranks is in the first of these that any of them is in.
var precedence = []status.State{status.Silent, status.Leaving, status.Loading, status.Working, status.Idle}

// A View is the hosts at one time. It is never changed in place, and holds nothing of hosts
// and ranks that its two sources have forgotten.
type View struct {
	status.Cluster
	// Awaited is the hosts that lack a rank, which the launcher will start.
	Awaited []string
	// Arrived is when a rank last came, and zero if none has since the start.
	Arrived time.Time

	ranks     map[int]status.State // by number, with those that are gone
	launched  map[string]bool      // the hosts that are, or were, the launcher's
	lastEvent int                  // of the launcher's
}

// Has reports whether any host is in a state.
func (v View) Has(state status.State) bool {
	return slices.ContainsFunc(v.Hosts, func(h status.Host) bool { return h.State == state })
}

// facts are what the sources say of one host.
type facts struct {
	listing       *launchrpc.Host
	present, gone []engine.RankState
}

func stateOf(r engine.RankState) status.State { return status.State(r.State) }

func isGone(state status.State) bool { return state == status.Lost || state == left }

// Next returns the view that follows v, given what the group and the launcher say now.
func (v View) Next(ranks []engine.RankState, launcher launchrpc.Hosts, now time.Time) View {
	next := View{Arrived: v.Arrived, ranks: map[int]status.State{}, launched: map[string]bool{}, lastEvent: v.lastEvent}
	names, byName := gather(ranks, launcher)
	var news []status.Event
	for _, e := range launcher.Events {
		if e.ID > v.lastEvent {
			news = append(news, status.Event{At: e.At, Host: e.Host, Text: e.Text})
			next.lastEvent = e.ID
		}
	}
	for _, r := range ranks {
		next.ranks[r.Member.Rank] = stateOf(r)
		if v.isNew(r) {
			next.Arrived = now
		}
		news = append(news, v.eventsOf(r, byName[r.Member.Host].listing != nil, now)...)
	}
	slices.SortStableFunc(news, func(a, b status.Event) int { return a.At.Compare(b.At) })
	next.Events = slices.Concat(v.Events, news)
	next.Events = next.Events[max(0, len(next.Events)-mostEvents):]

	for _, name := range names {
		f := byName[name]
		if !v.shows(name, f) {
			continue
		}
		next.Hosts = append(next.Hosts, v.host(name, f, now))
		next.launched[name] = f.listing != nil || v.launched[name] && len(f.present) > 0 && !slices.ContainsFunc(f.present, v.isNew)
		if f.lacksRank() {
			next.Awaited = append(next.Awaited, name)
		}
	}
	return next
}

// gather keeps the launcher's order. Other hosts follow by name, after rank 0's.
func gather(ranks []engine.RankState, launcher launchrpc.Hosts) (names []string, byName map[string]*facts) {
	byName = map[string]*facts{}
	for _, h := range launcher.Hosts {
		names, byName[h.Name] = append(names, h.Name), &facts{listing: &h}
	}
	for _, r := range ranks {
		f := cmp.Or(byName[r.Member.Host], new(facts))
		byName[r.Member.Host] = f
		if isGone(stateOf(r)) {
			f.gone = append(f.gone, r)
		} else {
			f.present = append(f.present, r)
		}
	}
	if len(names) == 0 && len(ranks) > 0 {
		names = append(names, ranks[0].Member.Host)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if byName[name].listing == nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, byName
}

// isNew is false of the ranks with which the job began.
func (v View) isNew(r engine.RankState) bool { return len(v.ranks) > 0 && v.ranks[r.Member.Rank] == "" }

func (v View) isNewlyLost(r engine.RankState) bool {
	return stateOf(r) == status.Lost && v.ranks[r.Member.Rank] != status.Lost
}

func (v View) find(name string) (_ status.Host, found bool) {
	i := slices.IndexFunc(v.Hosts, func(h status.Host) bool { return h.Name == name })
	if i < 0 {
		return status.Host{}, false
	}
	return v.Hosts[i], true
}

// shows is false of a host that has left, or has been taken off the launcher's list.
func (v View) shows(name string, f *facts) bool {
	if f.listing != nil || len(f.present) > 0 {
		return true
	}
	last := f.gone[len(f.gone)-1]
	_, shown := v.find(name)
	return !v.launched[name] && stateOf(last) == status.Lost && (shown || v.isNewlyLost(last))
}

func (v View) host(name string, f *facts, now time.Time) status.Host {
	before, _ := v.find(name)
	h := status.Host{Name: name, Ranks: []int{}, Losses: before.Losses, Returns: before.Returns}
	h.State, h.Why, h.Since = f.state()
	switch {
	case h.State == before.State:
		h.Since = before.Since
	case h.Since.Before(before.Since) || h.Since.IsZero(): // the source's time is of an earlier change
		h.Since = now
	}
	if f.listing != nil {
		h.RetryAt = f.listing.RetryAt
	}
	for _, r := range f.present {
		h.Ranks = append(h.Ranks, r.Member.Rank)
	}
	for _, r := range slices.Concat(f.gone, f.present) {
		if v.isNew(r) && h.Returns < h.Losses {
			h.Returns++
		}
		if v.isNewlyLost(r) {
			h.Losses++
		}
	}
	return h
}

// state believes the group about the ranks that it has, and the launcher about the rest.
func (f *facts) state() (_ status.State, why string, since time.Time) {
	l := cmp.Or(f.listing, &launchrpc.Host{State: launchrpc.Running})
	var last engine.RankState
	if len(f.gone) > 0 {
		last = f.gone[len(f.gone)-1]
	}
	switch {
	case len(f.present) > 0:
		r := slices.MinFunc(f.present, func(a, b engine.RankState) int {
			return slices.Index(precedence, stateOf(a)) - slices.Index(precedence, stateOf(b))
		})
		if l.State == launchrpc.Leaving && stateOf(r) != status.Silent {
			return status.Leaving, cmp.Or(l.Why, r.Why), l.Since
		}
		return stateOf(r), cmp.Or(r.Why, l.Why), r.Since
	case l.State != launchrpc.Running:
		return status.State(l.State), cmp.Or(l.Why, last.Why), l.Since
	case f.listing == nil || len(f.gone) > 0 && slices.Contains(l.Ranks, last.Member.Rank): // the launcher is yet to hear
		return status.Lost, cmp.Or(last.Why, "its rank has left the job"), last.Since
	}
	return status.Returning, "its rank is entering the job", time.Time{}
}

func (f *facts) lacksRank() bool {
	absent := func(rank int) bool {
		return !slices.ContainsFunc(f.present, func(r engine.RankState) bool { return r.Member.Rank == rank })
	}
	l := f.listing
	return l != nil && l.State != launchrpc.Leaving && (l.State != launchrpc.Running || l.Why != "" || slices.ContainsFunc(l.Ranks, absent))
}

// eventsOf leaves out the loading and working that all ranks go through after each change, and
// the coming and going that a launcher tells of itself.
func (v View) eventsOf(r engine.RankState, listed bool, now time.Time) (events []status.Event) {
	name := fmt.Sprintf("rank %d ", r.Member.Rank)
	add := func(text string) { events = append(events, status.Event{At: now, Host: r.Member.Host, Text: text}) }
	if v.isNew(r) && !listed {
		add(name + "joined")
	}
	switch before, state := v.ranks[r.Member.Rank], stateOf(r); {
	case state == before, state == left && (listed || v.launched[r.Member.Host]):
	case state == status.Lost && strings.HasPrefix(r.Why, name):
		add(r.Why)
	case state == status.Lost:
		add(name + "was lost")
	case state == left:
		add(name + "left")
	case state == status.Silent:
		add(name + "fell silent")
	case state == status.Leaving:
		add(name + "is handing over")
	case before == status.Silent:
		add(name + "answers again")
	}
	return events
}
