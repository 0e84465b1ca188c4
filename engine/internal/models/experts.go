package models

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn"
)

var (
	expertsKey       = key{"expert_count", "num_local_experts"}
	activeKey        = key{"expert_used_count", "num_experts_per_tok"}
	expertsHiddenKey = key{"expert_feed_forward_length", "moe_intermediate_size"}
	normaliseKey     = key{"expert_weights_norm norm_top_k_prob", "norm_topk_prob"}
)

// expertCount reads any of a config's names for it.
func (d *decoder) expertCount(layers int) (count int) {
	var assumed int
	for _, k := range []key{expertsKey, {folder: "num_experts"}, {folder: "n_routed_experts"}} {
		if n := d.size(k, 0, 0, maxExperts/layers); d.has(k) {
			count = cmp.Or(count, n)
		} else {
			assumed = cmp.Or(assumed, n)
		}
	}
	return cmp.Or(count, assumed)
}

// experts returns a mixture whose tensors a folder has in a module. It routes by the softmax.
func (d *decoder) experts(layers int, active key, module string) nn.Experts {
	e := nn.Experts{Count: d.bounded(expertsKey, d.expertCount(layers), 1, maxExperts)}
	e.FeedForward = d.feedForwardOf(d.size(expertsHiddenKey, 0, 0, maxLength))
	e.Names = networkNames(".%d", module+"experts.%d")
	e.Normalise = d.flag(normaliseKey, true)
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

// routeAsDeepSeek gives a mixture the routing that DeepSeek V3 brought in: a bias for
// choosing, groups, and a factor. It has a score unless the file names another.
func (d *decoder) routeAsDeepSeek(e *nn.Experts, module string, score backend.Score) {
	e.Score = d.expertScore(score)
	e.ChoiceBias = nn.Name{GGUF: "exp_probs_b.bias", Folder: module + "gate.e_score_correction_bias"}
	e.Factor = d.factor(key{"expert_weights_scale", "routed_scaling_factor"}, 1, 0, maxLength)
	e.Groups = max(1, d.size(key{"expert_group_count", "n_group"}, 1, 0, min(e.Count, maxActive)))
	e.ActiveGroups = cmp.Or(d.size(key{"expert_group_used_count", "topk_group"}, 0, 0, e.Groups), e.Groups)
	switch method := d.text(key{folder: "topk_method"}, "noaux_tc"); method {
	case "noaux_tc":
	case "group_limited_greedy": // these two are V2's
		e.ChoiceBias = nn.Name{}
	case "greedy":
		e.ChoiceBias, e.Groups, e.ActiveGroups = nn.Name{}, 1, 1
	default:
		d.fail(unsupported("the model chooses its experts by %.40q", method))
	}
	if e.Count%e.Groups != 0 || e.Count/e.Groups*e.ActiveGroups < e.Active {
		d.fail(checkpoint.Damaged("%d of %d experts cannot be chosen from %d of %d equal groups", e.Active, e.Count, e.ActiveGroups, e.Groups))
	}
}

func (d *decoder) expertScore(usual backend.Score) backend.Score {
	number := d.size(key{gguf: "expert_gating_func"}, 0, 0, maxLength)
	switch name := d.text(key{folder: "scoring_func"}, ""); {
	case number == 1 || name == "softmax":
		return backend.SoftmaxScore
	case number == 2 || name == "sigmoid":
		return backend.SigmoidScore
	case number == 4 || name == "sqrtsoftplus":
		return backend.SqrtSoftplusScore
	case number != 0:
		d.fail(unknownSetting(d.name(key{gguf: "expert_gating_func"})))
	case name != "":
		d.fail(unsupported("the model scores its experts by %.40q", name))
	}
	return usual
}

// sharedExpert returns a network like a mixture's experts, for all tokens.
func sharedExpert(e nn.Experts, hidden int, module string) nn.FeedForward {
	shared := e.FeedForward
	shared.Hidden, shared.Names = hidden, networkNames("_shexp", module)
	if e.Names.Gate == (nn.Name{}) {
		shared.Names.Gate = nn.Name{}
	}
	return shared
}

// withSharedExperts adds those that the file counts, which it stores as one network.
func (d *decoder) withSharedExperts(e nn.Experts, module string) nn.Block {
	count := d.size(key{"expert_shared_count", "n_shared_experts"}, 0, 0, maxLength/e.Hidden)
	if count == 0 {
		return e
	}
	return nn.Parallel{e, sharedExpert(e, count*e.Hidden, module+"shared_experts")}
}

// denseLayers returns how many of the first layers have no experts.
func (d *decoder) denseLayers() int {
	return d.size(key{"leading_dense_block_count", "first_k_dense_replace"}, 0, 0, maxLayers)
}

// A stack is a tensor that holds some matrices, or their biases, of all a layer's experts.
type stack struct {
	name       nn.Name
	rows, cols int // of each
	parts      []nn.Name
}

func (d *decoder) stacksOf(e nn.Experts) (stacks []stack) {
	module, _, _ := strings.Cut(e.Names.Up.Folder, "%d")
	add := func(gguf, folder string, rows, cols int, parts ...nn.Name) {
		if parts[0] == (nn.Name{}) {
			return
		}
		stacks = append(stacks, stack{nn.Name{GGUF: gguf + ".weight", Folder: module + folder}, rows, cols, parts})
		if e.Biases && len(parts) == 1 {
			stacks = append(stacks, stack{nn.Name{GGUF: gguf + ".bias", Folder: module + folder + "_bias"}, 1, rows, []nn.Name{nn.BiasOf(parts[0]).Name}})
		}
	}
	width := cmp.Or(e.Latent.Width, d.Width)
	add("ffn_gate_exps", "gate_proj", e.Hidden, width, e.Names.Gate)
	add("ffn_up_exps", "up_proj", e.Hidden, width, e.Names.Up)
	add("ffn_gate_up_exps", "gate_up_proj", e.Hidden, width, e.Names.Gate, e.Names.Up)
	add("ffn_down_exps", "down_proj", width, e.Hidden, e.Names.Down)
	return stacks
}

// unstack gives each expert of each layer its own tensors, as the first Mixtral files have.
func (d *decoder) unstack(layers int, e nn.Experts) {
	for _, s := range d.stacksOf(e) {
		for layer := 0; layer < layers && d.err == nil; layer++ {
			name := s.name.InLayer(layer)
			if !d.hasTensor(name) {
				continue
			}
			scaled := len(s.parts) == 1 && strings.HasSuffix(name.GGUF, ".weight") && d.hasTensor(nn.Name{GGUF: scaleOf(name.GGUF)})
			var pieces, scales []checkpoint.Piece
			for expert := range e.Count {
				for _, part := range s.parts {
					own := fmt.Sprintf(d.inFile(part.InLayer(layer)), expert)
					pieces = append(pieces, checkpoint.Piece{Name: own, Rows: s.rows})
					if scaled {
						scales = append(scales, checkpoint.Piece{Name: scaleOf(own), Rows: 1})
					}
				}
			}
			d.fail(d.Divide(d.inFile(name), []int{e.Count, len(s.parts) * s.rows, s.cols}, pieces...))
			if scaled {
				d.fail(d.Divide(scaleOf(name.GGUF), []int{e.Count, 1}, scales...))
			}
		}
	}
}

func scaleOf(matrix string) string { return strings.TrimSuffix(matrix, ".weight") + ".scale" }
