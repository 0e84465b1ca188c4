package elem

import (
	"math"

	"github.com/x448/float16"
)

// FromFloat16 widens the bits of an IEEE 754 half.
func FromFloat16(h uint16) float32 { return float16.Frombits(h).Float32() }

// ToFloat16 rounds f to the nearest IEEE 754 half, ties to even.
func ToFloat16(f float32) uint16 { return float16.Fromfloat32(f).Bits() }

// FromBFloat16 widens the bits of a bfloat16.
func FromBFloat16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// ToBFloat16 rounds f to the nearest bfloat16, ties to even.
func ToBFloat16(f float32) uint16 {
	bits := math.Float32bits(f)
	if bits&^(1<<31) > 0x7f800000 {
		return uint16(bits>>16) | 0x40 // rounding could turn a NaN into a number
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
