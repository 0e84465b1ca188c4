package checkpoint

import (
	"io"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

// small has heads of 8, whose plain frequencies are 1, 0.1, 0.01 and 0.001.
var small = checkpointtest.Spec{Layers: 2, Width: 32, FeedForward: 64, Heads: 4, KVHeads: 2, Context: 64}

func mustOpen(t *testing.T, path string) *Checkpoint {
	t.Helper()
	c, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func decode(t *testing.T, c *Checkpoint, name string, rows, cols int) []float32 {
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

func checkFreqs(t *testing.T, got Rope, want ...float64) {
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
		for _, c := range []*Checkpoint{file, folder} {
			rope := Rope{Freqs: c.Params.Rope.Freqs, Magnitude: 1, Halves: c == folder}
			want := Params{
				Arch: "llama", Name: "tiny", Layers: 2, Width: 32, FeedForward: 64, Heads: 4, KVHeads: 2, HeadDim: 8,
				Vocab: checkpointtest.Vocab, Context: 64, NormEps: 1e-5, QuerySize: 8, Slides: []bool{false, false},
				Rope: rope, LocalRope: rope,
			}
			if !reflect.DeepEqual(c.Params, want) || c.Has("output.weight") == tied || len(c.Tensors()) != len(file.Tensors()) {
				t.Errorf("%s has %d tensors and %+v", c.path, len(c.Tensors()), c.Params)
			}
			checkFreqs(t, c.Params.Rope, 1, 0.1, 0.01, 0.001)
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
		if _, err := c.Tensor("blk.1.attn_output.weight", 32, 24); err != nil || c.Params.HeadDim != 6 || len(c.Params.Rope.Freqs) != 3 {
			t.Errorf("got %+v, %v", c.Params, err)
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
			func() (*tokenizer.Tokenizer, error) { return OpenTokenizer(path) },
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
		p := c.Params
		if got := []int{p.Layers, p.Width, p.FeedForward, p.Heads, p.KVHeads, p.Vocab, p.Context}; !slices.Equal(got, []int{5, 64, 172, 8, 4, 512, 512}) {
			t.Errorf("%s has %+v", name, p)
		}
		checkFreqs(t, p.Rope, 1, 0.1, 0.01, 0.001)
		if keys, err := c.Tensor("blk.4.attn_k.weight", 32, 64); err != nil || keys.Type != encoding {
			t.Errorf("%s has keys of %v, %v", name, keys.Type, err)
		}
	}
}
