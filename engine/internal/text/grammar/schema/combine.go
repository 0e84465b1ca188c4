package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

func (c *compiler) same(a, b any) bool {
	if x, ok := a.(json.Number); ok {
		y, ok := b.(json.Number)
		return ok && c.rational(x).Cmp(c.rational(y)) == 0
	}
	x, y := orderedjson.Append(nil, a), orderedjson.Append(nil, b)
	c.spend((len(x) + len(y)) / 32)
	return bytes.Equal(x, y)
}

// merge returns a schema that asserts what both do.
func (c *compiler) merge(a, b any) any {
	if a == false || b == false {
		return false
	}
	merged, other := c.assertions(a), c.assertions(b)
	c.checkIndependent(merged, other)
	c.checkIndependent(other, merged)
	for _, m := range other {
		i := slices.IndexFunc(merged, func(have orderedjson.Member) bool { return have.Key == m.Key })
		switch {
		case i < 0:
			merged = append(merged, m)
		case c.same(merged[i].Value, m.Value):
		case m.Key == "required", m.Key == "allOf":
			first, _ := keyword[[]any](c, merged, m.Key)
			second, _ := keyword[[]any](c, other, m.Key)
			c.spend(len(first) + len(second))
			merged[i].Value = slices.Concat(first, second)
		case m.Key == "properties":
			merged[i].Value = c.mergeProperties(merged, other)
		case m.Key == "$ref":
			// Put off until the first reference has been replaced by its target.
			return c.merge(c.merge(merged, without(other, "$ref")), object{{Key: "allOf", Value: []any{object{m}}}})
		default:
			c.refuse("two values of %s cannot be combined; write one schema in their place", m.Key)
		}
	}
	return merged
}

// checkIndependent refuses a keyword of a whose meaning would change beside those of b.
func (c *compiler) checkIndependent(a, b object) {
	for _, pair := range [][2]string{{"additionalProperties", "properties"}, {"items", "prefixItems"}} {
		rest, restricts := a.Get(pair[0])
		ours, _ := a.Get(pair[1])
		if theirs, ok := b.Get(pair[1]); ok && restricts && rest != true && !c.same(ours, theirs) {
			c.refuse("%s cannot be combined with another schema's %s; write one schema in their place", pair[0], pair[1])
		}
	}
}

func (c *compiler) mergeProperties(a, b object) object {
	first, _ := keyword[object](c, a, "properties")
	second, _ := keyword[object](c, b, "properties")
	c.spend(len(first) + len(second) + len(first)*len(second)/64)
	merged := slices.Clone(first)
	for _, m := range second {
		if i := slices.IndexFunc(first, func(have orderedjson.Member) bool { return have.Key == m.Key }); i >= 0 {
			merged[i].Value = object{{Key: "allOf", Value: []any{first[i].Value, m.Value}}}
		} else {
			merged = append(merged, m)
		}
	}
	return merged
}

func (c *compiler) alternatives(name string, common object, alternatives []any) *g.Rule {
	choice := g.Choice()
	for i, alternative := range alternatives {
		choice.Add(c.at(fmt.Sprint("/", name, "/", i), c.merge(common, alternative)))
		if name != "oneOf" {
			continue
		}
		for j, earlier := range alternatives[:i] {
			if !c.disjoint(c.merge(common, c.follow(earlier)), c.merge(common, c.follow(alternative)), 1) {
				c.refuse("alternatives %d and %d of oneOf may overlap; use anyOf, or give each a required property that is constant", j, i)
			}
		}
	}
	return choice
}

// follow returns what a schema refers to, which asserts no more than it does.
func (c *compiler) follow(schema any) any {
	if s, ok := schema.(object); ok {
		if target, ok := keyword[string](c, s, "$ref"); ok {
			return c.resolve(target)
		}
	}
	return schema
}

// disjoint reports whether it is plain that no value satisfies both schemas,
// from their types, their constants, or those of their properties to a depth.
func (c *compiler) disjoint(first, second any, depth int) bool {
	if first == false || second == false {
		return true
	}
	a, b := c.object(first), c.object(second)
	x, aIsConstant := c.constants(a)
	y, bIsConstant := c.constants(b)
	if aIsConstant && bIsConstant {
		c.spend(len(x) * len(y))
		return !slices.ContainsFunc(x, func(v any) bool {
			_, isObject := v.(object) // the order of its members may hide a twin
			return isObject || slices.ContainsFunc(y, func(w any) bool { return c.same(v, w) })
		})
	}
	_, aIsTyped := a.Get("type")
	_, bIsTyped := b.Get("type")
	if !aIsTyped || !bIsTyped {
		return false
	}
	others := c.types(b)
	if slices.Contains(others, "number") || slices.Contains(others, "integer") {
		others = append(others, "number", "integer")
	}
	return !slices.ContainsFunc(c.types(a), func(name string) bool {
		return slices.Contains(others, name) && (name != "object" || depth == 0 || !c.discriminated(a, b, depth))
	})
}

// discriminated reports whether a required property tells two objects apart.
func (c *compiler) discriminated(a, b object, depth int) bool {
	first, _ := keyword[object](c, a, "properties")
	second, _ := keyword[object](c, b, "properties")
	return slices.ContainsFunc(slices.Concat(c.required(a), c.required(b)), func(name string) bool {
		x, inFirst := first.Get(name)
		y, inSecond := second.Get(name)
		return inFirst && inSecond && c.disjoint(c.follow(x), c.follow(y), depth-1)
	})
}

// constants returns the values that const and enum allow.
func (c *compiler) constants(s object) (values []any, ok bool) {
	values, ok = keyword[[]any](c, s, "enum")
	c.spend(len(values))
	only, isConstant := s.Get("const")
	switch {
	case !isConstant:
		return values, ok
	case ok && !slices.ContainsFunc(values, func(v any) bool { return c.same(v, only) }):
		return nil, true
	}
	return []any{only}, true
}

// enumeration is those of values that satisfy the rest of their schema.
func (c *compiler) enumeration(values []any, rest object) *g.Rule {
	choice, allows := g.Choice(), c.checker(rest)
	for _, value := range values {
		text := orderedjson.Append(nil, value)
		c.spend(4 + len(text)/8)
		if allows(text) {
			choice.Add(g.Literal(string(text)))
		}
	}
	return choice
}

// checker returns a test of whether a JSON text satisfies a schema.
func (c *compiler) checker(s object) func(text []byte) bool {
	switch {
	case len(s) == 0:
		return func([]byte) bool { return true }
	case len(s) == 1 && s[0].Key == "type" && s[0].Value == "string": // as beside nearly every enum
		return func(text []byte) bool { return text[0] == '"' }
	}
	allowed, err := g.New(c.compile(s))
	if err != nil {
		c.spend(maxWork / 100) // the rules that it looked through are not known
		return func([]byte) bool { return false }
	}
	c.spend(allowed.Size() / 4)
	matcher, paid := allowed.Start(), 0
	return func(text []byte) bool {
		ok := matcher.Completes(text)
		if matcher.Err() != nil {
			c.refuse("the rest of the schema reads the constant %.40s in too many ways; leave the rest out", text)
		}
		owed := matcher.Work()/64 - paid
		c.spend(owed)
		paid += owed
		return ok
	}
}
