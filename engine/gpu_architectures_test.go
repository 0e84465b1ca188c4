//go:build gpu

package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/test/gputest"
)

// A kin is how an architecture's GGUF file differs from a Llama's.
type kin struct {
	experts  int
	metadata map[string]any
	vectors  map[string]int      // that each layer adds, with their lengths
	fused    map[string][]string // matrices that are stored as one
}

func (k kin) write(t *testing.T, name string, spec checkpointtest.Spec) string {
	spec.Experts = k.experts
	f, err := checkpointtest.GGUF(spec)
	gputest.Check(t, err)
	for key, value := range maps.Clone(f.Metadata) {
		if rest, ok := strings.CutPrefix(key, "llama."); ok {
			f.Metadata[name+"."+rest] = value
		}
	}
	f.Metadata["general.architecture"] = name
	for key, value := range k.metadata {
		f.Metadata[name+"."+key] = value
	}
	random := rand.New(rand.NewPCG(1, 2))
	for layer := range spec.Layers {
		prefix := fmt.Sprintf("blk.%d.", layer)
		for _, vector := range slices.Sorted(maps.Keys(k.vectors)) {
			data := make([]byte, 0, 4*k.vectors[vector])
			for range k.vectors[vector] {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(0.5+random.Float32()))
			}
			f.Tensors = append(f.Tensors, gguftest.Tensor{Name: prefix + vector, Type: dtype.F32, Shape: []int{k.vectors[vector]}, Data: data})
		}
		for whole, parts := range k.fused {
			joined := gguftest.Tensor{Name: prefix + whole + ".weight", Type: dtype.F32, Shape: []int{spec.Width, 0}}
			for _, part := range parts {
				i := slices.IndexFunc(f.Tensors, func(t gguftest.Tensor) bool { return t.Name == prefix+part+".weight" })
				joined.Shape[1], joined.Data = joined.Shape[1]+f.Tensors[i].Shape[1], append(joined.Data, f.Tensors[i].Data...)
				f.Tensors = slices.Delete(f.Tensors, i, i+1)
			}
			f.Tensors = append(f.Tensors, joined)
		}
	}
	path := filepath.Join(t.TempDir(), name+".gguf")
	gputest.Check(t, os.WriteFile(path, f.Bytes(), 0o600))
	return path
}

func logitsOnCPU(t *testing.T, path string, tokens []int32) (rows [][]float64) {
	logits := make([]float32, len(tokens)*checkpointtest.Vocab)
	onRanks(t, 1, path, Options{Device: "cpu"}, func(ctx context.Context, m *Model) error {
		s := m.scheduler.Begin(ctx)
		defer s.End()
		return s.Extend(tokens, logits)
	})
	for row := range slices.Chunk(logits, checkpointtest.Vocab) {
		wide := make([]float64, len(row))
		for i, logit := range row {
			wide[i] = float64(logit)
		}
		rows = append(rows, wide)
	}
	return rows
}

// The feeds pass the windows, and repeat a step until it is a graph.
func TestArchitecturesOnGPUsMatchTheCPU(t *testing.T) {
	const width, head = 32, 16
	spec := checkpointtest.Spec{Layers: 2, Width: width, Heads: 4, KVHeads: 2, HeadDim: head, FeedForward: 48}
	headNorms := map[string]int{"attn_q_norm.weight": head, "attn_k_norm.weight": head}
	postNorms := map[string]int{"post_attention_norm.weight": width, "post_ffw_norm.weight": width}
	allNorms := maps.Clone(headNorms)
	maps.Copy(allNorms, postNorms)
	for name, k := range map[string]kin{
		"qwen2":    {vectors: map[string]int{"attn_q.bias": 4 * head, "attn_k.bias": 2 * head, "attn_v.bias": 2 * head}},
		"qwen3":    {vectors: headNorms, metadata: map[string]any{"rope.scaling.type": "yarn", "rope.scaling.factor": float32(4)}},
		"qwen3moe": {vectors: headNorms, experts: 5, metadata: map[string]any{"expert_used_count": uint32(3)}},
		"gemma2": {vectors: postNorms, metadata: map[string]any{
			"attention.sliding_window": uint32(5), "attn_logit_softcapping": float32(2), "final_logit_softcapping": float32(3),
		}},
		"gemma3": {vectors: allNorms, metadata: map[string]any{
			"attention.sliding_window": uint32(5), "attention.sliding_window_pattern": uint32(2), "rope.freq_base": float32(1e6),
		}},
		"phi3": {
			fused:    map[string][]string{"attn_qkv": {"attn_q", "attn_k", "attn_v"}, "ffn_up": {"ffn_gate", "ffn_up"}},
			metadata: map[string]any{"rope.dimension_count": uint32(12), "attention.sliding_window": uint32(7)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, tokens := k.write(t, name, spec), randomTokens(17)
			want := logitsOnCPU(t, path, tokens)
			for _, devices := range []string{"g", "gc"} {
				onDevices(t, devices, path, Options{Split: "tensor"}, nil, func(ctx context.Context, m *Model) error {
					return checkLogits(ctx, m, tokens, []feed{{10, 2}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}, want, float32Error)
				})
			}
		})
	}
}
