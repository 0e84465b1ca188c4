package nn

import (
	"encoding/gob"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// LatentAttention is multi-head latent attention. A position keeps one latent, of which each
// head's key and value are linear functions, and one key that turns, for all the heads.
//
// Those keys and values are never made. A head's query is instead brought to the latents'
// space, and the mean of the latents back from it. It splits by heads, and every share
// that has any keeps the whole cache.
type LatentAttention struct {
	Heads int
	// These are multiples of 16. The first is the latent's size, and KeyDim the part of a key that is made from it.
	Rank, KeyDim, ValueDim int
	RopeDim                int
	QueryRank              int // if the queries too are made from a latent
	Rope                   Rope
	Scale                  float32 // of the scores
	Epsilon                float32 // of the latents' norms
}

func init() { gob.Register(LatentAttention{}) }

// The tensors of LatentAttention.
var (
	// LatentKeyName has each head's matrix transposed.
	LatentKeyName   = Weight("attn_k_b", "self_attn.k_b_proj")
	LatentValueName = Weight("attn_v_b", "self_attn.v_b_proj")

	latentName          = Weight("attn_kv_a_mqa", "self_attn.kv_a_proj_with_mqa")
	latentNormName      = Weight("attn_kv_a_norm", "self_attn.kv_a_layernorm")
	queryLatentName     = Weight("attn_q_a", "self_attn.q_a_proj")
	queryLatentNormName = Weight("attn_q_a_norm", "self_attn.q_a_layernorm")
	queryOfLatentName   = Weight("attn_q_b", "self_attn.q_b_proj")
)

func (a LatentAttention) build(b *builder, in value) value {
	b.need(backend.OpLatent)
	x, heads := b.complete(in), b.split(Axis{Kind: AttentionHeads, Size: a.Heads, Group: a.Heads, Dim: a.ValueDim})
	op := &backend.LatentAttention{
		Heads: heads.Units.Len(), Rank: a.Rank, RopeDim: a.RopeDim,
		Scale: a.Scale, Growth: a.Rope.Growth, Rotation: b.rotation(a.Rope), Cache: b.cache,
	}
	a.remember(b, op, x, heads)
	b.offerCut(x)

	queries, turning := a.queries(b, x, heads)
	latents := b.splitScratch("latent queries", op.Heads*a.Rank)
	b.projectEachHead(LatentKeyName, heads, latents, queries, backend.HeadProduct{Inputs: a.KeyDim, Outputs: a.Rank})
	device, _ := b.device.(backend.LatentAttender)
	inHead := b.head != nil
	b.stepSpans(func(_ *lane, s *span) {
		if inHead {
			op.Window = s.Seen
		}
		device.AttendLatent(op, s.pages(state.Full), s.of(latents), s.of(turning))
	})
	products := float64(2*a.Rank + a.RopeDim)
	if b.cache != dtype.F32 {
		products /= 2 // in integers
	}
	b.shape.Axes[b.axis].Products = products

	out := b.outlet(AttentionOutName, a.Heads*a.ValueDim, func(heads interval.Range) ranges { return ranges{heads.Times(a.ValueDim)} })
	column := out.columns.index(heads.Units.Lo * a.ValueDim)
	// Its other columns must stay zero, so only layers with the same ones share it.
	mixed := b.splitScratch(fmt.Sprint("mixed from ", column), out.columns.count())
	b.projectEachHead(LatentValueName, heads, mixed, latents, backend.HeadProduct{Inputs: a.Rank, Outputs: a.ValueDim, Column: column})
	return out.project(b, mixed)
}

// common returns the product of some rows of a matrix, all or none of which a share has.
func (b *builder) common(role string, n Name, total int, rows interval.Range, heads Portion) backend.Product {
	rows.Hi = rows.Lo + rows.Len()*heads.Groups().Len()
	return backend.Product{Dst: b.splitScratch(role, rows.Len()), Weights: b.rows(n, total, ByGroups, rows)}
}

// remember gives op its place in the pages, and stores the latents and keys there.
func (a LatentAttention) remember(b *builder, op *backend.LatentAttention, x backend.Rows, heads Portion) {
	total := a.Rank + a.RopeDim
	latents := b.common("latents", latentName, total, interval.Range{Hi: a.Rank}, heads)
	keys := b.common("turning keys", latentName, total, interval.Range{Lo: a.Rank, Hi: total}, heads)
	b.project(x, latents, keys)
	Norm{Name: latentNormName, Epsilon: a.Epsilon}.apply(b, latents.Dst, latents.Dst, a.Rank)

	bytes := 0
	if sizes, ok := b.sizes.(backend.LatentSizes); ok {
		bytes = sizes.LatentPageBytes(op)
	}
	op.Offset = b.keep(state.Full, ByGroups, bytes)
	device, _ := b.device.(backend.LatentAttender)
	b.stepSpans(func(_ *lane, s *span) {
		device.StoreLatent(op, s.pages(state.Full), s.of(latents.Dst), s.of(keys.Dst))
	})
}

// queries returns the two parts of each head's: for the key that is made from the latent, and for the one that turns.
func (a LatentAttention) queries(b *builder, x backend.Rows, heads Portion) (still, turning backend.Rows) {
	name, inputs := QueryName, x.Width
	if a.QueryRank > 0 {
		latents := b.common("query latents", queryLatentName, a.QueryRank, interval.Range{Hi: a.QueryRank}, heads)
		b.project(x, latents)
		name, inputs, x = queryOfLatentName, a.QueryRank, latents.Dst
		Norm{Name: queryLatentNormName, Epsilon: a.Epsilon}.apply(b, x, x, a.QueryRank)
	}
	dim := a.KeyDim + a.RopeDim
	t := b.tensor(name, a.Heads*dim, inputs)
	part := func(role string, ofHead interval.Range) backend.Product {
		var rows ranges
		for head := heads.Units.Lo; head < heads.Units.Hi; head++ {
			rows = rows.with(ofHead.Plus(head * dim))
		}
		return backend.Product{Dst: b.splitScratch(role, rows.count()), Weights: b.matrix(t, ByUnits, rows, all(inputs))}
	}
	first, second := part("queries", interval.Range{Hi: a.KeyDim}), part("turning queries", interval.Range{Lo: a.KeyDim, Hi: dim})
	b.project(x, first, second)
	return first.Dst, second.Dst
}

// projectEachHead multiplies by a tensor that has a matrix for each head, one below the other.
func (b *builder) projectEachHead(n Name, heads Portion, dst, x backend.Rows, p backend.HeadProduct) {
	p.Heads = heads.Units.Len()
	p.Weights = b.matrix(b.tensor(n, heads.Size*p.Outputs, p.Inputs), ByUnits, ranges{heads.Units.Times(p.Outputs)}, all(p.Inputs))
	device, _ := b.device.(backend.LatentAttender)
	b.step(func(l *lane) { device.ProjectHeads(&p, l.of(dst), l.of(x)) })
}
