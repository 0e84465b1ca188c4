// Package model is the transformer: which weights a rank loads, and its
// forward pass.
package model

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/schedule/kvcache"
)

// A Decoder is one rank's share of a Llama, or of one of its kin, which add
// steps to the same forward pass.
type Decoder struct {
	WeightBytes int64
	sums

	params        checkpoint.Params
	device        device.Device
	global, local device.Attention // without a sliding window, and with one
	mixture       device.Mixture
	routed        bool // see plan.Share

	embedding      embedding
	embeddingScale float32
	layers         []layer
	outputNorm     []float32
	output         device.Matrix // in the last stage

	x, h, q, k, v, mixed, hidden, scores, logits device.Rows

	positions []int
	lanes     [2]lane
}

type layer struct {
	attention                      *device.Attention
	attentionNorm, feedForwardNorm []float32
	q, k, v, out                   device.Matrix
	networks                       []device.FeedForward // one, or this rank's experts

	// Only some architectures have these.
	router              device.Matrix
	qBias, kBias, vBias []float32
	qNorm, kNorm        []float32
	outNorm, downNorm   []float32
}

// A Segment is consecutive tokens of one sequence, whose cache has room for
// them. The last Outputs of them get logits.
type Segment struct {
	Cache                    *kvcache.Sequence
	Position, Count, Outputs int
}

// CacheShape returns what this rank caches of each token.
func (m *Decoder) CacheShape(t dtype.Type) kvcache.Shape {
	return m.global.CacheShape(len(m.layers), t)
}

// Embed sets the vectors of tokens. It is for the rank whose share embeds.
func (m *Decoder) Embed(vectors []float32, tokens []int32) error {
	return m.embedding.lookUp(vectors, tokens, m.embeddingScale)
}

// Forward passes a vector for each token of the segments through this rank's
// layers. The last stage returns its part of the logits, valid until the next
// call, and any other replaces the vectors. A stage's ranks must call it alike.
// No sum outlives it, so the device may be closed after an error.
func (m *Decoder) Forward(ctx context.Context, vectors []float32, segments []Segment) (device.Rows, error) {
	lanes := m.formLanes(segments)
	if !m.twoLanes {
		return m.forward(ctx, vectors, lanes)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	logits, err := m.forward(ctx, vectors, lanes)
	cancel(err)
	_ = m.awaitSum() // one is left only after an error, which says more
	return logits, err
}

func (m *Decoder) forward(ctx context.Context, vectors []float32, lanes []lane) (device.Rows, error) {
	d := m.device
	x := m.x.First(len(m.positions))
	d.Write(x, vectors)
	m.global.Rotation.Seek(m.positions)
	if m.params.SlidingWindow > 0 {
		m.local.Rotation.Seek(m.positions)
	}
	for step := range 2 * len(m.layers) {
		for i := range lanes {
			if err := m.advance(ctx, &lanes[i], step/2, step%2 == 0); err != nil {
				return device.Rows{}, err
			}
		}
	}
	outputs := 0
	for i := range lanes {
		l := &lanes[i]
		if err := m.addSum(l); err != nil {
			return device.Rows{}, err
		}
		if m.output != nil {
			d.Copy(m.x.Slice(outputs, l.rows), l.of(m.x))
			outputs += l.rows
		}
	}
	if m.output == nil {
		return device.Rows{}, d.Read(ctx, vectors, x)
	}
	if outputs == 0 {
		return device.Rows{}, d.Finish(ctx)
	}
	h, logits := m.h.First(outputs), m.logits.First(outputs)
	d.RMSNorm(h, m.x.First(outputs), m.outputNorm, m.params.NormEps)
	d.Project(h, device.Products{{Dst: logits, Weights: m.output}})
	if m.params.LogitCap != 0 {
		d.Cap(logits, m.params.LogitCap)
	}
	return d.Result(ctx, logits)
}

// advance takes a lane through half of a layer. Each half leaves in h this
// rank's term of what is to be added to x.
func (m *Decoder) advance(ctx context.Context, l *lane, i int, attention bool) error {
	if err := m.addSum(l); err != nil || l.rows == 0 {
		return err
	}
	w := &m.layers[i]
	if attention {
		m.attend(l, w, i)
		return m.startSum(ctx, l, w.outNorm, false)
	}
	if err := m.feedForward(ctx, l, w); err != nil {
		return err
	}
	return m.startSum(ctx, l, w.downNorm, m.routed)
}

func (m *Decoder) attend(l *lane, w *layer, i int) {
	d := m.device
	d.RMSNorm(l.of(m.h), l.of(m.x), w.attentionNorm, m.params.NormEps)
	m.projectHeads(l, w)
	// Once the last layer has its keys, only the tokens with logits matter.
	last := m.output != nil && i == len(m.layers)-1
	l.rows = 0
	for _, s := range l.spans {
		d.Store(w.attention, s.Span, i, m.k.Slice(s.Row, s.count), m.v.Slice(s.Row, s.count))
		kept := s.count
		if last {
			kept = s.outputs
			d.Copy(m.x.Slice(l.first+l.rows, kept), m.x.Slice(s.Row+s.count-kept, kept))
		}
		d.Attend(w.attention, s.Span, i, m.mixed.Slice(l.first+l.rows, kept), m.q.Slice(s.Row, s.count))
		l.rows += kept
	}
	if l.rows > 0 {
		d.Project(l.of(m.mixed), device.Products{{Dst: l.of(m.h), Weights: w.out}})
	}
}

// projectHeads computes the queries, keys and values of this rank's heads.
func (m *Decoder) projectHeads(l *lane, w *layer) {
	d, q, k, v := m.device, l.of(m.q), l.of(m.k), l.of(m.v)
	d.Project(l.of(m.h), device.Products{{Dst: q, Weights: w.q}, {Dst: k, Weights: w.k}, {Dst: v, Weights: w.v}})
	if m.params.Biases {
		d.AddBias(q, w.qBias)
		d.AddBias(k, w.kBias)
		d.AddBias(v, w.vBias)
	}
	if m.params.HeadNorms {
		d.RMSNorm(q, q, w.qNorm, m.params.NormEps)
		d.RMSNorm(k, k, w.kNorm, m.params.NormEps)
	}
}

func (m *Decoder) feedForward(ctx context.Context, l *lane, w *layer) error {
	d, h := m.device, l.of(m.h)
	d.RMSNorm(h, l.of(m.x), w.feedForwardNorm, m.params.NormEps)
	if w.router != nil {
		scores := m.scores.First(h.N)
		d.Project(h, device.Products{{Dst: scores, Weights: w.router}})
		return d.Mix(ctx, &m.mixture, w.networks, h, h, scores)
	}
	hidden, dense := m.hidden.First(h.N), w.networks[0]
	d.Gate(hidden, h, dense.Gate, dense.Up, m.params.GELU)
	d.Project(hidden, device.Products{{Dst: h, Weights: dense.Down}})
	return nil
}
