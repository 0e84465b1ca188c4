package checkpoint

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// weight is a tensor that the architecture calls for.
type weight struct {
	names
	rows, cols int
	parts      []weight // if set, its rows are those of these tensors
}

// names are what the two formats call one tensor.
type names struct{ gguf, folder string }

// expertNames are what a folder calls a mixture, and the matrices of an expert.
type expertNames struct{ block, gate, up, down string }

var (
	embedding = names{"token_embd.weight", "model.embed_tokens.weight"}
	output    = names{"output.weight", "lm_head.weight"}
)

// weights lists every tensor of a model.
func (a *architecture) weights(p Params, tied bool) []weight {
	all := []weight{{names: embedding, rows: p.Vocab, cols: p.Width}}
	for layer := range p.Layers {
		all = append(all, a.layerWeights(p, layer)...)
	}
	all = append(all, weight{names: names{"output_norm.weight", "model.norm.weight"}, rows: 1, cols: p.Width})
	if !tied {
		all = append(all, weight{names: output, rows: p.Vocab, cols: p.Width})
	}
	return all
}

func (a *architecture) layerWeights(p Params, layer int) (all []weight) {
	kind := "weight"
	add := func(gguf, folder string, rows, cols int) {
		n := names{fmt.Sprintf("blk.%d.%s.%s", layer, gguf, kind), fmt.Sprintf("model.layers.%d.%s.%s", layer, folder, kind)}
		all = append(all, weight{names: n, rows: rows, cols: cols})
	}
	fuseLast := func(n int, gguf, folder string) {
		if !a.fused {
			return
		}
		parts, rows := slices.Clone(all[len(all)-n:]), 0
		for _, part := range parts {
			rows += part.rows
		}
		all = all[:len(all)-n]
		add(gguf, folder, rows, p.Width)
		all[len(all)-1].parts = parts
	}
	queries, keys := p.Heads*p.HeadDim, p.KVHeads*p.HeadDim

	add("attn_norm", "input_layernorm", 1, p.Width)
	add("attn_q", "self_attn.q_proj", queries, p.Width)
	add("attn_k", "self_attn.k_proj", keys, p.Width)
	add("attn_v", "self_attn.v_proj", keys, p.Width)
	fuseLast(3, "attn_qkv", "self_attn.qkv_proj")
	if a.Biases {
		kind = "bias"
		add("attn_q", "self_attn.q_proj", 1, queries)
		add("attn_k", "self_attn.k_proj", 1, keys)
		add("attn_v", "self_attn.v_proj", 1, keys)
		kind = "weight"
	}
	if a.HeadNorms {
		add("attn_q_norm", "self_attn.q_norm", 1, p.HeadDim)
		add("attn_k_norm", "self_attn.k_norm", 1, p.HeadDim)
	}
	add("attn_output", "self_attn.o_proj", p.Width, queries)
	if a.PostNorms {
		add("post_attention_norm", "post_attention_layernorm", 1, p.Width)
		add("ffn_norm", "pre_feedforward_layernorm", 1, p.Width)
	} else {
		add("ffn_norm", "post_attention_layernorm", 1, p.Width)
	}
	if e := cmp.Or(a.experts, mixtral.experts); p.Experts > 0 {
		add("ffn_gate_inp", e.block+".gate", p.Experts, p.Width)
		for i := range p.Experts {
			expert := fmt.Sprintf("%s.experts.%d.", e.block, i)
			add(fmt.Sprint("ffn_gate.", i), expert+e.gate, p.FeedForward, p.Width)
			add(fmt.Sprint("ffn_up.", i), expert+e.up, p.FeedForward, p.Width)
			add(fmt.Sprint("ffn_down.", i), expert+e.down, p.Width, p.FeedForward)
		}
		return all
	}
	add("ffn_gate", "mlp.gate_proj", p.FeedForward, p.Width)
	add("ffn_up", "mlp.up_proj", p.FeedForward, p.Width)
	fuseLast(2, "ffn_up", "mlp.gate_up_proj")
	add("ffn_down", "mlp.down_proj", p.Width, p.FeedForward)
	if a.PostNorms {
		add("post_ffw_norm", "post_feedforward_layernorm", 1, p.Width)
	}
	return all
}

// stored is a tensor as a file holds it.
type stored struct {
	encoding dtype.Type
	shape    []int // the length of a row comes last
	data     *io.SectionReader
}

// inventory holds a file's tensors, by the file's names, until each is claimed.
type inventory map[string]stored

// claim removes the tensor and returns it, if it has the shape.
func (inv inventory) claim(name string, rows, cols int) (Tensor, error) {
	s, ok := inv[name]
	if !ok {
		return Tensor{}, damaged("tensor %s is missing", name)
	}
	delete(inv, name)
	want := []int{rows, cols}
	if rows == 1 && len(s.shape) == 1 {
		want = want[1:]
	}
	if !slices.Equal(s.shape, want) {
		return Tensor{}, damaged("tensor %s has shape %v, and the model's declared sizes call for %v", name, s.shape, want)
	}
	return Tensor{Name: name, Type: s.encoding, Rows: rows, Cols: cols, Data: s.data}, nil
}

// unstack replaces each tensor that holds a matrix of all the experts by one
// for each, named as in the first Mixtral files.
func (inv inventory) unstack(experts int) {
	for _, name := range slices.Collect(maps.Keys(inv)) {
		s := inv[name]
		stem, stacked := strings.CutSuffix(name, "_exps.weight")
		if !stacked || experts == 0 || len(s.shape) != 3 || s.shape[0] != experts || len(inv) > 4*maxExperts {
			continue
		}
		delete(inv, name)
		size := s.data.Size() / int64(experts)
		for i := range experts {
			inv[fmt.Sprintf("%s.%d.weight", stem, i)] = stored{s.encoding, s.shape[1:], io.NewSectionReader(s.data, int64(i)*size, size)}
		}
	}
}

// bind claims the weights, and refuses a file that has more: a tensor that the
// forward pass ignored would change the model in silence.
func (c *Checkpoint) bind(weights []weight, inv inventory, nameInFile func(names) string) error {
	c.byName = make(map[string]Tensor, len(weights))
	for _, w := range weights {
		t, err := inv.claim(nameInFile(w.names), w.rows, w.cols)
		if err != nil {
			return err
		}
		if w.parts == nil {
			w.parts = []weight{w}
		}
		var offset int64
		for _, part := range w.parts {
			size := int64(part.rows) * int64(t.Type.RowBytes(t.Cols))
			piece := Tensor{part.gguf, t.Type, part.rows, t.Cols, io.NewSectionReader(t.Data, offset, size)}
			c.tensors, c.byName[piece.Name], offset = append(c.tensors, piece), piece, offset+size
		}
	}
	if len(inv) == 0 {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(inv)))
	if strings.HasSuffix(name, ".bias") {
		return unsupported("the model has the bias %.80q", name)
	}
	return unsupported("the model has a tensor %.80q beyond those of a %s of %d layers", name, c.Params.Arch, c.Params.Layers)
}
