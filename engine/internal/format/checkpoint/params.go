package checkpoint

import "fmt"

// Params is the shape of a model.
type Params struct {
	Arch string // as the file names it
	Name string
	Traits

	Layers, Width, FeedForward int
	Heads, KVHeads, HeadDim    int // Heads is a multiple of KVHeads
	Vocab                      int // rows of the embedding, which may exceed the tokenizer's count

	// Experts is how many feed-forward networks each layer has in place of one,
	// and ActiveExperts how many of them a token goes to. Their weights are the
	// router's softmax, over all or, with NormaliseExperts, over those alone.
	Experts, ActiveExperts int
	NormaliseExperts       bool

	// Context is the number of positions that the model declares. No tensor
	// vouches for it, so it is a bound, and never a size to allocate.
	Context int
	// SlidingWindow is how many positions a token attends to, its own included,
	// in the layers that Slides marks.
	SlidingWindow int
	Slides        []bool

	NormEps  float32
	NormBias float32 // to add to every norm's weights
	// QuerySize is the number by whose root attention scores are divided.
	QuerySize float32
	// ScoreCap and LogitCap, unless 0, turn x into cap·tanh(x/cap).
	ScoreCap, LogitCap float32
	Rope, LocalRope    Rope // the second for the layers that slide
}

// Limits on what a header may declare. They keep products of sizes from
// overflowing.
const (
	maxLayers  = 1 << 12
	maxHeads   = 1 << 12
	maxHeadDim = 1 << 12
	maxExperts = 1 << 15 // in all layers together
	maxActive  = 1 << 8  // experts for a token, which take quadratic time to choose
	maxLength  = 1 << 24 // of any other dimension, and of the context
)

// complete derives the head size if the file gives none, and checks that the
// numbers make sense in themselves.
func (p *Params) complete() error {
	if p.HeadDim == 0 && p.Heads > 0 {
		p.HeadDim = p.Width / p.Heads
	}
	if p.QuerySize == 0 {
		p.QuerySize = float32(p.HeadDim)
	}
	for _, size := range []struct {
		what               string
		value, least, most int
	}{
		{"number of layers", p.Layers, 1, maxLayers},
		{"width", p.Width, 1, maxLength},
		{"feed-forward width", p.FeedForward, 1, maxLength},
		{"number of heads", p.Heads, 1, maxHeads},
		{"number of key-value heads", p.KVHeads, 1, maxHeads},
		{"head size", p.HeadDim, 2, maxHeadDim},
		{"vocabulary size", p.Vocab, 1, maxLength},
		{"context length", p.Context, 1, maxLength},
		{"sliding window", p.SlidingWindow, 0, maxLength},
		{"number of experts", p.Experts, 0, maxExperts / max(1, p.Layers)},
		{"number of experts for a token", p.ActiveExperts, min(1, p.Experts), min(p.Experts, maxActive)},
	} {
		if size.value < size.least || size.value > size.most {
			return damaged("the %s is %d, outside %d to %d", size.what, size.value, size.least, size.most)
		}
	}
	switch {
	case p.Heads%p.KVHeads != 0:
		return damaged("%d heads cannot share %d key-value heads evenly", p.Heads, p.KVHeads)
	case p.HeadDim%2 != 0:
		return damaged("the head size is %d, and RoPE needs an even one", p.HeadDim)
	case !(p.QuerySize > 0 && p.ScoreCap >= 0 && p.LogitCap >= 0 && p.QuerySize+p.ScoreCap+p.LogitCap < maxLength):
		return damaged("the attention scalar and the caps are %g, %g and %g", p.QuerySize, p.ScoreCap, p.LogitCap)
	case !(p.NormEps > 0 && p.NormEps < 1):
		return damaged("the norm's epsilon is %g, not between 0 and 1", p.NormEps)
	}
	return nil
}

// damaged describes files that contradict themselves.
func damaged(format string, args ...any) error {
	return fmt.Errorf(format+"; download or convert the model again", args...)
}

// unsupported describes a sound model that the engine would compute wrongly.
func unsupported(format string, args ...any) error {
	return fmt.Errorf(format+", which is not supported; use a plain Llama, Mistral, Mixtral, Qwen, Gemma or Phi-3 model", args...)
}
