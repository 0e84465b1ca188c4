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
	if f.stream == nil {
		return nil
	}
	return f.explain(f.stream.Close())
}
