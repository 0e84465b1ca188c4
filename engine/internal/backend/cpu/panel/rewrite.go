package panel

import (
	"encoding/binary"
	"math"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

var le = binary.LittleEndian

// exchange swaps, in each of two words, the bits under a mask with those a
// distance above them.
func exchange(words, mask uint64, distance int) uint64 {
	differ := (words>>distance ^ words) & (mask<<32 | mask)
	return words ^ differ ^ differ<<distance
}

// spreadBits makes quads of the bits of each of two words: number 4i+j moves to
// place i of byte j.
func spreadBits(words uint64) uint64 {
	words = exchange(words, 0x0000cccc, 14)
	words = exchange(words, 0x00aa00aa, 7)
	words = exchange(words, 0x0c0c0c0c, 2)
	return exchange(words, 0x22222222, 1)
}

// spreadPairs does the same for numbers of two bits.
func spreadPairs(words uint64) uint64 {
	return exchange(exchange(words, 0x0000f0f0, 12), 0x00cc00cc, 6)
}

// spreadNibbles does the same for numbers of four bits.
func spreadNibbles(words uint64) uint64 {
	return exchange(exchange(words, 0x0000ff00, 8), 0x00f000f0, 4)
}

func spreadFifthBits(dst, src []byte) {
	copy(dst, src)
	at := len(src) - 20
	le.PutUint32(dst[at:], uint32(spreadBits(le.Uint64(src[at:]))))
}

func spreadQ1(dst, src []byte) {
	le.PutUint16(dst, le.Uint16(src))
	le.PutUint64(dst[2:], spreadBits(le.Uint64(src[2:])))
	le.PutUint64(dst[10:], spreadBits(le.Uint64(src[10:])))
}

func spreadQ2(dst, src []byte) {
	le.PutUint16(dst, le.Uint16(src))
	le.PutUint64(dst[2:], spreadPairs(le.Uint64(src[2:])))
	le.PutUint64(dst[10:], spreadPairs(le.Uint64(src[10:])))
}

// widenScales gives each of IQ4_XS's six-bit scales a byte.
func widenScales(dst, src []byte) {
	copy(dst, src[:2])
	high, low := le.Uint16(src[2:]), le.Uint32(src[4:])
	for i := range 8 {
		dst[2+i] = (byte(low>>(4*i))&15 | byte(high>>(2*i))&3<<4) - 32
	}
	copy(dst[10:], src[8:])
}

// cleanNVFP4Scales leaves scales that have neither a sign nor a NaN.
func cleanNVFP4Scales(dst, src []byte) {
	copy(dst, src)
	for i, scale := range src[:4] {
		dst[i] = scale & 0x7f
		if scale == dtype.E4M3NaN {
			dst[i] = 0
		}
	}
}

// rescaleFP8 makes up for how kernels widen an E4M3 float: as the half with the
// same bits, which is 256 times smaller and never a NaN.
func rescaleFP8(dst, src []byte) {
	copy(dst, src)
	const eachByte = 0x0101010101010101
	var carries uint64
	for at := 4; at < len(src); at += 8 {
		carries |= le.Uint64(src[at:])&(dtype.E4M3NaN*eachByte) + eachByte
	}
	scale := 256 * math.Float32frombits(le.Uint32(src))
	if carries&(0x80*eachByte) != 0 {
		scale = float32(math.NaN())
	}
	le.PutUint32(dst, math.Float32bits(scale))
}
