package engine

import (
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/nn"
)

// reference is a Llama in float64, one token at a time, with no kernels,
// batches, pages or ranks.
type reference struct {
	*nn.Model
	nn.Attention
	experts      nn.Experts
	block        int
	weights      map[string][]float32
	keys, values [][][]float64 // by layer and position
}

// referenceLogits returns the logits after each token. If block is above 1,
// matrices see their input rounded to 8 bits in blocks of that size.
func referenceLogits(t *testing.T, path string, tokens []int32, block int) (logits [][]float64) {
	t.Helper()
	file, model, err := models.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r := reference{Model: model, Attention: model.Layers[0][0].(nn.Residual)[1].(nn.Attention), block: block, weights: map[string][]float32{}}
	r.experts, _ = model.Layers[0][1].(nn.Residual)[1].(nn.Experts)
	r.keys, r.values = make([][][]float64, len(r.Layers)), make([][][]float64, len(r.Layers))
	for _, tensor := range file.Tensors() {
		stored, err := io.ReadAll(io.NewSectionReader(tensor.Data, 0, tensor.Data.Size()))
		if err != nil {
			t.Fatal(err)
		}
		r.weights[tensor.Name] = make([]float32, tensor.Rows*tensor.Cols)
		dtype.Decode(tensor.Type, r.weights[tensor.Name], stored)
	}
	if !file.Has("output.weight") {
		r.weights["output.weight"] = r.weights["token_embd.weight"]
	}
	for position, id := range tokens {
		logits = append(logits, r.forward(id, position))
	}
	return logits
}

func (r *reference) forward(id int32, position int) []float64 {
	x := make([]float64, r.Width)
	for i := range x {
		x[i] = float64(r.weights["token_embd.weight"][int(id)*r.Width+i])
	}
	for l := range r.Layers {
		layer := fmt.Sprintf("blk.%d.", l)
		h := r.norm(layer+"attn_norm", x)
		r.keys[l] = append(r.keys[l], r.rotate(r.multiply(layer+"attn_k", h), position))
		r.values[l] = append(r.values[l], r.multiply(layer+"attn_v", h))
		mixed := r.attend(r.rotate(r.multiply(layer+"attn_q", h), position), r.keys[l], r.values[l])
		for i, v := range r.multiply(layer+"attn_output", mixed) {
			x[i] += v
		}
		h = r.norm(layer+"ffn_norm", x)
		for suffix, weight := range r.route(layer, h) {
			hidden := r.multiply(layer+"ffn_up"+suffix, h)
			for i, g := range r.multiply(layer+"ffn_gate"+suffix, h) {
				hidden[i] *= g / (1 + math.Exp(-g))
			}
			for i, v := range r.multiply(layer+"ffn_down"+suffix, hidden) {
				x[i] += weight * v
			}
		}
	}
	return r.multiply("output", r.norm("output_norm", x))
}

// route returns the weight of each feed-forward network that a token goes to.
func (r *reference) route(layer string, h []float64) map[string]float64 {
	if r.experts.Count == 0 {
		return map[string]float64{"": 1}
	}
	scores := r.multiply(layer+"ffn_gate_inp", h)
	best, weights := slices.Sorted(slices.Values(scores))[r.experts.Count-r.experts.Active:], map[string]float64{}
	for _, score := range best {
		total := 0.0
		for _, other := range best {
			total += math.Exp(other - score)
		}
		weights[fmt.Sprint(".", slices.Index(scores, score))] = 1 / total
	}
	return weights
}

func (r *reference) multiply(name string, x []float64) []float64 {
	if r.block > 1 {
		x = slices.Clone(x)
		for block := range slices.Chunk(x, r.block) {
			step := max(slices.Max(block), -slices.Min(block)) / 127
			for i := range block {
				block[i] = math.Round(block[i]/step) * step
			}
		}
	}
	w := r.weights[name+".weight"]
	y := make([]float64, len(w)/len(x))
	for row := range y {
		sum := 0.0
		for col, weight := range w[row*len(x):][:len(x)] {
			sum += float64(weight) * x[col]
		}
		y[row] = sum
	}
	return y
}

func (r *reference) norm(name string, x []float64) []float64 {
	mean := float64(r.Output.Norm.Epsilon)
	for _, v := range x {
		mean += v * v / float64(len(x))
	}
	y := make([]float64, len(x))
	for i, w := range r.weights[name+".weight"] {
		y[i] = x[i] / math.Sqrt(mean) * float64(w)
	}
	return y
}

func (r *reference) rotate(x []float64, position int) []float64 {
	for head := 0; head < len(x); head += r.HeadDim {
		for i, freq := range r.Rope.Freqs {
			a, b := head+2*i, head+2*i+1
			if r.Rope.Halves {
				a, b = head+i, head+i+r.HeadDim/2
			}
			sin, cos := math.Sincos(float64(position) * freq)
			x[a], x[b] = x[a]*cos-x[b]*sin, x[a]*sin+x[b]*cos
		}
	}
	return x
}

func (r *reference) attend(q []float64, keys, values [][]float64) []float64 {
	if old := len(keys) - r.Window; r.Window > 0 && old > 0 {
		keys, values = keys[old:], values[old:]
	}
	dim, mixed := r.HeadDim, make([]float64, len(q))
	for head := range r.Heads {
		shared, out, total := head/(r.Heads/r.KVHeads)*dim, mixed[head*dim:][:dim], 0.0
		for position, key := range keys {
			score := 0.0
			for i := range dim {
				score += q[head*dim+i] * key[shared+i]
			}
			weight := math.Exp(score / math.Sqrt(float64(dim)))
			total += weight
			for i := range out {
				out[i] += weight * values[position][shared+i]
			}
		}
		for i := range out {
			out[i] /= total
		}
	}
	return mixed
}
