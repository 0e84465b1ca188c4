//go:build !linux

package testbed

import (
	"context"
	"errors"
	"net"
)

// Dial needs Linux, as New does.
func (b *Bed) Dial(context.Context, string, string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}
