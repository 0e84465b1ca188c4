//go:build peers

package dtype_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/dtype/dtypetest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/internal/testkit/need"
)

func TestEveryTypeMatchesPython(t *testing.T) {
	python := need.Python(t, "gguf")
	const rows, cols = 128, 1024 // enough to meet nearly every vector of a codebook
	rng := rand.New(rand.NewPCG(3, 4))
	var file gguftest.File
	for _, encoding := range dtype.All() {
		// Python's gguf lacks Q2_0. Package safetensors holds FP8 to torch.
		if encoding == dtype.Q2_0 || !encoding.InGGUF() {
			continue
		}
		file.Tensors = append(file.Tensors, gguftest.Tensor{
			Name: encoding.String(), Type: encoding, Shape: []int{cols, rows}, Data: dtypetest.Random(encoding, rng, rows*cols),
		})
	}
	for _, tensor := range file.Tensors {
		// Every scale that is one byte, but those under which a weight overflows.
		if tensor.Type == dtype.MXFP4 || tensor.Type == dtype.NVFP4 {
			for scale := range 252 {
				tensor.Data[scale*tensor.Type.BlockBytes()] = byte(scale)
			}
		}
	}
	var complaints strings.Builder
	command := exec.CommandContext(t.Context(), python, "testdata/dequantize.py", gguftest.Write(t, file))
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	var want struct {
		Names   map[dtype.Type]string
		Weights map[string][]float32
	}
	if err := json.Unmarshal(output, &want); err != nil {
		t.Fatal(err)
	}

	for encoding, name := range want.Names {
		// A newer ggml may have types that are only a number here.
		if got := encoding.String(); got != name && !strings.HasPrefix(got, "type ") {
			t.Errorf("type %d is %s, and %s in Python", uint32(encoding), got, name)
		}
	}
	for _, tensor := range file.Tensors {
		got := make([]float32, rows*cols)
		dtype.Decode(tensor.Type, got, tensor.Data)
		if len(want.Weights[tensor.Name]) != len(got) {
			t.Fatalf("%v: Python gave %d weights, want %d", tensor.Type, len(want.Weights[tensor.Name]), len(got))
		}
		for i, w := range want.Weights[tensor.Name] {
			if got[i] != w {
				t.Errorf("%v: weight %d is %g, and %g in Python", tensor.Type, i, got[i], w)
				break
			}
		}
	}
}

func TestEncodeMatchesPython(t *testing.T) {
	python := need.Python(t, "gguf")
	weights := make([]float32, 1<<16)
	stored := dtypetest.Random(dtype.F32, rand.New(rand.NewPCG(5, 6)), len(weights))
	clear(stored[:4*32])
	dtype.Decode(dtype.F32, weights, stored)
	for _, encoding := range []dtype.Type{dtype.Q8_0, dtype.Q4_0} {
		command := exec.CommandContext(t.Context(), python, "testdata/quantize.py", encoding.String())
		command.Stdin = bytes.NewReader(stored)
		want, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, encoding.RowBytes(len(weights)))
		dtype.Encode(encoding, got, weights)
		if !bytes.Equal(got, want) {
			t.Errorf("%v differs from Python's", encoding)
		}
	}
}
