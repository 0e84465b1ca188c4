package backend

import (
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

// PageTokens is the number of positions in a page of keys and values.
const PageTokens = 128

// Pages returns the number of pages that hold so many positions.
func Pages(positions int) int { return (positions + PageTokens - 1) / PageTokens }

// Attention describes some heads of one layer's causal, grouped-query attention.
type Attention struct {
	Heads, KVHeads  interval.Range
	Group           int // query heads for each key and value head
	HeadDim         int
	Window          int     // positions that a token sees, or 0 for all
	Column          int     // where the first head goes in a row of results
	Scale, ScoreCap float32 // of the scores; a cap of 0 is none
	Rotation        *Rotation
	// Sinks, if set, has for each of the Heads the score of a position whose value is
	// zero. It needs [OpSinks].
	Sinks  []float32
	Growth Growth // needs [OpGrowth]

	Cache  dtype.Type // F32, F16 or Q8_0
	Offset int        // of the layer's part of a page
}

// The optional forms of attention.
const (
	OpSinks  Op = "attention sinks"
	OpGrowth Op = "queries scaled by position"
)

// A Growth sharpens attention in long texts, by the logarithm of the periods that have
// begun. The zero value is none.
type Growth struct {
	Rate   float32
	Period int // in positions
}

// At returns the factor of the query at a position.
func (g Growth) At(position int) float32 {
	if g.Rate == 0 {
		return 1
	}
	return 1 + float32(float64(g.Rate)*math.Log(float64(1+position/g.Period)))
}

// CachedDim returns the size of a head in the cache: whole vectors and blocks.
func (a *Attention) CachedDim() int {
	unit := max(Stride(1), a.Cache.BlockSize())
	return (a.HeadDim + unit - 1) / unit * unit
}

// HeadBytes returns the size of one head's keys in a page. Its values follow them.
func (a *Attention) HeadBytes() int { return a.Cache.RowBytes(PageTokens * a.CachedDim()) }

// A Span is consecutive tokens of one sequence within a batch.
type Span struct {
	Pages         []Buffer // from position 0; those before the window may be zero
	Position, Row int      // of the first token, in the sequence and in the batch
}

// Rope describes a rotary position embedding.
type Rope struct {
	// Freqs holds the angle by which each pair of a head turns from one position
	// to the next, in radians. It may leave the end of a head alone, or all of it.
	Freqs []float64
	// Magnitude multiplies the elements that turn.
	Magnitude float64
	// Halves says that pair i is elements i and i+len(Freqs), as in Hugging Face
	// folders. Otherwise it is 2i and 2i+1.
	Halves bool
}

// A Rotation holds a Rope's angles for the tokens of a batch.
type Rotation struct {
	Rope
	Cos, Sin []float32 // by token and then pair
}

// Seek computes the angles for a batch with tokens at these positions.
func (r *Rotation) Seek(positions []int) {
	pairs := len(r.Freqs)
	n := len(positions) * pairs
	r.Cos, r.Sin = slices.Grow(r.Cos[:0], n)[:n], slices.Grow(r.Sin[:0], n)[:n]
	for t, position := range positions {
		for i, freq := range r.Freqs {
			sin, cos := math.Sincos(float64(position) * freq)
			r.Cos[t*pairs+i], r.Sin[t*pairs+i] = float32(cos*r.Magnitude), float32(sin*r.Magnitude)
		}
	}
}
