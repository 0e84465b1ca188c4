package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/awake"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/internal/sys/supervisor"
)

const (
	// graceTime lets ranks report another's failure, or answer an interruption.
	graceTime = 2 * time.Second
	// termTime separates SIGTERM from SIGKILL once the grace is over.
	termTime = time.Second
	// suspicionTime is how long after a fault a failure is still put down to it.
	suspicionTime = 2 * graceTime
	// noticeTime is how long a start may take before the user is told why.
	noticeTime = 3 * time.Second
)

// launcher is what a [run] and a [keeper] have in common. Hosts have a goroutine
// each, and send events to the one that decides.
type launcher struct {
	job      Job
	plan     protocol.Plan // what all hosts share
	rank0Env []string
	self     string // the path of the running binary
	guests   guests
	binaries bootstrap.BinaryCache
	stdio    *stdio
	timeUp   timeUp

	events      chan event
	tasks       sync.WaitGroup
	lingerUntil atomic.Pointer[time.Time]
	relayNotice sync.Once
}

// run is one launch of a job that does not heal.
type run struct {
	*launcher
	caller *Caller // nil unless this process is rank 0

	hosts    []*host
	verdict  verdict
	firstEnd *firstEnd
	started  bool // every host was ready
	quit     bool // SIGQUIT was passed on, of which the ranks are meant to die

	holds      chan hold
	suspects   chan int
	heartbeats atomic.Bool // the ranks use the library, and so notice a loss themselves
	announced  atomic.Bool // a service manager has been told that the job is ready
}

// event is a host's report, or with ended its last word.
type event struct {
	host   *host
	report protocol.Report
	ended  bool
	err    error
}

func (r *run) run(ctx context.Context) error {
	defer r.binaries.Close()
	defer r.stdio.abandonAfter(ctx, graceTime+termTime, r.lingering)()
	r.events, r.holds, r.suspects = make(chan event), make(chan hold), make(chan int)
	r.firstEnd = newFirstEnd()

	// Hosts outlive ctx by the time that their ranks take to end.
	hostCtx, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	defer disconnect()
	for _, h := range r.hosts {
		r.tasks.Go(func() { r.events <- event{host: h, err: h.serve(hostCtx), ended: true} })
	}
	if addr, ok := r.awaitReady(ctx); ok {
		if r.caller != nil {
			addr = r.caller.Addr
			close(r.caller.started)
		}
		r.started = true
		r.tasks.Go(func() { r.reportAtTimeout(hostCtx, r.survey) })
		r.broadcast(protocol.Order{Start: addr})
		r.tasks.Go(func() { r.stdio.feed(hostCtx, r.hosts[0].session.Stdin) })
		r.serveStatus(hostCtx)
		r.supervise(ctx)
	}
	disconnect()
	for r.active() {
		e := <-r.events
		e.host.ended = e.ended
	}
	r.tasks.Wait()

	err := r.verdict.result(r.plan.Size)
	return cmp.Or(err, r.stdio.flush(err != nil))
}

func (r *run) active() bool {
	return slices.ContainsFunc(r.hosts, func(h *host) bool { return !h.ended })
}

// awaitReady waits until every host can start its ranks, so that a job starts
// everywhere or nowhere. It returns rank 0's addresses.
func (r *run) awaitReady(ctx context.Context) (addr string, ok bool) {
	notice := time.NewTimer(noticeTime)
	defer notice.Stop()
	for waiting := len(r.hosts); waiting > 0 && !r.verdict.failed(); {
		select {
		case <-ctx.Done():
			r.verdict.fail(context.Cause(ctx))
		case e := <-r.events:
			r.record(e)
			if e.report.Ready {
				waiting--
				addr, e.host.socket = addr+e.report.Addr, e.report.Socket
			}
		case <-notice.C:
			if text := copyingNotice(r.hosts); text != "" {
				r.stdio.notice("%s", text)
			}
		}
	}
	return addr, !r.verdict.failed()
}

// copyingNotice explains a slow start, if programs on their way are the cause.
func copyingNotice(hosts []*host) string {
	var names []string
	for _, h := range hosts {
		if h.copying.Load() {
			names = append(names, h.share.Host.Name)
		}
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("copying programs to %s, where they stay cached", names[0])
	}
	return fmt.Sprintf("copying programs to %d hosts, where they stay cached", len(names))
}

// supervise returns when every host has ended. After a failure it sees to that.
func (r *run) supervise(ctx context.Context) {
	var (
		interrupt        = ctx.Done()
		deadline, acquit <-chan struct{}
		grace            = graceTime
		holders          int
		left             <-chan protocol.Exit
	)
	if r.caller != nil {
		left = r.caller.left
	}
	end := func(sig syscall.Signal, patience time.Duration) {
		r.verdict.ending = true
		r.signal(sig)
		deadline = awake.After(patience)
	}
	for r.active() {
		select {
		case e := <-r.events:
			r.record(e)
			if errors.Is(e.err, errSilent) && r.heartbeats.Load() {
				// The ranks' own heartbeats may take this much longer to miss that host.
				grace = graceTime + r.job.LostAfter/4
			}
		case rank := <-r.suspects:
			r.markLostByRanks(rank)
			if r.verdict.suspect == nil {
				r.verdict.suspect, acquit = &rank, awake.After(suspicionTime)
			}
		case <-acquit:
			if !r.verdict.failed() {
				r.verdict.suspect = nil
			}
		case exit := <-left:
			r.verdict.exit(r.caller.Host, exit)
			r.broadcast(protocol.Order{CallerLeft: true})
		case h := <-r.holds:
			holders += h.change
			if !r.verdict.ending {
				r.dismiss(h.lost)
			}
		case err := <-r.stdio.failed:
			r.verdict.fail(err)
		case sig := <-r.job.Signals:
			r.quit = r.quit || sig == syscall.SIGQUIT
			r.forward(sig, r.broadcast)
		case <-interrupt:
			interrupt = nil
			cause := context.Cause(ctx)
			if r.announced.Load() {
				supervisor.Notify("STOPPING=1")
			}
			r.verdict.interrupt(cause)
			end(signalFor(cause), graceTime)
		case <-deadline:
			switch spared := r.lingering(); {
			case !r.verdict.ending:
				end(syscall.SIGTERM, termTime)
			case spared > 0:
				deadline = awake.After(spared)
			default:
				r.signal(syscall.SIGKILL)
			}
		}
		switch {
		case r.verdict.ending:
		case !r.verdict.failed() || holders > 0:
			deadline = nil
		case deadline == nil:
			deadline = awake.After(grace)
		}
	}
}

func (r *run) record(e event) {
	name := e.host.share.Host.Name
	switch {
	case e.ended:
		e.host.ended = true
		if e.err != nil {
			r.verdict.lose(e.host.share, e.err)
			r.firstEnd.note(e.host.share.First, e.err.Error())
		}
	case e.report.Exit != nil:
		r.verdict.exit(name, *e.report.Exit)
		r.firstEnd.note(e.report.Exit.Rank, exitError(name, *e.report.Exit).Error())
	case e.report.Failure != "":
		err := &HostError{name, cure.Decode(e.report.Failure)}
		r.verdict.fail(err)
		r.firstEnd.note(e.host.share.First, err.Error())
	}
}

// signalFor returns what the ranks get when a job is interrupted.
func signalFor(cause error) syscall.Signal {
	if interrupted, ok := errors.AsType[*Interrupted](cause); ok {
		return interrupted.Signal
	}
	return syscall.SIGTERM
}

func (l *launcher) forward(received os.Signal, broadcast func(protocol.Order)) {
	switch sig, _ := received.(syscall.Signal); sig {
	case syscall.SIGTSTP:
		broadcast(signalOrder(syscall.SIGSTOP))
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	case syscall.SIGWINCH:
		window := l.stdio.window()
		broadcast(protocol.Order{Window: &window, Signal: unix.SignalName(sig)})
	default:
		broadcast(signalOrder(sig))
	}
}

func signalOrder(sig syscall.Signal) protocol.Order {
	return protocol.Order{Signal: unix.SignalName(sig)}
}

func (r *run) signal(sig syscall.Signal) { r.broadcast(signalOrder(sig)) }

// stuckTime is how long an order to all hosts waits for one whose connection is stuck.
const stuckTime = 500 * time.Millisecond

// broadcast sends an order to every host. It waits only a moment for one whose
// connection is stuck, and whose heartbeats will decide its fate.
func (r *run) broadcast(order protocol.Order) {
	sent := make(chan struct{}, len(r.hosts))
	for _, h := range r.hosts {
		r.tasks.Go(func() {
			h.session.Send(order)
			sent <- struct{}{}
		})
	}
	stuck := time.After(stuckTime)
	for range r.hosts {
		select {
		case <-sent:
		case <-stuck:
			return
		}
	}
}
