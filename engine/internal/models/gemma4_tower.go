package models

import (
	"fmt"
	"math"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/vision"
)

// gemma4Images has room for the tokens that its processor gives each as published.
var gemma4Images = nn.Images{MostMutual: 280}

var _ = registerTower(towerKind{
	projector: "gemma4v", types: []string{"gemma4"}, serves: []string{"gemma4"}, parts: []string{"vision_tower", "embed_vision"},
	renames: []string{
		"vision_tower.", "v.", "embed_vision.embedding_projection.", "mm.input_projection.", "encoder.layers.", "blk.", "linear.", "",
		"patch_embedder.input_proj.", "patch_embd.", "patch_embedder.position_embedding_table", "position_embd.weight",
		"input_layernorm.", "ln1.", "post_attention_layernorm.", "attn_post_norm.", "pre_feedforward_layernorm.", "ln2.", "post_feedforward_layernorm.", "ffn_post_norm.",
		"self_attn.o_proj.", "attn_output.", "self_attn.", "attn_", "mlp.", "ffn_", "_proj.", ".", "layer_scalar", "out_scale.weight",
	},
	defaults: `{"hidden_size": 768, "num_hidden_layers": 16, "num_attention_heads": 12, "num_key_value_heads": 12, "head_dim": 64}`,
	describe: func(t *tower) {
		t.begin(towerWidthKey, "rms_norm_eps")
		beginGemma4Tower(t, nn.MutualInWindows)
		// It takes values from -1 to 1.
		for c := range t.Mean {
			t.Mean[c], t.Deviation[c] = t.Mean[c]+t.Deviation[c]/2, t.Deviation[c]/2
		}
		if t.GGUF != nil {
			t.takeKernel()
		}
		t.Encoder.Before = nn.Chain{nn.Linear{Name: patchName, Outputs: t.width}}
		addGemma4TowerLayers(t)
		t.Pool = float32(math.Sqrt(float64(t.width)))
		if _, ok := t.Shape("v.std_bias"); ok {
			t.Centre, t.Spread = new(t.take("v.std_bias", t.width)), new(t.take("v.std_scale", t.width))
		}
		t.takeBounds()
	},
})

// The unified models have no layers in their tower, and a patch for each token.
var _ = registerTower(towerKind{
	projector: "gemma4uv", types: []string{"gemma4_unified"}, serves: []string{"gemma4"}, parts: []string{"vision_embedder", "embed_vision"},
	renames: []string{
		"embed_vision.embedding_projection.", "mm.input_projection.", "embed_vision.multimodal_embedder.embedding_projection.", "mm.input_projection.",
		"vision_embedder.", "v.", "embed_vision.", "v.", "patch_dense.", "patch_embd.", "pos_embedding", "position_embd.weight",
		"patch_ln1.", "patch_norm.1.", "patch_ln2.", "patch_norm.2.", "pos_norm.", "patch_norm.3.",
	},
	defaults: `{"mm_embed_dim": 3840}`,
	describe: func(t *tower) {
		t.begin(key{towerWidthKey.gguf, "mm_embed_dim"}, "rms_norm_eps")
		t.Positions.Interleaved = t.GGUF == nil
		t.outer.assumeConfig(`{"use_bidirectional_attention": "vision"}`)
		beginGemma4Tower(t, nn.MutualEverywhere)
		// Its tokens would see each other even beyond a window.
		if window := t.model.Layers[0].Attention().Window; t.Mutual != nn.Causal && window > 0 && window < int(t.Sizing.(vision.Budget)) {
			t.fail(unsupportedTower("makes more tokens than the model's window of %d holds", window))
		}
		t.Patch, t.Merge, t.epsilon = t.Patch*t.Merge, 1, 1e-5
		t.Encoder.InputWidth = t.PatchWidth()
		t.Encoder.Before = nn.Chain{t.layerNorm("patch_norm.1"), withBias(patchName, t.width), t.layerNorm("patch_norm.2")}
		t.Encoder.After = nn.Chain{t.layerNorm("patch_norm.3")}
	},
})

// beginGemma4Tower describes what lies around the encoder.
func beginGemma4Tower(t *tower, mutual nn.Mutual) {
	t.Merge, t.ChannelsLast = t.size(key{scaleKey.gguf, "pooling_kernel_size"}, 3, 1, maxMerge), t.GGUF == nil
	t.readColours(vision.Bicubic, false)
	t.Sizing = vision.Budget(min(gemma4Images.MostMutual, t.processor.size(key{folder: "max_soft_tokens"}, gemma4Images.MostMutual, 1, maxLength)))
	t.Marks = vision.Marks{Placeholder: "<|image|>", Open: "<|image>", Token: "<|image|>", Close: "<image|>"}
	t.Filler = int32(t.outer.size(key{folder: "pad_token_id"}, 0, 0, t.model.Vocab-1))

	const tableName = "v.position_embd.weight"
	shape, _ := t.Shape(tableName)
	p := &t.Positions
	if len(shape) == 3 {
		p.Side = shape[0] * shape[1] / 2
	}
	wanted := []int{2, p.Side, t.width}
	if p.Interleaved {
		wanted = []int{p.Side, 2, t.width}
	}
	p.Table, p.ByAxes, p.ColumnFirst = t.take(tableName, wanted...), true, true

	t.expectOutputs("mm.input_projection.weight", 0)
	t.project(t.width, nn.Norm{Epsilon: t.epsilon}, nn.Linear{Name: named("input_projection"), Outputs: t.model.Width})
	if gemma4LooksAhead(t) {
		t.Mutual = mutual
	}
}

// gemma4LooksAhead reports whether the tokens of an image see each other. GGUF does not say:
// they do in all the published models but those with embeddings for each layer.
func gemma4LooksAhead(t *tower) bool {
	const name = "use_bidirectional_attention"
	if t.GGUF != nil {
		return t.model.LayerEmbedding.Size == 0
	}
	var where any
	t.outer.decode(name, &where)
	return where == "vision" && string(t.outer.Config[name]) != "null"
}

func addGemma4TowerLayers(t *tower) {
	layers, attention := t.size(towerLayersKey, required, 1, maxLayers), t.attention(towerHeadsKey)
	attention.KVHeads = t.size(key{"vision.attention.head_count_kv", "num_key_value_heads"}, attention.Heads, 1, attention.Heads)
	if attention.Heads%attention.KVHeads != 0 {
		t.fail(checkpoint.Damaged("%d heads cannot share %d key-value heads evenly", attention.Heads, attention.KVHeads))
	}
	attention.QueryNorm, attention.KeyNorm, attention.ValueNorm = new(t.norm("attn_q_norm")), new(t.norm("attn_k_norm")), &nn.Norm{Epsilon: t.epsilon}
	attention.Scale = 1
	t.turnByAxes(&attention, 100, 2)
	network := t.network(layers, "hidden_activation")
	network.Names.Gate = named("ffn_gate")
	for i := range layers {
		layer := nn.Chain{nn.Residual{t.norm("ln1"), attention, t.norm("attn_post_norm")}, nn.Residual{t.norm("ln2"), network, t.norm("ffn_post_norm")}}
		if _, ok := t.Shape("v." + named("out_scale").InLayer(i).GGUF); ok {
			layer = append(layer, nn.Scale{Name: named("out_scale")})
		}
		t.Encoder.Layers = append(t.Encoder.Layers, layer)
	}
}

var boundNames = [len(vision.Bounds{})]string{"input_min", "input_max", "output_min", "output_max"}

func (t *tower) takeBounds() {
	t.unpackBounds()
	t.Bounds = map[string]vision.Bounds{}
	for _, name := range t.Unclaimed() {
		if module, ok := strings.CutSuffix(name, boundNames[0]); ok {
			var bounds vision.Bounds
			for i, suffix := range boundNames {
				bounds[i] = t.take(module+suffix, 1)
			}
			t.Bounds[module+"weight"] = bounds
		}
	}
}

// unpackBounds is for Ollama's first files, which have all in one tensor.
func (t *tower) unpackBounds() {
	const packed = "v.clamp_data"
	if _, apart := t.Shape("v.blk.0.attn_q.input_min"); apart {
		t.Skip(packed)
	}
	var pieces []checkpoint.Piece
	add := func(module string) {
		for _, suffix := range boundNames {
			pieces = append(pieces, checkpoint.Piece{Name: module + "." + suffix, Rows: 1})
		}
	}
	for layer := range t.Encoder.Layers {
		for module := range strings.FieldsSeq("attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down") {
			add(fmt.Sprintf("v.blk.%d.%s", layer, module))
		}
	}
	add("mm.input_projection")
	t.fail(t.Divide(packed, []int{len(pieces), 1}, pieces...))
}
