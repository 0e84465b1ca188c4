package models

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/nn"
)

type keys = map[string]any

// smallGGUF returns the small model with some keys set, or deleted if nil.
func smallGGUF(t *testing.T, changes keys, extra ...gguftest.Tensor) gguftest.File {
	t.Helper()
	f, err := checkpointtest.GGUF(small)
	if err != nil {
		t.Fatal(err)
	}
	maps.Copy(f.Metadata, changes)
	maps.DeleteFunc(f.Metadata, func(_ string, value any) bool { return value == nil })
	f.Tensors = append(f.Tensors, extra...)
	return f
}

// vector holds halves, given by their high bytes.
func vector(name string, highBytes ...byte) gguftest.Tensor {
	t := gguftest.Tensor{Name: name, Type: dtype.F16, Shape: []int{len(highBytes)}}
	for _, b := range highBytes {
		t.Data = append(t.Data, 0, b)
	}
	return t
}

func TestGGUFRope(t *testing.T) {
	const one, two, eight = 0x3c, 0x40, 0x48
	for name, c := range map[string]struct {
		file gguftest.File
		want []float64
	}{
		"no base":    {smallGGUF(t, keys{"llama.rope.freq_base": nil}), []float64{1, 0.1, 0.01, 0.001}},
		"base":       {smallGGUF(t, keys{"llama.rope.freq_base": float32(16)}), []float64{1, 0.5, 0.25, 0.125}},
		"linear":     {smallGGUF(t, keys{"llama.rope.scaling.factor": float32(2)}), []float64{0.5, 0.05, 0.005, 0.0005}},
		"old linear": {smallGGUF(t, keys{"llama.rope.scale_linear": float32(2)}), []float64{0.5, 0.05, 0.005, 0.0005}},
		"none":       {smallGGUF(t, keys{"llama.rope.scaling.type": "none", "llama.rope.scaling.factor": float32(2)}), []float64{1, 0.1, 0.01, 0.001}},
		"Llama 3":    {smallGGUF(t, nil, vector("rope_freqs.weight", one, one, two, eight)), []float64{1, 0.1, 0.005, 0.000125}},
	} {
		t.Run(name, func(t *testing.T) { checkFreqs(t, mustOpen(t, gguftest.Write(t, c.file)).attention(0).Rope, c.want...) })
	}
}

func TestGGUFMetadataIsRefused(t *testing.T) {
	for _, c := range []struct {
		key   string
		value any
		want  string
	}{
		{"general.architecture", "mamba\n", `architecture "mamba\n"`},
		{"general.architecture", nil, "general.architecture is missing"},
		{"general.type", "adapter", "LoRA"},
		{"llama.expert_count", uint32(8), "expert_used_count is 0"},
		{"llama.attention.causal", false, "both directions"},
		{"llama.rope.scaling.type", "dynamic", `"dynamic" RoPE`},
		{"llama.rope.scaling.attn_factor", float32(-1), "attention factor"},
		{"llama.rope.scaling.factor", float32(-1), "factor is -1"},
		{"llama.rope.dimension_count", uint32(4), "4 of a head's 8"},
		{"llama.rope.freq_base", float32(0), "base is 0"},
		{"llama.attention.value_length", uint32(16), "values of 16"},
		{"llama.block_count", nil, "llama.block_count is missing"},
		{"llama.block_count", uint32(math.MaxUint32), "block_count is 4294967295"},
		{"llama.block_count", uint32(3), "blk.2.attn_norm.weight is missing"},
		{"llama.block_count", uint32(1), `"blk.1.attn_k.weight" beyond`},
		{"llama.embedding_length", uint32(8192), "token_embd.weight has shape [331 32]"},
		{"llama.feed_forward_length", uint32(1 << 24), "ffn_gate.weight has shape [64 32]"},
		{"llama.feed_forward_length", []float32{64, 64}, "not an integer"},
		{"llama.attention.head_count", uint32(0), "head_count is 0"},
		{"llama.attention.head_count_kv", uint32(0), "head_count_kv is 0"},
		{"llama.attention.head_count_kv", uint32(3), "cannot share"},
		{"llama.attention.head_count_kv", nil, "attn_k.weight has shape [16 32]"},
		{"llama.attention.key_length", uint32(7), "even"},
		{"llama.attention.key_length", uint64(1 << 62), "key_length is 4611686018427387904"},
		{"llama.context_length", int32(-1), "context_length is -1"},
		{"llama.attention.layer_norm_rms_epsilon", float32(math.NaN()), "epsilon is NaN"},
	} {
		path := gguftest.Write(t, smallGGUF(t, keys{c.key: c.value}))
		_, err := open(path)
		modelfiletest.WantError(t, err, path, c.want)
	}
}

func TestTooManyActiveExpertsAreRefused(t *testing.T) {
	_, err := open(gguftest.Write(t, smallGGUF(t, keys{"llama.expert_count": uint32(9999), "llama.expert_used_count": uint32(9999)})))
	modelfiletest.WantError(t, err, "expert_used_count is 9999, outside 1 to 256")
}

func TestGGUFTensorsAreRefused(t *testing.T) {
	for want, extra := range map[string]gguftest.Tensor{
		`bias "blk.0.attn_q.bias"`:           vector("blk.0.attn_q.bias", 0),
		`"blk.0.attn_q_norm.weight" beyond`:  vector("blk.0.attn_q_norm.weight", 0),
		"rope_freqs.weight has shape [1]":    vector("rope_freqs.weight", 0),
		"factor is 0":                        vector("rope_freqs.weight", 0, 0, 0, 0),
		`"a_exps.weight" beyond`:             {Name: "a_exps.weight", Type: dtype.F16, Shape: []int{2, 2, 0}},
		"Q8_K, which is not supported":       {Name: "a", Type: 15, Shape: []int{256}},
		"type 9999, which is not supported;": {Name: "a", Type: 9999, Shape: []int{256}},
	} {
		_, err := open(gguftest.Write(t, smallGGUF(t, nil, extra)))
		modelfiletest.WantError(t, err, want)
	}
}

func TestAVocabularyAloneOnlyTokenizes(t *testing.T) {
	f := smallGGUF(t, keys{"general.architecture": "mamba"})
	f.Tensors = nil
	path := gguftest.Write(t, f)
	_, err := open(path)
	modelfiletest.WantError(t, err, "no weights")
	if tok, err := checkpoint.OpenTokenizer(path); err != nil || tok.Size() != checkpointtest.Vocab {
		t.Errorf("the tokenizer is missing or incomplete: %v", err)
	}
}

func TestTokensPastTheEmbeddingAreRefused(t *testing.T) {
	f := smallGGUF(t, nil)
	f.Tensors = slices.DeleteFunc(f.Tensors, func(t gguftest.Tensor) bool { return t.Name == nn.OutputName.GGUF })
	f.Tensors[0].Shape[1] = 300
	_, err := mustOpen(t, gguftest.Write(t, f)).Tokenizer()
	modelfiletest.WantError(t, err, "331 tokens and the embedding only 300")
}
