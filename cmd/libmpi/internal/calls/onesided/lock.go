package onesided

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiWinLock(call *object.Call, lockType, rank, assert int, win *object.Win) (err error) {
	w := stateOf(win)
	if lockType != abi.LockExclusive && lockType != abi.LockShared {
		return object.Errorf(abi.ErrArg, "lock_type is %d; use MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED", lockType)
	}
	if err := checkAssert(assert, abi.ModeNocheck); err != nil || rank == abi.ProcNull {
		return err
	}
	if err := w.checkRank("rank", rank); err != nil {
		return err
	}
	if err := w.beginLock(rank); err != nil {
		return err
	}
	switch {
	case assert == abi.ModeNocheck:
		w.targets[rank].Store(included)
		return nil
	case lockType == abi.LockShared:
		err = w.memory.LockShared(call.Context(), rank)
	default:
		err = w.memory.Lock(call.Context(), rank)
	}
	if err != nil {
		w.endLock(rank)
		return err
	}
	w.targets[rank].Store(held)
	return nil
}

func (e *epochs) beginLock(rank int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.checkAccessEnded(locked); err != nil {
		return err
	}
	if !e.targets[rank].CompareAndSwap(excluded, changing) {
		return outOfTurn("this process has locked rank %d already; unlock it first", rank)
	}
	e.locks++
	e.access.Store(locked)
	return nil
}

func (e *epochs) endLock(rank int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.targets[rank].Store(excluded)
	e.locks--
	if e.locks == 0 {
		e.access.Store(noEpoch)
	}
}

func mpiWinUnlock(call *object.Call, rank int, win *object.Win) error {
	w := stateOf(win)
	if rank == abi.ProcNull {
		return nil
	}
	if err := w.checkRank("rank", rank); err != nil {
		return err
	}
	target := &w.targets[rank]
	how := target.Load()
	if w.access.Load() != locked || how != included && how != held || !target.CompareAndSwap(how, changing) {
		return notIncluded(locked, rank)
	}
	defer w.endLock(rank)
	if how == held {
		return w.memory.Unlock(call.Context(), rank)
	}
	return w.memory.Flush(call.Context(), rank)
}

func mpiWinLockAll(call *object.Call, assert int, win *object.Win) error {
	w := stateOf(win)
	if err := checkAssert(assert, abi.ModeNocheck); err != nil {
		return err
	}
	if err := w.beginAccess(lockedAll); err != nil || assert == abi.ModeNocheck {
		return err
	}
	err := w.memory.LockAll(call.Context())
	if err != nil {
		w.access.Store(noEpoch)
	}
	return err
}

func (e *epochs) beginAccess(kind int32) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.checkAccessEnded(noEpoch); err != nil {
		return err
	}
	e.access.Store(kind)
	return nil
}

func mpiWinUnlockAll(call *object.Call, win *object.Win) error {
	w := stateOf(win)
	if w.access.Load() != lockedAll {
		return outOfTurn("no epoch of MPI_Win_lock_all is open")
	}
	defer w.access.Store(noEpoch)
	return w.memory.UnlockAll(call.Context())
}

var errNotPassive = outOfTurn("no lock is held; call MPI_Win_lock or MPI_Win_lock_all first")

func (e *epochs) checkPassive() error {
	if e.access.Load() < locked {
		return errNotPassive
	}
	return nil
}

func (w *state) checkFlush(rank int) error {
	if err := w.checkRank("rank", rank); err != nil {
		return err
	}
	return w.checkPassive()
}

func mpiWinFlush(call *object.Call, rank int, win *object.Win) error {
	w := stateOf(win)
	if rank == abi.ProcNull {
		return nil
	}
	if err := w.checkFlush(rank); err != nil {
		return err
	}
	return w.memory.Flush(call.Context(), rank)
}

func mpiWinFlushLocal(call *object.Call, rank int, win *object.Win) error {
	w := stateOf(win)
	if rank == abi.ProcNull {
		return nil
	}
	if err := w.checkFlush(rank); err != nil {
		return err
	}
	return w.memory.FlushLocal(call.Context(), rank)
}

func mpiWinFlushAll(call *object.Call, win *object.Win) error {
	w := stateOf(win)
	if err := w.checkPassive(); err != nil {
		return err
	}
	return w.memory.Flush(call.Context())
}

func mpiWinFlushLocalAll(call *object.Call, win *object.Win) error {
	w := stateOf(win)
	if err := w.checkPassive(); err != nil {
		return err
	}
	return w.memory.FlushLocal(call.Context())
}

// mpiWinSync is a memory barrier, since a window has only one copy of its memory.
func mpiWinSync(_ *object.Call, win *object.Win) {
	stateOf(win).syncs.Add(1)
}
