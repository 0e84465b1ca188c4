// Package schema turns a JSON Schema into a grammar. Every text of the grammar
// satisfies the schema, though not every text that satisfies it is in the
// grammar: properties keep their order, and no others are added to them. A
// tool's arguments may come in any order, and in another [Syntax] than JSON.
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
	maxTotalWork = 4 * maxWork // for all of a toolset's schemas
	maxDepth     = 1024        // of subschemas, through references and alternatives
)

// Compile returns the rule for a schema, or an error that says where in it the
// trouble is.
func Compile(text []byte) (*g.Rule, error) {
	compiled, _, err := NewToolset(Syntax{}, nil).compile(text, asValue, enforceAll)
	if err != nil {
		return nil, err
	}
	return compiled.Rule, nil
}

// A leniency says what may be left out of a schema.
type leniency int

const (
	enforceAll        leniency = iota
	skipUnenforceable          // the keywords that cannot be read or enforced
	skipConditions             // also those that multiply the alternatives
)

func (s *Toolset) compile(text []byte, as role, lenient leniency) (compiled *Arguments, relaxed []error, err error) {
	if len(text) > MaxBytes {
		return nil, nil, fmt.Errorf("its %d bytes are over the limit of %d", len(text), MaxBytes)
	}
	value, err := orderedjson.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	c := newCompiler(s.notation, nil, min(maxWork, maxTotalWork-s.work))
	defer func() { s.work += c.work }()
	defer catchRefusal(&err)
	r := reader{meter: &c.meter, document: newDocument(value), lenient: lenient}
	compiled, also := c.arguments, anything
	compiled.root = r.readAll()
	if as == asArguments {
		also = ofKind[objectKind]
		compiled.Interdependent = c.and(conjunction{}, compiled.root).isInterdependent()
	}
	compiled.Rule = c.ruleAs(as, also, compiled.root)
	c.finish()
	_, err = g.New(compiled.Rule)
	if err == nil && c.unordered != nil {
		compiled.Rule = c.unordered.inAnyOrder()
	}
	return compiled, r.relaxed, err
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
