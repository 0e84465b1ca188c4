package timeline

import (
	"container/heap"
	"slices"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// kept holds a rank's first events, its last, and the longest of those between.
type kept struct {
	first   []trace.Event
	last    []trace.Event // a ring
	oldest  int           // in last
	longest byLength
}

// newKept takes all its memory at once, which costs nothing until it is used.
func newKept(room int) kept {
	return kept{
		first:   make([]trace.Event, 0, room*3/8),
		last:    make([]trace.Event, 0, room/2),
		longest: make(byLength, 0, room/8),
	}
}

// shrink gives back the memory that is unused.
func (k *kept) shrink() {
	if len(k.last) == 0 {
		k.first, k.last, k.longest = slices.Clone(k.first), nil, nil
	}
}

func (k *kept) len() int { return len(k.first) + len(k.last) + len(k.longest) }

// add returns how many events it has dropped.
func (k *kept) add(e *trace.Event) int64 {
	switch {
	case len(k.first) < cap(k.first):
		k.first = append(k.first, *e)
	case len(k.last) < cap(k.last):
		k.last = append(k.last, *e)
	default:
		old := k.last[k.oldest]
		k.last[k.oldest], k.oldest = *e, (k.oldest+1)%len(k.last)
		return k.keepIfLong(&old)
	}
	return 0
}

func (k *kept) keepIfLong(e *trace.Event) (dropped int64) {
	if len(k.longest) < cap(k.longest) {
		k.longest = append(k.longest, *e)
		heap.Fix(&k.longest, len(k.longest)-1)
		return 0
	}
	if length(e) > length(&k.longest[0]) {
		k.longest[0] = *e
		heap.Fix(&k.longest, 0)
	}
	return 1
}

func length(e *trace.Event) int64 { return e.End - e.Start }

// byLength is a heap with the shortest event on top.
type byLength []trace.Event

func (h byLength) Len() int           { return len(h) }
func (h byLength) Less(i, j int) bool { return length(&h[i]) < length(&h[j]) }
func (h byLength) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byLength) Push(e any)        { *h = append(*h, e.(trace.Event)) }

func (h *byLength) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
