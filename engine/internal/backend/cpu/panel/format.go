// Package panel defines how weights lie in memory for the CPU kernels.
//
// A panel is 16 rows of a matrix, transposed four bytes at a time: a vector
// register then holds the same four columns of several rows, one row a lane,
// and a product needs no sums across lanes. Bits move within a block, but few
// are added: a panel is at most 8% larger than its rows, and for most
// types no larger.
//
// A Format says where each number sits in a block. The assembly generator and
// the plain Go kernels both work from it, so a new weight type is one entry.
package panel

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Rows is the number of matrix rows in a panel.
const Rows = 16

// Family groups the formats that take the same kind of activations.
type Family int

// The families.
const (
	Float Family = iota // float weights, float32 activations
	Small               // 32 weights under one scale
	Tiny                // 16 weights under one scale
	Super               // 256 weights in groups with integer scales
	Families
)

// Columns returns the number of activations in one block.
func (f Family) Columns() int { return [...]int{Float: 4, Small: 32, Tiny: 16, Super: 256}[f] }

// InputBytes returns the size of one block of activations.
func (f Family) InputBytes() int { return [...]int{Float: 16, Small: 40, Tiny: 24, Super: 308}[f] }

// NegSum returns where a Small or Tiny block has minus the sum of its values, an
// int32. In every family the scale, a float32, comes right after the values.
func (f Family) NegSum() int { return f.Columns() + 4 }

// Offsets in a block of quantised activations, after its int8 values.
const (
	SmallScale  = 32  // float32
	SuperScale  = 256 // float32
	SuperSums32 = 260 // 8 int16: the sum of each 32 values
	SuperSums16 = 276 // 16 int16: the sum of each 16 values
)

// A Field takes Bits bits at bit From of each byte of a word to bit To.
type Field struct{ Word, From, Bits, To int }

// Mask returns the bits that the field fills.
func (f Field) Mask() uint32 { return (1<<f.Bits - 1) << f.To * 0x01010101 }

// A Quad is four consecutive numbers, a byte each, as the union of its fields.
// With none they are 0.
type Quad []Field

// A ScaleKind says how a block stores d, its float scale.
type ScaleKind int

// The kinds of scale.
const (
	Half     ScaleKind = iota // the first half
	Single                    // the last word
	Exponent                  // a byte e that stands for 2^(e−128), or for 0 below 2
	E4M3                      // a byte for each block of activations, twice the scale
)

// A Format describes one row's part of a block. In a panel come first the
// block's words, then its halves and then its bytes, each for all 16 rows.
//
// A weight is d·scale·(q − Offset) − dmin·min in the Super family and
// d·(q − Offset) + m in the Small and Tiny ones, where dmin or m is the second
// half, if there is one.
type Format struct {
	Type   dtype.Type
	Family Family

	WordsAt, Words int   // where the 32-bit words start in the block, and their number
	HalvesAt       []int // where each 16-bit field is
	BytesAt        []int
	// Rewrite, if set, first turns the file's block into one whose numbers
	// are quads; the offsets above then refer to that.
	Rewrite func(dst, src []byte)
	// Swaps come next. They give every 64 weights words of their own, all laid
	// out alike, so that a kernel can loop over them.
	Swaps []Swap

	Scale     ScaleKind
	Quants    []Quad
	Table     *[16]int8 // if set, the quants choose from it what q − Offset is
	Signed    bool      // q is a whole int8
	Offset    int       // a power of two, or 0
	Scales    []Quad    // int8, less ScaleBias
	ScaleBias int
	Mins      []Quad

	// Coding is set in place of Quants where they are too costly to work out
	// for each tile of tokens.
	*Coding
	// Unpacked marks the formats that those are turned into, a few blocks at a
	// time. Their kernels add to the result instead of setting it.
	Unpacked bool

	places                          []int // of each word in a panel
	placedSwaps                     []placedSwap
	columns, blockBytes, inputBytes int
}

// Name returns the name of the format's kernels.
func (f *Format) Name() string {
	switch {
	case !f.Unpacked:
		return f.Type.String()
	case f.Groups() == 16:
		return "Unpacked16"
	}
	return "Unpacked32"
}

// arrange applies the swaps to the quants, and puts the words in the order in
// which kernels first read them, which is what hardware prefetchers expect.
func (f *Format) arrange() {
	for _, quad := range f.Quants {
		for i := range quad {
			for _, swap := range f.Swaps {
				quad[i] = swap.move(quad[i])
			}
		}
	}
	var order []int
	add := func(word int) {
		if !slices.Contains(order, word) {
			order = append(order, word)
		}
	}
	if f.Quants != nil {
		for _, field := range slices.Concat(slices.Concat(f.Scales, f.Mins, f.Quants)...) {
			add(field.Word)
		}
	}
	for word := range f.Words {
		add(word)
		f.places = append(f.places, 4*Rows*slices.Index(order, word))
	}
	for _, swap := range f.Swaps {
		f.placedSwaps = append(f.placedSwaps, f.place(swap))
	}
	f.columns = max(f.Family.Columns(), f.Type.BlockSize())
	f.blockBytes = f.ByteOffset(len(f.BytesAt))
	f.inputBytes = f.columns / f.Family.Columns() * f.Family.InputBytes()
}

// Columns returns the number of weights that one block holds of each row.
func (f *Format) Columns() int { return f.columns }

// InputBytes returns the size of the activations for one block.
func (f *Format) InputBytes() int { return f.inputBytes }

// BlockBytes returns the size of one block of a panel.
func (f *Format) BlockBytes() int { return f.blockBytes }

// WordOffset returns where word i starts in a block of a panel.
func (f *Format) WordOffset(i int) int { return f.places[i] }

// HalfOffset returns where half i starts in a block of a panel.
func (f *Format) HalfOffset(i int) int { return 4*Rows*f.Words + 2*Rows*i }

// ByteOffset returns where byte i starts in a block of a panel.
func (f *Format) ByteOffset(i int) int { return f.HalfOffset(len(f.HalvesAt)) + Rows*i }

// Blocks returns the number of blocks that hold cols columns.
func (f *Format) Blocks(cols int) int { return (cols + f.columns - 1) / f.columns }

// Groups returns the number of runs of weights with a scale of their own, in
// one block of activations.
func (f *Format) Groups() int { return max(1, 4*len(f.Scales)) }

// LargestQuant returns the largest magnitude of q.
func (f *Format) LargestQuant() (largest int) {
	switch {
	case f.Signed:
		return 128
	case f.Unpacked:
		return 2*f.Offset - 1
	case f.Table != nil:
		return int(slices.Max(f.Table[:])) + f.Offset
	}
	for _, field := range f.Quants[0] {
		largest |= int(field.Mask() & 0xff)
	}
	return largest
}

// GroupSums returns where a Super block of activations has each group's sum.
func (f *Format) GroupSums() int {
	if f.Groups() == 16 {
		return SuperSums16
	}
	return SuperSums32
}

// Count returns the number of panels that hold rows rows.
func Count(rows int) int { return (rows + Rows - 1) / Rows }
