package launch

import (
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/cure"
)

const (
	// settleTime is how long after a rank's exit that of rank 0 may explain it.
	settleTime = 500 * time.Millisecond
	// reapTime is how long past its due a killed process is waited for. One that is
	// stuck in the kernel must not keep its slot empty.
	reapTime = 10 * time.Second
	// seatUnits, with the time of a login, is how long a newcomer may wait to be let in.
	seatUnits = 120
)

// keptHost is a host that is listed, or still has something of the job's.
type keptHost struct {
	hostfile.Host
	local   bool
	want    int  // how many ranks; 0 once it is no longer listed
	counted bool // want comes from Healing.Count

	agents     []*agentRun // those that have not been dropped
	procs      []*process  // those that live, or whose end has yet to be settled
	tried      bool        // in this epoch
	hasRun     bool
	littered   bool // an agent that was lost may have left processes there
	litteredAt time.Time

	failures     int
	blamed       bool // for a failure since its last try, so that ranks that die together count once
	workingSince time.Time
	awaySince    time.Time
	retryAt      time.Time

	problem     error  // why it lacks ranks
	said        string // the last of its problems that was logged
	toldLeftOut bool   // since it last got a rank in
	state       string
	since       time.Time
}

// pending returns the agent that has yet to start its processes, of which a host has at most one.
func (h *keptHost) pending() *agentRun {
	if i := slices.IndexFunc(h.agents, func(a *agentRun) bool { return !a.started }); i >= 0 {
		return h.agents[i]
	}
	return nil
}

func (h *keptHost) isReady() bool {
	a := h.pending()
	return a != nil && a.ready && h.want > 0 && a.share.Count > 0
}

func (h *keptHost) emptySlots() (slots []int) {
	taken := make([]bool, h.want)
	for _, p := range h.procs {
		if p.slot < h.want {
			taken[p.slot] = true
		}
	}
	for slot := range h.want {
		if !taken[slot] {
			slots = append(slots, slot)
		}
	}
	return slots
}

// steady reports whether rank 0 looks set to go on. While it does not, the ends
// of other ranks are no fault of their hosts, and newcomers would come in vain.
func (k *keeper) steady() bool {
	e, overdue := k.epoch, k.job.LostAfter/2
	return !e.closing && !e.leader.leaving && e.leader.silence.Silent() < overdue && (e.pulse == nil || e.pulse.Silent() < overdue) &&
		!k.meetingBroke()
}

// mend brings each host of a running job a step closer to the ranks that it should have.
func (k *keeper) mend() {
	steady := k.steady()
	for _, h := range k.hosts {
		for _, p := range slices.Clone(h.procs) {
			k.tend(p, steady)
		}
		for _, a := range slices.Clone(h.agents) {
			if a.started && k.now.Sub(a.idleSince) > reapTime && len(a.live()) == 0 {
				k.drop(a)
			}
		}
		if !h.workingSince.IsZero() && k.policy.Forgives(k.now.Sub(h.workingSince)) {
			h.failures = 0
		}
		if steady {
			k.fill(h)
		}
	}
}

func (k *keeper) tend(p *process, steady bool) {
	switch {
	case p.gone:
		if steady && !k.now.Before(p.settleAt) {
			k.settle(p)
		}
	case !p.deadline.IsZero() && k.now.After(p.deadline):
		p.err = fmt.Errorf("%s did not end when it was killed", p.name())
		k.ended(p, nil)
	case p.removed || p.dismissed:
	case p.slot >= p.agent.owner.want:
		p.removed, p.deadline = true, k.now.Add(k.healing.Drain+reapTime)
		k.send(p.agent, protocol.Order{HandOver: &protocol.Dismissal{Ranks: []int{p.id}}})
	case p.rank == unseated && !k.epoch.ready.IsZero(): // until then rank 0 may be busy with its first load
		limit := k.job.loginTime() + seatUnits*time.Duration(k.policy)
		if k.now.Sub(p.started) > limit && k.now.Sub(k.epoch.ready) > limit {
			p.err = cure.Add(fmt.Errorf("%s was not let in within %v", p.name(), limit), "check that it can reach rank 0, and that the program calls Grow")
			k.dismiss(p)
		}
	}
}

// dismiss has a process killed, and spares the wait for its host if that is silent.
func (k *keeper) dismiss(p *process) {
	p.dismissed, p.deadline = true, k.now.Add(reapTime)
	p.agent.silence.LostByOthers()
	k.send(p.agent, protocol.Order{Dismiss: &protocol.Dismissal{Ranks: []int{p.id}}})
}

// settle frees the slot of a process that has ended.
func (k *keeper) settle(p *process) {
	h := p.agent.owner
	h.procs = slices.DeleteFunc(h.procs, func(other *process) bool { return other == p })
	switch wanted := !p.removed && p.slot < h.want; {
	case wanted && p.left:
		k.excuse(h, p)
	case wanted:
		k.blame(h, p.err)
	case p.rank != unseated:
		k.say(h.Name, "%v", p.err)
	}
}

// excuse starts a rank that has left again after the shortest wait, and holds nothing against its host.
func (k *keeper) excuse(h *keptHost, p *process) {
	h.problem = p.err
	if soonest := k.now.Add(time.Duration(k.policy)); h.retryAt.Before(soonest) {
		h.retryAt = soonest
	}
	if k.healing.File == "" || p.agent.leaving {
		k.say(h.Name, "%v, and will be started again", p.err)
	} else {
		k.say(h.Name, "%v, and will be started again; to keep it away, take it out of the host file", p.err)
	}
}

// fill starts newcomers in a host's empty slots.
func (k *keeper) fill(h *keptHost) {
	slots, a := h.emptySlots(), h.pending()
	switch {
	case h.want == 0:
	case a == nil:
		uncounted := k.healing.Count != nil && !h.counted
		if (len(slots) > 0 || uncounted) && !k.now.Before(h.retryAt) {
			k.launch(h, slots, false)
		}
	case !a.ready:
	case a.share.Count == 0 || slices.Max(a.healing.Slots) >= h.want: // the list has changed since its login
		k.drop(a)
	default:
		k.start(a, protocol.Numbering{First: 1, Newcomers: true})
	}
}

// blame counts a failure against a host, and leaves it out accordingly.
func (k *keeper) blame(h *keptHost, err error) {
	h.problem, h.awaySince = err, time.Time{}
	if h.blamed {
		k.sayOnce(h, "%v", err)
		return
	}
	var worked, wait time.Duration
	if !h.workingSince.IsZero() {
		worked = k.now.Sub(h.workingSince)
	}
	h.failures, wait = k.policy.Failed(h.failures, worked)
	h.blamed, h.workingSince, h.retryAt = true, time.Time{}, k.now.Add(wait)
	if k.epoch.first && k.epoch.phase == gathering {
		return // the start says it, once it knows whether it goes ahead
	}
	k.sayOnce(h, "%v", err)
	// A host that never gets a rank in would say this at every try.
	if h.failures > 1 && !h.toldLeftOut {
		h.toldLeftOut = true
		k.say(h.Name, "host %s has failed %d times in a row, so it is left out for %v, and for longer if it fails again; SIGHUP tries it at once",
			h.Name, h.failures, wait)
	}
}

// noteAway sets the next try of a host that did not answer the one begun then.
func (k *keeper) noteAway(h *keptHost, begun time.Time, err error) {
	h.problem = err
	if h.awaySince.IsZero() {
		h.awaySince = k.now
		if !k.epoch.first || k.epoch.phase != gathering {
			k.sayOnce(h, "waiting for %v", err)
		}
	}
	h.retryAt = begun.Add(k.policy.Away(k.now.Sub(h.awaySince)))
}

// forgetRemoved lets go of the hosts that are no longer listed, once nothing of the job's is left there.
func (k *keeper) forgetRemoved() {
	for _, h := range k.hosts {
		a := h.pending()
		switch {
		case h.want > 0:
		case a != nil && (a.ready || a.share.Count > 0):
			k.drop(a)
		case a == nil && h.littered && k.epoch.phase == running:
			k.launch(h, nil, false) // every agent begins by ending what earlier ones left
		}
	}
	k.hosts = slices.DeleteFunc(k.hosts, func(h *keptHost) bool {
		return h.want == 0 && len(h.agents) == 0 && len(h.procs) == 0 && !h.littered
	})
}
