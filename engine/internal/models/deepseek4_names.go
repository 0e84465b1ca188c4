package models

import (
	"strings"

	"github.com/goclust/goclust/engine/internal/nn"
)

// listV4Head lists a head's tensors as those of a model of one layer.
func listV4Head(d *decoder, prefix string) {
	d.fail(d.List(func(name string) bool {
		return !strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, v4LastConnection.GGUF)
	}))
	if d.GGUF != nil {
		d.renameAll(prefix+"nextn.", "nextn.", prefix, "blk.0.")
		return
	}
	d.renameAll(prefix+"hc_head", "model.hc_head", prefix+"hc_", "model.layers.0.hc_",
		prefix+"attn", "model.layers.0.attn", prefix+"ffn", "model.layers.0.ffn", prefix, "")
}

// renameV4 gives a folder's layers DeepSeek's names, which transformers saves under unless it is
// told not to, and gives the other tensors the usual ones.
func renameV4(d *decoder) {
	if d.GGUF != nil {
		return
	}
	d.renameAll(".self_attn.", ".attn.", ".mlp.", ".ffn.", "hc_head.hc_", "hc_head_", ".attn_hc.", ".hc_attn_", ".ffn_hc.", ".hc_ffn_",
		".input_layernorm.", ".attn_norm.", ".post_attention_layernorm.", ".ffn_norm.")
	d.renameAll("compressor.indexer.scorer.", "indexer.", "compressor.indexer.q_b_proj", "indexer.q_b_proj", "compressor.indexer.", "indexer.compressor.")
	d.renameAll("attn.norm.", "attn.kv_norm.", "compressor.kv_norm", "compressor.norm", "q_a_norm", "q_norm", ".sinks", ".attn_sink",
		"q_a_proj", "wq_a", "q_b_proj", "wq_b", "kv_proj", "wkv", "o_a_proj", "wo_a", "o_b_proj", "wo_b",
		"compressor.gate_proj", "compressor.wgate", "position_bias", "ape", "e_score_correction_bias", "bias",
		"shared_experts.gate_proj", "shared_experts.w1", "shared_experts.down_proj", "shared_experts.w2", "shared_experts.up_proj", "shared_experts.w3")
	d.fail(d.Rename("head.weight", nn.OutputName.Folder))
	d.fail(d.Rename("embed.weight", nn.EmbeddingName.Folder))
	for _, name := range d.Unclaimed() {
		if !strings.HasPrefix(name, "model.") && name != nn.OutputName.Folder {
			d.fail(d.Rename(name, "model."+name))
		}
	}
}
