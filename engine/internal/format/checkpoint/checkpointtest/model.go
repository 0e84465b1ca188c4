// Package checkpointtest makes tiny Llama models with seeded random weights,
// so that tests need no outside data.
package checkpointtest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
)

// Spec describes a model. Zero sizes take defaults that suit every type. One
// Spec gives the same model, with the same logits, in both formats.
type Spec struct {
	Layers, Width, FeedForward int        // 2, 256 and 768
	Heads, KVHeads             int        // 8, and 4 if Heads is zero too, else Heads
	HeadDim                    int        // Width over Heads
	Context                    int        // 256
	Experts                    int        // if set, a Mixtral, whose tokens go to two of them
	Type                       dtype.Type // of the matrices; norms are F32
	Tied                       bool       // the embedding is also the output matrix
	Seed                       uint64
}

const (
	normEps  = 1e-5
	ropeBase = 10000.0
)

// WriteGGUF saves the model in a temporary folder of the test, and returns the
// file's path.
func WriteGGUF(t testing.TB, spec Spec) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := SaveGGUF(path, spec); err != nil {
		t.Fatal(err)
	}
	return path
}

// WriteFolder saves the model as a temporary Hugging Face folder of the test,
// and returns its path.
func WriteFolder(t testing.TB, spec Spec) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "tiny")
	if err := SaveFolder(dir, spec); err != nil {
		t.Fatal(err)
	}
	return dir
}

func (s Spec) withDefaults() (Spec, error) {
	s.Layers, s.Width, s.FeedForward = cmp.Or(s.Layers, 2), cmp.Or(s.Width, 256), cmp.Or(s.FeedForward, 768)
	s.Heads, s.KVHeads, s.Context = cmp.Or(s.Heads, 8), cmp.Or(s.KVHeads, s.Heads, 4), cmp.Or(s.Context, 256)
	s.HeadDim = cmp.Or(s.HeadDim, s.Width/s.Heads)
	switch {
	case min(s.Layers, s.Width, s.FeedForward, s.Heads, s.KVHeads, s.HeadDim, s.Context) < 1:
		return s, fmt.Errorf("%+v has a size below 1", s)
	case !s.Type.Supported():
		return s, fmt.Errorf("%v is not supported", s.Type)
	case s.Width%s.Type.BlockSize() != 0 || s.FeedForward%s.Type.BlockSize() != 0 || s.Heads*s.HeadDim%s.Type.BlockSize() != 0:
		return s, fmt.Errorf("%v needs widths that are multiples of %d, not %d, %d and %d", s.Type, s.Type.BlockSize(), s.Width, s.FeedForward, s.Heads*s.HeadDim)
	case s.HeadDim%2 != 0 || s.Heads%s.KVHeads != 0:
		return s, fmt.Errorf("%d heads of %d must be even in size and share %d key-value heads evenly", s.Heads, s.HeadDim, s.KVHeads)
	}
	return s, nil
}

// tensor is laid out as in GGUF.
type tensor struct {
	ggufName, folderName string
	encoding             dtype.Type
	shape                []int // the length of a row comes last
	data                 []byte
	rotated              bool // RoPE turns its outputs, so the formats order its rows differently
}

func (s Spec) tensors() []tensor {
	rng := rand.New(rand.NewPCG(s.Seed, 0))
	var all []tensor
	matrix := func(ggufName, folderName string, rows, cols int, rotated bool) {
		data := dtypetest.Random(s.Type, rng, rows*cols)
		all = append(all, tensor{ggufName + ".weight", folderName + ".weight", s.Type, []int{rows, cols}, data, rotated})
	}
	norm := func(ggufName, folderName string) {
		var data []byte
		for range s.Width {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(0.5+rng.Float32()))
		}
		all = append(all, tensor{ggufName + ".weight", folderName + ".weight", dtype.F32, []int{s.Width}, data, false})
	}

	queries, keys := s.Heads*s.HeadDim, s.KVHeads*s.HeadDim
	matrix("token_embd", "model.embed_tokens", Vocab, s.Width, false)
	for layer := range s.Layers {
		g, f := fmt.Sprintf("blk.%d.", layer), fmt.Sprintf("model.layers.%d.", layer)
		norm(g+"attn_norm", f+"input_layernorm")
		matrix(g+"attn_q", f+"self_attn.q_proj", queries, s.Width, true)
		matrix(g+"attn_k", f+"self_attn.k_proj", keys, s.Width, true)
		matrix(g+"attn_v", f+"self_attn.v_proj", keys, s.Width, false)
		matrix(g+"attn_output", f+"self_attn.o_proj", s.Width, queries, false)
		norm(g+"ffn_norm", f+"post_attention_layernorm")
		if s.Experts > 0 {
			matrix(g+"ffn_gate_inp", f+"block_sparse_moe.gate", s.Experts, s.Width, false)
			for e := range s.Experts {
				expert := fmt.Sprintf("%sblock_sparse_moe.experts.%d.", f, e)
				matrix(fmt.Sprint(g, "ffn_gate.", e), expert+"w1", s.FeedForward, s.Width, false)
				matrix(fmt.Sprint(g, "ffn_up.", e), expert+"w3", s.FeedForward, s.Width, false)
				matrix(fmt.Sprint(g, "ffn_down.", e), expert+"w2", s.Width, s.FeedForward, false)
			}
			continue
		}
		matrix(g+"ffn_gate", f+"mlp.gate_proj", s.FeedForward, s.Width, false)
		matrix(g+"ffn_up", f+"mlp.up_proj", s.FeedForward, s.Width, false)
		matrix(g+"ffn_down", f+"mlp.down_proj", s.Width, s.FeedForward, false)
	}
	norm("output_norm", "model.norm")
	if !s.Tied {
		matrix("output", "lm_head", Vocab, s.Width, false)
	}
	return all
}
