package models

import (
	"fmt"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/vision"
)

var _ = registerTower(towerKind{
	projector: "qwen3vl_merger", types: []string{"qwen3_5", "qwen3_5_moe", "qwen4_exp", "qwen4_moe", "qwen4"}, serves: []string{"qwen35", "qwen35moe", "qwen4exp", "qwen4"}, parts: []string{"visual"},
	renames: []string{
		"visual.merger.norm.", "v.post_ln.", "visual.merger.linear_fc1.", "mm.0.", "visual.merger.linear_fc2.", "mm.2.", "visual.", "v.",
		"v.merger.norm.", "v.post_ln.", "v.merger.linear_fc1.", "mm.0.", "v.merger.linear_fc2.", "mm.2.",
		"patch_embed.proj.", "patch_embd.", "patch_embed.", "patch_embd.", "pos_embed.", "position_embd.", "blocks.", "blk.",
		"norm1.", "ln1.", "norm2.", "ln2.", "attn.qkv.", "attn_qkv.", "attn.proj.", "attn_output.", "mlp.linear_fc1.", "ffn_up.", "mlp.linear_fc2.", "ffn_down.",
	},
	defaults: `{"hidden_size": 1152, "depth": 27, "num_heads": 16}`,
	describe: func(t *tower) {
		t.begin(towerWidthKey, "")
		layers, attention := t.size(key{towerLayersKey.gguf, "depth"}, required, 1, maxLayers), t.attention(key{towerHeadsKey.gguf, "num_heads"})
		t.turnByAxes(&attention, defaultRopeBase, 1)
		t.unfuseAttention(layers)
		t.addViT(layers, attention)
		t.sumFrames()
		if shape, _ := t.Shape("v.position_embd.weight"); len(shape) == 2 {
			t.Positions.Side = int(math.Sqrt(float64(shape[0])))
		}
		t.Positions.Side = t.bounded(key{"vision.image_size", "num_position_embeddings"}, t.Positions.Side, 1, maxSide)
		t.Positions.Table = t.take("v.position_embd.weight", t.Positions.Side*t.Positions.Side, t.width)

		t.Merge = t.size(key{"vision.spatial_merge_size", "spatial_merge_size"}, 2, 1, maxMerge)
		merged := t.width * t.Merge * t.Merge
		t.expectOutputs("mm.2.weight", 0)
		t.project(merged, nn.Dense{Linear: nn.Linear{Name: named("0"), Outputs: merged}, Activation: backend.ExactGELU}, withBias(named("2"), t.model.Width))

		t.readColours(vision.Bicubic, true)
		pixels := func(gguf, field, older string, fallback int) int {
			return t.processor.size(key{folder: older}, t.sizeIn(key{gguf, "size"}, field, fallback, math.MaxInt32), 1, math.MaxInt32)
		}
		t.Sizing = vision.Native{
			Least: pixels("vision.image_min_pixels vision.shortest_edge", "shortest_edge", "min_pixels", 1<<16),
			Most:  pixels("vision.image_max_pixels vision.longest_edge", "longest_edge", "max_pixels", 1<<24),
		}
		t.Marks = vision.Marks{Before: "<|vision_start|>", Placeholder: "<|image_pad|>", After: "<|vision_end|>", Token: "<|image_pad|>"}
	},
})

func (t *tower) unfuseAttention(layers int) {
	for layer := range layers {
		for suffix, cols := range map[string]int{"weight": t.width, "bias": 1} {
			name := func(module string) string { return fmt.Sprintf("v.blk.%d.attn_%s.%s", layer, module, suffix) }
			t.fail(t.Divide(name("qkv"), []int{3 * t.width, cols},
				checkpoint.Piece{Name: name("q"), Rows: t.width}, checkpoint.Piece{Name: name("k"), Rows: t.width}, checkpoint.Piece{Name: name("v"), Rows: t.width}))
		}
	}
}

// sumFrames makes the patches' matrix. It reads two frames of a film, and a picture is both.
func (t *tower) sumFrames() {
	const name, frames = "v.patch_embd.weight", 2
	var kernels []checkpoint.Tensor
	switch shape, _ := t.Shape(name); {
	case len(shape) == 5:
		kernels = append(kernels, t.take(name, t.width, 3, frames, t.Patch, t.Patch))
	case len(shape) == 4 && shape[1] == frames: // Ollama's
		kernels = append(kernels, t.take(name, t.width*3, frames, t.Patch, t.Patch))
	default:
		kernels = append(kernels, t.take(name, t.width, 3, t.Patch, t.Patch), t.take(name+".1", t.width, 3, t.Patch, t.Patch))
	}
	square, inEach := t.Patch*t.Patch, frames/len(kernels)
	t.derive(name, t.width, t.PatchWidth(), func() ([]float32, error) {
		sum := make([]float32, t.width*t.PatchWidth())
		for _, kernel := range kernels {
			weights, err := kernel.Floats()
			if err != nil {
				return nil, err
			}
			for i, w := range weights {
				sum[i/(inEach*square)*square+i%square] += w
			}
		}
		return sum, nil
	})
}

// qwen35Images reads M-RoPE's sections. Text does not depend on them, so it refuses none.
func qwen35Images(d *decoder) nn.Images {
	type parameters struct {
		Sections []modelfile.Whole `json:"mrope_section"`
	}
	lenient := newDecoder(d.Checkpoint)
	lenient.prefix = d.prefix
	var current, older parameters
	lenient.decode("rope_parameters", &current)
	lenient.decode("rope_scaling", &older)
	sections := slices.Concat(older.Sections, current.Sections)
	if d.GGUF != nil {
		listed, _ := d.GGUF.Ints(lenient.name(key{gguf: "rope.dimension_sections rope.mrope_section mrope_sections"}))
		for _, pairs := range listed {
			sections = append(sections, modelfile.Whole(pairs))
		}
	}
	if len(sections) < 3 {
		return nn.Images{RowPairs: 11, ColumnPairs: 10}
	}
	pairs := func(section int) int { return min(max(0, int(sections[section])), maxHeadDim) }
	return nn.Images{RowPairs: pairs(1), ColumnPairs: pairs(2)}
}
