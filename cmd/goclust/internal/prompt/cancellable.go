package prompt

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A cancellable reads a file only when that will not block.
type cancellable struct {
	ctx  context.Context
	file *os.File
}

func (r cancellable) Read(buf []byte) (int, error) {
	const milliseconds = 100
	for r.ctx.Err() == nil {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(r.file.Fd()), Events: unix.POLLIN}}, milliseconds)
		if ready > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return r.file.Read(buf)
		}
	}
	return 0, context.Cause(r.ctx)
}
