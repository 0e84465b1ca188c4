package regular

import (
	"encoding/binary"
	"slices"
	"unicode"

	"github.com/goclust/goclust/engine/internal/text/grammar"
)

// A letter is characters that some classes do not tell apart.
type letter struct {
	ranges []rune
	rule   *grammar.Rule
}

// An alphabet sorts characters into letters.
type alphabet struct {
	spend      Meter
	ids        map[*class]int
	byContent  map[string]int
	classes    []*class
	partitions map[string][]*letter
}

func newAlphabet(spend Meter) *alphabet {
	return &alphabet{spend: spend, ids: map[*class]int{}, byContent: map[string]int{}, partitions: map[string][]*letter{}}
}

func keyOf[T int | rune](numbers []T) string {
	var key []byte
	for _, n := range numbers {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return string(key)
}

func (a *alphabet) id(c *class) int {
	id, ok := a.ids[c]
	if ok {
		return id
	}
	content := keyOf(c.ranges)
	id, ok = a.byContent[content]
	if !ok {
		id, a.byContent[content] = len(a.classes), len(a.classes)
		a.classes = append(a.classes, c)
	}
	a.ids[c] = id
	return id
}

// appendClasses adds the ids of those that a formula tests the next character by.
func (a *alphabet) appendClasses(ids []int, f *formula) []int {
	if f.op == character {
		return append(ids, a.id(f.node.class))
	}
	a.spend((1 + len(f.parts)) / 2)
	for _, part := range f.parts {
		ids = a.appendClasses(ids, part)
	}
	return ids
}

// letters returns those of the classes with these ids. No letter has a surrogate.
func (a *alphabet) letters(ids []int) []*letter {
	slices.Sort(ids)
	ids = slices.Compact(ids)
	key := keyOf(ids)
	if known, ok := a.partitions[key]; ok {
		return known
	}
	const firstSurrogate, afterSurrogates = 0xd800, 0xe000
	cuts := []rune{0, firstSurrogate, afterSurrogates, unicode.MaxRune + 1}
	for _, id := range ids {
		for i, r := range a.classes[id].ranges {
			cuts = append(cuts, r+rune(i%2))
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	a.spend(len(cuts) * (1 + len(ids)/32))
	var letters []*letter
	byMembership := map[string]*letter{}
	for i, lo := range cuts[:len(cuts)-1] {
		if firstSurrogate <= lo && lo < afterSurrogates {
			continue
		}
		within := keyOf(slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return !a.classes[id].has(lo) }))
		l := byMembership[within]
		if l == nil {
			l = &letter{}
			byMembership[within], letters = l, append(letters, l)
		}
		l.ranges = append(l.ranges, lo, cuts[i+1]-1)
	}
	a.partitions[key] = letters
	return letters
}
