package models

import (
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/vision"
)

// SigLIP is the encoder in the towers of Gemma 3 and SmolVLM.

var siglipRenames = []string{
	"vision_tower.vision_model.", "v.", "vision_tower.", "v.", "vision_model.", "v.", "embeddings.", "", "encoder.layers.", "blk.",
	"patch_embedding.", "patch_embd.", "position_embedding.", "position_embd.", "post_layernorm.", "post_ln.",
	"layer_norm1.", "ln1.", "layer_norm2.", "ln2.", "mlp.fc1.", "ffn_up.", "mlp.fc2.", "ffn_down.",
	"self_attn.q_proj.", "attn_q.", "self_attn.k_proj.", "attn_k.", "self_attn.v_proj.", "attn_v.", "self_attn.out_proj.", "attn_output.",
}

// beginSigLIP returns the pixels of a side of its square tiles.
func beginSigLIP(t *tower) (pixels int) {
	t.begin(towerWidthKey, "layer_norm_eps")
	pixels = t.size(key{"vision.image_size", "image_size"}, required, t.Patch, min(maxImageSide, maxSide*t.Patch))
	side := pixels / t.Patch
	t.takeKernel()
	t.Positions = vision.Positions{Table: t.take("v.position_embd.weight", side*side, t.width), Side: side}
	t.addViT(t.size(towerLayersKey, required, 1, maxLayers), t.attention(towerHeadsKey))
	for _, name := range t.Unclaimed() {
		if strings.HasPrefix(name, "v.head.") { // which sums up a whole picture
			t.Skip(name)
		}
	}
	return pixels
}

// mergeSquares makes a token of each square of so many patches a side.
func (t *tower) mergeSquares(k key, patches int) {
	t.Merge = t.bounded(k, patches, 1, maxMerge)
	if t.Positions.Side%t.Merge != 0 {
		t.fail(checkpoint.Damaged("a side of %d patches cannot be merged by %d", t.Positions.Side, t.Merge))
	}
}
