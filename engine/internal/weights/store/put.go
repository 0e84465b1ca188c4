package store

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
)

func draftPrefix() string {
	host, _ := os.Hostname() // without one, all such hosts count as one
	return fmt.Sprintf("draft-%016x-", xxhash.Sum64String(host))
}

// A draft is a file that has no name of its own yet.
type draft struct {
	root string
	file *os.File
	hash *xxhash.Digest
}

func (d draft) Write(p []byte) (int, error) {
	_, _ = d.hash.Write(p) // it cannot fail
	n, err := d.file.Write(p)
	return n, explain(d.root, err)
}

// Put stores what fill writes, under the name that accept gives for its
// checksum. The file appears whole or not at all. It is not synced: what a power
// cut tears fails its checksum.
func (f *Folder) Put(fill func(io.Writer) error, accept func(sum uint64) (name string, err error)) (err error) {
	d := draft{root: f.root, hash: xxhash.New()}
	if err = os.MkdirAll(f.dir, 0o700); err == nil {
		d.file, err = os.CreateTemp(f.dir, draftPrefix())
	}
	if err != nil {
		return explain(f.root, err)
	}
	defer func() {
		if err != nil {
			_, _ = d.file.Close(), os.Remove(d.file.Name()) // err is what matters
		}
	}()
	if err := fill(d); err != nil {
		return err
	}
	name, err := accept(d.hash.Sum64())
	if err != nil {
		return err
	}
	startWriteback(d.file)
	if err = d.file.Close(); err == nil {
		err = os.MkdirAll(filepath.Dir(f.Path(name)), 0o700)
	}
	if err == nil {
		err = os.Rename(d.file.Name(), f.Path(name))
	}
	if err == nil {
		f.markUsed(name)
	}
	return explain(f.root, err)
}
