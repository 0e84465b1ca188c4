package hostfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	lookEvery = 200 * time.Millisecond
	// quietLooks is how often a file must look the same before it is believed. That
	// outlasts an editor's save, and a script that adds one line at a time.
	quietLooks = 3
	// writerLooks is how long a file may be open for writing before that is reported.
	writerLooks = 50
)

var (
	errWriter   = errors.New("a program has it open for writing; it is read once that has closed it")
	errNotPlain = errors.New("not a plain file, so it cannot be read again")
)

// Rereadable reports whether [Watch] can follow the file, which a pipe does not allow.
func Rereadable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Watch calls changed with what [Read] would return, at first and after each edit,
// until ctx ends. It never passes on a file that is still being written. A value on
// now has it call changed at once, edited or not, with asked set.
func Watch(ctx context.Context, path string, now <-chan struct{}, changed func(list List, asked bool, err error)) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var edits edits
	for {
		asked := false
		select {
		case <-ticker.C:
		case <-now:
			asked = true
		case <-ctx.Done():
			return
		}
		if seen := lookAt(path, edits.last); edits.settled(seen, asked) {
			list, err := parseFile(path, seen.data, seen.err)
			changed(list, asked, err)
		}
	}
}

// look is a file's contents at one moment, or why they cannot be had.
type look struct {
	data []byte
	err  error
}

func (l look) equal(other look) bool {
	return bytes.Equal(l.data, other.data) && fmt.Sprint(l.err) == fmt.Sprint(other.err)
}

func lookAt(path string, last look) look {
	// Without O_NONBLOCK, a named pipe would hold the open up for ever.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return look{err: err}
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		return look{err: errNotPlain}
	}
	read := func() look {
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return look{err: err}
		}
		data, err := readAll(f)
		return look{data, err}
	}
	// Writers are shut out only after a change, since one that will not wait then fails.
	if seen := read(); len(seen.data) > 0 && seen.equal(last) {
		return seen
	}
	if !shutOutWriters(f) {
		return look{err: errWriter}
	}
	return read()
}

// edits decides which looks at a file are worth passing on.
type edits struct {
	last    look
	repeats int
	told    *look
}

func (e *edits) settled(seen look, asked bool) bool {
	if !seen.equal(e.last) {
		e.last, e.repeats = seen, 0
	}
	e.repeats = min(e.repeats+1, writerLooks)
	needed := quietLooks
	if errors.Is(seen.err, errWriter) {
		needed = writerLooks
	}
	if !asked && (e.repeats < needed || e.told != nil && seen.equal(*e.told)) {
		return false
	}
	e.told = &seen
	return true
}
