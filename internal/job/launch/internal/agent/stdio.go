package agent

import (
	"cmp"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// stdio connects the ranks' standard files to the launcher. Rank 0 gets a
// terminal wherever the launcher has one, if the host can make one.
type stdio struct {
	plan           *protocol.Plan
	stdin          io.Reader
	stdout, stderr protocol.OutputWriter

	outputs   []*os.File // our ends
	terminals []*os.File
	copying   sync.WaitGroup
	finishing atomic.Bool
}

func newStdio(plan *protocol.Plan, session *protocol.Session) *stdio {
	s := &stdio{plan: plan, stdin: session.Stdin}
	s.stdout.Stream, s.stderr.Stream = session.Stdout, session.Stderr
	return s
}

// open returns a rank's stdin, stdout and stderr, for the caller to close.
func (s *stdio) open(rank int) ([]*os.File, error) {
	stdin, errIn := s.openInput(rank)
	stdout, errOut := s.openOutput(rank, 1, &s.stdout)
	stderr, errErr := stdout, error(nil)
	if !s.plan.OneOutput {
		stderr, errErr = s.openOutput(rank, 2, &s.stderr)
	}
	files := []*os.File{stdin, stdout, stderr}
	if err := cmp.Or(errIn, errOut, errErr); err != nil {
		closeAll(files)
		return nil, err
	}
	return files, nil
}

func (s *stdio) openInput(rank int) (theirs *os.File, err error) {
	if rank != 0 {
		return os.Open(os.DevNull)
	}
	ours, theirs := s.terminal(rank, 0)
	if ours == nil {
		if theirs, ours, err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	go func() {
		defer ours.Close()
		_, _ = io.Copy(ours, s.stdin) // a rank need not read its input
	}()
	return theirs, nil
}

func (s *stdio) openOutput(rank, fd int, to *protocol.OutputWriter) (theirs *os.File, err error) {
	ours, theirs := s.terminal(rank, fd)
	if ours == nil {
		if ours, theirs, err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	s.outputs = append(s.outputs, ours)
	s.copying.Go(func() {
		defer ours.Close()
		output := outputReader{ours, &s.finishing}
		to.Copy(rank, output)
		if s.plan.Healing != nil {
			// A rank that hands over after the connection has gone must not die of SIGPIPE.
			_, _ = io.Copy(io.Discard, output)
		}
	})
	return theirs, nil
}

// terminal returns nils where a pipe is to serve.
func (s *stdio) terminal(rank, fd int) (ours, theirs *os.File) {
	if rank != 0 || !s.plan.Terminal[fd] {
		return nil, nil
	}
	ours, theirs, err := openTerminal()
	if err != nil {
		return nil, nil
	}
	s.terminals = append(s.terminals, ours)
	resizeTerminal(ours, s.plan.Window)
	return ours, theirs
}

func (s *stdio) resize(window protocol.Window) {
	for _, terminal := range s.terminals {
		resizeTerminal(terminal, window)
	}
}

// drained returns a channel that is closed once all output has ended and been sent.
func (s *stdio) drained() <-chan struct{} {
	done := make(chan struct{})
	go func() {
		s.copying.Wait()
		close(done)
	}()
	return done
}

// finish sends what is left in the pipes, however slowly the launcher takes it.
// It does not wait long on an empty pipe, which a process that we may not kill
// could hold open for ever.
func (s *stdio) finish() {
	s.finishing.Store(true)
	for _, output := range s.outputs {
		_ = output.SetReadDeadline(time.Now().Add(lingerTime))
	}
	s.copying.Wait()
}

type outputReader struct {
	file      *os.File
	finishing *atomic.Bool
}

func (r outputReader) Read(p []byte) (int, error) {
	if r.finishing.Load() {
		_ = r.file.SetReadDeadline(time.Now().Add(lingerTime))
	}
	return r.file.Read(p)
}
