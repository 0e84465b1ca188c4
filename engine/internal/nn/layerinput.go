package nn

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/interval"
)

// LayerEmbedding gives each layer a short vector for each token: the mean, scaled
// to keep its size, of a row of a table and a projection of the token's embedding.
type LayerEmbedding struct {
	Size    int
	Epsilon float32
}

// The tensors of LayerEmbedding, and of LayerInput.
var (
	layerTableName      = Weight("per_layer_token_embd", "model.embed_tokens_per_layer")
	layerProjectionName = Weight("per_layer_model_proj", "model.per_layer_model_projection")
	layerNormName       = Weight("per_layer_proj_norm", "model.per_layer_projection_norm")
	layerGateName       = Weight("inp_gate", "per_layer_input_gate")
	layerOutName        = Weight("proj", "per_layer_projection")
)

func (e LayerEmbedding) build(b *builder) {
	if e.Size == 0 {
		return
	}
	if b.share.Embeds {
		scale := float32(math.Sqrt(float64(e.Size) / 2))
		b.decoder.tables = append(b.decoder.tables, b.table(layerTableName, len(b.model.Layers)*e.Size, scale))
	}
	b.embedded = b.carry(b.model.Width, b.model.layout().embedding)
}

// vector returns the present layer's.
func (e LayerEmbedding) vector(b *builder) backend.Rows {
	width, own := b.model.Width, interval.One(b.layer).Times(e.Size)
	looked, projected := b.carry(e.Size, b.model.layout().layers+own.Lo), b.scratch("layer vector", e.Size)
	weights := b.matrix(b.modelTensor(layerProjectionName, len(b.model.Layers)*e.Size, width), Whole, ranges{own}, all(width))
	b.project(b.embedded, backend.Product{Dst: projected, Weights: weights})
	// The projection is meant to be divided by the root of the width, which only the epsilon feels.
	norm, epsilon := Norm{Factor: 1 / math.Sqrt2}.loadFrom(b, b.modelTensor(layerNormName, 1, e.Size)), e.Epsilon*float32(width)
	b.step(func(l *lane) {
		l.RMSNorm(l.of(projected), l.of(projected), norm, epsilon)
		l.Add(l.of(projected), l.of(looked))
	})
	return projected
}

// LayerInput gates the layer's vector of the model's LayerEmbedding by its input,
// and widens the result. It is small, so every share does all of it.
type LayerInput struct{ Activation backend.Activation }

func (p LayerInput) build(b *builder, in value) value {
	e := b.model.LayerEmbedding
	gate := Linear{layerGateName, e.Size}.build(b, in)
	vector, result := e.vector(b), b.result()
	b.modulate(vector, 0, gate.Rows, p.Activation)
	out := b.matrix(b.tensor(layerOutName, in.Width, e.Size), Whole, all(in.Width), all(e.Size))
	b.project(vector, backend.Product{Dst: result, Weights: out})
	return value{Rows: result}
}
