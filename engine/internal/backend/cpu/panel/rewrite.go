package panel

import (
	"encoding/binary"
	"math"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

var le = binary.LittleEndian

// exchange swaps the bits under a mask with those a distance above them.
func exchange(word, mask uint32, distance int) uint32 {
	differ := (word>>distance ^ word) & mask
	return word ^ differ ^ differ<<distance
}

// spreadBits makes quads of a word's bits: number 4i+j moves to place i of byte j.
func spreadBits(word uint32) uint32 {
	word = exchange(word, 0x0000cccc, 14)
	word = exchange(word, 0x00aa00aa, 7)
	word = exchange(word, 0x0c0c0c0c, 2)
	return exchange(word, 0x22222222, 1)
}

// spreadPairs does the same for numbers of two bits.
func spreadPairs(word uint32) uint32 { return exchange(exchange(word, 0x0000f0f0, 12), 0x00cc00cc, 6) }

// spreadNibbles does the same for numbers of four bits.
func spreadNibbles(word uint32) uint32 { return exchange(exchange(word, 0x0000ff00, 8), 0x00f000f0, 4) }

// spreadWords applies one of those to n words.
func spreadWords(dst, src []byte, n int, spread func(uint32) uint32) {
	for i := range n {
		le.PutUint32(dst[4*i:], spread(le.Uint32(src[4*i:])))
	}
}

func spreadFifthBits(dst, src []byte) {
	copy(dst, src)
	at := len(src) - 20
	le.PutUint32(dst[at:], spreadBits(le.Uint32(src[at:])))
}

func spreadQ1(dst, src []byte) {
	copy(dst, src[:2])
	spreadWords(dst[2:], src[2:], 4, spreadBits)
}

func spreadQ2(dst, src []byte) {
	copy(dst, src[:2])
	spreadWords(dst[2:], src[2:], 4, spreadPairs)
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
