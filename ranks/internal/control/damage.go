package control

import (
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
)

var errDamaged = errors.New("is cut off, as an encrypted record was damaged or changed on its way; check the network to its host")

// checkedConn notes a TLS record that failed its check at either end. yamux tells
// only that its session is over.
type checkedConn struct {
	net.Conn
	damaged atomic.Bool
}

func (c *checkedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	_, badHeader := errors.AsType[tls.RecordHeaderError](err)
	// crypto/tls has no other type for an alert that it sent or got.
	if op, ok := errors.AsType[*net.OpError](err); badHeader || ok && (op.Op == "local error" || op.Op == "remote error") {
		c.damaged.Store(true)
	}
	return n, err
}
