package launch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/cure"
)

// answerWait is how long a start waits, once one host is ready, for another that shows no sign of life.
const answerWait = 3 * time.Second

var errNoStart = errors.New("no host could start the job")

// gatherAgain begins an epoch.
func (k *keeper) gatherAgain(first bool) {
	k.epoch = &epoch{
		first: first, secret: cmp.Or(k.healing.Secret, rand.Text()), began: k.now,
		seats: make(map[int]*process), missed: make(map[int]string), firstEnd: newFirstEnd(),
	}
	for _, h := range k.hosts {
		h.procs, h.tried, h.workingSince = nil, false, time.Time{}
	}
	if k.file.pinned { // rank 0's host is free to go now
		k.follow(k.file.hosts)
	}
}

// gather logs in to each host once, and starts the job when all have that are going
// to. After the first start that begins with rank 0's host, for as long as it takes.
func (k *keeper) gather() {
	e, leader := k.epoch, k.hosts[0]
	if len(leader.agents) == 0 && (!e.first || !leader.tried) && !k.now.Before(k.restartAt) {
		slots := leader.emptySlots()
		if k.now.Before(leader.retryAt) { // for a failure of its other ranks
			slots = slots[:1]
		}
		k.launch(leader, slots, true)
	}
	if !e.first && !leader.isReady() {
		return
	}
	for _, h := range k.hosts[1:] {
		if h.want > 0 && !h.tried && !k.now.Before(h.retryAt) {
			k.launch(h, h.emptySlots(), false)
		}
	}

	firstReady := slices.IndexFunc(k.hosts, (*keptHost).isReady)
	if firstReady >= 0 && e.firstReady.IsZero() {
		e.firstReady = k.now
	}
	var awaited []*host
	for _, h := range k.hosts {
		if a := h.pending(); a != nil && h.want > 0 && !a.ready && (firstReady < 0 || !k.seemsOff(a)) {
			awaited = append(awaited, a.host)
		}
	}
	switch {
	case len(awaited) > 0:
		if text := copyingNotice(awaited); text != "" && !e.toldOfCopying && k.now.Sub(e.began) > noticeTime {
			e.toldOfCopying = true
			k.say("", "%s", text)
		}
	case firstReady < 0:
		k.giveUpStart()
	case firstReady > 0:
		k.leaveOutSilent()
		k.standIn(k.hosts[firstReady])
	default:
		k.leaveOutSilent()
		k.startJob()
	}
}

func (k *keeper) seemsOff(a *agentRun) bool {
	return !a.local && !a.loggedIn.Load() && !a.answers.Load() && k.now.Sub(a.begun) > answerWait && k.now.Sub(k.epoch.firstReady) > answerWait
}

// leaveOutSilent gives up the logins that are still waiting for a sign of life.
func (k *keeper) leaveOutSilent() {
	for _, h := range k.hosts {
		if a := h.pending(); a != nil && !a.ready {
			err := &cure.Error{Err: fmt.Errorf("no answer in %v", answerWait), Cure: sshCure(h.Host, "")}
			k.lose(a, &HostError{h.Name, loginError{err, true}})
		}
	}
}

// standIn gives rank 0 to h, since the first host has not started.
func (k *keeper) standIn(h *keptHost) {
	first := k.hosts[0]
	if k.displaced == nil && !first.awaySince.IsZero() {
		k.displaced = first
	}
	if !namesHost(k.healing.Accept) {
		k.makeLeader(h)
		k.gather()
	} else if !k.awaitDisplaced(fmt.Errorf("--accept %s ties rank 0 to one host", k.healing.Accept)) {
		k.abort(cmp.Or(first.problem, errNoStart))
	}
}

// awaitDisplaced gives rank 0 back to the first host, which may alone have the addresses
// and files that it needs. It reports whether there is one to wait for.
func (k *keeper) awaitDisplaced(why error) bool {
	first := k.displaced
	if first == nil || first.want == 0 || !k.mayRestart() {
		return false
	}
	k.displaced = nil
	k.say("", "%v", why)
	k.say(first.Name, "the job waits for %s, which is listed first%s", first.Name, k.howToMove())
	k.end(why, true)
	k.makeLeader(first)
	for _, h := range k.hosts {
		h.awaySince = time.Time{} // so that each is named, if the start has not done that
	}
	return true
}

// howToMove ends a line that tells of a wait for rank 0's host.
func (k *keeper) howToMove() string {
	if k.healing.File == "" || len(k.hosts) < 2 {
		return ""
	}
	return "; if it is gone for good, take it out of the host file"
}

// makeLeader gives rank 0 to h before the job starts. Both hosts need a new agent,
// since only rank 0's opens the job's port and is sent its keys.
func (k *keeper) makeLeader(h *keptHost) {
	for _, changed := range []*keptHost{k.hosts[0], h} {
		if a := changed.pending(); a != nil {
			k.drop(a)
			changed.tried = false
		}
	}
	h.tried, k.restartAt = false, time.Time{}
	k.hosts = slices.Insert(slices.DeleteFunc(k.hosts, func(other *keptHost) bool { return other == h }), 0, h)
}

// giveUpStart ends a first start at which no host could run a rank.
func (k *keeper) giveUpStart() {
	failed := slices.DeleteFunc(slices.Clone(k.hosts), func(h *keptHost) bool { return h.problem == nil })
	if len(failed) == 0 {
		k.abort(errNoStart)
		return
	}
	for _, h := range failed[1:] {
		k.say(h.Name, "%v", h.problem)
	}
	err := failed[0].problem
	if len(failed) > 1 {
		err = fmt.Errorf("none of the %d hosts could start the job: %w", len(failed), err)
	}
	k.abort(err)
}

func (k *keeper) startJob() {
	e, leader := k.epoch, k.hosts[0]
	var agents []*agentRun
	size := 0
	for _, h := range k.hosts {
		if h.isReady() {
			agents = append(agents, h.pending())
			size += h.pending().share.Count
		} else if e.first && h.problem != nil && h.want > 0 {
			k.sayOnce(h, "the job starts without %v", h.problem)
		}
	}
	if first := k.job.Shares[0].Host; e.first && leader.Key() != first.Key() {
		k.say(leader.Name, "rank 0 runs on %s in place of %s, and stays there", leader.Name, first.Name)
	} else if !e.first {
		k.say(leader.Name, "the job starts again, with rank 0 on %s", leader.Name)
	}
	e.phase, e.leader, e.began = running, agents[0], k.now
	first := 0
	for _, a := range agents {
		k.start(a, protocol.Numbering{First: first, Size: size})
		first += a.share.Count
	}
	if !e.first {
		k.send(e.leader, protocol.Order{Window: new(k.stdio.window())})
	}
	before, after := k.fed, make(chan struct{})
	k.fed = after
	k.tasks.Go(func() {
		defer close(after)
		<-before
		k.stdio.feed(e.leader.ctx, e.leader.session.Stdin)
	})
	if !k.healing.SaysReady {
		k.becomeReady("running")
	}
}

// failedToStart deals with an agent that ended before it had any process.
func (k *keeper) failedToStart(a *agentRun, err error) {
	h, e := a.owner, k.epoch
	if _, named := errors.AsType[*HostError](err); !named {
		err = &HostError{h.Name, err}
	}
	login, atLogin := errors.AsType[loginError](err)
	restarting := a.leads && !e.first
	switch {
	case h.want == 0:
		h.littered = false // one try is all that a host gets that is no longer listed
	case a.leads && e.first && a.refused:
		// Moving rank 0 on is for a host that is off, and would only hide this.
		if !k.awaitDisplaced(err) {
			k.abort(err)
		}
	case login.away:
		k.noteAway(h, a.begun, err)
		if restarting {
			k.restartAt = h.retryAt
		}
	case !restarting:
		k.blame(h, err)
	default:
		k.failedToRestart(h, err, a.refused || atLogin || errors.Is(err, errReplaced))
	}
}

// failedToRestart is for rank 0's host, which has answered. Waiting is no cure for a lasting failure.
func (k *keeper) failedToRestart(h *keptHost, err error, lasting bool) {
	h.problem, h.awaySince = err, time.Time{}
	k.sayOnce(h, "%v", err)
	if !lasting {
		k.countOutage(0)
	} else if last := k.countCrash(err, 0); last != nil {
		k.abort(last)
	}
}
