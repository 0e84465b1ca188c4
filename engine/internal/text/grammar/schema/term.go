package schema

import (
	"math/big"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
)

// A kindSet is some of the types of JSON.
type kindSet uint8

const (
	objectKind kindSet = 1 << iota
	arrayKind
	stringKind
	numberKind
	booleanKind
	nullKind
	allKinds = nullKind<<1 - 1
)

// A term is a condition on a value: a subschema, or a part of one's negation.
// The zero term allows anything. None changes once its schema has been read.
type term struct {
	at       *place
	suggests kindSet // by its keywords, for want of a type
	alias    *term   // what it refers to, if it does no more than that
	relaxed  bool    // a keyword was left out, so its negation cannot be enforced

	refuses       kindSet
	all, any      []*term
	exclusive     bool // no two of any hold
	not           *term
	only, without *valueSet

	// Numbers.
	lower, upper              []bound
	integer                   bool
	multipleOf, notMultipleOf *big.Rat

	// Strings.
	length              span
	pattern, notPattern *regular.Pattern
	format              *format

	// Arrays.
	itemCount   span
	prefix      []*term
	items       *term
	unique      bool
	contains    *term
	minContains int

	// Objects.
	propertyCount           span
	names                   []string // of its properties, in order
	properties              map[string]*term
	declares                bool // it has the keyword properties
	required                []string
	patterns                []patternProperty
	additional, unevaluated *term
	propertyNames           *term
}

type bound struct {
	value     *big.Rat
	exclusive bool
}

type patternProperty struct {
	pattern *regular.Pattern
	value   *term
}

// A span bounds a count. The zero span does not.
type span struct {
	least int
	limit int // one more than the most, or 0
}

func atMost(n int) span { return span{limit: n + 1} }

// most is -1, like grammar.Unbounded, if there is none.
func (s span) most() int { return s.limit - 1 }

func (s span) has(n int) bool { return n >= s.least && (s.limit == 0 || n < s.limit) }

func (s span) isEmpty() bool { return !s.has(s.least) }

func (s span) and(other span) span {
	if s.limit == 0 || other.limit != 0 && other.limit < s.limit {
		s.limit = other.limit
	}
	return span{max(s.least, other.least), s.limit}
}

// outside returns the spans of the counts that s does not have.
func (s span) outside() (spans []span) {
	if s.least > 0 {
		spans = append(spans, span{limit: s.least})
	}
	if s.limit > 0 {
		spans = append(spans, span{least: s.limit})
	}
	return spans
}

var (
	anything = &term{}
	nothing  = &term{refuses: allKinds}
	ofKind   = func() map[kindSet]*term {
		terms := map[kindSet]*term{}
		for kind := objectKind; kind <= nullKind; kind <<= 1 {
			terms[kind] = &term{refuses: allKinds &^ kind}
		}
		return terms
	}()
)

// withProperty holds a property to a term, if it is there.
func withProperty(name string, value *term) *term {
	return &term{names: []string{name}, properties: map[string]*term{name: value}}
}

func exactly(value any) *term { return &term{only: setOf(value)} }

func except(values ...any) *term {
	if len(values) == 0 {
		return anything
	}
	return &term{without: setOf(values...)}
}

// inPlace returns the terms that apply to the same value as t.
func (t *term) inPlace() []*term {
	terms := slices.Concat(t.all, t.any)
	if t.not != nil {
		terms = append(terms, t.not)
	}
	return terms
}

// item returns the term for the item at an index, or nil.
func (t *term) item(i int) *term {
	if i < len(t.prefix) {
		return t.prefix[i]
	}
	return t.items
}

func (t *term) target() *term {
	if t != nil && t.alias != nil {
		return t.alias
	}
	return t
}
