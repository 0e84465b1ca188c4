// Package grammar holds a model's output to a context-free grammar over bytes.
//
// A [Matcher] follows every way of reading the text so far. It turns the sets
// of those that it meets into an automaton as it goes, so that trying a whole
// vocabulary costs a table look-up for each byte that tokens do not share.
package grammar

import (
	"errors"
	"iter"
)

type kind uint8

const (
	choiceKind kind = iota
	sequenceKind
	repeatKind
	literalKind
	tableKind
	machineKind
	graphKind
	dependentKind
)

// A Rule describes a set of texts. The zero Rule describes none.
type Rule struct {
	kind     kind
	parts    []*Rule
	min, max int // of a repeat's count
	table    []byteRange
	first    byte // of a dependent rule
	text     string
	machine  Machine
	graph    Graph
	rest     func(before []byte, budget *int) (*Rule, error)
}

// A Machine reads texts that rules describe badly, such as numbers in a range.
// It starts in the state "", and reads a byte only if it can still finish.
type Machine interface {
	Read(state string, b byte) (next string, ok bool)
	Finished(state string) bool
}

// A Graph has numbered states, and rules for edges. A walk starts in state 0,
// and can be finished from every state that it reaches.
type Graph interface {
	Edges(state int) iter.Seq2[*Rule, int]
	Finished(state int) bool
}

// Unbounded is the max of a repeat that has none.
const Unbounded = -1

// Literal is exactly text.
func Literal(text string) *Rule { return &Rule{kind: literalKind, text: text} }

// Range is one byte from lo to hi.
func Range(lo, hi byte) *Rule { return &Rule{kind: tableKind, table: []byteRange{{lo, hi, nil}}} }

// Sequence is each of parts in turn.
func Sequence(parts ...*Rule) *Rule { return &Rule{kind: sequenceKind, parts: parts} }

// Choice is any one of parts.
func Choice(parts ...*Rule) *Rule { return &Rule{kind: choiceKind, parts: parts} }

// Optional is parts in turn, or nothing.
func Optional(parts ...*Rule) *Rule { return Choice(Literal(""), Sequence(parts...)) }

// Repeat is part, from least to most times.
func Repeat(part *Rule, least, most int) *Rule {
	if most != Unbounded && least > most {
		return Choice()
	}
	return &Rule{kind: repeatKind, parts: []*Rule{part}, min: least, max: most}
}

// Run is what a machine reads.
func Run(m Machine) *Rule { return &Rule{kind: machineKind, machine: m} }

// Walk is the texts along the paths of a graph.
func Walk(g Graph) *Rule { return &Rule{kind: graphKind, graph: g} }

// Dependent is the byte b, and then the rule that rest makes of all the text
// before b. If that rule is empty, b is refused. Rest takes its work from the
// budget of one token, and fails once that is spent. Matchers call it concurrently.
func Dependent(b byte, rest func(before []byte, budget *int) (*Rule, error)) *Rule {
	return &Rule{kind: dependentKind, first: b, rest: rest}
}

// Add gives a choice one more part, which may lead back to it, though not
// before a byte is read.
func (r *Rule) Add(part *Rule) { r.parts = append(r.parts, part) }

// A Grammar is a rule that is ready for use, by any number of matchers at once.
type Grammar struct {
	root *Rule
	live map[*Rule]bool // whether each rule describes at least one text
}

// ErrEmpty says that a rule describes no text.
var ErrEmpty = errors.New("no text can satisfy it")

// New finds the parts of a rule that can never be finished, so that no matcher
// enters one.
func New(root *Rule) (*Grammar, error) {
	g := &Grammar{root, liveness(root, nil)}
	if !g.live[root] {
		return nil, ErrEmpty
	}
	return g, nil
}

// liveness tells for root and its parts whether each describes a text. It does
// not look inside those that are known.
func liveness(root *Rule, known map[*Rule]bool) map[*Rule]bool {
	live := map[*Rule]bool{root: false}
	users, awaited := map[*Rule][]*Rule{}, map[*Rule]int{}
	var ready []*Rule
	for unseen := []*Rule{root}; len(unseen) > 0; unseen = unseen[1:] {
		r := unseen[0]
		if isLive, ok := known[r]; ok {
			if isLive {
				ready = append(ready, r)
			}
			continue
		}
		switch {
		case r.kind == choiceKind, r.kind == repeatKind && r.min > 0:
			awaited[r] = 1
		case r.kind == sequenceKind && len(r.parts) > 0:
			awaited[r] = len(r.parts)
		default:
			ready = append(ready, r)
		}
		for _, part := range r.parts {
			if _, seen := live[part]; !seen {
				live[part] = false
				unseen = append(unseen, part)
			}
			users[part] = append(users[part], r)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		live[ready[0]] = true
		for _, user := range users[ready[0]] {
			awaited[user]--
			if awaited[user] == 0 {
				ready = append(ready, user)
			}
		}
	}
	return live
}
