package schema

import (
	"fmt"
	"slices"
	"unicode"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
)

func (c *compiler) text(f conjunction) *g.Rule {
	language := regular.Language{Except: excluded[string](c, f)}
	var length span
	for _, t := range f.terms {
		length = length.and(t.length)
		if t.pattern != nil {
			language.Match = append(language.Match, t.pattern)
		}
		if t.notPattern != nil {
			language.Avoid = append(language.Avoid, t.notPattern)
		}
		if t.format != nil {
			language.Match, length = append(language.Match, t.format.usual), length.and(atMost(t.format.maxLength))
		}
	}
	language.MinLength, language.MaxLength = length.least, length.most()
	switch {
	case length.isEmpty():
		return g.Choice()
	case isAny(language):
		return c.anyString[f.role]
	}
	key := fmt.Sprintf("%v %v %v %q %v", f.role, language.Match, language.Avoid, language.Except, length)
	if c.texts[key] == nil {
		c.texts[key] = c.strings(language, f.role, c.spend)
	}
	return c.texts[key]
}

func onlyCounts(l regular.Language) bool { return l.Match == nil && l.Avoid == nil && l.Except == nil }

func isAny(l regular.Language) bool {
	return onlyCounts(l) && l.MinLength == 0 && l.MaxLength == g.Unbounded
}

// strings is the strings of a language, each with its quotes or tags.
func (n *notation) strings(l regular.Language, r role, spend regular.Meter) *g.Rule {
	gap := g.Literal(n.Tags.Gap)
	if isAny(l) {
		gap = g.Optional(gap) // a model that forgot it could not otherwise end the string
	}
	quotedName := g.Choice()
	if r == asBareName && n.Quote != "" {
		quotedName = n.strings(l, asValue, spend)
	}
	if r == asBareName {
		l.Match = append(l.Match, n.bareName)
	} else if n.holdsTerminator != nil {
		l.Avoid = append(l.Avoid, n.holdsTerminator)
	}
	content := func(spell func(...rune) *g.Rule) *g.Rule {
		if onlyCounts(l) {
			return g.Repeat(spell(allCharacters...), l.MinLength, l.MaxLength)
		}
		if rule := l.Rule(spell, spend); rule != nil {
			return rule
		}
		return g.Choice()
	}
	between := func(quote string, spell func(...rune) *g.Rule) *g.Rule {
		return g.Sequence(g.Literal(quote), content(spell), g.Literal(quote))
	}
	switch {
	case r == asBareName:
		return g.Choice(content(g.Characters), quotedName)
	case r == asElement:
		return g.Sequence(g.Literal(n.Tags.Text), content(g.Characters), gap, g.Literal(n.Tags.End))
	case n.Quote != "":
		return between(n.Quote, g.Characters)
	case n.Keywords:
		return g.Choice(between(`"`, asInPython(inDoubleQuotes)), between("'", asInPython(inSingleQuotes)))
	case n.SingleQuotes:
		return g.Choice(between(`"`, inDoubleQuotes.spell), between("'", inSingleQuotes.spell))
	}
	return between(`"`, inDoubleQuotes.spell)
}

// pythonOnly is what Python allows between either kind of quotes, and JSON does not.
var pythonOnly = g.Choice(anyByte("\n\t"), g.Sequence(backslash, anyByte(`'"`)))

// asInPython also lets a string run over lines, as templates of Python's calls write it.
func asInPython(q *quoting) func(...rune) *g.Rule {
	return func(ranges ...rune) *g.Rule {
		if slices.Equal(ranges, allCharacters) {
			return g.Choice(q.anyCharacter, pythonOnly)
		}
		if i, found := slices.BinarySearch(ranges, '\n'); found || i%2 == 1 {
			return g.Choice(q.spell(ranges...), g.Literal("\n"))
		}
		return q.spell(ranges...)
	}
}

var allCharacters = []rune{0, 0xd7ff, 0xe000, unicode.MaxRune}
