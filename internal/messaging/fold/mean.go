package fold

import (
	"sync"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// DividesFirst reports whether a Mean of t divides each rank's terms, and not their
// sum. A sum of ordinary Float16 values soon overflows.
func DividesFirst(t elem.Type) bool { return t.Scalar() == elem.Float16 }

// Divide divides the elements in buf. Mean must apply to their type.
func Divide(t elem.Type, buf []byte, by float64) {
	switch t, _ = Lower(t, elem.Mean); t {
	case elem.Float16:
		divideHalves(t, buf, float32(by), elem.FromFloat16, elem.ToFloat16)
	case elem.BFloat16:
		divideHalves(t, buf, float32(by), elem.FromBFloat16, elem.ToBFloat16)
	case elem.Float32:
		divide(t, buf, float32(by))
	case elem.Float64:
		divide(t, buf, by)
	default:
		panic("fold: no mean of " + t.String())
	}
}

func divide[T float32 | float64](t elem.Type, buf []byte, by T) {
	values := elem.Slice[T](divideMost(t, buf, by))
	for i := range values {
		values[i] /= by
	}
}

func divideHalves(t elem.Type, buf []byte, by float32, widen func(uint16) float32, narrow func(float32) uint16) {
	if half := narrow(by); widen(half) == by {
		buf = divideMost(t, buf, half)
	}
	values := elem.Slice[uint16](buf)
	for i, v := range values {
		values[i] = narrow(widen(v) / by)
	}
}

// A vector kernel takes a buffer of divisors.
type divisors [1024]byte

var spareDivisors = sync.Pool{New: func() any { return new(divisors) }}

// divideMost divides what a vector kernel can of a long buffer, and returns the rest.
func divideMost[T any](t elem.Type, buf []byte, by T) []byte {
	if len(buf) < 2*len(divisors{}) {
		return buf
	}
	all := spareDivisors.Get().(*divisors)
	defer spareDivisors.Put(all)
	values := elem.Slice[T](all[:])
	for i := range values {
		values[i] = by
	}
	return divideLines(t, buf, all[:])
}
