package model

import (
	"context"
	"fmt"
	"math"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
)

// Load reads a rank's share of the weights onto a device, for sequences of up
// to so many tokens.
func Load(ctx context.Context, c *checkpoint.Checkpoint, share plan.Share, tokens int, on device.Device, sum Sum) (*Decoder, error) {
	l := &loader{ctx: ctx, file: c, device: on}
	m := l.decoder(share, tokens)
	m.sums = sums{sum: sum, overlap: share.Overlap, done: make(chan error, 1)}
	return m, l.err
}

// Parts lists what a rank reads for its share. Parts may overlap.
func Parts(c *checkpoint.Checkpoint, share plan.Share) []checkpoint.Part {
	l := &loader{file: c}
	l.decoder(share, 0)
	return l.parts
}

func (l *loader) decoder(share plan.Share, tokens int) *Decoder {
	p := l.file.Params
	qRows, kvRows := share.Heads.Times(p.HeadDim), share.KVHeads.Times(p.HeadDim)
	m := &Decoder{params: p, device: l.device, embeddingScale: 1, global: device.Attention{
		Heads: share.Heads, KVHeads: share.KVHeads, Group: p.Heads / p.KVHeads, HeadDim: p.HeadDim,
		Column: qRows.Lo - share.AttentionColumns.Lo, Scale: float32(1 / math.Sqrt(float64(p.QuerySize))), ScoreCap: p.ScoreCap,
	}}
	m.local = m.global
	m.local.Window = p.SlidingWindow
	m.global.Rotation.Rope, m.local.Rotation.Rope = p.Rope.ForContext(tokens), p.LocalRope.ForContext(tokens)

	for i, slides := range p.Slides[share.Layers.Lo:share.Layers.Hi] {
		m.layers = append(m.layers, l.layer(share.Layers.Lo+i, share))
		m.layers[i].attention = &m.global
		if slides {
			m.layers[i].attention = &m.local
		}
	}
	if share.Embeds {
		m.embedding = l.embedding("token_embd.weight")
	}
	if p.ScaleEmbedding {
		m.embeddingScale = float32(math.Sqrt(float64(p.Width)))
	}
	if share.Layers.Hi == p.Layers {
		m.outputNorm, m.output = l.norm("output_norm.weight", p.Width), l.rows(outputName(l.file), p.Vocab, share.Vocab)
	}

	m.x, m.h = l.batch(p.Width), l.batch(p.Width)
	m.q, m.k, m.v = l.batch(qRows.Len()), l.batch(kvRows.Len()), l.batch(kvRows.Len())
	m.mixed, m.hidden = l.batch(share.AttentionColumns.Len()), l.batch(share.FeedForward.Len())
	m.logits, m.WeightBytes = l.batch(share.Vocab.Len()), l.bytes
	if p.Experts > 0 {
		m.scores, m.routed = l.batch(p.Experts), share.Routed
		m.mixture = device.Mixture{
			Held: share.Experts, Active: p.ActiveExperts, Normalise: p.NormaliseExperts, GELU: p.GELU,
			Gathered: l.batch(p.Width), Hidden: m.hidden, Sum: l.batch(p.Width),
		}
	}
	return m
}

func (l *loader) layer(i int, share plan.Share) layer {
	p := l.file.Params
	queries, qRows := p.Heads*p.HeadDim, share.Heads.Times(p.HeadDim)
	keys, kvRows := p.KVHeads*p.HeadDim, share.KVHeads.Times(p.HeadDim)
	weight := func(part string) string { return fmt.Sprintf("blk.%d.%s.weight", i, part) }
	bias := func(part string) string { return fmt.Sprintf("blk.%d.%s.bias", i, part) }
	w := layer{
		attentionNorm:   l.norm(weight("attn_norm"), p.Width),
		q:               l.rows(weight("attn_q"), queries, qRows),
		k:               l.rows(weight("attn_k"), keys, kvRows),
		v:               l.rows(weight("attn_v"), keys, kvRows),
		out:             l.columns(weight("attn_output"), queries, share.AttentionColumns),
		feedForwardNorm: l.norm(weight("ffn_norm"), p.Width),

		qBias:    l.bias(bias("attn_q"), queries, qRows),
		kBias:    l.bias(bias("attn_k"), keys, kvRows),
		vBias:    l.bias(bias("attn_v"), keys, kvRows),
		qNorm:    l.norm(weight("attn_q_norm"), p.HeadDim),
		kNorm:    l.norm(weight("attn_k_norm"), p.HeadDim),
		outNorm:  l.norm(weight("post_attention_norm"), p.Width),
		downNorm: l.norm(weight("post_ffw_norm"), p.Width),
	}
	addNetwork := func(suffix string) {
		w.networks = append(w.networks, device.FeedForward{
			Gate: l.rows(weight("ffn_gate"+suffix), p.FeedForward, share.FeedForward),
			Up:   l.rows(weight("ffn_up"+suffix), p.FeedForward, share.FeedForward),
			Down: l.columns(weight("ffn_down"+suffix), p.FeedForward, share.FeedForward),
		})
	}
	if p.Experts == 0 {
		addNetwork("")
		return w
	}
	w.router = l.rows(weight("ffn_gate_inp"), p.Experts, interval.Range{Hi: p.Experts})
	for e := share.Experts.Lo; e < share.Experts.Hi; e++ {
		addNetwork(fmt.Sprint(".", e))
	}
	return w
}
