package nn

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// A Copy is all of an encoder on one rank, ready to run. It has the embedding in
// memory, so that only tokens need travel to it.
type Copy struct {
	*Encoder
	model            *Model
	tokenType        dtype.Type
	tokenScale       float32
	tokens           []byte
	positions, types []float32
	arena            offheap.Arena
	input            []float32
}

// A CopyShape is what a plan needs to know of a Copy.
type CopyShape struct {
	Bytes, TokenBytes float64 // of its weights, and for each token of a step
	Weights           float64 // that a token is multiplied by
	Only              bool    // the model cannot be split
}

func (m *Model) buildCopy(b *builder) *Copy {
	e, c := m.Encoding, &Copy{model: m}
	t := b.modelTensor(EmbeddingName, m.Vocab, m.Width)
	b.list(t, all(t.Rows), all(t.Cols), false)
	bytes := t.Rows * t.Type.RowBytes(t.Cols)
	c.tokenType, c.tokenScale = t.Type, m.EmbeddingScale
	if t.Scale != 0 {
		c.tokenScale *= t.Scale
	}
	if b.loads() {
		c.tokens, b.err = c.arena.Alloc(bytes)
	}
	for rows := 0; rows < t.Rows && b.loads(); rows += rowsAtOnce {
		b.err = c.readTokens(b.ctx, t, rows)
	}
	table := func(n Name, rows int) []float32 {
		if rows == 0 {
			return nil
		}
		bytes += 4 * rows * m.Width
		return b.floats(b.modelTensor(n, rows, m.Width))
	}
	c.positions, c.types = table(PositionsName, e.Positions), table(TypesName, e.Types)
	b.shape.OutputBytes += float64(bytes)
	b.decoder.WeightBytes += int64(bytes)
	stack := Stack{InputWidth: m.Width, Width: m.Width, Before: e.Before, Layers: m.Layers, After: e.After}
	c.Encoder = stack.addTo(b)
	return c
}

const rowsAtOnce = 1024

func (c *Copy) readTokens(ctx context.Context, t checkpoint.Tensor, first int) error {
	stride := t.Type.RowBytes(t.Cols)
	if _, err := t.Data.ReadAt(c.tokens[first*stride:min(t.Rows, first+rowsAtOnce)*stride], int64(first*stride)); err != nil {
		return fmt.Errorf("reading tensor %s: %w", t.Name, err)
	}
	return context.Cause(ctx)
}

func (m *Model) copyShare() Share {
	share := m.wholeShare()
	share.Copy = true
	return share
}

func (m *Model) copyShape(file *checkpoint.Checkpoint, sizes backend.Sizes) *CopyShape {
	b := newBuilder(m, m.copyShare(), bound(file))
	b.sizes = sizes
	m.buildCopy(b)
	// Beside the rows, there are the input, and a head's keys and values for each of a few threads.
	floats := b.shape.allWork() + m.Width + 16*b.shape.Needs.LargestHead
	c := &CopyShape{Bytes: b.shape.Bytes(), TokenBytes: float64(4 * floats), Only: !m.Encoding.Splits}
	for _, weights := range b.weighed {
		c.Weights += float64(weights)
	}
	return c
}

// LoadCopy reads an encoder onto a device that has [backend.OpEncoder], for texts of at most
// context tokens, and steps of at most so many. The copy must be closed, even after an error.
func (m *Model) LoadCopy(ctx context.Context, file *checkpoint.Checkpoint, device backend.Device, context, step int) (*Copy, error) {
	b := newBuilder(m, m.copyShare(), bound(file))
	b.ctx, b.device, b.sizes, b.context = ctx, tallRows{device, step}, device, context
	c := m.buildCopy(b)
	c.decoder.start(Settings{Device: device})
	return c, b.err
}

// Close frees all that the device does not hold.
func (c *Copy) Close() { c.arena.Free() }

// A Passage is the tokens of one input, all of which are rows of the embedding.
type Passage struct {
	Tokens []int32
	// Second is how many of the last ones have the second type, if the model has one.
	Second int
}

// Encode returns a vector for each text, valid until the next call.
func (c *Copy) Encode(ctx context.Context, texts []Passage) (backend.HostRows, error) {
	width, stride := c.model.Width, c.tokenType.RowBytes(c.model.Width)
	lengths := make([]int, len(texts))
	c.input = c.input[:0]
	for i, text := range texts {
		lengths[i] = len(text.Tokens)
		for position, id := range text.Tokens {
			c.input = slices.Grow(c.input, width)[:len(c.input)+width]
			row := c.input[len(c.input)-width:]
			dtype.Decode(c.tokenType, row, c.tokens[int(id)*stride:][:stride])
			for i := 0; c.tokenScale != 1 && i < width; i++ {
				row[i] *= c.tokenScale
			}
			if len(c.types) > width && position >= len(text.Tokens)-text.Second {
				addTo(row, c.types[width:])
			} else if c.types != nil {
				addTo(row, c.types)
			}
			if c.positions != nil {
				addTo(row, c.positions[position*width:])
			}
		}
	}
	return c.Run(ctx, Packed{Lengths: lengths, Input: c.input})
}
