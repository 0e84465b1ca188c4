package staging

import "github.com/goclust/goclust/internal/cuda/driver"

// Outlived reports whether the program has reset or destroyed the context, and so all
// that m had in it. The handle does not tell, since the next context may have the same.
func (m *Mover) Outlived() bool { return driver.Describe(m.imports.probeBuffer).ID != m.probeID }

// Pins reports whether an address is where m has, or had, its pinned memory.
func (m *Mover) Pins(a driver.Address) bool {
	return uintptr(a)-uintptr(m.pinned) < uintptr(len(m.slots)*slotSize)
}

// Abandon takes the place of Close for a Mover that is Outlived.
func (m *Mover) Abandon() {
	m.unpin()
	outboxes.Lock()
	defer outboxes.Unlock()
	delete(outboxes.of, m.Context)
}
