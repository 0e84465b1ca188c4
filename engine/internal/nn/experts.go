package nn

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
)

// Experts is a mixture of gated networks. It splits by whole experts, or by the
// hidden units of each.
type Experts struct {
	Count, Active int // in all, and for each token
	Hidden        int
	Activation    backend.Activation
	// Names have a %d for the expert's number.
	Names NetworkNames
	// Router gives a score for each expert. The active ones are weighted by the
	// softmax of all scores or, with Normalise, of theirs alone.
	Router    Block
	Normalise bool
	Scales    Name  // if set, of a factor for each expert's weight
	Input     *Norm // if set, of what the experts read, and not the router
}

func (e Experts) build(b *builder, in value) value {
	in = value{Rows: b.complete(in)}
	scores := b.complete(b.aside(1, e.Router, in))
	if e.Input != nil {
		in = e.Input.build(b, in)
	}
	portion := b.split(Axis{Kind: HiddenUnits, Size: e.Hidden, Group: 1, Dim: 1, Experts: e.Count, Active: e.Active})
	m := &backend.Mixture{
		Held: portion.Held, Active: e.Active, Normalise: e.Normalise, Activation: e.Activation,
		Gathered: b.scratch("gathered", in.Width), Hidden: b.splitScratch("hidden", portion.Units.Len()), Sum: b.scratch("mixture", in.Width),
	}
	if e.Scales != (Name{}) {
		m.Scales = b.floats(b.tensor(e.Scales, 1, e.Count))
	}
	for i := m.Held.Lo; i < m.Held.Hi && b.err == nil; i++ {
		m.Experts = append(m.Experts, e.Names.Numbered(i).load(b, e.Hidden, portion.Units))
	}
	result := b.result()
	b.step(func(l *lane) { l.Mix(l.ctx, m, l.of(result), l.of(in.Rows), l.of(scores)) })
	return value{Rows: result, partial: true, sparse: b.share.Routed}
}

// Numbered returns the names of one expert.
func (n NetworkNames) Numbered(expert int) NetworkNames {
	fill := func(n Name) Name { return Name{fmt.Sprintf(n.GGUF, expert), fmt.Sprintf(n.Folder, expert)} }
	return NetworkNames{fill(n.Gate), fill(n.Up), fill(n.Down)}
}
