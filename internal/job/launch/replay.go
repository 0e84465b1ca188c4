package launch

import (
	"io"
	"os"
	"sync/atomic"
)

const maxReplay = 4 << 20

// replay gives a new rank 0 the input that the last one was sent. A nil replay does nothing.
type replay struct {
	file  *os.File // stdin, if it can be read again from start
	start int64

	data     []byte // belongs to the one feed that runs
	overflow atomic.Bool
}

func newReplay(stdin *os.File) *replay {
	if info, err := stdin.Stat(); err == nil && info.Mode().IsRegular() {
		if start, err := stdin.Seek(0, io.SeekCurrent); err == nil {
			return &replay{file: stdin, start: start}
		}
	}
	return new(replay)
}

func (r *replay) record(p []byte) {
	switch {
	case r == nil || r.file != nil || r.overflow.Load():
	case len(r.data)+len(p) > maxReplay:
		r.data = nil
		r.overflow.Store(true)
	default:
		r.data = append(r.data, p...)
	}
}

// rewind returns what must be sent before stdin is read on.
func (r *replay) rewind() ([]byte, error) {
	switch {
	case r == nil:
		return nil, nil
	case r.file != nil:
		_, err := r.file.Seek(r.start, io.SeekStart)
		return nil, err
	}
	return r.data, nil
}
