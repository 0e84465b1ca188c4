package collective

import (
	"cmp"
	"context"
	"math"
	"sync"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// userOp has a function of the program combine packed elements. A ranks.Op lasts for
// ever, so each reduction borrows one, and there are only as many as were ever under way.
type userOp struct {
	op    ranks.Op
	home  *userOps
	words *abi.Words // apart, since C must not see Go's pointers

	function abi.Callback
	datatype *object.Datatype
	err      error
}

// userOps are those of one kind that nothing has borrowed.
type userOps struct {
	newOp func(name string, combine func(dst, a, b []byte)) ranks.Op

	mu    sync.Mutex
	spare []*userOp
}

var (
	orderedOps     = newUserOps(ranks.NewSliceOp[byte])
	commutativeOps = newUserOps(ranks.NewCommutativeSliceOp[byte])
)

// newUserOps makes the first one at once, so that this rank can name another's in a mismatch.
func newUserOps(newOp func(string, func(dst, a, b []byte)) ranks.Op) *userOps {
	home := &userOps{newOp: newOp}
	home.spare = []*userOp{home.take()}
	return home
}

func borrowUserOp(op *object.Op, datatype *object.Datatype) *userOp {
	home := orderedOps
	if op.Commutative {
		home = commutativeOps
	}
	u := home.take()
	datatype.Hold()
	u.function, u.datatype = op.Function, datatype
	return u
}

func (home *userOps) take() *userOp {
	home.mu.Lock()
	defer home.mu.Unlock()
	if last := len(home.spare) - 1; last >= 0 {
		u := home.spare[last]
		home.spare = home.spare[:last]
		return u
	}
	u := &userOp{home: home, words: new(abi.Words)}
	u.op = home.newOp("from MPI_Op_create", u.combine) // ranks compare the name, and functions' addresses differ
	return u
}

// giveBack follows a reduction that gave err, and returns that or else any of its own.
// u may be nil.
func (u *userOp) giveBack(err error) error {
	if u == nil {
		return err
	}
	err = cmp.Or(err, u.err)
	u.datatype.Release()
	u.datatype, u.err = nil, nil
	u.home.mu.Lock()
	defer u.home.mu.Unlock()
	u.home.spare = append(u.home.spare, u)
	return err
}

// apply has the function combine count elements at in with those at inout.
func (u *userOp) apply(in, inout abi.Address, count int) {
	for done := 0; done < count; done += math.MaxInt32 {
		skip := done * u.datatype.Extent
		*u.words = abi.Words{int(in.Plus(skip)), int(inout.Plus(skip)), min(count-done, math.MaxInt32), int(u.datatype.Handle)}
		u.function.Call(u.words)
	}
}

// batchBytes bounds the copies that the function is given, unless one element has more.
const batchBytes = 256 << 10

var spareBatches = sync.Pool{New: func() any { return new([]byte) }}

// combine keeps a as the left operand even if the operation commutes, so that all ranks
// get the same bits whatever the function does with ties.
func (u *userOp) combine(dst, a, b []byte) {
	t := u.datatype
	if t.Dense() && &dst[0] != &a[0] {
		u.combineDense(dst, a, b)
		return
	}
	memory := spareBatches.Get().(*[]byte)
	defer spareBatches.Put(memory)
	batch := max(batchBytes/max(t.Size, t.Extent, -t.Extent), 1) * t.Size
	for at := 0; at < len(dst) && u.err == nil; at += batch {
		end := min(at+batch, len(dst))
		if t.Dense() {
			*memory = resized(*memory, aligned(end-at))
			u.combineDense((*memory)[:end-at], a[at:end], b[at:end])
			copy(dst[at:end], *memory)
		} else {
			u.err = u.combineUnpacked(dst[at:end], a[at:end], b[at:end], memory)
		}
	}
}

// combineDense is for elements that are laid out as they are packed. dst is not a.
func (u *userOp) combineDense(dst, a, b []byte) {
	if &dst[0] != &b[0] {
		copy(dst, b)
	}
	u.apply(addressOf(a), addressOf(dst), len(dst)/u.datatype.Size)
}

// combineUnpacked lays both operands out as the datatype says.
func (u *userOp) combineUnpacked(dst, a, b []byte, memory *[]byte) error {
	ctx, t := context.Background(), u.datatype
	count := len(dst) / t.Size
	low, bytes := room(t, count)
	*memory = resized(*memory, 2*bytes)
	in := addressOf(*memory).Plus(-low)
	inout := in.Plus(bytes)
	left, leftErr := t.View(in, count)
	right, rightErr := t.View(inout, count)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return err
	}
	if err := cmp.Or(object.Copy(ctx, left, ranks.ViewOf(a)), object.Copy(ctx, right, ranks.ViewOf(b))); err != nil {
		return err
	}
	u.apply(in, inout, count)
	return object.Copy(ctx, ranks.ViewOf(dst), right)
}

// addressOf is for memory on the heap, which does not move.
func addressOf(b []byte) abi.Address { return abi.Address(unsafe.Pointer(&b[0])) }

// alignment suits any type of C.
const alignment = 64

func aligned(bytes int) int { return (bytes + alignment - 1) &^ (alignment - 1) }

// room returns the first displacement that count elements cover, and the bytes from there
// on. Those include padding, since a function may assign whole structs.
func room(t *object.Datatype, count int) (low, bytes int) {
	last := (count - 1) * t.Extent
	low = (min(t.TrueLowerBound, t.LowerBound) + min(last, 0)) &^ (alignment - 1)
	high := max(t.TrueLowerBound+t.TrueExtent, t.LowerBound+t.Extent) + max(last, 0)
	return low, aligned(high - low)
}

// mostGaps bounds the bytes between the values of an element. Pages that are all gap take no memory.
const mostGaps = 16 << 30

func checkRoom(t *object.Datatype) error {
	if _, bytes := room(t, 1); bytes-t.Size > mostGaps {
		return object.Errorf(abi.ErrNoMem, "an element of the datatype spans %d bytes, which are too many to copy for op's function; keep its values together", bytes)
	}
	return nil
}
