package nn

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A Head guesses the token after the newest from two vectors: that token's embedding,
// and the hidden state from which the model drew it. It also guesses the next hidden
// state, and so can go on. It lies in the last stage, and never changes the model's logits.
//
// Where the model has several streams, so has its head. The hidden state is then all of
// them as the last layer leaves them, and each is joined with the embedding.
type Head struct {
	Width                     int
	EmbeddingNorm, HiddenNorm *Norm // if set
	Join                      Name  // of the matrix that reads the two, in that order, with whole blocks for each
	// JoinHidden, if set, is the second half of that matrix, and Join only the first.
	JoinHidden Name
	// NormsEachStream says that HiddenNorm has weights for each.
	NormsEachStream bool
	Layers          []Chain
	Norm            Norm
	Merge           Block // see [Output]
	// Output, if set, stands for the model's output matrix. Back, if set, makes a
	// hidden state of the model's width.
	Output, Back Name
	// Frozen says that all its attention reads the caches of the model's layers. So it
	// keeps nothing, and makes every guess from the position of the first.
	Frozen bool
}

// To fill a head's own cache, the model must finish its last layer for tokens that get no
// logits. A model of so many layers can do that for a whole prompt, and be only 2% slower.
const layersToSpare = 96

// A HeadShape is what a scheduler needs to know of a head.
type HeadShape struct {
	OfPrompt float64 // the part, at the end, that it should be told of
	// OutputCost is the time that the head takes for all logits, in steps of the model.
	OutputCost float64
	Needs      backend.Needs
}

// WithoutHead returns the same model with none.
func (m *Model) WithoutHead() *Model {
	plain := *m
	plain.Head = nil
	return &plain
}

// build goes through the head as through a small model of its own, after the model's output.
func (h *Head) build(b *builder) {
	r := &headRun{frozen: h.Frozen, embedded: b.decoder.x}
	if b.model.Streams == 0 {
		r.norm = b.model.Output.Norm.load(b, b.model.Width)
	}
	if !h.Frozen {
		if b.embedded.Width == 0 {
			b.embedded = b.carry(b.model.Width, b.model.layout().embedding)
		}
		r.embedded = b.embedded
	}
	r.before, r.after = b.scratch("hidden before", b.decoder.x.Width), b.scratch("hidden after", b.decoder.x.Width)
	r.trail = b.keepTrail()

	c := b.forHead(h)
	x := value{Rows: c.scratch("residual", c.model.residualWidth())}
	h.join(c, r, x.Rows)
	for c.layer = 0; c.layer < len(h.Layers) && c.err == nil; c.layer++ {
		h.Layers[c.layer].build(c, x)
	}
	c.layer = outsideLayers
	if c.lastCut != nil {
		c.lastCut.taken = true
	}
	r.final = c.last(h.Merge, h.Norm, x)
	switch {
	case c.model.Streams > 0:
		c.step(func(l *lane) { l.Copy(l.of(r.after), l.of(x.Rows)) })
	case h.Back == (Name{}):
		c.step(func(l *lane) { l.Copy(l.of(r.after), l.of(r.final)) })
	default:
		back := c.wholeMatrix(c.tensor(h.Back, b.model.Width, h.Width), interval.Range{Hi: h.Width})
		c.project(r.final, backend.Product{Dst: r.after, Weights: back})
	}
	output, outputBytes := b.outputWeights, b.shape.OutputBytes
	if h.Output != (Name{}) {
		output = c.rows(h.Output, c.model.Vocab, Whole, c.share.Vocab)
		outputBytes = c.shape.OutputBytes
	}
	r.Decoder, r.outputs, r.firstToken = c.decoder, cropsOf(output, b.share.Vocab.Len()), b.share.Vocab.Lo

	b.shape.Head = &HeadShape{OutputCost: outputBytes / b.shape.bytesForToken(), Needs: c.shape.Needs}
	if !h.Frozen {
		b.shape.Head.OfPrompt = min(1, float64(len(b.model.Layers))/layersToSpare)
	}
	b.absorb(c)
	b.decoder.head = r
}

// join is two products and their sum, so that the two vectors need not lie side by side.
func (h *Head) join(c *builder, r *headRun, x backend.Rows) {
	width := r.embedded.Width
	var tensors [2]checkpoint.Tensor
	columns := [2]interval.Range{{Hi: width}, {Hi: width}}
	if h.JoinHidden == (Name{}) {
		t := c.tensor(h.Join, h.Width, 2*width)
		tensors, columns[1] = [2]checkpoint.Tensor{t, t}, columns[1].Plus(width)
	} else {
		tensors = [2]checkpoint.Tensor{c.tensor(h.Join, h.Width, width), c.tensor(h.JoinHidden, h.Width, width)}
	}
	project := func(half int, in backend.Rows, norm *Norm, dst backend.Rows) {
		normed := in
		if norm != nil {
			normed = c.scratch("normed", in.Width)
			if h.NormsEachStream {
				c.normStreams(*norm, normed, in)
			} else {
				norm.apply(c, normed, in, width)
			}
		}
		weights := c.wholeMatrix(tensors[half], columns[half])
		c.step(func(l *lane) {
			l.Project(l.of(normed).Streams(width), backend.Products{{Dst: l.of(dst).Streams(h.Width), Weights: weights}})
		})
	}
	term := c.result()
	project(0, r.embedded, h.EmbeddingNorm, term)
	project(1, r.before, h.HiddenNorm, x)
	if c.model.Streams > 0 {
		c.step(func(l *lane) { l.streams().Inject(l.of(x), l.of(term), backend.Rows{}) })
	} else {
		c.step(func(l *lane) { l.Add(l.of(x), l.of(term)) })
	}
}

// wholeMatrix loads some columns of a matrix outside the layers that every share has.
func (b *builder) wholeMatrix(t checkpoint.Tensor, columns interval.Range) backend.Matrix {
	b.layer = 0 // since the other costs outside the layers follow the vocabulary
	defer func() { b.layer = outsideLayers }()
	return b.matrix(t, Whole, all(t.Rows), ranges{columns})
}

// forHead returns the builder of a head, which adds to the same state and rotations.
func (b *builder) forHead(h *Head) *builder {
	share := b.share
	share.Layers, share.Portions = interval.Range{Hi: len(h.Layers)}, nil
	share.ByRows = false // no logit depends on a guess's bits
	for _, p := range b.share.Portions {
		if p.InHead {
			p.InHead = false
			share.Portions = append(share.Portions, p)
		}
	}
	c := newBuilder(&Model{Width: h.Width, Streams: b.model.Streams, Vocab: b.model.Vocab, Layers: h.Layers}, share, func(n Name, rows, cols int) (checkpoint.Tensor, error) {
		return b.source(Name{checkpoint.HeadPrefix + n.GGUF, checkpoint.HeadPrefix + n.Folder}, rows, cols)
	})
	c.sizes, c.cache, c.ctx, c.device, c.context, c.err = b.sizes, b.cache, b.ctx, b.device, b.context, b.err
	c.decoder.StateBytes, c.decoder.rotations = b.decoder.StateBytes, b.decoder.rotations
	c.head = h
	if h.Frozen {
		c.cachedAt = b.cachedAt
		c.share.Portions = append(b.borrowCaches(h), c.share.Portions...)
	}
	return c
}

// borrowCaches keeps the layers whose caches a head reads in the last stage. It returns
// for each the portion of the head's own heads that reads what this share has.
func (b *builder) borrowCaches(h *Head) (portions []Portion) {
	for _, layer := range h.Layers {
		own := layer.Attention()
		lent := b.model.Layers[own.CacheLayer].Attention()
		units := b.split(lent.axis()).Units
		portions = append(portions, Portion{
			Axis: own.axis(), Units: interval.Range{Lo: units.Lo * own.Heads / lent.Heads, Hi: units.Hi * own.Heads / lent.Heads},
		})
		b.shape.TiedLayers = max(b.shape.TiedLayers, len(b.model.Layers)-1-own.CacheLayer)
	}
	return portions
}

// Attention returns that of a layer, or a zero one if it has none.
func (c Chain) Attention() Attention { return mixerOf[Attention](c) }

func mixerOf[T Block](layer Chain) (zero T) {
	for _, outer := range layer {
		residual, ok := outer.(wrapper)
		if !ok {
			continue
		}
		for _, block := range residual.body() {
			if mixer, ok := block.(T); ok {
				return mixer
			}
		}
	}
	return zero
}

// absorb takes over what a head's builder has gathered. The head's memory counts as the
// last layer's. Its multiplications and sums do not count, since prompts skip them.
func (b *builder) absorb(c *builder) {
	d, last := b.decoder, len(b.model.Layers)-1
	b.err, b.parts = c.err, append(b.parts, c.parts...)
	d.StateBytes, d.rotations = c.decoder.StateBytes, c.decoder.rotations
	d.WeightBytes += c.decoder.WeightBytes
	b.shape.Work += c.shape.Work
	b.shape.OutputBytes += c.shape.OutputBytes
	add := func(to *Cost, own Cost) {
		own.Weights = 0
		*to = to.Plus(own, 1)
	}
	for _, l := range c.shape.Layers {
		add(&b.shape.Layers[last].Cost, l.Cost)
	}
	for _, a := range c.shape.Axes {
		layers := a.Layers
		a.InHead, a.Layers = true, make([][Whole]Cost, last+1)
		for _, costs := range layers {
			for extent, own := range costs {
				add(&a.Layers[last][extent], own)
			}
		}
		b.shape.Axes = append(b.shape.Axes, a)
	}
	b.shape.State.Has[state.Full] = b.shape.State.Has[state.Full] || c.shape.State.Has[state.Full]
}

// bytesForToken returns the weights that a step of one token reads.
func (s *Shape) bytesForToken() float64 {
	visited := *s
	visited.Axes = slices.DeleteFunc(slices.Clone(s.Axes), func(a AxisShape) bool { return a.Experts > 0 })
	bytes := visited.Bytes()
	for _, a := range s.Axes {
		if a.Experts > 0 {
			experts := Shape{Axes: []AxisShape{a}, Layers: make([]LayerShape, len(a.Layers))}
			bytes += experts.Bytes() * float64(a.Active) / float64(a.Experts)
		}
	}
	return max(1, bytes)
}

// window returns how many positions a span sees in some attention of the head, or 0 for all.
func (h *Head) window(a Attention, s *span) int {
	if h.Frozen {
		return max(0, a.Window-1) // the newest token counts, but is not in the cache
	}
	if a.Index != nil {
		return min(s.Seen, a.Index.Budget)
	}
	return s.Seen
}

// projectHeads computes some queries, and then keys and values. A head's last layer
// skips the queries while it only fills its cache.
func (b *builder) projectHeads(x backend.Rows, products []backend.Product, queries int) {
	if b.head == nil || b.head.Frozen || b.layer < len(b.head.Layers)-1 {
		b.project(x, products...)
		return
	}
	b.project(x, products[:queries]...)
	steps := b.decoder.phases[len(b.decoder.phases)-1].steps
	project := steps[len(steps)-1]
	steps[len(steps)-1] = func(l *lane) {
		if l.spans[0].Outputs > 0 {
			project(l)
		}
	}
	b.project(x, products[queries:]...)
}
