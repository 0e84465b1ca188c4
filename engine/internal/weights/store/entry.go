package store

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/goclust/goclust/engine/internal/interval"
)

// A Range is a rectangle of weights.
type Range struct {
	Tensor     int // its place in the model's list
	Rows, Cols interval.Range
}

// An Entry is a file that holds a Range, row after row.
type Entry struct {
	Range
	Sum uint64 // XXH64 of the file
}

const entryFormat = "t%d_r%d-%d_c%d-%d_%016x"

// Name returns the file's name.
func (e Entry) Name() string {
	return fmt.Sprintf(entryFormat, e.Tensor, e.Rows.Lo, e.Rows.Hi, e.Cols.Lo, e.Cols.Hi, e.Sum)
}

func parseEntry(name string) (e Entry, ok bool) {
	_, err := fmt.Sscanf(name, entryFormat, &e.Tensor, &e.Rows.Lo, &e.Rows.Hi, &e.Cols.Lo, &e.Cols.Hi, &e.Sum)
	sound := min(e.Tensor, e.Rows.Lo, e.Cols.Lo) >= 0 && e.Rows.Lo < e.Rows.Hi && e.Cols.Lo < e.Cols.Hi
	return e, err == nil && sound && e.Name() == name
}

// Entries lists what the folder claims to hold. [Folder.Intact] checks a claim.
func (f *Folder) Entries() []Entry { return entriesIn(f.dir) }

// Entries is [Folder.Entries] for a folder that need not be open, or exist.
func Entries(root, id string) []Entry { return entriesIn(filepath.Join(root, version, id)) }

func entriesIn(dir string) (all []Entry) {
	files, _ := os.ReadDir(dir) // what cannot be listed is fetched again
	for _, file := range files {
		if e, ok := parseEntry(file.Name()); ok {
			all = append(all, e)
		}
	}
	return all
}
