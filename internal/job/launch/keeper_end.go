package launch

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/internal/sys/supervisor"
)

const (
	// maxCrashes of rank 0 in a row end the launcher, so that whoever started it can act.
	maxCrashes = 5
	// goCrash is the status of a Go program that panics. It also means a wrong command
	// line, which a program finds out before it is ready.
	goCrash = 2
)

// outcome is how an epoch ends.
type outcome struct {
	err         error
	again       bool // another follows
	interrupted bool // err is a request to stop, which rank 0 may meet by succeeding

	termAt, killAt time.Time // zero once the signal has been sent
	killed         time.Time
}

// takePulse finds out whether rank 0 has frozen.
func (k *keeper) takePulse() {
	e := k.epoch
	if e.pulse == nil {
		return
	}
	if e.leader.silence.Silent() > k.job.LostAfter/2 {
		e.pulse.Heard() // it is the host that is silent, and its own watch decides
	}
	if state, _ := e.pulse.Check(); state == outage.Lost {
		k.rankZeroFroze()
	}
}

func (k *keeper) rankZeroFroze() {
	if p := k.epoch.seats[0]; p != nil {
		k.crashed(cure.Add(fmt.Errorf("%s stopped answering", p.name()), "if its host is only slow, raise %s", jobenv.LostAfter))
	}
}

// noteBrokenMeeting is called when a rank ends, and when rank 0 begins to wait for the others.
func (k *keeper) noteBrokenMeeting() {
	if e := k.epoch; e.culprit != nil && e.meeting > 0 {
		e.brokenAt = k.now
	}
}

// meetingBroke reports whether rank 0 is about to fail because another rank ended
// before all had met. The news may have come just too late for that, so it does not last.
func (k *keeper) meetingBroke() bool {
	e := k.epoch
	return k.now.Sub(e.brokenAt) < suspicionTime && (e.ready.IsZero() || !k.healing.SaysReady)
}

// rankZeroEnded decides what becomes of the job. Exit is nil if the rank was lost with its agent.
func (k *keeper) rankZeroEnded(p *process, exit *protocol.Exit) {
	e, a := k.epoch, p.agent
	switch {
	case e.phase != running:
		if e.interrupted && exit != nil && exit.Status == 0 {
			e.err = nil
		}
	case a.refused && e.first:
		k.end(p.err, false)
	case a.refused:
		k.crashed(p.err)
	case a.leaving:
		k.leaderLost(fmt.Errorf("%s has ended, since its host is shutting down or its agent was signalled", p.name()))
	case exit == nil:
		k.leaderLost(p.err)
	case exit.Status == 0:
		k.end(nil, false)
	case k.meetingBroke() && k.mayRestart():
		k.restartWithoutCulprit("the ranks had not met yet")
	case exit.Status == jobenv.ExitPeerFailed && e.culprit != nil && e.culprit.atFault && k.now.Sub(e.culprit.settleAt) < suspicionTime && k.mayRestart():
		k.restartWithoutCulprit("rank 0 could not go on without it")
	case exit.Status == jobenv.ExitPeerFailed:
		k.crashed(&RankError{0, a.owner.Name, errors.New("lost touch with other ranks, and could not go on"), 1})
	case exit.Signal != "", exit.Status == goCrash && k.healing.SaysReady && !e.ready.IsZero():
		k.crashed(p.err)
	case exit.Status != goCrash && k.awaitDisplaced(p.err):
	default:
		k.end(p.err, false)
	}
}

// restartWithoutCulprit holds nothing against rank 0. If this goes on, the culprit's
// host is soon left out for long enough to miss the start.
func (k *keeper) restartWithoutCulprit(why string) {
	culprit := k.epoch.culprit
	k.blame(culprit.agent.owner, culprit.err)
	k.say("", "%s, so the job is started again", why)
	k.end(culprit.err, true)
}

// mayRestart reports whether a new rank 0 is wanted, and could begin where the old one did.
func (k *keeper) mayRestart() bool {
	return (!k.healing.Once || k.epoch.ready.IsZero()) && !k.stdio.replay.overflow.Load() && k.now.Sub(k.quitAt) > suspicionTime
}

// leaderLost follows the loss of rank 0's host, which is waited for however often that happens.
func (k *keeper) leaderLost(err error) {
	again := k.mayRestart()
	if h := k.hosts[0]; again {
		h.problem = err
		k.say(h.Name, "%v", err)
		switch wait := k.countOutage(k.now.Sub(k.epoch.began)); {
		case k.file.pinned: // it is not waited for
		case k.outages > 1:
			k.say(h.Name, "host %s has failed %d times in a row, so the job waits %v before it is started again there; SIGHUP tries it at once", h.Name, k.outages, wait)
		default:
			k.say(h.Name, "the job is started again when %s answers%s", h.Name, k.howToMove())
		}
	}
	k.end(err, again)
}

// countOutage is apart from the host's own record, to which its other ranks add.
func (k *keeper) countOutage(worked time.Duration) (wait time.Duration) {
	k.outages, wait = k.policy.Failed(k.outages, worked)
	k.restartAt = k.now.Add(wait)
	return wait
}

// crashed follows the loss of rank 0 on a host that is still there.
func (k *keeper) crashed(err error) {
	if !k.mayRestart() {
		k.end(err, false)
		return
	}
	var worked time.Duration
	if ready := k.epoch.ready; !ready.IsZero() {
		worked = k.now.Sub(ready)
	}
	if last := k.countCrash(err, worked); last != nil {
		k.end(last, false)
		return
	}
	h := k.hosts[0]
	h.problem = err
	k.say(h.Name, "%v", err)
	k.say(h.Name, "the job is started again in %v", k.restartAt.Sub(k.now))
	k.end(err, true)
}

// countCrash returns the launcher's last error if this crash was one too many.
func (k *keeper) countCrash(err error, worked time.Duration) error {
	var wait time.Duration
	k.crashes, wait = k.policy.Failed(k.crashes, worked)
	if k.crashes >= maxCrashes {
		return fmt.Errorf("gave up after %d failures of rank 0 in a row: %w", k.crashes, err)
	}
	k.restartAt = k.now.Add(wait)
	return nil
}

// end begins to end the ranks. Unless they are to be replaced, they get time to do so themselves.
func (k *keeper) end(err error, again bool) {
	e := k.epoch
	e.phase = ending
	e.outcome = outcome{err: err, again: again, termAt: k.now}
	if !again {
		e.termAt = k.now.Add(graceTime)
		k.notifyStopping()
	}
	e.killAt = e.termAt.Add(termTime)
	for _, a := range k.agents {
		live := a.live()
		switch {
		case a.dropped:
		case !a.started:
			k.drop(a)
		case len(live) > 0 && !slices.ContainsFunc(live, func(p *process) bool { return p.rank != unseated }):
			k.send(a, signalOrder(syscall.SIGKILL)) // nobody will let them in now
		}
	}
}

// abort ends the launcher with err, unless it is ending already.
func (k *keeper) abort(err error) {
	if e := k.epoch; e.phase < ending || e.again {
		k.end(err, false)
	} else if e.err == nil {
		e.err = err
	}
}

func (k *keeper) interrupt(cause error) {
	e := k.epoch
	if e.phase < ending || e.again {
		k.end(cause, false)
		e.interrupted = true
	}
	e.termAt, e.killAt = time.Time{}, k.now.Add(graceTime)
	k.broadcast(signalOrder(signalFor(cause)))
}

func (k *keeper) notifyStopping() {
	if !k.log.stopping {
		k.log.stopping = true
		supervisor.Notify("STOPPING=1")
	}
}

// windDown sees the ranks gone, and then begins the next epoch if there is one.
func (k *keeper) windDown() {
	e := k.epoch
	if !e.termAt.IsZero() && !k.now.Before(e.termAt) {
		e.termAt = time.Time{}
		k.broadcast(signalOrder(syscall.SIGTERM))
	}
	if !e.killAt.IsZero() && !k.now.Before(e.killAt) && (!e.interrupted || k.lingering() <= 0) {
		e.killAt, e.killed = time.Time{}, k.now
		k.broadcast(signalOrder(syscall.SIGKILL))
	}
	left := false
	for _, a := range k.agents {
		if e.again && !e.killed.IsZero() && k.now.Sub(e.killed) > termTime {
			k.drop(a) // its host is silent, and the next agent there cleans up
		}
		left = left || !a.dropped
	}
	switch {
	case left:
	case e.again:
		k.gatherAgain(false)
	default:
		e.phase = over
	}
}
