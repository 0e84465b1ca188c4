// Package schema turns a JSON Schema into a grammar. Every text of the grammar
// satisfies the schema, though not every text that satisfies it is in the
// grammar: properties keep their order, and no others are added to them.
package schema

import (
	"fmt"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// Limits on a schema.
const (
	MaxBytes     = 2 << 20
	maxWork      = 1_000_000   // subschemas, properties and states of patterns, as combining multiplies them
	maxTotalWork = 4 * maxWork // for all of a budget's schemas
	maxDepth     = 1024        // of subschemas, through references and alternatives
)

// Compile returns the rule for a schema, or an error that says where in it the
// trouble is.
func Compile(text []byte) (*g.Rule, error) {
	rule, _, err := new(Budget).compile(text, anything, enforceAll)
	return rule, err
}

// A Budget is shared by schemas whose work counts against a limit together.
type Budget struct{ work int }

// Arguments is [Compile] for a schema of which only objects are wanted.
func (b *Budget) Arguments(text []byte) (*g.Rule, error) {
	rule, _, err := b.compile(text, ofKind[objectKind], enforceAll)
	return rule, err
}

// RelaxedArguments is like Arguments, but leaves out what it cannot enforce, and
// says what that is.
func (b *Budget) RelaxedArguments(text []byte) (rule *g.Rule, relaxed []error) {
	rule, relaxed, cause := b.compile(text, ofKind[objectKind], skipUnenforceable)
	if cause == nil {
		return rule, relaxed
	}
	rule, relaxed, err := b.compile(text, ofKind[objectKind], skipConditions)
	if err != nil {
		return anyObject, []error{fmt.Errorf("any object is allowed: %w", cause)}
	}
	return rule, append(relaxed, fmt.Errorf("oneOf is read as anyOf, and not, if and dependencies are left out: %w", cause))
}

// A leniency says what may be left out of a schema.
type leniency int

const (
	enforceAll        leniency = iota
	skipUnenforceable          // the keywords that cannot be read or enforced
	skipConditions             // also those that multiply the alternatives
)

// compile returns the rule for what satisfies both a schema and also.
func (b *Budget) compile(text []byte, also *term, lenient leniency) (rule *g.Rule, relaxed []error, err error) {
	if len(text) > MaxBytes {
		return nil, nil, fmt.Errorf("its %d bytes are over the limit of %d", len(text), MaxBytes)
	}
	value, err := orderedjson.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	c := newCompiler(nil, min(maxWork, maxTotalWork-b.work))
	defer func() { b.work += c.work }()
	defer catchRefusal(&err)
	r := reader{meter: &c.meter, document: newDocument(value), lenient: lenient}
	rule = c.rule(also, r.readAll())
	c.finish()
	_, err = g.New(rule)
	return rule, r.relaxed, err
}

// A refusal unwinds the compiler, as a panic that catchRefusal recovers.
type refusal struct{ error }

func catchRefusal(err *error) {
	switch p := recover().(type) {
	case nil:
	case refusal:
		*err = p.error
	default:
		panic(p)
	}
}

// A meter counts work, and knows where in the schema it is being done.
type meter struct {
	work, limit int
	at          *place
}

func (m *meter) errorf(format string, args ...any) error {
	return fmt.Errorf("at %.200s: %s", m.at, fmt.Sprintf(format, args...))
}

func (m *meter) refuse(format string, args ...any) { panic(refusal{m.errorf(format, args...)}) }

func (m *meter) spend(work int) {
	m.work += work
	switch {
	case m.work <= m.limit:
	case m.limit < maxWork:
		m.refuse("the schemas expand to over %d parts together; simplify them, or give fewer", maxTotalWork)
	default:
		m.refuse("the schema expands to over %d parts; simplify it", maxWork)
	}
}
