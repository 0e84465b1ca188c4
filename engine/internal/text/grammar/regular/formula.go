package regular

import (
	"encoding/binary"
	"slices"
)

type operator uint8

const (
	anyOf operator = iota // with no parts, false
	allOf                 // with no parts, true
	not
	character
	end
)

// A formula is a condition on the rest of a string. Equal ones are one object.
type formula struct {
	op         operator
	parts      []*formula
	node       *node // of a character
	id         int
	holdsAtEnd bool
}

// A context is what assertions need to know of the character before.
type context uint8

const (
	atStart context = iota
	afterWord
	afterOther
)

type place struct {
	node   *node
	before context
}

// An algebra makes formulas.
type algebra struct {
	spend                Meter
	count                int
	compounds            map[string]*formula
	characters           map[*node]*formula
	places               map[place]*formula
	entered              map[*node]bool // assertions that are being expanded
	never, always, atEnd *formula
}

func newAlgebra(spend Meter) *algebra {
	a := &algebra{
		spend: spend, compounds: map[string]*formula{}, characters: map[*node]*formula{},
		places: map[place]*formula{}, entered: map[*node]bool{},
	}
	a.never = a.number(&formula{op: anyOf})
	a.always = a.number(&formula{op: allOf, holdsAtEnd: true})
	a.atEnd = a.number(&formula{op: end, holdsAtEnd: true})
	return a
}

func (a *algebra) number(f *formula) *formula {
	f.id = a.count
	a.count++
	return f
}

func (a *algebra) compound(op operator, parts []*formula, holdsAtEnd bool) *formula {
	a.spend(1 + len(parts)/8)
	key := append(make([]byte, 0, 64), byte(op))
	for _, part := range parts {
		key = binary.AppendUvarint(key, uint64(part.id))
	}
	f := a.compounds[string(key)]
	if f == nil {
		f = a.number(&formula{op: op, parts: parts, holdsAtEnd: holdsAtEnd})
		a.compounds[string(key)] = f
	}
	return f
}

// join returns anyOf or allOf the parts.
func (a *algebra) join(op operator, parts ...*formula) *formula {
	neutral, decisive := a.never, a.always
	if op == allOf {
		neutral, decisive = a.always, a.never
	}
	var flat []*formula
	for _, part := range parts {
		switch {
		case part == decisive:
			return decisive
		case part.op == op:
			flat = append(flat, part.parts...)
		default:
			flat = append(flat, part)
		}
	}
	slices.SortFunc(flat, func(x, y *formula) int { return x.id - y.id })
	flat = slices.Compact(flat)
	switch len(flat) {
	case 0:
		return neutral
	case 1:
		return flat[0]
	}
	decided := slices.ContainsFunc(flat, func(f *formula) bool { return f.holdsAtEnd == decisive.holdsAtEnd })
	return a.compound(op, flat, decided == decisive.holdsAtEnd)
}

func (a *algebra) negate(f *formula) *formula {
	switch {
	case f == a.never:
		return a.always
	case f == a.always:
		return a.never
	case f.op == not:
		return f.parts[0]
	}
	return a.compound(not, []*formula{f}, !f.holdsAtEnd)
}

// at returns the condition for a pattern to match from a node on.
func (a *algebra) at(n *node, before context) *formula {
	f := a.places[place{n, before}]
	if f == nil {
		f = a.expand(n, before)
		a.places[place{n, before}] = f
	}
	return f
}

func (a *algebra) expand(from *node, before context) *formula {
	var ways []*formula
	seen := map[*node]bool{}
	for todo := []*node{from}; len(todo) > 0; todo = todo[1:] {
		n := todo[0]
		if seen[n] || a.entered[n] {
			continue
		}
		seen[n] = true
		a.spend(1)
		switch n.kind {
		case matchNode:
			return a.always
		case forkNode:
			todo = append(todo, n.branches...)
		case characterNode:
			if a.characters[n] == nil {
				a.characters[n] = a.number(&formula{op: character, node: n})
			}
			ways = append(ways, a.characters[n])
		default:
			a.entered[n] = true
			ways = append(ways, a.join(allOf, a.assertion(n, before), a.expand(n.next, before)))
			delete(a.entered, n)
		}
	}
	return a.join(anyOf, ways...)
}

func (a *algebra) assertion(n *node, before context) *formula {
	switch n.kind {
	case endNode:
		return a.atEnd
	case aheadNode:
		return a.at(n.ahead, before)
	case notAheadNode:
		return a.negate(a.at(n.ahead, before))
	case boundaryNode, notBoundaryNode:
		if (before == afterWord) == (n.kind == boundaryNode) {
			return a.negate(a.at(wordAhead, before))
		}
		return a.at(wordAhead, before)
	}
	if before == atStart {
		return a.always
	}
	return a.never
}

// after returns the condition on what follows the character r.
func (a *algebra) after(f *formula, r rune) *formula {
	switch {
	case f.op == character && f.node.class.has(r) && word.has(r):
		return a.at(f.node.next, afterWord)
	case f.op == character && f.node.class.has(r):
		return a.at(f.node.next, afterOther)
	case f.op == character, f.op == end:
		return a.never
	case f.op == not:
		return a.negate(a.after(f.parts[0], r))
	}
	a.spend(1 + len(f.parts)/8)
	parts := make([]*formula, 0, 8)
	for _, part := range f.parts {
		next := a.after(part, r)
		if next == a.never && f.op == allOf {
			return next
		}
		parts = append(parts, next)
	}
	return a.join(f.op, parts...)
}
