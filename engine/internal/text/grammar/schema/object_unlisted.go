package schema

import (
	"cmp"
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
)

// unlisted returns the members that are not listed. While more are needed, each must have a new name.
func (m *members) unlisted(c *compiler, written int, taken []string) *g.Rule {
	needed, member := m.count.least-written, m.oneUnlisted(c, taken)
	lead := m.style.separator(written)
	if taken != nil { // its comma has been read
		lead = m.style.afterComma
	}
	switch {
	case written == m.count.most():
		return empty
	case needed > 1:
		return g.Sequence(lead, member, c.later(m.style.comma, func(c *compiler, before []byte) (*g.Rule, error) {
			sofar, err := unfinished[object](before)
			return m.unlisted(c, written+1, keys(sofar)), err
		}))
	case taken != nil: // the last that is needed, after which names may repeat
		return g.Sequence(lead, member, g.Repeat(g.Sequence(m.style.later, m.oneUnlisted(c, nil)), 0, fewer(m.count.most(), written+1)))
	case needed == 1:
		return g.Sequence(lead, m.style.separated(member, fewer(m.count.most(), written)))
	}
	return g.Optional(lead, m.style.separated(member, fewer(m.count.most(), written)))
}

// oneUnlisted returns one member whose name is neither listed nor taken.
func (m *members) oneUnlisted(c *compiler, taken []string) *g.Rule {
	choice := g.Choice()
	for _, o := range m.nameClasses(c, taken) {
		value := c.ruleAs(m.style.value, o.value...)
		c.arguments.unlistedKinds |= c.kinds[value]
		choice.Add(g.Sequence(o.name, m.style.colon, value))
	}
	return choice
}

// A nameClass is names that match the same patterns, and the terms for their values.
type nameClass struct {
	name  *g.Rule
	value []*term
}

func (m *members) nameClasses(c *compiler, taken []string) []nameClass {
	var used []any
	for _, name := range slices.Concat(m.names, taken) {
		used = append(used, name)
	}
	c.spend(len(used))
	name := []*term{ofKind[stringKind], except(used...)}
	var patterns []*regular.Pattern
	for _, t := range m.terms {
		name = append(name, t.propertyNames)
		for _, p := range t.patterns {
			patterns = append(patterns, p.pattern)
		}
	}
	return m.splitNames(c, name, patterns, nil)
}

// splitNames returns a class for each set of the undecided patterns that a name can match.
func (m *members) splitNames(c *compiler, name []*term, undecided, matched []*regular.Pattern) []nameClass {
	key := c.ruleAs(m.style.name, name...)
	if _, known := c.hasName[key]; !known {
		_, err := g.New(key)
		c.hasName[key] = err == nil
	}
	if !c.hasName[key] {
		return nil
	}
	if len(undecided) > 0 {
		name, p := slices.Clip(name), undecided[0]
		return slices.Concat(
			m.splitNames(c, append(name, &term{pattern: p}), undecided[1:], append(slices.Clip(matched), p)),
			m.splitNames(c, append(name, &term{notPattern: p}), undecided[1:], matched))
	}
	c.spend(len(m.terms)/4 + len(matched))
	var value []*term
	for _, t := range m.terms {
		before := len(value)
		for _, p := range t.patterns {
			if slices.Contains(matched, p.pattern) {
				value = append(value, p.value)
			}
		}
		if len(value) == before {
			value = append(value, cmp.Or(t.additional, t.unevaluated))
		}
	}
	return []nameClass{{key, value}}
}
