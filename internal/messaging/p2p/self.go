package p2p

import "github.com/goclust/goclust/internal/messaging/frame"

// selfConn is a rank's connection to itself, so that a message to oneself
// follows the same rules as any other.
type selfConn struct {
	buf        [64 << 10]byte
	start, end int
}

func (c *selfConn) Write(bufs [][]byte) (int, error) {
	if c.end-c.start < frame.Block {
		c.start, c.end = 0, copy(c.buf[:], c.buf[c.start:c.end])
	}
	before := c.end
	for _, b := range bufs {
		c.end += copy(c.buf[c.end:], b)
	}
	return c.end - before, nil
}

func (c *selfConn) Peek(int) ([]byte, error) { return c.buf[c.start : c.end&^(frame.Block-1)], nil }

func (c *selfConn) Discard(n int) { c.start += n }

func (c *selfConn) Read(p []byte) (int, error) {
	arrived, _ := c.Peek(len(p))
	n := copy(p, arrived)
	c.start += n
	return n, nil
}

func (c *selfConn) Ready(write bool) bool { return write || c.end-c.start >= frame.Block }

func (c *selfConn) Watch(write bool) (fd int, events int16, ready bool) {
	return -1, 0, c.Ready(write)
}

func (c *selfConn) Close() error { return nil }
