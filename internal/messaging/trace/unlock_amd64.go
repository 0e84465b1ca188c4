//go:build !race

package trace

// Unlock needs no fence, since an x86 keeps its stores in order. The call keeps the
// compiler from moving any past it.
//
//go:noinline
func (l *spinLock) Unlock() { l.held = 0 }
