package schema

import (
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

var pythonWords = map[any]string{true: "True", false: "False", nil: "None"}

// constant is one value, or nothing if the syntax cannot spell it.
func (c *compiler) constant(value any, r role) *g.Rule {
	if c.Syntax == (Syntax{}) {
		return literal(value)
	}
	var parts []*g.Rule
	switch v := value.(type) {
	case string:
		return c.constantString(v, r)
	case []any:
		for i, item := range v {
			parts = append(parts, separator(i), c.constant(item, asValue))
		}
		return c.other(bracketed("[", g.Sequence(parts...), "]"), r)
	case object:
		style := c.style(r)
		for i, m := range sortByName(c.notation, v, func(m orderedjson.Member) string { return m.Key }) {
			value := c.constant(m.Value, style.value)
			c.noteKinds(style, m.Key, kindOf(m.Value))
			parts = append(parts, style.separator(i), c.constant(m.Key, style.name), style.colon, value)
		}
		return c.other(style.enclose(g.Sequence(parts...)), r)
	}
	if word, ok := pythonWords[value]; ok && c.PythonWords {
		return c.other(g.Choice(literal(value), g.Literal(word)), r)
	}
	return c.other(literal(value), r)
}

func (c *compiler) constantString(text string, r role) *g.Rule {
	switch {
	case r == asBareName && c.Quote != "" && c.matches(c.bareName, text):
		return g.Choice(g.Literal(text), c.constantString(text, asValue))
	case r == asBareName && c.matches(c.bareName, text):
		return g.Literal(text)
	case r == asBareName && c.IsTagged(), c.terminator != "" && strings.Contains(text, c.terminator):
		return g.Choice()
	case r == asElement:
		return g.Literal(c.Tags.Text + text + c.Tags.Gap + c.Tags.End)
	case c.Quote != "":
		return g.Literal(c.Quote + text + c.Quote)
	case !c.SingleQuotes:
		return literal(text)
	}
	escaped := orderedjson.AppendString(nil, text)
	return g.Choice(literal(text), g.Literal("'"+singleQuoted.Replace(string(escaped[1:len(escaped)-1]))+"'"))
}

var singleQuoted = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`)
