package server

import "context"

// unloadIdle reports whether there was such a model. It waits for no answer: a load
// calls it amid planning, behind which an answer that has lost a rank would wait.
func (c *catalog) unloadIdle(ctx context.Context) bool {
	c.mu.Lock()
	m := c.leastNeeded()
	idle := m != nil && m.users == 0
	if idle {
		m.entry.current = nil
	}
	c.mu.Unlock()
	if idle {
		c.unload(ctx, m)
	}
	return idle
}

// retireAny reports whether there was a model to retire.
func (c *catalog) retireAny() bool {
	c.mu.Lock()
	m := c.leastNeeded()
	c.mu.Unlock()
	if m != nil {
		c.retire(m)
	}
	return m != nil
}

// leastNeeded prefers an idle model, and then the one that was used longest ago. The
// caller has the mutex.
func (c *catalog) leastNeeded() (least *instance) {
	for _, e := range c.entries {
		if m := e.current; m.isLoaded() && (least == nil || m.lessNeededThan(least)) {
			least = m
		}
	}
	return least
}

func (m *instance) lessNeededThan(other *instance) bool {
	if (m.users == 0) != (other.users == 0) {
		return m.users == 0
	}
	return m.lastUsed.Before(other.lastUsed)
}

// retire lets a model finish its answers. Later requests load it again.
func (c *catalog) retire(m *instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.entry.current != m {
		return
	}
	m.entry.current, m.idle = nil, make(chan struct{})
	if m.users == 0 {
		close(m.idle)
	}
	c.retired = append(c.retired, m)
}

func (c *catalog) unloadRetired(ctx context.Context) {
	c.mu.Lock()
	retired := c.retired
	c.retired = nil
	c.mu.Unlock()
	for _, m := range retired {
		select {
		case <-m.idle:
			c.unload(ctx, m)
		case <-ctx.Done():
			return
		}
	}
}

func (c *catalog) unload(ctx context.Context, m *instance) {
	m.unloaded.Store(true)
	if err := m.Close(ctx); err != nil {
		c.log.Printf("cannot unload %s: %v", m.entry.Names[0], err)
	} else {
		c.log.Printf("unloaded %s to make room", m.entry.Names[0])
	}
}
