package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/cure"
)

// RankError names the rank that made a job fail.
type RankError struct {
	Rank   int
	Host   string
	Err    error // as in "exited with status 3"
	Status int
}

func (e *RankError) Error() string { return stall.Name(e.Rank, e.Host) + " " + e.Err.Error() }

func (e *RankError) Unwrap() error { return e.Err }

// ExitCode is the status for the launcher to exit with.
func (e *RankError) ExitCode() int { return e.Status }

// verdict decides who is to blame, from events in the order of their arrival.
type verdict struct {
	causes      findings // failures that were nobody else's fault
	interrupted bool     // the first is a request to stop, which ranks may meet by succeeding

	// suspect is where the ranks say that a failure began. If it failed, it was
	// the first, whenever its exit arrived.
	suspect *int

	// Evidence for when every rank that failed says that another did.
	followers, quitters, stragglers findings

	ending    bool // we have signalled the ranks, so their deaths are our doing
	succeeded map[int]bool
	forgiven  map[int]bool // ranks that the others have gone on without
}

// finding is a failure of count ranks from first, or with none, of the whole job.
type finding struct {
	err          error
	first, count int
}

type findings []finding

func (f findings) first() error {
	if len(f) == 0 {
		return nil
	}
	return f[0].err
}

func (v *verdict) excuses(f finding) bool {
	for i := range f.count {
		if !v.forgiven[f.first+i] {
			return false
		}
	}
	return f.count > 0
}

func (v *verdict) note(list *findings, f finding) {
	if !v.excuses(f) {
		*list = append(*list, f)
	}
}

// forgive drops the failures of ranks, past and to come. It returns those that
// it had not forgiven before.
func (v *verdict) forgive(ranks []int) (fresh []int) {
	for _, rank := range ranks {
		if !v.forgiven[rank] {
			fresh = append(fresh, rank)
			mark(&v.forgiven, rank)
		}
	}
	if v.suspect != nil && v.forgiven[*v.suspect] {
		v.suspect = nil
	}
	for _, list := range []*findings{&v.causes, &v.followers, &v.quitters, &v.stragglers} {
		*list = slices.DeleteFunc(*list, v.excuses)
	}
	return fresh
}

func mark(set *map[int]bool, rank int) {
	if *set == nil {
		*set = make(map[int]bool)
	}
	(*set)[rank] = true
}

func (v *verdict) fail(err error) { v.note(&v.causes, finding{err: err}) }

func (v *verdict) lose(host hostfile.Share, err error) {
	v.note(&v.causes, finding{err, host.First, host.Count})
}

func (v *verdict) interrupt(cause error) {
	// Ranks that gave up with no cause in sight may have had the same signal sooner.
	if !v.failed() || len(v.causes)+len(v.quitters) == 0 && !v.ending {
		v.fail(cause)
		v.interrupted = true
	}
}

func (v *verdict) exit(host string, exit protocol.Exit) {
	blame := func(list *findings, what error) {
		v.note(list, finding{&RankError{exit.Rank, host, what, 1}, exit.Rank, 1})
	}
	if exit.Status == 0 {
		mark(&v.succeeded, exit.Rank)
	}
	switch {
	case exit.Status == jobenv.ExitPeerFailed && exit.Reason == "":
		blame(&v.followers, cure.Add(errors.New("lost touch with another rank, yet none failed"), "check the network and firewalls between the hosts"))
	case v.ending:
		blame(&v.stragglers, errors.New("did not end when other ranks gave up on the job, and was stopped"))
	case exit.Status == 0:
		blame(&v.quitters, errors.New("exited with status 0 while other ranks still needed it"))
	default:
		v.note(&v.causes, finding{exitError(host, exit), exit.Rank, 1})
	}
}

// exitError says how a rank ended, with no regard to the others.
func exitError(host string, exit protocol.Exit) *RankError {
	what := fmt.Errorf("exited with status %d", exit.Status)
	if exit.Reason != "" {
		what = cure.Decode(exit.Reason)
	}
	if exit.Signal != "" {
		what = errors.New("was killed by " + exit.Signal)
	}
	if exit.Signal == "SIGKILL" {
		what = cure.Add(what, "if nobody sent it, the host ran out of memory")
	}
	return &RankError{exit.Rank, host, what, exit.Status}
}

// failed reports whether the job must end.
func (v *verdict) failed() bool {
	return len(v.causes)+len(v.followers) > 0
}

// result is the outcome of a job of size ranks, once all have ended.
func (v *verdict) result(size int) error {
	allWell := true
	for rank := range size {
		allWell = allWell && (v.succeeded[rank] || v.forgiven[rank])
	}
	switch {
	case v.interrupted && allWell:
		return nil
	case len(v.causes) > 0:
		return v.firstCause()
	case len(v.followers) > 0:
		return cmp.Or(v.quitters.first(), v.stragglers.first(), v.followers.first())
	}
	return nil
}

func (v *verdict) firstCause() error {
	first := v.causes[0]
	if v.suspect == nil || first.count == 0 {
		return first.err
	}
	suspected := slices.IndexFunc(v.causes, func(f finding) bool { return f.first <= *v.suspect && *v.suspect < f.first+f.count })
	return v.causes[max(suspected, 0)].err
}
