// Package plan decides which rank holds what part of a model. It does no I/O.
//
// The ranks that work form a pipeline of stages. A stage has consecutive layers,
// and its ranks split each of them. So a tensor split is a single stage, and a
// plain pipeline has one rank in each.
package plan

import (
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A Node is what is known of one rank.
type Node struct {
	Name, Host string
	// Processor names its kernels or its GPU. Equal ones compute the same bits.
	Processor string
	GPU       bool
	Free      float64 // bytes
	// Mappable, unless 0, is what ulimit leaves. That also counts memory which is
	// never touched.
	Mappable float64
	// Read is the bytes of weights a second in decoding, and Multiply the
	// multiplications a second in prompts. Both are 0 where not measured.
	Read, Multiply float64
	// Disk, unless 0, is the bytes a second that it reads while its host's other ranks do.
	Disk float64
	// Cores, unless 0, is the same for ranks that divide some cores among them.
	// Those that work get the part of those left idle.
	Cores int
	// Link leads to the first rank of the host, or from that one to rank 0.
	Link Link
	// Occupied says that another model computes there.
	Occupied bool
	// Optional says that a named split may leave it idle, if it does not fit otherwise.
	Optional bool
	// Bare says that its host has none of the model, so that Lacks need not be asked.
	Bare bool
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
	Shape nn.Shape
	Nodes []Node
	Split string
	Work  Work
	// Context is the tokens that one sequence should have. Unless it is Exact,
	// it is cut to what fits.
	Context int
	Exact   bool
	// Answers is how many must have room for their logits at once, or 0 for the
	// usual number and as many more as fit. Each keeps ExtraRows beside its one.
	Answers, ExtraRows int
	// Reproducible asks for the bits that one rank computes. Its stages sum nothing, and so
	// can slice any expert: the split Expert is then Tensor.
	Reproducible bool
	// Draft says that another model is yet to load, and should get most of the memory.
	Draft bool
	// Last, if set, is how the same model was laid out on the same hosts.
	Last *Layout
	// Lacks, if set, returns the bytes of a share that would have to travel to a rank.
	Lacks func(rank int, s nn.Share) float64
}

// A Layout is the choices from which all the shares follow.
type Layout struct {
	Stages    [][]int   `json:"stages"`           // their ranks, in the order of their shares; 0 is first if it works
	Weights   []float64 `json:"weights"`          // of each rank's share, beside the others'
	ByExperts bool      `json:"by_experts"`       // a rank has whole experts, not a slice of each
	SlowLink  bool      `json:"slow_link"`        // some stage's sums cross one
	Layers    []int     `json:"layers,omitempty"` // of each stage, if they do not follow from the weights
	Work      Work      `json:"work,omitzero"`    // that it was chosen for
	Copies    bool      `json:"copies,omitempty"` // each stage is one rank, with all of an encoder
}

// A Plan is a layout that fits, and what follows from it.
type Plan struct {
	Layout
	Shares []Share
	// Context is the most tokens in one sequence, and CacheTokens in all.
	Context, CacheTokens int
	// State is the kinds that sequences keep, and Budget the room for them.
	State  state.Layout
	Budget state.Budget
	// Answers is the most that may run at once.
	Answers int
	// Reproducible is as the request was.
	Reproducible bool
	Pace         Pace
	Paging       Paging // zero if all the weights are in memory
	// Hurried says that ranks are idle only because the work is too short to wait for their weights.
	Hurried bool
	// If speeds were measured, Decode and Prompt are the tokens a second to expect in the
	// request's work, and Seconds the ranks' time for each of its requests.
	Decode, Prompt, Seconds float64
}

// A Share is what one rank holds and does. It is idle if it has no layers.
type Share struct {
	nn.Share // rank 0's always embeds

	// Overlap says that the stage's sums run beside its computing in prompts.
	Overlap, SumIn8Bits bool

	WeightBytes, WorkBytes, FreeBytes float64
	// DiskBytes are the experts beyond WeightBytes. ReadBytes of WorkBytes are for reading those.
	DiskBytes float64
	ReadBytes int
	// Unit is the size of each kind of state, and StateBytes the most of all.
	Unit       state.UnitBytes
	StateBytes float64
}

// Split names the kind of layout.
func (l Layout) Split() string {
	if l.Copies {
		return Copies
	}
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
