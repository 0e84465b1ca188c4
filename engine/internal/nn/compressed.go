package nn

import (
	"encoding/gob"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

func init() { gob.Register(CompressedAttention{}) }

// CompressedAttention has one vector for each position, which is the key and the value of every
// head. A token sees those of a window and, with a Ratio, an entry for each so many earlier
// positions. Each group of heads has its results narrowed by a matrix of its own.
//
// It splits by those groups. Every share that has one keeps the whole cache.
type CompressedAttention struct {
	Heads, HeadDim, QueryRank int
	Groups, GroupRank         int // the first divides Heads, and 16 the second
	Window                    int
	Rope                      Rope // of the end of each vector, in adjacent pairs
	Epsilon                   float32

	Ratio int // or 0; it divides [backend.PageTokens]
	// Index, if it has Heads, chooses the entries that a token sees. Those then overlap.
	Index EntryIndex
}

// An EntryIndex scores entries by small keys of its own, and keeps the best.
type EntryIndex struct{ Heads, HeadDim, Keep int }

func (a CompressedAttention) build(b *builder, in value) value {
	b.need(backend.OpCompressedAttention)
	b.need(backend.OpLatent)
	x, groups := b.complete(in), b.split(Axis{Kind: AttentionHeads, Size: a.Groups, Group: a.Groups, Dim: a.GroupRank})
	perGroup := a.Heads / a.Groups
	var results backend.Rows
	if groups.Units.Len() > 0 {
		results = a.attend(b, x, groups.Units.Times(perGroup))
	} else {
		b.offerCut()
	}
	out := b.outlet(Weight("attn_output_b", "attn.wo_b"), a.Groups*a.GroupRank, func(groups interval.Range) ranges { return ranges{groups.Times(a.GroupRank)} })
	column := out.columns.index(groups.Units.Lo * a.GroupRank)
	// Its other columns must stay zero, so only layers with the same ones share it.
	narrowed := b.splitScratch(fmt.Sprint("narrowed from ", column), out.columns.count())
	if groups.Units.Len() > 0 {
		each := backend.HeadProduct{Inputs: perGroup * a.HeadDim, Outputs: a.GroupRank, Column: column}
		b.projectEachHead(Weight("attn_output_a", "attn.wo_a"), groups, narrowed, results, each)
	}
	return out.project(b, narrowed)
}

// attend returns the results of some heads.
func (a CompressedAttention) attend(b *builder, x backend.Rows, heads interval.Range) backend.Rows {
	op := &backend.CompressedAttention{
		Heads: heads.Len(), HeadDim: a.HeadDim, Window: a.Window, Epsilon: a.Epsilon, Rotation: b.rotation(a.Rope), Cache: b.cache,
		Sinks: b.vector(Name{"attn_sinks.weight", "attn.attn_sink"}, a.Heads, heads),
	}
	narrow := b.productForAll(Weight("attn_q_a", "attn.wq_a"), a.QueryRank, x)
	b.project(x, narrow)
	Norm{Name: Weight("attn_q_a_norm", "attn.q_norm"), Epsilon: a.Epsilon}.apply(b, narrow.Dst, narrow.Dst, a.QueryRank)
	a.remember(b, op, x)
	a.reckon(b, op)
	b.offerCut(narrow.Dst, x)

	chosen := backend.Rows{N: b.model.StepTokens()}
	if op.Index != nil {
		chosen = a.choose(b, op.Index, x, narrow.Dst)
	}
	q, t := b.splitScratch("queries", heads.Len()*a.HeadDim), b.tensor(Weight("attn_q_b", "attn.wq_b"), a.Heads*a.HeadDim, a.QueryRank)
	b.project(narrow.Dst, backend.Product{Dst: q, Weights: b.matrix(t, ByUnits, ranges{heads.Times(a.HeadDim)}, all(a.QueryRank))})
	inHead := b.head != nil
	b.stepSpans(func(l *lane, s *span) {
		if inHead {
			op.Window = min(a.Window, s.Seen)
		}
		l.compressing().AttendCompressed(op, s.compressed(), s.of(q), s.of(chosen))
	})
	return q
}

// remember keeps all that later tokens need of these.
func (a CompressedAttention) remember(b *builder, op *backend.CompressedAttention, x backend.Rows) {
	own := b.productForAll(Weight("attn_kv", "attn.wkv"), a.HeadDim, x)
	b.project(x, own)
	Norm{Name: Weight("attn_kv_a_norm", "attn.kv_norm"), Epsilon: a.Epsilon}.apply(b, own.Dst, own.Dst, a.HeadDim)
	bytes := 0
	if sizes, ok := b.sizes.(backend.CompressingSizes); ok {
		bytes = sizes.WindowBytes(op)
	}
	op.Offset, b.shape.State.Window = b.keep(state.Window, ByGroups, bytes), max(b.shape.State.Window, a.Window)
	b.stepSpans(func(l *lane, s *span) { l.compressing().StoreWindow(op, s.compressed(), s.of(own.Dst)) })

	if a.Ratio > 0 {
		op.Entries = a.compress(b, backend.Compressor{Dim: a.HeadDim}, Name{"attn_compressor_", "attn.compressor."}, x)
	}
	if a.Index.Heads > 0 {
		keys := a.compress(b, backend.Compressor{Dim: a.Index.HeadDim, ForIndex: true}, Name{"indexer_compressor_", "attn.indexer.compressor."}, x)
		op.Index = &backend.Indexer{Heads: a.Index.Heads, Keep: a.Index.Keep, Keys: keys, Rotation: op.Rotation}
	}
}

func (a CompressedAttention) compress(b *builder, c backend.Compressor, prefix Name, x backend.Rows) *backend.Compressor {
	name := func(gguf, folder string) Name { return Name{prefix.GGUF + gguf + ".weight", prefix.Folder + folder} }
	c.Ratio, c.Overlaps, c.Epsilon, c.Rope, c.Cache = a.Ratio, a.Index.Heads > 0, a.Epsilon, a.Rope.ForContext(b.context), b.cache
	values, gates := b.productForAll(name("kv", "wkv.weight"), c.Width(), x), b.productForAll(name("gate", "wgate.weight"), c.Width(), x)
	b.project(x, values, gates)
	c.Biases = b.place(b.floats(b.tensor(name("ape", "ape"), c.Ratio, c.Width())))
	c.Norm = Norm{Name: name("norm", "norm.weight")}.load(b, c.Dim)

	inputBytes, entryBytes := 0, 0
	if sizes, ok := b.sizes.(backend.CompressingSizes); ok {
		inputBytes, entryBytes = sizes.CompressorBytes(&c)
	}
	c.InputsOffset, c.EntryOffset = b.keep(state.Window, ByGroups, inputBytes), b.keep(state.Full, ByGroups, entryBytes)
	b.shape.State.Window = max(b.shape.State.Window, c.Groups()*c.Ratio)
	b.stepSpans(func(l *lane, s *span) {
		l.compressing().Compress(&c, s.compressed(), s.of(values.Dst), s.of(gates.Dst))
	})
	return &c
}

// reckon tells the plan what attending costs. An index bounds the entries that a token sees. What
// goes on growing with the text is that index, or else the entries, and counts as a mean of all the layers.
func (a CompressedAttention) reckon(b *builder, op *backend.CompressedAttention) {
	inRows, inIndex := 1.0, 1.0 // the time of a multiplication, against one of floats
	if b.cache != dtype.F32 {
		inRows, inIndex = 0.5, 0.4
	}
	axis, forRow := &b.shape.Axes[b.axis], float64(2*a.Heads*a.HeadDim)*inRows
	axis.Products = forRow / float64(a.Groups)
	sizes, ok := b.sizes.(backend.CompressingSizes)
	if !ok || a.Ratio == 0 {
		return
	}
	growing, forEntry, layers := op.Entries, forRow, float64(len(b.model.Layers))
	if op.Index != nil {
		growing, forEntry, axis.Sparsity.Seen = op.Index.Keys, float64(a.Index.Heads*a.Index.HeadDim)*inIndex, a.Index.Keep*a.Ratio
	}
	_, bytes := sizes.CompressorBytes(growing)
	axis.Sparsity.Bytes += float64(bytes) / backend.PageTokens / layers
	axis.Sparsity.Products += forEntry / float64(a.Ratio) / layers
}

// choose does nothing for a lane whose tokens all see every entry.
func (a CompressedAttention) choose(b *builder, op *backend.Indexer, x, narrow backend.Rows) (chosen backend.Rows) {
	q := b.productForAll(Weight("indexer.attn_q_b", "attn.indexer.wq_b"), op.Heads*op.Keys.Dim, narrow)
	weights := b.productForAll(Weight("indexer.proj", "attn.indexer.weights_proj"), op.Heads, x)
	chosen = b.splitScratch("chosen", op.Keep)
	b.step(func(l *lane) {
		projected := false
		for i := range l.spans {
			s := &l.spans[i]
			if !op.Chooses(s.Position + s.Count - 1) {
				continue
			}
			if !projected {
				l.Project(l.of(narrow), backend.Products{{Dst: l.of(q.Dst), Weights: q.Weights}})
				l.Project(l.of(x), backend.Products{{Dst: l.of(weights.Dst), Weights: weights.Weights}})
				projected = true
			}
			l.compressing().Choose(op, s.compressed(), s.of(chosen), s.of(q.Dst), s.of(weights.Dst))
		}
	})
	return chosen
}

// productForAll returns one that serves all the units of the latest axis.
func (b *builder) productForAll(n Name, outputs int, x backend.Rows) backend.Product {
	return backend.Product{Dst: b.splitScratch(n.GGUF, outputs), Weights: b.matrix(b.tensor(n, outputs, x.Width), ByGroups, all(outputs), all(x.Width))}
}

func (s *span) compressed() backend.CompressedSpan {
	return backend.CompressedSpan{Span: s.pages(state.Window), Kept: s.State.Pages(state.Full)}
}

func (l *lane) compressing() backend.Compressing { return l.Device.(backend.Compressing) }
