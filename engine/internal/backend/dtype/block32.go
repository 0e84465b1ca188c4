package dtype

import "encoding/binary"

// The types with 32 weights a block. Each comment lists the block's fields in
// order; a scale or an offset is a half.

// IQ4Levels are the 16 values that a nibble of IQ4_NL or IQ4_XS stands for.
var IQ4Levels = [16]int8{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}

// nibble returns value i of a run that fills the low halves of b's bytes and
// then their high halves.
func nibble(b []byte, i int) int { return int(b[i%len(b)]>>(i/len(b)*4)) & 15 }

// fiveBits returns value i of 32 top bits followed by 32 nibbles.
func fiveBits(b []byte, i int) int {
	return int(binary.LittleEndian.Uint32(b)>>i&1)<<4 | nibble(b[4:], i)
}

// Scale, 32 nibbles.
func decodeQ4_0(dst []float32, b []byte) {
	scale := half(b)
	for i := range dst {
		dst[i] = scale * float32(nibble(b[2:], i)-8)
	}
}

// Scale, offset, 32 nibbles.
func decodeQ4_1(dst []float32, b []byte) {
	scale, offset := half(b), half(b[2:])
	for i := range dst {
		dst[i] = scale*float32(nibble(b[4:], i)) + offset
	}
}

// Scale, 32 top bits, 32 nibbles.
func decodeQ5_0(dst []float32, b []byte) {
	scale := half(b)
	for i := range dst {
		dst[i] = scale * float32(fiveBits(b[2:], i)-16)
	}
}

// Scale, offset, 32 top bits, 32 nibbles.
func decodeQ5_1(dst []float32, b []byte) {
	scale, offset := half(b), half(b[2:])
	for i := range dst {
		dst[i] = scale*float32(fiveBits(b[4:], i)) + offset
	}
}

// Scale, 32 signed bytes.
func decodeQ8_0(dst []float32, b []byte) {
	scale := half(b)
	for i := range dst {
		dst[i] = scale * float32(int8(b[2+i]))
	}
}

// Scale, 32 nibbles that choose levels.
func decodeIQ4NL(dst []float32, b []byte) {
	scale := half(b)
	for i := range dst {
		dst[i] = scale * float32(IQ4Levels[nibble(b[2:], i)])
	}
}
