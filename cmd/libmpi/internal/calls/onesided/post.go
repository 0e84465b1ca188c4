package onesided

import (
	"cmp"
	"context"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// The signals between a target and its origins. They are sent even under MPI_MODE_NOCHECK,
// so that a program which asserts that on one side only does not hang.
const (
	postedTag ranks.Tag = iota
	completedTag
)

// exposure is the signals of an epoch of MPI_Win_post, which waits for none of them.
type exposure []ranks.Request

// appendRanks appends the ranks in the window of a group's members. The caller holds w.mu.
func (w *state) appendRanks(to []int, group *object.Group) ([]int, error) {
	if w.rankOf == nil {
		w.rankOf = make(map[int]int, len(w.parts))
		for rank, process := range w.comm.Group().Members {
			w.rankOf[process] = rank
		}
	}
	for i, process := range group.Members {
		rank, isMember := w.rankOf[process]
		if !isMember {
			return nil, object.Errorf(abi.ErrGroup, "rank %d of group is not in the window; choose among the members of MPI_Win_get_group", i)
		}
		to = append(to, rank)
	}
	return to, nil
}

func mpiWinPost(_ *object.Call, group *object.Group, assert int, win *object.Win) error {
	w := stateOf(win)
	if err := checkAssert(assert, abi.ModeNocheck|abi.ModeNostore|abi.ModeNoput); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.posted:
		return errPosted
	case w.access.Load() == fenced:
		return w.checkAccessEnded(noEpoch)
	}
	origins, err := w.appendRanks(make([]int, 0, 32), group)
	if err != nil {
		return err
	}
	w.posted = true
	w.exposure = slices.Grow(w.exposure[:0], 2*len(origins))[:2*len(origins)]
	for i, origin := range origins {
		w.exposure[2*i].StartRecv(w.comm.Ranks, origin, completedTag, ranks.View{})
		w.exposure[2*i+1].StartSend(w.comm.Ranks, origin, postedTag, ranks.View{})
	}
	return nil
}

func mpiWinStart(call *object.Call, group *object.Group, assert int, win *object.Win) error {
	w := stateOf(win)
	if err := checkAssert(assert, abi.ModeNocheck); err != nil {
		return err
	}
	if err := w.beginStart(group); err != nil {
		return err
	}
	for _, target := range w.group {
		if _, err := ranks.Recv(call.Context(), w.comm.Ranks, target, postedTag, []byte(nil)); err != nil {
			w.endStart()
			return err
		}
		w.targets[target].Store(included)
	}
	return nil
}

func (w *state) beginStart(group *object.Group) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkAccessEnded(noEpoch); err != nil {
		return err
	}
	targets, err := w.appendRanks(w.group[:0], group)
	if err == nil {
		w.group = targets
		w.access.Store(started)
	}
	return err
}

func (e *epochs) endStart() {
	for _, target := range e.group {
		e.targets[target].Store(excluded)
	}
	e.access.Store(noEpoch)
}

func mpiWinComplete(call *object.Call, win *object.Win) error {
	w := stateOf(win)
	if w.access.Load() != started {
		return outOfTurn("no epoch of MPI_Win_start is open")
	}
	defer w.endStart()
	if err := w.memory.Flush(call.Context()); err != nil {
		return err
	}
	for _, target := range w.group {
		if err := ranks.Send(call.Context(), w.comm.Ranks, target, completedTag, []byte(nil)); err != nil {
			return err
		}
	}
	return nil
}

func (e *epochs) openExposure() (exposure, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.posted {
		return nil, outOfTurn("no epoch of MPI_Win_post is open")
	}
	return e.exposure, nil
}

func (e *epochs) endExposure(ctx context.Context, signals exposure) (err error) {
	for i := range signals {
		_, failure := signals[i].Wait(ctx)
		err = cmp.Or(err, failure)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.posted = false
	return err
}

func mpiWinWait(call *object.Call, win *object.Win) error {
	w := stateOf(win)
	signals, err := w.openExposure()
	if err != nil {
		return err
	}
	return w.endExposure(call.Context(), signals)
}

func mpiWinTest(call *object.Call, win *object.Win) (bool, error) {
	w := stateOf(win)
	signals, err := w.openExposure()
	if err != nil {
		return false, err
	}
	for i := range signals {
		if !signals[i].Test() {
			return false, nil
		}
	}
	return true, w.endExposure(call.Context(), signals)
}
