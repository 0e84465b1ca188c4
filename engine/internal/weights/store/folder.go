package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// nameFile holds the model's name, for people.
const nameFile = "name"

// A Folder is one model's part of the cache, which nothing prunes while it is
// open. It is safe for concurrent use.
type Folder struct {
	root, dir string
	lock      *os.File

	mu      sync.RWMutex
	reading map[string]*os.File
	stamps  map[string]Stamp // of files, from when their checksums were known
}

// Open opens the folder of the model with an ID under root, or makes it.
func Open(ctx context.Context, root, id, name string) (*Folder, error) {
	f := &Folder{root: root, dir: filepath.Join(root, version, id), reading: map[string]*os.File{}, stamps: map[string]Stamp{}}
	err := os.MkdirAll(filepath.Dir(f.dir), 0o700)
	if err != nil {
		return nil, explain(root, err)
	}
	f.sweep()
	if f.lock, err = lockShared(ctx, f.dir); err != nil {
		return nil, explain(root, err)
	}
	if !f.Intact(nameFile, xxhash.Sum64String(name), make([]byte, 512)) {
		err = f.Put(func(w io.Writer) error {
			_, err := io.WriteString(w, name)
			return err
		}, func(uint64) (string, error) { return nameFile, nil })
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// sweep removes the drafts of killed processes. It keeps to those of this host,
// since locks may not reach the others.
func (f *Folder) sweep() {
	lock, _ := tryLock(f.dir, disk.Alone) // Open reports what is wrong with it
	if lock == nil {
		return
	}
	defer lock.Close()
	files, _ := os.ReadDir(f.dir)
	own := draftPrefix()
	for _, file := range files {
		if strings.HasPrefix(file.Name(), own) {
			_ = os.Remove(f.Path(file.Name())) // pruning will report it
		}
	}
}

// Path returns the path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.dir, name) }

// Intact reads a file through buf, and reports whether it has the checksum. The
// file counts as used now.
func (f *Folder) Intact(name string, sum uint64, buf []byte) bool {
	f.markUsed(name)
	return f.hasSum(name, sum, buf)
}

// StillIntact is Intact for a file that has passed it, or was Put. It reads only
// one that something has happened to since.
func (f *Folder) StillIntact(name string, sum uint64, buf []byte) bool {
	f.mu.RLock()
	then := f.stamps[name]
	f.mu.RUnlock()
	return then != Stamp{} && f.Stamp(name) == then || f.hasSum(name, sum, buf)
}

func (f *Folder) hasSum(name string, sum uint64, buf []byte) bool {
	file, err := os.Open(f.Path(name))
	if err != nil {
		return false
	}
	defer file.Close()
	got, err := Sum(file, buf)
	return err == nil && got == sum
}

// A Stamp changes whenever its file does. It is zero for one that is gone.
type Stamp struct {
	inode                   uint64
	size, modified, changed int64
}

// Stamp returns that of a file in the folder.
func (f *Folder) Stamp(name string) Stamp {
	var stat unix.Stat_t
	if unix.Stat(f.Path(name), &stat) != nil {
		return Stamp{}
	}
	return Stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// markUsed also gives the file an exact time, which no write would leave as it
// is, however coarse the kernel's clock.
func (f *Folder) markUsed(name string) {
	touch(f.Path(name))
	stamp := f.Stamp(name)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stamps[name] = stamp
}

// touch keeps a file from being pruned as old.
func touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// Sum returns the checksum of all that r gives, which it reads through buf.
func Sum(r io.Reader, buf []byte) (uint64, error) {
	hash := xxhash.New()
	_, err := io.CopyBuffer(hash, struct{ io.Reader }{r}, buf) // a WriterTo would not use buf
	return hash.Sum64(), err
}

// maxOpen keeps a share of thousands of files within any limit on descriptors.
const maxOpen = 64

// ReadAt fills p from a file of the folder.
func (f *Folder) ReadAt(name string, p []byte, offset int64) error {
	f.mu.RLock()
	_, err := f.reading[name].ReadAt(p, offset) // an error if it is not open
	f.mu.RUnlock()
	if err == nil {
		return nil
	}
	// On NFS, a file also needs opening again once another host has replaced it.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reading == nil {
		return os.ErrClosed
	}
	if len(f.reading) == maxOpen || f.reading[name] != nil {
		f.closeFiles()
	}
	file, err := os.Open(f.Path(name))
	if err == nil {
		f.reading[name] = file
		_, err = file.ReadAt(p, offset)
	}
	if err != nil {
		return fmt.Errorf("the cache %s changed while in use: %w", f.root, err)
	}
	return nil
}

// Forget makes ReadAt open its files again, since they may have been replaced.
func (f *Folder) Forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeFiles()
}

func (f *Folder) closeFiles() {
	for _, file := range f.reading {
		_ = file.Close() // it was only read
	}
	clear(f.reading)
}

// Close lets the folder be pruned.
func (f *Folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeFiles()
	f.reading = nil
	return f.lock.Close()
}
