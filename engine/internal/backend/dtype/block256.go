package dtype

import "encoding/binary"

// The types with 256 weights a block. A block falls into groups of 16 or 32
// weights. Each group has a small integer factor for the block's scale and, in
// some types, another for the block's minimum, which is subtracted. Each
// comment lists the block's fields in order; a scale or a minimum is a half.

// twoBits returns value i of 256 in 64 bytes. Each 32 bytes hold 128 values:
// the first 32 in their lowest two bits, the next 32 above those, and so on.
func twoBits(b []byte, i int) int { return int(b[i/128*32+i%32]>>(i%128/32*2)) & 3 }

// oneBit returns value i of 256 in 32 bytes, whose lowest bits hold the first 32.
func oneBit(b []byte, i int) int { return int(b[i%32]>>(i/32)) & 1 }

// nibbleInRuns returns value i of consecutive nibble runs of width bytes each.
func nibbleInRuns(b []byte, width, i int) int {
	return nibble(b[i/(2*width)*width:][:width], i%(2*width))
}

// sixBitFactors returns a group's factors from the 12 bytes that Q4_K and Q5_K
// pack them in. Groups 4 to 7 keep their top bits in the bytes of groups 0 to 3.
func sixBitFactors(b []byte, group int) (scale, minimum float32) {
	if group < 4 {
		return float32(b[group] & 63), float32(b[group+4] & 63)
	}
	low := b[group+4]
	return float32(b[group-4]>>6<<4 | low&15), float32(b[group]>>6<<4 | low>>4)
}

// 16 pairs of 4-bit factors, 256 two-bit values, scale, minimum.
func decodeQ2K(dst []float32, b []byte) {
	scale, minimum := half(b[80:]), half(b[82:])
	for i := range dst {
		factors := b[i/16]
		dst[i] = scale*float32(factors&15)*float32(twoBits(b[16:], i)) - minimum*float32(factors>>4)
	}
}

// 256 top bits, 256 two-bit values, 16 factors as nibbles and then their top
// two bits, scale.
func decodeQ3K(dst []float32, b []byte) {
	scale := half(b[108:])
	for i := range dst {
		group := i / 16
		factor := int(b[104+group%4]>>(group/4*2))&3<<4 | nibble(b[96:104], group)
		value := oneBit(b, i)<<2 | twoBits(b[32:], i)
		dst[i] = scale * float32(factor-32) * float32(value-4)
	}
}

// Scale, minimum, 8 pairs of 6-bit factors, 256 nibbles.
func decodeQ4K(dst []float32, b []byte) {
	scale, minimum := half(b), half(b[2:])
	for i := range dst {
		s, m := sixBitFactors(b[4:], i/32)
		dst[i] = scale*s*float32(nibbleInRuns(b[16:], 32, i)) - minimum*m
	}
}

// Scale, minimum, 8 pairs of 6-bit factors, 256 top bits, 256 nibbles.
func decodeQ5K(dst []float32, b []byte) {
	scale, minimum := half(b), half(b[2:])
	for i := range dst {
		s, m := sixBitFactors(b[4:], i/32)
		value := oneBit(b[16:], i)<<4 | nibbleInRuns(b[48:], 32, i)
		dst[i] = scale*s*float32(value) - minimum*m
	}
}

// 256 nibbles, their top two bits, 16 signed bytes of factors, scale.
func decodeQ6K(dst []float32, b []byte) {
	scale := half(b[208:])
	for i := range dst {
		value := twoBits(b[128:], i)<<4 | nibbleInRuns(b, 64, i)
		dst[i] = scale * float32(int8(b[192+i/16])) * float32(value-32)
	}
}

// Scale, the top two bits of 8 factors, their nibbles, 256 nibbles that choose
// levels.
func decodeIQ4XS(dst []float32, b []byte) {
	scale, top := half(b), int(binary.LittleEndian.Uint16(b[2:]))
	for i := range dst {
		group := i / 32
		factor := top>>(2*group)&3<<4 | nibbleInRuns(b[4:], 1, group)
		dst[i] = scale * float32(factor-32) * float32(IQ4Levels[nibbleInRuns(b[8:], 16, i)])
	}
}
