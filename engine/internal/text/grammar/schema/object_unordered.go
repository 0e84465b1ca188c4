package schema

import (
	"iter"
	"math/bits"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// Models write a tool's arguments in an order of their own. Held to the schema's,
// one that begins with a later argument could no longer give an earlier, optional one.

// An anyOrder is a graph of members. A state has a bit for each that is written.
type anyOrder struct {
	edges  []*g.Rule // for each member, as the first and as a later one
	needed int
}

// maxUnordered is how many bits a state has.
const maxUnordered = bits.UintSize - 1

func (a *anyOrder) Finished(written int) bool { return written&a.needed == a.needed }

func (a *anyOrder) Edges(written int) iter.Seq2[*g.Rule, int] {
	return func(yield func(*g.Rule, int) bool) {
		for i := range len(a.edges) / 2 {
			if written&(1<<i) == 0 && !yield(a.edges[2*i+min(written, 1)], written|1<<i) {
				return
			}
		}
	}
}

// needsAnyOrder reports whether a member is optional, and none depends on another.
func (m *members) needsAnyOrder(c *compiler) bool {
	return m.role == asArguments && !c.arguments.Interdependent && !m.open && m.count == (span{}) &&
		len(m.needed) < len(m.names) && len(m.names) <= maxUnordered
}

// inAnyOrder is the object, once its ordered rule is finished and known to have a text.
func (m *members) inAnyOrder() *g.Rule {
	graph := new(anyOrder)
	for i, name := range m.names {
		member := m.each[name]
		if member == nil {
			member = g.Choice()
		}
		graph.edges = append(graph.edges, g.Sequence(m.style.first, member), g.Sequence(m.style.later, member))
		if m.needed[name] {
			graph.needed |= 1 << i
		}
	}
	// This reads nothing. It lets the grammar find the edges that no text satisfies.
	mention := g.Repeat(g.Choice(graph.edges...), 0, 0)
	return m.style.enclose(g.Sequence(mention, g.Walk(graph)))
}
