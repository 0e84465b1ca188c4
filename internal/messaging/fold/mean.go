package fold

import "github.com/goclust/goclust/internal/messaging/elem"

// DividesFirst reports whether a Mean of t divides each rank's terms, and not their
// sum. A sum of ordinary Float16 values soon overflows.
func DividesFirst(t elem.Type) bool { return t.Scalar() == elem.Float16 }

// Divide divides the elements in buf by n. Mean must apply to their type.
func Divide(t elem.Type, buf []byte, n int) {
	switch t, _ = Lower(t, elem.Mean); t {
	case elem.Float16:
		divideHalves(elem.Slice[uint16](buf), n, elem.FromFloat16, elem.ToFloat16)
	case elem.BFloat16:
		divideHalves(elem.Slice[uint16](buf), n, elem.FromBFloat16, elem.ToBFloat16)
	case elem.Float32:
		divide(elem.Slice[float32](buf), float32(n))
	case elem.Float64:
		divide(elem.Slice[float64](buf), float64(n))
	default:
		panic("fold: no mean of " + t.String())
	}
}

func divide[T float32 | float64](values []T, n T) {
	for i := range values {
		values[i] /= n
	}
}

func divideHalves(values []uint16, n int, widen func(uint16) float32, narrow func(float32) uint16) {
	for i, v := range values {
		values[i] = narrow(widen(v) / float32(n))
	}
}
