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
	case language.Match == nil && language.Avoid == nil && language.Except == nil:
		return quoted(g.Repeat(anyCharacter, length.least, length.most()))
	}
	key := fmt.Sprintf("%v %v %q %v", language.Match, language.Avoid, language.Except, length)
	if c.strings[key] == nil {
		c.strings[key] = g.Choice()
		if content := language.Rule(spelling, c.spend); content != nil {
			c.strings[key] = quoted(content)
		}
	}
	return c.strings[key]
}

// spelling is like characters, but allows any escape where it allows any character.
func spelling(ranges ...rune) *g.Rule {
	if slices.Equal(ranges, []rune{0, 0xd7ff, 0xe000, unicode.MaxRune}) {
		return anyCharacter
	}
	return characters(ranges...)
}
