package backend

import "github.com/goclust/goclust/engine/internal/backend/dtype"

// OpCompressedAttention is the work of [Compressing].
const OpCompressedAttention Op = "compressed attention"

// CompressedAttention describes some heads of a layer in which all heads read one vector for
// each position, as both key and value. A token sees those of a window, and entries that each
// stand for a group of earlier positions. All rotations turn the end of a vector.
type CompressedAttention struct {
	Heads, HeadDim int
	Window         int
	Sinks          Vector  // a score for each head, which has no value
	Epsilon        float32 // of the norm of each query
	Rotation       *Rotation

	Cache  dtype.Type
	Offset int // of the layer's part of a page of the window

	Entries *Compressor // or nil
	Index   *Indexer    // or nil, if a token sees all the entries before it
}

// A Compressor makes an entry of each group of positions: in each dimension, the mean of their
// values under the softmax of their gates. The entry is then normalised, and turned to where its
// group begins.
//
// Values and gates wait in the pages of the window, and an entry lies in the page of its
// positions. So both are shared, and taken back, as keys and values are.
type Compressor struct {
	Dim   int
	Ratio int // positions in a group; it divides PageTokens
	// Overlaps says that values and gates have two halves. An entry takes the second of its own
	// group, and the first of the group before.
	Overlaps bool
	Biases   Vector // of the gates, by the place in a group
	Norm     Vector
	Epsilon  float32
	Rope     Rope

	Cache                     dtype.Type
	ForIndex                  bool // its entries are an Indexer's keys
	InputsOffset, EntryOffset int
}

// Groups returns how many an entry is made of.
func (c *Compressor) Groups() int {
	if c.Overlaps {
		return 2
	}
	return 1
}

// Width returns the size of a position's values, and of its gates.
func (c *Compressor) Width() int { return c.Groups() * c.Dim }

// Seen returns how many entries are whole once the token at a position has come.
func (c *Compressor) Seen(position int) int { return (position + 1) / c.Ratio }

// An Indexer chooses the entries that a token sees. Their score is a weighted sum, over its
// heads, of the positive products of a query and the entry's key.
type Indexer struct {
	Heads, Keep int
	Keys        *Compressor
	Rotation    *Rotation
}

// Chooses reports whether the token at a position has more entries than it may see.
func (x *Indexer) Chooses(position int) bool { return x.Keys.Seen(position) > x.Keep }

// A CompressedSpan has the pages of the window, and those that are kept for all positions.
type CompressedSpan struct {
	Span
	Kept []Buffer
}

// Compressing is a Device with [OpCompressedAttention].
type Compressing interface {
	// StoreWindow rotates a span's vectors, and puts them in its pages.
	StoreWindow(a *CompressedAttention, s CompressedSpan, x Rows)
	// Compress keeps a span's values and gates, and makes the entries whose groups end in it.
	Compress(c *Compressor, s CompressedSpan, values, gates Rows)
	// Choose sets the rows of chosen for the tokens that have a choice.
	Choose(x *Indexer, s CompressedSpan, chosen, q, weights Rows)
	// AttendCompressed normalises and rotates queries, and replaces them by their results, rotated back.
	AttendCompressed(a *CompressedAttention, s CompressedSpan, q, chosen Rows)
}

// CompressingSizes is the Sizes of such a device. All are for one page.
type CompressingSizes interface {
	WindowBytes(a *CompressedAttention) int
	CompressorBytes(c *Compressor) (inputs, entries int)
}
