package schema

import (
	"fmt"
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

func (c *compiler) required(s object) (names []string) {
	list, _ := keyword[[]any](c, s, "required")
	c.spend(len(list))
	for _, item := range list {
		name, ok := item.(string)
		if !ok {
			c.refuse("required must list the names of properties")
		}
		names = append(names, name)
	}
	return names
}

// optionalSchema returns a keyword's subschema, which by default allows anything.
func optionalSchema(s object, name string) any {
	if schema, ok := s.Get(name); ok {
		return schema
	}
	return true
}

func (c *compiler) properties(s object) *g.Rule {
	properties, _ := keyword[object](c, s, "properties")
	additional := optionalSchema(s, "additionalProperties")
	required := map[string]bool{}
	for _, p := range properties {
		required[p.Key] = false
	}
	properties = slices.Clip(properties)
	for _, name := range c.required(s) {
		if _, listed := required[name]; !listed {
			properties = append(properties, orderedjson.Member{Key: name, Value: additional})
		}
		required[name] = true
	}
	if _, listed := s.Get("properties"); !listed && len(properties) == 0 {
		return mapOf(c.inside("/additionalProperties", additional))
	}
	// From each property on: first is the rest if none has been written, and later if one has.
	first, later := g.Literal(""), g.Literal("")
	for _, p := range slices.Backward(properties) {
		c.spend(1 + len(p.Key)/32)
		written := g.Sequence(literal(p.Key), colon, c.inside("/properties/"+p.Key, p.Value), later)
		if required[p.Key] {
			first, later = written, g.Sequence(comma, written)
		} else {
			first, later = g.Choice(written, first), g.Choice(g.Sequence(comma, written), later)
		}
	}
	return bracketed("{", first, "}")
}

func (c *compiler) items(s object) *g.Rule {
	least, most := c.count(s, "minItems", 0), c.count(s, "maxItems", g.Unbounded)
	prefix, _ := keyword[[]any](c, s, "prefixItems")
	if most != g.Unbounded {
		if least > most {
			return g.Choice()
		}
		prefix = prefix[:min(len(prefix), most)]
	}
	// from returns the items from index i on, given that there is one at i.
	from := func(i int, items *g.Rule) *g.Rule {
		if i > 0 {
			items = g.Sequence(comma, items)
		}
		if i >= least {
			return g.Optional(items)
		}
		return items
	}
	rest := g.Literal("")
	if n := len(prefix); n != most {
		rest = from(n, separated(c.inside("/items", optionalSchema(s, "items")), max(1, least-n), fewer(most, n)))
	}
	for i, schema := range slices.Backward(prefix) {
		rest = from(i, g.Sequence(c.inside(fmt.Sprint("/prefixItems/", i), schema), rest))
	}
	return bracketed("[", rest, "]")
}
