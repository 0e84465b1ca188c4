package models

import (
	"fmt"
	"strings"
	"testing"
)

// A model's cached weights are found by the names of its tensors, in order. These
// are the orders of the first release.
func TestTensorsKeepTheirOrder(t *testing.T) {
	const heads, network = "attn_norm attn_q attn_k attn_v ", "ffn_norm ffn_gate ffn_up ffn_down"
	const experts = "ffn_norm ffn_gate_inp ffn_gate.0 ffn_up.0 ffn_down.0 ffn_gate.1 ffn_up.1 ffn_down.1"
	const plain, headNorms = heads + "attn_output " + network, heads + "attn_q_norm attn_k_norm attn_output "
	for modelType, layer := range map[string]string{
		"llama": plain, "mistral": plain, "phi3": plain,
		"mixtral":     heads + "attn_output " + experts,
		"qwen2":       heads + "attn_q.bias attn_k.bias attn_v.bias attn_output " + network,
		"qwen3":       headNorms + network,
		"qwen3_moe":   headNorms + experts,
		"gemma2":      heads + "attn_output post_attention_norm " + network + " post_ffw_norm",
		"gemma3_text": headNorms + "post_attention_norm " + network + " post_ffw_norm",
	} {
		more := ""
		if strings.Contains(layer, experts) {
			more = `, "num_local_experts": 2, "num_experts_per_tok": 1`
		}
		m, err := ReadConfig(smallFolder(t, fmt.Sprintf(`"model_type": %q, "num_hidden_layers": 1%s`, modelType, more)))
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for tensor := range m.Tensors() {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(tensor.GGUF, "blk.0."), ".weight"))
		}
		if got, want := strings.Join(names, " "), "token_embd "+layer+" output_norm output"; got != want {
			t.Errorf("%s has\n%s, want\n%s", modelType, got, want)
		}
	}
}
