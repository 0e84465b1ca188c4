package dtype

import (
	"encoding/binary"
	"math"
)

// The types whose weights are floats of four or eight bits under a scale. Each
// comment lists the block's fields in order.

// FP4Levels are twice the 16 values of an E2M1 float.
var FP4Levels = [16]int8{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}

// E4M3ToFloat widens an E4M3 float as if it had no NaN, which so becomes 480.
func E4M3ToFloat(b byte) float32 {
	return 256 * HalfToFloat(uint16(b&0x80)<<8|uint16(b&0x7f)<<7)
}

// E4M3NaN is, whatever its sign, the one E4M3 float that is not a number.
const E4M3NaN = 0x7f

// The scale's exponent plus 127, 32 E2M1 floats.
func decodeMXFP4(dst []float32, b []byte) {
	scale := float32(math.Ldexp(0.5, int(b[0])-127))
	for i := range dst {
		dst[i] = scale * float32(FP4Levels[nibble(b[1:], i)])
	}
}

// 4 scales as E4M3 floats without a sign, of which NaN counts as 0; 4 times 16
// E2M1 floats.
func decodeNVFP4(dst []float32, b []byte) {
	for group, code := range b[:4] {
		var scale float32
		if code != E4M3NaN {
			scale = E4M3ToFloat(code&0x7f) / 2
		}
		for i := range 16 {
			dst[16*group+i] = scale * float32(FP4Levels[nibble(b[4+8*group:][:8], i)])
		}
	}
}

// The scale as a float32, 64 E4M3 floats.
func decodeFP8(dst []float32, b []byte) {
	scale := math.Float32frombits(binary.LittleEndian.Uint32(b))
	for i, code := range b[4:] {
		dst[i] = scale * E4M3ToFloat(code)
		if code&0x7f == E4M3NaN {
			dst[i] = float32(math.NaN())
		}
	}
}
