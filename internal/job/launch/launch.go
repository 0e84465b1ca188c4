// Package launch starts a program as the ranks of a job, on this machine and
// over ssh, watches them, and ends them all when one fails. It may then start all of
// them again, or in a job that heals only the lost ones.
//
// Each host runs one agent, which is this same binary in a hidden mode. So a
// program that calls [Run] must call [ServeIfAgent] before it does anything else.
// The ranks find each other from the variables in package jobenv, and come
// back to us only through package launchrpc.
package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/agent"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// Self is the program name that means the running binary, wherever it is.
const Self = "goclust"

// Job says what to run and where.
type Job struct {
	Shares   []hostfile.Share // from [hostfile.Place]
	Programs []Program
	// Env holds NAME=VALUE, or NAME to pass this process's value. Local ranks
	// inherit every variable, and remote ones those of goclust and Hugging Face.
	// Only the local ranks of another program than Self inherit credentials.
	Env       []string
	Rank0Env  []string      // NAME=VALUE for rank 0 alone, unless Env has that name
	Binaries  []string      // builds of the running binary for other platforms
	LostAfter time.Duration // how long a host may be silent

	MPI bool // put goclust's MPI library before the programs' own, and copy it to the hosts

	Bind          Binding
	Oversubscribe bool // bound ranks may share a core

	// Timeout covers the start and all restarts, but no time spent suspended. Zero is for ever.
	Timeout     time.Duration
	MaxRestarts int    // how often a job that does not heal is started again after a failure
	OutputDir   string // where such a job keeps a copy of each rank's output, if anywhere

	Healing *Healing // nil for a job that ends when a rank fails

	Stdin          *os.File // goes to rank 0; nil is empty
	Stdout, Stderr io.Writer
	Tag            bool             // start each line of output with its rank
	Signals        <-chan os.Signal // see [ForwardedSignals]
}

// ServeIfAgent returns at once, unless a launcher started this process as its
// agent. Then it serves, and exits.
func ServeIfAgent() {
	if len(os.Args) < 2 || os.Args[1] != protocol.AgentArg {
		return
	}
	if err := agent.Main(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Run runs the job, and returns when none of its processes is left. The error is
// a [*RankError] if a rank failed or a [*TimeoutError], and names the host if one failed.
//
// When ctx is done, the ranks get SIGTERM, or the signal of an [Interrupted]
// cause, and are killed if they outstay their grace. Run then returns ctx's
// cause, unless every rank still exited with status 0.
//
// In a job with [Healing], only rank 0 counts for any of this.
func Run(ctx context.Context, job Job) error {
	return withTimeout(ctx, job.Timeout, func(ctx context.Context, warning timeUp) error {
		if job.Healing == nil {
			return runWithRestarts(ctx, job, warning)
		}
		k, err := newKeeper(job)
		if err != nil {
			return err
		}
		k.timeUp = warning
		return k.run(ctx)
	})
}

func newRun(job Job) (*run, error) {
	l, err := newLauncher(job)
	if err != nil {
		return nil, err
	}
	r := &run{launcher: l}
	isLocal := localNames()
	for _, share := range job.Shares {
		h := l.newHost(share, isLocal(share.Host), r.answer)
		h.crowded = len(job.Shares) > usualStartups
		r.hosts = append(r.hosts, h)
	}
	return r, nil
}

func newLauncher(job Job) (*launcher, error) {
	if len(job.Programs) == 0 || len(job.Shares) == 0 {
		return nil, errors.New("a job needs a program and at least one rank")
	}
	job.LostAfter = cmp.Or(job.LostAfter, jobenv.DefaultLostAfter)
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find the running binary: %w", err)
	}
	for _, path := range job.Binaries {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("--binary: %w", err)
		}
	}
	env, err := forwardedEnv(os.Environ(), job.Env)
	if err != nil {
		return nil, err
	}
	dir, _ := os.Getwd() // if it has been deleted, ranks start where their agent does
	l := &launcher{job: job, self: self, plan: protocol.Plan{
		Size:      hostfile.Size(job.Shares),
		Secret:    rand.Text(),
		Env:       env,
		Dir:       dir,
		LostAfter: job.LostAfter,

		Bind:          job.Bind,
		Oversubscribe: job.Oversubscribe,
		RunID:         rand.Text(),
		MaxRestarts:   job.MaxRestarts,
	}}
	if err := l.planPrograms(job.Programs); err != nil {
		return nil, err
	}
	l.stdio = newStdio(job, &l.plan)
	l.rank0Env = without(job.Rank0Env, env)
	isLocal := localNames()
	l.plan.OneHost = len(job.Shares) == 1 || !slices.ContainsFunc(job.Shares, func(s hostfile.Share) bool { return !isLocal(s.Host) })
	if err := l.planLibrary(slices.ContainsFunc(job.Shares, func(s hostfile.Share) bool { return isLocal(s.Host) })); err != nil {
		return nil, err
	}
	return l, nil
}

// locate decides whose file a remote host runs, and finds ours. A relative path
// is the user's own work, of which a host's copy may be stale. Other names are
// usually installed software, which seldom survives being copied.
func locate(name, self string) (ours string, source protocol.Source) {
	ours, err := exec.LookPath(name)
	switch {
	case name == Self || err == nil && sameFile(ours, self):
		return self, protocol.FromAgent
	case err != nil:
		return "", protocol.FromHost
	case strings.Contains(name, "/") && !filepath.IsAbs(name):
		return ours, protocol.FromLauncher
	}
	return ours, protocol.FromHostOrLauncher
}

// IsSelf reports whether a program's name means the running binary.
func IsSelf(name string) bool {
	self, _ := os.Executable() // no file is the same as ""
	_, source := locate(name, self)
	return source == protocol.FromAgent
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
