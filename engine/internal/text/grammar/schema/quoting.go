package schema

import (
	"slices"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A quoting spells the characters of a string that stands between quotation marks.
type quoting struct {
	escapes      ['\\' + 1]*g.Rule // what follows the backslash, for each character that needs one
	anyCharacter *g.Rule
}

var (
	inDoubleQuotes, inSingleQuotes = newQuoting('"'), newQuoting('\'')

	backslash = g.Literal(`\`)
	hex       = g.Choice(digit, g.Range('a', 'f'), g.Range('A', 'F'))
	// escapedBeyondASCII has surrogates only in pairs.
	escapedBeyondASCII = g.Sequence(g.Literal(`\u`), g.Choice(
		g.Sequence(g.Literal("00"), anyByte("89abcdefABCDEF"), hex),
		g.Sequence(g.Literal("0"), anyByte("123456789abcdefABCDEF"), hex, hex),
		g.Sequence(anyByte("123456789abcefABCEF"), hex, hex, hex),
		g.Sequence(anyByte("dD"), g.Range('0', '7'), hex, hex),
		g.Sequence(anyByte("dD"), anyByte("89abAB"), hex, hex, g.Literal(`\u`), anyByte("dD"), anyByte("cdefCDEF"), hex, hex)))
)

func newQuoting(mark byte) *quoting {
	q := new(quoting)
	for c := range ' ' {
		spelling := orderedjson.AppendString(nil, string(c))
		q.escapes[c] = g.Literal(string(spelling[2 : len(spelling)-1]))
	}
	q.escapes[mark], q.escapes['\\'] = g.Range(mark, mark), backslash
	q.anyCharacter = g.Choice(q.characters(allCharacters), g.Literal(`\/`), g.Sequence(g.Literal(`\u00`), g.Range('0', '7'), hex), escapedBeyondASCII)
	return q
}

// spell is one character from the sorted ranges lo, hi, lo, hi…. It has the
// escapes that a character does not need only where it allows nearly any.
func (q *quoting) spell(ranges ...rune) *g.Rule {
	last := len(ranges) - len(allCharacters)
	switch {
	case slices.Equal(ranges, allCharacters):
		return q.anyCharacter
	case last >= 0 && ranges[last] <= 0x80 && slices.Equal(ranges[last+1:], allCharacters[1:]):
		return g.Choice(q.characters(ranges), escapedBeyondASCII)
	}
	return q.characters(ranges)
}

func (q *quoting) characters(ranges []rune) *g.Rule {
	var plain []rune
	var escaped []*g.Rule
	for r := range slices.Chunk(ranges, 2) {
		from := r[0]
		for c := r[0]; c <= min(r[1], '\\'); c++ {
			if q.escapes[c] != nil {
				plain, from, escaped = append(plain, from, c-1), c+1, append(escaped, q.escapes[c])
			}
		}
		plain = append(plain, from, r[1])
	}
	if escaped == nil {
		return g.Characters(plain...)
	}
	return g.Choice(g.Characters(plain...), g.Sequence(backslash, g.Choice(escaped...)))
}
