package object

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Reduction is a predefined operation on one kind of number.
type Reduction struct {
	Op     ranks.Op
	Number Number
	Size   int // of a packed value

	// Native says that Op is one of ranks.Sum to ranks.Xor, and Number one of Go's real numbers.
	Native bool

	// Typed returns packed bytes as the elements that Op takes.
	Typed func(ranks.View) ranks.View
}

// Combine sets dst[i] from a[i] and b[i], which are packed in the host's memory. dst may be a or b.
func (r *Reduction) Combine(dst, a, b []byte) {
	err := ranks.Combine(context.Background(), r.Typed(ranks.ViewOf(dst)), r.Typed(ranks.ViewOf(a)), r.Typed(ranks.ViewOf(b)), r.Op)
	if err != nil {
		panic(err) // the caller's lengths are wrong
	}
}

var nativeOps = map[abi.Handle]ranks.Op{
	abi.OpMax: ranks.Max, abi.OpMin: ranks.Min, abi.OpSum: ranks.Sum, abi.OpProd: ranks.Product,
	abi.OpBand: ranks.And, abi.OpBor: ranks.Or, abi.OpBxor: ranks.Xor,
}

// applies reports whether the standard, or MPICH, allows an operation on a number.
func applies(op abi.Handle, n Number) bool {
	isInteger := n >= Int8 && n <= Uint64
	switch op {
	case abi.OpMax, abi.OpMin:
		return n >= Int8 && n <= Float128
	case abi.OpSum, abi.OpProd:
		return n >= Int8 && n <= Complex256
	case abi.OpBand, abi.OpBor, abi.OpBxor:
		return isInteger || n == Byte
	case abi.OpLand, abi.OpLor, abi.OpLxor:
		return isInteger || n >= Logical8 && n <= Logical128
	case abi.OpMinloc, abi.OpMaxloc:
		return n >= ShortInt
	}
	return false
}

// signedTwins give the same bits in all but comparisons, so ranks may differ in which they pass.
var signedTwins = map[Number]Number{Byte: Int8, Uint8: Int8, Uint16: Int16, Uint32: Int32, Uint64: Int64}

// newReduction returns nil if op does not apply.
func newReduction(op abi.Handle, n Number) *Reduction {
	if !applies(op, n) {
		return nil
	}
	if signed, found := signedTwins[n]; found && op != abi.OpMin && op != abi.OpMax {
		n = signed
	}
	r := reductionMakers[n](op, n)
	r.Number = n
	return r
}

var reductionMakers = [numbers]func(abi.Handle, Number) *Reduction{
	Int8: onIntegers[int8], Int16: onIntegers[int16], Int32: onIntegers[int32], Int64: onIntegers[int64],
	Uint8: onReals[uint8], Uint16: onReals[uint16], Uint32: onReals[uint32], Uint64: onReals[uint64],
	Int128: inC(abi.WideInteger, 16),

	Float16: onReals[ranks.Float16], BFloat16: onReals[ranks.BFloat16], Float32: onReals[float32], Float64: onReals[float64],
	LongDouble: inC(abi.WideLongDouble, 16), Float128: inC(abi.WideQuad, 16),

	Complex32: onComplexHalves, Complex64: builtin[complex64], Complex128: builtin[complex128],
	LongDoubleComplex: inC(abi.WideLongDoubleComplex, 32), Complex256: inC(abi.WideQuadComplex, 32),

	Logical8: onIntegers[int8], Logical16: onIntegers[int16], Logical32: onIntegers[int32], Logical64: onIntegers[int64],
	Logical128: inC(abi.WideInteger, 16),

	ShortInt: onPairs[int16, int32], IntInt: onPairs[int32, int32], LongInt: onPairs[int64, int32],
	FloatInt: onPairs[float32, int32], DoubleInt: onPairs[float64, int32], LongDoubleInt: inC(abi.WideLongDoubleInt, 20),
	FloatFloat: onPairs[float32, float32], DoubleDouble: onPairs[float64, float64],
}
