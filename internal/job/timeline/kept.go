package timeline

import (
	"container/heap"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// kept holds a rank's first events, its last, and the longest of those between.
type kept struct {
	room    int
	first   []trace.Event
	last    []trace.Event // a ring
	oldest  int           // in last
	longest byLength
}

func (k *kept) len() int { return len(k.first) + len(k.last) + len(k.longest) }

// add returns how many events it has dropped.
func (k *kept) add(e *trace.Event) int64 {
	first, last := k.room*3/8, k.room/2
	switch {
	case len(k.first) < first:
		k.first = trace.Append(k.first, e, first)
	case len(k.last) < last:
		k.last = trace.Append(k.last, e, last)
	default:
		old := k.last[k.oldest]
		k.last[k.oldest], k.oldest = *e, (k.oldest+1)%len(k.last)
		return k.keepIfLong(&old)
	}
	return 0
}

func (k *kept) keepIfLong(e *trace.Event) (dropped int64) {
	if room := k.room / 8; len(k.longest) < room {
		k.longest = trace.Append(k.longest, e, room)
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
