package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/goclust/goclust/internal/job/launch/internal/console"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/awake"
)

// linePatience is how long one rank's open line may hide another's diagnostics.
const linePatience = 2 * time.Second

// stdio is the launcher's end of the ranks' standard files.
type stdio struct {
	files                [3]*os.File // nil for one that is no file
	terminal             [3]bool
	stdout, stderr       output           // for the ranks
	results, diagnostics *console.Console // where those two end up, which may be one
	broken               atomic.Bool      // something has been sent on failed
	failed               chan error       // of writing output, or reading input
	abandoned            chan struct{}    // closed to give up on output that nobody reads
	grabbed              atomic.Bool      // the terminal delivers keys, not lines
	replay               *replay          // nil unless rank 0 may be started again
}

// abandonable lets an interrupted launcher exit though its output is stuck in a
// full pipe. The stuck write is left behind, as nothing can cancel it.
type abandonable struct {
	out       io.Writer
	abandoned <-chan struct{}
}

func (w abandonable) Write(p []byte) (int, error) {
	written := make(chan error, 1)
	data := bytes.Clone(p)
	go func() {
		_, err := w.out.Write(data)
		written <- err
	}()
	select {
	case err := <-written:
		return len(p), err
	case <-w.abandoned:
		return 0, errors.New("nothing is reading it")
	}
}

// newStdio also describes the files in plan.
func newStdio(job Job, plan *protocol.Plan) *stdio {
	s := &stdio{failed: make(chan error, 3), abandoned: make(chan struct{})}
	s.files[0] = job.Stdin
	s.files[1], _ = job.Stdout.(*os.File)
	s.files[2], _ = job.Stderr.(*os.File)
	for i, f := range s.files {
		s.terminal[i] = f != nil && term.IsTerminal(int(f.Fd()))
	}
	infoOut, errOut := s.files[1].Stat()
	infoErr, errErr := s.files[2].Stat()
	plan.OneOutput = errOut == nil && errErr == nil && os.SameFile(infoOut, infoErr)
	plan.Terminal, plan.Window = s.terminal, s.window()

	opts := console.Options{Tag: job.Tag, Patience: linePatience, OnError: func(err error) {
		s.fail(fmt.Errorf("cannot pass on the ranks' output: %w", err))
	}}
	s.diagnostics = console.New(abandonable{job.Stderr, s.abandoned}, opts)
	s.results = s.diagnostics
	if !plan.OneOutput {
		if !s.terminal[1] {
			opts.Patience = 0
		}
		s.results = console.New(abandonable{job.Stdout, s.abandoned}, opts)
	}
	s.stdout, s.stderr = s.results, s.diagnostics
	return s
}

// abandonAfter gives up on output once ctx has been done for delay and then for
// as long as more says, unless stopped.
func (s *stdio) abandonAfter(ctx context.Context, delay time.Duration, more func() time.Duration) (stop func()) {
	stopped := make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		for ; delay > 0; delay = more() {
			select {
			case <-awake.After(delay):
			case <-stopped:
				return
			}
		}
		close(s.abandoned)
	})
	return func() {
		unregister()
		close(stopped)
	}
}

// fail never blocks, since the first few failures are enough to end the job.
func (s *stdio) fail(err error) {
	s.broken.Store(true)
	select {
	case s.failed <- err:
	default:
	}
}

func (s *stdio) window() protocol.Window {
	for i, f := range s.files {
		if s.terminal[i] {
			if columns, rows, err := term.GetSize(int(f.Fd())); err == nil {
				return protocol.Window{Rows: rows, Columns: columns}
			}
		}
	}
	return protocol.Window{}
}

func (s *stdio) notice(format string, args ...any) {
	s.diagnostics.Write(console.Launcher, fmt.Appendf(nil, "goclust: "+format+"\n", args...))
}

// flush writes the last of the output, and reports whether any was lost.
func (s *stdio) flush(messageFollows bool) error {
	s.results.Flush(false)
	s.diagnostics.Flush(messageFollows)
	select {
	case err := <-s.failed:
		return err
	default:
		return nil
	}
}

// feed copies stdin to rank 0, until either ends or ctx is done.
func (s *stdio) feed(ctx context.Context, rank0 io.WriteCloser) {
	defer rank0.Close()
	if s.files[0] == nil {
		return
	}
	wake, alarm, err := os.Pipe()
	if err != nil {
		s.fail(fmt.Errorf("cannot pass stdin on: %w", err))
		return
	}
	defer wake.Close()
	defer alarm.Close()
	defer context.AfterFunc(ctx, func() { alarm.Close() })()

	earlier, err := s.replay.rewind()
	if err != nil {
		s.fail(fmt.Errorf("cannot pass stdin on: %w", err))
		return
	}
	if _, err := rank0.Write(earlier); err != nil {
		return
	}
	const ctrlD = 4
	buf := make([]byte, 64<<10)
	for s.awaitInput(ctx, wake) {
		n, err := s.files[0].Read(buf)
		switch {
		case errors.Is(err, unix.EAGAIN):
			continue
		case s.terminal[0] && (n > 0 && buf[n-1] != '\n' && !s.grabbed.Load() || errors.Is(err, io.EOF)):
			// Only Ctrl-D ends a terminal's read short of a line's end. Rank 0 has
			// a terminal too, so repeat it there. More input may follow.
			buf, n = append(buf[:n], ctrlD)[:len(buf)], n+1
		case err != nil:
			// Hang-ups and nohup's write-only stdin are ends of input like any other.
			if !errors.Is(err, io.EOF) && !s.terminal[0] && !errors.Is(err, unix.EBADF) {
				s.fail(fmt.Errorf("cannot pass stdin on: %w", err))
			}
			return
		}
		s.replay.record(buf[:n])
		if _, err := rank0.Write(buf[:n]); err != nil {
			return
		}
	}
}

// awaitInput waits until stdin can be read without blocking, so that no read is
// left to steal input after the job. It returns false once ctx is done.
func (s *stdio) awaitInput(ctx context.Context, wake *os.File) bool {
	stdin := int(s.files[0].Fd())
	fds := []unix.PollFd{{Fd: int32(stdin), Events: unix.POLLIN}, {Fd: int32(wake.Fd()), Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(fds, -1)
		if ctx.Err() != nil {
			return false
		}
		if errors.Is(err, unix.EINTR) {
			continue
		}
		// To read the terminal from the background would get us stopped.
		if group, err := unix.IoctlGetInt(stdin, unix.TIOCGPGRP); err != nil || group == 0 || group == unix.Getpgrp() {
			return true
		}
		_, _ = unix.Poll(fds[1:], 200)
	}
}

// output takes one stream of every rank.
type output interface {
	Write(rank int, data []byte)
	Leave(rank int)
}
