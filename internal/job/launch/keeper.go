package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/backoff"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/sys/cure"
)

// Healing makes a job keep to its list of hosts. It starts with those that answer,
// starts a lost rank again as a newcomer, and starts afresh if rank 0 is lost.
type Healing struct {
	RetryAfter time.Duration // the unit of all backoff
	Drain      time.Duration // how long a rank may take to hand over
	// Accept is where rank 0 listens, and Secret the job's, if the user has chosen them.
	Accept, Secret string

	// File lists the hosts, if it is to be followed, and Place shares the ranks among them.
	File  string
	Place func([]hostfile.Host) ([]hostfile.Share, error)
	// Count, if set, asks a host how many ranks it takes, whatever its share says.
	Count func(context.Context, hostfile.Host) (int, error)

	SaysReady bool // rank 0 calls launchrpc's Ready; else it is ready once started
	Once      bool // the job is not started again once it has been ready
}

// keeper runs a job that heals. One goroutine owns all of its state. It never
// waits for a host: after each event, and each tick, it does whatever is due.
type keeper struct {
	*launcher
	healing Healing
	policy  backoff.Policy
	id      string
	binary  fs.FileInfo // the running one, as it was at the start

	ctx   context.Context // lasts until the last agent has gone
	calls chan func()     // to run on the keeper's goroutine
	now   time.Time

	hosts     []*keptHost // rank 0's first
	agents    map[*host]*agentRun
	serial    int // of the last agent
	newcomers int // so far
	file      fileState

	epoch     *epoch
	displaced *keptHost     // the first host, if it was off at the start and the job has yet to get ready without it
	restartAt time.Time     // when rank 0's host is next tried
	crashes   int           // of rank 0, since it last worked for a good while
	outages   int           // of its host, likewise
	quitAt    time.Time     // when SIGQUIT was passed on, of which rank 0 is meant to die
	fed       chan struct{} // closed once the last rank 0 takes no more input

	log     journal
	picture atomic.Pointer[picture]
}

// epoch is one start of the job. It ends with its rank 0.
type epoch struct {
	phase  phase
	first  bool // no rank of this launcher has run before
	secret string
	addr   string    // rank 0's
	leader *agentRun // rank 0's, once it has started

	firstReady, began time.Time
	toldOfCopying     bool
	ready             time.Time // when rank 0 became so
	readyText         string

	seats   map[int]*process // the live ranks
	missed  map[int]string   // the host of each lost rank that the others have yet to go on without
	pulse   *outage.Watch    // nil unless rank 0 shows one
	closing bool             // rank 0's pulse has ended

	firstEnd *firstEnd
	culprit  *process  // the first to end, unless that was rank 0
	meeting  int       // how many of rank 0's calls wait for the ranks to meet
	brokenAt time.Time // when such a call was told of the culprit

	outcome
}

type phase int

const (
	gathering phase = iota // the hosts log in
	running
	ending
	over
)

func newKeeper(job Job) (*keeper, error) {
	job.Env = append(job.Env[:len(job.Env):len(job.Env)], jobenv.Heal+"=true")
	l, err := newLauncher(job)
	if err != nil {
		return nil, err
	}
	k := &keeper{
		launcher: l, healing: *job.Healing, id: rand.Text()[:16],
		policy: backoff.Policy(cmp.Or(job.Healing.RetryAfter, jobenv.DefaultRetryAfter)),
		calls:  make(chan func()), agents: make(map[*host]*agentRun), fed: make(chan struct{}),
	}
	close(k.fed)
	if k.binary, err = os.Stat(l.self); err != nil {
		return nil, fmt.Errorf("cannot find the running binary: %w", err)
	}
	switch accept := k.healing.Accept; {
	case accept == "":
		k.plan.OneHost = k.plan.OneHost && k.healing.File == "" // hosts may be added
	case !isLoopback(accept):
		k.plan.OneHost = false
	case !k.plan.OneHost:
		return nil, cure.Add(fmt.Errorf("--accept %s is out of the other hosts' reach", accept), "leave out the address, and give only the port")
	}
	return k, nil
}

// namesHost is false of an address that every host has.
func namesHost(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	return host != "" && !net.ParseIP(host).IsUnspecified() && !isLoopback(addr)
}

func isLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

func (k *keeper) run(ctx context.Context) error {
	defer k.binaries.Close()
	hangUps, stopDiverting := divertHangUps(ctx)
	defer stopDiverting()
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	k.stdio.replay = new(replay)
	defer k.stdio.abandonAfter(ctx, graceTime+termTime, k.lingering)()

	var finish func()
	k.ctx, finish = context.WithCancel(context.WithoutCancel(ctx))
	k.events, k.now = make(chan event), time.Now()
	k.openLog()
	k.assign(k.job.Shares)
	k.gatherAgain(true)
	k.publish()
	k.watchFile()
	k.serveStatus()
	k.tasks.Go(func() { k.reportAtTimeout(k.ctx, k.survey) })
	if !k.plan.OneHost {
		// A host that comes in a month must get this build, whatever the file is by then.
		k.tasks.Go(func() { k.binaries.Hold(append([]string{k.self}, k.job.Binaries...)) })
	}

	ticker := time.NewTicker(max(min(k.beat(), time.Duration(k.policy)/4, 250*time.Millisecond), 10*time.Millisecond))
	defer ticker.Stop()
	interrupted := ctx.Done()
	for k.advance(); k.epoch.phase != over || len(k.agents) > 0; k.advance() {
		var handle func()
		select {
		case e := <-k.events:
			handle = func() { k.record(e) }
		case handle = <-k.calls:
		case sig := <-k.job.Signals:
			if sig == syscall.SIGQUIT {
				k.quitAt = time.Now()
			}
			handle = func() { k.forward(sig, k.broadcastAndWait) }
		case <-hangUps.signals:
			hangUps.last, handle = time.Now(), k.reload
		case err := <-k.stdio.failed:
			handle = func() { k.abort(err) }
		case <-interrupted:
			interrupted = nil
			handle = func() { k.interrupt(context.Cause(ctx)) }
		case <-ticker.C:
		}
		k.now = time.Now()
		if handle != nil {
			handle()
		}
		if hangUps.fromLostTerminal() {
			interrupt(&Interrupted{syscall.SIGHUP})
		}
	}
	finish()
	close(k.log.lines)
	k.tasks.Wait()
	err := k.epoch.err
	return cmp.Or(err, k.stdio.flush(err != nil))
}

// beat is how often rank 0's pulse is taken.
func (k *keeper) beat() time.Duration { return min(k.job.LostAfter/8, time.Second) }

// advance does all that is due.
func (k *keeper) advance() {
	k.dropStuck()
	if k.epoch.phase == running {
		k.takePulse()
	}
	if k.epoch.phase == running {
		k.mend()
	}
	if k.epoch.phase == ending {
		k.windDown()
	}
	if k.epoch.phase == gathering {
		k.gather()
	}
	k.forgetRemoved()
	k.publish()
}

// call runs f on the keeper's goroutine, unless ctx ends first, and waits for it.
func (k *keeper) call(ctx context.Context, f func()) {
	done := make(chan struct{})
	run := func() {
		f()
		close(done)
	}
	select {
	case k.calls <- run:
		<-done
	case <-ctx.Done():
	}
}

func (k *keeper) broadcast(order protocol.Order) (sent []<-chan struct{}) {
	for _, a := range k.agents {
		if a.ready && !a.dropped {
			sent = append(sent, k.send(a, order))
		}
	}
	return sent
}

// broadcastAndWait is for an order after which this process may be stopped.
func (k *keeper) broadcastAndWait(order protocol.Order) {
	stuck := time.After(stuckTime)
	for _, sent := range k.broadcast(order) {
		select {
		case <-sent:
		case <-stuck:
			return
		}
	}
}
