package nn

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// An AxisKind says what the units of an axis are.
type AxisKind int

// The kinds of axis.
const (
	AttentionHeads AxisKind = iota
	RecurrentHeads
	HiddenUnits // of a feed-forward network, or of each of some experts
)

// An Axis is a dimension along which a block's work can be dealt out. Blocks with
// equal axes are split alike.
type Axis struct {
	Kind AxisKind
	Size int // units
	// Group is how many units use one set of keys and values, and Dim is the columns
	// that each has in the matrix that brings their results together.
	Group, Dim int
	// Experts, unless 0, is the number of networks, of which a token visits Active.
	Experts, Active int
	// InHead keeps the blocks of a [Head] from changing how the model's are split.
	InHead bool
}

// A Portion is what a share has of an axis.
type Portion struct {
	Axis
	Units, Held interval.Range // the second of the experts
}

// Groups returns those that the units belong to. Other shares may use them too.
func (p Portion) Groups() interval.Range { return p.Units.Units(p.Group) }

// A Share is some layers, and a portion of each of their axes.
type Share struct {
	Embeds   bool // it turns tokens into vectors
	Layers   interval.Range
	Portions []Portion      // an axis that is not listed is held whole
	Vocab    interval.Range // with the last layer
	// Routed says that the shares of these layers have different experts, even if
	// this one has all.
	Routed bool
	// ByRows says that the shares of these layers sum nothing, and so give the bits of a
	// single one. Each computes some Results of every block. All must have all the experts.
	ByRows  bool
	Results interval.Range
	Copy    bool // it is all of an encoder, as a [Copy]
	// ExpertRoom, unless 0, is the bytes of memory for its experts, which are more.
	// They are read from disk as they are routed to.
	ExpertRoom int64
}

func (s Share) portionOf(a Axis) Portion {
	for _, p := range s.Portions {
		if p.Axis == a {
			return p
		}
	}
	return Portion{a, interval.Range{Hi: a.Size}, interval.Range{Hi: a.Experts}}
}

// An Extent says how a cost follows a portion.
type Extent int

// The extents.
const (
	ByUnits  Extent = iota
	ByGroups        // see [Portion.Groups]
	// ByColumns covers the units' columns with whole blocks of weights. Where a block
	// straddles two shares, each feeds it zeros for the other's units. In a share
	// that is ByRows, it follows the Results instead.
	ByColumns
	Whole // every share of the layer has all of it
)

// A Cost is what some part of a layer takes.
type Cost struct {
	Bytes, Weights float64
	State          state.UnitBytes
}

// Plus returns c with a multiple of another added.
func (c Cost) Plus(other Cost, times float64) Cost {
	c.Bytes += times * other.Bytes
	c.Weights += times * other.Weights
	for kind, bytes := range other.State {
		c.State[kind] += times * bytes
	}
	return c
}

// An AxisShape is all that splits along one axis.
type AxisShape struct {
	Axis
	Block  int           // the columns can be cut only between blocks of so many weights
	Work   int           // floats of activations for each token
	Layers [][Whole]Cost // by layer and extent
	// Products is a head's multiplications of floats for each position that it sees, unless that is twice its Dim.
	Products float64
	Sparsity Sparsity
}

// Sparsity is what an index does to the cost of some attention.
type Sparsity struct {
	Seen int // the most positions that a token attends to, or 0 for all
	// Every share of a layer reads and multiplies so much of the index for each position.
	Bytes, Products float64
}

// A LayerShape is what does not split.
type LayerShape struct {
	Cost
	Sums int // over the ranks
}

// Shape is what a plan needs to know of a model.
type Shape struct {
	Width, Vocab int
	InputWidth   int // floats that go through the stages for each token
	Work         int // floats of activations for each token, beside those of the axes
	Axes         []AxisShape
	Layers       []LayerShape
	// TiedLayers is how many of the last layers must stay with the one before them, since
	// they read its cache or a later one.
	TiedLayers  int
	OutputBytes float64
	State       state.Layout
	// MainType is the type of most of the layers' weights.
	MainType dtype.Type
	Needs    backend.Needs // without a head's
	Head     *HeadShape    // or nil
	Copy     *CopyShape    // or nil, unless the model is an encoder
}

// Bytes returns the memory of all the weights.
func (s *Shape) Bytes() float64 {
	total := s.OutputBytes
	for i, l := range s.Layers {
		total += l.Bytes
		for _, a := range s.Axes {
			for _, c := range a.Layers[i] {
				total += c.Bytes
			}
		}
	}
	return total
}

// allWork returns the floats of activations for each token, in a share that has everything.
func (s *Shape) allWork() int {
	work := s.Work
	for _, a := range s.Axes {
		work += a.Work
	}
	return work
}

// Shape returns what the model takes on a kind of device that meets its needs,
// with a type of KV cache.
func (m *Model) Shape(file *checkpoint.Checkpoint, sizes backend.Sizes, cache dtype.Type) Shape {
	b := newBuilder(m, m.wholeShare(), bound(file))
	b.sizes, b.cache = sizes, cache
	m.build(b)
	b.shape.Width, b.shape.Vocab, b.shape.InputWidth = m.Width, m.Outputs(), m.InputWidth()
	if m.Encoding != nil {
		b.shape.Copy = m.copyShape(file, sizes)
	}
	return b.shape
}

// CacheType returns the usual type of a model's KV cache. An F32 model stays in
// float32 throughout.
func CacheType(file *checkpoint.Checkpoint) dtype.Type {
	for _, t := range file.Tensors() {
		if t.Type != dtype.F32 && !t.InHead() {
			return dtype.F16
		}
	}
	return dtype.F32
}
