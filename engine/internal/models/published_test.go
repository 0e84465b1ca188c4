package models

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// numbered returns the data of a tensor whose every weight is n.
func numbered(w nn.Declared, n int) []byte {
	return slices.Repeat(binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(n))), w.Rows*w.Cols)
}

// smallWeights lists the tensors of the small model in another family.
func smallWeights(t *testing.T, a *family, layers, experts int) []nn.Declared {
	t.Helper()
	m, err := ReadConfig(smallFolder(t, fmt.Sprintf(`"model_type": %q, "num_hidden_layers": %d, "head_dim": 8, "tie_word_embeddings": true,
		"num_experts": %d, "num_experts_per_tok": 1, "moe_intermediate_size": 64`, a.types[0], layers, experts)))
	if err != nil {
		t.Fatal(err)
	}
	var all []nn.Declared
	for w := range m.Tensors() {
		if a != phi3 || !fuse(all, w) {
			all = append(all, w)
		}
	}
	return all
}

// fuse adds a tensor to the last of some, if a GGUF file of Phi-3 has them as one.
func fuse(all []nn.Declared, w nn.Declared) bool {
	for part, whole := range map[string]string{"attn_k.": "attn_qkv.", "attn_v.": "attn_qkv.", "ffn_up.": "ffn_up."} {
		if strings.Contains(w.GGUF, part) {
			last := &all[len(all)-1]
			last.GGUF, last.Rows = strings.Replace(w.GGUF, part, whole, 1), last.Rows+w.Rows
			return true
		}
	}
	return false
}

// familyGGUF writes the small model in another architecture. A key of changes
// is under the architecture's name unless it is the tokenizer's.
func familyGGUF(t *testing.T, a *family, layers int, changes keys, extra ...gguftest.Tensor) string {
	t.Helper()
	f, all := gguftest.File{Metadata: keys{}, Tensors: extra}, keys{}
	for key, value := range smallGGUF(t, keys{"general.architecture": a.gguf, "llama.block_count": uint32(layers)}).Metadata {
		all[strings.TrimPrefix(key, "llama.")] = value
	}
	maps.Copy(all, changes)
	for key, value := range all {
		if !strings.HasPrefix(key, "general.") && !strings.HasPrefix(key, "tokenizer.") {
			key = a.gguf + "." + key
		}
		if value != nil {
			f.Metadata[key] = value
		}
	}
	experts, _ := changes["expert_count"].(uint32)
	for i, w := range smallWeights(t, a, layers, int(experts)) {
		f.Tensors = append(f.Tensors, gguftest.Tensor{Name: w.GGUF, Type: dtype.F32, Shape: []int{w.Cols, w.Rows}, Data: numbered(w, i)})
	}
	return gguftest.Write(t, f)
}

func merged(all ...keys) keys {
	sum := keys{}
	for _, one := range all {
		maps.Copy(sum, one)
	}
	return sum
}

func checkSameModel(t *testing.T, got, want *opened) {
	t.Helper()
	if !reflect.DeepEqual(got.Model, want.Model) {
		t.Errorf("\n got %+v\nwant %+v", got.Model, want.Model)
	}
	same := func(a, b checkpoint.Tensor) bool {
		x, errX := io.ReadAll(a.Data)
		y, errY := io.ReadAll(b.Data)
		return errX == nil && errY == nil && a.Name == b.Name && slices.Equal(x, y)
	}
	if !slices.EqualFunc(got.Tensors(), want.Tensors(), same) {
		t.Error("the tensors differ")
	}
}

// Each file must give the same model as one that spells everything out.
func TestPublishedGGUFFiles(t *testing.T) {
	const epsilon = "attention.layer_norm_rms_epsilon"
	gemma := keys{epsilon: float32(1e-6), "rope.freq_base": float32(1e6), "attention.sliding_window": uint32(16)}
	ollama := merged(gemma, keys{epsilon: nil, "rope.freq_base": nil})
	scaled := keys{"rope.scaling.type": "linear", "rope.scaling.factor": float32(8)}
	long := keys{"context_length": uint32(131072)}
	yarn := keys{"rope.scaling.type": "yarn", "rope.scaling.factor": float32(4), "rope.scaling.original_context_length": uint32(4096)}
	for name, c := range map[string]struct {
		arch       *family
		layers     int
		odd, plain keys
		extra      []gguftest.Tensor
	}{
		"no epsilon or base": {arch: gemma3, odd: ollama, plain: gemma},
		"Ollama's RoPE keys": {
			arch:  gemma3,
			odd:   merged(gemma, keys{"rope.freq_base": nil, "rope.global.freq_base": float32(5e5), "rope.local.freq_base": float32(16)}),
			plain: merged(gemma, keys{"rope.freq_base": float32(5e5), "rope.freq_base_swa": float32(16)}),
		},
		"Ollama's YaRN keys": {
			arch:  gemma3,
			odd:   merged(gemma, yarn, keys{"rope.scaling.beta_fast": float32(2), "rope.scaling.extrapolation_factor": float32(1)}),
			plain: merged(gemma, yarn, keys{"rope.scaling.yarn_beta_fast": float32(2)}),
		},
		"no scaling":              {arch: gemma3, odd: merged(ollama, long), plain: merged(gemma, long, scaled)},
		"no scaling in the 4B":    {arch: gemma3, layers: 34, odd: ollama, plain: merged(gemma, scaled)},
		"truly no scaling":        {arch: gemma3, layers: 34, odd: merged(gemma, long), plain: merged(gemma, long, keys{"rope.scaling.type": "none"})},
		"a stray cap in the 1B":   {arch: gemma3, layers: 26, odd: merged(ollama, keys{"final_logit_softcapping": float32(30)}), plain: gemma},
		"a stray cap in the 270M": {arch: gemma3, layers: 18, odd: merged(ollama, keys{"final_logit_softcapping": float32(30)}), plain: gemma},
		"a pattern as an array": {
			arch:  gemma3,
			odd:   merged(gemma, keys{"attention.sliding_window_pattern": []bool{true, false}}),
			plain: merged(gemma, keys{"attention.sliding_window_pattern": uint32(2)}),
		},
		"a vision tower": {
			arch: gemma3, odd: merged(gemma, keys{"vision.block_count": uint32(27), "mm.tokens_per_image": uint32(256)}), plain: gemma,
			extra: []gguftest.Tensor{vector("v.blk.0.attn_q.weight", 0), vector("mm.mm_soft_emb_norm.weight", 0)},
		},
		"an early Gemma 2": {
			arch:  gemma2,
			plain: keys{"attention.sliding_window": uint32(4096), "attn_logit_softcapping": float32(50), "final_logit_softcapping": float32(30)},
		},
		"an early Phi-3": {
			arch: phi3, layers: 32, odd: keys{"context_length": uint32(4096)},
			plain: keys{"context_length": uint32(4096), "attention.sliding_window": uint32(2047)},
		},
		"sizes as arrays": {
			arch: llama,
			odd:  keys{"attention.head_count": []int32{4, 4}, "attention.head_count_kv": []uint32{2, 2}, "feed_forward_length": []int32{64, 64}},
		},
		"keys that change nothing": {
			arch: qwen2,
			odd: keys{
				"vocab_size": uint32(331), "use_parallel_residual": true, "rope.scaling.finetuned": true, "pooling_type": uint32(0),
				"expert_group_count": uint32(1), "expert_shared_feed_forward_length": uint32(0), "rope.mrope_section": []int32{},
				"attention.head_dim": uint32(8), "tensor_data_layout": "reference", "general.sampling.top_k": int32(20),
			},
		},
		"YaRN's first keys":      {arch: qwen3, odd: merged(yarn, keys{"rope.scaling.yarn_attn_factor": float32(1), "rope.scaling.yarn_ext_factor": float32(1)}), plain: yarn},
		"YaRN's usual magnitude": {arch: qwen3, odd: merged(yarn, keys{"rope.scaling.yarn_attn_factor": float32(1.1386294)}), plain: yarn},
	} {
		t.Run(name, func(t *testing.T) {
			layers := max(2, c.layers)
			checkSameModel(t, mustOpen(t, familyGGUF(t, c.arch, layers, c.odd, c.extra...)), mustOpen(t, familyGGUF(t, c.arch, layers, c.plain)))
		})
	}
}

func TestExpertsThatAreNotNormalised(t *testing.T) {
	experts := keys{"expert_count": uint32(2), "expert_used_count": uint32(1)}
	for key, want := range map[string]bool{"general.unrelated": true, "norm_top_k_prob": false, "expert_weights_norm": false} {
		if got := mustOpen(t, familyGGUF(t, qwen3MoE, 2, merged(experts, keys{key: false}))).network().(nn.Experts).Normalise; got != want {
			t.Errorf("with %s, got %v", key, got)
		}
	}
}

// DeepSeek-R1-0528-Qwen3-8B cancels YaRN's magnitude.
func TestYaRNsMultiplier(t *testing.T) {
	for _, path := range []string{
		smallFolder(t, `"rope_scaling": {"rope_type": "yarn", "factor": 4, "attn_factor": 0.8782488562869419}`),
		familyGGUF(t, qwen3, 2, keys{"rope.scaling.type": "yarn", "rope.scaling.factor": float32(4), "rope.scaling.yarn_attn_factor": float32(0.87824886)}),
	} {
		if got := mustOpen(t, path).attention(0).Rope.Magnitude; math.Abs(got-1) > 1e-6 {
			t.Errorf("%s has a magnitude of %g", path, got)
		}
	}
}

func TestGGUFKeysThatAreNotUnderstood(t *testing.T) {
	yarn := keys{"rope.scaling.type": "yarn", "rope.scaling.factor": float32(4)}
	for want, changes := range map[string]keys{
		`"llama.attention.scale"`:        {"attention.scale": float32(0.5)},
		`"llama.logit_scale"`:            {"logit_scale": float32(8)},
		`"llama.expert_gating_func"`:     {"expert_gating_func": uint32(2)},
		`"llama.rope.freq_base_swa"`:     {"rope.freq_base_swa": float32(16)},
		`"llama.a_key_of_next_year"`:     {"a_key_of_next_year": false},
		`"llama.tensor_data_layout"`:     {"tensor_data_layout": "transposed"},
		"yarn_ext_factor":                merged(yarn, keys{"rope.scaling.yarn_ext_factor": float32(0.5)}),
		"may replace YaRN's magnitude":   merged(yarn, keys{"rope.scaling.yarn_attn_factor": float32(2)}),
		"tensors of its factors":         {"rope.scaling.type": "longrope"},
		"varies from 1 to 2":             {"attention.head_count_kv": []int32{2, 1}},
		"head_count lists 3 layers of 2": {"attention.head_count": []int32{4, 4, 4}},
		"pattern lists 1 layers of 2":    {"attention.sliding_window_pattern": []bool{true}},
	} {
		_, err := open(familyGGUF(t, llama, 2, changes))
		modelfiletest.WantError(t, err, want)
	}
	_, err := open(familyGGUF(t, llama, 2, nil, vector("v.blk.0.attn_q.weight", 0)))
	modelfiletest.WantError(t, err, "beyond")
}

func TestConfigKeysThatAreNotUnderstood(t *testing.T) {
	for more, want := range map[string]string{
		`"embedding_multiplier": 12`:                   `"embedding_multiplier"`,
		`"rope_interleaved": true`:                     `"rope_interleaved"`,
		`"no_rope_layers": [1, 0]`:                     `"no_rope_layers"`,
		`"use_qk_norm": true`:                          `"use_qk_norm"`,
		`"swiglu_limit": 7`:                            `"swiglu_limit"`,
		`"use_dynamic_ntk": true`:                      `"use_dynamic_ntk"`,
		`"num_loops": 2`:                               `"num_loops"`,
		`"num_layers": 99`:                             `"num_layers"`,
		`"is_causal": false`:                           `"is_causal"`,
		`"scale_depth": 1.4`:                           `"scale_depth"`,
		`"rope_local_base_freq": 16`:                   `"rope_local_base_freq"`,
		`"rope_parameters": {"sliding_attention": {}}`: "another RoPE",

		`"rope_scaling": {"factor": 8}`:                                     `no "rope_type"`,
		`"rope_scaling": {"type": "linear", "factor": 2, "attn_factor": 3}`: `"attn_factor"`,
		`"rope_scaling": {"type": "linear", "factor": 2, "alpha": 3}`:       `"rope_scaling.alpha"`,
		`"rope_parameters": {"full_attention": {"beta": 1}}`:                `"rope_parameters.full_attention.beta"`,
		`"rope_parameters": {"llama_4_scaling_beta": 1}`:                    `"llama_4_scaling_beta"`,
	} {
		modelfiletest.WantError(t, checkConfig(smallFolder(t, more)), want)
	}
}

func TestConfigKeysThatChangeNothing(t *testing.T) {
	checkSameModel(t, mustOpen(t, smallFolder(t, `"_attn_implementation_autoset": true, "_name_or_path": "a", "attention_dropout": 0.1,
		"auto_map": {"AutoConfig": "a.B"}, "cache_implementation": "hybrid", "embd_pdrop": 0.1, "full_attn_mod": 1, "initializer_range": 0.02,
		"interpolate_factor": 1, "is_llama_config": true, "lm_head_bias": false, "output_router_logits": true, "pretraining_tp": 1,
		"pruned_heads": {}, "qkv_bias": false, "rope_interleaved": false, "router_aux_loss_coef": 0.02, "router_jitter_noise": 0.01,
		"shared_expert_intermediate_size": 0, "sliding_window_size": 4096, "unsloth_fixed": true, "use_mrope": false,
		"label_smoothing_factor": 0.1, "scale_emb": 1, "rope_is_neox_style": true,
		"transformers.js_config": {"kv_cache_dtype": {}}, "rope_scaling": {"rope_type": "default", "mrope_section": [1, 1, 2]}`)),
		mustOpen(t, checkpointtest.WriteFolder(t, small)))
}

func TestChunkedAttentionBoundsTheContext(t *testing.T) {
	dir := smallFolder(t, `"dual_chunk_attention_config": {"chunk_size": 32, "local_size": 4, "original_max_position_embeddings": 32}`)
	if got := mustOpen(t, dir).Context; got != 32 {
		t.Errorf("the context is %d, want 32", got)
	}
}

const gemmaText = `"num_hidden_layers": 2, "hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4,
	"num_key_value_heads": 2, "head_dim": 8, "vocab_size": 331, "rope_scaling": {"rope_type": "linear", "factor": 8}`

// gemmaFolder writes the small model as a Gemma 3, with prefix for "model." in its tensors' names.
func gemmaFolder(t *testing.T, config, prefix string, extra ...string) string {
	t.Helper()
	dir := checkpointtest.WriteFolder(t, small)
	var tensors []safetensorstest.Tensor
	for i, w := range smallWeights(t, gemma3, 2, 0) {
		name := prefix + strings.TrimPrefix(w.Folder, "model.")
		tensors = append(tensors, safetensorstest.Tensor{Name: name, DType: "F32", Shape: []int{w.Rows, w.Cols}, Data: numbered(w, i)})
	}
	for _, name := range extra {
		tensors = append(tensors, safetensorstest.Tensor{Name: name, DType: "I64", Shape: []int{0}})
	}
	modelfiletest.Write(t, dir, safetensors.SingleName, safetensorstest.Bytes(tensors...))
	modelfiletest.Write(t, dir, "config.json", []byte(config))
	return dir
}

func TestGemma3BesideAVisionTower(t *testing.T) {
	nested := func(outer, inner string) string {
		return fmt.Sprintf(`{"model_type": "gemma3", "architectures": ["Gemma3ForConditionalGeneration"], "mm_tokens_per_image": 256, %s
			"vision_config": {"hidden_size": 1152}, "text_config": {"model_type": "gemma3_text", %s}}`, outer, inner)
	}
	plain := mustOpen(t, gemmaFolder(t, `{"model_type": "gemma3_text", `+gemmaText+`}`, "model."))
	for prefix, outer := range map[string]string{"language_model.model.": "", "model.language_model.": "model."} {
		dir := gemmaFolder(t, nested("", gemmaText), prefix, outer+"vision_tower.vision_model.position_ids", outer+"multi_modal_projector.a")
		checkSameModel(t, mustOpen(t, dir), plain)
	}
	for want, config := range map[string]string{
		`"gptq"`:                    nested(`"quantization_config": {"quant_method": "gptq"},`, gemmaText),
		`"logit_scale"`:             nested("", gemmaText+`, "logit_scale": 2`),
		`language model of "llama"`: nested("", gemmaText+`, "model_type": "llama"`),
	} {
		modelfiletest.WantError(t, checkConfig(gemmaFolder(t, config, "model.")), want)
	}

	// As the 4B's config has it.
	m, err := ReadConfig(gemmaFolder(t, nested("", `"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34, "sliding_window": 1024`), "model."))
	if err != nil {
		t.Fatal(err)
	}
	p := (&opened{Model: m}).attention(0)
	if got := []int{p.Heads, p.KVHeads, p.HeadDim, m.Vocab, m.Context, int(1 / p.Scale)}; !slices.Equal(got, []int{8, 4, 256, 262208, 131072, 16}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnAddedTokenPastTheEmbedding(t *testing.T) {
	const extra = "<image_soft_token>"
	for template, sound := range map[string]bool{"": true, "{{ '" + extra + "' }}": false} {
		f := smallGGUF(t, keys{"tokenizer.chat_template": template})
		f.Metadata["tokenizer.ggml.tokens"] = append(f.Metadata["tokenizer.ggml.tokens"].([]string), extra)
		f.Metadata["tokenizer.ggml.scores"] = append(f.Metadata["tokenizer.ggml.scores"].([]float32), 0)
		f.Metadata["tokenizer.ggml.token_type"] = append(f.Metadata["tokenizer.ggml.token_type"].([]int32), 4)
		config, err := json.Marshal(keys{"chat_template": template, "added_tokens_decoder": keys{"331": keys{"content": extra, "special": true}}})
		if err != nil {
			t.Fatal(err)
		}
		dir := checkpointtest.WriteFolder(t, small)
		modelfiletest.Write(t, dir, "tokenizer_config.json", config)
		for _, path := range []string{gguftest.Write(t, f), dir} {
			tok, err := mustOpen(t, path).Tokenizer()
			if !sound {
				modelfiletest.WantError(t, err, "332 tokens and the embedding only 331")
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			ids := tok.Encode(extra, tokenizer.Options{BOS: true, Special: true})
			if tok.Size() != checkpointtest.Vocab || tok.Decode(ids) != extra {
				t.Errorf("%s has %d tokens, and gives %v", path, tok.Size(), ids)
			}
		}
	}
}
