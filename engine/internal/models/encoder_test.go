package models_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

// readChanged reads the settings of a tiny encoder, after a replacement in one of its files.
func readChanged(dir, encoder, file, old, replacement string) error {
	for name, content := range modelstest.Encoders[encoder] {
		if name == file {
			content = strings.Replace(content, old, replacement, 1)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	_, err := models.ReadConfig(dir)
	return err
}

var encoderFaults = [][5]string{
	{"bert", "config.json", "{", `{"position_embedding_type": "relative_key",`, "relative_key"},
	{"bert", "config.json", "{", `{"hidden_act": "relu",`, "relu"},
	{"bert", "config.json", "{", `{"is_decoder": true,`, "only backward"},
	{"bert", "config.json", "{", `{"architectures": ["BertForTokenClassification"],`, "BertForTokenClassification"},
	{"bert", "config.json", "{", `{"architectures": ["LlamaForCausalLM"],`, "LlamaForCausalLM"},
	{"ranker", "config.json", `"num_labels": 1`, `"num_labels": 3`, "3 classes"},
	{"bert", "modules.json", "1_Pooling", "../1_Pooling", "not within"},
	{"bert", "modules.json", "1_Pooling", "2_Pooling", "2_Pooling/config.json\", which is missing"},
	{"bert", "modules.json", `"Pooling"`, `"a.LSTM"`, "LSTM"},
	{"bert", "modules.json", "Transformer", "StaticEmbedding", "StaticEmbedding"},
	{"bert", "1_Pooling/config.json", `"mean"`, `["mean", "max"]`, "mean and max"},
	{"bert", "1_Pooling/config.json", "{", `{"include_prompt": false,`, "prompts"},
	{"qwen3", "config_sentence_transformers.json", "{", `{"default_prompt_name": "passage",`, "passage"},
}

func TestEncodersThatWouldBeWrongAreRefused(t *testing.T) {
	for _, c := range encoderFaults {
		if err := readChanged(t.TempDir(), c[0], c[1], c[2], c[3]); err == nil || !strings.Contains(err.Error(), c[4]) {
			t.Errorf("%s with %s: %v", c[0], c[3], err)
		}
	}
}

func TestADenseLayerWithAResidualIsRefused(t *testing.T) {
	err := modelstest.SaveEncoder(t.TempDir(), "bert", map[string]string{
		"modules.json":        `[{"type": "Transformer"}, {"path": "1_Pooling", "type": "Pooling"}, {"path": "2_Dense", "type": "Dense"}]`,
		"2_Dense/config.json": `{"out_features": 48, "use_residual": true}`,
	})
	if err == nil || !strings.Contains(err.Error(), "adds its input") {
		t.Error(err)
	}
}

// Google's Chinese and multilingual BERTs have these, and so has all that was tuned from them.
func TestBERTsUnusedKeysAreAllowed(t *testing.T) {
	const keys = `{"pooler_num_attention_heads": 12, "pooler_num_fc_layers": 3, "pooler_size_per_head": 128, "embedding_size": 48,`
	if err := readChanged(t.TempDir(), "bert", "config.json", "{", keys); err != nil {
		t.Error(err)
	}
}

func FuzzEncoderSettings(f *testing.F) {
	for i, c := range encoderFaults {
		f.Add(uint(i), c[2], c[3])
	}
	f.Fuzz(func(t *testing.T, i uint, old, replacement string) {
		c := encoderFaults[i%uint(len(encoderFaults))]
		_ = readChanged(t.TempDir(), c[0], c[1], old, replacement) // it must only not panic
	})
}
