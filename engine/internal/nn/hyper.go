package nn

import (
	"encoding/gob"

	"github.com/goclust/goclust/engine/internal/backend"
)

func init() {
	gob.Register(StreamMixer{})
	gob.Register(GatedResidual{})
}

// A StreamMixer makes one vector of several streams. It normalises each, and takes their
// mean under gates that a network of low rank gives each number. Every share has all of it.
type StreamMixer struct {
	Norm     Norm // with weights for each stream
	Rank     int
	Down, Up Name
}

func (m StreamMixer) build(b *builder, x value) value { return m.mix(b, x.Rows) }

// mix also does some more products of the normalised streams over their number.
func (m StreamMixer) mix(b *builder, x backend.Rows, more ...backend.Product) value {
	normed, gates := b.scratch("normed streams", x.Width), b.scratch("gates of streams", x.Width)
	low, result := b.scratch("low rank", m.Rank), b.result()
	m.Norm.Factor = 1 / float32(b.model.Streams)
	b.normStreams(m.Norm, normed, x)
	b.project(normed, append(more, b.wholeProduct(m.Down, low, normed))...)
	copied := b.scratch("low rank again", m.Rank)
	b.step(func(l *lane) { l.Copy(l.of(copied), l.of(low)) })
	b.modulate(low, 0, copied, backend.Sigmoid) // which makes SiLU
	b.project(low, b.wholeProduct(m.Up, gates, low))
	b.step(func(l *lane) { l.streams().Blend(l.of(result), l.of(normed), l.of(gates)) })
	return value{Rows: result}
}

// wholeProduct loads a matrix that every share has, for rows like x.
func (b *builder) wholeProduct(n Name, dst, x backend.Rows) backend.Product {
	return backend.Product{Dst: dst, Weights: b.matrix(b.tensor(n, dst.Width, x.Width), Whole, all(dst.Width), all(x.Width))}
}

// A GatedResidual adds to each stream, under a gate of its own, what a chain makes of their mixture.
type GatedResidual struct {
	Mixer StreamMixer
	Gates Name
	Body  Chain
}

func (r GatedResidual) body() Chain { return r.Body }

func (r GatedResidual) build(b *builder, x value) value {
	gates := b.scratch("gates of a result", b.model.Streams)
	in := r.Mixer.mix(b, x.Rows, b.wholeProduct(r.Gates, gates, x.Rows))
	h := b.complete(b.holding(r.Body, in, gates))
	b.step(func(l *lane) { l.streams().Inject(l.of(x.Rows), l.of(h), l.of(gates)) })
	return x
}
