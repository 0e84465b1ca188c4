package control

import "net"

// AdmitNewcomer serves a connection that opens with TLS, until the other end
// hangs up or the Client is closed.
func (c *Client) AdmitNewcomer(conn net.Conn) { c.hub.admit(conn, 0) }

func (c *Client) hearOfNewcomers(n Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n.Kind == waiting {
		c.guests = n.Size > 0
	} else {
		c.completed = n.Group
	}
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// NewcomerWaits reports whether one does. If not, ask again once changed is closed.
func (c *Client) NewcomerWaits() (waits bool, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.guests, c.nextChange()
}

// Arrived reports whether all whom a Grow let in can be dialled, or are gone. If
// not, ask again once changed is closed.
func (c *Client) Arrived(grow uint64) (arrived bool, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.completed == grow, c.nextChange()
}

func (c *Client) nextChange() <-chan struct{} {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}
