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
	space = g.Choice(g.Literal(""), g.Literal(" "),
		g.Sequence(g.Literal("\n"), g.Repeat(g.Choice(g.Literal(" "), g.Literal("\t")), 0, 32)))
	comma = g.Sequence(g.Literal(","), space)
	colon = g.Sequence(g.Literal(":"), g.Optional(g.Literal(" ")))

	digit      = g.Range('0', '9')
	anyInteger = g.Sequence(g.Optional(g.Literal("-")), g.Choice(g.Literal("0"), g.Sequence(g.Range('1', '9'), g.Repeat(digit, 0, maxDigits-1))))
	anyNumber  = g.Sequence(anyInteger, g.Optional(g.Literal("."), g.Repeat(digit, 1, maxDigits)),
		g.Optional(oneOf("eE"), g.Optional(oneOf("+-")), g.Repeat(digit, 1, 2)))

	hex = g.Choice(digit, g.Range('a', 'f'), g.Range('A', 'F'))
	// anyCharacter has no escapes of surrogates, which could be left unpaired.
	anyCharacter = g.Choice(characters(0, unicode.MaxRune), g.Literal(`\/`), g.Sequence(g.Literal(`\u`),
		g.Choice(g.Sequence(g.Choice(digit, oneOf("abcefABCEF")), hex), g.Sequence(oneOf("dD"), g.Range('0', '7'))), hex, hex))
	anyString = quoted(g.Repeat(anyCharacter, 0, g.Unbounded))
	boolean   = g.Choice(g.Literal("true"), g.Literal("false"))
	null      = g.Literal("null")

	anyValue = func() *g.Rule {
		value := g.Choice(anyString, anyNumber, boolean, null)
		value.Add(bracketed("[", g.Optional(separated(value, 1, g.Unbounded)), "]"))
		value.Add(mapOf(value))
		return value
	}()
)

// maxDigits keeps an integer within 64 bits.
const maxDigits = 18

// Object is any JSON object.
func Object() *g.Rule { return mapOf(anyValue) }

func oneOf(bytes string) *g.Rule {
	choice := g.Choice()
	for _, b := range []byte(bytes) {
		choice.Add(g.Range(b, b))
	}
	return choice
}

// characters is one character of a string, from the ranges lo, hi, lo, hi….
func characters(ranges ...rune) *g.Rule {
	var plain []rune
	escaped := g.Choice()
	for r := range slices.Chunk(ranges, 2) {
		from := r[0]
		for c := r[0]; c <= min(r[1], '\\'); c++ {
			if c < ' ' || c == '"' || c == '\\' {
				plain, from = append(plain, from, c-1), c+1
				spelling := orderedjson.AppendString(nil, string(c))
				escaped.Add(g.Literal(string(spelling[1 : len(spelling)-1])))
			}
		}
		plain = append(plain, from, r[1])
	}
	return g.Choice(g.Characters(plain...), escaped)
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

func mapOf(value *g.Rule) *g.Rule {
	return bracketed("{", g.Optional(separated(g.Sequence(anyString, colon, value), 1, g.Unbounded)), "}")
}
