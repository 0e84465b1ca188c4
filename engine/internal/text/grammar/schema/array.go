package schema

import (
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// items builds the rule for what an array has between its brackets.
type items struct {
	terms     []*term
	count     span
	prefix    int // how many have terms of their own
	unique    bool
	contained []*term // what some of the items must all satisfy
}

// A progress is how far an array has come.
type progress struct {
	written int
	owed    int // items that must yet satisfy contains
}

func (c *compiler) array(f conjunction) *g.Rule {
	a, owed := &items{terms: f.terms}, 0
	for _, t := range f.terms {
		a.count, a.prefix, a.unique = a.count.and(t.itemCount), max(a.prefix, len(t.prefix)), a.unique || t.unique
		if t.contains != nil {
			a.contained, owed = append(a.contained, t.contains), max(owed, t.minContains)
		}
	}
	if a.count.isEmpty() {
		return g.Choice()
	}
	for i := 1; a.unique && i <= a.prefix; i++ {
		c.rule(a.termsAt(c, i)...) // to refuse now what could not be compiled later
	}
	return bracketed("[", a.from(c, progress{owed: owed}, excluded[[]any](c, f), map[progress]*g.Rule{}), "]")
}

func (a *items) termsAt(c *compiler, i int) (terms []*term) {
	c.spend(len(a.terms) / 8)
	for _, t := range a.terms {
		if item := t.item(i); item != nil {
			terms = append(terms, item)
		}
	}
	return terms
}

// from returns the rest of an array whose items are so far those of the rivals.
func (a *items) from(c *compiler, p progress, rivals [][]any, known map[progress]*g.Rule) *g.Rule {
	if a.count.limit == 0 && len(rivals) == 0 {
		p.written = min(p.written, max(1, a.prefix, a.count.least)) // more make no difference
	}
	if len(rivals) == 0 && known[p] != nil {
		return known[p]
	}
	c.spend(4 + len(rivals))
	rest := g.Choice()
	if len(rivals) == 0 {
		known[p] = rest
	}
	if a.count.has(p.written) && p.owed == 0 && !slices.ContainsFunc(rivals, func(rival []any) bool { return len(rival) == p.written }) {
		rest.Add(empty)
	}
	switch {
	case p.written == a.count.most():
	case a.unique && p.written > 0:
		rest.Add(c.later(',', func(c *compiler, before []byte) (*g.Rule, error) {
			sofar, err := unfinished[[]any](before)
			return g.Sequence(space, a.next(c, p, rivals, except(sofar...), map[progress]*g.Rule{})), err
		}))
	case !a.unique && p.written >= a.prefix && p.owed == 0 && len(rivals) == 0:
		item := c.rule(a.termsAt(c, p.written)...)
		rest.Add(g.Sequence(separator(p.written), separated(item, max(1, a.count.least-p.written), fewer(a.count.most(), p.written))))
	default:
		c.queue(func() { rest.Add(g.Sequence(separator(p.written), a.next(c, p, rivals, anything, known))) })
	}
	return rest
}

// next returns one more item, which also satisfies fresh, and the rest after it.
func (a *items) next(c *compiler, p progress, rivals [][]any, fresh *term, known map[progress]*g.Rule) *g.Rule {
	branches, _ := groupRivals(rivals, func(rival []any) (any, bool) {
		if p.written < len(rival) {
			return rival[p.written], true
		}
		return nil, false
	})
	choice := g.Choice()
	for _, branch := range branches {
		terms := append(a.termsAt(c, p.written), branch.value, fresh)
		if p.owed > 0 {
			choice.Add(g.Sequence(c.rule(slices.Concat(terms, a.contained)...), a.from(c, progress{p.written + 1, p.owed - 1}, branch.rivals, known)))
		}
		// What follows an item that must be new is not known yet, so leave room for those that are owed.
		if a.count.limit == 0 || p.written+p.owed < a.count.most() {
			choice.Add(g.Sequence(c.rule(terms...), a.from(c, progress{p.written + 1, p.owed}, branch.rivals, known)))
		}
	}
	return choice
}
