package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// Op says how a reduction combines two elements.
type Op uint64

// The library's operations. All but the last two also apply, value by value, to
// arrays and structs that hold one kind of value.
const (
	Sum     Op = iota + 1 // of real or complex numbers; integers wrap around
	Product               // likewise
	Min                   // of real numbers; NaN and signed zeros are as in Go's min
	Max                   // likewise
	And                   // of bools, or of the bits of integers
	Or                    // likewise
	Xor                   // likewise
	Mean                  // of floats or complex numbers, over the ranks that are combined
	MinLoc                // of [Located] values: the Min, with the lowest Index that has it
	MaxLoc                // likewise
)

// Located is a value and where it was found, for [MinLoc] and [MaxLoc]. Pass a slice
// of them through [ViewOf].
type Located[T Element] struct {
	Value T
	Index int
}

// NewOp returns an operation on buffers of T, which is any type that [ViewOf] takes.
// combine must be associative, and is given the lower ranks' values as a. It may be
// called from other goroutines than the one that starts a reduction.
//
// Ranks check by the name that they use the same operation. An Op lasts as long as
// the process, so make it once.
func NewOp[T any](name string, combine func(a, b T) T) Op {
	return newOp("NewOp", name, true, combine)
}

// NewCommutativeOp is [NewOp] for an operation whose operands may come in any order,
// which allows faster algorithms.
func NewCommutativeOp[T any](name string, combine func(a, b T) T) Op {
	return newOp("NewCommutativeOp", name, false, combine)
}

// NewSliceOp is [NewOp] for a function that combines many elements in one call. It sets
// each dst[i] from a[i] and b[i]. The three have one length, and dst may be a or b; it
// must not write to any other, or keep them. It must not block either: a collective in
// the background calls it from whichever goroutine moves the messages.
//
// If T is byte, the operation also applies to [Records], and is given whole ones.
func NewSliceOp[T any](name string, combine func(dst, a, b []T)) Op {
	return newSliceOp("NewSliceOp", elem.UserOp{Name: name, Ordered: true, Prompt: true}, combine)
}

// NewCommutativeSliceOp is [NewSliceOp] for an operation whose operands may come in any order.
func NewCommutativeSliceOp[T any](name string, combine func(dst, a, b []T)) Op {
	return newSliceOp("NewCommutativeSliceOp", elem.UserOp{Name: name, Prompt: true}, combine)
}

func newOp[T any](caller, name string, ordered bool, combine func(a, b T) T) Op {
	op := elem.UserOp{Name: name, Ordered: ordered}
	if combine == nil {
		return newSliceOp[T](caller, op, nil)
	}
	return newSliceOp(caller, op, func(dst, a, b []T) {
		a, b = a[:len(dst)], b[:len(dst)] // spares the loop its checks
		for i := range dst {
			dst[i] = combine(a[i], b[i])
		}
	})
}

func newSliceOp[T any](caller string, op elem.UserOp, combine func(dst, a, b []T)) Op {
	if combine == nil {
		panic("ranks." + caller + ": combine is nil")
	}
	op.Type = mustTypeOf[T](caller)
	op.Combine = func(dst, a, b []byte) {
		if d := elem.Slice[T](dst); len(d) > 0 {
			combine(d, elem.Slice[T](a)[:len(d)], elem.Slice[T](b)[:len(d)])
		}
	}
	return Op(elem.NewOp(op))
}

// String returns the name of the constant, or describes an operation from [NewOp].
func (o Op) String() string { return elem.Op(o).String() }
