// Package nn has the blocks that models are made of.
//
// A block is plain data with one method, build, which names its tensors, says how
// they split, claims its state and lists its steps. The same method binds a file,
// tells the plan what the block costs, lists what a rank must read, and loads it.
package nn

import (
	"encoding/gob"
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
)

// A Model is a decoder, told in blocks. It can be sent with gob.
type Model struct {
	Width, Vocab int // the embedding may have more rows than the tokenizer has tokens
	// Context is the number of positions that the model declares. No tensor vouches
	// for it, so it is a bound, and never a size to allocate. The model is at its
	// best within UsualContext.
	Context, UsualContext int

	// Streams, unless 0, is how many vectors of the Width the residual has, side by side.
	// Each begins as the embedding. The Width is then a multiple of 16.
	Streams int

	// RoutesByToken sends the tokens' ids through all the stages, for [Experts] that need them.
	RoutesByToken bool

	EmbeddingScale float32
	// LayerEmbedding, if it has a Size, gives each layer a vector of its own for each token.
	LayerEmbedding LayerEmbedding
	NGrams         NGrams // if it has a Dim
	Images         Images
	Layers         []Chain
	Output         Output
	Head           *Head     // or nil
	Encoding       *Encoding // or nil, for a model that gives logits
}

// A Block is one part of a layer.
type Block interface {
	// build may write its result over in, unless that is the residual stream.
	build(b *builder, in value) value
}

func init() {
	for _, block := range []Block{
		Chain{}, Residual{}, Parallel{}, Gated{}, Norm{}, Scale{}, Linear{},
		Attention{}, DeltaNet{}, FeedForward{}, Experts{}, LayerInput{},
	} {
		gob.Register(block)
	}
}

// A Name is what the two formats call a tensor, after the prefix of its layer.
type Name struct{ GGUF, Folder string }

// Weight adds the usual suffix to a module's names.
func Weight(gguf, folder string) Name { return Name{gguf + ".weight", folder + ".weight"} }

func (n Name) bias() Name {
	swap := func(name string) string { return strings.TrimSuffix(name, "weight") + "bias" }
	return Name{swap(n.GGUF), swap(n.Folder)}
}

// InLayer returns the whole names.
func (n Name) InLayer(layer int) Name {
	number := strconv.Itoa(layer)
	return Name{"blk." + number + "." + n.GGUF, "model.layers." + number + "." + n.Folder}
}

// The tensors at the two ends of every model.
var (
	EmbeddingName = Weight("token_embd", "model.embed_tokens")
	OutputName    = Weight("output", "lm_head")
)

// Output turns the residual stream into logits.
type Output struct {
	Norm  Norm
	Merge Block // if set, stands for Norm, and makes one vector of several streams
	Tied  bool  // its matrix is the embedding
	// These apply in this order, unless they are 0.
	Scale, Cap float32
}

func (o Output) build(b *builder, x value) value {
	if e := b.model.Encoding; e != nil {
		return e.output(b, x)
	}
	name := OutputName
	if o.Tied {
		name = EmbeddingName
	}
	h := b.last(o.Merge, o.Norm, x)
	weights, logits := b.rows(name, b.model.Vocab, Whole, b.share.Vocab), b.newRows(b.share.Vocab.Len())
	b.project(h, backend.Product{Dst: logits, Weights: weights})
	b.outputWeights = weights
	if o.Scale != 0 {
		Scale{Factor: o.Scale}.build(b, value{Rows: logits})
	}
	if o.Cap != 0 {
		b.step(func(l *lane) { l.Cap(l.of(logits), o.Cap) })
	}
	return value{Rows: logits}
}

// build goes through the builder's share of the model.
func (m *Model) build(b *builder) {
	if b.share.Copy {
		m.buildCopy(b)
		return
	}
	d := b.decoder
	if m.Streams > 0 {
		b.need(backend.OpStreams)
	}
	d.x = b.scratch("residual", m.residualWidth())
	d.carried = append(d.carried, d.x)
	if b.share.Embeds {
		d.tables = append(d.tables, b.table(EmbeddingName, m.Width, m.EmbeddingScale))
	}
	m.LayerEmbedding.build(b)
	m.NGrams.build(b)
	x := value{Rows: d.x}
	for b.layer = b.share.Layers.Lo; b.layer < b.share.Layers.Hi && b.err == nil; b.layer++ {
		m.Layers[b.layer].build(b, x)
	}
	b.layer = outsideLayers
	if b.share.Layers.Hi < len(m.Layers) {
		return
	}
	if b.lastCut == nil {
		b.offerCut()
	}
	b.lastCut.taken = true
	layers := d.phases
	d.phases = make([]phase, 1)
	d.logits = m.Output.build(b, x).Rows
	d.phases, d.output = layers, d.phases[0].steps
	if m.Head != nil && b.err == nil {
		m.Head.build(b)
	}
}

// A Declared tensor is one that a model calls for.
type Declared struct {
	Name
	Rows, Cols int
}

// Tensors yields each once, in the order in which a token meets them, and last
// those of a head. That order is part of the identity under which weights are cached.
func (m *Model) Tensors() iter.Seq[Declared] {
	return func(yield func(Declared) bool) {
		seen := map[Name]bool{}
		m.build(newBuilder(m, m.wholeShare(), func(n Name, rows, cols int) (t checkpoint.Tensor, err error) {
			if !seen[n] && !yield(Declared{n, rows, cols}) {
				err = errors.New("no more are wanted")
			}
			seen[n] = true
			return checkpoint.Tensor{Rows: rows, Cols: cols}, err
		}))
	}
}

// Parts lists what a rank reads for its share. Parts may overlap.
func (m *Model) Parts(file *checkpoint.Checkpoint, share Share) []checkpoint.Part {
	b := newBuilder(m, share, bound(file))
	m.build(b)
	return b.parts
}

func bound(file *checkpoint.Checkpoint) tensorSource {
	return func(n Name, rows, cols int) (checkpoint.Tensor, error) { return file.Tensor(n.GGUF, rows, cols) }
}

func (m *Model) wholeShare() Share {
	return Share{
		Embeds: true, Layers: interval.Range{Hi: len(m.Layers)}, Vocab: interval.Range{Hi: m.Outputs()},
		Copy: m.Encoding != nil && !m.Encoding.Splits,
	}
}
