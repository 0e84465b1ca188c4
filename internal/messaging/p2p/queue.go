package p2p

// queue keeps items in order, and stops allocating once it has grown.
type queue[T any] struct {
	slots []T
	head  int
}

func (q *queue[T]) items() []T { return q.slots[q.head:] }

func (q *queue[T]) push(item T) {
	if len(q.slots) == cap(q.slots) && q.head > len(q.slots)/2 {
		n := copy(q.slots, q.items())
		clear(q.slots[n:])
		q.slots, q.head = q.slots[:n], 0
	}
	q.slots = append(q.slots, item)
}

// remove takes out items()[i], in time proportional to i.
func (q *queue[T]) remove(i int) T {
	items := q.items()
	item := items[i]
	copy(items[1:], items[:i])
	clear(items[:1])
	q.head++
	if q.head == len(q.slots) {
		q.slots, q.head = q.slots[:0], 0
	}
	return item
}

// drain empties the queue and returns what it held.
func (q *queue[T]) drain() []T {
	items := q.items()
	*q = queue[T]{}
	return items
}
