package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// preambleName stands for the start of a GGUF file among the text files.
const preambleName = "metadata.gguf"

// WeightFiles returns the open files that hold the tensors.
func (c *Checkpoint) WeightFiles() []*os.File {
	type opened interface{ Parts() []*os.File }
	if c.headFiles == nil {
		return c.files.(opened).Parts()
	}
	return slices.Concat(c.files.(opened).Parts(), c.headFiles.(opened).Parts())
}

// TextFiles calls visit with each file that the tokenizer and the chat template
// are made from, always in the same order.
func (c *Checkpoint) TextFiles(visit func(name string, content *io.SectionReader) error) error {
	if f, ok := c.files.(*gguf.File); ok {
		return visit(preambleName, f.Preamble())
	}
	for _, name := range tokenizer.FolderFiles(tokenizer.InFolder(c.Path)) {
		if err := visitFile(c.Path, name, visit); err != nil {
			return err
		}
	}
	return nil
}

// visitFile skips a file that is absent.
func visitFile(dir, name string, visit func(string, *io.SectionReader) error) error {
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file; download it again", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return visit(name, io.NewSectionReader(file, 0, info.Size()))
}

// WithTensors returns the same model, read through other tensors. Closing either
// closes both.
func (c *Checkpoint) WithTensors(tensors []Tensor) *Checkpoint {
	other := *c
	other.tensors, other.byName = tensors, make(map[string]Tensor, len(tensors))
	for _, t := range tensors {
		other.byName[t.Name] = t
	}
	return &other
}

// Assemble makes the Checkpoint of a model whose files are on another host. It
// has a tokenizer if textDir is a folder with copies of the model's TextFiles.
func Assemble(name string, tensors []Tensor, textDir string) (*Checkpoint, error) {
	c := (&Checkpoint{Name: name, Path: name, files: io.NopCloser(nil)}).WithTensors(tensors)
	if textDir == "" {
		return c, nil
	}
	c.Path = textDir
	preamble := filepath.Join(textDir, preambleName)
	if _, err := os.Stat(preamble); err != nil {
		return c, nil
	}
	f, err := gguf.OpenPreamble(preamble)
	if err != nil {
		return nil, err
	}
	c.files = f
	return c, nil
}
