package nn

import (
	"encoding/gob"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// ShortConv is a short causal convolution between two gates. It splits by channels.
type ShortConv struct{ Taps int }

func init() { gob.Register(ShortConv{}) }

// The tensors of ShortConv.
var (
	shortConvInName   = Weight("shortconv.in_proj", "conv.in_proj")
	shortConvTapsName = Weight("shortconv.conv", "conv.conv")
	shortConvOutName  = Weight("shortconv.out_proj", "conv.out_proj")
)

func (c ShortConv) build(b *builder, in value) value {
	b.need(backend.OpShortConv)
	width := b.model.Width
	x, channels := b.complete(in), b.split(Axis{Kind: HiddenUnits, Size: width, Group: 1, Dim: 1}).Units
	third := func(role string, i int) backend.Product {
		return backend.Product{Dst: b.splitScratch(role, channels.Len()), Weights: b.rows(shortConvInName, 3*width, ByUnits, channels.Plus(i*width))}
	}
	before, after, values := third("gates before", 0), third("gates after", 1), third("convolved", 2)
	b.project(x, before, after, values)

	op := b.convolution(ByUnits, b.floats(b.tensor(shortConvTapsName, width, c.Taps)), nil, c.Taps, ranges{channels})
	op.Linear = true
	device, _ := b.device.(backend.Convolver)
	b.stepSpans(func(_ *lane, s *span) {
		device.ShortConv(&op, s.State.DeltaSpan(s.Position, s.Count), s.of(values.Dst), s.of(before.Dst), s.of(after.Dst))
	})
	b.offerCut(values.Dst)
	out := b.outlet(shortConvOutName, width, func(channels interval.Range) ranges { return ranges{channels} }) // by columns, these are whole blocks
	return out.project(b, values.Dst)
}

// convolution loads some channels of one, and claims their state. The bias may be nil.
func (b *builder) convolution(e Extent, stored, bias []float32, taps int, channels ranges) backend.Convolution {
	c := backend.Convolution{Channels: channels.count(), Taps: taps}
	stride := backend.Stride(c.Channels)
	c.Weights = b.place(byTap(stored, taps, channels, stride))
	if bias != nil {
		c.Bias = b.place(byTap(bias, 1, channels, stride))
	}
	c.Offset = b.keep(state.Recurrent, e, c.StateBytes())
	return c
}

// byTap turns some channels' weights, which are stored by channel, into a row for each tap.
func byTap(stored []float32, taps int, channels ranges, stride int) []float32 {
	if stored == nil {
		return nil
	}
	weights, at := make([]float32, taps*stride), 0
	for _, r := range channels {
		for c := r.Lo; c < r.Hi; c++ {
			for tap, w := range stored[c*taps:][:taps] {
				weights[tap*stride+at] = w
			}
			at++
		}
	}
	return weights
}
