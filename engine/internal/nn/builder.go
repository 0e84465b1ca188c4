package nn

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

const outsideLayers = -1

// A builder is what blocks declare themselves to. It always gathers the shape and
// the parts, and with a device it also makes a decoder that runs. After an error it
// reads nothing more, so that blocks need not check.
type builder struct {
	model  *Model
	head   *Head // if that stands for one
	share  Share
	team   []Share // all of these layers, if the builder loads
	source tensorSource
	sizes  backend.Sizes // or nil
	cache  dtype.Type

	ctx     context.Context
	device  backend.Device // or nil
	context int            // tokens

	layer int
	axis  int // of the shape, that the latest block splits along
	depth int // of branches, each of which has its own rows
	// merging says that the block lies outside the layers, and that every share has it whole.
	merging bool
	waiting []backend.Rows // for the result of the block being built

	decoder       *Decoder
	shape         Shape
	parts         []checkpoint.Part
	weighed       map[dtype.Type]int
	rowsOf        map[rowsKey]backend.Rows
	cachedAt      map[int]int  // each layer's offset in its pages
	embedded      backend.Rows // the tokens as they entered the first layer
	outputWeights backend.Matrix
	paging        paging
	lastCut       *cut
	err           error
}

type tensorSource func(n Name, rows, cols int) (checkpoint.Tensor, error)

type rowsKey struct {
	role  string
	width int
}

func newBuilder(m *Model, share Share, source tensorSource) *builder {
	return &builder{
		model: m, share: share, source: source, layer: outsideLayers,
		decoder: &Decoder{model: m, phases: make([]phase, 1)},
		shape:   Shape{Layers: make([]LayerShape, len(m.Layers))},
		weighed: map[dtype.Type]int{}, rowsOf: map[rowsKey]backend.Rows{}, cachedAt: map[int]int{},
	}
}

func (b *builder) loads() bool { return b.device != nil && b.err == nil }

// A value is the rows that a block reads or writes.
type value struct {
	backend.Rows
	// partial says that they are this share's term of a sum, and sparse that many
	// of them are zero.
	partial, sparse bool
	// With pieces they are no term, but this share's columns of whole.
	pieces *Pieces
	whole  backend.Rows
}

// step adds to the forward pass. It is skipped for a lane with no rows.
func (b *builder) step(do func(l *lane)) {
	p := &b.decoder.phases[len(b.decoder.phases)-1]
	p.steps = append(p.steps, do)
}

// stepSpans adds a step that takes the sequences of a lane in turn.
func (b *builder) stepSpans(do func(l *lane, s *span)) {
	b.step(func(l *lane) {
		for i := range l.spans {
			do(l, &l.spans[i])
		}
	})
}

// complete has a partial value summed or gathered over the shares.
func (b *builder) complete(v value) backend.Rows {
	if v.partial {
		d := b.decoder
		d.phases[len(d.phases)-1].ends = v
		d.phases = append(d.phases, phase{})
		b.shape.Layers[b.layer].Sums++
	}
	if v.pieces != nil {
		return v.whole
	}
	return v.Rows
}

func (b *builder) project(x backend.Rows, products ...backend.Product) {
	b.step(func(l *lane) {
		var own backend.Products
		for i, p := range products {
			own[i] = backend.Product{Dst: l.of(p.Dst), Weights: p.Weights}
		}
		l.Project(l.of(x), own)
	})
}

// split returns the share's portion of an axis, to which costs go from now on.
func (b *builder) split(a Axis) Portion {
	b.axis = slices.IndexFunc(b.shape.Axes, func(s AxisShape) bool { return s.Axis == a })
	if b.axis < 0 {
		b.axis = len(b.shape.Axes)
		b.shape.Axes = append(b.shape.Axes, AxisShape{Axis: a, Block: 1, Layers: make([][Whole]Cost, len(b.model.Layers))})
	}
	return b.share.portionOf(a)
}

func (b *builder) charge(e Extent, c Cost) {
	switch {
	case b.merging:
		l := &b.shape.Layers[len(b.shape.Layers)-1]
		l.Bytes += c.Bytes
	case b.layer == outsideLayers:
		b.shape.OutputBytes += c.Bytes
	case e == Whole:
		l := &b.shape.Layers[b.layer]
		l.Cost = l.Plus(c, 1)
	default:
		costs := &b.shape.Axes[b.axis].Layers[b.layer]
		costs[e] = costs[e].Plus(c, 1)
	}
}

// keep claims some bytes in each unit of a kind of state, and returns their offset.
func (b *builder) keep(kind state.Kind, e Extent, bytes int) int {
	var c Cost
	c.State[kind] = float64(bytes)
	b.charge(e, c)
	b.shape.State.Has[kind] = true
	b.lastCut = nil
	offset := b.decoder.StateBytes[kind]
	b.decoder.StateBytes[kind] += bytes
	return offset
}

func (b *builder) need(op backend.Op) {
	if needs := &b.shape.Needs; !slices.Contains(needs.Ops, op) {
		needs.Ops = append(needs.Ops, op)
	}
}

func (b *builder) newRows(width int) backend.Rows {
	r := backend.Rows{Width: width}
	if b.loads() {
		r, b.err = b.device.NewRows(b.model.StepTokens(), width)
	}
	return r
}

// scratch returns the rows that all layers use in one role.
func (b *builder) scratch(role string, width int) backend.Rows {
	return b.sharedRows(&b.shape.Work, role, width)
}

// splitScratch is scratch whose width follows the portion.
func (b *builder) splitScratch(role string, width int) backend.Rows {
	return b.sharedRows(&b.shape.Axes[b.axis].Work, fmt.Sprint(role, b.axis), width)
}

func (b *builder) sharedRows(work *int, role string, width int) backend.Rows {
	key := rowsKey{role, width}
	if _, ok := b.rowsOf[key]; !ok {
		b.rowsOf[key] = b.newRows(width)
		*work += width
	}
	return b.rowsOf[key]
}

// result returns where a block of the model's width puts its result.
func (b *builder) result() backend.Rows {
	return b.scratch(fmt.Sprint("branch ", b.depth), b.model.Width)
}

// aside builds a block whose result stays apart from those of some branches before it.
func (b *builder) aside(branches int, block Block, in value) value {
	b.depth += branches
	defer func() { b.depth -= branches }()
	return block.build(b, in)
}

// A cut is a place at which tokens that get no logits can be dropped. The last one
// is taken, unless a later block keeps state.
type cut struct{ taken bool }

// offerCut names the rows that are in use there, beside those that all layers carry.
func (b *builder) offerCut(live ...backend.Rows) {
	c, d := new(cut), b.decoder
	b.lastCut, live = c, slices.Concat(live, b.waiting)
	b.step(func(l *lane) {
		if c.taken {
			l.keepOutputs(d.carried, live)
		}
	})
}

// rotation returns the angles of a Rope, which layers share.
func (b *builder) rotation(r Rope) *backend.Rotation {
	d, rope := b.decoder, r.ForContext(b.context)
	i := slices.IndexFunc(d.rotations, func(known *backend.Rotation) bool { return reflect.DeepEqual(known.Rope, rope) })
	if i < 0 {
		i = len(d.rotations)
		d.rotations = append(d.rotations, &backend.Rotation{Rope: rope})
	}
	return d.rotations[i]
}
