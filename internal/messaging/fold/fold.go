// Package fold combines two buffers element by element, for reductions.
package fold

import (
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Kernel sets dst[i] = a[i] op b[i]. The three have one length, and dst may be
// a or b.
type Kernel = func(dst, a, b []byte)

type table [elem.Types][elem.Xor + 1]Kernel

var fastest = accelerate(portable())

// For returns the fastest kernel that this CPU runs, or nil if op is unknown or
// does not apply to the type.
func For(t elem.Type, op elem.Op) Kernel {
	if op > elem.Xor {
		return nil
	}
	return fastest[t][op]
}

// Check returns why For has no kernel, or nil.
func Check(t elem.Type, op elem.Op) error {
	if For(t, op) == nil {
		return fmt.Errorf("%v does not apply to %v; use Sum, Product, Min or Max, or for integers And, Or or Xor", op, t)
	}
	return nil
}
