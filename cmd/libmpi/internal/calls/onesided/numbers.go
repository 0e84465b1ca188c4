package onesided

import (
	"context"
	"math/bits"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// Most updates are of a few plain numbers, and take less time than making their Views would.

// numbers is such an update. result is null if it fetches nothing.
type numbers struct {
	origin, result      abi.Address
	count, rank, offset int
	op                  ranks.Op
}

// updateNumbers carries out n, which lacks its offset and op, if all its buffers are of one
// common datatype and nothing is wrong. Otherwise it does nothing, and reports false.
func (w *state) updateNumbers(call *object.Call, n *numbers, disp int, datatype *object.Datatype, op *object.Op) (bool, error) {
	if datatype == nil || !datatype.Permanent || uint(n.rank) >= uint(len(w.parts)) || !object.OnlyHost() {
		return false, nil
	}
	theirs := &w.parts[n.rank]
	overflow, offset := bits.Mul64(uint64(disp), uint64(theirs.DispUnit))
	if overflow != 0 || offset > uint64(theirs.Bytes) || uint(n.count-1) >= uint(theirs.Bytes) || n.count*datatype.Size > theirs.Bytes-int(offset) {
		return false, nil
	}
	n.offset = int(offset)
	update := n.choose(datatype, op)
	if update == nil || w.admit(n.rank) != nil {
		return false, nil
	}
	return true, update(call.Context(), w.memory, *n)
}

// isBuffer is false for null, and for the special addresses.
func isBuffer(a abi.Address) bool { return int(a) > 0 }

// choose sets the op of n, and returns the function for its datatype or nil.
func (n *numbers) choose(datatype *object.Datatype, op *object.Op) func(context.Context, *mixedWindow, numbers) error {
	if op.Handle == abi.OpNoOp {
		n.origin = n.result
	}
	if !isBuffer(n.origin) {
		return nil
	}
	if op.Handle == abi.OpNoOp || op.Handle == abi.OpReplace {
		n.op = window.Replace
		if op.Handle == abi.OpNoOp {
			n.op = window.Keep
		}
		switch {
		case datatype.Size == 4 && datatype.Dense():
			return updateAs[int32, []int32]
		case datatype.Size == 8 && datatype.Dense():
			return updateAs[int64, []int64]
		}
		return nil
	}
	r, err := op.On(datatype)
	if err != nil || !r.Native {
		return nil
	}
	n.op = r.Op
	return updatesByNumber[r.Number]
}

var updatesByNumber = [object.Byte + 1]func(context.Context, *mixedWindow, numbers) error{
	object.Int32: updateAs[int32, []int32], object.Uint32: updateAs[uint32, []uint32], object.Float32: updateAs[float32, []float32],
	object.Int64: updateAs[int64, []int64], object.Uint64: updateAs[uint64, []uint64], object.Float64: updateAs[float64, []float64],
}

func sliceAt[T any, B ~[]T](at abi.Address, count int) B { return abi.Slice[T](at, count) }

func updateAs[T any, B interface {
	~[]T
	ranks.Buffer
}](ctx context.Context, memory *mixedWindow, n numbers) error {
	src := sliceAt[T, B](n.origin, n.count)
	if n.result == 0 {
		return window.Accumulate(ctx, memory, n.rank, n.offset, src, n.op)
	}
	return window.StartGetAccumulate(ctx, memory, n.rank, n.offset, sliceAt[T, B](n.result, n.count), src, n.op)
}
