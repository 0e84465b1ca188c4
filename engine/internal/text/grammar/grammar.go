// Package grammar holds a model's output to a context-free grammar over bytes.
//
// A [Matcher] follows every way of reading the text so far. It turns the sets
// of those that it meets into an automaton as it goes, so that trying a whole
// vocabulary costs a table look-up for each byte that tokens do not share.
package grammar

import (
	"errors"
	"slices"
)

type kind uint8

const (
	choiceKind kind = iota
	sequenceKind
	repeatKind
	literalKind
	rangeKind
	machineKind
)

// A Rule describes a set of texts. The zero Rule describes none.
type Rule struct {
	kind     kind
	parts    []*Rule
	min, max int // of a repeat's count, or of a byte
	text     string
	machine  Machine
}

// A Machine reads texts that rules describe badly, such as numbers in a range.
// It starts in the state "", and reads a byte only if it can still finish.
type Machine interface {
	Read(state string, b byte) (next string, ok bool)
	Finished(state string) bool
}

// Unbounded is the max of a repeat that has none.
const Unbounded = -1

// Literal is exactly text.
func Literal(text string) *Rule { return &Rule{kind: literalKind, text: text} }

// Range is one byte from lo to hi.
func Range(lo, hi byte) *Rule { return &Rule{kind: rangeKind, min: int(lo), max: int(hi)} }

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

// Add gives a choice one more part, which may lead back to it, though not
// before a byte is read.
func (r *Rule) Add(part *Rule) { r.parts = append(r.parts, part) }

// A Grammar is a rule that is ready for use, by any number of matchers at once.
type Grammar struct {
	root *Rule
	live map[*Rule]bool // the rules that describe at least one text
}

// ErrEmpty says that a rule describes no text.
var ErrEmpty = errors.New("no text can satisfy it")

// New finds the parts of a rule that can never be finished, so that no matcher
// enters one.
func New(root *Rule) (*Grammar, error) {
	g := &Grammar{root, map[*Rule]bool{}}
	users, awaited := map[*Rule][]*Rule{root: nil}, map[*Rule]int{}
	var ready []*Rule
	for unseen := []*Rule{root}; len(unseen) > 0; unseen = unseen[1:] {
		r := unseen[0]
		switch {
		case r.kind == choiceKind, r.kind == repeatKind && r.min > 0:
			awaited[r] = 1
		case r.kind == sequenceKind && len(r.parts) > 0:
			awaited[r] = len(r.parts)
		default:
			ready = append(ready, r)
		}
		for _, part := range r.parts {
			if _, seen := users[part]; !seen {
				unseen = append(unseen, part)
			}
			users[part] = append(users[part], r)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		g.live[ready[0]] = true
		for _, user := range users[ready[0]] {
			awaited[user]--
			if awaited[user] == 0 {
				ready = append(ready, user)
			}
		}
	}
	if !g.live[root] {
		return nil, ErrEmpty
	}
	return g, nil
}

// Size returns the number of rules.
func (g *Grammar) Size() int { return len(g.live) }

// Characters is one character, in UTF-8, from one of the ranges lo, hi, lo, hi….
func Characters(ranges ...rune) *Rule {
	choice := Choice()
	for r := range slices.Chunk(ranges, 2) {
		// Each of these spans has one length of encoding, and no surrogate.
		for _, span := range [][2]rune{{0, 0x7f}, {0x80, 0x7ff}, {0x800, 0xd7ff}, {0xe000, 0xffff}, {0x10000, 0x10ffff}} {
			if lo, hi := max(r[0], span[0]), min(r[1], span[1]); lo <= hi {
				choice.Add(encodings(string(lo), string(hi)))
			}
		}
	}
	return choice
}

// encodings is the byte strings from lo to hi, which have one length, and in
// which all but the first byte are continuation bytes.
func encodings(lo, hi string) *Rule {
	if len(lo) == 1 {
		return Range(lo[0], hi[0])
	}
	if lo[0] == hi[0] {
		return Sequence(Literal(lo[:1]), encodings(lo[1:], hi[1:]))
	}
	lowest, highest := "\x80\x80\x80"[:len(lo)-1], "\xbf\xbf\xbf"[:len(lo)-1]
	first, last, choice := lo[0], hi[0], Choice()
	if lo[1:] != lowest {
		choice.Add(encodings(lo, lo[:1]+highest))
		first++
	}
	if hi[1:] != highest {
		choice.Add(encodings(hi[:1]+lowest, hi))
		last--
	}
	if first <= last {
		choice.Add(Sequence(Range(first, last), encodings(lowest, highest)))
	}
	return choice
}
