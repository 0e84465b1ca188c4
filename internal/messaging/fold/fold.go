// Package fold combines two buffers element by element, for reductions.
package fold

import (
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Kernel sets dst[i] = a[i] op b[i]. The three have one length and whole elements,
// and dst may be a or b.
type Kernel = func(dst, a, b []byte)

type table [elem.Types][elem.Xor + 1]Kernel

var fastest = accelerate(portable())

// For returns the fastest kernel that this CPU runs, or nil if op is unknown or
// does not apply to the type. That of Mean is a sum, which Divide finishes.
func For(t elem.Type, op elem.Op) Kernel {
	if Builtin(t, op) {
		return fastest[t][op]
	}
	return derived(t, op)
}

func derived(t elem.Type, op elem.Op) Kernel {
	if op > elem.MaxLoc {
		if user := op.User(); user != nil && user.AppliesTo(t) {
			return user.Combine
		}
		return nil
	}
	switch t, op = Lower(t, op); {
	case Builtin(t, op):
		return fastest[t][op]
	case t.Located() && t.Scalar().Number() && op >= elem.MinLoc:
		return locators[t.Scalar()][op-elem.MinLoc]
	case t == elem.Complex64 && op == elem.Product:
		return complexProduct[complex64]
	case t == elem.Complex128 && op == elem.Product:
		return complexProduct[complex128]
	}
	return nil
}

// Builtin reports whether op on t is plain arithmetic on real numbers. Such a kernel
// is quick, cannot panic, may be given any part of a buffer that is cut between cache
// lines, and has a twin on a GPU.
func Builtin(t elem.Type, op elem.Op) bool { return t.Number() && op <= elem.Xor }

// Lower returns the simplest type and operation that do the same to a buffer's bytes,
// but for the division of a Mean.
func Lower(t elem.Type, op elem.Op) (elem.Type, elem.Op) {
	scalar := t.Scalar()
	if op > elem.Mean || t.Located() || scalar == elem.Mixed {
		return t, op
	}
	adds := op == elem.Sum || op == elem.Mean
	switch {
	case scalar == elem.Complex64 && adds:
		return elem.Float32, elem.Sum
	case scalar == elem.Complex128 && adds:
		return elem.Float64, elem.Sum
	case scalar == elem.Bool && op >= elem.And && op <= elem.Xor:
		return elem.Uint8, op
	case scalar >= elem.Float16 && scalar <= elem.Float64 && adds:
		return scalar, elem.Sum
	}
	return scalar, op
}

// Check returns why For has no kernel, or nil.
func Check(t elem.Type, op elem.Op) error {
	if For(t, op) != nil {
		return nil
	}
	if user := op.User(); user != nil {
		return fmt.Errorf("%v combines %v, but the buffer holds %v; make the operation for the buffer's type", op, user.Type, t)
	}
	return fmt.Errorf("%v does not apply to %v; use %s", op, t, opsFor(t))
}

func opsFor(t elem.Type) string {
	switch scalar := t.Scalar(); {
	case t.Located():
		return "MinLoc or MaxLoc"
	case t.IsOpaque():
		return "an operation of your own on bytes, from NewSliceOp"
	case scalar == elem.Mixed:
		return "an operation of your own, from NewOp"
	case scalar == elem.Bool:
		return "And, Or or Xor"
	case !scalar.Number():
		return "Sum, Mean or Product"
	case scalar >= elem.Float16:
		return "Sum, Mean, Product, Min or Max, or MinLoc and MaxLoc on ranks.Located values"
	}
	return "Sum, Product, Min, Max, And, Or or Xor, or MinLoc and MaxLoc on ranks.Located values"
}
