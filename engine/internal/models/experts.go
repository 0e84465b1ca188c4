package models

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
)

var (
	expertsKey       = key{"expert_count", "num_local_experts"}
	activeKey        = key{"expert_used_count", "num_experts_per_tok"}
	expertsHiddenKey = key{"expert_feed_forward_length", "moe_intermediate_size"}
)

// expertCount reads either of a config's names for it.
func (d *decoder) expertCount(layers int) int {
	most := maxExperts / layers
	return cmp.Or(d.size(expertsKey, 0, 0, most), d.size(key{folder: "num_experts"}, 0, 0, most))
}

// experts returns a mixture whose tensors a folder has in a module, and takes apart
// those that hold all the experts of a layer.
func (d *decoder) experts(layers int, active key, module string) nn.Experts {
	e := nn.Experts{
		Count: d.bounded(expertsKey, d.expertCount(layers), 1, maxExperts), Hidden: d.size(expertsHiddenKey, 0, 0, maxLength),
		Activation: d.activation, Names: networkNames(".%d", module+"experts.%d"),
		Normalise: d.flag(key{"expert_weights_norm norm_top_k_prob", "norm_topk_prob"}, true),
	}
	e.Active = d.size(active, 0, 1, min(e.Count, maxActive))
	if e.Hidden == 0 {
		e.Hidden = d.feedForward().Hidden
	}
	e.Router = nn.Linear{Name: nn.Weight("ffn_gate_inp", module+"gate"), Outputs: e.Count}
	var dense []modelfile.Whole
	d.decode("mlp_only_layers", &dense)
	if len(dense) > 0 || d.number(key{folder: "decoder_sparse_step"}, 1) > 1 {
		d.fail(unsupported("the model has experts in only some layers"))
	}
	return e
}

// unstack gives each expert of each layer its own tensors, as the first Mixtral files have.
func (d *decoder) unstack(layers int, e nn.Experts) {
	module, _, _ := strings.Cut(e.Names.Gate.Folder, "%d")
	for _, stack := range []struct {
		gguf, folder string
		rows, cols   int
		parts        []nn.Name
	}{
		{"ffn_gate_exps", "gate_proj", e.Hidden, d.Width, []nn.Name{e.Names.Gate}},
		{"ffn_up_exps", "up_proj", e.Hidden, d.Width, []nn.Name{e.Names.Up}},
		{"ffn_gate_up_exps", "gate_up_proj", e.Hidden, d.Width, []nn.Name{e.Names.Gate, e.Names.Up}},
		{"ffn_down_exps", "down_proj", d.Width, e.Hidden, []nn.Name{e.Names.Down}},
	} {
		for layer := range layers {
			name := nn.Name{GGUF: stack.gguf + ".weight", Folder: module + stack.folder}.InLayer(layer)
			if !d.hasTensor(name) {
				continue
			}
			var matrices, scales []checkpoint.Piece
			for expert := range e.Count {
				for _, part := range stack.parts {
					own := fmt.Sprintf(d.inFile(part.InLayer(layer)), expert)
					matrices, scales = append(matrices, checkpoint.Piece{Name: own, Rows: stack.rows}), append(scales, checkpoint.Piece{Name: scaleOf(own), Rows: 1})
				}
			}
			d.fail(d.Divide(d.inFile(name), []int{e.Count, len(stack.parts) * stack.rows, stack.cols}, matrices...))
			if len(stack.parts) == 1 {
				d.fail(d.Divide(scaleOf(name.GGUF), []int{e.Count, 1}, scales...))
			}
		}
	}
}

func scaleOf(matrix string) string { return strings.TrimSuffix(matrix, ".weight") + ".scale" }
