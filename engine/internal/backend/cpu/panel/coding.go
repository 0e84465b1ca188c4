package panel

import "github.com/goclust/goclust/engine/internal/backend/dtype"

// A Coding says how a block of indices into a codebook, or of trits, becomes
// one with a byte for each weight.
//
// The words of a codebook type are, in order: the low bytes of the indices,
// and as quads their high bits, a bit for each weight if it has Signs, and the
// scales. The words of trits are those of the file, in TritRuns.
type Coding struct {
	Into   *Format
	Factor float32 // of d

	Book     *dtype.Codebook // nil for trits
	HighBits int             // that each index takes beyond its low byte: 0, 1, 2 or 4
	// Signs says that a bit for each weight negates it. Otherwise a weight is 8
	// times its level plus 1, or minus 1 if the top one of the high bits is set.
	Signs bool
}

// TritRuns are the words that hold trits. Each run gives the first trit of all
// its bytes, then the second, and so on.
var TritRuns = []struct{ Words, Trits int }{{8, 5}, {4, 5}, {1, 4}}

// UnpackedFormats have a scale for each 32 and for each 16 weights.
var UnpackedFormats = []*Format{unpacked32, unpacked16}

var unpacked32, unpacked16 = unpacked(32), unpacked(16)

// MaxUnpackedBytes is the size of a block of the larger of them.
const MaxUnpackedBytes = (4 + 64 + 1) * 4 * Rows

func unpacked(groupSize int) *Format {
	scaleWords := 256 / groupSize / 4
	return &Format{
		Family: Super, Unpacked: true, Words: scaleWords + 64 + 1, Scale: Single, Offset: 64,
		Scales: quads(scaleWords, wholeBytes(0)), Quants: quads(64, wholeBytes(scaleWords)),
	}
}

// coded returns the format of a codebook type. Its scales are nibbles f that
// stand for 2f+1.
func coded(t dtype.Type, rewrite func(dst, src []byte), c Coding) *Format {
	first := c.SignWord()
	if c.Signs {
		first += 8
	}
	scales := quads(len(c.Into.Scales), func(i int) Quad { return Quad{{first + i/2, i % 2 * 4, 4, 1}} })
	words := first + len(scales)/2
	return &Format{
		Type: t, Family: Super, Coding: &c, Rewrite: rewrite,
		Words: words, HalvesAt: []int{4 * words}, Scales: scales, ScaleBias: -1,
	}
}

// IndexWords returns the number of words that hold the indices' low bytes.
func (c *Coding) IndexWords() int { return 256 / c.Book.Width / 4 }

// HighField returns where the high bits of one word of indices are.
func (c *Coding) HighField(word int) Field {
	return Field{c.IndexWords() + word*c.HighBits/8, word * c.HighBits % 8, c.HighBits, 0}
}

// SignWord returns the first word of the signs.
func (c *Coding) SignWord() int { return c.HighField(c.IndexWords()).Word }

// Levels returns what each digit of the codebook stands for. Those at 15−digit
// are for when its sign, or the top bit of its index, is set.
func (c *Coding) Levels() (levels [16]int8) {
	for digit, level := range c.Book.Levels {
		levels[digit], levels[15-digit] = level, -level
		if !c.Signs {
			levels[digit], levels[15-digit] = 8*level+1, 8*level-1
		}
	}
	return levels
}
