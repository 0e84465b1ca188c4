package models

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/vision"
)

const smolVLMBorder = "<fake_token_around_image>"

var (
	smolVLMTypes = []string{"idefics3", "smolvlm"}
	smolVLMParts = []string{"vision_model", "connector"}
	scaleKey     = key{"vision.projector.scale_factor", "scale_factor"}
)

// Its language model is a Llama, and GGUF knows it by no other name.
var _ = register(family{
	gguf: llama.gguf, types: smolVLMTypes, classes: []string{"Idefics3ForConditionalGeneration", "SmolVLMForConditionalGeneration"},
	nests: llama.types, beside: smolVLMParts,
	defaults: `{"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32, "num_attention_heads": 32, "vocab_size": 32000}`,
	describe: func(d *decoder) {
		d.ignore(scaleKey)
		d.ignore(key{folder: "pixel_shuffle_factor"})
		for _, name := range d.Unclaimed() {
			if rest, nested := strings.CutPrefix(name, "model.text_model."); nested {
				d.fail(d.Rename(name, "model."+rest))
			}
		}
		llama.describe(d)
	},
})

var _ = registerTower(towerKind{
	projector: "idefics3", types: smolVLMTypes, serves: []string{llama.gguf}, parts: smolVLMParts,
	renames:  slices.Concat(siglipRenames, []string{"connector.modality_projection.proj.", "mm.fc."}),
	defaults: `{"hidden_size": 1152, "num_hidden_layers": 12, "num_attention_heads": 16, "image_size": 224, "patch_size": 32}`,
	describe: func(t *tower) {
		const usualTiles, mostTiles = 4, 8 // along the longer side
		tile := beginSigLIP(t)
		t.mergeSquares(scaleKey, t.outer.size(scaleKey, 2, 1, maxMerge))
		t.expectOutputs("mm.fc.weight", 0)
		t.project(t.width*t.Merge*t.Merge, nn.Linear{Name: named("fc"), Outputs: t.model.Width})

		t.readColours(vision.Lanczos, true)
		if t.sizeIn(key{folder: "max_image_size"}, "longest_edge", tile, maxImageSide) != tile {
			t.fail(unsupportedTower("takes tiles of another size than its processor makes"))
		}
		most := min(maxImageSide, mostTiles*tile)
		t.Sizing = vision.Tiled{
			Longest: t.sizeIn(key{"vision.preproc_image_size", "size"}, "longest_edge", min(most, usualTiles*tile), most),
			Tile:    tile, Splits: t.processor.flag(key{folder: "do_image_splitting"}, true),
		}
		t.Marks = vision.Marks{
			Placeholder: "<image>", Tile: smolVLMBorder + "<row_%d_col_%d>", Open: smolVLMBorder + "<global-img>", Token: "<image>", Close: smolVLMBorder,
		}
	},
})
