// Package checkpoint gives one view of a model's files, whether they are GGUF
// or a Hugging Face folder. It knows no families: package models reads the
// settings, and claims the tensors.
package checkpoint

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/gguf"
)

// Checkpoint is an open model. Its methods and its tensors' ReadAt are safe to
// call from many goroutines.
type Checkpoint struct {
	Name string
	Path string // of the GGUF file or the folder
	// Architecture is what GGUF calls the family. Package models sets it.
	Architecture string
	// Open sets one of these.
	GGUF   *gguf.File
	Config Config

	unclaimed map[string]stored // by the file's names
	files     io.Closer
	headFiles io.Closer // or nil, if a head has none of its own
	stripes   *stripes  // or nil, if nothing is transposed
	tensors   []Tensor
	byName    map[string]Tensor
}

// Tensor is a matrix of weights, stored row after row. A vector has one row.
type Tensor struct {
	Name       string // as in GGUF, whatever the format
	Type       dtype.Type
	Rows, Cols int
	Data       *io.SectionReader
	Scale      float32 // of all its weights, unless 0
}

// Open reads the headers of a GGUF file, or of a Hugging Face folder. Any part
// of a split file stands for the whole, and so does a folder's safetensors or
// JSON file.
func Open(path string) (*Checkpoint, error) {
	if dir, ok := FolderOf(path); ok {
		return openFolder(dir)
	}
	return openGGUF(path)
}

// FolderOf returns the Hugging Face folder that path names, if it names one.
func FolderOf(path string) (string, bool) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", false
	case info.IsDir():
		return path, true
	}
	return filepath.Dir(path), strings.HasSuffix(path, ".safetensors") || strings.HasSuffix(path, ".json")
}

// Close ends all access to the tensors' data.
func (c *Checkpoint) Close() error {
	if c.headFiles != nil {
		_ = c.headFiles.Close() // they were only read
	}
	return c.files.Close()
}

// Has reports whether a tensor has been claimed.
func (c *Checkpoint) Has(name string) bool {
	_, ok := c.byName[name]
	return ok
}

// Tensor returns the tensor that GGUF calls name, if it has the given shape.
func (c *Checkpoint) Tensor(name string, rows, cols int) (Tensor, error) {
	t, ok := c.byName[name]
	if !ok {
		return Tensor{}, fmt.Errorf("%s: the model has no tensor %s", c.Path, name)
	}
	if t.Rows != rows || t.Cols != cols {
		return Tensor{}, fmt.Errorf("%s: tensor %s is %d by %d, not %d by %d", c.Path, name, t.Rows, t.Cols, rows, cols)
	}
	return t.rewound(), nil
}

// Tensors returns all the weights, in the order of their claims.
func (c *Checkpoint) Tensors() []Tensor {
	all := make([]Tensor, len(c.tensors))
	for i, t := range c.tensors {
		all[i] = t.rewound()
	}
	return all
}

// rewound gives each caller a read position of its own.
func (t Tensor) rewound() Tensor {
	t.Data = io.NewSectionReader(t.Data.Outer())
	return t
}
