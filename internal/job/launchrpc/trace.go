package launchrpc

import (
	"context"
	"net"
	"strings"
)

// NotTracing is the Failure of a launcher that collects no trace.
const NotTracing = "the launcher collects no trace"

// Trace returns a stream to the launcher's collector, or nil if it has none, as on a
// nil Client. ctx bounds only the opening.
func (c *Client) Trace(ctx context.Context) (net.Conn, error) {
	if c == nil {
		return nil, nil
	}
	conn, err := c.open(ctx, Request{Trace: true})
	if err != nil && strings.HasSuffix(err.Error(), NotTracing) {
		return nil, nil
	}
	return conn, err
}
