package dtype

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

// HalfToFloat widens an IEEE 754 half, exactly. It is small enough to inline
// into kernels.
func HalfToFloat(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	switch {
	case rest < 0x0400: // zero or subnormal
		rest = math.Float32bits(float32(rest) * 0x1p-24)
	case rest < 0x7c00:
		rest = rest<<13 + (127-15)<<23
	default: // infinity or NaN
		rest = rest<<13 | 0xff<<23
	}
	return math.Float32frombits(sign | rest)
}

// FloatToHalf rounds to the nearest IEEE 754 half, ties to even.
func FloatToHalf(f float32) uint16 { return float16.Fromfloat32(f).Bits() }

// half reads the half at the start of b.
func half(b []byte) float32 { return HalfToFloat(binary.LittleEndian.Uint16(b)) }

func decodeF32(dst []float32, b []byte) {
	dst[0] = math.Float32frombits(binary.LittleEndian.Uint32(b))
}

func decodeF16(dst []float32, b []byte) { dst[0] = half(b) }

func decodeBF16(dst []float32, b []byte) {
	dst[0] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16)
}
