package fold

import (
	"math"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Identity fills buf with the result of combining nothing: the value that op leaves
// any other unchanged by. For Mean and a user's operation it is all zeros.
func Identity(t elem.Type, op elem.Op, buf []byte) {
	clear(buf)
	if len(buf) == 0 {
		return
	}
	scalar := t.Scalar()
	switch op {
	case elem.Product, elem.Min, elem.Max, elem.And:
		setIdentity(scalar, op, buf)
		repeat(buf, scalar.Size())
	case elem.MinLoc, elem.MaxLoc:
		setIdentity(scalar, op-elem.MinLoc+elem.Min, buf)
		elem.Slice[int](buf[:t.Size()])[1] = math.MaxInt
		repeat(buf, t.Size())
	}
}

// repeat fills buf with copies of its first n bytes.
func repeat(buf []byte, n int) {
	for n < len(buf) {
		n += copy(buf[n:], buf[:n])
	}
}

// setIdentity sets the first value in buf, which is zero, for Product, Min, Max or And.
func setIdentity(scalar elem.Type, op elem.Op, buf []byte) {
	float := [...]float64{elem.Product: 1, elem.Min: math.Inf(1), elem.Max: math.Inf(-1), elem.And: 0}[op]
	switch scalar {
	case elem.Float16:
		elem.Slice[uint16](buf)[0] = elem.ToFloat16(float32(float))
	case elem.BFloat16:
		elem.Slice[uint16](buf)[0] = elem.ToBFloat16(float32(float))
	case elem.Float32, elem.Complex64:
		elem.Slice[float32](buf)[0] = float32(float)
	case elem.Float64, elem.Complex128:
		elem.Slice[float64](buf)[0] = float
	case elem.Bool:
		buf[0] = 1
	default:
		var sign uint64
		if scalar >= elem.Int8 {
			sign = 1 << (8*scalar.Size() - 1)
		}
		bits := [...]uint64{elem.Product: 1, elem.Min: ^sign, elem.Max: sign, elem.And: math.MaxUint64}[op]
		for i := range scalar.Size() {
			buf[i] = byte(bits >> (8 * i))
		}
	}
}
