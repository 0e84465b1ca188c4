package onesided

import (
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// The kinds of access epoch. cmd/libmpi/mapped.c knows these, and reads epochs too.
const (
	noEpoch    = iota
	afterFence // one of any kind may begin
	fenced     // there has been an access since the fence
	started
	locked
	lockedAll
)

// How an epoch of start or of lock includes a target.
const (
	excluded = iota
	included // with no lock of the Window's
	held
	changing // another thread is locking or unlocking it
)

// epochs is where a window's synchronisation stands. Accesses read it with no lock.
type epochs struct {
	access  atomic.Int32
	targets []atomic.Uint32 // by rank
	syncs   atomic.Uint32   // of MPI_Win_sync

	mu       sync.Mutex // for changes, and never held during a wait
	locks    int        // of the targets that MPI_Win_lock has included
	group    []int      // the targets of MPI_Win_start
	posted   bool
	exposure exposure
	rankOf   map[int]int // by the rank in the job; nil until a group is given
}

var cures = [...]string{
	fenced:    "an epoch of MPI_Win_fence is open; end it with another fence",
	started:   "an epoch of MPI_Win_start is open; end it with MPI_Win_complete",
	locked:    "an epoch of MPI_Win_lock is open; end it with MPI_Win_unlock",
	lockedAll: "an epoch of MPI_Win_lock_all is open; end it with MPI_Win_unlock_all",
}

func outOfTurn(format string, args ...any) error {
	return object.Errorf(abi.ErrRmaSync, format, args...)
}

// checkAccessEnded refuses an open access epoch, unless it is of a kind.
func (e *epochs) checkAccessEnded(unless int32) error {
	if kind := e.access.Load(); kind > afterFence && kind != unless {
		return outOfTurn("%s", cures[kind])
	}
	return nil
}

// checkEnded is checkAccessEnded, and refuses an exposure epoch too.
func (e *epochs) checkEnded(unless int32) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.posted {
		return errPosted
	}
	return e.checkAccessEnded(unless)
}

var errPosted = outOfTurn("an epoch of MPI_Win_post is open; end it with MPI_Win_wait")

// admit refuses an access to a rank outside an epoch that includes it.
func (e *epochs) admit(rank int) error {
	switch kind := e.access.Load(); kind {
	case noEpoch:
		return outOfTurn("no epoch is open; call MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all first")
	case afterFence:
		e.access.CompareAndSwap(afterFence, fenced)
	case started, locked:
		if e.targets[rank].Load() == excluded {
			return notIncluded(kind, rank)
		}
	}
	return nil
}

func notIncluded(kind int32, rank int) error {
	if kind == started {
		return outOfTurn("rank %d is not in the group that MPI_Win_start was given", rank)
	}
	return outOfTurn("rank %d is not locked; call MPI_Win_lock on it first", rank)
}

func checkAssert(assert, allowed int) error {
	if assert&^allowed != 0 {
		return object.Errorf(abi.ErrArg, "assert is %#x, with a mode that this call does not take; 0 is always right", assert)
	}
	return nil
}

func mpiWinFence(call *object.Call, assert int, win *object.Win) error {
	w := stateOf(win)
	if err := checkAssert(assert, abi.ModeNostore|abi.ModeNoput|abi.ModeNoprecede|abi.ModeNosucceed); err != nil {
		return err
	}
	if err := w.checkEnded(fenced); err != nil {
		return err
	}
	err := w.memory.Fence(call.Context())
	if assert&abi.ModeNosucceed != 0 {
		w.access.Store(noEpoch)
	} else {
		w.access.Store(afterFence)
	}
	return err
}
