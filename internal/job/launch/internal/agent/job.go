package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/affinity"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/internal/link/bind"
)

const (
	// lingerTime lets a rank's children, such as tee, finish writing after it.
	lingerTime = time.Second
	// killTime is how long a killed process is waited for. One that is stuck in
	// the kernel dies when it wakes, and must not hold up the launcher.
	killTime = 3 * time.Second
	// dismissTime lets a rank that the others have left behind say what it saw.
	dismissTime = 2 * time.Second
)

// job is this host's part of a job. One goroutine runs it, and reaps every child,
// so a process id in live can never have been reused.
type job struct {
	plan     *protocol.Plan
	session  *protocol.Session
	shutdown *shutdown

	programs map[int]*program // by index in the plan
	listener *os.File         // for rank 0 to inherit
	requests net.Listener
	live     map[int]int // the rank of each process id
	guard    *guard
	stdio    *stdio

	library     string   // the folder of goclust's MPI library, if the ranks run on it
	openLibrary *os.File // that folder, if it is named through this process

	shares []affinity.Share // by local rank; nil if one rank has the whole host
	master *master          // nil unless the plan serves guests
	pmi    *pmiHost         // likewise

	newcomers bool
	care      *care // nil unless the job heals
}

// run returns when no process is left and all output is sent.
func (j *job) run(ctx context.Context, orders <-chan protocol.Order) {
	ready, err := j.prepare(ctx)
	if err != nil {
		j.session.Send(protocol.Report{Failure: err.Error()})
		return
	}
	defer j.requests.Close()
	j.session.Send(ready)
	order, early, ok := j.awaitStart(orders)
	if !ok {
		return // the job was called off
	}

	if n := order.Numbering; n != nil {
		j.plan.First, j.plan.Size, j.newcomers = n.First, n.Size, n.Newcomers
	}
	if j.plan.Healing != nil {
		if !j.shutdown.putOff() {
			return
		}
		j.care = newCare(j)
		defer j.care.close()
	}

	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	adoptOrphans()
	j.guard = startGuard()
	j.stdio = newStdio(j.plan, j.session)
	j.live = make(map[int]int)
	defer j.finish()
	if more, ok := j.startAll(order.Start, orders); ok {
		j.supervise(append(early, more...), orders, children)
	}
}

// awaitStart returns the order to start, once torch's master is known too, and any that have followed it.
func (j *job) awaitStart(orders <-chan protocol.Order) (start protocol.Order, early []protocol.Order, ok bool) {
	for start.Start == "" || j.master != nil && !j.master.settled {
		order, open := <-orders
		switch {
		case !open || start.Start != "" && endsJob(order):
			return start, nil, false
		case order.Master != nil:
			j.master.consider(order.Master.Addrs, j.plan, j.session)
		case order.Start != "":
			start = order
		case start.Start != "" || order.PMI != nil:
			early = append(early, order)
		}
	}
	return start, early, true
}

func endsJob(order protocol.Order) bool {
	return slices.Contains([]string{"SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"}, order.Signal)
}

// startAll returns the orders that came meanwhile, so that each reaches every
// rank. It starts no more after one that ends the job.
func (j *job) startAll(addr string, orders <-chan protocol.Order) (early []protocol.Order, ok bool) {
	for local := range j.plan.Count {
		if local == 0 && j.hasCaller() {
			continue
		}
		if err := j.start(local, addr); err != nil {
			// Say so before finish kills the earlier ranks, or they get the blame.
			j.session.Send(protocol.Report{Failure: err.Error()})
			return nil, false
		}
		j.reap() // or short ranks would use up the host's process ids
		select {
		case order, open := <-orders:
			early = append(early, order)
			if !open || endsJob(order) {
				return early, open
			}
		default:
		}
	}
	return early, true
}

func (j *job) hasCaller() bool { return j.plan.Caller && j.plan.First == 0 }

// prepare does all that can fail before any rank of the job starts.
func (j *job) prepare(ctx context.Context) (ready protocol.Report, err error) {
	// A host that lacks the launcher's folder starts ranks where ssh left us.
	if os.Chdir(j.plan.Dir) == nil {
		os.Setenv("PWD", j.plan.Dir)
	}
	os.Unsetenv(jobenv.ListenFD)
	os.Unsetenv(jobenv.Newcomer)
	outer := dropOuterDefaults()
	localSize := j.plan.Count
	if healing := j.plan.Healing; healing != nil {
		localSize = healing.LocalSize
		endForerunners(ctx, healing)
		os.Setenv(jobenv.Lineage, lineage{healing.Lineage, healing.Serial, os.Getpid()}.String())
	}
	for _, variable := range append(j.plan.Env,
		jobenv.LocalSize+"="+strconv.Itoa(localSize),
		jobenv.Host+"="+j.plan.Host,
		jobenv.Secret+"="+j.plan.Secret,
	) {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return ready, fmt.Errorf("cannot set the variable %q: %w", name, err)
		}
	}
	if err := j.divideCores(localSize, outer.get("GOMAXPROCS")); err != nil {
		return ready, err
	}
	if err := j.findPrograms(); err != nil {
		return ready, err
	}
	rule, err := bind.Parse(os.Getenv(jobenv.Interface), os.Getenv(jobenv.Ports))
	if err != nil {
		return ready, err
	}
	if ready.Addr, err = j.listen(rule); err != nil {
		return ready, err
	}
	if j.requests, err = serveRequests(j.session, j.plan.Secret); err != nil {
		return ready, err
	}
	ready.Ready, ready.Socket = true, j.requests.Addr().String()
	os.Setenv(jobenv.Agent, ready.Socket)
	if j.plan.ServesGuests() {
		j.master, j.pmi = &master{rule: rule}, newPMIHost(j.plan, j.session)
		if j.plan.First == 0 {
			ready.Master = j.master.offer(j.plan.OneHost)
		}
	}
	return ready, nil
}

func (j *job) start(local int, addr string) error {
	rank := j.plan.First + local
	if j.plan.Healing != nil {
		local = j.plan.Healing.Slots[local]
	}
	program := j.programs[j.plan.ProgramOf(rank)]
	v := &variables{environment: os.Environ(), asked: j.asked(program)}
	j.addOwn(v, rank, local, addr)
	v.setNumber(jobenv.Program, program.index)
	v.add(program.Env)
	if program.folder != "" {
		v.set("PWD", program.folder)
	}

	files, err := j.stdio.open(rank)
	if err == nil && rank == 0 {
		v.setNumber(jobenv.ListenFD, len(files))
		files = append(files, j.listener)
	}
	if err == nil {
		files, err = j.addMPI(v, program, rank, files)
	}
	defer closeAll(files)
	if err != nil {
		return fmt.Errorf("cannot start rank %d: %w; start fewer ranks, or raise ulimit -n", rank, err)
	}
	if j.master != nil {
		j.addTorch(v, rank)
	}
	cpus := j.addCores(v, local)
	v.set(jobenv.Defaults, strings.Join(v.defaults, " "))
	v.set(jobenv.Outer, scheduler.Outer(v.get))
	v.set(jobenv.Marks, scheduler.Marks(v.get))

	// Package os would also make a pidfd, for which reap has no use.
	attr := &syscall.ProcAttr{Dir: program.folder, Env: v.environment, Sys: rankAttr()}
	for _, f := range files {
		attr.Files = append(attr.Files, f.Fd())
	}
	return affinity.Bound(cpus, func() error {
		pid, err := syscall.ForkExec(program.path, program.Args, attr)
		if err != nil {
			return startError(program.Args[0], err)
		}
		j.live[pid] = rank
		return nil
	})
}

// addOwn sets those of goclust's variables that prepare has not.
func (j *job) addOwn(v *variables, rank, local int, addr string) {
	v.set(jobenv.Addr, addr)
	v.setNumber(jobenv.LocalRank, local)
	if j.newcomers {
		v.set(jobenv.Newcomer, "1")
		v.unset(jobenv.Rank)
		v.unset(jobenv.Size)
	} else {
		v.setNumber(jobenv.Rank, rank)
		v.setNumber(jobenv.Size, j.plan.Size)
	}
	if rank == 0 {
		v.add(j.plan.Rank0Env)
	}
}

func startError(name string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOENT:
		return fmt.Errorf("cannot start %q: its interpreter or loader is missing; check its #! line, or link it statically", name)
	case syscall.EMFILE, syscall.EAGAIN:
		return fmt.Errorf("cannot start %q: %w; start fewer ranks, or raise ulimit -n and -u", name, errno)
	case syscall.ENOEXEC:
		return fmt.Errorf("cannot start %q: it is neither a program for this host nor a script with a #! line", name)
	}
	return fmt.Errorf("cannot start %q: %w", name, err)
}

// supervise returns when the ranks and their output have ended, or must.
func (j *job) supervise(early []protocol.Order, orders <-chan protocol.Order, children <-chan os.Signal) {
	var drained <-chan struct{}
	var lingered, dismissal <-chan time.Time
	var dismissed []int
	callerStays := j.hasCaller()
	carryOut := func(order protocol.Order) (goOn bool) {
		sig := unix.SignalNum(order.Signal)
		if sig == syscall.SIGKILL {
			return false
		}
		callerStays = callerStays && !order.CallerLeft
		if order.Window != nil {
			j.stdio.resize(*order.Window)
		}
		if order.PMI != nil {
			j.pmi.carryOut(order.PMI)
		}
		if j.care != nil {
			j.care.carryOut(order)
			return true
		}
		if order.Dismiss != nil {
			dismissed, dismissal = append(dismissed, order.Dismiss.Ranks...), time.After(dismissTime)
		}
		if sig != 0 {
			j.signal(sig)
		}
		return true
	}
	var ticks <-chan time.Time
	var signalled <-chan struct{}
	if j.care != nil {
		ticks, signalled = j.care.ticker.C, j.shutdown.signalled.Done()
	}
	for _, order := range early {
		if !carryOut(order) {
			return
		}
	}
	for {
		if len(j.live) == 0 && !callerStays && drained == nil {
			drained, lingered = j.stdio.drained(), time.After(lingerTime)
		}
		select {
		case <-children:
			j.reap()
		case <-dismissal:
			for pid, rank := range j.live {
				if slices.Contains(dismissed, rank) {
					signalRank(pid, syscall.SIGKILL)
				}
			}
		case <-ticks:
			j.care.tick()
		case <-signalled:
			signalled = nil
			j.care.leave()
		case order, ok := <-orders:
			if !ok && j.care != nil && len(j.live) > 0 && j.shutdown.comesSoon() {
				orders = nil
			} else if !ok || !carryOut(order) {
				return
			}
		case <-drained:
			return
		case <-lingered:
			return
		}
	}
}

func (j *job) signal(sig syscall.Signal) {
	for pid := range j.live {
		signalRank(pid, sig)
	}
}

// signalRank reaches a rank and its children, as a terminal's signals do.
func signalRank(pid int, sig syscall.Signal) {
	if syscall.Kill(-pid, sig) != nil {
		_ = syscall.Kill(pid, sig) // it has left its group
	}
}

// reap collects every child that has ended, and reports those that are ranks.
func (j *job) reap() {
	options := syscall.WNOHANG
	if j.care != nil {
		options |= syscall.WUNTRACED | unix.WCONTINUED
	}
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, options, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		rank, ok := j.live[pid]
		if !ok {
			continue
		}
		if !status.Exited() && !status.Signaled() {
			j.care.noteStop(pid, isStop(status))
			continue
		}
		delete(j.live, pid)
		exit := &protocol.Exit{Rank: rank, Status: status.ExitStatus()}
		if status.Signaled() {
			exit.Status = 128 + int(status.Signal())
			exit.Signal = cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
		}
		if j.care != nil {
			j.care.noteExit(pid, exit)
		}
		if j.pmi != nil {
			j.pmi.exit(exit)
		}
		j.session.Send(protocol.Report{Exit: exit})
	}
}

// finish kills whatever is left, and sends the last of the output.
func (j *job) finish() {
	j.signal(syscall.SIGKILL)
	self := os.Getpid()
	sweep(func(p process) bool {
		return p.pid != j.guard.pid && (p.parent == self || p.session == self && !p.zombie)
	}, j.reap)
	j.guard.dismiss()
	j.stdio.finish()
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
