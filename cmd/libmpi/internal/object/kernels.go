package object

import (
	"math"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type ordered interface{ integer | float32 | float64 }

func sizeOf[T any]() int {
	var value T
	return int(unsafe.Sizeof(value))
}

// builtin uses a kernel of package ranks.
func builtin[T any](op abi.Handle, _ Number) *Reduction {
	return &Reduction{Op: nativeOps[op], Size: sizeOf[T](), Typed: ranks.ViewAs[T]}
}

func onReals[T any](op abi.Handle, n Number) *Reduction {
	r := builtin[T](op, n)
	r.Native = true
	return r
}

// onSlices uses a kernel of this package.
func onSlices[T any](op abi.Handle, kernel func(dst, a, b []T)) *Reduction {
	return &Reduction{Op: ranks.NewCommutativeSliceOp(abi.Names[op], kernel), Size: sizeOf[T](), Typed: ranks.ViewAs[T]}
}

// onRecords uses a kernel for values that Go has no type for. Other ranks know it only by
// its name, so that says what it is of.
func onRecords(op abi.Handle, n Number, size int, kernel func(dst, a, b []byte)) *Reduction {
	return &Reduction{
		Op:    ranks.NewCommutativeSliceOp(abi.Names[op]+" on "+n.String(), kernel),
		Size:  size,
		Typed: func(v ranks.View) ranks.View { return ranks.Records(v, size) },
	}
}

func inC(kind abi.Wide, size int) func(abi.Handle, Number) *Reduction {
	return func(op abi.Handle, n Number) *Reduction {
		return onRecords(op, n, size, func(dst, a, b []byte) { abi.CombineWide(kind, op, dst, a, b) })
	}
}

func onIntegers[T integer](op abi.Handle, n Number) *Reduction {
	var trueFor [3]T // by how many operands are true
	switch op {
	case abi.OpLand:
		trueFor = [3]T{0, 0, 1}
	case abi.OpLor:
		trueFor = [3]T{0, 1, 1}
	case abi.OpLxor:
		trueFor = [3]T{0, 1, 0}
	default:
		return onReals[T](op, n)
	}
	return onSlices(op, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = trueFor[truth(a[i])+truth(b[i])]
		}
	})
}

func truth[T integer](value T) int {
	if value != 0 {
		return 1
	}
	return 0
}

func onComplexHalves(op abi.Handle, n Number) *Reduction {
	if op == abi.OpSum {
		return builtin[[2]ranks.Float16](op, n)
	}
	return onSlices(op, func(dst, a, b [][2]ranks.Float16) {
		for i := range dst {
			product := complex(a[i][0].Float32(), a[i][1].Float32()) * complex(b[i][0].Float32(), b[i][1].Float32())
			dst[i] = [2]ranks.Float16{ranks.NewFloat16(real(product)), ranks.NewFloat16(imag(product))}
		}
	})
}

// onPairs is MPI_MINLOC or MPI_MAXLOC. The pairs are packed, so no struct fits them. A NaN
// wins, as in MPI_MIN and MPI_MAX, and of two that tie the lower index.
func onPairs[V, I ordered](op abi.Handle, n Number) *Reduction {
	size := sizeOf[V]() + sizeOf[I]()
	wins := func(x, y V) bool {
		return op == abi.OpMinloc && x < y || op == abi.OpMaxloc && x > y || isNaN(x) && !isNaN(y)
	}
	parts := func(pair []byte) (*V, *I) {
		return (*V)(unsafe.Pointer(&pair[0])), (*I)(unsafe.Pointer(&pair[sizeOf[V]()]))
	}
	return onRecords(op, n, size, func(dst, a, b []byte) {
		for at := 0; at < len(dst); at += size {
			value, index := parts(a[at:])
			if other, otherIndex := parts(b[at:]); wins(*other, *value) || !wins(*value, *other) && *otherIndex < *index {
				value, index = other, otherIndex
			}
			result, resultIndex := parts(dst[at:])
			*result, *resultIndex = *value, *index
		}
	})
}

func isNaN[T ordered](x T) bool { return math.IsNaN(float64(x)) }
