package schema

import (
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// distinct returns each name of the lists once, in order.
func distinct(lists ...[]string) (names []string) {
	seen := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return names
}

func (f conjunction) required() (names []string) {
	for _, t := range f.terms {
		names = append(names, t.required...)
	}
	return names
}

// A listing is the properties that an object's rule names.
type listing struct {
	names []string
	count span
	open  bool // others may follow them
}

func (c *compiler) listing(f conjunction) (l listing) {
	var declared, mentioned []string
	declares, describesOthers := false, false
	for _, t := range f.terms {
		c.spend((len(t.names) + len(t.required)) / 4)
		if t.declares {
			declared, declares = append(declared, t.names...), true
		} else {
			mentioned = append(mentioned, t.names...)
		}
		describesOthers = describesOthers || t.additional != nil || t.patterns != nil
		l.count = l.count.and(t.propertyCount)
	}
	l.names = distinct(declared, f.required(), mentioned)
	// An empty list says that a tool takes nothing. Deeper down, it stands for any object.
	takesNothing := declares && !describesOthers && f.role == asArguments
	l.open = declared == nil && !takesNothing || l.count.least > len(l.names)
	return l
}

// missing returns one of the names that no object of the rule would have.
func (l listing) missing(names []string) (string, bool) {
	if all := distinct(l.names, names); !l.open && len(all) > len(l.names) {
		return all[len(l.names)], true
	}
	return "", false
}

// valueTerms returns what f asks of the property with a name.
func (c *compiler) valueTerms(f conjunction, name string) (terms []*term) {
	c.spend(len(f.terms) / 8)
	for _, t := range f.terms {
		terms = append(terms, c.termsFor(t, name)...)
	}
	return terms
}

// members builds the rule for what an object has between its braces.
type members struct {
	listing
	conjunction
	style  *objectStyle
	needed map[string]bool
	rests  map[[2]int]*g.Rule
	each   map[string]*g.Rule // name and value, if they may come in any order
}

func (c *compiler) object(f conjunction) *g.Rule {
	m := &members{listing: c.listing(f), conjunction: f, style: c.style(f.role), needed: map[string]bool{}, rests: map[[2]int]*g.Rule{}}
	m.names = sortByName(c.notation, m.names, func(name string) string { return name })
	rivals := excluded[object](c, f)
	for _, name := range f.required() {
		m.needed[name] = true
	}
	if m.count.isEmpty() {
		return g.Choice()
	}
	if m.needsAnyOrder(c) {
		m.each, c.unordered = map[string]*g.Rule{}, m
	}
	if m.open && rivals != nil {
		if m.usableNames(c, nil) != nil {
			return g.Sequence(g.Literal(m.style.opener), m.style.space, m.from(c, 0, 0, nil), m.checkedEnd(c))
		}
		m.open = false
	}
	rivals = slices.DeleteFunc(rivals, func(rival object) bool {
		c.spend(len(rival) + len(m.names))
		_, differs := m.missing(keys(rival))
		return differs
	})
	return m.style.enclose(m.from(c, 0, 0, rivals))
}

// checkedEnd closes an object unless it is a rival. That is enough for one that can have more properties.
func (m *members) checkedEnd(c *compiler) *g.Rule {
	unlessRival := func(first byte, rest *g.Rule) *g.Rule {
		return c.later(first, func(c *compiler, before []byte) (*g.Rule, error) {
			written, err := unfinished[object](before)
			if slices.ContainsFunc(m.terms, func(t *term) bool { return c.isIn(t.without, written) }) {
				return g.Choice(), err
			}
			return rest, err
		})
	}
	closer := m.style.closer
	end := g.Choice(unlessRival(closer[0], g.Literal(closer[1:])))
	if m.style.space != empty {
		end.Add(unlessRival(' ', g.Literal(closer)))
		end.Add(unlessRival('\n', g.Sequence(indentation, g.Literal(closer))))
	}
	return end
}

func keys(o object) (names []string) {
	for _, m := range o {
		names = append(names, m.Key)
	}
	return names
}

// from returns the members from the name at index i on, once some have been
// written, which are so far those of the rivals.
func (m *members) from(c *compiler, i, written int, rivals []object) *g.Rule {
	if m.count.limit == 0 || !m.open && m.count.limit > len(m.names) {
		written = min(written, max(1, m.count.least)) // more make no difference
	}
	if len(rivals) == 0 && m.rests[[2]int{i, written}] != nil {
		return m.rests[[2]int{i, written}]
	}
	c.spend(1 + len(rivals))
	rest := g.Choice()
	if len(rivals) == 0 {
		m.rests[[2]int{i, written}] = rest
	}
	switch {
	case i == len(m.names) && m.open:
		if m.hasNamesFor(c, m.count.least-written) {
			rest.Add(m.unlisted(c, written, nil))
		}
	case i == len(m.names) && len(rivals) == 0 && m.count.has(written):
		rest.Add(empty)
	case i < len(m.names):
		c.queue(func() { m.addProperty(c, rest, i, written, rivals) })
	}
	return rest
}

func (m *members) addProperty(c *compiler, rest *g.Rule, i, written int, rivals []object) {
	name := m.names[i]
	present, absent := groupRivals(rivals, func(rival object) (any, bool) { return rival.Get(name) })
	if !m.needed[name] {
		rest.Add(m.from(c, i+1, written, absent))
	}
	if written == m.count.most() || slices.ContainsFunc(m.terms, func(t *term) bool { return !c.holds(t.propertyNames, name, surely) }) {
		return
	}
	terms := c.valueTerms(m.conjunction, name)
	for _, t := range m.terms {
		if t.unevaluated != nil && !c.evaluates(t, name, func(part *term) bool { return slices.Contains(m.terms, part) }) {
			terms = append(terms, t.unevaluated)
		}
	}
	c.spend(len(name)/32 + len(m.terms)/16)
	for _, branch := range present {
		value := c.ruleAs(m.style.value, append(slices.Clip(terms), branch.value)...)
		c.noteKinds(m.style, name, c.kinds[value])
		member := g.Sequence(c.constant(name, m.style.name), m.style.colon, value)
		if m.each != nil {
			m.each[name] = member
		}
		rest.Add(g.Sequence(m.style.separator(written), member, m.from(c, i+1, written+1, branch.rivals)))
	}
}
