package safetensors

import "io"

// ReadDirectory lists the tensors of one file, and reads only its header.
func ReadDirectory(r io.ReaderAt, size int64) ([]Tensor, error) { return parse(r, size) }
