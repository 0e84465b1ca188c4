package models

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
)

func TestQuantiseReadsAsEncoded(t *testing.T) {
	c, err := open(checkpointtest.WriteFolder(t, checkpointtest.Spec{Layers: 1, Width: 32, FeedForward: 40, Type: dtype.BF16}))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	before := c.Tensors()
	if err := c.Quantise(dtype.Q4_0); err != nil {
		t.Fatal(err)
	}
	for i, tensor := range c.Tensors() {
		want, err := io.ReadAll(before[i].Data)
		if err != nil {
			t.Fatal(err)
		}
		wantType := dtype.Q4_0
		switch {
		case strings.Contains(tensor.Name, "norm"), strings.Contains(tensor.Name, "ffn_down"):
			wantType = before[i].Type
		case tensor.Rows == checkpointtest.Vocab:
			wantType = dtype.Q8_0
		}
		if wantType != before[i].Type {
			weights := make([]float32, tensor.Rows*tensor.Cols)
			dtype.Decode(before[i].Type, weights, want)
			want = make([]byte, wantType.RowBytes(len(weights)))
			dtype.Encode(wantType, want, weights)
		}
		whole := make([]byte, len(want))
		if _, err := tensor.Data.ReadAt(whole, 0); err != nil || tensor.Type != wantType || !bytes.Equal(whole, want) {
			t.Errorf("%s is %v, want %v with the same bytes; %v", tensor.Name, tensor.Type, wantType, err)
		}
		if err := iotest.TestReader(tensor.Data, want); err != nil {
			t.Errorf("%s: %.200v", tensor.Name, err)
		}
	}
	if err := c.Quantise(dtype.Q8_0); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("quantising twice: %v", err)
	}
}
