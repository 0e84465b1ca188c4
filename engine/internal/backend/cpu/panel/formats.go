package panel

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Formats lists every weight type that the CPU kernels take.
var Formats = []*Format{
	{Type: dtype.F32, Family: Float, Words: 4},
	{Type: dtype.F16, Family: Float, HalvesAt: []int{0, 2, 4, 6}},
	{Type: dtype.BF16, Family: Float, HalvesAt: []int{0, 2, 4, 6}},
	{Type: dtype.FP8, Family: Float, Words: 1, HalvesAt: evenOffsets(4, 32), Scale: Single, Rewrite: rescaleFP8},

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
		Quants: quads(8, fourBits), Table: &dtype.IQ4Levels, Signed: true,
	},
	{
		Type: dtype.MXFP4, Family: Small, BytesAt: []int{0}, Scale: Exponent, WordsAt: 1, Words: 4,
		Quants: quads(8, fourBits), Table: &dtype.FP4Levels, Offset: 16,
	},
	{
		Type: dtype.Q1_0, Family: Small, HalvesAt: []int{0}, WordsAt: 2, Words: 4, Offset: 1,
		Rewrite: spreadQ1, Quants: quads(32, func(i int) Quad { return Quad{{i / 8, i % 8, 1, 1}} }),
	},
	{
		Type: dtype.Q2_0, Family: Small, HalvesAt: []int{0}, WordsAt: 2, Words: 4, Offset: 1,
		Rewrite: spreadQ2, Quants: quads(16, func(i int) Quad { return Quad{{i / 4, i % 4 * 2, 2, 0}} }),
	},

	{
		Type: dtype.NVFP4, Family: Tiny, BytesAt: []int{0, 1, 2, 3}, Scale: E4M3, WordsAt: 4, Words: 8,
		Rewrite: cleanNVFP4Scales, Table: &dtype.FP4Levels, Offset: 16,
		Quants: quads(16, func(i int) Quad { return Quad{nibble(0, 2, i)} }),
	},

	{
		Type: dtype.Q2_K, Family: Super, HalvesAt: []int{80, 82}, Words: 20, Swaps: swaps(4, 16, 4, 4),
		Quants: quads(64, func(i int) Quad { return Quad{bitPair(4, i, 0)} }),
		Scales: quads(4, func(i int) Quad { return Quad{{i, 0, 4, 0}} }),
		Mins:   quads(4, func(i int) Quad { return Quad{{i, 4, 4, 0}} }),
	},
	{
		Type: dtype.Q3_K, Family: Super, HalvesAt: []int{108}, Words: 27, Offset: 4, ScaleBias: 32,
		Swaps:  slices.Concat(swaps(0, 24, 4, 4), swaps(0, 8, 2, 2)),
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
		Swaps:  slices.Concat(swaps(3, 8, 4, 4), swaps(3, 8, 2, 2)),
		Quants: quads(64, func(i int) Quad { return Quad{nibble(11, 8, i), {3 + i%8, i / 8, 1, 4}} }),
		Scales: sixBits(0), Mins: sixBits(1),
	},
	{
		Type: dtype.Q6_K, Family: Super, HalvesAt: []int{208}, Words: 52, Offset: 32,
		Swaps:  slices.Concat(swaps(0, 32, 8, 4), swaps(32, 16, 4, 4)),
		Quants: quads(64, func(i int) Quad { return Quad{nibble(0, 16, i), bitPair(32, i, 4)} }),
		Scales: quads(4, wholeBytes(48)),
	},
	{
		Type: dtype.IQ4_XS, Family: Super, HalvesAt: []int{0}, WordsAt: 2, Words: 34,
		Rewrite: widenScales, Table: &dtype.IQ4Levels, Signed: true,
		Quants: quads(64, func(i int) Quad { return Quad{nibble(2, 4, i)} }),
		Scales: quads(2, wholeBytes(0)),
	},
	{
		Type: dtype.TQ2_0, Family: Super, HalvesAt: []int{64}, Words: 16, Offset: 1, Swaps: swaps(0, 16, 4, 4),
		Quants: quads(64, func(i int) Quad { return Quad{bitPair(0, i, 0)} }),
		Scales: ones, ScaleBias: -1,
	},

	{
		Type: dtype.TQ1_0, Family: Super, HalvesAt: []int{52}, Words: 13, Scales: ones, ScaleBias: -1,
		Coding: &Coding{Into: unpacked32, Factor: 1},
	},
	coded(dtype.IQ1_S, rewriteIQ1S, Coding{Into: unpacked32, Factor: 0.125, Book: dtype.IQ1Book, HighBits: 4}),
	coded(dtype.IQ1_M, rewriteIQ1M, Coding{Into: unpacked16, Factor: 0.125, Book: dtype.IQ1Book, HighBits: 4}),
	coded(dtype.IQ2_XXS, rewriteIQ2XXS, Coding{Into: unpacked32, Factor: 0.125, Book: dtype.IQ2XXSBook, Signs: true}),
	coded(dtype.IQ2_XS, rewriteIQ2XS, Coding{Into: unpacked16, Factor: 0.125, Book: dtype.IQ2XSBook, HighBits: 1, Signs: true}),
	coded(dtype.IQ2_S, rewriteIQ2S, Coding{Into: unpacked16, Factor: 0.125, Book: dtype.IQ2SBook, HighBits: 2, Signs: true}),
	coded(dtype.IQ3_XXS, rewriteIQ3XXS, Coding{Into: unpacked32, Factor: 0.25, Book: dtype.IQ3XXSBook, Signs: true}),
	coded(dtype.IQ3_S, rewriteIQ3S, Coding{Into: unpacked32, Factor: 1, Book: dtype.IQ3SBook, HighBits: 1, Signs: true}),
}

func init() {
	for _, f := range slices.Concat(Formats, UnpackedFormats) {
		f.arrange()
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

// ones is the scales of a type that has none, with a ScaleBias of −1.
var ones = make([]Quad, 2)

// evenOffsets returns the places of n halves in a row.
func evenOffsets(first, n int) (all []int) {
	for i := range n {
		all = append(all, first+2*i)
	}
	return all
}
