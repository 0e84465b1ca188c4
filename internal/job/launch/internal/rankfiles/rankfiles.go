// Package rankfiles keeps the stdout and stderr of each rank in a file of its own.
package rankfiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/goclust/goclust/internal/sys/cure"
)

// maxOpen files of one stream are open at a time, however many ranks there are.
const maxOpen = 16

// ourNames are those of [Stream.path] and [RestartDir].
var ourNames = regexp.MustCompile(`^(rank-\d+\.(out|err)|restart-\d+)$`)

// Folder holds the files of one start of a job.
type Folder struct {
	Stdout, Stderr *Stream
}

// RestartDir is the folder for a job's nth restart, where 0 is its first start.
func RestartDir(dir string, n int) string {
	if n == 0 {
		return dir
	}
	return filepath.Join(dir, fmt.Sprint("restart-", n))
}

// Create makes the files of size ranks, so that what is wrong with dir is known before
// any rank starts. It refuses a folder that holds the files of another job.
func Create(dir string, size int) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, unusable(err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unusable(err)
	}
	for _, entry := range entries {
		if ourNames.MatchString(entry.Name()) {
			return nil, taken(filepath.Join(dir, entry.Name()))
		}
	}
	f := &Folder{newStream(dir, "out"), newStream(dir, "err")}
	for range size {
		if err = f.Stdout.addRank(); err == nil {
			err = f.Stderr.addRank()
		}
		if err != nil {
			f.RemoveIfEmpty()
			return nil, err
		}
	}
	return f, nil
}

func unusable(err error) error {
	return cure.Add(fmt.Errorf("cannot keep the ranks' output: %w", err), "give --output-dir a folder that has room, and that you may write to")
}

func taken(path string) error {
	return cure.Add(fmt.Errorf("%s is the output of another job", path), "move that away, or give --output-dir another folder")
}

// Close returns the first failure of any write.
func (f *Folder) Close() error { return cmp.Or(f.Stdout.close(), f.Stderr.close()) }

// RemoveIfEmpty frees the folder for another job, unless a rank has written anything.
func (f *Folder) RemoveIfEmpty() {
	if f.Stdout.written || f.Stderr.written {
		return
	}
	for _, s := range []*Stream{f.Stdout, f.Stderr} {
		for rank := range s.ranks {
			_ = os.Remove(s.path(rank)) // the next job names a file that is left
		}
	}
}

// Stream is the stdout, or the stderr, of all ranks. It is safe for use by many goroutines.
type Stream struct {
	dir, suffix string
	ranks       int

	mu      sync.Mutex
	open    map[int]*os.File
	written bool
	err     error
}

func newStream(dir, suffix string) *Stream {
	return &Stream{dir: dir, suffix: suffix, open: make(map[int]*os.File)}
}

func (s *Stream) path(rank int) string {
	return filepath.Join(s.dir, fmt.Sprintf("rank-%d.%s", rank, s.suffix))
}

func (s *Stream) addRank() error {
	file, err := os.OpenFile(s.path(s.ranks), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return taken(s.path(s.ranks))
	}
	if err == nil {
		s.ranks++
		err = file.Close()
	}
	if err != nil {
		return unusable(err)
	}
	return nil
}

// Write appends to a rank's file with no buffer, so that a crash loses nothing. It
// returns the stream's first failure, and still tries to keep what comes after one.
func (s *Stream) Write(rank int, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = true
	file, err := s.fileOf(rank)
	if err == nil {
		_, err = file.Write(data)
	}
	s.note(err)
	return s.err
}

func (s *Stream) fileOf(rank int) (*os.File, error) {
	if file := s.open[rank]; file != nil {
		return file, nil
	}
	for other := range s.open {
		if len(s.open) < maxOpen {
			break
		}
		s.closeRank(other)
	}
	file, err := os.OpenFile(s.path(rank), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		s.open[rank] = file
	}
	return file, err
}

// closeRank is where a network's file system reports a full disk.
func (s *Stream) closeRank(rank int) {
	s.note(s.open[rank].Close())
	delete(s.open, rank)
}

func (s *Stream) note(err error) {
	if err != nil && s.err == nil {
		s.err = unusable(err)
	}
}

func (s *Stream) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for rank := range s.open {
		s.closeRank(rank)
	}
	return s.err
}
