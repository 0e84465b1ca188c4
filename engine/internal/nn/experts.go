package nn

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

// Experts is a mixture of networks. It splits by whole experts, or by the hidden
// units of each.
type Experts struct {
	Count       int
	FeedForward // of each; its Names have a %d for the expert's number

	Router Block // gives a logit for each expert
	backend.Routing
	ChoiceBias Name // if set, of a term for each expert's score that counts only in choosing
	ByToken    Name // if set, of a table of each token's experts; see [Model.RoutesByToken]
	Scales     Name // if set, of a factor for each expert's weight

	Input  *Norm         // if set, of what the experts read, and not the router
	Latent LatentExperts // if it has a Width
}

// LatentExperts is the matrices around experts that work at a width of their own.
type LatentExperts struct {
	Width   int
	In, Out Name
}

func (e Experts) build(b *builder, in value) value {
	in = value{Rows: b.complete(in)}
	logits := b.complete(b.aside(1, e.Router, in))
	if e.Input != nil {
		in = e.Input.build(b, in)
	}
	if e.Latent.Width == 0 {
		return e.mix(b, in.Rows, logits)
	}
	narrowed := Linear{Name: e.Latent.In, Outputs: e.Latent.Width}.build(b, in)
	b.depth++ // the two widths may be equal
	mixed := e.mix(b, narrowed.Rows, logits)
	b.depth--
	if mixed.pieces != nil {
		mixed = value{Rows: b.complete(mixed)}
	}
	// Each share widens its own term, so that one sum serves a shared expert too.
	weights := b.matrix(b.tensor(e.Latent.Out, in.Width, mixed.Width), Whole, all(in.Width), all(mixed.Width))
	result := b.resultOf(in.Width)
	b.project(mixed.Rows, backend.Product{Dst: result, Weights: weights})
	mixed.Rows = result
	return mixed
}

func (e Experts) mix(b *builder, x, logits backend.Rows) value {
	portion := b.split(Axis{Kind: HiddenUnits, Size: e.Hidden, Group: 1, Dim: 1, Experts: e.Count, Active: e.Active})
	result := b.partialResultOf(x.Width)
	m := &backend.Mixture{
		Held: portion.Held, Routing: e.Routing, Unit: e.unit(),
		Gathered: b.scratch("gathered", x.Width), Hidden: b.splitScratch("hidden", portion.Units.Len()), Sum: b.scratch("mixture", result.Width),
	}
	if e.ChoiceBias != (Name{}) {
		m.ChoiceBias = b.floats(b.tensor(e.ChoiceBias, 1, e.Count))
	}
	if e.ByToken != (Name{}) {
		e.routeByToken(b, m)
	}
	if e.Scales != (Name{}) {
		m.Scales = b.floats(b.tensor(e.Scales, 1, e.Count))
	}
	b.pageable(m, func() { e.loadHeld(b, m, x.Width, portion.Units) })
	b.step(func(l *lane) { l.Mix(l.ctx, m, l.of(result.Rows), l.of(x), l.of(logits)) })
	result.sparse = b.share.Routed
	return result
}

func (e Experts) loadHeld(b *builder, m *backend.Mixture, width int, units interval.Range) {
	var shared *Pieces
	for i := m.Held.Lo; i < m.Held.Hi && b.err == nil; i++ {
		expert := e.FeedForward
		expert.Names = e.Names.Numbered(i)
		network, out := expert.load(b, width, units)
		if e.Biases {
			network.DownBias = b.splitVector(expert.Names.Down.bias(), width, b.biasedResults(width, units))
		}
		m.Experts = append(m.Experts, network)
		switch {
		case out.pieces == nil:
		case shared == nil:
			shared, m.Join = out.pieces, out.join(b)
		case shared.Reader != out.pieces.Reader:
			shared.Reader = dtype.F32
		}
	}
}

// biasedResults returns those to which this share adds an expert's bias. Of shares
// whose results are summed, only the one with the first unit does.
func (b *builder) biasedResults(width int, units interval.Range) interval.Range {
	switch {
	case b.share.ByRows:
		return b.results(b.share, width)
	case units.Lo == 0 && units.Hi > 0:
		return interval.Range{Hi: width}
	}
	return interval.Range{}
}

// Numbered returns the names of one expert.
func (n NetworkNames) Numbered(expert int) NetworkNames {
	fill := func(n Name) Name {
		if n == (Name{}) {
			return n
		}
		return Name{fmt.Sprintf(n.GGUF, expert), fmt.Sprintf(n.Folder, expert)}
	}
	return NetworkNames{fill(n.Gate), fill(n.Up), fill(n.Down)}
}
