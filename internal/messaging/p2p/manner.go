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
