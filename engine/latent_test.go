package engine

import (
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

func TestTheLatentCacheIsOneVectorForAllHeads(t *testing.T) {
	file, m, err := models.Open(modelstest.WriteFolder(t, `{"model_type": "deepseek_v3", "vocab_size": 331, "hidden_size": 16, "intermediate_size": 16,
		"num_hidden_layers": 1, "num_attention_heads": 3, "q_lora_rank": null, "qk_nope_head_dim": 16, "v_head_dim": 16}`, 0))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// These are in docs/models.md.
	for cache, want := range map[dtype.Type]float64{dtype.F32: 2316, dtype.F16: 1164, dtype.Q8_0: 624} {
		heads := m.Shape(file, cpu.Sizes{}, cache).Axes[0]
		if got := heads.Layers[0][nn.ByGroups].State[state.Full] / backend.PageTokens; got != want || heads.Group != heads.Size {
			t.Errorf("in %v, each %d of %d heads keep %g bytes for a token, want %g for all", cache, heads.Group, heads.Size, got, want)
		}
	}
}
