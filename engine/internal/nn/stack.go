package nn

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// A Stack is layers that see each input whole and keep nothing of it, such as BERT's or a
// vision tower's. One rank holds all of it. It can be sent with gob.
type Stack struct {
	Prefix            Name // of all its tensors
	InputWidth, Width int
	Before            Chain // from the first width to the second
	Layers            []Chain
	After             Chain // to any width
}

// Packed is the inputs of one step, one after another.
type Packed struct {
	Lengths []int     // in tokens
	Input   []float32 // a vector for each token
	Added   []float32 // if set, likewise; they are added before the first layer
	// Angles, if set, are by token and pair, and stand for those of a token's place in its
	// input. Twice as many turn each half of a head by itself, and so on.
	Angles []float32
}

// An Encoder is a Stack, ready to run.
type Encoder struct {
	WeightBytes int64

	decoder          *Decoder
	input, x, result backend.Rows
	packed           Packed
	ropeParts        int
}

// build returns an encoder, which runs if the builder loads.
func (s *Stack) build(source tensorSource, setUp func(*builder)) (*builder, *Encoder) {
	m := &Model{Width: s.Width, Layers: s.Layers}
	b := newBuilder(m, m.wholeShare(), func(n Name, rows, cols int) (checkpoint.Tensor, error) {
		return source(Name{s.Prefix.GGUF + n.GGUF, s.Prefix.Folder + n.Folder}, rows, cols)
	})
	setUp(b)
	return b, s.addTo(b)
}

// addTo takes a builder whose model has the stack's layers.
func (s *Stack) addTo(b *builder) *Encoder {
	b.need(backend.OpEncoder)
	e := &Encoder{decoder: b.decoder, input: b.scratch("residual", s.InputWidth), x: b.scratch("residual", s.Width)}
	b.decoder.encoder = e
	first, added := b.complete(s.Before.build(b, value{Rows: e.input})), b.result()
	b.step(func(l *lane) {
		if first != e.x {
			l.Copy(l.of(e.x), l.of(first))
		}
		if e.packed.Added != nil {
			l.Write(l.of(added), e.packed.Added)
			l.Add(l.of(e.x), l.of(added))
		}
	})
	for b.layer = 0; b.layer < len(s.Layers) && b.err == nil; b.layer++ {
		s.Layers[b.layer].build(b, value{Rows: e.x})
	}
	b.layer = outsideLayers
	e.result, e.WeightBytes = s.After.build(b, value{Rows: e.x}).Rows, b.decoder.WeightBytes
	return e
}

// Tensors yields each once, in the order in which a token meets them.
func (s *Stack) Tensors() iter.Seq[Declared] {
	return func(yield func(Declared) bool) {
		seen := map[Name]bool{}
		s.build(func(n Name, rows, cols int) (t checkpoint.Tensor, err error) {
			if !seen[n] && !yield(Declared{n, rows, cols}) {
				err = errors.New("no more are wanted")
			}
			seen[n] = true
			return checkpoint.Tensor{Rows: rows, Cols: cols}, err
		}, func(*builder) {})
	}
}

// Parts lists what Load reads.
func (s *Stack) Parts(file *checkpoint.Checkpoint) []checkpoint.Part {
	b, _ := s.build(bound(file), func(*builder) {})
	return b.parts
}

// Shape returns what the stack takes on a kind of device that meets its needs.
func (s *Stack) Shape(file *checkpoint.Checkpoint, sizes backend.Sizes) Shape {
	b, _ := s.build(bound(file), func(b *builder) { b.sizes = sizes })
	b.shape.Width, b.shape.InputWidth = s.Width, s.InputWidth
	return b.shape
}

// Bytes returns the memory of the weights, and of a step of so many tokens.
func (s *Stack) Bytes(file *checkpoint.Checkpoint, sizes backend.Sizes, tokens int) int64 {
	shape := s.Shape(file, sizes)
	return int64(shape.Bytes()) + 4*int64(shape.allWork())*int64(tokens)
}

// tallRows makes room for steps of another size than a decoder's.
type tallRows struct {
	backend.Device
	tokens int
}

func (t tallRows) NewRows(_, width int) (backend.Rows, error) {
	return t.Device.NewRows(t.tokens, width)
}

// Load reads the weights onto a device that has [backend.OpEncoder], for steps of at most so many tokens.
func (s *Stack) Load(ctx context.Context, file *checkpoint.Checkpoint, device backend.Device, tokens int) (*Encoder, error) {
	b, e := s.build(bound(file), func(b *builder) {
		b.ctx, b.device, b.sizes, b.context = ctx, tallRows{device, tokens}, device, tokens
	})
	e.decoder.start(Settings{Device: device})
	return e, b.err
}

// Run returns a vector for each token, valid until the next call. Those of an input do not
// depend on the other inputs.
func (e *Encoder) Run(ctx context.Context, p Packed) (backend.HostRows, error) {
	d, l := e.decoder, &e.decoder.lanes[0]
	d.positions = d.positions[:0]
	for _, n := range p.Lengths {
		for position := range n {
			d.positions = append(d.positions, position)
		}
	}
	e.packed, e.ropeParts, l.rows = p, 1, len(d.positions)
	if l.rows == 0 {
		return backend.HostRows{Width: e.result.Width}, nil
	}
	for _, r := range d.rotations {
		e.turn(r)
	}
	l.Begin()
	l.Write(l.of(e.input), p.Input)
	for _, phase := range d.phases { // one share has nothing to sum
		if ctx.Err() != nil {
			return backend.HostRows{}, context.Cause(ctx)
		}
		l.run(ctx, phase.steps)
	}
	return l.Result(ctx, l.of(e.result))
}

func (e *Encoder) turn(r *backend.Rotation) {
	angles, positions := e.packed.Angles, e.decoder.positions
	if angles == nil || len(r.Freqs) == 0 {
		r.Seek(positions)
		return
	}
	n := len(angles)
	e.ropeParts = n / (len(positions) * len(r.Freqs))
	r.Cos, r.Sin = slices.Grow(r.Cos[:0], n)[:n], slices.Grow(r.Sin[:0], n)[:n]
	for i, angle := range angles {
		sin, cos := math.Sincos(float64(angle))
		r.Cos[i], r.Sin[i] = float32(cos), float32(sin)
	}
}

// attend is the step of Attention in a stack.
func (e *Encoder) attend(b *builder, op *backend.Attention, bidirectional bool, h headRows) backend.Rows {
	dst := b.splitScratch("mixed", h.q.Width)
	b.step(func(l *lane) {
		packing := backend.Packing{Lengths: e.packed.Lengths, Bidirectional: bidirectional, RopeParts: e.ropeParts}
		l.Device.(backend.Encoding).AttendPacked(op, packing, l.of(dst), l.of(h.q), l.of(h.k), l.of(h.v))
	})
	return dst
}
