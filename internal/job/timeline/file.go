package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/sys/cure"
)

// file is where a trace goes. A regular one is replaced whole, so that a reader never
// finds half a trace.
type file struct {
	name   string   // as the user gave it
	path   string   // of a regular file, which no change of folder affects
	stream *os.File // any other, which is written once
	mode   fs.FileMode
}

func createFile(name string) (*file, error) {
	f := &file{name: name}
	if info, err := os.Stat(name); err == nil {
		// Opened anew, it would have an offset of its own, and other output would overwrite the trace.
		if f.stream = standardOutput(info); f.stream != nil {
			return f, nil
		}
		if info.Mode()&fs.ModeNamedPipe != 0 {
			probe, err := awaitReader(name)
			if errors.Is(err, syscall.ENXIO) {
				return nil, cure.Add(fmt.Errorf("cannot write the trace to %s: nothing reads that pipe", name), "start its reader first")
			}
			if err != nil {
				return nil, f.explain(err)
			}
			defer probe.Close()
		}
	}
	opened, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, f.explain(err)
	}
	info, err := opened.Stat()
	if err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(name, "/dev/std") || strings.HasPrefix(name, "/dev/fd/")) {
		f.stream = opened
		return f, nil
	}
	opened.Close()
	if err == nil {
		f.mode = info.Mode().Perm()
		f.path, err = filepath.EvalSymlinks(name)
	}
	if err == nil {
		f.path, err = filepath.Abs(f.path)
	}
	return f, f.explain(err)
}

// standardOutput returns stdout or stderr if it is that file, and else nil.
func standardOutput(info fs.FileInfo) *os.File {
	for _, out := range []*os.File{os.Stdout, os.Stderr} {
		if its, err := out.Stat(); err == nil && os.SameFile(info, its) {
			return out
		}
	}
	return nil
}

// readerTime is how long a pipe may lack a reader, which a script may have only just started.
var readerTime = 2 * time.Second

// awaitReader opens a named pipe, for which a plain open would wait for ever.
func awaitReader(name string) (*os.File, error) {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		pipe, err := os.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.ENXIO) || time.Since(start) > readerTime {
			return pipe, err
		}
	}
}

func (f *file) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path may be the temporary one
	}
	return cure.Add(fmt.Errorf("cannot write the trace to %s: %w", f.name, err),
		"give --%s (%s) a file in a folder that you can write to", jobenv.Flag(jobenv.Trace), jobenv.Trace)
}

// draft is a write that another will replace.
func (f *file) draft(content func(io.Writer) error) error {
	if f.stream != nil {
		return nil
	}
	return f.write(content)
}

func (f *file) write(content func(io.Writer) error) error {
	if f.stream != nil {
		return f.explain(content(f.stream))
	}
	return f.explain(f.replace(content))
}

func (f *file) replace(content func(io.Writer) error) error {
	next, err := os.CreateTemp(filepath.Dir(f.path), ".goclust-trace-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_ = next.Chmod(f.mode) // some file systems have no modes
	if err := cmp.Or(content(next), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), f.path)
}

func (f *file) close() error {
	if f.stream == nil || f.stream == os.Stdout || f.stream == os.Stderr {
		return nil
	}
	return f.explain(f.stream.Close())
}
