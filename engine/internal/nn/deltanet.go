package nn

import (
	"fmt"
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// DeltaNet is a gated delta net: a short convolution, and then a recurrence that
// keeps one matrix for each value head. It splits by key heads.
type DeltaNet struct {
	KeyHeads, ValueHeads int // the second is a multiple of the first
	KeyDim, ValueDim     int
	Taps                 int
	Epsilon              float32
	Gate                 backend.Activation // of the results: SiLU or Sigmoid
	// Converted says that the tensors are as GGUF's converter leaves them. It stores
	// the rates and not their logarithms, and puts first the first value head of each
	// key head, then the second ones, and so on.
	Converted bool
}

// The tensors of DeltaNet.
var (
	deltaMixedName = Weight("attn_qkv", "linear_attn.in_proj_qkv")
	deltaGateName  = Weight("attn_gate", "linear_attn.in_proj_z")
	deltaStepName  = Weight("ssm_alpha", "linear_attn.in_proj_a")
	deltaBetaName  = Weight("ssm_beta", "linear_attn.in_proj_b")
	deltaConvName  = Weight("ssm_conv1d", "linear_attn.conv1d")
	deltaRateName  = Name{"ssm_a", "linear_attn.A_log"}
	deltaBiasName  = Name{"ssm_dt.bias", "linear_attn.dt_bias"}
	deltaNormName  = Weight("ssm_norm", "linear_attn.norm")
	deltaOutName   = Weight("ssm_out", "linear_attn.out_proj")
)

func (d DeltaNet) group() int    { return d.ValueHeads / d.KeyHeads }
func (d DeltaNet) channels() int { return 2*d.KeyHeads*d.KeyDim + d.ValueHeads*d.ValueDim }

// valueHeads returns where the tensors have those of some key heads, each with so many rows.
func (d DeltaNet) valueHeads(keyHeads interval.Range, size int) (rows ranges) {
	for key := keyHeads.Lo; key < keyHeads.Hi; key++ {
		for i := range d.group() {
			head := key*d.group() + i
			if d.Converted {
				head = i*d.KeyHeads + key
			}
			rows = append(rows, interval.One(head).Times(size))
		}
	}
	return rows
}

// channelsOf returns the query, the key and the values of each of some key heads.
func (d DeltaNet) channelsOf(keyHeads interval.Range) (rows ranges) {
	for key := keyHeads.Lo; key < keyHeads.Hi; key++ {
		rows = rows.with(interval.One(key).Times(d.KeyDim)).with(interval.One(d.KeyHeads + key).Times(d.KeyDim))
		for _, values := range d.valueHeads(interval.One(key), d.ValueDim) {
			rows = rows.with(values.Plus(2 * d.KeyHeads * d.KeyDim))
		}
	}
	return rows
}

func (d DeltaNet) build(b *builder, in value) value {
	b.need(backend.OpDeltaNet)
	axis := Axis{Kind: RecurrentHeads, Size: d.KeyHeads, Group: 1, Dim: d.group() * d.ValueDim}
	if d.Converted {
		axis.Dim = d.ValueDim // in each of several runs
	}
	x, keyHeads := b.complete(in), b.split(axis).Units
	heads, values := d.valueHeads(keyHeads, 1), d.valueHeads(keyHeads, d.ValueDim)
	product := func(n Name, total int, rows ranges) backend.Product {
		return backend.Product{Dst: b.splitScratch(n.GGUF, rows.count()), Weights: b.rows(n, total, ByUnits, rows...)}
	}
	mixed, gate := product(deltaMixedName, d.channels(), d.channelsOf(keyHeads)), product(deltaGateName, d.ValueHeads*d.ValueDim, values)
	step, beta := product(deltaStepName, d.ValueHeads, heads), product(deltaBetaName, d.ValueHeads, heads)
	b.project(x, mixed, gate, step, beta)

	op := &backend.DeltaNet{
		KeyHeads: keyHeads.Len(), Group: d.group(), KeyDim: d.KeyDim, ValueDim: d.ValueDim, Taps: d.Taps,
		Conv: d.convolution(b, keyHeads), Rate: b.rates(deltaRateName, d.ValueHeads, heads, d.Converted), StepBias: b.vector(deltaBiasName, d.ValueHeads, heads...),
		Norm: Norm{Name: deltaNormName}.load(b, d.ValueDim), Epsilon: d.Epsilon, Gate: d.Gate,
	}
	out := b.outlet(deltaOutName, d.ValueHeads*d.ValueDim, func(keyHeads interval.Range) ranges { return d.valueHeads(keyHeads, d.ValueDim) })
	for _, head := range values {
		op.Columns = append(op.Columns, out.columns.index(head.Lo))
	}
	bytes := 0
	if sizes, ok := b.sizes.(backend.RecurrentSizes); ok {
		bytes = sizes.DeltaStateBytes(op)
	}
	op.Offset = b.keep(state.Recurrent, ByUnits, bytes)

	// Its other columns must stay zero, so only layers with the same ones share it.
	results := b.splitScratch(fmt.Sprint("results at ", op.Columns), out.columns.count())
	b.step(func(l *lane) {
		for i := range l.spans {
			s := &l.spans[i]
			inputs := backend.DeltaInputs{Mixed: s.of(mixed.Dst), Gate: s.of(gate.Dst), Step: s.of(step.Dst), Beta: s.of(beta.Dst)}
			l.recurrent.DeltaNet(op, s.State.DeltaSpan(s.Position, s.Count), s.of(results), inputs)
		}
	})
	return out.project(b, results)
}

func (d DeltaNet) convolution(b *builder, keyHeads interval.Range) backend.Vector {
	stored := b.floats(b.tensor(deltaConvName, d.channels(), d.Taps))
	var weights []float32
	for key := keyHeads.Lo; key < keyHeads.Hi; key++ {
		weights = append(weights, byTap(stored, d.Taps, d.channelsOf(interval.One(key)), d.channels()/d.KeyHeads)...)
	}
	return b.place(weights)
}

// rates loads how fast some heads' states decay. A file that is not converted has logarithms.
func (b *builder) rates(n Name, total int, heads ranges, converted bool) backend.Vector {
	rates := pick(b.floats(b.tensor(n, 1, total)), heads)
	if !converted {
		for i, logarithm := range rates {
			rates[i] = float32(-math.Exp(float64(logarithm)))
		}
	}
	return b.place(rates)
}
