// Package regular finds the strings that match some patterns, avoid others, and
// have a length within bounds.
package regular

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A Meter is told of work as it is done, and may end it by a panic.
type Meter func(work int)

// A Pattern is a regular expression of ECMAScript, which may match anywhere in a string.
type Pattern struct {
	start      *node
	boundaries bool // it has \b or \B
}

type nodeKind uint8

const (
	matchNode     nodeKind = iota // anything may follow
	characterNode                 // one of class, and then next
	forkNode                      // any of branches
	aheadNode                     // next, where ahead matches too
	notAheadNode
	startNode
	endNode
	boundaryNode
	notBoundaryNode
)

// A node is a place in a pattern, and so describes the rest of a string.
type node struct {
	kind        nodeKind
	class       *class
	next, ahead *node
	branches    []*node
}

// A class is sorted ranges of characters: lo, hi, lo, hi….
type class struct{ ranges []rune }

func (c *class) has(r rune) bool {
	i, found := slices.BinarySearch(c.ranges, r)
	return found || i%2 == 1
}

var (
	anything   = &class{[]rune{0, unicode.MaxRune}}
	withinLine = &class{[]rune{0, '\n' - 1, '\n' + 1, '\r' - 1, '\r' + 1, 0x2027, 0x202a, unicode.MaxRune}}
	word       = &class{[]rune{'0', '9', 'A', 'Z', '_', '_', 'a', 'z'}}
	matched    = &node{kind: matchNode}
	ended      = &node{kind: endNode, next: matched}
	wordAhead  = &node{kind: characterNode, class: word, next: matched}
)

// Parse reads a pattern. It may look ahead, but not behind or at what it matched.
func Parse(source string, spend Meter) (*Pattern, error) {
	// Parsing spells out each class such as \p{L} in thousands of bytes.
	spend(len(source) + 100*strings.Count(strings.ToLower(source), `\p`))
	if strings.Contains(leadingFlags.FindString(source), "i") {
		// Go folds the case of each character of a range, and any of these may bring a wide one.
		for _, r := range source {
			if r > unicode.MaxASCII || strings.ContainsRune(`\.^`, r) {
				spend(2000)
			}
		}
	}
	translated, err := translate(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("%s: %.40s", e.Code, e.Expr)
	} else if err != nil {
		return nil, err
	}
	b := builder{spend: spend, classes: map[*syntax.Regexp]*class{}}
	search := &node{kind: forkNode}
	search.branches = []*node{b.build(tree, matched)}
	if !isAnchored(tree) {
		search.branches = append(search.branches, &node{kind: characterNode, class: anything, next: search})
	}
	return &Pattern{search, b.boundaries}, nil
}

func isAnchored(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpConcat:
		return isAnchored(re.Sub[0])
	case syntax.OpCapture:
		return re.Name == "" && isAnchored(re.Sub[0])
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isAnchored(sub) })
	}
	return re.Op == syntax.OpBeginText
}

type builder struct {
	spend      Meter
	classes    map[*syntax.Regexp]*class // so that repeats share theirs
	boundaries bool
}

// build returns the node for re followed by next.
func (b *builder) build(re *syntax.Regexp, next *node) *node {
	b.spend(1)
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpLiteral:
		b.spend(len(re.Rune))
		return spelled(re.Rune, re.Flags&syntax.FoldCase != 0, next)
	case syntax.OpCharClass:
		if b.classes[re] == nil {
			b.classes[re] = &class{re.Rune}
		}
		return &node{kind: characterNode, class: b.classes[re], next: next}
	case syntax.OpAnyChar:
		return &node{kind: characterNode, class: anything, next: next}
	case syntax.OpAnyCharNotNL: // [^\n], since translate spells out the dot
		return &node{kind: characterNode, class: &class{[]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}}, next: next}
	case syntax.OpBeginText:
		return &node{kind: startNode, next: next}
	case syntax.OpEndText:
		return &node{kind: endNode, next: next}
	case syntax.OpWordBoundary:
		b.boundaries = true
		return &node{kind: boundaryNode, next: next}
	case syntax.OpNoWordBoundary:
		b.boundaries = true
		return &node{kind: notBoundaryNode, next: next}
	case syntax.OpCapture:
		return b.group(re, next)
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = b.build(sub, next)
		}
		return next
	case syntax.OpStar:
		return b.repeat(re.Sub[0], 0, -1, next)
	case syntax.OpPlus:
		return b.repeat(re.Sub[0], 1, -1, next)
	case syntax.OpQuest:
		return b.repeat(re.Sub[0], 0, 1, next)
	case syntax.OpRepeat:
		return b.repeat(re.Sub[0], re.Min, re.Max, next)
	}
	fork := &node{kind: forkNode} // of alternatives, or of none
	for _, sub := range re.Sub {
		fork.branches = append(fork.branches, b.build(sub, next))
	}
	return fork
}

func (b *builder) group(re *syntax.Regexp, next *node) *node {
	switch re.Name {
	case aheadGroup:
		return &node{kind: aheadNode, ahead: b.build(re.Sub[0], matched), next: next}
	case notAheadGroup:
		return &node{kind: notAheadNode, ahead: b.build(re.Sub[0], matched), next: next}
	}
	return b.build(re.Sub[0], next)
}

func (b *builder) repeat(re *syntax.Regexp, least, most int, next *node) *node {
	rest := next
	if most < 0 {
		rest = &node{kind: forkNode}
		rest.branches = []*node{b.build(re, rest), next}
	}
	for range most - least {
		rest = &node{kind: forkNode, branches: []*node{b.build(re, rest), next}}
	}
	for range least {
		rest = b.build(re, rest)
	}
	return rest
}

func spelled(text []rune, anyCase bool, next *node) *node {
	for _, r := range slices.Backward(text) {
		ranges := []rune{r, r}
		for other := unicode.SimpleFold(r); anyCase && other != r; other = unicode.SimpleFold(other) {
			ranges = append(ranges, other, other)
		}
		slices.Sort(ranges)
		next = &node{kind: characterNode, class: &class{ranges}, next: next}
	}
	return next
}

// Matches reports whether the pattern matches somewhere in text.
func (p *Pattern) Matches(text string, spend Meter) bool {
	a := newAlgebra(spend)
	f := a.at(p.start, atStart)
	for _, r := range text {
		if f == a.never || f == a.always {
			break
		}
		spend(1)
		f = a.after(f, r)
	}
	return f.holdsAtEnd
}
