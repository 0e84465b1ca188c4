package models

import (
	"fmt"
	"math"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/nn"
)

func deepSeekConfig(t *testing.T, settings string) (*nn.Model, error) {
	t.Helper()
	dir := t.TempDir()
	modelfiletest.Write(t, dir, "config.json", fmt.Appendf(nil, `{"model_type": "deepseek_v3", %s}`, settings))
	return ReadConfig(dir)
}

func latentBlocks(m *nn.Model) (nn.LatentAttention, nn.Experts) {
	last := m.Layers[len(m.Layers)-1]
	return last[0].(nn.Residual)[1].(nn.LatentAttention), last[1].(nn.Residual)[1].(nn.Parallel)[0].(nn.Experts)
}

func TestDeepSeekConfigsAreRefused(t *testing.T) {
	for phrase, settings := range map[string]string{
		"values of 100":    `"v_head_dim": 100`,
		"keys of 128+3":    `"qk_rope_head_dim": 3`,
		"kv_lora_rank":     `"kv_lora_rank": 1000000`,
		"attention_bias":   `"attention_bias": true`,
		"index_topk":       `"index_topk": 2048`,
		"mscale_all_dim":   `"rope_scaling": {"type": "yarn", "factor": 40, "mscale_all_dim": -9}`,
		`experts by "sum"`: `"topk_method": "sum"`,
	} {
		_, err := deepSeekConfig(t, settings)
		modelfiletest.WantError(t, err, phrase)
	}
}

// oldDeepSeek describes a GGUF file that has a model's real sizes, with only the keys of early converters.
func oldDeepSeek(t *testing.T, width, experts int, tensor string) (nn.LatentAttention, nn.Experts) {
	t.Helper()
	f := gguftest.File{Metadata: keys{"general.architecture": "deepseek2"}, Tensors: []gguftest.Tensor{
		{Name: nn.EmbeddingName.GGUF, Type: dtype.F16, Shape: []int{width, 1}, Data: make([]byte, 2*width)}, vector(tensor, 0),
	}}
	for name, value := range map[string]int{
		"block_count": 1, "context_length": 131072, "embedding_length": width, "attention.head_count": 64, "attention.head_count_kv": 64,
		"attention.key_length": 192, "attention.value_length": 128, "attention.kv_lora_rank": 512, "rope.dimension_count": 64,
		"expert_count": experts, "expert_used_count": 6, "expert_shared_count": 1, "expert_feed_forward_length": 2048,
		"rope.scaling.original_context_length": 4096,
	} {
		f.Metadata["deepseek2."+name] = uint32(value)
	}
	for name, value := range (keys{
		epsilonName: float32(1e-6), "rope.freq_base": float32(5e4),
		"rope.scaling.type": "yarn", "rope.scaling.factor": float32(32), "rope.scaling.yarn_log_multiplier": float32(0.1),
	}) {
		f.Metadata["deepseek2."+name] = value
	}
	file, err := checkpoint.Open(gguftest.Write(t, f))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	m, err := describe(file)
	if err != nil {
		t.Fatal(err)
	}
	return latentBlocks(m)
}

func TestEarlyDeepSeekFilesAreRepaired(t *testing.T) {
	const bias = "blk.0.exp_probs_b.bias"
	for _, c := range []struct {
		width, experts int
		tensor         string
		want           backend.Routing
	}{
		{5120, 160, "other", backend.Routing{Score: backend.SoftmaxScore, Groups: 8, ActiveGroups: 3}},
		{7168, 256, bias, backend.Routing{Score: backend.SigmoidScore, Groups: 8, ActiveGroups: 4}},
		{2048, 64, bias, backend.Routing{Score: backend.SigmoidScore, Groups: 1, ActiveGroups: 1}},
	} {
		c.want.Active, c.want.Factor = 6, 1
		if _, e := oldDeepSeek(t, c.width, c.experts, c.tensor); e.Routing != c.want {
			t.Errorf("%d experts are routed by %+v, want %+v", c.experts, e.Routing, c.want)
		}
	}
	kimi, err := deepSeekConfig(t, `"rope_theta": 5e4, "rope_scaling": {"type": "yarn", "factor": 32, "beta_fast": 1,
		"mscale": 1, "mscale_all_dim": 1, "original_max_position_embeddings": 4096}`)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := latentBlocks(kimi)
	got, _ := oldDeepSeek(t, 7168, 384, bias)
	checkFreqs(t, got.Rope, want.Rope.Freqs...)
	if math.Abs(float64(got.Scale/want.Scale-1)) > 1e-6 || got.Rope.Magnitude != 1 {
		t.Errorf("the scores are scaled by %g and %g, want %g and 1", got.Scale, got.Rope.Magnitude, want.Scale)
	}
}
