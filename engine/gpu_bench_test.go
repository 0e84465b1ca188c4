//go:build gpu

package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
)

// writeQ4KM saves a model whose layers all have the same random weights. As in
// Q4_K_M, the output and half of the value and down matrices are Q6_K.
func writeQ4KM(b *testing.B, spec checkpointtest.Spec, vocab int) string {
	layers := spec.Layers
	spec.Layers, spec.Type, spec.Context = 1, dtype.Q4_K, 4096
	f, err := checkpointtest.GGUF(spec)
	gputest.Check(b, err)
	f.Metadata["llama.block_count"] = uint32(layers)
	random, first := rand.New(rand.NewPCG(1, 2)), f.Tensors
	f.Tensors = nil
	for _, t := range first {
		if t.Name == "token_embd.weight" || t.Name == "output.weight" {
			t.Shape, t.Type = []int{spec.Width, vocab}, dtype.Q6_K
			t.Data = dtypetest.Random(t.Type, random, spec.Width*vocab)
		}
		part, inLayer := strings.CutPrefix(t.Name, "blk.0.")
		if !inLayer {
			f.Tensors = append(f.Tensors, t)
			continue
		}
		for layer := range layers {
			if layer == layers/2 && (part == "attn_v.weight" || part == "ffn_down.weight") {
				t.Type, t.Data = dtype.Q6_K, dtypetest.Random(dtype.Q6_K, random, t.Shape[0]*t.Shape[1])
			}
			t.Name = fmt.Sprintf("blk.%d.%s", layer, part)
			f.Tensors = append(f.Tensors, t)
		}
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "model.gguf"))
	gputest.Check(b, err)
	gputest.Check(b, errors.Join(f.Encode(file), file.Close()))
	return file.Name()
}

// bandwidth returns the best bytes a second, read and written, of a copy in a GPU.
func bandwidth(b *testing.B, d *cuda.Device, bytes int) (best float64) {
	v, err := cuda.Alloc[byte](d, 2*bytes)
	gputest.Check(b, err)
	for range 10 {
		start := time.Now()
		gputest.Check(b, cuda.Copy(b.Context(), v.Slice(0, bytes), v.Slice(bytes, 2*bytes)))
		best = max(best, 2*float64(bytes)/time.Since(start).Seconds())
	}
	gputest.Check(b, d.Free(v))
	return best
}

// BenchmarkGPUModel uses llama-bench's method, at the shape of Mistral-7B if the
// GPU has 12 GiB, and else of TinyLlama-1.1B. The double gets a token model.
func BenchmarkGPUModel(b *testing.B) {
	d := gputest.Open(b, 0)
	spec, vocab, prompt, decode := checkpointtest.Spec{Layers: 32, Width: 4096, Heads: 32, KVHeads: 8, FeedForward: 14336}, 32000, 512, 128
	if gputest.OnDouble() {
		spec, vocab, prompt, decode = checkpointtest.Spec{Layers: 2, Width: 256, FeedForward: 256}, 400, 4, 2
	} else if d.Info().MemoryBytes < 12<<30 {
		spec = checkpointtest.Spec{Layers: 22, Width: 2048, Heads: 32, KVHeads: 4, FeedForward: 5632}
	}
	path, peak := writeQ4KM(b, spec, vocab), bandwidth(b, d, min(prompt<<20, int(d.Info().MemoryBytes/16)))
	rankstest.Run(b, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		m, err := Load(ctx, c, path, &Options{Device: "cuda", Context: prompt})
		if err != nil {
			return err
		}
		rate := func(tokens, batch int) float64 {
			var total time.Duration
			for run := range b.N + 1 { // the first warms up
				took, failure := m.Measure(ctx, 0, tokens, batch)
				err = errors.Join(err, failure)
				if run > 0 {
					total += took
				}
			}
			return float64(b.N*tokens) / total.Seconds()
		}
		decoded, weights := rate(decode, 1), float64(m.Info().WeightBytes)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(weights/1e9, "GB-of-weights")
		b.ReportMetric(rate(prompt, prompt), "prompt-tokens/s")
		b.ReportMetric(decoded, "decode-tokens/s")
		b.ReportMetric(peak/1e9, "copy-GB/s")
		b.ReportMetric(100*decoded*weights/peak, "%-of-bandwidth")
		return errors.Join(err, m.Close(ctx))
	})
}
