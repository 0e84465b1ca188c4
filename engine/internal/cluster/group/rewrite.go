package group

import "time"

// A rewriteWatch follows a model's file that could not be loaded. Its zero value follows none.
type rewriteWatch struct {
	tried, seen string // states of the file
	since       time.Time
}

// settledAfter is how long a file must rest before it counts as written.
const settledAfter = time.Second

// isRewritten reports whether rank 0's file is not the one that was tried, and has come to rest.
func (g *Group) isRewritten(m *Model) bool {
	w := &m.rewrite
	if w.tried == "" {
		return false
	}
	g.wakeBy(time.Now().Add(settledAfter / 2))
	state := m.Weights.CopyState()
	if state != w.seen {
		w.seen, w.since = state, time.Now()
	}
	return state != w.tried && time.Since(w.since) >= settledAfter
}
