package regular

import (
	"iter"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/grammar"
)

// A Language is the strings that meet all of these conditions.
type Language struct {
	Match, Avoid         []*Pattern
	Except               []string
	MinLength, MaxLength int // in characters; the second may be [grammar.Unbounded]
}

// Rule returns the strings of the language, or nil if it has none. Spell gives
// the rule for one character from the ranges lo, hi, lo, hi….
func (l Language) Rule(spell func(ranges ...rune) *grammar.Rule, spend Meter) *grammar.Rule {
	m := &automaton{least: l.MinLength, most: l.MaxLength}
	if m.most == grammar.Unbounded {
		m.most = unreachable - 1
	}
	a := newAlgebra(spend)
	m.explore(a, l.formula(a), slices.ContainsFunc(slices.Concat(l.Match, l.Avoid), func(p *Pattern) bool { return p.boundaries }))
	m.measure(spend)
	if !m.canFinish(0, 0) {
		return nil
	}
	for _, edges := range m.edges {
		for _, e := range edges {
			if e.letter.rule == nil {
				spend(len(e.letter.ranges))
				e.letter.rule = spell(e.letter.ranges...)
			}
		}
	}
	return grammar.Walk(m)
}

func (l Language) formula(a *algebra) *formula {
	var wanted, unwanted []*formula
	for _, p := range l.Match {
		wanted = append(wanted, a.at(p.start, atStart))
	}
	for _, p := range l.Avoid {
		unwanted = append(unwanted, a.at(p.start, atStart))
	}
	for _, text := range l.Except {
		a.spend(len(text) / 4)
		unwanted = append(unwanted, a.at(spelled([]rune(text), false, ended), atStart))
	}
	return a.join(allOf, append(wanted, a.negate(a.join(anyOf, unwanted...)))...)
}

type edge struct {
	letter *letter
	to     int
}

const unreachable = math.MaxInt32

// An automaton may have several edges for one character. As a graph, its state
// also counts the characters so far, while that matters.
type automaton struct {
	edges       [][]edge
	final       []bool
	least, most int
	shortest    [][]int32 // [n][q] is the length of the shortest way to finish from q with n characters or more
}

// explore finds the states within reach of the start.
func (m *automaton) explore(a *algebra, start *formula, boundaries bool) {
	alphabet := newAlphabet(a.spend)
	states, depths, numbers := []*formula{start}, []int{0}, map[*formula]int{start: 0}
	for q := 0; q < len(states); q++ {
		f := states[q]
		m.edges, m.final = append(m.edges, nil), append(m.final, f.holdsAtEnd)
		if depths[q] == m.most {
			continue
		}
		classes := alphabet.appendClasses(nil, f)
		if boundaries {
			classes = append(classes, alphabet.id(word))
		}
		for _, l := range alphabet.letters(classes) {
			next := a.after(f, l.ranges[0])
			// Alternatives stay apart, since the sets of them may be exponentially many.
			targets := []*formula{next}
			if next.op == anyOf {
				targets = next.parts
			}
			a.spend(len(targets))
			for _, target := range targets {
				if _, known := numbers[target]; !known {
					numbers[target] = len(states)
					states, depths = append(states, target), append(depths, depths[q]+1)
				}
				m.edges[q] = append(m.edges[q], edge{l, numbers[target]})
			}
		}
	}
}

func (m *automaton) measure(spend Meter) {
	row := slices.Repeat([]int32{unreachable}, len(m.edges))
	sources, size := make([][]int, len(m.edges)), len(m.edges)
	var reached []int
	for q, edges := range m.edges {
		if m.final[q] {
			row[q], reached = 0, append(reached, q)
		}
		size += len(edges)
		for _, e := range edges {
			sources[e.to] = append(sources[e.to], q)
		}
	}
	for ; len(reached) > 0; reached = reached[1:] {
		for _, q := range sources[reached[0]] {
			if row[q] == unreachable {
				row[q], reached = row[reached[0]]+1, append(reached, q)
			}
		}
	}
	m.shortest = [][]int32{row}
	for range m.least {
		spend(1 + size/16)
		longer := slices.Repeat([]int32{unreachable}, len(row))
		for q, edges := range m.edges {
			for _, e := range edges {
				if row[e.to] != unreachable {
					longer[q] = min(longer[q], row[e.to]+1)
				}
			}
		}
		row, m.shortest = longer, append(m.shortest, longer)
	}
}

func (m *automaton) canFinish(q, count int) bool {
	return count+int(m.shortest[max(0, m.least-count)][q]) <= m.most
}

func (m *automaton) Finished(state int) bool {
	return m.final[state%len(m.edges)] && state/len(m.edges) >= m.least
}

func (m *automaton) Edges(state int) iter.Seq2[*grammar.Rule, int] {
	count := state/len(m.edges) + 1
	if m.most == unreachable-1 {
		count = min(count, m.least)
	}
	return func(yield func(*grammar.Rule, int) bool) {
		for _, e := range m.edges[state%len(m.edges)] {
			if m.canFinish(e.to, count) && !yield(e.letter.rule, count*len(m.edges)+e.to) {
				return
			}
		}
	}
}
