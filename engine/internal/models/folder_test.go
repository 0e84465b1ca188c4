package models

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/engine/internal/nn"
)

// smallFolder writes the small model with more keys in its config, which
// override the ones before them.
func smallFolder(t testing.TB, more string) string {
	t.Helper()
	dir := checkpointtest.WriteFolder(t, small)
	text := bytes.TrimRight(modelfiletest.Read(t, filepath.Join(dir, "config.json")), "}\n")
	modelfiletest.Write(t, dir, "config.json", append(text, ","+more+"}"...))
	return dir
}

const llama3 = `"factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 1024`

// blended is the third frequency under that scaling, which turns 1.63 times in 1,024 positions.
const blended = 0.01 * (1 + 7*(10.24/(2*math.Pi)-1)/3) / 8

var ropeSpellings = map[string][]float64{
	`"rope_scaling": null`: {1, 0.1, 0.01, 0.001},
	`"rope_theta": 16`:     {1, 0.5, 0.25, 0.125},

	`"rope_parameters": {"rope_type": "default", "rope_theta": 16}`:                          {1, 0.5, 0.25, 0.125},
	`"rope_scaling": {"type": "linear", "factor": 2}`:                                        {0.5, 0.05, 0.005, 0.0005},
	`"rope_parameters": {"rope_type": "linear", "factor": 2, "rope_theta": 16}`:              {0.5, 0.25, 0.125, 0.0625},
	`"rope_parameters": {"rope_theta": 16}, "rope_scaling": {"type": "linear", "factor": 2}`: {0.5, 0.25, 0.125, 0.0625},
	`"rope_scaling": {"rope_type": "llama3", ` + llama3 + `}`:                                {1, 0.1, blended, 0.000125},
	`"rope_parameters": {"rope_type": "llama3", ` + llama3 + `}`:                             {1, 0.1, blended, 0.000125},
	`"rope_scaling": {"rope_type": "llama3", ` + llama3 + `, "high_freq_factor": 1}`:         {1, 0.1, 0.01, 0.000125},
}

func TestConfigRope(t *testing.T) {
	for more, want := range ropeSpellings {
		checkFreqs(t, mustOpen(t, smallFolder(t, more)).attention(0).Rope, want...)
	}
}

func TestConfigSlidingWindow(t *testing.T) {
	const mistral = `"model_type": "mistral", "architectures": ["MistralForCausalLM"]`
	for more, want := range map[string]int{
		`"sliding_window": 16`:                 0,
		mistral:                                4096,
		mistral + `, "sliding_window": null`:   0,
		mistral + `, "sliding_window": 16`:     16,
		mistral + `, "sliding_window": 1.6e+1`: 16,

		mistral + `, "layer_types": ["full_attention", "full_attention"]`: 0,
	} {
		if got := mustOpen(t, smallFolder(t, more)).attention(0).Window; got != want {
			t.Errorf("%s gives a window of %d, want %d", more, got, want)
		}
	}
}

var badConfigs = map[string]string{
	`"model_type": "gemma3n", "hidden_size": [1]`:               `architecture "gemma3n"`,
	`"model_type": ""`:                                          `no "model_type"`,
	`"architectures": ["LlamaForSequenceClassification"]`:       "LlamaForSequenceClassification",
	`"quantization_config": {"quant_method": "gptq"}`:           `"gptq"`,
	`"num_local_experts": 8`:                                    `"num_local_experts"`,
	`"attention_bias": true`:                                    "attention_bias",
	`"mlp_bias": true`:                                          "mlp_bias",
	`"hidden_act": "gelu"`:                                      `"gelu"`,
	`"partial_rotary_factor": 0.5`:                              "partial_rotary_factor",
	`"layer_types": ["full_attention", "linear_attention"]`:     "layer_types",
	`"layer_types": ["full_attention"]`:                         "1 layers of 2",
	`"rope_scaling": {"type": "yarn", "mscale_all_dim": 1}`:     "YaRN",
	`"rope_scaling": {"type": "yarn", "factor": -4}`:            "factor is",
	`"rope_scaling": {"type": "longrope", "short_factor": [1]}`: "1 RoPE scaling factors for 4",
	`"final_logit_softcapping": -1`:                             "final_logit_softcapping is -1",
	`"model_type": "qwen2"`:                                     "q_proj.bias is missing",
	`"rope_parameters": {"rope_type": "dynamic"}`:               `"dynamic" RoPE`,
	`"rope_scaling": {"type": "linear"}`:                        "factor is 0",
	`"rope_scaling": {"rope_type": "llama3", "factor": 8}`:      "low_freq_factor",
	`"num_attention_heads": 0`:                                  "num_attention_heads is 0",
	`"rms_norm_eps": null`:                                      `"rms_norm_eps" is missing or null`,
	`"max_position_embeddings": null`:                           `"max_position_embeddings" is missing or null`,
	`"rope_theta": null`:                                        `"rope_theta" is null`,
	`"num_key_value_heads": 0`:                                  "num_key_value_heads is 0",
	`"num_key_value_heads": null`:                               "k_proj.weight has shape [16 32]",
	`"num_hidden_layers": 1000000000`:                           "layers is 1000000000",
	`"num_hidden_layers": 3`:                                    "model.layers.2.input_layernorm.weight is missing",
	`"vocab_size": 16000000`:                                    "embed_tokens.weight has shape [331 32]",
	`"head_dim": 16`:                                            "q_proj.weight has shape [32 32]",
	`"hidden_size": 32.5`:                                       `"hidden_size" cannot be a JSON number 32.5`,
	`"hidden_size": "32"`:                                       `"hidden_size" cannot be a JSON string`,
	`"hidden_size"`:                                             "not valid JSON",
}

func TestConfigIsRefused(t *testing.T) {
	for more, want := range badConfigs {
		dir := smallFolder(t, more)
		_, err := open(dir)
		modelfiletest.WantError(t, err, dir, want)
	}
}

// editWeights saves a folder's weights again without one tensor and with others.
func editWeights(t *testing.T, dir, without string, tensors ...safetensorstest.Tensor) string {
	t.Helper()
	f, err := safetensors.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, tensor := range f.Tensors {
		data, err := io.ReadAll(tensor.Data)
		if err != nil {
			t.Fatal(err)
		}
		if tensor.Name != without {
			tensors = append(tensors, safetensorstest.Tensor{Name: tensor.Name, DType: tensor.DType, Shape: tensor.Shape, Data: data})
		}
	}
	modelfiletest.Write(t, dir, safetensors.SingleName, safetensorstest.Bytes(tensors...))
	return dir
}

func TestTiedEmbeddings(t *testing.T) {
	const tied = `"tie_word_embeddings": true`
	head := decode(t, mustOpen(t, smallFolder(t, tied)), nn.OutputName.GGUF, checkpointtest.Vocab, 32)
	c := mustOpen(t, editWeights(t, smallFolder(t, tied), nn.EmbeddingName.Folder))
	if c.Has(nn.OutputName.GGUF) || !slices.Equal(decode(t, c, nn.EmbeddingName.GGUF, checkpointtest.Vocab, 32), head) {
		t.Error("a tied matrix saved as the head is not the embedding")
	}
	_, err := open(editWeights(t, checkpointtest.WriteFolder(t, small), nn.OutputName.Folder))
	modelfiletest.WantError(t, err, "lm_head.weight is missing")
}

func TestExtraTensorsInAFolder(t *testing.T) {
	with := func(name, encoding string) string {
		extra := safetensorstest.Tensor{Name: "model.layers.0.self_attn." + name, DType: encoding, Shape: []int{0}}
		return editWeights(t, checkpointtest.WriteFolder(t, small), "", extra)
	}
	if got := len(mustOpen(t, with("rotary_emb.inv_freq", "F32")).Tensors()); got != 21 {
		t.Errorf("%d tensors, want 21", got)
	}
	_, err := open(with("q_proj.bias", "F32"))
	modelfiletest.WantError(t, err, `bias "model.layers.0.self_attn.q_proj.bias"`)
	_, err = open(with("q_proj.qweight", "I32"))
	modelfiletest.WantError(t, err, `stored as "I32"`)
}

func TestWaysToNameAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "models--owner--some-name", "snapshots", "12fd25f7")
	if err := os.CopyFS(dir, os.DirFS(checkpointtest.WriteFolder(t, small))); err != nil {
		t.Fatal(err)
	}
	for _, suffix := range []string{"", "/", "/config.json", "/model.safetensors"} {
		if got := mustOpen(t, dir+suffix).Name; got != "owner/some-name" {
			t.Errorf("with %q, the name is %q", suffix, got)
		}
	}
}

func TestAFolderThatIsNoModel(t *testing.T) {
	for name, want := range map[string]string{"a.gguf": "name the GGUF file", "adapter_config.json": "LoRA", "README.md": "no config.json"} {
		_, err := open(filepath.Dir(modelfiletest.Write(t, t.TempDir(), name, []byte("{}"))))
		modelfiletest.WantError(t, err, want)
	}
}

func FuzzConfig(f *testing.F) {
	const base = `{"model_type": "mistral", "num_hidden_layers": 2, "hidden_size": 32, "intermediate_size": 64,
		"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 331, `
	for more := range badConfigs {
		f.Add([]byte(base + more + "}"))
	}
	for _, family := range families {
		for _, name := range family.types[:min(1, len(family.types))] {
			f.Add(fmt.Appendf(nil, `%s"model_type": %q, "num_kv_shared_layers": 0, "per_layer_config": {}}`, base, name))
		}
	}
	for more := range ropeSpellings {
		f.Add([]byte(base + more + "}"))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		modelfiletest.Write(t, dir, "config.json", text)
		m, err := ReadConfig(dir)
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		odd := func(freq float64) bool { return !(freq >= 0) || math.IsInf(freq, 0) }
		p := (&decoder{Model: m}).firstAttention()
		if min(len(m.Layers), m.Width, m.Vocab, m.Context) < 1 || p.Heads > 0 &&
			(min(p.KVHeads, p.HeadDim) < 1 || p.Heads%p.KVHeads != 0 || 2*len(p.Rope.Freqs) > p.HeadDim || slices.ContainsFunc(p.Rope.Freqs, odd)) {
			t.Errorf("accepted %+v", p)
		}
	})
}

func TestNullIsNoneOnlyWhereThereCanBeNone(t *testing.T) {
	const gemma = `"model_type": "gemma2", "query_pre_attn_scalar": null`
	for more, want := range map[string][3]float32{
		gemma: {50, 30, 1. / 16},
		gemma + `, "attn_logit_softcapping": null, "final_logit_softcapping": null`: {0, 0, 1. / 16},
	} {
		m, err := ReadConfig(smallFolder(t, more))
		if err != nil {
			t.Fatal(err)
		}
		a := (&opened{Model: m}).attention(0)
		if got := [3]float32{a.ScoreCap, m.Output.Cap, a.Scale}; got != want {
			t.Errorf("%s gives caps and a scale of %v, want %v", more, got, want)
		}
	}
}
