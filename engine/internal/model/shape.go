package model

import (
	"fmt"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
)

// Shape returns what a plan needs to know of a model with a type of KV cache.
func Shape(c *checkpoint.Checkpoint, cache dtype.Type) plan.Shape {
	p := c.Params
	head := (&cpu.Attention{HeadDim: p.HeadDim}).CacheShape(1, cache).HeadDim
	s := plan.Shape{
		Width: p.Width, Heads: p.Heads, KVHeads: p.KVHeads, HeadDim: p.HeadDim, FeedForward: p.FeedForward, Vocab: p.Vocab,
		Experts: p.Experts, ActiveExperts: p.ActiveExperts, Layers: make([]plan.LayerBytes, p.Layers),
		CacheBytes: float64(2 * cache.RowBytes(head)), Quantised: MainType(c).BlockSize() > 1,
	}
	for _, t := range c.Tensors() {
		bytes, layer, rest := float64(4*t.Cols), 0, ""
		if t.Rows > 1 {
			bytes = float64(cpu.MatrixBytes(t.Type, t.Rows, t.Cols))
		}
		if t.Name == outputName(c) {
			s.OutputBytes = bytes
		}
		if _, err := fmt.Sscanf(t.Name, "blk.%d.%s", &layer, &rest); err != nil {
			continue
		}
		l := &s.Layers[layer]
		switch part, _, _ := strings.Cut(rest, "."); part {
		case "attn_q":
			l.Query += bytes
		case "attn_k", "attn_v":
			l.KeyValue += bytes
		case "attn_output":
			l.Out, s.AttentionBlock = bytes, max(s.AttentionBlock, t.Type.BlockSize())
		case "ffn_gate", "ffn_up":
			l.FeedForward += bytes
		case "ffn_down":
			l.FeedForward, s.FeedForwardBlock = l.FeedForward+bytes, max(s.FeedForwardBlock, t.Type.BlockSize())
		default:
			l.Whole += bytes
		}
	}
	return s
}

func outputName(c *checkpoint.Checkpoint) string {
	if c.Has("output.weight") {
		return "output.weight"
	}
	return "token_embd.weight"
}

// MainType returns the type that most of the layers' weights have.
func MainType(c *checkpoint.Checkpoint) (most dtype.Type) {
	weights := map[dtype.Type]int{}
	for _, t := range c.Tensors() {
		if !strings.HasPrefix(t.Name, "blk.") {
			continue
		}
		weights[t.Type] += t.Rows * t.Cols
		if weights[t.Type] > weights[most] {
			most = t.Type
		}
	}
	return most
}

// CacheType returns the usual type of a model's KV cache. An F32 model stays in
// float32 throughout.
func CacheType(c *checkpoint.Checkpoint) dtype.Type {
	for _, t := range c.Tensors() {
		if t.Type != dtype.F32 {
			return dtype.F16
		}
	}
	return dtype.F32
}
