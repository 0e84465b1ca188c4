package nn

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// Rope is a rotary position embedding. One with no frequencies turns nothing.
type Rope struct {
	backend.Rope
	// Long, if set, replaces Freqs in a context of more than ShortContext.
	Long         []float64
	ShortContext int
	Growth       backend.Growth // of the queries, whether they turn or not
}

// ForContext returns the rotation to use with a context of that many tokens.
func (r Rope) ForContext(tokens int) backend.Rope {
	if r.Long != nil && tokens > r.ShortContext {
		r.Freqs = r.Long
	}
	return r.Rope
}

// Attention is grouped-query attention. It splits by heads.
type Attention struct {
	Heads, KVHeads, HeadDim int // Heads is a multiple of KVHeads
	// Window, unless 0, is how many positions a token sees, its own included. A
	// model has one size of window.
	Window          int
	Rope            Rope
	Scale, ScoreCap float32 // of the scores; a cap of 0 is none

	// Bidirectional says that a token sees as far ahead as it sees back. It is only for a Stack.
	Bidirectional bool

	Biases                        bool   // queries, keys and values have them
	QueryNorm, KeyNorm, ValueNorm *Norm  // of each head, if set
	Index                         *Index // if set; it needs a cache of its own, and no window
	// Sinks says that each head has a learnt score, which takes weight from the positions.
	Sinks bool
	// Gated says that each head's query is followed by a gate for its result.
	Gated         bool
	KeysAreValues bool // before their norms
	// SharesCache says that it has no keys and values but those of CacheLayer, an
	// earlier one with the same heads and window.
	SharesCache bool
	CacheLayer  int
}

// The tensors of Attention.
var (
	QueryName        = Weight("attn_q", "self_attn.q_proj")
	KeyName          = Weight("attn_k", "self_attn.k_proj")
	ValueName        = Weight("attn_v", "self_attn.v_proj")
	AttentionOutName = Weight("attn_output", "self_attn.o_proj")
	SinksName        = Name{"attn_sinks.weight", "self_attn.sinks"}
)

// headRows is a share's projections of a batch.
type headRows struct{ q, k, v, gate backend.Rows }

// live returns those that are still in use once the keys and values are stored.
func (h headRows) live() []backend.Rows {
	if h.gate.Width > 0 {
		return []backend.Rows{h.q, h.gate}
	}
	return []backend.Rows{h.q}
}

func (a Attention) axis() Axis {
	return Axis{Kind: AttentionHeads, Size: a.Heads, Group: a.Heads / a.KVHeads, Dim: a.HeadDim}
}

func (a Attention) build(b *builder, in value) value {
	x := b.complete(in)
	heads := b.split(a.axis())
	h := a.project(b, x, heads)
	a.normalise(b, h)

	out := b.outlet(AttentionOutName, a.Heads*a.HeadDim, func(heads interval.Range) ranges { return ranges{heads.Times(a.HeadDim)} })
	op := &backend.Attention{
		Heads: heads.Units, KVHeads: heads.Groups(), Group: heads.Group, HeadDim: a.HeadDim, Window: a.Window, Column: out.columns.index(heads.Units.Lo * a.HeadDim),
		Scale: a.Scale, ScoreCap: a.ScoreCap, Rotation: b.rotation(a.Rope), Growth: a.Rope.Growth, Cache: b.cache,
	}
	if a.Sinks {
		b.need(backend.OpSinks)
		op.Sinks = pick(b.floats(b.tensor(SinksName, 1, a.Heads)), ranges{heads.Units})
	}
	if op.Growth.Rate != 0 {
		b.need(backend.OpGrowth)
	}
	b.shape.Needs.LargestHead = max(b.shape.Needs.LargestHead, a.HeadDim)
	if e := b.decoder.encoder; e != nil {
		return out.project(b, e.attend(b, op, a.Bidirectional, h))
	}

	// Its other columns must stay zero, so only layers with the same ones share it.
	mixed := b.splitScratch(fmt.Sprint("mixed from ", op.Column), out.columns.count())
	if a.Index != nil && b.head == nil {
		a.Index.attend(b, op, mixed, x, h)
	} else {
		a.attend(b, op, mixed, h)
	}
	if a.Gated {
		b.modulate(mixed, op.Column, h.gate, backend.Sigmoid)
	}
	return out.project(b, mixed)
}

func (a Attention) attend(b *builder, op *backend.Attention, dst backend.Rows, h headRows) {
	kind, head := a.remember(b, op, h), b.head
	b.step(func(l *lane) {
		for i := range l.spans {
			s := &l.spans[i]
			if head != nil {
				op.Window = head.window(a, s)
			}
			l.attend(op, kind, s, dst, h.q)
		}
	})
}

func (a Attention) project(b *builder, x backend.Rows, heads Portion) (h headRows) {
	var products []backend.Product
	add := func(role string, n Name, total int, e Extent, rows ...interval.Range) backend.Rows {
		dst := b.splitScratch(role, ranges(rows).count())
		products = append(products, backend.Product{Dst: dst, Weights: b.rows(n, total, e, rows...)})
		return dst
	}
	queries, qRows := a.Heads*a.HeadDim, heads.Units.Times(a.HeadDim)
	keys, kvRows := a.KVHeads*a.HeadDim, heads.Groups().Times(a.HeadDim)
	if a.Gated {
		h.q = add("queries", QueryName, 2*queries, ByUnits, a.halves(heads.Units, 0)...)
		h.gate = add("gates", QueryName, 2*queries, ByUnits, a.halves(heads.Units, 1)...)
	} else {
		h.q = add("queries", QueryName, queries, ByUnits, qRows)
	}
	forQueries := len(products)
	if !a.SharesCache {
		h.k = add("keys", KeyName, keys, ByGroups, kvRows)
	}
	if !a.SharesCache && !a.KeysAreValues {
		h.v = add("values", ValueName, keys, ByGroups, kvRows)
	}
	b.projectHeads(x, products, forQueries)

	addBias := func(dst backend.Rows, n Name, total int, rows interval.Range) {
		bias := b.vector(n.bias(), total, rows)
		b.step(func(l *lane) { l.AddBias(l.of(dst), bias) })
	}
	if a.Biases {
		addBias(h.q, QueryName, queries, qRows)
		addBias(h.k, KeyName, keys, kvRows)
		addBias(h.v, ValueName, keys, kvRows)
	}
	if !a.SharesCache && a.KeysAreValues {
		h.v = b.splitScratch("values", kvRows.Len())
		b.step(func(l *lane) { l.Copy(l.of(h.v), l.of(h.k)) })
	}
	return h
}

// halves returns the rows of some gated heads' queries (0) or gates (1).
func (a Attention) halves(heads interval.Range, half int) (rows ranges) {
	for head := heads.Lo; head < heads.Hi; head++ {
		rows = rows.with(interval.One(2*head + half).Times(a.HeadDim))
	}
	return rows
}

func (a Attention) normalise(b *builder, h headRows) {
	each := func(n *Norm, x backend.Rows) {
		if n != nil {
			n.apply(b, x, x, a.HeadDim)
		}
	}
	each(a.QueryNorm, h.q)
	if !a.SharesCache {
		each(a.KeyNorm, h.k)
		each(a.ValueNorm, h.v)
	}
}

// remember gives op its place in the pages of a kind, and stores the keys and values there.
func (a Attention) remember(b *builder, op *backend.Attention, h headRows) state.Kind {
	kind := state.Full
	if a.Window > 0 {
		kind, b.shape.State.Window = state.Window, max(b.shape.State.Window, a.Window)
	}
	if a.SharesCache {
		op.Offset = b.cachedAt[a.CacheLayer]
		b.shape.TiedLayers = max(b.shape.TiedLayers, len(b.model.Layers)-1-a.CacheLayer)
		return kind
	}
	bytes := 0
	if b.sizes != nil {
		bytes = b.sizes.PageBytes(op)
	}
	op.Offset = b.keep(kind, ByGroups, bytes)
	b.cachedAt[b.layer] = op.Offset
	b.step(func(l *lane) {
		for i := range l.spans {
			s := &l.spans[i]
			l.Store(op, s.pages(kind), s.of(h.k), s.of(h.v))
		}
	})
	b.offerCut(h.live()...)
	return kind
}
