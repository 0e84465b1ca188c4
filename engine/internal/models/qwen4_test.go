package models

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/nn"
)

func flashNext(t *testing.T, more string) (*nn.Model, error) {
	t.Helper()
	config := `{"model_type": "qwen4_exp", "architectures": ["Qwen4ExpForConditionalGeneration"], "text_config": {"model_type": "qwen4_exp_text",
		"hidden_size": 2560, "num_hidden_layers": 48, "num_attention_heads": 24, "linear_num_value_heads": 48, "moe_intermediate_size": 640,
		"output_gate_type": "sigmoid", "indexer_head_dim": 128, "indexer_kv_heads": 1, "ple_layer_ids": [2], "ple_embed_dim": 2560,
		"split_ngram_parts": 128, "number_of_conv_states": 3, "eos_token_id": 248044` + more + `}}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadConfig(dir)
}

func TestNGramsHaveTheConstantsOfThePublishedGGUF(t *testing.T) {
	m, err := flashNext(t, "")
	if err != nil {
		t.Fatal(err)
	}
	g := m.NGrams
	if !slices.Equal(g.Multipliers, []int64{23703573157769, 20109073645365, 8052911324071}) ||
		g.Heads[15] != (nn.NGramHead{First: 300001275, Rows: 20000171}) || g.Rows != 320001536 || g.Dim != 160 || g.End != 248044 {
		t.Errorf("the n-grams are %+v", g)
	}
}

func TestOtherFormsOfQwen4AreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		`"ple_layer_ids": [1, 2]`:             "tables for 2 layers",
		`"ple_layer_ids": [49]`:               "outside 0 to 47",
		`"ple_embed_dim": 100`:                "cannot share",
		`"ngram_size": 9`:                     "outside 2 to 8",
		`"eos_token_id": []`:                  "missing",
		`"ngram_vocab_size_base": 2000000000`: "ngram_vocab_size_base",
		`"indexer_compress_ratio": 16`:        "runs of 16",
		`"indexer_budget": 2047`:              "do not fit",
		`"indexer_kv_heads": 2`:               "indexer_kv_heads",
		`"hidden_size": 2568`:                 "multiple of 16",
		`"output_gate_type": "gelu"`:          "output_gate_type",
	} {
		if _, err := flashNext(t, ", "+setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", setting, err, want)
		}
	}
}
