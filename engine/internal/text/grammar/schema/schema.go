// Package schema turns a JSON Schema into a grammar. Every text of the grammar
// satisfies the schema, though not every text that satisfies it is in the
// grammar: properties keep their order, and no others are added to them.
package schema

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// Limits on a schema.
const (
	MaxBytes = 128 << 10
	maxWork  = 200_000 // subschemas, their members and patterns' parts, as references multiply them
	maxDepth = 256     // of subschemas, through references
)

type object = orderedjson.Object

// unsupported are the keywords that assert what the grammar cannot. Those that
// it does not know at all are annotations, as the standard says.
var unsupported = []string{
	"not", "if", "dependencies", "dependentRequired", "dependentSchemas", "patternProperties", "propertyNames",
	"minProperties", "maxProperties", "unevaluatedProperties", "unevaluatedItems", "contains", "additionalItems",
	"$dynamicRef", "$recursiveRef",
}

// Compile returns the rule for a schema, or an error that says where in it the
// trouble is.
func Compile(text []byte) (*g.Rule, error) { return new(Budget).compile(text, true) }

// A Budget is shared by schemas whose work counts against the limit together.
type Budget struct{ work int }

// Arguments is [Compile] for a schema of which only objects are wanted.
func (b *Budget) Arguments(text []byte) (*g.Rule, error) {
	return b.compile(text, object{{Key: "type", Value: "object"}})
}

// compile returns the rule for what satisfies both schemas.
func (b *Budget) compile(text []byte, also any) (rule *g.Rule, err error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("its %d bytes are over the limit of %d", len(text), MaxBytes)
	}
	root, err := orderedjson.Parse(text)
	if err != nil {
		return nil, err
	}
	defer func() {
		switch p := recover().(type) {
		case nil:
		case refusal:
			err = p.error
		default:
			panic(p)
		}
	}()
	c := compiler{Budget: b, root: root, references: map[string]*g.Rule{}}
	rule = c.compile(c.merge(also, root))
	_, err = g.New(rule)
	return rule, err
}

// A refusal unwinds the compiler, as a panic that Compile recovers.
type refusal struct{ error }

type compiler struct {
	*Budget
	root       any
	references map[string]*g.Rule
	path       []string
	open       []string // the references followed since the last object or array began
}

func (c *compiler) refuse(format string, args ...any) {
	panic(refusal{fmt.Errorf("at #%.200s: %s", strings.Join(c.path, ""), fmt.Sprintf(format, args...))})
}

func (c *compiler) spend(work int) {
	c.work += work
	if c.work > maxWork {
		c.refuse("the schema expands to over %d parts; simplify it", maxWork)
	}
}

// keyword returns the value of a keyword, which must be a T if it is there.
func keyword[T any](c *compiler, s object, name string) (T, bool) {
	value, present := s.Get(name)
	typed, ok := value.(T)
	if present && !ok {
		c.refuse("%s cannot be %.40s", name, orderedjson.Append(nil, value))
	}
	return typed, present
}

// count returns a keyword that is a length.
func (c *compiler) count(s object, name string, byDefault int) int {
	number, ok := keyword[json.Number](c, s, name)
	if !ok {
		return byDefault
	}
	n, err := number.Float64()
	if err != nil || n < 0 || n != float64(int(min(n, 1<<30))) && n < 1<<30 {
		c.refuse("%s must be a whole number of 0 or more", name)
	}
	return int(min(n, 1<<30))
}

func without(s object, names ...string) object {
	return slices.DeleteFunc(slices.Clone(s), func(m orderedjson.Member) bool { return slices.Contains(names, m.Key) })
}

// at compiles a subschema.
func (c *compiler) at(step string, schema any) *g.Rule {
	c.path = append(c.path, step)
	if len(c.path) > maxDepth {
		c.refuse("subschemas nest over %d deep", maxDepth)
	}
	rule := c.compile(schema)
	c.path = c.path[:len(c.path)-1]
	return rule
}

// inside compiles the subschema of a property or an item, which may recurse.
func (c *compiler) inside(step string, schema any) *g.Rule {
	open := c.open
	defer func() { c.open = open }()
	c.open = nil
	return c.at(step, schema)
}

func (c *compiler) object(schema any) object {
	s, ok := schema.(object)
	if !ok && schema != true {
		c.refuse("a schema must be an object, not %.40s", orderedjson.Append(nil, schema))
	}
	c.spend(1 + len(s))
	return s
}

func (c *compiler) compile(schema any) *g.Rule {
	if schema == false {
		return g.Choice()
	}
	s := c.assertions(schema)
	if len(s) == 0 {
		return anyValue
	}
	if target, ok := keyword[string](c, s, "$ref"); ok {
		if len(s) == 1 {
			return c.reference(target)
		}
		return c.at("", c.merge(without(s, "$ref"), c.resolve(target)))
	}
	if all, ok := keyword[[]any](c, s, "allOf"); ok {
		merged := any(without(s, "allOf"))
		for _, part := range all {
			merged = c.merge(merged, part)
		}
		return c.at("/allOf", merged)
	}
	for _, name := range []string{"anyOf", "oneOf"} {
		if alternatives, ok := keyword[[]any](c, s, name); ok {
			return c.alternatives(name, without(s, name), alternatives)
		}
	}
	if values, ok := c.constants(s); ok {
		return c.enumeration(values, without(s, "const", "enum"))
	}
	choice := g.Choice()
	for _, name := range c.types(s) {
		choice.Add(c.typed(name, s))
	}
	return choice
}

// keywordsOf lists, for each type, the keywords that apply to it alone.
var keywordsOf = []struct {
	name     string
	keywords []string
}{
	{"object", []string{"properties", "required", "additionalProperties"}},
	{"array", []string{"items", "prefixItems", "minItems", "maxItems", "uniqueItems"}},
	{"string", []string{"minLength", "maxLength", "pattern", "format"}},
	{"number", []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}},
	{"boolean", nil}, {"null", nil},
}

// assertions drops a schema's annotations, and refuses what is unsupported.
func (c *compiler) assertions(schema any) (s object) {
	for _, m := range c.object(schema) {
		asserts := slices.Contains([]string{"$ref", "allOf", "anyOf", "oneOf", "const", "enum", "type"}, m.Key)
		for _, t := range keywordsOf {
			asserts = asserts || slices.Contains(t.keywords, m.Key)
		}
		switch {
		case slices.Contains(unsupported, m.Key), m.Key == "uniqueItems" && m.Value != false:
			c.refuse("the keyword %s is not supported; leave it out", m.Key)
		case asserts:
			s = append(s, m)
		}
	}
	return s
}

// types returns those that a schema names, or else those that its keywords suggest.
func (c *compiler) types(s object) (names []string) {
	if value, ok := s.Get("type"); ok {
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		c.spend(len(list))
		for _, name := range list {
			names = append(names, fmt.Sprint(name))
		}
		return names
	}
	for _, t := range keywordsOf {
		if len(without(s, t.keywords...)) < len(s) {
			names = append(names, t.name)
		}
	}
	return names
}

func (c *compiler) typed(name string, s object) *g.Rule {
	switch name {
	case "object":
		return c.properties(s)
	case "array":
		return c.items(s)
	case "string":
		return c.text(s)
	case "number", "integer":
		return c.number(s, name == "integer")
	case "boolean":
		return boolean
	case "null":
		return null
	}
	c.refuse("%.40q is not a type of JSON", name)
	return nil
}

func (c *compiler) reference(target string) *g.Rule {
	if slices.Contains(c.open, target) {
		c.refuse("$ref %.80q leads back to itself with no object or array between", target)
	}
	rule, ok := c.references[target]
	if !ok {
		rule = g.Choice()
		c.references[target], c.open = rule, append(c.open, target)
		rule.Add(c.at(strings.TrimPrefix(target, "#"), c.resolve(target)))
		c.open = c.open[:len(c.open)-1]
	}
	return rule
}

func (c *compiler) resolve(target string) any {
	pointer, err := url.PathUnescape(target)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		c.refuse("$ref %.80q is not a path within the schema, such as #/$defs/name", target)
	}
	at := c.root
	for _, step := range steps[1:] {
		found := false
		switch parent := at.(type) {
		case object:
			c.spend(len(parent) / 64)
			at, found = parent.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent) {
				at, found = parent[i], true
			}
		}
		if !found {
			c.refuse("$ref %.80q leads nowhere", target)
		}
	}
	return at
}
