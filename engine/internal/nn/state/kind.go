// Package state holds what a model remembers of each sequence. Sequences that begin
// alike share it, and copy a unit before they write to it.
package state

import "github.com/goclust/goclust/engine/internal/backend"

// A Kind is one way of remembering. Each has its own unit of memory, which holds
// the parts of all the layers of that kind. A layer that reads another's keys and
// values has no part.
type Kind int

const (
	// Full keeps the keys and values of all positions, in pages. A sequence can
	// resume anywhere.
	Full Kind = iota
	// Window frees the pages that its tokens no longer see, and cannot go back to them.
	Window
	// Recurrent is one unit, which can go back only [backend.MaxRewind] tokens.
	Recurrent
	// Kinds is their number.
	Kinds
)

// An Amount is a number of units of each kind.
type Amount [Kinds]int

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount {
	for kind := range a {
		a[kind] += b[kind]
	}
	return a
}

// UnitBytes is the size of each kind's unit on one rank.
type UnitBytes [Kinds]float64

// Of returns the size of an amount.
func (u UnitBytes) Of(a Amount) (bytes float64) {
	for kind, n := range a {
		bytes += float64(u[kind] * float64(n))
	}
	return bytes
}

// A Layout says which kinds a whole model has.
type Layout struct {
	Has    [Kinds]bool
	Window int // positions that a token sees in layers of that kind
}

// Rewinds reports whether a sequence can always resume at any of its positions.
func (l Layout) Rewinds() bool { return !l.Has[Window] && !l.Has[Recurrent] }

// Peak returns the most that a sequence holds on its way to a length.
func (l Layout) Peak(tokens int) Amount {
	pages := backend.Pages(tokens)
	return l.only(Amount{Full: pages, Window: min(pages, l.mostWindowPages()), Recurrent: 1})
}

// Least returns the room that a context needs: its peak, and a page to copy one that it shares.
func (l Layout) Least(context int) Amount {
	return l.Peak(context).Plus(l.only(Amount{Full: 1, Window: 1}))
}

// Snapshots returns the room for some snapshots of a sequence, beside itself.
func (l Layout) Snapshots(n int) Amount {
	if l.Rewinds() {
		return Amount{}
	}
	return l.only(Amount{Full: n, Window: n * l.mostWindowPages(), Recurrent: n})
}

func (l Layout) only(a Amount) Amount {
	for kind, has := range l.Has {
		if !has {
			a[kind] = 0
		}
	}
	return a
}

// mostWindowPages covers a batch and what its first token sees, wherever they begin.
func (l Layout) mostWindowPages() int { return backend.Pages(l.Window-1+backend.MaxBatch) + 1 }

// firstSeen returns the first page that a token at a position sees in a window.
func (l Layout) firstSeen(position int) int {
	return max(0, position-l.Window+1) / backend.PageTokens
}

// A Limit is the memory that one rank has for state.
type Limit struct {
	Unit  UnitBytes
	Bytes float64
}

// A Budget is the limits of all ranks.
type Budget []Limit

// Holds reports whether every rank has room for an amount.
func (b Budget) Holds(a Amount) bool {
	for _, limit := range b {
		if limit.Unit.Of(a) > limit.Bytes {
			return false
		}
	}
	return true
}
