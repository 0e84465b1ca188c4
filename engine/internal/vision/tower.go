package vision

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"io"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A Tower makes a vector of each patch of a tile, merges those of each token, and projects
// the result to the width of a language model.
type Tower struct {
	Processor
	Positions Positions
	Encoder   nn.Stack
	// Pool, if set, is what the mean of a token's patches is multiplied by. Otherwise they
	// are laid side by side.
	Pool float32
	// Centre and Spread, if set, are then taken away and multiplied by.
	Centre, Spread *checkpoint.Tensor
	Projector      nn.Stack

	// Weights has the tensors of the stacks. Those that are Derived hold nothing until a load.
	Weights *checkpoint.Checkpoint
	Derived map[string]func() ([]float32, error)
	Bounds  map[string]Bounds // of the matrices that have them

	// These are for the language model.
	Width  int
	Mutual nn.Mutual
	Filler int32 // the token whose other embeddings an image's take
}

func (t *Tower) mostTokens() (ofTile, ofImage int) {
	tokens, tiles := t.Sizing.most(t.Patch * t.Merge)
	return tokens, tokens * tiles
}

func (t *Tower) mostPatches() int {
	tokens, _ := t.mostTokens()
	return tokens * t.Merge * t.Merge
}

// ImageBytes bounds the vectors of one image.
func (t *Tower) ImageBytes() int64 {
	_, tokens := t.mostTokens()
	return 4 * int64(tokens) * int64(t.Width)
}

// Bytes returns the memory that it takes to see the largest image.
func (t *Tower) Bytes(sizes backend.Sizes) int64 {
	tokens, _ := t.mostTokens()
	floats := t.PatchWidth() + 4*t.Encoder.Width // a patch's pixels, position, keys and values, and its merging
	for _, axis := range t.Encoder.Shape(t.Weights, sizes).Axes {
		if len(t.Bounds) > 0 {
			floats += 2 * axis.Size * axis.Dim // see clamper
		}
	}
	return t.Encoder.Bytes(t.Weights, sizes, t.mostPatches()) + t.Projector.Bytes(t.Weights, sizes, tokens) +
		4*int64(floats)*int64(t.mostPatches()) + t.ImageBytes()
}

// A Device is one that can run a tower. Its rows must be in the host's memory.
type Device interface {
	backend.Device
	backend.Elementwise
	backend.Encoding
	backend.Networks
}

// An Eye is a tower that has been loaded. It sees one picture at a time.
type Eye struct {
	*Tower
	encoder, projector *nn.Encoder
	positions          []float32
	centre, spread     []float32
}

// Load reads the weights. They last as long as the device.
func (t *Tower) Load(ctx context.Context, device Device) (e *Eye, err error) {
	e = &Eye{Tower: t}
	weights, err := t.derive()
	if err != nil {
		return nil, err
	}
	if len(t.Bounds) > 0 {
		device = &clamper{Device: device, bounds: t.Bounds, tokens: t.mostPatches()}
	}
	if e.encoder, err = t.Encoder.Load(ctx, weights, device, t.mostPatches()); err != nil {
		return nil, err
	}
	tokens, _ := t.mostTokens()
	if e.projector, err = t.Projector.Load(ctx, weights, device, tokens); err != nil {
		return nil, err
	}
	if e.positions, err = t.Positions.load(tokens * t.Merge); err != nil || t.Centre == nil {
		return e, err
	}
	if e.centre, err = t.Centre.Floats(); err != nil {
		return nil, err
	}
	e.spread, err = t.Spread.Floats()
	return e, err
}

func (t *Tower) derive() (*checkpoint.Checkpoint, error) {
	tensors := t.Weights.Tensors()
	for i := range tensors {
		derive := t.Derived[tensors[i].Name]
		if derive == nil {
			continue
		}
		floats, err := derive()
		if err != nil {
			return nil, err
		}
		tensors[i].Data = io.NewSectionReader(bytes.NewReader(offheap.As[byte](floats)), 0, 4*int64(len(floats)))
	}
	return t.Weights.WithTensors(tensors), nil
}

// See returns a vector for each of a picture's tokens.
func (e *Eye) See(ctx context.Context, picture *image.RGBA) ([]float32, error) {
	tiles, err := e.Tiles(ctx, picture)
	if err != nil {
		return nil, err
	}
	grid := tiles[0].Rect.Size().Div(e.Patch)
	if e.Positions.ByAxes && max(grid.X, grid.Y) > e.Positions.Side {
		return nil, fmt.Errorf("the image would be %d by %d patches, and the model has places for %d a side; crop it", grid.X, grid.Y, e.Positions.Side)
	}
	tokens := grid.X * grid.Y / (e.Merge * e.Merge)
	in := nn.Packed{Lengths: []int{grid.X * grid.Y}, Added: e.Positions.vectors(e.positions, grid), Angles: e.Positions.angles(grid)}
	vectors := make([]float32, len(tiles)*tokens*e.Width)
	for i, tile := range tiles {
		in.Input = e.patches(tile)
		encoded, err := e.encoder.Run(ctx, in)
		if err != nil {
			return nil, err
		}
		projected, err := e.projector.Run(ctx, nn.Packed{Lengths: []int{tokens}, Input: e.merge(encoded, grid)})
		if err != nil {
			return nil, err
		}
		projected.CopyTo(vectors[i*tokens*e.Width:])
	}
	return vectors, nil
}

// merge returns the projector's input.
func (e *Eye) merge(patches backend.HostRows, grid image.Point) []float32 {
	width, square := e.Projector.InputWidth, e.Merge*e.Merge
	merged := make([]float32, patches.N/square*width)
	for i := range patches.N {
		x, y := i%grid.X, i/grid.X
		token := merged[(y/e.Merge*(grid.X/e.Merge)+x/e.Merge)*width:]
		if e.Pool == 0 {
			copy(token[(y%e.Merge*e.Merge+x%e.Merge)*patches.Width:], patches.Row(i))
		} else {
			addTimes(token, patches.Row(i), e.Pool/float32(square))
		}
	}
	for i := 0; e.centre != nil && i < len(merged); i++ {
		merged[i] = (merged[i] - e.centre[i%width]) * e.spread[i%width]
	}
	return merged
}

func addTimes(dst, x []float32, factor float32) {
	for i, value := range x {
		dst[i] += value * factor
	}
}
