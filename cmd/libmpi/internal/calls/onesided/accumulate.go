package onesided

import (
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// allowOperations lets this process, as a target, run every predefined operation.
var allowOperations = sync.OnceFunc(func() {
	for handle := range abi.Names {
		datatype := object.Datatypes.Find(handle)
		for op := abi.OpMax; op <= abi.OpNoOp && datatype != nil; op++ {
			if r, err := object.Ops.Find(op).On(datatype); err == nil {
				window.Allow(r.Op)
			}
		}
	}
})

// update is what an operation does to the values of a datatype.
type update struct {
	op        ranks.Op
	valueSize int
	reduction *object.Reduction // nil for MPI_REPLACE and MPI_NO_OP
}

// updateOf lets any predefined operation apply to no values at all, as MPICH does.
func updateOf(op *object.Op, count int, datatype *object.Datatype) (u update, err error) {
	switch {
	case op.Handle == abi.OpNoOp:
		u.op = window.Keep
	case op.Handle == abi.OpReplace || count*datatype.Size == 0 && object.Predefined(op.Handle):
		u.op = window.Replace
	default:
		if u.reduction, err = op.On(datatype); err == nil {
			u.op, u.valueSize = u.reduction.Op, u.reduction.Size
		}
		return u, err
	}
	u.valueSize = 1
	if basic := datatype.Basic(); basic != nil {
		u.valueSize = max(basic.Size, 1)
	}
	return u, nil
}

// typed returns packed bytes as the values that change atomically.
func (u *update) typed(bytes ranks.View) ranks.View {
	switch {
	case u.reduction != nil:
		return u.reduction.Typed(bytes)
	case u.valueSize == 8:
		return ranks.ViewAs[uint64](bytes)
	case u.valueSize == 4:
		return ranks.ViewAs[uint32](bytes)
	}
	return ranks.Records(bytes, u.valueSize)
}

func mpiAccumulate(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, op *object.Op, win *object.Win) error {
	w := stateOf(win)
	if originType == datatype && originCount == count {
		if done, err := w.updateNumbers(call, &numbers{origin: origin, count: count, rank: rank}, disp, datatype, op); done {
			return err
		}
	}
	src, err := originType.View(origin, originCount)
	if err != nil {
		return err
	}
	var t target
	if err := w.aim(&t, rank, disp, count, datatype); err != nil {
		return err
	}
	u, err := updateOf(op, count, datatype)
	if err != nil {
		return err
	}
	size := originCount * originType.Size
	switch {
	case u.op == window.Keep:
		return object.Errorf(abi.ErrOp, "op is MPI_NO_OP, which is only for calls that fetch; use MPI_Get_accumulate")
	case rank == abi.ProcNull || size == 0:
		return nil
	case size > t.size:
		return truncated("origin", size, "target", t.size)
	case size < t.size && size%u.valueSize != 0:
		return object.Errorf(abi.ErrType, "the origin's %d bytes are not whole values of the target's datatype; build both from one predefined type", size)
	case t.plain():
		return window.Accumulate(call.Context(), w.memory, rank, t.offset, u.typed(src), u.op)
	}
	return window.AccumulateTo(call.Context(), w.place(&t, size), u.typed(src), u.op)
}

func mpiGetAccumulate(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	result abi.Address, resultCount int, resultType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, op *object.Op, win *object.Win) (err error) {
	w := stateOf(win)
	if resultType == datatype && resultCount == count && isBuffer(result) && (originType == datatype && originCount == count || op.Handle == abi.OpNoOp) {
		if done, err := w.updateNumbers(call, &numbers{origin: origin, result: result, count: count, rank: rank}, disp, datatype, op); done {
			return err
		}
	}
	var src ranks.View
	var size int
	if op.Handle != abi.OpNoOp {
		if src, err = originType.View(origin, originCount); err != nil {
			return err
		}
		size = originCount * originType.Size
	}
	dst, err := resultType.View(result, resultCount)
	if err != nil {
		return err
	}
	var t target
	if err := w.aim(&t, rank, disp, count, datatype); err != nil {
		return err
	}
	u, err := updateOf(op, count, datatype)
	room := resultCount * resultType.Size
	switch {
	case err != nil || rank == abi.ProcNull:
		return err
	case size != t.size && u.op != window.Keep:
		return object.Errorf(abi.ErrTruncate, "the origin has %d bytes, but the target %d; make their counts and datatypes agree", size, t.size)
	case t.size == 0:
		return nil
	case t.size > room:
		return truncated("target", t.size, "result", room)
	case t.size < room:
		dst = dst.Slice(0, t.size)
	}
	if t.plain() {
		return window.StartGetAccumulate(call.Context(), w.memory, rank, t.offset, u.typed(dst), u.typed(src), u.op)
	}
	return window.StartGetAccumulateAt(call.Context(), w.place(&t, t.size), u.typed(dst), u.typed(src), u.op)
}

func mpiRaccumulate(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, op *object.Op, win *object.Win) (*object.Request, error) {
	return request(call.Context(), win, rank, mpiAccumulate(call, origin, originCount, originType, rank, disp, count, datatype, op, win))
}

func mpiRgetAccumulate(call *object.Call, origin abi.Address, originCount int, originType *object.Datatype,
	result abi.Address, resultCount int, resultType *object.Datatype,
	rank, disp, count int, datatype *object.Datatype, op *object.Op, win *object.Win) (*object.Request, error) {
	err := mpiGetAccumulate(call, origin, originCount, originType, result, resultCount, resultType, rank, disp, count, datatype, op, win)
	return request(call.Context(), win, rank, err)
}

func checkPredefined(datatype *object.Datatype) error {
	if err := datatype.Check(1); err != nil {
		return err
	}
	if !datatype.Permanent {
		return object.Errorf(abi.ErrType, "datatype is derived, and this call takes only a predefined one; use MPI_Get_accumulate")
	}
	return nil
}

func mpiFetchAndOp(call *object.Call, origin, result abi.Address, datatype *object.Datatype, rank, disp int, op *object.Op, win *object.Win) error {
	if err := checkPredefined(datatype); err != nil {
		return err
	}
	return mpiGetAccumulate(call, origin, 1, datatype, result, 1, datatype, rank, disp, 1, datatype, op, win)
}
