package schema

import (
	"encoding/json"
	"math/big"
	"slices"
	"unicode/utf8"
)

// A certainty settles what cannot be told exactly.
type certainty struct {
	surely        bool // a rare form of a format does not count as having it
	underNegation bool // a term that lost a keyword counts as false, so that it forbids nothing
}

var surely, possibly = certainty{surely: true}, certainty{}

func (c certainty) negated() certainty { return certainty{!c.surely, !c.underNegation} }

// holds reports whether a value satisfies a term. A nil term allows anything.
func (c *compiler) holds(t *term, value any, sure certainty) bool {
	if t == nil {
		return true
	}
	if t.relaxed && sure.underNegation {
		return false
	}
	return c.holdsItself(t, value, sure) && (t.not == nil || !c.holds(t.not, value, sure.negated())) && (t.any == nil || c.holdsAny(t, value, sure)) &&
		!slices.ContainsFunc(t.all, func(part *term) bool { return !c.holds(part, value, sure) })
}

// holdsItself leaves out the terms that apply to the same value as t.
func (c *compiler) holdsItself(t *term, value any, sure certainty) bool {
	c.spend(1)
	if t.refuses&kindOf(value) != 0 || t.only != nil && !c.isIn(t.only, value) || c.isIn(t.without, value) {
		return false
	}
	switch v := value.(type) {
	case json.Number:
		return c.holdsForNumber(t, v)
	case string:
		return c.holdsForString(t, v, sure)
	case []any:
		return c.holdsForArray(t, v, sure)
	case object:
		return c.holdsForObject(t, v, sure)
	}
	return true
}

func (c *compiler) holdsAny(t *term, value any, sure certainty) bool {
	i := slices.IndexFunc(t.any, func(part *term) bool { return c.holds(part, value, sure) })
	if i < 0 || !t.exclusive {
		return i >= 0
	}
	for j, other := range t.any {
		if j != i && c.holds(other, value, sure.negated()) {
			return false
		}
	}
	return true
}

func (c *compiler) holdsForNumber(t *term, number json.Number) bool {
	if !t.integer && t.lower == nil && t.upper == nil && t.multipleOf == nil && t.notMultipleOf == nil {
		return true
	}
	n, ok := rational(number)
	if !ok {
		return false
	}
	c.spend(8)
	isPast := func(side int) func(bound) bool {
		return func(b bound) bool { return n.Cmp(b.value) == side || b.exclusive && n.Cmp(b.value) == 0 }
	}
	divides := func(step *big.Rat) bool { return new(big.Rat).Quo(n, step).IsInt() }
	return (!t.integer || n.IsInt()) && !slices.ContainsFunc(t.lower, isPast(-1)) && !slices.ContainsFunc(t.upper, isPast(1)) &&
		(t.multipleOf == nil || divides(t.multipleOf)) && (t.notMultipleOf == nil || !divides(t.notMultipleOf))
}

func (c *compiler) holdsForString(t *term, text string, sure certainty) bool {
	c.spend(len(text) / 64)
	length := utf8.RuneCountInString(text)
	switch {
	case !t.length.has(length), t.pattern != nil && !c.matches(t.pattern, text), t.notPattern != nil && c.matches(t.notPattern, text):
		return false
	case t.format == nil:
		return true
	case !sure.surely:
		return c.matches(t.format.shape, text)
	}
	return atMost(t.format.maxLength).has(length) && c.matches(t.format.usual, text)
}

func (c *compiler) holdsForArray(t *term, items []any, sure certainty) bool {
	c.spend(len(items))
	contained := 0
	for i, item := range items {
		if !c.holds(t.item(i), item, sure) {
			return false
		}
		if c.holds(t.contains, item, sure) {
			contained++
		}
	}
	if t.unique {
		set := setOf(items...)
		c.spend(set.size / 8)
		if len(set.values) < len(items) {
			return false
		}
	}
	return t.itemCount.has(len(items)) && contained >= t.minContains
}

func (c *compiler) holdsForObject(t *term, members object, sure certainty) bool {
	c.spend(len(members) + len(t.required))
	present := map[string]bool{}
	for _, m := range members {
		present[m.Key] = true
		terms := c.termsFor(t, m.Key)
		if t.unevaluated != nil && sure.surely && !c.evaluates(t, m.Key, func(part *term) bool { return part == t || c.holds(part, members, sure) }) {
			terms = append(terms, t.unevaluated)
		}
		if !c.holds(t.propertyNames, m.Key, sure) || slices.ContainsFunc(terms, func(part *term) bool { return !c.holds(part, m.Value, sure) }) {
			return false
		}
	}
	return t.propertyCount.has(len(members)) && !slices.ContainsFunc(t.required, func(name string) bool { return !present[name] })
}

// termsFor returns what t itself asks of the property with a name.
func (c *compiler) termsFor(t *term, name string) (terms []*term) {
	c.spend(len(t.patterns)/4 + (1+len(t.patterns))*len(name)/2048)
	if listed := t.properties[name]; listed != nil {
		terms = append(terms, listed)
	}
	for _, p := range t.patterns {
		if c.matches(p.pattern, name) {
			terms = append(terms, p.value)
		}
	}
	if terms == nil && t.additional != nil {
		terms = append(terms, t.additional)
	}
	return terms
}

// evaluates reports whether a property is described by t, or by a part of it that applies.
func (c *compiler) evaluates(t *term, name string, applies func(*term) bool) bool {
	c.spend(1)
	return applies(t) && (t.at != nil && c.termsFor(t, name) != nil ||
		slices.ContainsFunc(slices.Concat(t.all, t.any), func(part *term) bool { return c.evaluates(part, name, applies) }))
}
