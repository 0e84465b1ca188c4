package schema

import (
	"math/big"
	"slices"
)

// contradicts reports whether it is plain that no value satisfies a conjunction.
func (c *compiler) contradicts(f conjunction) bool { return c.contradictsWithin(f, 3) }

func (c *compiler) contradictsWithin(f conjunction, depth int) bool {
	kinds := f.kinds()
	c.spend(len(f.terms) / 8)
	for _, unwanted := range f.avoided {
		if slices.Contains(f.terms, unwanted.target()) && !unwanted.target().relaxed {
			return true
		}
		kinds &^= unwanted.target().wholeKinds()
	}
	if values := f.constants(); values != nil {
		for _, value := range values.values {
			if c.allows(f, value, possibly) {
				return false
			}
		}
		return true
	}
	if kinds != objectKind || depth == 0 {
		return kinds == 0
	}
	for _, name := range f.required() {
		if c.contradictsWithin(c.and(conjunction{}, c.valueTerms(f, name)...), depth-1) {
			return true
		}
	}
	return false
}

// wholeKinds returns the kinds of which t plainly allows every value.
func (t *term) wholeKinds() kindSet {
	if t.relaxed || t.all != nil || t.any != nil || t.not != nil || t.only != nil || t.at == nil && t != anything {
		return 0
	}
	if t.integer {
		return allKinds &^ t.refuses &^ t.suggests &^ numberKind
	}
	return allKinds &^ t.refuses &^ t.suggests
}

// violations returns terms that each make t false for the values of one kind
// that f's rule has. It leaves out the ways that no grammar could enforce.
func (c *compiler) violations(f conjunction, t *term, kind kindSet) (ways []*term) {
	if t.relaxed || t.refuses&kind != 0 {
		return []*term{anything}
	}
	switch kind {
	case numberKind:
		ways = numberViolations(t)
	case stringKind:
		ways = stringViolations(t)
	case arrayKind:
		ways = c.arrayViolations(t)
	case objectKind:
		listed := c.listing(f)
		if name, ok := listed.missing(c.and(conjunction{}, t).required()); ok {
			return []*term{withProperty(name, nothing)}
		}
		ways = c.objectViolations(listed, t)
	}
	if t.only != nil {
		ways = append(ways, &term{without: t.only})
	}
	if t.not != nil {
		ways = append(ways, t.not)
	}
	for _, part := range t.all {
		ways = append(ways, c.negation(part))
	}
	if t.any != nil {
		none := &term{}
		for _, part := range t.any {
			none.all = append(none.all, c.negation(part))
		}
		ways = append(ways, none)
	}
	for i := 0; t.exclusive && i < len(t.any); i++ {
		c.spend(i)
		for _, earlier := range t.any[:i] {
			ways = append(ways, &term{all: []*term{earlier, t.any[i]}})
		}
	}
	c.spend(len(ways))
	return ways
}

func numberViolations(t *term) (ways []*term) {
	for _, b := range t.lower {
		ways = append(ways, &term{upper: []bound{{b.value, !b.exclusive}}})
	}
	for _, b := range t.upper {
		ways = append(ways, &term{lower: []bound{{b.value, !b.exclusive}}})
	}
	if t.integer {
		ways = append(ways, &term{notMultipleOf: big.NewRat(1, 1)})
	}
	if t.multipleOf != nil {
		ways = append(ways, &term{notMultipleOf: t.multipleOf})
	}
	return ways
}

func stringViolations(t *term) (ways []*term) {
	for _, s := range t.length.outside() {
		ways = append(ways, &term{length: s})
	}
	if t.pattern != nil {
		ways = append(ways, &term{notPattern: t.pattern})
	}
	if t.format != nil {
		ways = append(ways, &term{notPattern: t.format.shape})
	}
	return ways
}

func (c *compiler) arrayViolations(t *term) (ways []*term) {
	for _, s := range t.itemCount.outside() {
		ways = append(ways, &term{itemCount: s})
	}
	for i := range len(t.prefix) + 1 {
		switch item := t.item(i); {
		case item == nil, item == anything:
		case t.prefix == nil:
			ways = append(ways, &term{contains: c.negation(item), minContains: 1})
		default:
			c.spend(i / 8)
			ways = append(ways, &term{itemCount: span{least: i + 1}, prefix: append(make([]*term, i), c.negation(item))})
		}
	}
	if t.contains != nil {
		ways = append(ways, &term{items: c.negation(t.contains)})
	}
	return ways
}

func (c *compiler) objectViolations(listed listing, t *term) (ways []*term) {
	for _, s := range t.propertyCount.outside() {
		ways = append(ways, &term{propertyCount: s})
	}
	for _, name := range t.required {
		ways = append(ways, withProperty(name, nothing))
	}
	names := listed.names
	if listed.open {
		names = distinct(names, t.names)
	}
	c.spend(len(names))
	for _, name := range names {
		if !c.holds(t.propertyNames, name, surely.negated()) {
			ways = append(ways, &term{required: []string{name}})
			continue
		}
		for _, value := range c.termsFor(t, name) {
			way := withProperty(name, c.negation(value))
			way.required = []string{name}
			ways = append(ways, way)
		}
	}
	return ways
}
