package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A Toolset compiles the parameters of tools, whose work counts against a limit together.
type Toolset struct {
	notation  *notation
	work      int
	anyObject *Arguments
}

// NewToolset returns a set for a syntax. Unless that is JSON, asJSON must turn an
// answer that ends within a call's arguments into those arguments so far.
func NewToolset(s Syntax, asJSON func(answer []byte) []byte) *Toolset {
	if s == (Syntax{}) {
		return &Toolset{notation: plainJSON}
	}
	return &Toolset{notation: newNotation(s, asJSON)}
}

// Arguments are the objects that satisfy a schema. Where tags do not tell a
// string from another value, the methods do.
type Arguments struct {
	Rule *g.Rule

	root          *term
	kinds         map[string]kindSet // that each listed name may have between tags
	unlistedKinds kindSet
	// Interdependent says that one value may decide what another can be.
	Interdependent bool
}

// Strict refuses a schema that it cannot enforce.
func (s *Toolset) Strict(text []byte) (*Arguments, error) {
	arguments, _, err := s.compile(text, asArguments, enforceAll)
	return arguments, err
}

// Relaxed leaves out what it cannot enforce, and says what that is.
func (s *Toolset) Relaxed(text []byte) (*Arguments, []error) {
	arguments, relaxed, cause := s.compile(text, asArguments, skipUnenforceable)
	if cause == nil {
		return arguments, relaxed
	}
	arguments, relaxed, err := s.compile(text, asArguments, skipConditions)
	if err == nil {
		return arguments, append(relaxed, fmt.Errorf("oneOf is read as anyOf, and not, if and dependencies are left out: %w", cause))
	}
	if s.anyObject == nil {
		s.anyObject, _ = (&Toolset{notation: s.notation}).Strict([]byte("{}")) // which cannot fail
	}
	return s.anyObject, []error{fmt.Errorf("any object is allowed: %w", cause)}
}

func (c *compiler) noteKinds(style *objectStyle, name string, kinds kindSet) {
	if style.value == asElement {
		c.arguments.kinds[name] |= kinds
	}
}

func (a *Arguments) kindsOf(name string) kindSet {
	if kinds, listed := a.kinds[name]; listed && !a.Interdependent {
		return kinds
	}
	return a.kinds[name] | a.unlistedKinds
}

// MayBeString reports whether an argument can be a string.
func (a *Arguments) MayBeString(name string) bool { return a.kindsOf(name)&stringKind != 0 }

// MayBeOther reports whether an argument that begins so might be something else.
func (a *Arguments) MayBeOther(name string, start []byte) bool {
	const longestScalar = 512
	kinds := a.kindsOf(name)
	begins := func(word string) bool { return strings.HasPrefix(word, string(start)) }
	switch {
	case len(start) == 0:
		return kinds&^stringKind != 0
	case start[0] == '{':
		return kinds&objectKind != 0
	case start[0] == '[':
		return kinds&arrayKind != 0
	case len(start) > longestScalar:
		return false
	}
	return kinds&numberKind != 0 && len(bytes.Trim(start, "0123456789+-.eE")) == 0 ||
		kinds&booleanKind != 0 && slices.ContainsFunc([]string{"true", "True", "false", "False"}, begins) ||
		kinds&nullKind != 0 && slices.ContainsFunc([]string{"null", "None"}, begins)
}

// AllowsOne reports whether JSON is a value for an argument, whatever the others are.
func (a *Arguments) AllowsOne(name string, text []byte) bool {
	return satisfies(text, func(c *compiler) []*term { return c.valueTerms(c.and(conjunction{}, a.root), name) })
}

// Allows reports whether JSON satisfies the schema.
func (a *Arguments) Allows(text []byte) bool {
	return satisfies(text, func(*compiler) []*term { return []*term{a.root} })
}

func satisfies(text []byte, terms func(*compiler) []*term) bool {
	value, err := orderedjson.Parse(text)
	if err != nil {
		return false
	}
	defer catchRefusal(&err) // too much work counts as no
	c := newCompiler(plainJSON, nil, maxWork)
	return c.holds(&term{all: terms(c)}, value, surely)
}

// isInterdependent reports whether f says more of an object's values than one thing of each.
func (f conjunction) isInterdependent() bool {
	return f.choices != nil || f.avoided != nil ||
		slices.ContainsFunc(f.terms, func(t *term) bool { return t.only != nil || t.without != nil || t.unevaluated != nil })
}
