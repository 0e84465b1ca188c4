package models

import (
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// These fuzzers change only the headers of a whole model and keep its weights, so
// that most inputs get past the container's parser.

// checkOpens requires one line of error, or a model whose every part can be used.
func checkOpens(t *testing.T, path string) {
	c, err := open(path)
	if err != nil {
		modelfiletest.WantError(t, err)
		return
	}
	defer c.Close()
	for _, tensor := range c.Tensors() {
		if n, err := io.Copy(io.Discard, tensor.Data); err != nil || n != int64(tensor.Rows*tensor.Type.RowBytes(tensor.Cols)) {
			t.Fatalf("%s is %d by %d in %v, and gave %d bytes: %v", tensor.Name, tensor.Rows, tensor.Cols, tensor.Type, n, err)
		}
	}
	tok, err := c.Tokenizer()
	if err != nil {
		modelfiletest.WantError(t, err)
		return
	}
	for _, id := range tok.Encode("<s>Once  upon 12 é\xff", tokenizer.Options{BOS: true, Special: true}) {
		if id < 0 || int(id) >= c.Vocab {
			t.Fatalf("token %d is outside an embedding of %d", id, c.Vocab)
		}
	}
}

func FuzzGGUFModel(f *testing.F) {
	var weights [][]byte
	for i, spec := range []checkpointtest.Spec{small, {Layers: 1, Width: 32, FeedForward: 32, Heads: 2, Experts: 3, Type: dtype.Q8_0, Tied: true}} {
		path := checkpointtest.WriteGGUF(f, spec)
		c, err := open(path)
		if err != nil {
			f.Fatal(err)
		}
		whole := modelfiletest.Read(f, path)
		headerBytes := len(whole)
		for _, tensor := range c.Tensors() {
			headerBytes -= int(tensor.Data.Size())
		}
		c.Close()
		f.Add(whole[:headerBytes], uint8(i))
		weights = append(weights, whole[headerBytes:])
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, header []byte, model uint8) {
		checkOpens(t, modelfiletest.Write(t, dir, "model.gguf", slices.Concat(header, weights[int(model)%len(weights)])))
	})
}

func FuzzSafetensorsModel(f *testing.F) {
	dir := checkpointtest.WriteFolder(f, small)
	whole := modelfiletest.Read(f, filepath.Join(dir, safetensors.SingleName))
	end := 8 + binary.LittleEndian.Uint64(whole)
	weights := whole[end:]
	f.Add(whole[8:end])
	f.Fuzz(func(t *testing.T, header []byte) {
		modelfiletest.Write(t, dir, safetensors.SingleName, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, weights))
		checkOpens(t, dir)
	})
}
