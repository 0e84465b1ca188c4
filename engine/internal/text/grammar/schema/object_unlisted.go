package schema

import (
	"cmp"
	"encoding/json"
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

// mostCounted bounds the names that hasNamesFor finds. Patterns that allow so many seldom run out.
const mostCounted = 16

// hasNamesFor is false if patterns leave too few names for so many unlisted members.
func (m *members) hasNamesFor(c *compiler, needed int) bool {
	if needed < 2 || !slices.ContainsFunc(m.terms, func(t *term) bool { return t.patterns != nil || t.propertyNames != nil }) {
		return true
	}
	var found []string
	for len(found) < min(needed, mostCounted) {
		names := m.usableNames(c, found)
		if names == nil {
			return false
		}
		var name string
		if json.Unmarshal(someString(names), &name) != nil {
			return true // names that go on without end, or are not in JSON's quotes
		}
		found = append(found, name)
	}
	return true
}

// usableNames returns some that are neither listed nor taken, and may have a value, or nil.
func (m *members) usableNames(c *compiler, taken []string) *g.Rule {
	for _, o := range m.nameClasses(c, taken) {
		if !c.contradicts(c.and(conjunction{}, o.value...)) {
			return o.name
		}
	}
	return nil
}

// someString returns a text of a rule that has one, or only its start if that is long.
func someString(rule *g.Rule) (text []byte) {
	const longest = 64
	grammar, _ := g.New(rule) // it is known to have a text
	for m := grammar.Start(); !m.Finished() && len(text) < longest; {
		next := []byte{'"'} // first, since it ends the string
		for tries := 0; tries < 256 && !m.Read(next); tries++ {
			next[0]++
		}
		text = append(text, next...)
	}
	return text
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
