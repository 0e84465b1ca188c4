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
	"github.com/goclust/goclust/internal/job/launch/internal/mpicheck"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/scheduler"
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
	var order protocol.Order
	for order.Start == "" {
		var ok bool
		if order, ok = <-orders; !ok {
			return // the job was called off
		}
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
	if early, ok := j.startAll(order.Start, orders); ok {
		j.supervise(early, orders, children)
	}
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
			if !open || slices.Contains([]string{"SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"}, order.Signal) {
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
	if err := j.findPrograms(ctx); err != nil {
		return ready, err
	}
	if ready.Addr, err = j.listen(); err != nil {
		return ready, err
	}
	if j.requests, err = serveRequests(j.session, j.plan.Secret); err != nil {
		return ready, err
	}
	ready.Ready, ready.Socket = true, j.requests.Addr().String()
	os.Setenv(jobenv.Agent, ready.Socket)
	os.Setenv(jobenv.Outer, scheduler.Outer(os.Getenv))
	return ready, nil
}

// refuseMPI looks at the file that this host would run, which may be its own.
func (j *job) refuseMPI(ctx context.Context, p *program) error {
	if j.plan.Size == 1 || p.Source == protocol.FromAgent {
		return nil
	}
	evidence := mpicheck.Evidence(ctx, p.path, p.Args)
	if evidence == "" {
		return nil
	}
	return fmt.Errorf(`%s, and would run as %d separate jobs of one rank; start it with that MPI's mpiexec, `+
		`or if its ranks do not meet through MPI, launch it as sh -c 'exec PROGRAM ARGS'`, evidence, j.plan.Size)
}

func (j *job) start(local int, addr string) error {
	rank := j.plan.First + local
	files, err := j.stdio.open(rank)
	if err != nil {
		return fmt.Errorf("cannot start rank %d: %w; start fewer ranks, or raise ulimit -n", rank, err)
	}
	os.Setenv(jobenv.Addr, addr)
	if j.newcomers {
		os.Setenv(jobenv.Newcomer, "1")
		os.Unsetenv(jobenv.Rank)
		os.Unsetenv(jobenv.Size)
	} else {
		os.Setenv(jobenv.Rank, strconv.Itoa(rank))
		os.Setenv(jobenv.Size, strconv.Itoa(j.plan.Size))
	}
	if j.plan.Healing != nil {
		local = j.plan.Healing.Slots[local]
	}
	os.Setenv(jobenv.LocalRank, strconv.Itoa(local))
	program := j.programs[j.plan.ProgramOf(rank)]
	env := environment(os.Environ())
	if rank == 0 {
		env.add(j.plan.Rank0Env)
		env.setNumber(jobenv.ListenFD, len(files))
		files = append(files, j.listener)
	}
	env.add(program.Env)
	if program.folder != "" {
		env.set("PWD", program.folder)
	}
	defer closeAll(files)

	attr := &os.ProcAttr{Dir: program.folder, Env: env, Files: files, Sys: rankAttr()}
	process, err := os.StartProcess(program.path, program.Args, attr)
	if err != nil {
		return startError(program.Args[0], err)
	}
	j.live[process.Pid] = rank
	return process.Release()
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
	return fmt.Errorf("cannot start %q: %w", name, errors.Unwrap(err))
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
