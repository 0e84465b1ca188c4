package schema

import (
	"encoding/binary"
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A compiler turns terms into rules.
type compiler struct {
	meter
	*notation
	parent    *compiler // which has finished, and whose rules serve here too
	depth     int
	ids       map[*term]int
	rules     map[string]*g.Rule
	negations map[*term]*term
	texts     map[string]*g.Rule
	matched   map[match]bool
	hasName   map[*g.Rule]bool // whether a rule for names has any
	pending   []func()

	arguments *Arguments
	unordered *members            // the arguments, if they may come in any order
	kinds     map[*g.Rule]kindSet // of the values between tags
}

type match struct {
	pattern *regular.Pattern
	text    string
}

func newCompiler(n *notation, parent *compiler, limit int) *compiler {
	return &compiler{
		meter: meter{limit: limit}, notation: n, parent: parent, ids: map[*term]int{}, rules: map[string]*g.Rule{},
		negations: map[*term]*term{}, texts: map[string]*g.Rule{}, matched: map[match]bool{}, hasName: map[*g.Rule]bool{},
		arguments: &Arguments{kinds: map[string]kindSet{}}, kinds: map[*g.Rule]kindSet{},
	}
}

// queue puts off a step, so that a long object or array needs no deep stack.
func (c *compiler) queue(step func()) {
	at := c.at
	c.pending = append(c.pending, func() {
		c.at = at
		step()
	})
}

func (c *compiler) finish() {
	for len(c.pending) > 0 {
		step := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		step()
	}
}

// later returns a rule that reads b, and then compiles what follows from the JSON before it.
func (c *compiler) later(b byte, rest func(c *compiler, before []byte) (*g.Rule, error)) *g.Rule {
	// Only the first compiler is kept, or each item of an array would lengthen the chain.
	first, at := c, c.at
	if c.parent != nil {
		first = c.parent
	}
	return g.Dependent(b, func(before []byte, budget *int) (rule *g.Rule, err error) {
		fresh := newCompiler(first.notation, first, min(maxWork, *budget))
		fresh.at = at
		defer func() {
			*budget -= fresh.work
			if fresh.work > fresh.limit {
				err = fresh.errorf("it takes too long to keep so many values distinct; set maxItems, or leave out uniqueItems")
			}
		}()
		defer catchRefusal(&err)
		fresh.spend(1 + len(before)/256)
		if fresh.asJSON != nil {
			fresh.spend(len(before) / 16)
			before = fresh.asJSON(before)
		}
		rule, err = rest(fresh, before)
		fresh.finish()
		return rule, err
	})
}

// id numbers terms, after those of the parent.
func (c *compiler) id(t *term) int {
	next := 0
	for known := c; known != nil; known = known.parent {
		if id, ok := known.ids[t]; ok {
			return id
		}
		next += len(known.ids)
	}
	c.ids[t] = next
	return next
}

func (c *compiler) matches(p *regular.Pattern, text string) bool {
	found, known := c.matched[match{p, text}]
	if !known {
		found = p.Matches(text, c.spend)
		c.matched[match{p, text}] = found
	}
	return found
}

// negation returns the one term for what t refuses, so that recursion ends.
func (c *compiler) negation(t *term) *term {
	if c.parent != nil && c.parent.negations[t] != nil {
		return c.parent.negations[t]
	}
	if c.negations[t] == nil {
		c.negations[t] = &term{not: t}
	}
	return c.negations[t]
}

// A conjunction is terms that all hold, each with the parts that it says all hold.
type conjunction struct {
	terms   []*term
	choices []*term // those with alternatives of which none is picked yet
	avoided []*term // terms that must not hold, and that nothing is yet known to violate
	role    role
}

// and returns f with more terms.
func (c *compiler) and(f conjunction, more ...*term) conjunction {
	f = conjunction{slices.Clip(f.terms), slices.Clip(f.choices), slices.Clip(f.avoided), f.role}
	var add func([]*term)
	add = func(terms []*term) {
		for _, t := range terms {
			c.spend(1 + len(f.terms)/64)
			if t == nil || t == anything || slices.Contains(f.terms, t) {
				continue
			}
			f.terms = append(f.terms, t)
			if t.any != nil {
				f.choices = append(f.choices, t)
			}
			if t.not != nil {
				f.avoided = append(f.avoided, t.not)
			}
			add(t.all)
		}
	}
	add(more)
	return f
}

func (f conjunction) kinds() kindSet {
	kinds := allKinds
	for _, t := range f.terms {
		kinds &^= t.refuses
	}
	return kinds
}

// constants returns the shortest of the lists that const and enum give, or nil.
func (f conjunction) constants() (values *valueSet) {
	for _, t := range f.terms {
		if t.only != nil && (values == nil || len(t.only.values) < len(values.values)) {
			values = t.only
		}
	}
	return values
}

// excluded returns the values of one type that the terms rule out.
func excluded[T any](c *compiler, f conjunction) (values []T) {
	for _, t := range f.terms {
		if t.without == nil {
			continue
		}
		c.spend(len(t.without.values) + t.without.size/8)
		for _, v := range t.without.values {
			if typed, ok := v.(T); ok {
				values = append(values, typed)
			}
		}
	}
	return values
}

// allows reports whether a value passes all that f has yet to enforce.
func (c *compiler) allows(f conjunction, value any, sure certainty) bool {
	return !slices.ContainsFunc(f.terms, func(t *term) bool { return !c.holdsItself(t, value, sure) }) &&
		!slices.ContainsFunc(f.choices, func(t *term) bool { return !c.holdsAny(t, value, sure) }) &&
		!slices.ContainsFunc(f.avoided, func(t *term) bool { return c.holds(t, value, sure.negated()) })
}

// rule returns the rule for the values that satisfy all of the terms.
func (c *compiler) rule(terms ...*term) *g.Rule { return c.ruleAs(asValue, terms...) }

func (c *compiler) ruleAs(r role, terms ...*term) *g.Rule {
	c.spend(len(terms) / 4)
	var ids []int
	for _, t := range terms {
		if t = t.target(); t != nil && t != anything {
			ids = append(ids, c.id(t))
		}
	}
	slices.Sort(ids)
	key := []byte{byte(r)}
	for _, id := range slices.Compact(ids) {
		key = binary.AppendUvarint(key, uint64(id))
	}
	for known := c; known != nil; known = known.parent {
		if rule := known.rules[string(key)]; rule != nil {
			return rule
		}
	}
	rule, outer := g.Choice(), c.at
	c.rules[string(key)] = rule
	f := c.and(conjunction{role: r}, terms...)
	if i := slices.IndexFunc(f.terms, func(t *term) bool { return t.at != nil }); i >= 0 {
		c.at = f.terms[i].at
	}
	c.expand(rule, f)
	c.at = outer
	return rule
}

// expand adds a rule to a choice for each way to satisfy a conjunction.
func (c *compiler) expand(choice *g.Rule, f conjunction) {
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > maxDepth {
		c.refuse("subschemas nest over %d deep", maxDepth)
	}
	switch values := f.constants(); {
	case values != nil:
		for _, value := range values.values {
			text := orderedjson.Append(nil, value)
			c.spend(1 + len(text)/16)
			if c.allows(f, value, surely) {
				c.offer(choice, f, kindOf(value), c.constant(value, f.role))
			}
		}
	case len(f.choices) > 0:
		c.expandChoice(choice, f)
	default:
		wanted := f.wantedKinds()
		for kind := objectKind; kind <= nullKind; kind <<= 1 {
			if wanted&kind != 0 {
				c.expandKind(choice, f, kind)
			}
		}
	}
}

func (c *compiler) offer(choice *g.Rule, f conjunction, kind kindSet, values *g.Rule) {
	choice.Add(values)
	if f.role == asElement {
		c.kinds[choice] |= kind
	}
}

func (c *compiler) expandChoice(choice *g.Rule, f conjunction) {
	open := f.choices[0]
	f.choices = f.choices[1:]
	for i, alternative := range open.any {
		picked := c.and(f, alternative)
		if c.contradicts(picked) {
			continue
		}
		if open.exclusive {
			c.spend(len(open.any) / 16)
			picked.avoided = slices.Concat(picked.avoided, open.any[:i], open.any[i+1:])
		}
		c.expand(choice, picked)
	}
}

// wantedKinds returns those that the terms name, or else those that their keywords suggest.
func (f conjunction) wantedKinds() kindSet {
	var suggested kindSet
	for _, t := range f.terms {
		suggested |= t.suggests
	}
	if f.kinds() != allKinds || suggested == 0 {
		return f.kinds()
	}
	return suggested
}

func (c *compiler) expandKind(choice *g.Rule, f conjunction, kind kindSet) {
	typed := c.and(f, ofKind[kind])
	for len(typed.avoided) > 0 {
		unwanted := typed.avoided[0]
		typed.avoided = typed.avoided[1:]
		if c.contradicts(c.and(conjunction{terms: typed.terms}, unwanted)) {
			continue
		}
		for _, violation := range c.violations(typed, unwanted, kind) {
			if violating := c.and(typed, violation); !c.contradicts(violating) {
				c.expand(choice, violating)
			}
		}
		return
	}
	switch kind {
	case objectKind:
		c.offer(choice, f, kind, c.other(c.object(typed), f.role))
	case arrayKind:
		c.offer(choice, f, kind, c.other(c.array(typed), f.role))
	case stringKind:
		c.offer(choice, f, kind, c.text(typed))
	case numberKind:
		c.offer(choice, f, kind, c.other(c.number(typed), f.role))
	default:
		for _, value := range []any{true, false, nil} {
			if kindOf(value) == kind && c.allows(typed, value, surely) {
				c.offer(choice, f, kind, c.constant(value, f.role))
			}
		}
	}
}
