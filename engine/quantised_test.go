package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

// Each of these files must give the logits of one that holds the same numbers as floats.

func checkSameLogits(t *testing.T, plain, quantised string) {
	t.Helper()
	tokens := randomTokens(20)
	want := referenceLogits(t, plain, tokens, 1)
	for _, n := range []int{1, 3} {
		onRanks(t, n, quantised, Options{KVType: "f32"}, func(ctx context.Context, m *Model) error {
			return checkLogits(ctx, m, tokens, []feed{{19, 19}, {1, 1}}, want, float32Error)
		})
	}
}

func TestAFolderInFP8MatchesItsFloats(t *testing.T) {
	const tile = 128
	const config = `{"model_type": "llama", "vocab_size": 331, "hidden_size": 256, "intermediate_size": 384, "num_attention_heads": 4, "num_hidden_layers": 1`
	plain := modelstest.WriteFolder(t, config+`}`, 0)
	quantised := modelstest.WriteFolder(t, config+`, "quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}}`, 0)
	model, rng := must(models.ReadConfig(plain))(t), rand.New(rand.NewPCG(1, 1))
	var floats, bytes []safetensorstest.Tensor
	for d := range model.Tensors() {
		weights, codes := make([]float32, d.Rows*d.Cols), make([]byte, d.Rows*d.Cols)
		scales := make([]float32, (d.Rows+tile-1)/tile*d.Cols/tile)
		for i := range scales {
			scales[i] = (0.5 + rng.Float32()) / 32
		}
		for i := range weights {
			sign, exponent, mantissa := rng.IntN(2), 5+rng.IntN(4), rng.IntN(8)
			codes[i] = byte(sign<<7 | exponent<<3 | mantissa)
			weights[i] = float32(math.Ldexp(float64((1-2*sign)*(8+mantissa)), exponent-10)) * scales[i/d.Cols/tile*d.Cols/tile+i%d.Cols/tile]
		}
		tensor := safetensorstest.Tensor{Name: d.Folder, DType: "F32", Shape: []int{d.Rows, d.Cols}, Data: offheap.As[byte](weights)}
		floats = append(floats, tensor)
		if strings.Contains(d.Folder, "_proj") {
			tensor.DType, tensor.Data = "F8_E4M3", codes
			bytes = append(bytes, safetensorstest.Tensor{Name: d.Folder + "_scale_inv", DType: "F32", Shape: []int{d.Rows / tile, d.Cols / tile}, Data: offheap.As[byte](scales)})
		}
		bytes = append(bytes, tensor)
	}
	modelfiletest.Write(t, plain, "model.safetensors", safetensorstest.Bytes(floats...))
	modelfiletest.Write(t, quantised, "model.safetensors", safetensorstest.Bytes(bytes...))
	checkSameLogits(t, plain, quantised)
}

// GGUF keeps such a scale beside each matrix of NVFP4.
func TestScalesBesideMatricesAreApplied(t *testing.T) {
	spec := checkpointtest.Spec{Width: 64, FeedForward: 48, Experts: 3}
	scaled := must(checkpointtest.GGUF(spec))(t)
	for i, tensor := range scaled.Tensors {
		if len(tensor.Shape) < 2 {
			continue
		}
		scale, weights := []float32{float32(int(2) << (i % 3))}, offheap.As[float32](tensor.Data)
		for j := range weights {
			weights[j] /= scale[0]
		}
		for _, suffix := range []string{"scale", "input_scale"} {
			name := strings.TrimSuffix(tensor.Name, "weight") + suffix
			scaled.Tensors = append(scaled.Tensors, gguftest.Tensor{Name: name, Type: dtype.F32, Shape: []int{1}, Data: offheap.As[byte](scale)})
		}
	}
	checkSameLogits(t, checkpointtest.WriteGGUF(t, spec), gguftest.Write(t, scaled))
}
