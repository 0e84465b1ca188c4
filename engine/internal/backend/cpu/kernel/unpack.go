package kernel

import (
	"math"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
)

// An unpacker turns blocks of a format that has a Coding into those of its Into.
// What it writes is for the tiles of the same set alone.
type unpacker struct {
	run    func(dst, src, book *byte, blocks int)
	single func(out *float32, w, x, book *byte, blocks int) // if set, multiplies one token without run
	book   func() *byte                                     // the codebook in the form that those take
}

const (
	// unpackedBlocks is how many are unpacked at a time. They stay in the L1 cache.
	unpackedBlocks = 4
	// tileTokens fill the widest tile.
	tileTokens = 8
	// unpackedTokens make unpacking a small part of the work, and their
	// activations still fit in the L2 cache.
	unpackedTokens = 128
)

// Tokens returns how many tokens are best passed over a panel in one call.
func (m Multiplier) Tokens() int {
	if m.Coding != nil {
		return unpackedTokens
	}
	if m.batch != nil {
		return batchTokens
	}
	return tileTokens
}

// A scratch is so large that it starts on a cache line.
type scratch [unpackedBlocks * panel.MaxUnpackedBytes]byte

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// multiplyCoded unpacks each block once, however many tokens there are.
func (m Multiplier) multiplyCoded(out []float32, outStride int, w, x []byte, xStride, blocks, tokens int) {
	var book *byte
	if m.unpacker != nil {
		book = m.unpacker.book()
		if tokens == 1 && m.unpacker.single != nil {
			m.unpacker.single(&out[0], &w[0], &x[0], book, blocks)
			return
		}
	}
	for t := range tokens {
		*(*[panel.Rows]float32)(out[t*outStride:]) = [panel.Rows]float32{}
	}
	unpacked := scratches.Get().(*scratch)
	plain := Multiplier{Format: m.Into, tiles: m.tiles}
	most := unpackedBlocks
	if tokens == 1 {
		most = 1 // only unpacking reads memory, which must not lie idle for long
	}
	for first := 0; first < blocks; first += most {
		n, src := min(most, blocks-first), w[first*m.BlockBytes():]
		if m.unpacker == nil {
			unpackGo(m.Format, unpacked[:], src, n)
		} else {
			m.unpacker.run(&unpacked[0], &src[0], book, n)
		}
		plain.Multiply(out, outStride, unpacked[:], x[first*m.InputBytes():], xStride, n, tokens)
	}
	scratches.Put(unpacked)
}

// unpackGo is the plain twin of every unpacker.
func unpackGo(f *panel.Format, dst, src []byte, blocks int) {
	for b := range blocks {
		block := src[b*f.BlockBytes():]
		for r := range panel.Rows {
			from, to := block[4*r:], dst[b*f.Into.BlockBytes()+4*r:]
			var quants [256]int8
			var scales [16]int8
			if f.Book == nil {
				readTrits(f, quants[:], from)
			} else {
				lookUp(f, quants[:], from)
			}
			readQuads(f, scales[:], f.Scales, from, f.ScaleBias)
			writeQuads(f.Into, to, f.Into.Quants, quants[:], f.Into.Offset)
			writeQuads(f.Into, to, f.Into.Scales, scales[:], 0)
			le.PutUint32(to[f.Into.WordOffset(f.Into.Words-1):], math.Float32bits(f.Factor*floatScale(f, block, r, 0)))
		}
	}
}

// writeQuads writes one row's quads, each a whole word, plus bias.
func writeQuads(f *panel.Format, row []byte, quads []panel.Quad, src []int8, bias int) {
	for i, q := range quads {
		for j := range 4 {
			row[f.WordOffset(q[0].Word)+j] = byte(int(src[4*i+j]) + bias)
		}
	}
}

// byteAt returns byte i of a row's words, counting from the first of a word.
func byteAt(f *panel.Format, row []byte, word, i int) byte { return row[f.WordOffset(word+i/4)+i%4] }

func readTrits(f *panel.Format, dst []int8, row []byte) {
	word := 0
	for _, run := range panel.TritRuns {
		for i := range 4 * run.Words {
			fraction := byteAt(f, row, word, i)
			for place := range run.Trits {
				dst[4*run.Words*place+i] = int8(3*int(fraction)>>8) - 1
				fraction *= 3
			}
		}
		word, dst = word+run.Words, dst[4*run.Words*run.Trits:]
	}
}

func lookUp(f *panel.Format, dst []int8, row []byte) {
	levels, width, entries := f.Levels(), f.Book.Width, f.Book.Len()
	for i := range len(dst) / width {
		high := f.HighField(i / 4)
		index := int(byteAt(f, row, high.Word, i%4)>>high.From&byte(high.Mask()))<<8 | int(byteAt(f, row, 0, i))
		for j, digit := range f.Book.Digits(index % entries) {
			column := i*width + j
			if index >= entries || f.Signs && byteAt(f, row, f.SignWord()+column/32, column%4)>>(column/4%8)&1 != 0 {
				digit = 15 - digit
			}
			dst[column] = levels[digit]
		}
	}
}
