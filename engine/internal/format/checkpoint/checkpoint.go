// Package checkpoint gives one view of a model's files, whether they are GGUF
// or a Hugging Face folder. Open refuses what the engine would compute wrongly,
// and holds the declared sizes to the tensors that are really there.
package checkpoint

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Checkpoint is an open model. Its methods and its tensors' ReadAt are safe to
// call from many goroutines.
type Checkpoint struct {
	Params Params

	path    string // of the GGUF file or the folder
	files   io.Closer
	tensors []Tensor
	byName  map[string]Tensor
}

// Tensor is a matrix of weights, stored row after row. A vector has one row.
type Tensor struct {
	Name       string // as in GGUF, whatever the format
	Type       dtype.Type
	Rows, Cols int
	Data       *io.SectionReader
}

// Open reads the headers of a GGUF file, or of a Hugging Face folder. Any part
// of a split file stands for the whole, and so does a folder's safetensors or
// JSON file.
func Open(path string) (*Checkpoint, error) {
	if dir, ok := folderOf(path); ok {
		return openFolder(dir)
	}
	return openGGUF(path)
}

// folderOf returns the Hugging Face folder that path names, if it names one.
func folderOf(path string) (string, bool) {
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
func (c *Checkpoint) Close() error { return c.files.Close() }

// Has reports whether the model has the tensor. One with tied embeddings has
// no output.weight, and uses token_embd.weight in its place.
func (c *Checkpoint) Has(name string) bool {
	_, ok := c.byName[name]
	return ok
}

// Tensor returns the tensor that GGUF calls name, if it has the given shape.
func (c *Checkpoint) Tensor(name string, rows, cols int) (Tensor, error) {
	t, ok := c.byName[name]
	if !ok {
		return Tensor{}, fmt.Errorf("%s: the model has no tensor %s", c.path, name)
	}
	if t.Rows != rows || t.Cols != cols {
		return Tensor{}, fmt.Errorf("%s: tensor %s is %d by %d, not %d by %d", c.path, name, t.Rows, t.Cols, rows, cols)
	}
	return t.rewound(), nil
}

// Tensors returns all the weights, in the order in which a token meets them.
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
