package dtype

import (
	"encoding/binary"
	"math/bits"
)

// The types whose 256 weights are vectors from a codebook. Groups of 16 or 32
// weights have a factor f of three or four bits, which stands for 2f+1. Each
// comment lists the block's fields in order; a scale is a half.

// bit returns bit i of b, counting from the lowest of the first byte.
func bit(b []byte, i int) int { return int(b[i/8]>>(i%8)) & 1 }

// EighthSign completes seven sign bits with the one that makes their count even.
func EighthSign(seven byte) byte { return seven | byte(bits.OnesCount8(seven))<<7 }

func odd(factor int) float32 { return float32(2*factor + 1) }

// put writes a vector times a scale, negating the weights whose sign bits are set.
func (c *Codebook) put(dst []float32, index int, scale float32, signs byte) {
	for i, digit := range c.Digits(index) {
		dst[i] = scale * float32(c.Levels[digit]) * float32(1-2*int(signs>>i&1))
	}
}

// signsAndFactor reads a word of four times seven signs and a factor.
func signsAndFactor(b []byte, i int) (signs byte, factor float32) {
	word := binary.LittleEndian.Uint32(b)
	return EighthSign(byte(word>>(7*i)) & 127), odd(int(word >> 28))
}

// Scale, and for each 32 weights 4 indices and a word of signs and a factor.
func decodeIQ2XXS(dst []float32, b []byte) {
	scale := half(b) / 8
	for i := range 32 {
		group := b[2+i/4*8:]
		signs, factor := signsAndFactor(group[4:], i%4)
		IQ2XXSBook.put(dst[8*i:], int(group[i%4]), scale*factor, signs)
	}
}

// Scale, 32 times a 9-bit index and seven signs, 16 factors.
func decodeIQ2XS(dst []float32, b []byte) {
	scale := half(b) / 8
	for i := range 32 {
		code := binary.LittleEndian.Uint16(b[2+2*i:])
		IQ2XSBook.put(dst[8*i:], int(code&511), scale*odd(nibbleInRuns(b[66:], 1, i/2)), EighthSign(byte(code>>9)))
	}
}

// Scale, the low bytes of 32 indices, 256 signs, the indices' top two bits, 16
// factors.
func decodeIQ2S(dst []float32, b []byte) {
	scale := half(b) / 8
	for i := range 32 {
		index := bitPair(b[66:], i)<<8 | int(b[2+i])
		IQ2SBook.put(dst[8*i:], index, scale*odd(nibbleInRuns(b[74:], 1, i/2)), b[34+i])
	}
}

// Scale, 64 indices, 8 words of signs and a factor.
func decodeIQ3XXS(dst []float32, b []byte) {
	scale := half(b) / 4
	for i := range 64 {
		signs, factor := signsAndFactor(b[66+i/8*4:], i/2%4)
		IQ3XXSBook.put(dst[4*i:], int(b[2+i]), scale*factor, signs>>(i%2*4))
	}
}

// Scale, the low bytes of 64 indices, their top bits, 256 signs, 8 factors.
func decodeIQ3S(dst []float32, b []byte) {
	scale := half(b)
	for i := range 64 {
		index := bit(b[66:], i)<<8 | int(b[2+i])
		IQ3SBook.put(dst[4*i:], index, scale*odd(nibbleInRuns(b[106:], 1, i/8)), b[74+i/2]>>(i%2*4))
	}
}

// putShifted writes a vector of IQ1Book, moved up by an eighth or else down.
func putShifted(dst []float32, index int, scale float32, down int) {
	shift := float32(1-2*down) / 8
	for i, digit := range IQ1Book.Digits(index) {
		dst[i] = scale * (float32(IQ1Book.Levels[digit]) + shift)
	}
}

// Scale, the low bytes of 32 indices, and for each 32 weights 16 bits: the top
// three of 4 indices, a factor, and the direction of the shift.
func decodeIQ1S(dst []float32, b []byte) {
	scale := half(b)
	for i := range 32 {
		rest := int(binary.LittleEndian.Uint16(b[34+i/4*2:]))
		putShifted(dst[8*i:], rest>>(i%4*3)&7<<8|int(b[2+i]), scale*odd(rest>>12&7), rest>>15)
	}
}

// The low bytes of 32 indices, 32 nibbles of their top three bits and the
// direction of the shift, and 4 times 16 bits: 4 factors and a nibble of the scale.
func decodeIQ1M(dst []float32, b []byte) {
	scale := HalfToFloat(IQ1MScale(b))
	for i := range 32 {
		rest := nibbleInRuns(b[32:], 1, i)
		factor := int(binary.LittleEndian.Uint16(b[48+i/8*2:])) >> (i / 2 % 4 * 3) & 7
		putShifted(dst[8*i:], rest&7<<8|int(b[i]), scale*odd(factor), rest>>3)
	}
}

// IQ1MScale gathers the half that is the scale of a block of IQ1_M.
func IQ1MScale(block []byte) (scale uint16) {
	for i := range 4 {
		scale |= uint16(block[49+2*i]>>4) << (4 * i)
	}
	return scale
}
