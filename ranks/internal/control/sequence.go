package control

import "slices"

// confirmAfter is how many bytes of notices an end reads before it confirms them.
const confirmAfter = 2 << 10

// sequence lets each end of a session hear the other's notices once and in order,
// however often the session moves to another wire. It does no I/O.
//
// An end keeps what it has sent until that is confirmed, and on a new wire sends it
// all again. Notices bear no numbers, so that many sessions can share one: both
// ends count them.
type sequence struct {
	kept  [][]byte // shared with other sessions
	first int      // how many came before those

	heard       int
	repeats     int // of those, how many this wire has yet to bring again
	unconfirmed int // bytes
}

func (q *sequence) keep(line []byte) { q.kept = append(q.kept, line) }

// confirm takes the other end's word that it has heard so many.
func (q *sequence) confirm(heard int) {
	if count := heard - q.first; count > 0 && count <= len(q.kept) {
		q.kept, q.first = slices.Clone(q.kept[count:]), heard
	}
}

// resume takes the other end's first on a new wire, and reports whether nothing is missing.
func (q *sequence) resume(first int) bool {
	q.repeats = q.heard - first
	return q.repeats >= 0
}

// hear counts a notice of some length. It reports whether that is news, and
// whether it is time to confirm.
func (q *sequence) hear(length int) (news, confirm bool) {
	if q.repeats > 0 {
		q.repeats--
		return false, false
	}
	q.heard++
	q.unconfirmed += length
	if q.unconfirmed < confirmAfter {
		return true, false
	}
	q.unconfirmed = 0
	return true, true
}
