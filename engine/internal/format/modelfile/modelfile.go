// Package modelfile holds what the readers of all model formats share: opening
// a file without blocking on it, and naming what failed downloads leave behind.
package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// Open opens a regular file and returns its size. It refuses pipes and devices,
// which may block for ever, and files that only stand in for a download.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s: not a regular file; name a file on disk", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	start := make([]byte, 64)
	n, err := file.ReadAt(start, 0)
	if err == nil || errors.Is(err, io.EOF) {
		err = standIn(start[:n])
	}
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, info.Size(), nil
}

// Files are the open files that hold a model's tensors.
type Files []*os.File

// Parts returns them in order.
func (f Files) Parts() []*os.File { return f }

// Close ends all access to the tensors' data.
func (f *Files) Close() (err error) {
	for _, file := range *f {
		err = errors.Join(err, file.Close())
	}
	*f = nil
	return err
}

// standIn recognises what people get in place of the file that they wanted.
func standIn(start []byte) error {
	text := bytes.ToLower(bytes.TrimLeft(start, "\ufeff \t\r\n"))
	begins := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	switch {
	case len(start) == 0:
		return errors.New("the file is empty; download it again")
	case begins("version https://git-lfs"):
		return errors.New(`this is a Git LFS pointer, not the file itself; run "git lfs pull" in its repository`)
	case begins("<!doctype html"), begins("<html"), begins("<?xml"):
		return errors.New("this is a web page (HTML), not a model file; download from the file's /resolve/ link, not its /blob/ page")
	}
	return nil
}
