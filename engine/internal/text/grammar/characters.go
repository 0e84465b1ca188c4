package grammar

import "slices"

// A byteRange is an entry of a table: a byte from lo to hi, and then next, if that is set.
type byteRange struct {
	lo, hi byte
	next   *Rule
}

func (r *Rule) lookUp(b byte) (next *Rule, ok bool) {
	for _, entry := range r.table {
		if entry.lo <= b && b <= entry.hi {
			return entry.next, true
		}
	}
	return nil, false
}

const (
	continuationMark = 0x80
	continuationBits = 6
)

// continuations[n] is any n continuation bytes of UTF-8.
var continuations = func() (rules [4]*Rule) {
	for n := 1; n < len(rules); n++ {
		rules[n] = &Rule{kind: tableKind, table: []byteRange{{0x80, 0xbf, rules[n-1]}}}
	}
	return rules
}()

// Characters is one character, in UTF-8, from the sorted ranges lo, hi, lo, hi….
// It is a tree of tables, so a matcher keeps one stack however many ranges there are.
func Characters(ranges ...rune) *Rule {
	var table []byteRange
	// For each length of encoding: the mark in its first byte, and the characters that have it.
	for following, length := range []struct {
		mark  byte
		spans [][2]rune
	}{
		{0, [][2]rune{{0, 0x7f}}}, {0xc0, [][2]rune{{0x80, 0x7ff}}},
		{0xe0, [][2]rune{{0x800, 0xd7ff}, {0xe000, 0xffff}}}, {0xf0, [][2]rune{{0x10000, 0x10ffff}}},
	} {
		var within [][2]rune
		for r := range slices.Chunk(ranges, 2) {
			for _, span := range length.spans {
				if lo, hi := max(r[0], span[0]), min(r[1], span[1]); lo <= hi {
					within = append(within, [2]rune{lo, hi})
				}
			}
		}
		table = append(table, encodings(within, length.mark, following)...)
	}
	if table == nil {
		return Choice()
	}
	return &Rule{kind: tableKind, table: table}
}

// encodings returns the table for a byte with a mark, which some continuation bytes follow.
// It consumes the ranges.
func encodings(ranges [][2]rune, mark byte, following int) (table []byteRange) {
	shift := following * continuationBits
	size := rune(1) << shift // of the block of characters that share this byte
	for len(ranges) > 0 {
		lo, hi := ranges[0][0], ranges[0][1]
		b := mark | byte(lo>>shift)
		if mark == continuationMark {
			b &^= 0x40
		}
		if blocks := (hi - lo + 1) / size; lo%size == 0 && blocks > 0 {
			table = append(table, byteRange{b, b + byte(blocks-1), continuations[following]})
			_, ranges = splitAfter(ranges, lo+blocks*size-1)
			continue
		}
		var block [][2]rune
		block, ranges = splitAfter(ranges, lo|(size-1))
		table = append(table, byteRange{b, b, &Rule{kind: tableKind, table: encodings(block, continuationMark, following-1)}})
	}
	return table
}

func splitAfter(ranges [][2]rune, last rune) (before, after [][2]rune) {
	for len(ranges) > 0 && ranges[0][0] <= last {
		before = append(before, [2]rune{ranges[0][0], min(ranges[0][1], last)})
		if ranges[0][1] > last {
			ranges[0][0] = last + 1
			break
		}
		ranges = ranges[1:]
	}
	return before, ranges
}
