package batch

import (
	"encoding/binary"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// In a text, an image's tokens are negative numbers that spell its digest, so that texts
// differ where their images do. Its vectors are asked for only when those tokens are next to
// be computed, and are let go afterwards.

// An Image is some tokens of a text that stand for vectors.
type Image struct {
	Digest  [32]byte
	Tiles   []interval.Range // its tokens, in grids of one size
	Columns int              // of each
	Mutual  nn.Mutual
	Filler  int32 // the token whose other embeddings they take

	vectors []float32
}

// digestTokens spell all of a digest, but for a bit each.
const digestTokens = 8

// Mark replaces the images' tokens.
func Mark(tokens []int32, images []Image) {
	for _, im := range images {
		for _, tile := range im.Tiles {
			for i := range tile.Len() {
				tokens[tile.Lo+i] = ^int32(binary.LittleEndian.Uint32(im.Digest[i%digestTokens*4:]) >> 1)
			}
		}
	}
}

// Lacks returns the image that the sequence cannot go on without, if there is one.
func (s *Sequence[T]) Lacks() (image int, ok bool) { return s.lacked, s.lacking }

// Supply gives it the vectors of all an image's tiles.
func (s *Sequence[T]) Supply(image int, vectors []float32) {
	s.Images[image].vectors, s.lacking = vectors, false
}

// tileAt returns the tile that has a position, and the index of its image, or else -1.
func (s *Sequence[T]) tileAt(position int) (interval.Range, int) {
	for i := range s.Images {
		for _, tile := range s.Images[i].Tiles {
			if tile.Lo <= position && position < tile.Hi {
				return tile, i
			}
		}
	}
	return interval.Range{}, -1
}

// resumable returns how many of the tokens that it has in common with another text it can take over.
func (s *Sequence[T]) resumable(common int) int {
	if tile, i := s.tileAt(common); i >= 0 && (s.Images[i].Mutual != nn.Causal || common-tile.Lo < digestTokens) {
		return tile.Lo
	}
	return common
}

// feedable returns how many of its next n tokens can be in a step. If the very next is of
// an image that has no vectors, it has the owner told.
func (t *Table[T]) feedable(s *Sequence[T], n int) int {
	next := interval.Range{Lo: s.cached, Hi: s.cached + n}
	for i := range s.Images {
		im := &s.Images[i]
		for _, tile := range im.Tiles {
			part := tile.Intersect(next)
			if part.Len() == 0 || im.vectors != nil && (im.Mutual == nn.Causal || part == tile) {
				continue
			}
			if im.vectors == nil && part.Lo == s.cached {
				s.lacked, s.lacking = i, true
				t.TellOfLack(s.Owner)
			}
			return part.Lo - s.cached
		}
	}
	return n
}

// atOnce returns how many tokens that see each other come next, or 0.
func (s *Sequence[T]) atOnce() int {
	if tile, i := s.tileAt(s.cached); i >= 0 && s.state != nil && s.Images[i].Mutual != nn.Causal {
		return tile.Len()
	}
	return 0
}

// feedMutual gives the first prompt in line a step of its own, if it has come to tokens that
// see each other. Beside the decoding of others they would never fit.
func (t *Table[T]) feedMutual(step *Step[T], running []*Sequence[T]) bool {
	for _, s := range running {
		if !s.waits() || s.runsAhead() || s.state != nil && s.remaining() <= shortFeed {
			continue
		}
		if s.atOnce() > 0 {
			t.feed(step, s, s.atOnce())
		}
		break
	}
	return len(step.Feeds) > 0
}

// need bounds the memory that the rest of its request takes. A step that is longer than
// usual may reach into one more page of a window.
func (s *Sequence[T]) need() state.Amount {
	need := s.state.Need(s.cached, s.remaining())
	if s.atOnce() > backend.MaxBatch {
		need[state.Window]++
	}
	return need
}

// inlay tells a step what images mean for its last tokens, which have these positions.
func (s *Sequence[T]) inlay(step *Step[T], fed interval.Range) {
	toRow, lag, textFrom := len(step.Tokens)-fed.Hi, 0, 0
	addText := func(end int) {
		if text := fed.Intersect(interval.Range{Lo: textFrom, Hi: end}); lag > 0 && text.Len() > 0 {
			step.Inlays = append(step.Inlays, nn.Inlay{Row: text.Lo + toRow, Count: text.Len(), Lag: lag})
		}
	}
	for i := range s.Images {
		im := &s.Images[i]
		for number, tile := range im.Tiles {
			addText(tile.Lo)
			if part := tile.Intersect(fed); part.Len() > 0 {
				step.Inlays = append(step.Inlays, im.inlay(number, part, part.Lo+toRow, lag))
				for position := part.Lo; position < part.Hi; position++ {
					step.Tokens[position+toRow] = im.Filler
				}
			}
			lag, textFrom = lag+tile.Len()-max(im.Columns, tile.Len()/im.Columns), tile.Hi
		}
		if textFrom <= fed.Hi {
			im.vectors = nil
		}
	}
	addText(max(textFrom, fed.Hi))
}

func (im *Image) inlay(number int, part interval.Range, row, lag int) nn.Inlay {
	tile := im.Tiles[number]
	width, first := len(im.vectors)/len(im.Tiles)/tile.Len(), part.Lo-tile.Lo
	return nn.Inlay{
		Row: row, Count: part.Len(), Lag: lag, Vectors: im.vectors[(number*tile.Len()+first)*width:],
		First: first, Total: tile.Len(), Columns: im.Columns, Mutual: im.Mutual,
	}
}
