package panel

import (
	"encoding/binary"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Formats lists every weight type that the CPU kernels take.
var Formats = []*Format{
	{Type: dtype.F32, Family: Float, Words: 4},
	{Type: dtype.F16, Family: Float, HalvesAt: []int{0, 2, 4, 6}},
	{Type: dtype.BF16, Family: Float, HalvesAt: []int{0, 2, 4, 6}},

	{Type: dtype.Q4_0, Family: Small, HalvesAt: []int{0}, WordsAt: 2, Words: 4, Quants: quads(8, fourBits), Offset: 8},
	{Type: dtype.Q4_1, Family: Small, HalvesAt: []int{0, 2}, WordsAt: 4, Words: 4, Quants: quads(8, fourBits)},
	{
		Type: dtype.Q5_0, Family: Small, HalvesAt: []int{0}, WordsAt: 2, Words: 5,
		Rewrite: spreadFifthBits, Quants: quads(8, fiveBits), Offset: 16,
	},
	{
		Type: dtype.Q5_1, Family: Small, HalvesAt: []int{0, 2}, WordsAt: 4, Words: 5,
		Rewrite: spreadFifthBits, Quants: quads(8, fiveBits),
	},
	{
		Type: dtype.Q8_0, Family: Small, HalvesAt: []int{0}, WordsAt: 2, Words: 8,
		Quants: quads(8, wholeBytes(0)), Signed: true,
	},
	{
		Type: dtype.IQ4_NL, Family: Small, HalvesAt: []int{0}, WordsAt: 2, Words: 4,
		Quants: quads(8, fourBits), Table: &nonLinear, Signed: true,
	},

	{
		Type: dtype.Q2_K, Family: Super, HalvesAt: []int{80, 82}, Words: 20,
		Quants: quads(64, func(i int) Quad { return Quad{bitPair(4, i, 0)} }),
		Scales: quads(4, func(i int) Quad { return Quad{{i, 0, 4, 0}} }),
		Mins:   quads(4, func(i int) Quad { return Quad{{i, 4, 4, 0}} }),
	},
	{
		Type: dtype.Q3_K, Family: Super, HalvesAt: []int{108}, Words: 27, Offset: 4, ScaleBias: 32,
		Quants: quads(64, func(i int) Quad { return Quad{bitPair(8, i, 0), {i % 8, i / 8, 1, 2}} }),
		Scales: quads(4, func(i int) Quad { return Quad{{24 + i%2, i / 2 * 4, 4, 0}, {26, 2 * i, 2, 4}} }),
	},
	{
		Type: dtype.Q4_K, Family: Super, HalvesAt: []int{0, 2}, WordsAt: 4, Words: 35,
		Quants: quads(64, func(i int) Quad { return Quad{nibble(3, 8, i)} }),
		Scales: sixBits(0), Mins: sixBits(1),
	},
	{
		Type: dtype.Q5_K, Family: Super, HalvesAt: []int{0, 2}, WordsAt: 4, Words: 43,
		Quants: quads(64, func(i int) Quad { return Quad{nibble(11, 8, i), {3 + i%8, i / 8, 1, 4}} }),
		Scales: sixBits(0), Mins: sixBits(1),
	},
	{
		Type: dtype.Q6_K, Family: Super, HalvesAt: []int{208}, Words: 52, Offset: 32,
		Quants: quads(64, func(i int) Quad { return Quad{nibble(0, 16, i), bitPair(32, i, 4)} }),
		Scales: quads(4, wholeBytes(48)),
	},
	{
		Type: dtype.IQ4_XS, Family: Super, HalvesAt: []int{0}, WordsAt: 2, Words: 34,
		Rewrite: widenScales, Table: &nonLinear, Signed: true,
		Quants: quads(64, func(i int) Quad { return Quad{nibble(2, 4, i)} }),
		Scales: quads(2, wholeBytes(0)),
	},
}

func init() {
	for _, f := range Formats {
		f.placeWords()
	}
}

// Of returns the format of a weight type, or nil if the kernels lack it.
func Of(t dtype.Type) *Format {
	for _, f := range Formats {
		if f.Type == t {
			return f
		}
	}
	return nil
}

var nonLinear = [16]int8{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}

func quads(n int, at func(i int) Quad) []Quad {
	all := make([]Quad, n)
	for i := range all {
		all[i] = at(i)
	}
	return all
}

// nibble finds quad i where runs of words give first their low nibbles and
// then their high ones.
func nibble(firstWord, run, i int) Field {
	return Field{firstWord + i/(2*run)*run + i%run, i / run % 2 * 4, 4, 0}
}

// bitPair finds quad i where runs of 8 words give two bits at a time.
func bitPair(firstWord, i, to int) Field {
	return Field{firstWord + i/32*8 + i%8, i / 8 % 4 * 2, 2, to}
}

func fourBits(i int) Quad { return Quad{nibble(0, 4, i)} }
func fiveBits(i int) Quad { return Quad{nibble(1, 4, i), {0, i, 1, 4}} }

func wholeBytes(firstWord int) func(int) Quad {
	return func(i int) Quad { return Quad{{firstWord + i, 0, 8, 0}} }
}

// sixBits finds the eight scales (word 0) or mins (word 1) of Q4_K and Q5_K.
func sixBits(word int) []Quad {
	return []Quad{{{word, 0, 6, 0}}, {{2, 4 * word, 4, 0}, {word, 6, 2, 4}}}
}

// spreadFifthBits moves the top bit of weight 4i+j to bit i of byte j.
func spreadFifthBits(dst, src []byte) {
	copy(dst, src)
	at := len(src) - 20
	bits := binary.LittleEndian.Uint32(src[at:])
	for j := range 4 {
		b := bits >> j & 0x11111111
		b = (b | b>>3) & 0x03030303
		b = (b | b>>6) & 0x000f000f
		dst[at+j] = byte(b | b>>12)
	}
}

// widenScales gives each of IQ4_XS's six-bit scales a byte.
func widenScales(dst, src []byte) {
	copy(dst, src[:2])
	high, low := binary.LittleEndian.Uint16(src[2:]), binary.LittleEndian.Uint32(src[4:])
	for i := range 8 {
		dst[2+i] = (byte(low>>(4*i))&15 | byte(high>>(2*i))&3<<4) - 32
	}
	copy(dst[10:], src[8:])
}
