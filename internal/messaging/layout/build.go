package layout

import (
	"errors"
	"math"
	"math/bits"
	"slices"
)

// Every Selection is built here in its plainest form: one run has no Layout, and
// runs at even steps are not listed.

var errTooLong = errors.New("that is more than any memory holds")

// product reports false if a*b, neither of which is negative, is over MaxSize.
func product(a, b int) (int, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int(low), high == 0 && low <= MaxSize
}

// Repeat returns count copies of unit, each stride bytes after the last. Only the
// stride may be negative.
func Repeat(unit Selection, count, stride int) (Selection, error) {
	size, sizeFits := product(count, unit.Size())
	reach, reachFits := product(max(count-1, 0), abs(max(stride, -math.MaxInt)))
	all := Selection{Start: unit.Start, End: unit.End + reach}
	if stride < 0 {
		all = all.Shifted(-reach)
	}
	switch {
	case !sizeFits || !reachFits || !unit.inRange() || !all.inRange():
		return Selection{}, errTooLong
	case size == 0:
		return Selection{}, nil
	case count == 1:
		return unit, nil
	case unit.Layout == nil && stride == unit.Size():
		return Selection{Start: unit.Start, End: unit.Start + size}, nil
	}
	l := &Layout{kind: repeated, size: size, extent: all.End - all.Start, runs: count * unit.Layout.mostRuns()}
	if u := unit.Layout; u != nil && u.kind == repeated && stride == u.count*u.stride {
		l.count, l.stride, l.unit, l.unitSize = count*u.count, u.stride, u.unit, u.unitSize
	} else {
		l.count, l.stride, l.unit, l.unitSize = count, stride, u, unit.Size()
	}
	l.first, l.depth = (l.count-1)*max(-l.stride, 0), l.unit.levels()
	all.Layout = l
	return all, nil
}

func abs(n int) int { return max(n, -n) }

// mostRuns and levels allow a nil Layout.

func (l *Layout) mostRuns() int {
	if l == nil {
		return 1
	}
	return l.runs
}

func (l *Layout) levels() int {
	if l == nil {
		return 0
	}
	return l.depth + 1
}

type run struct{ offset, length int }

func (r run) end() int { return r.offset + r.length }

// list gathers runs, and joins those that follow on from each other.
type list struct {
	runs []run
	size int // stops growing once it is over MaxSize
}

// add takes a run that lies within MaxSize.
func (b *list) add(offset, length int) {
	b.size = min(b.size+length, MaxSize+1)
	if last := len(b.runs) - 1; last >= 0 && b.runs[last].end() == offset {
		b.runs[last].length += length
	} else if length > 0 {
		b.runs = append(b.runs, run{offset, length})
	}
}

// Runs of a few short pieces are listed piece by piece, since a loop over pieces of
// one length is several times as fast.
const shortPiece, piecesPerRun = 32, 3

func (b *list) selection() (Selection, error) {
	switch {
	case b.size > MaxSize:
		return Selection{}, errTooLong
	case len(b.runs) == 0:
		return Selection{}, nil
	case len(b.runs) == 1:
		return Selection{Start: b.runs[0].offset, End: b.runs[0].end()}, nil
	}
	first, stride := b.runs[0], b.runs[1].offset-b.runs[0].offset
	start, end, piece, even := first.offset, first.end(), first.length, stride >= 0
	for i, r := range b.runs[1:] {
		start, end = min(start, r.offset), max(end, r.end())
		if r.length != piece && (piece&(piece-1) != 0 || r.length&(piece-1) != 0) { // a division is slow
			piece = gcd(r.length, piece)
		}
		even = even && r.length == first.length && r.offset-b.runs[i].offset == stride
	}
	if even {
		return Repeat(Selection{Start: first.offset, End: first.end()}, len(b.runs), stride)
	}
	if end-start > MaxSize {
		return Selection{}, errTooLong
	}
	l := &Layout{kind: listed, size: b.size, extent: end - start, runs: len(b.runs)}
	if pieces := b.size / piece; pieces == len(b.runs) || piece <= shortPiece && pieces <= piecesPerRun*len(b.runs) {
		l.unitSize, l.runs, l.offsets = piece, pieces, slices.Grow(l.offsets, pieces)
		for _, r := range b.runs {
			for offset := r.offset; offset < r.end(); offset += piece {
				l.offsets = append(l.offsets, offset-start)
			}
		}
		return Selection{start, end, l}, nil
	}
	l.offsets, l.ends = make([]int, len(b.runs)), make([]int, len(b.runs))
	packed := 0
	for i, r := range b.runs {
		packed += r.length
		l.offsets[i], l.ends[i] = r.offset-start, packed
	}
	return Selection{start, end, l}, nil
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
