// Package gguf reads the metadata and tensor directory of GGUF files, versions
// 2 and 3, whole or split in parts. It trusts nothing in a file: every count
// and offset is checked against the file's size and against fixed limits.
package gguf

import (
	"errors"
	"fmt"
	"io"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// File is an open GGUF file, or all the parts of a split one.
type File struct {
	modelfile.Files // the metadata stays readable once they are closed

	Path    string   // as given to Open
	Tensors []Tensor // in the file's order; none if it holds only a vocabulary

	metadata    map[string]any
	metadataEnd int64 // in the first part
}

// Tensor is an entry of the tensor directory.
type Tensor struct {
	Name  string
	Type  dtype.Type
	Shape []int             // the length of a row comes first
	Data  *io.SectionReader // nil if Type is not supported, since its size is then unknown
}

// Open reads the header of the file at path. If that is any part of a split
// file, it opens them all.
func Open(path string) (*File, error) {
	named, err := openPart(path)
	if err != nil {
		return nil, err
	}
	if !named.isSplit() {
		return named, nil
	}
	defer named.Close()
	return openSplit(named)
}

// Preamble returns the start of the first part, up to the end of the metadata.
func (f *File) Preamble() *io.SectionReader { return io.NewSectionReader(f.Files[0], 0, f.metadataEnd) }

// OpenPreamble reads a file that holds what [File.Preamble] gave. The result
// has all the metadata and no tensors.
func OpenPreamble(path string) (*File, error) {
	file, size, err := modelfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	d := newDecoder(file, size)
	f, _ := d.preamble()
	if d.err != nil {
		return nil, fmt.Errorf("%s: %w", path, d.err)
	}
	f.Path = path
	return f, nil
}

func openPart(path string) (*File, error) {
	file, size, err := modelfile.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := parse(file, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	f.Path, f.Files = path, modelfile.Files{file}
	return f, nil
}
