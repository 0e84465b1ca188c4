package schema

import (
	"slices"
	"unicode"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// The rules of JSON itself. Space and digits are bounded, or a model that has
// nothing to say would fill the context with them.
var (
	indentation = g.Repeat(anyByte(" \t"), 0, 32)
	space       = g.Choice(empty, g.Literal(" "), g.Sequence(g.Literal("\n"), indentation))
	comma       = g.Sequence(g.Literal(","), space)
	colon       = g.Sequence(g.Literal(":"), g.Optional(g.Literal(" ")))

	digit      = g.Range('0', '9')
	anyInteger = g.Sequence(g.Optional(g.Literal("-")), g.Choice(g.Literal("0"), g.Sequence(g.Range('1', '9'), g.Repeat(digit, 0, maxDigits-1))))
	anyNumber  = g.Sequence(anyInteger, g.Optional(g.Literal("."), g.Repeat(digit, 1, maxDigits)),
		g.Optional(anyByte("eE"), g.Optional(anyByte("+-")), g.Repeat(digit, 1, 2)))

	hex = g.Choice(digit, g.Range('a', 'f'), g.Range('A', 'F'))
	// anyCharacter has no escapes of surrogates, which could be left unpaired.
	anyCharacter = g.Choice(characters(0, unicode.MaxRune), g.Literal(`\/`), g.Sequence(g.Literal(`\u`),
		g.Choice(g.Sequence(g.Choice(digit, anyByte("abcefABCEF")), hex), g.Sequence(anyByte("dD"), g.Range('0', '7'))), hex, hex))
	empty = g.Literal("")

	anyObject = func() *g.Rule {
		text := quoted(g.Repeat(anyCharacter, 0, g.Unbounded))
		value := g.Choice(text, anyNumber, literal(true), literal(false), literal(nil))
		object := bracketed("{", g.Optional(separated(g.Sequence(text, colon, value), 1, g.Unbounded)), "}")
		value.Add(bracketed("[", g.Optional(separated(value, 1, g.Unbounded)), "]"))
		value.Add(object)
		return object
	}()
)

// maxDigits keeps an integer within 64 bits.
const maxDigits = 18

func anyByte(bytes string) *g.Rule {
	choice := g.Choice()
	for _, b := range []byte(bytes) {
		choice.Add(g.Range(b, b))
	}
	return choice
}

// escapes has the spelling of each character that a string cannot hold as it is.
var escapes = func() (rules ['\\' + 1]*g.Rule) {
	for c := range rules {
		if spelling := orderedjson.AppendString(nil, string(rune(c))); spelling[1] == '\\' {
			rules[c] = g.Literal(string(spelling[2 : len(spelling)-1]))
		}
	}
	return rules
}()

var backslash = g.Literal(`\`)

// characters is one character of a string, from the sorted ranges lo, hi, lo, hi….
func characters(ranges ...rune) *g.Rule {
	var plain []rune
	var escaped []*g.Rule
	for r := range slices.Chunk(ranges, 2) {
		from := r[0]
		for c := r[0]; c <= min(r[1], '\\'); c++ {
			if escapes[c] != nil {
				plain, from, escaped = append(plain, from, c-1), c+1, append(escaped, escapes[c])
			}
		}
		plain = append(plain, from, r[1])
	}
	if escaped == nil {
		return g.Characters(plain...)
	}
	return g.Choice(g.Characters(plain...), g.Sequence(backslash, g.Choice(escaped...)))
}

func literal(value any) *g.Rule { return g.Literal(string(orderedjson.Append(nil, value))) }

func quoted(content *g.Rule) *g.Rule { return g.Sequence(g.Literal(`"`), content, g.Literal(`"`)) }

func bracketed(opener string, content *g.Rule, closer string) *g.Rule {
	return g.Sequence(g.Literal(opener), space, content, space, g.Literal(closer))
}

// separated is from least to most items, both above 0, with commas between.
func separated(item *g.Rule, least, most int) *g.Rule {
	return g.Sequence(item, g.Repeat(g.Sequence(comma, item), least-1, fewer(most, 1)))
}

func fewer(most, by int) int {
	if most == g.Unbounded {
		return most
	}
	return most - by
}

// separator is what comes before an item or a member, once some have been written.
func separator(written int) *g.Rule {
	if written == 0 {
		return empty
	}
	return comma
}
