package schema

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
)

// A Syntax says how a model writes a tool's arguments. The zero Syntax is JSON.
type Syntax struct {
	PythonWords  bool   // True, False and None are words too
	SingleQuotes bool   // a string may stand in them
	Keywords     bool   // the arguments are (name=value, name=value)
	Quote        string // strings stand unescaped between two of these; names may be bare, and are sorted
	Tags         Tags   // if set, what stands around each argument
}

// Tags are the texts around arguments that each have an element of their own:
//
//	(Key NAME (Text STRING | Value OTHER) Gap End)* Close
//
// Such a string is not escaped, so no value can hold End.
type Tags struct{ Key, Text, Value, Gap, End, Close string }

// IsTagged reports whether the syntax has Tags.
func (s Syntax) IsTagged() bool { return s.Tags != Tags{} }

// A role is what a value is in its text, which decides how it is spelled.
type role uint8

const (
	asValue     role = iota
	asArguments      // the outermost object
	asElement        // a value between tags
	asBareName
)

// A notation is a syntax made ready for compilers, which share it and do not change it.
type notation struct {
	Syntax
	asJSON             func(answer []byte) []byte // nil for JSON itself
	arguments, objects *objectStyle
	terminator         string           // which no string may hold
	holdsTerminator    *regular.Pattern // nil if no text can
	bareName           *regular.Pattern
	anyString          map[role]*g.Rule
}

// An objectStyle is the punctuation of an object.
type objectStyle struct {
	opener, closer string
	space          *g.Rule // inside those
	first, later   *g.Rule // before a name
	comma          byte    // with which later begins
	afterComma     *g.Rule
	colon          *g.Rule
	name, value    role
}

func (s *objectStyle) separator(written int) *g.Rule {
	if written == 0 {
		return s.first
	}
	return s.later
}

// separated is from 1 to most members.
func (s *objectStyle) separated(member *g.Rule, most int) *g.Rule {
	return g.Sequence(member, g.Repeat(g.Sequence(s.later, member), 0, fewer(most, 1)))
}

func (s *objectStyle) enclose(members *g.Rule) *g.Rule {
	return g.Sequence(g.Literal(s.opener), s.space, members, s.space, g.Literal(s.closer))
}

var plainJSON = newNotation(Syntax{}, nil)

func newNotation(s Syntax, asJSON func([]byte) []byte) *notation {
	objects := objectStyle{opener: "{", closer: "}", space: space, first: empty, later: comma, comma: ',', afterComma: space, colon: colon}
	if s.Quote != "" {
		objects.name = asBareName
	}
	arguments, afterName := objects, ":"
	switch tags := s.Tags; {
	case s.Keywords:
		arguments.opener, arguments.closer, arguments.colon, arguments.name = "(", ")", g.Literal("="), asBareName
		afterName = "="
	case s.IsTagged():
		arguments = objectStyle{
			closer: tags.Close, space: empty, first: g.Literal(tags.Key), later: g.Literal(tags.Key),
			comma: tags.Key[0], afterComma: g.Literal(tags.Key[1:]), colon: empty, name: asBareName, value: asElement,
		}
		afterName = tags.Text[:1] + tags.Value[:1]
	}
	n := &notation{Syntax: s, asJSON: asJSON, arguments: &arguments, objects: &objects, terminator: cmp.Or(s.Quote, s.Tags.End), anyString: map[role]*g.Rule{}}
	// A marker that holds a control token is not UTF-8, so no string spells it.
	if n.terminator != "" && utf8.ValidString(n.terminator) {
		n.holdsTerminator = mustParse(regexp.QuoteMeta(n.terminator))
	}
	var banned string
	for _, b := range []byte(afterName) {
		if b < utf8.RuneSelf {
			banned += fmt.Sprintf(`\x%02x`, b)
		}
	}
	n.bareName = mustParse(`^[^\x00-\x20})<"'` + banned + `][^\x00-\x1f` + banned + `]*$`)
	for _, r := range []role{asValue, arguments.value, arguments.name} {
		n.anyString[r] = n.strings(regular.Language{MaxLength: g.Unbounded}, r, unmetered)
	}
	return n
}

func unmetered(int) {}

func (n *notation) style(r role) *objectStyle {
	if r == asArguments {
		return n.arguments
	}
	return n.objects
}

// sortByName puts members in the order that the model knows.
func sortByName[T any](n *notation, members []T, name func(T) string) []T {
	if n.Quote == "" {
		return members
	}
	return slices.SortedStableFunc(slices.Values(members), func(a, b T) int {
		return strings.Compare(strings.ToLower(name(a)), strings.ToLower(name(b)))
	})
}

// other puts a value that is not a string in its role.
func (n *notation) other(value *g.Rule, r role) *g.Rule {
	if r != asElement {
		return value
	}
	return g.Sequence(g.Literal(n.Tags.Value), value, g.Literal(n.Tags.Gap+n.Tags.End))
}
