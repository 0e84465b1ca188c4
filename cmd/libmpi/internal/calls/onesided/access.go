package onesided

import (
	"context"
	"errors"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

func mpiPut(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, win *object.Win) error {
	w := stateOf(win)
	src, err := originType.View(origin, originCount)
	if err != nil {
		return err
	}
	var t target
	if err := w.aim(&t, rank, disp, count, datatype); err != nil || rank == abi.ProcNull {
		return err
	}
	size := originCount * originType.Size
	if err := checkRoom("origin", size, "target", t.size); err != nil || size == 0 {
		return err
	}
	if t.plain() {
		return window.Put(call.Context(), w.memory, rank, t.offset, src)
	}
	return window.PutTo(call.Context(), w.place(&t, size), src)
}

func mpiGet(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, win *object.Win) error {
	w := stateOf(win)
	dst, err := originType.View(origin, originCount)
	if err != nil {
		return err
	}
	var t target
	if err := w.aim(&t, rank, disp, count, datatype); err != nil || t.size == 0 {
		return err
	}
	if room := originCount * originType.Size; t.size != room {
		if err := checkRoom("target", t.size, "origin", room); err != nil {
			return err
		}
		dst = dst.Slice(0, t.size)
	}
	if t.plain() {
		return window.StartGet(call.Context(), w.memory, rank, t.offset, dst)
	}
	return window.StartGetFrom(call.Context(), w.place(&t, t.size), dst)
}

func mpiRput(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, win *object.Win) (*object.Request, error) {
	return request(call.Context(), win, rank, mpiPut(call, origin, originCount, originType, rank, disp, count, datatype, win))
}

func mpiRget(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, win *object.Win) (*object.Request, error) {
	return request(call.Context(), win, rank, mpiGet(call, origin, originCount, originType, rank, disp, count, datatype, win))
}

// request returns that of an access which began with a result. Whatever completes it waits
// for the answers from its target, whose program has no part in those.
func request(ctx context.Context, win *object.Win, rank int, began error) (*object.Request, error) {
	switch {
	case began != nil:
		return nil, began
	case rank == abi.ProcNull:
		return object.Done(win), nil
	}
	return object.NewRequest(win, nil, func(error) error {
		if err := stateOf(win).memory.FlushLocal(ctx, rank); !errors.Is(err, ranks.ErrClosed) {
			return err
		}
		return nil // MPI_Win_free has completed it
	}), nil
}
