// Package safetensors reads the tensor directory of safetensors files, alone
// or as the shards of a Hugging Face folder. It trusts nothing in a file: every
// shape and offset is checked against the file's size and against fixed limits.
package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

const (
	maxHeaderBytes = 32 << 20
	maxEntryBytes  = 4 << 10 // of one tensor's description
	maxTensors     = 1 << 17
	maxDimensions  = 8
	maxWeights     = 1 << 40 // of one tensor
	maxOffset      = 1 << 60 // leaves room to add sizes without overflow
)

// metadataName is the one entry of a header that is not a tensor.
const metadataName = "__metadata__"

// File is an open safetensors file, or all the shards of a model.
type File struct {
	modelfile.Files // in the order of their names
	Tensors         []Tensor
}

// Tensor is an entry of the directory.
type Tensor struct {
	Name  string
	DType string // as the file spells it, such as BF16 or F8_E4M3
	Shape []int  // the length of a row comes last
	Data  *io.SectionReader
}

var types = map[string]dtype.Type{"F32": dtype.F32, "F16": dtype.F16, "BF16": dtype.BF16}

// Type returns the tensor's encoding, if it can be decoded. Only then has the
// size of its data been checked against its shape.
func (t Tensor) Type() (dtype.Type, bool) {
	encoding, ok := types[t.DType]
	return encoding, ok
}

// Open reads the header of one file.
func Open(path string) (*File, error) {
	file, size, err := modelfile.Open(path)
	if err != nil {
		return nil, err
	}
	tensors, err := parse(file, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return &File{Tensors: tensors, Files: modelfile.Files{file}}, nil
}

func parse(r io.ReaderAt, size int64) ([]Tensor, error) {
	header, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	entries, err := decodeHeader(header)
	if err != nil {
		return nil, fmt.Errorf("damaged header: %w; download it again", err)
	}
	start := int64(8 + len(header))
	tensors, extents := make([]Tensor, len(entries)), make([]modelfile.Extent, len(entries))
	for i, e := range entries {
		offset, length := start+e.Offsets[0], e.Offsets[1]-e.Offsets[0]
		tensors[i] = Tensor{Name: e.name, DType: e.DType, Shape: e.Shape, Data: io.NewSectionReader(r, offset, length)}
		extents[i] = modelfile.Extent{Name: e.name, Offset: offset, Size: length}
	}
	return tensors, modelfile.CheckExtents(extents, size)
}

// readHeader returns the JSON that follows the file's 64-bit length field.
func readHeader(r io.ReaderAt, size int64) ([]byte, error) {
	var start [9]byte
	if size < int64(len(start)) {
		return nil, fmt.Errorf("truncated: it has only %d bytes; download it again", size)
	}
	if _, err := r.ReadAt(start[:], 0); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(start[:])
	switch {
	case start[8] != '{':
		return nil, fmt.Errorf("not a safetensors file: it starts with %q; download it again", start[:])
	case length > maxHeaderBytes:
		return nil, fmt.Errorf("it declares a header of %d bytes, and the limit is %d MiB; download it again", length, maxHeaderBytes>>20)
	case int64(length) > size-8:
		return nil, fmt.Errorf("truncated: it has %d bytes and its header needs %d; download it again", size, 8+length)
	}
	header := make([]byte, length)
	_, err := r.ReadAt(header, 8)
	return header, err
}

// entry is a tensor as the header describes it.
type entry struct {
	name    string
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// decodeHeader goes entry by entry, because decoding into a map would hide a
// repeated name and apply no limits.
func decodeHeader(header []byte) ([]entry, error) {
	in := json.NewDecoder(bytes.NewReader(header))
	if _, err := in.Token(); err != nil {
		return nil, err
	}
	var entries []entry
	seen := map[string]bool{}
	for in.More() {
		key, err := in.Token()
		if err != nil {
			return nil, err
		}
		name, _ := key.(string)
		var raw json.RawMessage
		switch err := in.Decode(&raw); {
		case err != nil:
			return nil, err
		case seen[name]:
			return nil, fmt.Errorf("tensor %.80q comes twice", name)
		case len(entries) == maxTensors && name != metadataName:
			return nil, fmt.Errorf("it lists more than %d tensors", maxTensors)
		}
		seen[name] = true
		if name == metadataName {
			continue
		}
		e := entry{name: name}
		if err := e.decode(raw); err != nil {
			return nil, fmt.Errorf("tensor %.80q %w", name, err)
		}
		entries = append(entries, e)
	}
	_, err := in.Token()
	return entries, err
}

func (e *entry) decode(raw []byte) error {
	if len(raw) > maxEntryBytes || json.Unmarshal(raw, e) != nil || e.DType == "" || e.Shape == nil || len(e.Offsets) != 2 {
		return errors.New("is not described by a dtype, a shape and two offsets")
	}
	if len(e.Shape) > maxDimensions {
		return fmt.Errorf("has %d dimensions, and the limit is %d", len(e.Shape), maxDimensions)
	}
	begin, end := e.Offsets[0], e.Offsets[1]
	if begin < 0 || end < begin || end > maxOffset {
		return fmt.Errorf("has the impossible offsets %v", e.Offsets)
	}
	weights := 1
	for _, length := range e.Shape {
		if length < 0 || length > maxWeights/max(weights, 1) {
			return fmt.Errorf("has the impossible shape %v", e.Shape)
		}
		weights *= length
	}
	if t, ok := types[e.DType]; ok && int64(t.RowBytes(weights)) != end-begin {
		return fmt.Errorf("has %d bytes, and %v of shape %v needs %d", end-begin, t, e.Shape, t.RowBytes(weights))
	}
	return nil
}
