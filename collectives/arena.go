package collectives

import "github.com/goclust/goclust/internal/messaging/frame"

// arena is scratch memory, which stops allocating once it has grown.
type arena []byte

// borrow returns n more bytes. Growing leaves earlier loans where they are.
func (a *arena) borrow(n int) []byte {
	start, end := len(*a), len(*a)+frame.Padded(n)
	if end > cap(*a) {
		*a = make([]byte, end)
	}
	*a = (*a)[:end]
	return (*a)[start : start+n]
}

func (a *arena) endLoans() { *a = (*a)[:0] }

// keep ends the loans, and keeps the memory if there is room for it. It returns the
// room that is left.
func (a *arena) keep(room int) int {
	a.endLoans()
	if cap(*a) > room {
		*a = nil
	}
	return room - cap(*a)
}
