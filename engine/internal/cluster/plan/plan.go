// Package plan decides which rank holds what part of a model. It does no I/O.
//
// The ranks that work form a pipeline of stages. A stage has consecutive layers,
// and its ranks split each of them. So a tensor split is a single stage, and a
// plain pipeline has one rank in each.
package plan

import "github.com/goclust/goclust/engine/internal/interval"

// Shape is what a plan needs to know of a model.
type Shape struct {
	Width, Heads, KVHeads, HeadDim int
	FeedForward, Vocab             int
	Experts, ActiveExperts         int
	// The two matrices that are split by columns can be cut only between
	// blocks of these many weights.
	AttentionBlock, FeedForwardBlock int

	Layers      []LayerBytes
	OutputBytes float64
	CacheBytes  float64 // for one token, layer and KV head
	// Quantised says that activations are rounded to 8 bits in any case.
	Quantised bool
}

// Bytes returns the memory of all the weights.
func (s *Shape) Bytes() float64 {
	total := s.OutputBytes
	for _, l := range s.Layers {
		total += l.total()
	}
	return total
}

// LayerBytes is the memory of a layer's weights, by how they are split.
type LayerBytes struct{ Query, KeyValue, Out, FeedForward, Whole float64 }

// A Node is what is known of one rank.
type Node struct {
	Name, Host string
	Free       float64 // bytes
	// Mappable, unless 0, is what ulimit leaves. That also counts memory which is
	// never touched.
	Mappable float64
	// Read is the bytes of weights a second in decoding, and Multiply the
	// multiplications a second in prompts. Both are 0 where not measured.
	Read, Multiply float64
	// Cores, unless 0, is the same for ranks that divide some cores among them.
	// Those that work get the part of those left idle.
	Cores int
	// Link leads to the first rank of the host, or from that one to rank 0.
	Link Link
}

// Reserve takes some bytes from what the node has free.
func (n *Node) Reserve(bytes float64) {
	n.Free = max(0, n.Free-bytes)
	if n.Mappable > 0 {
		n.Mappable = max(1, n.Mappable-bytes)
	}
}

// A Link is the seconds that a short message takes, and each byte more.
type Link struct{ Latency, PerByte float64 }

// The ways to split.
const (
	Auto     = "auto"
	Tensor   = "tensor"
	Pipeline = "pipeline"
	Expert   = "expert"
)

// A Request is everything that a plan depends on.
type Request struct {
	Shape Shape
	Nodes []Node
	Split string
	// Context is the tokens that one sequence should have. Unless it is Exact,
	// it is cut to what fits.
	Context int
	Exact   bool
	// Answers is how many must have room for their logits at once, or 0 for the
	// usual number and as many more as fit. Each keeps ExtraRows beside its one.
	Answers, ExtraRows int
	// Draft says that another model is yet to load, and should get most of the memory.
	Draft bool
	// Last, if set, is how the same model was laid out on the same hosts.
	Last *Layout
}

// A Layout is the choices from which all the shares follow.
type Layout struct {
	Stages    [][]int   `json:"stages"`     // their ranks, in rising order throughout
	Weights   []float64 `json:"weights"`    // of each rank's share, beside the others'
	ByExperts bool      `json:"by_experts"` // a rank has whole experts, not a slice of each
	SlowLink  bool      `json:"slow_link"`  // some stage's sums cross one
}

// A Plan is a layout that fits, and what follows from it.
type Plan struct {
	Layout
	Shares []Share
	// Context is the most tokens in one sequence, and CacheTokens in all.
	Context, CacheTokens int
	// Answers is the most that may run at once.
	Answers int
	// Decode and Prompt are the expected tokens a second, if speeds were measured.
	Decode, Prompt float64
}

// A Share is what one rank holds and does. It is idle if it has no layers.
type Share struct {
	Embeds bool // it turns tokens into vectors, as rank 0 always does
	Layers interval.Range

	Heads   interval.Range
	KVHeads interval.Range // those that Heads use; another rank may use them too
	// AttentionColumns is the whole blocks of the output matrix that cover
	// Heads. Where a block straddles two ranks, each feeds it zeros for the
	// other's heads.
	AttentionColumns interval.Range
	Experts          interval.Range
	FeedForward      interval.Range // of each of Experts, if there are any
	Vocab            interval.Range // in the last stage
	// Routed says that the stage's ranks have different experts, even if this one has all.
	Routed bool

	// Overlap says that the stage's sums run beside its computing in prompts,
	// and Narrow that they travel as 16 bits.
	Overlap, Narrow bool

	WeightBytes, WorkBytes, FreeBytes float64
	TokenBytes                        float64 // of the KV cache
}

// Split names the kind of layout.
func (l Layout) Split() string {
	ranks := 0
	for _, stage := range l.Stages {
		ranks += len(stage)
	}
	within := Tensor
	if l.ByExperts {
		within = Expert
	}
	switch len(l.Stages) {
	case 1:
		return within
	case ranks:
		return Pipeline
	}
	return Pipeline + " and " + within
}
