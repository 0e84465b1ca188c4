package models

import (
	"cmp"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A decoder is a model that its family is describing. Its methods read the keys
// that most families have, and return blocks for the family to change and arrange.
type decoder struct {
	*settings
	*nn.Model
	family     *family
	epsilon    float32
	normBias   float32 // what the weights of norms lack
	activation backend.Activation
}

// Limits on what a header may declare. They keep products of sizes from overflowing.
const (
	maxLayers  = 1 << 12
	maxHeads   = 1 << 12
	maxHeadDim = 1 << 12
	maxExperts = 1 << 17 // in all layers together
	maxActive  = 1 << 8  // experts for a token, which take quadratic time to choose
	maxLength  = 1 << 24 // of any other dimension, and of the context
)

var (
	layersKey  = key{"block_count", "num_hidden_layers"}
	contextKey = key{"context_length", "max_position_embeddings"}
	hiddenKey  = key{"feed_forward_length", "intermediate_size"}
	kvHeadsKey = key{"attention.head_count_kv", "num_key_value_heads"}
)

const epsilonName = "attention.layer_norm_rms_epsilon"

func (d *decoder) layerCount() int { return d.size(layersKey, required, 1, maxLayers) }

// begin reads the sizes of the whole model, and returns its number of layers.
func (d *decoder) begin() int {
	layers := d.layerCount()
	d.readSizes()
	d.Output.Cap = d.factor(key{"final_logit_softcapping", "final_logit_softcapping"}, 0, 0, maxLength)
	if d.GGUF == nil {
		d.Vocab = d.size(key{folder: "vocab_size"}, required, 1, maxLength)
	} else if shape, _ := d.Checkpoint.Shape(nn.EmbeddingName.GGUF); len(shape) > 1 {
		d.Vocab = d.bounded(key{gguf: "vocab_size"}, shape[len(shape)-2], 1, maxLength)
	} else {
		d.fail(checkpoint.Damaged("tensor %s is missing, or is no matrix", nn.EmbeddingName.GGUF))
	}
	return layers
}

func (d *decoder) readSizes() {
	d.Width = d.size(key{"embedding_length", "hidden_size"}, required, 1, maxLength)
	d.Context = d.size(contextKey, required, 1, maxLength)
	d.epsilon = d.factor(key{epsilonName, "rms_norm_eps"}, required, math.SmallestNonzeroFloat32, 1)
}

// finish describes the output, and checks what no block has asked about.
func (d *decoder) finish() {
	d.Output.Norm, d.Output.Tied = d.norm("output_norm", "model.norm"), d.tied()
	var chunked *struct {
		OriginalContext modelfile.Whole `json:"original_max_position_embeddings"`
	}
	// Qwen2.5-1M needs dual chunk attention beyond the context that it was trained on.
	const chunkedName = "dual_chunk_attention_config"
	d.decode(chunkedName, &chunked)
	if chunked != nil {
		d.Context = min(d.Context, d.bounded(key{folder: chunkedName}, int(chunked.OriginalContext), 1, maxLength))
	}
	d.UsualContext = min(d.Context, cmp.Or(d.UsualContext, d.Context))

	d.checkActivation()
	var bidirectional any
	d.decode("use_bidirectional_attention", &bidirectional)
	if bidirectional != nil && bidirectional != false && bidirectional != "vision" {
		d.fail(errBidirectional)
	}
}

func (d *decoder) checkActivation() {
	name, known := "hidden_act", []string{"silu", "swish"}
	if d.activation == backend.GELU {
		name, known = "hidden_activation", []string{"gelu_pytorch_tanh", ""}
	}
	if activation := d.text(key{folder: name}, known[0]); !slices.Contains(known, activation) {
		d.fail(unsupported("the model's activation is %.40q", activation))
	}
}

func (d *decoder) tied() bool {
	hasHead, mayTie := d.hasTensor(nn.OutputName), d.flag(key{folder: "tie_word_embeddings"}, d.GGUF != nil)
	// A folder saves a tied matrix once, under either of its names.
	if d.GGUF == nil && mayTie && hasHead && !d.hasTensor(nn.EmbeddingName) {
		d.fail(d.Rename(nn.OutputName.Folder, nn.EmbeddingName.Folder))
		return true
	}
	return mayTie && !hasHead
}

func (d *decoder) norm(gguf, folder string) nn.Norm {
	return nn.Norm{Name: nn.Weight(gguf, folder), Epsilon: d.epsilon, Bias: d.normBias}
}

// centreNorms is for folders that store the weights of norms less 1. GGUF's converter adds it.
func (d *decoder) centreNorms() {
	if d.GGUF == nil {
		d.normBias = 1
	}
}

func (d *decoder) add(blocks ...nn.Block) { d.Layers = append(d.Layers, blocks) }

// addPreNormed adds a layer of Llama's form.
func (d *decoder) addPreNormed(mixer, network nn.Block) {
	d.add(
		nn.Residual{d.norm("attn_norm", "input_layernorm"), mixer},
		nn.Residual{d.norm("ffn_norm", "post_attention_layernorm"), network},
	)
}

func (d *decoder) feedForward() nn.FeedForward {
	return d.feedForwardOf(d.size(hiddenKey, required, 1, maxLength))
}

func (d *decoder) feedForwardOf(hidden int) nn.FeedForward {
	return nn.FeedForward{Hidden: hidden, Activation: d.activation, Names: networkNames("", "mlp")}
}

func networkNames(ggufSuffix, module string) nn.NetworkNames {
	return nn.NetworkNames{
		Gate: nn.Weight("ffn_gate"+ggufSuffix, module+".gate_proj"),
		Up:   nn.Weight("ffn_up"+ggufSuffix, module+".up_proj"),
		Down: nn.Weight("ffn_down"+ggufSuffix, module+".down_proj"),
	}
}
