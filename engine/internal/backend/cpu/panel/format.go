// Package panel defines how weights lie in memory for the CPU kernels.
//
// A panel is 16 rows of a matrix, transposed four bytes at a time: a vector
// register then holds the same four columns of several rows, one row a lane,
// and a product needs no sums across lanes. The bits of each block stay as
// the file has them, so a panel is no larger than its rows.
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
	Super               // 256 weights in groups with integer scales
	Families
)

// Columns returns the number of weights that one block holds of each row.
func (f Family) Columns() int { return [...]int{Float: 4, Small: 32, Super: 256}[f] }

// InputBytes returns the size of the activations for one block.
func (f Family) InputBytes() int { return [...]int{Float: 16, Small: 40, Super: 308}[f] }

// Offsets in a block of quantised activations, after its int8 values.
const (
	SmallScale  = 32  // float32
	SmallNegSum = 36  // int32: minus the sum of the values
	SuperScale  = 256 // float32
	SuperSums32 = 260 // 8 int16: the sum of each 32 values
	SuperSums16 = 276 // 16 int16: the sum of each 16 values
)

// A Field takes Bits bits at bit From of each byte of a word to bit To.
type Field struct{ Word, From, Bits, To int }

// Mask returns the bits that the field fills.
func (f Field) Mask() uint32 { return (1<<f.Bits - 1) << f.To * 0x01010101 }

// A Quad is four consecutive numbers, a byte each, as the union of its fields.
type Quad []Field

// A Format describes one row's part of a block. In a panel come first the
// block's words and then its halves, each for all 16 rows.
//
// A weight is d·scale·(q − Offset) − dmin·min in the Super family and
// d·(q − Offset) + m in the Small one, where d is the first half and dmin or m
// the second, if there is one.
type Format struct {
	Type   dtype.Type
	Family Family

	WordsAt, Words int   // where the 32-bit words start in the block, and their number
	HalvesAt       []int // where each 16-bit float is
	// Rewrite, if set, first turns the file's block into one whose numbers
	// are quads; the offsets above then refer to that.
	Rewrite func(dst, src []byte)

	Quants    []Quad
	Table     *[16]int8 // if set, q is an index into it
	Signed    bool      // q is a whole int8
	Offset    int       // a power of two, or 0
	Scales    []Quad    // int8, less ScaleBias
	ScaleBias int
	Mins      []Quad

	places []int // of each word in a panel
}

// placeWords puts the words in the order in which kernels first read them,
// which is what hardware prefetchers expect.
func (f *Format) placeWords() {
	var order []int
	for _, field := range slices.Concat(slices.Concat(f.Scales, f.Mins, f.Quants)...) {
		if !slices.Contains(order, field.Word) {
			order = append(order, field.Word)
		}
	}
	for word := range f.Words {
		if f.Family == Float {
			order = append(order, word)
		}
		f.places = append(f.places, slices.Index(order, word))
	}
}

// BlockBytes returns the size of one block of a panel.
func (f *Format) BlockBytes() int { return f.HalfOffset(len(f.HalvesAt)) }

// WordOffset returns where word i starts in a block of a panel.
func (f *Format) WordOffset(i int) int { return 4 * Rows * f.places[i] }

// HalfOffset returns where half i starts in a block of a panel.
func (f *Format) HalfOffset(i int) int { return 4*Rows*f.Words + 2*Rows*i }

// Blocks returns the number of blocks that hold cols columns.
func (f *Format) Blocks(cols int) int { return (cols + f.Family.Columns() - 1) / f.Family.Columns() }

// Groups returns the number of runs of weights with a scale of their own.
func (f *Format) Groups() int { return max(1, 4*len(f.Scales)) }

// LargestQuant returns the largest magnitude of q.
func (f *Format) LargestQuant() (largest int) {
	if f.Signed {
		return 128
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
