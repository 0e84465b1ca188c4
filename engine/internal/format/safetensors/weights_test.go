package safetensors

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
)

const fp8Config = `{"quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}`

func compressed(format, weights string) string {
	return `{"quant_method": "compressed-tensors", "format": "` + format + `", "sparsity_config": {}, "transform_config": {},
		"config_groups": {"group_0": {"targets": ["Linear"], "weights": {"symmetric": true, ` + weights + `}}}}`
}

// random returns a tensor of finite numbers.
func random(name, dType string, shape ...int) safetensorstest.Tensor {
	rng := rand.New(rand.NewPCG(uint64(len(name)), uint64(product(shape))))
	t := safetensorstest.Tensor{Name: name, DType: dType, Shape: append([]int{}, shape...), Data: make([]byte, product(shape))}
	if encoding, ok := types[dType]; ok {
		t.Data = dtypetest.Random(encoding, rng, product(shape))
		return t
	}
	for i := range t.Data {
		t.Data[i] = byte(rng.Uint32())
		if strings.Contains(name, "scale") {
			t.Data[i] = 115 + t.Data[i]%16
		} else if dType == "F8_E4M3" && t.Data[i]&0x7f == dtype.E4M3NaN {
			t.Data[i]--
		}
	}
	return t
}

// A form is one way to store a quantised weight.
type form struct {
	values, scales safetensorstest.Tensor
	name           string
	shape          []int
	tile           [2]int
}

func fp8(name, suffix, scaleType string, shape, grid []int, tile [2]int) form {
	return form{random(name, "F8_E4M3", shape...), random(name+suffix, scaleType, grid...), name, shape, tile}
}

var forms = []form{
	fp8("tiles.weight", "_scale_inv", "BF16", []int{256, 384}, []int{2, 3}, [2]int{128, 128}),
	fp8("ragged.weight", "_scale_inv", "F32", []int{130, 192}, []int{2, 2}, [2]int{128, 128}),
	fp8("experts.down_proj", "_scale_inv", "F8_E8M0", []int{3, 256, 512}, []int{3, 2, 4}, [2]int{128, 128}),
	fp8("channels.weight", "_scale", "F16", []int{7, 320}, []int{7, 1}, [2]int{1, 320}),
	fp8("tensor.weight", "_scale", "F32", []int{130, 192}, nil, [2]int{130, 192}),
	{random("wq.weight", "F8_E4M3", 256, 128), random("wq.scale", "F8_E8M0", 2, 1), "wq.weight", []int{256, 128}, [2]int{128, 128}},
	{random("w1.weight", "I8", 5, 48), random("w1.scale", "F8_E8M0", 5, 3), "w1.weight", []int{5, 96}, [2]int{1, 32}},
	{random("packed.weight_packed", "U8", 5, 48), random("packed.weight_scale", "U8", 5, 3), "packed.weight", []int{5, 96}, [2]int{1, 32}},
	{random("up_proj_blocks", "U8", 2, 5, 3, 16), random("up_proj_scales", "U8", 2, 5, 3), "up_proj", []int{2, 5, 96}, [2]int{1, 32}},
}

func allForms() (tensors []safetensorstest.Tensor) {
	for _, f := range forms {
		tensors = append(tensors, f.scales, f.values)
	}
	return tensors
}

func openWeights(t *testing.T, config string, tensors ...safetensorstest.Tensor) ([]Weight, error) {
	t.Helper()
	q, err := ParseQuantisation([]byte(config))
	if err != nil {
		t.Fatal(err)
	}
	f, err := folder{SingleName: safetensorstest.Bytes(tensors...)}.open(t)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f.Weights(q, func(name string) bool { return strings.HasPrefix(name, "visual.") })
}

func readAll(t *testing.T, w Weight) (data []byte, values []float32) {
	t.Helper()
	data, values = make([]byte, w.Data.Size()), make([]float32, product(w.Shape))
	if _, err := w.Data.ReadAt(data, 0); err != nil {
		t.Fatal(err)
	}
	dtype.Decode(w.Type, values, data)
	return data, values
}

// weight returns weight i of a form, from the definition.
func (f form) weight(i int) float32 {
	rows, cols := f.shape[len(f.shape)-2], f.shape[len(f.shape)-1]
	down, across := (rows+f.tile[0]-1)/f.tile[0], (cols+f.tile[1]-1)/f.tile[1]
	format := scaleFormats[f.scales.DType]
	scale := format.widen(f.scales.Data[format.bytes*((i/cols/rows*down+i/cols%rows/f.tile[0])*across+i%cols/f.tile[1]):])
	if f.values.DType != "F8_E4M3" {
		return scale * float32(dtype.FP4Levels[f.values.Data[i/2]>>(i%2*4)&15]) / 2
	}
	return scale * dtype.E4M3ToFloat(f.values.Data[i])
}

func TestEachWeightMeetsItsScale(t *testing.T) {
	extras := []safetensorstest.Tensor{random("norm", "BF16", 8), random("tensor.input_scale", "F32"), random("visual.odd", "F8_E4M3", 3, 5)}
	weights, err := openWeights(t, fp8Config, append(allForms(), extras...)...)
	if err != nil || len(weights) != len(forms)+1 || weights[len(forms)].Type != dtype.BF16 {
		t.Fatalf("got %+v, %v", weights, err)
	}
	for i, f := range forms {
		w := weights[i]
		if w.Name != f.name || !slices.Equal(w.Shape, f.shape) || w.Transposed != (f.name == "up_proj") {
			t.Fatalf("got %+v, want %s of shape %v", w, f.name, f.shape)
		}
		_, values := readAll(t, w)
		for j, got := range values {
			if want := f.weight(j); got != want {
				t.Fatalf("%s: weight %d is %g, want %g", f.name, j, got, want)
			}
		}
	}
}

func TestPackedIntegersAreQ4_0(t *testing.T) {
	packed, scales := random("w.weight_packed", "U8", 3, 64), random("w.weight_scale", "F16", 3, 2)
	packed.DType, packed.Shape = "I32", []int{3, 16}
	shape := safetensorstest.Tensor{Name: "w.weight_shape", DType: "I32", Shape: []int{2}, Data: []byte{3, 0, 0, 0, 128, 0, 0, 0}}
	weights, err := openWeights(t, compressed("pack-quantized", `"type": "int", "num_bits": 4, "group_size": 64`), shape, scales, packed)
	if err != nil || len(weights) != 1 || weights[0].Name != "w.weight" || !slices.Equal(weights[0].Shape, []int{3, 128}) {
		t.Fatalf("got %+v, %v", weights, err)
	}
	_, values := readAll(t, weights[0])
	for i, got := range values {
		if want := (float32(packed.Data[i/2]>>(i%2*4)&15) - 8) * scaleFormats["F16"].widen(scales.Data[i/64*2:]); got != want {
			t.Fatalf("weight %d is %g, want %g", i, got, want)
		}
	}
}

func TestModelOptIsReadWithOrWithoutItsConfig(t *testing.T) {
	packed, scales, factor := random("w.weight", "U8", 3, 64), random("w.weight_scale", "F8_E4M3", 3, 8), random("w.weight_scale_2", "F32")
	others := []safetensorstest.Tensor{random("v.weight", "F8_E4M3", 2, 64), random("v.weight_scale", "F32"), random("v.input_scale", "F32")}
	for i := range scales.Data {
		scales.Data[i] -= 60 // clear of NaN and of the sign
	}
	for _, config := range []string{"null", `{"quant_method": "modelopt", "quant_algo": "MIXED_PRECISION"}`, fp8Config} {
		weights, err := openWeights(t, config, append(others, scales, packed, factor)...)
		if err != nil || len(weights) != 3 || weights[0].Type != dtype.FP8 || !slices.Equal(weights[1].Shape, []int{3, 128}) || weights[2].Name != factor.Name {
			t.Fatalf("got %+v, %v", weights, err)
		}
		_, values := readAll(t, weights[1])
		for i, got := range values {
			if want := dtype.E4M3ToFloat(scales.Data[i/16]) * float32(dtype.FP4Levels[packed.Data[i/2]>>(i%2*4)&15]) / 2; got != want {
				t.Fatalf("weight %d is %g, want %g", i, got, want)
			}
		}
	}
	for phrase, tensors := range map[string][]safetensorstest.Tensor{
		"has not one factor": {packed, scales, others[2]},
		`as "F32"`:           {packed, factor, random(scales.Name, "F32", 3, 8)},
		"scales of shape":    {packed, factor, random(scales.Name, "F8_E4M3", 3, 4)},
		"not the size":       {packed, factor, random(scales.Name, "F8_E4M3", 3, 9)},
	} {
		_, err := openWeights(t, "null", tensors...)
		modelfiletest.WantError(t, err, phrase)
	}
}

func TestAnyPartReadsAsInTheWhole(t *testing.T) {
	weights, err := openWeights(t, fp8Config, allForms()...)
	if err != nil {
		t.Fatal(err)
	}
	var readers sync.WaitGroup
	for _, w := range weights {
		whole, _ := readAll(t, w)
		for seed := range uint64(2) {
			readers.Go(func() {
				rng := rand.New(rand.NewPCG(seed, 1))
				for range 200 {
					at, part := rng.IntN(len(whole)), make([]byte, rng.IntN(1<<rng.IntN(12)))
					n, err := w.Data.ReadAt(part, int64(at))
					if n != min(len(part), len(whole)-at) || !bytes.Equal(part[:n], whole[at:][:n]) || (err == io.EOF) != (n < len(part)) {
						t.Errorf("%s: %d bytes at %d differ, or gave %d and %v", w.Name, len(part), at, n, err)
						return
					}
				}
			})
		}
	}
	readers.Wait()
}

func TestBadWeightsAreRefused(t *testing.T) {
	values, packed := random("w", "F8_E4M3", 4, 128), random("w_packed", "U8", 4, 32)
	short := values
	short.Data = short.Data[1:]
	for phrase, tensors := range map[string][]safetensorstest.Tensor{
		"has no scales":          {values},
		"scales of shape [3 1]":  {values, random("w_scale", "F32", 3, 1)},
		"scales of shape [4 4]":  {values, random("w_scale", "U8", 4, 4)},
		"scales of shape [0 1]":  {values, random("w_scale", "F32", 0, 1)},
		"scales of shape [4 1]":  {packed, random("w_scale", "U8", 4, 1)},
		`as "F8_E4M3"`:           {packed, random("w_scale", "F8_E4M3", 4, 4)},
		"not the size":           {short, random("w_scale", "F32")},
		"is empty":               {random("w", "F8_E4M3", 0, 64), random("w_scale", "F32")},
		"rows of 96":             {random("w", "F8_E4M3", 4, 96), random("w_scale", "F32")},
		`as "F8_E5M2"`:           {random("w", "F8_E5M2", 4, 128), random("w_scale", "F32")},
		"both quantised and not": {packed, random("w_scale", "U8", 4, 2), random("w", "F16", 4, 64)},
	} {
		_, err := openWeights(t, fp8Config, tensors...)
		modelfiletest.WantError(t, err, phrase)
	}
	_, err := openWeights(t, "null", values, random("w_scale", "F32"))
	modelfiletest.WantError(t, err, `stored as "F8_E4M3"`)
}

func TestQuantisationsAreAcceptedOrRefused(t *testing.T) {
	const float8 = `"type": "float", "num_bits": 8, `
	for _, config := range []string{
		"", "null", fp8Config, `{"quant_method": "fp8", "activation_scheme": "static"}`, `{"quant_method": "mxfp4"}`,
		compressed("float-quantized", float8+`"strategy": "channel", "group_size": null, "block_structure": null`),
		compressed("float-quantized", float8+`"strategy": "block", "block_structure": [128, 128]`),
		compressed("mxfp4-pack-quantized", `"type": "float", "num_bits": 4, "group_size": 32`),
	} {
		if _, err := ParseQuantisation([]byte(config)); err != nil {
			t.Errorf("%s: %v", config, err)
		}
	}
	plain := compressed("float-quantized", float8+`"strategy": "tensor"`)
	for _, c := range [][2]string{
		{`by "awq"`, `{"quant_method": "awq", "bits": 4}`},
		{`by "gptq"`, `{"quant_method": "gptq", "format": 2}`},
		{`by "quantization_config"`, `{"bits": 4}`},
		{"damaged", `{"quant_method": "fp8", "weight_block_size": 128}`},
		{`"e5m2" floats`, `{"quant_method": "fp8", "fmt": "e5m2"}`},
		{"blocks of [1 32]", `{"quant_method": "fp8", "weight_block_size": [1, 32]}`},
		{"blocks of [0 128]", `{"quant_method": "fp8", "weight_block_size": [0, 128]}`},
		{`"marlin-24"`, compressed("marlin-24", `"type": "int", "num_bits": 4`)},
		{"groups of 0", compressed("pack-quantized", `"type": "int", "num_bits": 4`)},
		{"out of order", compressed("pack-quantized", `"type": "int", "num_bits": 4, "group_size": 32, "actorder": "group"`)},
		{`"int" of 8 bits`, compressed("naive-quantized", `"type": "int", "num_bits": 8`)},
		{"groups of 16", compressed("mixed-precision", `"type": "float", "num_bits": 4, "group_size": 16`)},
		{"zero points", strings.Replace(plain, "true", "false", 1)},
		{"sparse-bitmask", strings.Replace(plain, `"sparsity_config": {`, `"sparsity_config": {"format": "sparse-bitmask"`, 1)},
		{"transform", strings.Replace(plain, `"transform_config": {`, `"transform_config": {"config_groups": {}`, 1)},
	} {
		_, err := ParseQuantisation([]byte(c[1]))
		modelfiletest.WantError(t, err, c[0])
	}
}
