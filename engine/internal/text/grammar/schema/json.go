package schema

import (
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
	anyInteger = g.Sequence(g.Optional(g.Literal("-")), g.Choice(g.Literal("0"),
		g.Sequence(g.Range('1', '8'), g.Repeat(digit, 0, maxDigits-1)), g.Sequence(g.Literal("9"), g.Repeat(digit, 0, maxDigits-2))))
	anyNumber = g.Sequence(anyInteger, g.Optional(g.Literal("."), g.Repeat(digit, 1, maxDigits)),
		g.Optional(anyByte("eE"), g.Optional(anyByte("+-")), g.Repeat(digit, 1, 2)))

	empty = g.Literal("")
)

// maxDigits has room for ids and times in nanoseconds. A number stays below 9e18, which is within 64 bits.
const maxDigits = 19

func anyByte(bytes string) *g.Rule {
	choice := g.Choice()
	for _, b := range []byte(bytes) {
		choice.Add(g.Range(b, b))
	}
	return choice
}

func literal(value any) *g.Rule { return g.Literal(string(orderedjson.Append(nil, value))) }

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
