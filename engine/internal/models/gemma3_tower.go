package models

import (
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/vision"
)

// gemma3Images has room for the 16 by 16 tokens of each.
var gemma3Images = nn.Images{MostMutual: 256}

var _ = registerTower(towerKind{
	projector: "gemma3", types: []string{"gemma3"}, serves: []string{"gemma3"}, parts: []string{"vision_tower", "multi_modal_projector"},
	renames: slices.Concat(siglipRenames, []string{
		"multi_modal_projector.", "mm.", "mm_soft_emb_norm.", "soft_emb_norm.",
		"mm_input_projection_weight", "input_projection.weight", "mm_input_projection.", "input_projection.",
	}),
	defaults: `{"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "image_size": 224}`,
	describe: func(t *tower) {
		pixels, most := beginSigLIP(t), gemma3Images.MostMutual
		tokensKey := key{"mm.tokens_per_image", "mm_tokens_per_image"}
		across := int(math.Sqrt(float64(t.outer.size(tokensKey, most, 1, most))))
		t.mergeSquares(tokensKey, t.size(key{gguf: scaleKey.gguf}, t.Positions.Side/across, 1, maxMerge))
		t.bounded(tokensKey, (t.Positions.Side/t.Merge)*(t.Positions.Side/t.Merge), 1, most)
		t.Pool, t.Mutual = 1, nn.MutualEverywhere

		norm := t.norm("soft_emb_norm")
		if t.GGUF == nil {
			norm.Bias = 1
		}
		t.expectOutputs("mm.input_projection.weight", 1)
		t.transpose("mm.input_projection.weight", t.width, t.model.Width)
		t.project(t.width, norm, nn.Linear{Name: named("input_projection"), Outputs: t.model.Width})

		t.readColours(vision.Bilinear, true)
		t.Sizing = vision.Square(pixels)
		t.Marks = vision.Marks{Placeholder: "<start_of_image>", Open: "\n\n<start_of_image>", Token: "<image_soft_token>", Close: "<end_of_image>\n\n"}
		t.Marks.Spare = "<pad>"
	},
})

// transpose is for a matrix that is stored with a row for each input.
func (t *tower) transpose(name string, inputs, outputs int) {
	stored := t.take(name, inputs, outputs)
	t.derive(name, outputs, inputs, func() ([]float32, error) {
		weights, err := stored.Floats()
		transposed := make([]float32, len(weights))
		for i, w := range weights {
			transposed[i%outputs*inputs+i/outputs] = w
		}
		return transposed, err
	})
}
