package p2p

import (
	"fmt"

	"github.com/goclust/goclust/internal/messaging/layout"
)

// manner is how a Request differs from a plain send or receive of all its buf.
type manner struct {
	layout *layout.Layout // if set, where in buf the message lies
	packed int            // and then its length

	synchronous bool // a send that ends only once a receive has matched it
	roomy       bool // a collective's receive that may get less than its limit
	probing     bool // a receive that leaves its message for another
}

// name returns that of a call with a tag, or "" if it is a plain send or receive.
func (m *manner) name(tag int32) string {
	switch {
	case m.synchronous:
		return fmt.Sprintf("SendSync (tag %d)", tag)
	case m.probing && tag == Any:
		return "Probe (any tag)"
	case m.probing:
		return fmt.Sprintf("Probe (tag %d)", tag)
	}
	return ""
}

// size returns the bytes of r's message, once it has one.
func (r *Request) size() int {
	if r.layout != nil {
		return r.packed
	}
	return len(r.buf)
}

// truncate gives a receive the length of its message.
func (r *Request) truncate(size int) {
	if r.layout != nil {
		r.packed = size
	} else {
		r.buf = r.buf[:size]
	}
}

// packs reports whether a core must gather or scatter r's message.
func (r *Request) packs() bool { return r.layout != nil && r.staging == nil }
