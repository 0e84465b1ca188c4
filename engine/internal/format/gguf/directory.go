package gguf

import "io"

// ReadDirectory lists the tensors of one file or part, and reads little beyond its header.
func ReadDirectory(r io.ReaderAt, size int64) ([]Tensor, error) {
	f, err := parse(r, size)
	if err != nil {
		return nil, err
	}
	return f.Tensors, nil
}
