package outage

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	// RedialPause is how soon the end of an outage is noticed.
	RedialPause = 200 * time.Millisecond
	// dialTime ends a try before a rank's dial would turn to the launcher's relay.
	dialTime = 2 * time.Second
)

// Redial starts a new dial again and again, since TCP backs off within each, until
// the far host answers or ctx ends. An answer without a connection was a refusal.
func Redial(ctx context.Context, dial func(context.Context) (net.Conn, error)) (conn net.Conn, answered bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var tries sync.WaitGroup
	var first sync.Once
	for ctx.Err() == nil {
		tries.Go(func() {
			try, end := context.WithTimeout(ctx, dialTime)
			defer end()
			opened, err := dial(try)
			if err != nil && !errors.Is(err, syscall.ECONNREFUSED) {
				return
			}
			first.Do(func() { conn, opened, answered = opened, nil, true })
			cancel()
			if opened != nil {
				opened.Close()
			}
		})
		select {
		case <-time.After(RedialPause):
		case <-ctx.Done():
		}
	}
	tries.Wait()
	return conn, answered
}

// Reaches is Redial for a caller that has no use for the connection.
func Reaches(ctx context.Context, dial func(context.Context) (net.Conn, error)) bool {
	conn, answered := Redial(ctx, dial)
	if conn != nil {
		conn.Close()
	}
	return answered
}
