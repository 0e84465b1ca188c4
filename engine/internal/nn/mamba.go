package nn

import (
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// Mamba is Mamba-2: a short convolution, a recurrence that keeps one matrix for each head,
// a gate, and a norm over each group of heads. It splits by groups, or by heads if there
// is only one.
type Mamba struct {
	Heads, Groups       int // the first is a multiple of the second
	HeadDim, StateDim   int
	Taps                int
	Biased              bool // the convolution is
	LeastStep, MostStep float32
	Epsilon             float32
	// Converted says that the tensors are as GGUF's converter leaves them. It stores the rates
	// and not their logarithms, and gives the norm a row for each group.
	Converted bool
}

func init() { gob.Register(Mamba{}) }

// The tensors of Mamba.
var (
	mambaInName   = Weight("ssm_in", "mamba.in_proj")
	mambaConvName = Weight("ssm_conv1d", "mamba.conv1d")
	mambaBiasName = Name{"ssm_dt.bias", "mamba.dt_bias"}
	mambaRateName = Name{"ssm_a", "mamba.A_log"}
	mambaSkipName = Name{"ssm_d", "mamba.D"}
	mambaOutName  = Weight("ssm_out", "mamba.out_proj")
	mambaNormName = Weight("ssm_norm", "mamba.norm")
)

func (m Mamba) inner() int    { return m.Heads * m.HeadDim }
func (m Mamba) channels() int { return m.inner() + 2*m.Groups*m.StateDim }

func (m Mamba) axis() Axis {
	if m.Groups == 1 {
		return Axis{Kind: RecurrentHeads, Size: m.Heads, Group: m.Heads, Dim: m.HeadDim}
	}
	return Axis{Kind: RecurrentHeads, Size: m.Groups, Group: 1, Dim: m.inner() / m.Groups}
}

// keysOf returns the channels of some groups: the key of each, and then its query.
func (m Mamba) keysOf(groups interval.Range) (channels ranges) {
	for group := groups.Lo; group < groups.Hi; group++ {
		key := interval.One(group).Times(m.StateDim).Plus(m.inner())
		channels = channels.with(key).with(key.Plus(m.Groups * m.StateDim))
	}
	return channels
}

func (m Mamba) build(b *builder, in value) value {
	b.need(backend.OpMamba)
	x, portion := b.complete(in), b.split(m.axis())
	values := portion.Units.Times(portion.Dim)
	heads, keys := values.Units(m.HeadDim), m.keysOf(portion.Groups())
	inputs := m.project(b, x, heads, keys)
	op := m.load(b, heads, keys)
	weights := m.normWeights(b)
	out := b.outlet(mambaOutName, m.inner(), func(units interval.Range) ranges { return ranges{units.Times(portion.Dim)} })
	op.Column = out.columns.index(values.Lo)

	// Its other columns must stay zero, so only layers with the same ones share it.
	results := b.splitScratch(fmt.Sprint("results from ", op.Column), out.columns.count())
	device, _ := b.device.(backend.Scanner)
	b.stepSpans(func(_ *lane, s *span) {
		own := backend.MambaInputs{Gate: s.of(inputs.Gate), Values: s.of(inputs.Values), Keys: s.of(inputs.Keys), Steps: s.of(inputs.Steps)}
		device.Mamba(op, s.State.DeltaSpan(s.Position, s.Count), s.of(results), own)
	})
	b.offerCut(results)

	normalise := func(x backend.Rows, column int, own ranges) {
		weights := b.place(pick(weights, own))
		b.step(func(l *lane) { device.NormGroups(l.of(x), column, weights, m.inner()/m.Groups, m.Epsilon) })
	}
	sum := b.scratch("results and squares", backend.Stride(b.model.Width)+ownBlock)
	switch {
	case m.Groups > 1 || len(b.team) <= 1:
		normalise(results, op.Column, ranges{values})
		return out.project(b, results)
	case out.pieces != nil:
		out.pieces.Reader = dtype.F32 // since the norm reads them first
		whole := out.gather(b, results)
		normalise(whole, 0, all(m.inner()))
		return out.multiply(b, whole)
	}
	return m.normaliseAfterSum(b, out, sum, results, b.place(pick(weights, out.columns)))
}

// project computes a share's part of one matrix, whose rows are the gates, the channels and the steps.
func (m Mamba) project(b *builder, x backend.Rows, heads interval.Range, keys ranges) backend.MambaInputs {
	var products []backend.Product
	add := func(role string, e Extent, first int, rows ...interval.Range) backend.Rows {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i] = rows[i].Plus(first)
		}
		dst := b.splitScratch(role, ranges(rows).count())
		products = append(products, backend.Product{Dst: dst, Weights: b.rows(mambaInName, m.inner()+m.channels()+m.Heads, e, rows...)})
		return dst
	}
	inputs := backend.MambaInputs{
		Gate:   add("gates", ByUnits, 0, heads.Times(m.HeadDim)),
		Values: add("values", ByUnits, m.inner(), heads.Times(m.HeadDim)),
		Keys:   add("keys", ByGroups, m.inner(), keys...),
		Steps:  add("steps", ByUnits, m.inner()+m.channels(), heads),
	}
	b.project(x, products...)
	return inputs
}

func (m Mamba) normWeights(b *builder) []float32 {
	if m.Converted {
		return b.floats(b.tensor(mambaNormName, m.Groups, m.inner()/m.Groups))
	}
	return b.floats(b.tensor(mambaNormName, 1, m.inner()))
}

// scanWeights is how many quantised weights take as long for a token as one number of a state.
const scanWeights = 8

// load also claims the state.
func (m Mamba) load(b *builder, heads interval.Range, keys ranges) *backend.Mamba {
	op := &backend.Mamba{Heads: heads.Len(), Group: m.Heads / m.Groups, HeadDim: m.HeadDim, StateDim: m.StateDim, LeastStep: m.LeastStep, MostStep: m.MostStep}
	var bias []float32
	taps := b.floats(b.tensor(mambaConvName, m.channels(), m.Taps))
	if m.Biased {
		bias = b.floats(b.tensor(mambaConvName.bias(), 1, m.channels()))
	}
	op.Values = b.convolution(ByUnits, taps, bias, m.Taps, ranges{heads.Times(m.HeadDim)})
	op.Keys = b.convolution(ByGroups, taps, bias, m.Taps, keys)
	op.Steps = b.convolution(ByUnits, slices.Repeat([]float32{1}, m.Heads), b.floats(b.tensor(mambaBiasName, 1, m.Heads)), 1, ranges{heads})
	op.Steps.Linear = true
	op.Rate, op.Skip = b.rates(mambaRateName, m.Heads, ranges{heads}, m.Converted), b.vector(mambaSkipName, m.Heads, heads)

	bytes := 0
	if sizes, ok := b.sizes.(backend.ScannerSizes); ok {
		bytes = sizes.MambaStateBytes(op)
	}
	op.Offset = b.keep(state.Recurrent, ByUnits, bytes)
	b.charge(ByUnits, Cost{Weights: scanWeights * float64(op.Heads*m.HeadDim*m.StateDim)})
	return op
}

// ownBlock is the columns that keep a number from being rounded with others, in a sum of 8 bits.
const ownBlock = 32

// normaliseAfterSum is for a norm over the heads of several shares. The outlet is linear, so the
// division can wait until after it, and the squares are summed along with its results.
func (m Mamba) normaliseAfterSum(b *builder, out outlet, sum, results backend.Rows, weights backend.Vector) value {
	device, _ := b.device.(backend.Scanner)
	dst := b.result()
	b.step(func(l *lane) { device.StartNorm(l.of(sum), l.of(results), weights) })
	b.project(results, backend.Product{Dst: sum, Weights: out.weights})
	b.complete(value{Rows: sum, partial: true})
	b.step(func(l *lane) { device.EndNorm(l.of(dst), l.of(sum), m.inner(), m.Epsilon) })
	return value{Rows: dst}
}
