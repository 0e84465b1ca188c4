package fold

import (
	"math"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// located is laid out as ranks.Located is.
type located[T any] struct {
	value T
	index int
}

// locators has MinLoc and MaxLoc for each type of value.
var locators = [elem.Types][2]Kernel{
	elem.Uint8: locateIntegers[uint8](), elem.Int8: locateIntegers[int8](),
	elem.Uint16: locateIntegers[uint16](), elem.Int16: locateIntegers[int16](),
	elem.Uint32: locateIntegers[uint32](), elem.Int32: locateIntegers[int32](),
	elem.Uint64: locateIntegers[uint64](), elem.Int64: locateIntegers[int64](),
	elem.Float16:  locateFloats(elem.FromFloat16),
	elem.BFloat16: locateFloats(elem.FromBFloat16),
	elem.Float32:  locateFloats(func(x float32) float32 { return x }),
	elem.Float64:  locateFloats(func(x float64) float64 { return x }),
}

// locate keeps the value that wins, and of two that tie the lower index.
func locate[T any](wins func(a, b T) bool) Kernel {
	return func(dst, a, b []byte) {
		d, x, y := typed[located[T]](dst, a, b)
		for i := range d {
			first, second := x[i], y[i]
			if wins(second.value, first.value) || !wins(first.value, second.value) && second.index < first.index {
				first = second
			}
			d[i] = first
		}
	}
}

func locateIntegers[T integer]() [2]Kernel {
	return [2]Kernel{locate(func(a, b T) bool { return a < b }), locate(func(a, b T) bool { return a > b })}
}

// locateFloats finds the values that Min and Max do.
func locateFloats[T any, F float32 | float64](widen func(T) F) [2]Kernel {
	return [2]Kernel{
		locate(func(a, b T) bool { return winsMin(float64(widen(a)), float64(widen(b))) }),
		locate(func(a, b T) bool { return winsMin(-float64(widen(a)), -float64(widen(b))) }),
	}
}

func winsMin(a, b float64) bool {
	if a == b {
		return math.Signbit(a) && !math.Signbit(b)
	}
	return a < b || math.IsNaN(a) && !math.IsNaN(b)
}
