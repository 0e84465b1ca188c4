package launch

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/console"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/cure"
)

// agentRun is one agent of a kept host, from the login to its end. It starts its
// processes once, so a rank that comes back has an agent of its own, and nothing
// that the old one says can be taken for the new.
type agentRun struct {
	*host
	owner *keptHost
	epoch *epoch
	leads bool // it runs rank 0
	procs []*process

	ctx      context.Context
	cancel   func()
	begun    time.Time
	progress time.Time     // when it was last seen logging in or copying
	answers  atomic.Bool   // its sshd does, though the login has yet to
	sent     chan struct{} // closed once the last order has been

	ready, started bool
	newcomers      bool
	returns        bool      // its host has had ranks before
	leaving        bool      // it has been signalled
	refused        bool      // it has said why it cannot run its processes
	idleSince      time.Time // when its last process ended
	dropped        bool      // it no longer counts, and is on its way out
}

// process is a rank, or is to become one.
type process struct {
	agent *agentRun
	slot  int
	id    int // in the agent's session
	rank  int // unseated until it has one

	started   time.Time
	removed   bool      // it has been told to hand over
	dismissed bool      // it has been given up, and its agent told to kill it
	deadline  time.Time // by when either must have ended it

	err      error // why it ended, or is being killed
	gone     bool
	left     bool      // the job, in good order
	atFault  bool      // it neither succeeded nor blamed another rank
	settleAt time.Time // when its end is held against its host
}

const unseated = -1

func (p *process) name() string {
	if p.rank == unseated {
		return "a newcomer (" + p.agent.owner.Name + ")"
	}
	return stall.Name(p.rank, p.agent.owner.Name)
}

func (p *process) isMember() bool { return !p.gone && !p.dismissed && p.rank != unseated }

func (a *agentRun) live() []*process {
	return slices.DeleteFunc(slices.Clone(a.procs), func(p *process) bool { return p.gone })
}

// launch starts an agent that will fill these slots, once it is told to.
func (k *keeper) launch(h *keptHost, slots []int, leads bool) {
	k.serial++
	a := &agentRun{owner: h, epoch: k.epoch, leads: leads, begun: k.now, progress: k.now, sent: make(chan struct{})}
	close(a.sent)
	a.ctx, a.cancel = context.WithCancel(k.ctx)
	share := hostfile.Share{Host: h.Host, First: 1, Count: len(slots)}
	if leads {
		share.First = 0
	}
	a.host = k.newHost(share, h.local, func(ctx context.Context, stream protocol.Stream) { k.answer(ctx, a, stream) })
	a.secret, a.away = k.epoch.secret, !k.epoch.first || k.epoch.phase != gathering
	a.crowded = k.epoch.phase == gathering && len(k.hosts) > usualStartups
	hash := fnv.New64a()
	hash.Write([]byte(h.Key()))
	a.healing = &protocol.Healing{
		Slots: slots, LocalSize: h.want, Drain: k.healing.Drain, Accept: k.healing.Accept,
		Lineage: fmt.Sprintf("%s%x", k.id, hash.Sum64()), Serial: k.serial,
	}
	for _, other := range h.agents {
		a.healing.Keep = append(a.healing.Keep, other.healing.Serial)
	}
	h.agents, h.tried, h.blamed = append(h.agents, a), true, false
	k.agents[a.host] = a

	if k.epoch.phase == gathering && !h.local {
		k.tasks.Go(a.probe)
	}
	if k.healing.Count != nil && !h.counted && h.want > 0 {
		k.tasks.Go(func() { k.events <- event{host: a.host, err: k.count(a), ended: true} })
		return
	}
	k.tasks.Go(func() {
		err := k.checkBinary(a)
		if err == nil {
			err = a.serve(a.ctx)
		}
		k.events <- event{host: a.host, err: err, ended: true}
	})
}

// probe tells a host that is slow to log in from one that is off.
func (a *agentRun) probe() {
	select {
	case <-time.After(answerWait / 2):
	case <-a.ctx.Done():
		return
	}
	if !a.loggedIn.Load() {
		ctx, cancel := context.WithTimeout(a.ctx, a.launcher.job.loginTime())
		defer cancel()
		a.answers.Store(a.reach(ctx))
	}
}

// count takes the place of an agent on a host whose number of ranks is not yet known.
func (k *keeper) count(a *agentRun) error {
	n, err := k.healing.Count(a.ctx, a.share.Host)
	if err != nil {
		return err
	}
	k.call(a.ctx, func() {
		if h := a.owner; !a.dropped && h.want > 0 {
			h.want, h.counted, h.tried = n, true, false
		}
		k.drop(a)
	})
	return nil
}

var errReplaced = errors.New("has been replaced since the job began")

// checkBinary keeps two builds out of one job. Other hosts are sent the one that we hold open.
func (k *keeper) checkBinary(a *agentRun) error {
	if !a.local {
		return nil
	}
	if now, err := os.Stat(k.self); err == nil && os.SameFile(now, k.binary) {
		return nil
	}
	return &HostError{a.share.Host.Name, cure.Add(fmt.Errorf("%s %w", k.self, errReplaced), "start the job again to use the new build")}
}

// start has a ready agent start its processes: as newcomers, or as the ranks from first.
func (k *keeper) start(a *agentRun, numbering protocol.Numbering) {
	a.started, a.newcomers, a.returns = true, numbering.Newcomers, a.owner.hasRun
	for i, slot := range a.healing.Slots {
		p := &process{agent: a, slot: slot, id: numbering.First + i, rank: unseated, started: k.now}
		if a.newcomers {
			a.voices.set(p.id, console.Newcomer(k.newcomers))
			k.newcomers++
		} else {
			k.seat(p, p.id)
		}
		a.procs, a.owner.procs = append(a.procs, p), append(a.owner.procs, p)
	}
	k.send(a, protocol.Order{Start: k.epoch.addr, Numbering: &numbering})
}

func (k *keeper) seat(p *process, rank int) {
	p.rank, k.epoch.seats[rank] = rank, p
	h := p.agent.owner
	h.workingSince, h.hasRun = k.now, true
	h.problem, h.said, h.toldLeftOut = nil, "", false
}

// send queues an order behind the agent's earlier ones. A connection that is stuck
// ends by its heartbeats, and the orders with it.
func (k *keeper) send(a *agentRun, order protocol.Order) (sent <-chan struct{}) {
	before, after := a.sent, make(chan struct{})
	a.sent = after
	k.tasks.Go(func() {
		<-before
		a.session.Send(order)
		close(after)
	})
	return after
}

// drop ends an agent and its processes, and hears no more of them.
func (k *keeper) drop(a *agentRun) {
	if a.dropped {
		return
	}
	a.dropped = true
	a.owner.agents = slices.DeleteFunc(a.owner.agents, func(other *agentRun) bool { return other == a })
	if !a.started {
		a.cancel()
		return
	}
	sent := k.send(a, signalOrder(syscall.SIGKILL))
	k.tasks.Go(func() {
		select {
		case <-sent:
		case <-time.After(stuckTime):
		}
		a.cancel()
	})
}

// record takes in what an agent has reported.
func (k *keeper) record(e event) {
	a := k.agents[e.host]
	if e.ended {
		delete(k.agents, e.host)
		defer a.cancel()
	}
	switch report := e.report; {
	case a.dropped:
	case e.ended && e.err != nil:
		if a.started {
			a.owner.littered, a.owner.litteredAt = true, k.now
		}
		k.lose(a, e.err)
	case e.ended:
		k.lose(a, errors.New("its agent was stopped"))
	case report.Failure != "":
		a.refused = true
		k.lose(a, &HostError{a.owner.Name, cure.Decode(report.Failure)})
	case report.Ready:
		a.ready, a.owner.awaySince = true, time.Time{}
		a.owner.littered = a.owner.littered && a.begun.Before(a.owner.litteredAt)
		if a.leads {
			k.epoch.addr = report.Addr
		}
	case report.Leaving:
		a.leaving = true
		k.say(a.owner.Name, "host %s is shutting down, or its agent was signalled; its ranks hand over", a.owner.Name)
	case report.Exit != nil:
		for _, p := range a.live() {
			if p.id == report.Exit.Rank {
				k.exited(p, *report.Exit)
			}
		}
	}
}

// lose deals with an agent that has ended or failed, and with any process that it still had.
func (k *keeper) lose(a *agentRun, err error) {
	k.drop(a)
	if !a.started {
		k.failedToStart(a, err)
		return
	}
	live := a.live()
	switch {
	case len(live) == 0, a.refused:
	case errors.Is(err, errSilent):
		err = fmt.Errorf("%s %w", names(live), err)
	default:
		err = fmt.Errorf("lost %s: %w", names(live), err)
	}
	for _, p := range live {
		p.err = err
		k.ended(p, nil)
	}
}

// names is for processes of one host.
func names(procs []*process) string {
	var ranks []string
	for _, p := range procs {
		if p.rank != unseated {
			ranks = append(ranks, strconv.Itoa(p.rank))
		}
	}
	if len(ranks) < 2 {
		return slices.MaxFunc(procs, func(a, b *process) int { return a.rank - b.rank }).name()
	}
	return fmt.Sprintf("ranks %s (%s)", stall.List(ranks), procs[0].agent.owner.Name)
}

// dropStuck gives up on agents that keep up their heartbeats but never get ready, as on a hung disk.
func (k *keeper) dropStuck() {
	limit := 4*k.job.loginTime() + k.healing.Drain // each step of the login, and a wait for ranks that hand over
	for _, a := range k.agents {
		switch {
		case a.ready || a.dropped:
		case !a.loggedIn.Load() || a.copying.Load():
			a.progress = k.now
		case k.now.Sub(a.progress) > limit:
			k.lose(a, cure.Add(fmt.Errorf("its agent was not ready in %v", limit), "check that its disks and your working directory there answer"))
		}
	}
}

func (k *keeper) exited(p *process, exit protocol.Exit) {
	what := exitError(p.agent.owner.Name, exit)
	switch {
	case p.err != nil:
	case exit.Frozen:
		p.err = fmt.Errorf("%s froze, and was killed", p.name())
	case p.dismissed && exit.Signal != "":
		p.err = fmt.Errorf("%s was killed, since the others had gone on without it", p.name())
	case p.removed && exit.Signal == "SIGKILL":
		p.err = fmt.Errorf("%s was killed before it had handed over", p.name())
	case exit.Status == 0 && p.rank != 0:
		p.err = fmt.Errorf("%s has left", p.name())
		p.left = p.rank != unseated || p.agent.leaving
	case p.rank == unseated:
		p.err = fmt.Errorf("%s %w", p.name(), what.Err)
	default:
		what.Rank = p.rank
		p.err = what
	}
	k.ended(p, &exit)
}

// ended follows the end of a process, whose err is set. Exit is nil if it was lost with its agent.
func (k *keeper) ended(p *process, exit *protocol.Exit) {
	e, a := k.epoch, p.agent
	p.gone, p.settleAt, a.idleSince = true, k.now, k.now
	p.atFault = exit == nil || exit.Status != 0 && exit.Status != jobenv.ExitPeerFailed
	if exit != nil && exit.Signal == "" && !p.dismissed && !p.removed {
		// It may only be following rank 0, whose own end has yet to be reported.
		p.settleAt = k.now.Add(settleTime)
	}
	if e.seats[p.rank] == p {
		delete(e.seats, p.rank)
		if !p.dismissed && !p.removed && (exit == nil || exit.Status != 0) {
			e.missed[p.rank] = a.owner.Name
		}
	}
	if !a.newcomers && e.firstEnd.note(p.rank, p.err.Error()) && p.rank != 0 {
		e.culprit = p
		k.noteBrokenMeeting()
	}
	if p.rank == 0 {
		k.rankZeroEnded(p, exit)
	}
}
