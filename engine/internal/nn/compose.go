package nn

import "github.com/goclust/goclust/engine/internal/backend"

// A Chain is blocks, each of which reads the result of the one before.
type Chain []Block

func (c Chain) build(b *builder, v value) value {
	for _, block := range c {
		v = block.build(b, v)
	}
	return v
}

// A Residual adds to the stream what a chain makes of it.
type Residual []Block

func (r Residual) build(b *builder, x value) value {
	h := b.complete(Chain(r).build(b, x))
	b.step(func(l *lane) { l.Add(l.of(x.Rows), l.of(h)) })
	return x
}

// Parallel is the sum of what some blocks make of one input.
type Parallel []Block

func (p Parallel) build(b *builder, in value) value {
	in = value{Rows: b.complete(in)}
	terms, allPartial := make([]value, len(p)), true
	for i, block := range p {
		terms[i] = b.aside(1+i, block, in)
		allPartial = allPartial && terms[i].partial
	}
	// Terms that are all partial need only one sum over the shares.
	if !allPartial {
		for i, term := range terms {
			terms[i] = value{Rows: b.complete(term)}
		}
	}
	sum := terms[0]
	for _, term := range terms[1:] {
		b.step(func(l *lane) { l.Add(l.of(terms[0].Rows), l.of(term.Rows)) })
		sum.sparse = sum.sparse && term.sparse
	}
	return sum
}

// Gated multiplies a block's result by the sigmoid of one number for each token.
type Gated struct {
	Gate Name // of the vector that gives that number
	Body Block
}

func (g Gated) build(b *builder, in value) value {
	in = value{Rows: b.complete(in)}
	gate := Linear{g.Gate, 1}.build(b, in)
	out := g.Body.build(b, in)
	b.modulate(out.Rows, 0, gate.Rows, backend.Sigmoid)
	return out
}

func (b *builder) modulate(x backend.Rows, column int, gate backend.Rows, a backend.Activation) {
	b.need(backend.OpElementwise)
	b.step(func(l *lane) { l.elementwise.Modulate(l.of(x), column, l.of(gate), a) })
}

// Linear is a small matrix, which every share has whole.
type Linear struct {
	Name    Name
	Outputs int
}

func (m Linear) build(b *builder, in value) value {
	x, out := b.complete(in), b.scratch(m.Name.GGUF, m.Outputs)
	b.project(x, backend.Product{Dst: out, Weights: b.matrix(b.tensor(m.Name, m.Outputs, x.Width), Whole, all(m.Outputs), all(x.Width))})
	return value{Rows: out}
}

// Scale multiplies its input in place, even the residual stream.
type Scale struct {
	Factor float32
	Name   Name // if set, of a tensor that holds the factor
}

func (s Scale) build(b *builder, v value) value {
	if s.Name != (Name{}) {
		if stored := b.floats(b.tensor(s.Name, 1, 1)); stored != nil {
			s.Factor = stored[0]
		}
	} else if s.Factor == 1 {
		return v
	}
	b.need(backend.OpElementwise)
	b.step(func(l *lane) { l.elementwise.Scale(l.of(v.Rows), s.Factor) })
	return v
}
