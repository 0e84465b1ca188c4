package onesided

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

type mixedWindow = window.Window[window.Mixed]

// state is what a Win has beyond its attributes.
type state struct {
	*object.Win
	memory *mixedWindow
	comm   *object.Comm // a fork, for the signals of post and complete
	parts  []part       // by rank
	epochs

	name  atomic.Pointer[string]
	hints object.Info
	empty emptyRegions

	withdrawShortcuts func()
}

// part is what a rank said of its own.
type part struct{ Bytes, DispUnit int }

func stateOf(win *object.Win) *state { return win.State.(*state) }

func mpiWinCreate(call *object.Call, base abi.Address, size, dispUnit int, info *object.Info, comm *object.Comm) (*object.Win, error) {
	if err := checkPart(comm, size, dispUnit); err != nil {
		return nil, err
	}
	if base == 0 && size > 0 {
		return nil, object.Errorf(abi.ErrArg, "base is a null pointer, but size is %d; for MPI_BOTTOM use MPI_Win_create_dynamic", size)
	}
	local, err := object.Memory[byte](base, size)
	if err != nil {
		return nil, err
	}
	win := &object.Win{Base: base, Bytes: size, DispUnit: dispUnit, Flavor: abi.WinFlavorCreate}
	return open(call.Context(), win, info, comm, func(ctx context.Context) (*mixedWindow, error) {
		return window.Over[window.Mixed](ctx, comm.Ranks, local)
	})
}

func mpiWinAllocate(call *object.Call, size, dispUnit int, info *object.Info, comm *object.Comm, baseptr abi.Address) (*object.Win, error) {
	win := &object.Win{Bytes: size, DispUnit: dispUnit, Flavor: abi.WinFlavorAllocate}
	return allocate(call.Context(), win, info, comm, baseptr, func(ctx context.Context) (*mixedWindow, error) {
		memory, err := window.New[window.Mixed](ctx, comm.Ranks, size)
		return memory, blameOn(abi.ErrNoMem, err)
	})
}

func mpiWinAllocateShared(call *object.Call, size, dispUnit int, info *object.Info, comm *object.Comm, baseptr abi.Address) (*object.Win, error) {
	win := &object.Win{Bytes: size, DispUnit: dispUnit, Flavor: abi.WinFlavorShared}
	room := size
	if apart, _ := info.Get(noncontiguous); apart == "true" {
		room = roundUp(size, os.Getpagesize())
	}
	return allocate(call.Context(), win, info, comm, baseptr, func(ctx context.Context) (*mixedWindow, error) {
		memory, err := window.NewShared[window.Mixed](ctx, comm.Ranks, room)
		return memory, blameOn(abi.ErrRmaShared, err)
	})
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// blameOn gives a class to a failure to allocate, of which other ranks hear as a revocation.
func blameOn(class int, err error) error {
	if err == nil || errors.Is(err, ranks.ErrRankLost) || errors.Is(err, ranks.ErrMismatch) {
		return err
	}
	return &object.Error{Class: class, Err: err}
}

// allocate is open for a Win whose memory is the library's.
func allocate(ctx context.Context, win *object.Win, info *object.Info, comm *object.Comm, baseptr abi.Address, create func(context.Context) (*mixedWindow, error)) (*object.Win, error) {
	if err := checkPart(comm, win.Bytes, win.DispUnit); err != nil {
		return nil, err
	}
	if _, err := open(ctx, win, info, comm, create); err != nil {
		return nil, err
	}
	win.Base = stateOf(win).addressOf(comm.Rank)
	*abi.At[abi.Address](baseptr) = win.Base
	return win, nil
}

func mpiWinCreateDynamic(call *object.Call, info *object.Info, comm *object.Comm) (*object.Win, error) {
	if err := checkPart(comm, 0, 1); err != nil {
		return nil, err
	}
	win := &object.Win{DispUnit: 1, Flavor: abi.WinFlavorDynamic}
	return open(call.Context(), win, info, comm, func(ctx context.Context) (*mixedWindow, error) {
		return window.NewDynamic(ctx, comm.Ranks)
	})
}

func checkPart(comm *object.Comm, size, dispUnit int) error {
	switch {
	case comm.Local != nil:
		return object.Errorf(abi.ErrComm, "comm is an intercommunicator; merge it with MPI_Intercomm_merge first")
	case size < 0:
		return object.Errorf(abi.ErrSize, "size is %d, and cannot be negative", size)
	case dispUnit <= 0:
		return object.Errorf(abi.ErrDisp, "disp_unit is %d; give the bytes of an element, or 1", dispUnit)
	}
	return nil
}

// open is the collective that completes a Win, and gives it a handle.
func open(ctx context.Context, win *object.Win, info *object.Info, comm *object.Comm, create func(context.Context) (*mixedWindow, error)) (*object.Win, error) {
	allowOperations()
	w := &state{Win: win, parts: make([]part, comm.Size)}
	w.targets = make([]atomic.Uint32, comm.Size)
	own := []part{{win.Bytes, win.DispUnit}}
	err := collectives.AllGather(ctx, comm.Ranks, ranks.ViewOf(w.parts), ranks.ViewOf(own))
	if err != nil {
		return nil, err
	}
	if w.memory, err = create(ctx); err != nil {
		return nil, err
	}
	w.comm = comm.Fork()
	w.takeFirstHints(info)
	win.State = w
	win.Handle = object.Wins.Add(win)
	w.withdrawShortcuts = w.offerShortcuts()
	return win, nil
}

func mpiWinFree(call *object.Call, win *object.Win) (*object.Win, error) {
	w := stateOf(win)
	if err := w.checkEnded(noEpoch); err != nil {
		return win, err
	}
	if err := win.Attributes.DeleteAll(win.Handle); err != nil {
		return win, err
	}
	w.withdrawShortcuts()
	err := w.memory.Close(call.Context())
	w.comm.Release()
	object.Wins.Remove(win.Handle)
	return nil, err
}

// addressOf returns where a rank's part lies in this process, or null.
func (w *state) addressOf(rank int) abi.Address {
	return abi.Address(unsafe.Pointer(unsafe.SliceData(w.memory.Mapped(rank))))
}

func mpiWinSharedQuery(_ *object.Call, win *object.Win, rank int, baseptr abi.Address) (size, dispUnit int, err error) {
	w := stateOf(win)
	if win.Flavor == abi.WinFlavorDynamic {
		return 0, 0, object.Errorf(abi.ErrRmaFlavor, "win is dynamic, and has no memory to share; use MPI_Win_allocate_shared")
	}
	if rank == abi.ProcNull {
		rank = max(slices.IndexFunc(w.parts, func(p part) bool { return p.Bytes > 0 }), 0)
	} else if err := w.checkRank("rank", rank); err != nil {
		return 0, 0, err
	}
	base, theirs := w.addressOf(rank), w.parts[rank]
	if rank == w.comm.Rank {
		base = win.Base
	} else if base == 0 {
		theirs.Bytes = 0
	}
	*abi.At[abi.Address](baseptr) = base
	return theirs.Bytes, theirs.DispUnit, nil
}

func (w *state) checkRank(parameter string, rank int) error {
	if uint(rank) >= uint(len(w.parts)) {
		return object.Errorf(abi.ErrRank, "%s is %d, but the window's ranks run from 0 to %d", parameter, rank, len(w.parts)-1)
	}
	return nil
}

func mpiWinGetGroup(_ *object.Call, win *object.Win) *object.Group {
	return object.NewGroup(stateOf(win).comm.Group().Members)
}

func mpiWinSetName(_ *object.Call, win *object.Win, name string) {
	stateOf(win).name.Store(&name)
}

func mpiWinGetName(call *object.Call, win *object.Win, to abi.Address) (int, error) {
	var name string
	if handle := call.Handle(0); handle == abi.WinNull {
		name = "MPI_WIN_NULL"
	} else if win == nil {
		return 0, object.Wins.Invalid("win", handle)
	} else if set := stateOf(win).name.Load(); set != nil {
		name = *set
	}
	return to.SetText(name, abi.MaxObjectName), nil
}
