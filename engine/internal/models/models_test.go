package models

import (
	"io"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

// small has heads of 8, whose plain frequencies are 1, 0.1, 0.01 and 0.001.
var small = checkpointtest.Spec{Layers: 2, Width: 32, FeedForward: 64, Heads: 4, KVHeads: 2, Context: 64}

type opened struct {
	*checkpoint.Checkpoint
	*nn.Model
}

func open(path string) (*opened, error) {
	file, m, err := Open(path)
	return &opened{file, m}, err
}

func (c *opened) Tensors() []checkpoint.Tensor { return c.Checkpoint.Tensors() }

func (c *opened) attention(layer int) nn.Attention {
	return c.Layers[layer][0].(nn.Residual)[1].(nn.Attention)
}

func (c *opened) network() nn.Block { return c.Layers[0][1].(nn.Residual)[1] }

func checkConfig(dir string) error {
	_, err := ReadConfig(dir)
	return err
}

func mustOpen(t *testing.T, path string) *opened {
	t.Helper()
	c, err := open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func decode(t *testing.T, c *opened, name string, rows, cols int) []float32 {
	t.Helper()
	tensor, err := c.Tensor(name, rows, cols)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(tensor.Data)
	if err != nil {
		t.Fatal(err)
	}
	weights := make([]float32, rows*cols)
	dtype.Decode(tensor.Type, weights, data)
	return weights
}

func checkFreqs(t *testing.T, got nn.Rope, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got.Freqs, want, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-6 }) {
		t.Errorf("the frequencies are %v, want %v", got.Freqs, want)
	}
}

func TestBothFormatsGiveOneModel(t *testing.T) {
	for encoding, tied := range map[dtype.Type]bool{dtype.F32: false, dtype.BF16: true, dtype.Q4_0: false} {
		spec := small
		spec.Type, spec.Tied = encoding, tied
		file, folder := mustOpen(t, checkpointtest.WriteGGUF(t, spec)), mustOpen(t, checkpointtest.WriteFolder(t, spec))
		for _, c := range []*opened{file, folder} {
			want := nn.Attention{Heads: 4, KVHeads: 2, HeadDim: 8, Scale: 1 / (2 * math.Sqrt2)}
			want.Rope.Rope = backend.Rope{Freqs: c.attention(0).Rope.Freqs, Magnitude: 1, Halves: c == folder}
			sizes := []int{len(c.Layers), c.Width, c.network().(nn.FeedForward).Hidden, c.Vocab, c.Context}
			if !reflect.DeepEqual(c.attention(1), want) || !slices.Equal(sizes, []int{2, 32, 64, checkpointtest.Vocab, 64}) || c.Name != "tiny" ||
				c.Output.Norm.Epsilon != 1e-5 || c.Output.Tied != tied || c.Has("output.weight") == tied || len(c.Tensors()) != len(file.Tensors()) {
				t.Errorf("%s has %d tensors and %+v", c.Path, len(c.Tensors()), c.Model)
			}
			checkFreqs(t, c.attention(0).Rope, 1, 0.1, 0.01, 0.001)
		}
		for _, tensor := range file.Tensors() {
			pairs, halves := decode(t, file, tensor.Name, tensor.Rows, tensor.Cols), decode(t, folder, tensor.Name, tensor.Rows, tensor.Cols)
			rotated, _ := filepath.Match("blk.*.attn_[qk].weight", tensor.Name)
			for row := range tensor.Rows {
				twin := row
				if rotated {
					twin = row/8*8 + row%2*4 + row%8/2
				}
				if !slices.Equal(pairs[row*tensor.Cols:][:tensor.Cols], halves[twin*tensor.Cols:][:tensor.Cols]) {
					t.Fatalf("%v: row %d of %s differs", encoding, row, tensor.Name)
				}
			}
		}
	}
}

func TestHeadsNeedNotFillTheWidth(t *testing.T) {
	spec := small
	spec.HeadDim = 6
	for _, path := range []string{checkpointtest.WriteGGUF(t, spec), checkpointtest.WriteFolder(t, spec)} {
		c := mustOpen(t, path)
		if _, err := c.Tensor("blk.1.attn_output.weight", 32, 24); err != nil || c.attention(0).HeadDim != 6 || len(c.attention(0).Rope.Freqs) != 3 {
			t.Errorf("got %+v, %v", c.Model, err)
		}
	}
}

func TestTensorChecksNameAndShape(t *testing.T) {
	c := mustOpen(t, checkpointtest.WriteGGUF(t, small))
	_, err := c.Tensor("blk.0.ffn_up.weight", 32, 64)
	modelfiletest.WantError(t, err, "blk.0.ffn_up.weight is 64 by 32")
	_, err = c.Tensor("blk.2.ffn_up.weight", 64, 32)
	modelfiletest.WantError(t, err, "no tensor blk.2.ffn_up.weight")
	if !slices.Equal(decode(t, c, "output_norm.weight", 1, 32), decode(t, c, "output_norm.weight", 1, 32)) {
		t.Error("a second read differs")
	}
}

func TestBothFormatsGiveOneTokenizer(t *testing.T) {
	for _, path := range []string{checkpointtest.WriteGGUF(t, small), checkpointtest.WriteFolder(t, small)} {
		for _, open := range []func() (*tokenizer.Tokenizer, error){
			mustOpen(t, path).Tokenizer,
			func() (*tokenizer.Tokenizer, error) { return checkpoint.OpenTokenizer(path) },
		} {
			tok, err := open()
			if err != nil {
				t.Fatal(err)
			}
			var pieces []string
			for _, id := range tok.Encode("hello toy é", tokenizer.Options{}) {
				pieces = append(pieces, string(tok.Piece(id)))
			}
			want := []string{" hello", " to", "y", " ", "\xc3", "\xa9"}
			if bos, wanted := tok.BOS(); !slices.Equal(pieces, want) || tok.Size() != checkpointtest.Vocab || bos != 1 || !wanted || !tok.IsEnd(2) {
				t.Errorf("%s: %d tokens, BOS %d (%v), pieces %q", path, tok.Size(), bos, wanted, pieces)
			}
		}
	}
}

func TestRealModel(t *testing.T) {
	for name, encoding := range map[string]dtype.Type{
		"stories260K-f16.gguf": dtype.F16, "stories260K-q4_0.gguf": dtype.Q4_0, "split/stories260K-00002-of-00003.gguf": dtype.F32,
	} {
		c := mustOpen(t, need.Shared(t, "data/stories260K/"+name))
		p := c.attention(0)
		if got := []int{len(c.Layers), c.Width, c.network().(nn.FeedForward).Hidden, p.Heads, p.KVHeads, c.Vocab, c.Context}; !slices.Equal(got, []int{5, 64, 172, 8, 4, 512, 512}) {
			t.Errorf("%s has %+v", name, p)
		}
		checkFreqs(t, p.Rope, 1, 0.1, 0.01, 0.001)
		if keys, err := c.Tensor("blk.4.attn_k.weight", 32, 64); err != nil || keys.Type != encoding {
			t.Errorf("%s has keys of %v, %v", name, keys.Type, err)
		}
	}
}
