// Package plantest makes the shapes of models that are too large to write out.
package plantest

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A Llama has weights of one size, in blocks of one size.
type Llama struct {
	Layers, Width, Heads, KVHeads, HeadDim int
	FeedForward, Vocab, Block              int
	Experts, Active                        int
	BytesPerWeight                         float64
}

// Shape has the heads as its first axis, and the hidden units as its second.
func (l Llama) Shape() nn.Shape {
	cost := func(rows int) nn.Cost {
		weights := float64(rows * l.Width)
		return nn.Cost{Bytes: weights * l.BytesPerWeight, Weights: weights}
	}
	queries, keys, hidden := cost(l.Heads*l.HeadDim), cost(2*l.KVHeads*l.HeadDim), l.FeedForward*max(1, l.Experts)
	keys.State[state.Full] = float64(4 * l.KVHeads * l.HeadDim * backend.PageTokens)
	return nn.Shape{
		Width: l.Width, InputWidth: l.Width, Work: 3 * l.Width, Vocab: l.Vocab, OutputBytes: cost(l.Vocab).Bytes, MainType: dtype.Q4_K,
		State:  state.Layout{Has: [state.Kinds]bool{state.Full: true}},
		Layers: slices.Repeat([]nn.LayerShape{{Sums: 2}}, l.Layers),
		Axes: []nn.AxisShape{{
			Axis:  nn.Axis{Kind: nn.AttentionHeads, Size: l.Heads, Group: l.Heads / l.KVHeads, Dim: l.HeadDim},
			Block: l.Block, Work: 2 * (l.Heads + l.KVHeads) * l.HeadDim,
			Layers: slices.Repeat([][nn.Whole]nn.Cost{{nn.ByUnits: queries, nn.ByGroups: keys, nn.ByColumns: queries}}, l.Layers),
		}, {
			Axis:  nn.Axis{Kind: nn.HiddenUnits, Size: l.FeedForward, Group: 1, Dim: 1, Experts: l.Experts, Active: l.Active},
			Block: l.Block, Work: l.FeedForward,
			Layers: slices.Repeat([][nn.Whole]nn.Cost{{nn.ByUnits: cost(2 * hidden), nn.ByColumns: cost(hidden)}}, l.Layers),
		}},
	}
}
